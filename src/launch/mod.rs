//! One process: start, time, drain, stop, reap. A [`Job`] goes in; the lines of its pipe and an
//! [`Exit`] come out.
//!
//! The driver never starts a measured program itself. Each [`Launcher`] is a pair of small helper
//! processes, which run one program at a time:
//!
//! ```text
//! driver -> keeper -> launcher -> program
//! ```
//!
//! The launcher times the program and adopts its orphans. The keeper ends everything below it
//! when the driver or the launcher dies.

mod accounts;
mod counters;
mod daemons;
mod driver_cpus;
mod exit;
mod helper;
mod hook;
mod keeper;
mod launcher;
mod streams;
mod valgrind;
mod wire;

pub use counters::{is_counter, probe_counter};
pub use driver_cpus::DriverCpus;
pub use exit::{End, Exit};
pub use helper::{HELPER_ARGUMENT, serve};
pub use hook::{Hook, HookRunner};
pub use keeper::fork_early_keeper;
pub use launcher::{Event, Job, Launcher, Options};
pub use streams::Keep;
pub use valgrind::Counting;

use std::time::Duration;

/// The descriptor in `BENCHDRIVE_FD`.
pub const SAMPLES_FD: i32 = 8;
/// The descriptor in `BENCHDRIVE_ORDERS_FD`.
pub const ORDERS_FD: i32 = 7;

/// The longest that any wait goes without a look at signals, deadlines and standard error.
const TICK: Duration = Duration::from_millis(10);

/// The time from SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_millis(200);

/// What holds for a launcher and for every program that it starts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Setup {
    /// ASLR is off.
    pub freeze_layout: bool,
    /// The launcher leads a session of its own, which has no terminal.
    pub own_session: bool,
    pub as_root: bool,
}

/// Why a wait ended without its answer.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("stopped by signal {0}")]
    Signal(i32),
    #[error("stopped from the terminal")]
    Paused,
    #[error("cannot {action}: {source}")]
    System { action: &'static str, source: std::io::Error },
    #[error(
        "cannot end a process that the command started: it belongs to another user, or is stuck in the kernel"
    )]
    Unkillable,
    #[error("cannot count {metric}: {reason}")]
    Counter { metric: &'static str, reason: String },
}

fn failed_to<E: Into<std::io::Error>>(action: &'static str) -> impl Fn(E) -> Error {
    move |source| Error::System { action, source: source.into() }
}

/// Has a child run as root again, where the driver has kept root as its real user.
fn regain_root(command: &mut std::process::Command) {
    use std::os::unix::process::CommandExt;
    command.gid(0).uid(0);
}
