//! plan

pub mod cpus;
