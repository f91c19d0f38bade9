//! Safe wrappers of system calls. All of the driver's `unsafe` is here.

pub mod child;
pub mod descriptor;
mod file;
pub mod footprint;
pub mod identity;
mod limits;
pub mod scheduling;
pub mod signals;
pub mod swap;
pub mod tree;

pub use file::{file_sha256, lock_within, retry_while_busy};
pub use limits::with_limit;
