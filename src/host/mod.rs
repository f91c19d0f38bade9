//! The machine: what it is made of, what disturbs it, and the controls that quiet it.
//!
//! Reading needs no rights. Every change is made by a second process, the [`Guardian`], in this order:
//! a control (`controls`) states its steps, the `journal` keeps each old value, `tuning` writes and
//! reads back, and `undo` puts the machine back from the journal alone, in whichever process is left.

mod accounts;
mod cgroup;
mod container;
mod controls;
mod cpus;
mod environment;
mod guardian;
mod in_force;
mod journal;
mod load;
mod machine;
mod meter;
mod newcomers;
mod noise;
mod preview;
mod priority;
mod serve;
mod setting;
#[cfg(test)]
mod tests;
mod threads;
mod topology;
mod tuning;
mod undo;

pub use cpus::choose_cpus;
pub use environment::{environment, machine_fingerprint};
pub use guardian::{GUARDIAN_ARGUMENT, Guardian};
pub use in_force::InForce;
pub use journal::is_changed;
pub use load::{available_memory, busy_cpus, load_over};
pub use noise::{Finding, findings};
pub use preview::Preview;
pub use priority::NICE;
pub use serve::serve;
pub use topology::topology;
pub use undo::restore;

use crate::record::Restoration;
use serde::{Deserialize, Serialize};
use std::io;
use std::path::PathBuf;

/// The machine as a run finds it.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub enum Found {
    Untouched,
    /// A dead run had changed it.
    Restored(Restoration),
    /// Another run's controls are in force: it is alive, or undoing them needs root.
    Changed,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: io::Error },
    #[error("cannot hash the source {}: {cause}; correct or remove it in the list of sources", path.display())]
    Source { path: PathBuf, cause: io::Error },
    #[error("cannot keep the journal in {}: {cause}", path.display())]
    Journal { path: PathBuf, cause: io::Error },
    #[error(
        "another benchdrive run is changing this machine, and will put it back itself; wait for it to end"
    )]
    Busy,
    #[error("cannot put the machine back without root; run `sudo benchdrive restore`")]
    NeedsRoot,
    #[error("cannot start {0}: {1}")]
    Start(&'static str, io::Error),
    #[error("sudo did not grant root for the controls; run without --sudo to go on without them")]
    SudoRefused,
    #[error(
        "the process that guards the machine's settings is gone ({0}); run `sudo benchdrive restore` \
         to put back whatever it changed"
    )]
    Gone(io::Error),
    #[error("the machine's settings were put back early, on {0}; run again to measure with them")]
    Interrupted(&'static str),
    #[error("cannot drop the page cache: {0}; leave it with --disable drop_caches")]
    DropCaches(io::Error),
    #[error("cannot admit process {0} to the measured CPUs: {1}")]
    Admit(i32, io::Error),
    #[error(
        "cannot measure memory_peak_tree: {0}; memory_peak_resident gives the largest process and \
         works everywhere"
    )]
    TreeMemory(String),
    #[error("the required control {} {verb} {}: {}", report.name, report.state, report.detail)]
    Required { report: crate::record::ControlReport, verb: &'static str },
    #[error("cannot put the machine back:\n  {}", .0.join("\n  "))]
    NotRestored(Vec<String>),
    #[error("cannot pin to CPU {0}: this cpuset does not allow it")]
    Pin(String),
    /// One of the above, raised in the guardian's process.
    #[error("{0}")]
    Relayed(String),
}
