//! Getting the programs to measure, and making sure that they stay the same programs.
//!
//! A plan goes in. [`Checkouts`] gives each revision a build of its own, [`Inputs`] makes every input
//! readable by every launch, and [`Watch`] notices when a file that a command names has changed.

mod checkout;
mod inputs;
mod named;
mod revisions;
mod sharing;
mod stamp;
mod versions;
mod watch;

pub use inputs::{Inputs, check_files};
pub use named::{command_paths, directory, find_executable, is_program, script_paths, starts_with};
pub use revisions::{Build, Checkouts};
pub use versions::{changed_files, find_executables, hash_large_files};
pub use watch::Watch;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action}: {source}")]
    Io { action: String, source: std::io::Error },
    #[error("git failed: {0}")]
    Git(String),
    /// Going on would measure something other than what was asked for.
    #[error("{0}")]
    Refused(String),
}

fn cannot(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Error {
    |source| Error::Io { action: action.into(), source }
}
