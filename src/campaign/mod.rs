//! Carrying out the scheduler's steps: a frozen plan and a step go in, and the records of its
//! launches come out. It neither chooses what comes next, nor prints, nor judges.
//!
//! Each file uses only those after it: `executor` runs a step, `calibration` runs the driver's own
//! programs, `valgrind` and `sampling` give a kernel its orders, `runner` starts and ends one process,
//! and `pool` holds the launchers. `pinning` chooses the CPUs, and tests that choice.

mod calibration;
mod executor;
mod hooks;
mod pacing;
pub mod pinning;
mod pool;
mod process;
mod runner;
mod sampling;
mod valgrind;

pub use executor::{Activity, Executor, Results};
pub use runner::{Finished, Listing};

use crate::{host, launch, programs};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Launch(#[from] launch::Error),
    #[error(transparent)]
    Host(#[from] host::Error),
    #[error(transparent)]
    Programs(#[from] programs::Error),
    /// What was asked for cannot be done with these programs or on this machine.
    #[error("{0}")]
    Refused(String),
}
