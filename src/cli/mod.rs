//! cli

pub mod doctor;
pub mod guardian;
pub mod restore;
