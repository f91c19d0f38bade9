//! Safe wrappers of system calls. All of the driver's `unsafe` is here.

pub mod child;
pub mod descriptor;
pub mod footprint;
pub mod identity;
pub mod scheduling;
pub mod signals;
pub mod swap;
pub mod tree;
