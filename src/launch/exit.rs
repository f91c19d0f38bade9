//! How a launch ended, and what it used.

use super::wire::{Reply, kind, spawned};
use crate::record::{Disturbance, Figures, Spawned};
use crate::sys::with_limit;
use nix::errno::Errno;
use nix::sys::signal::Signal;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

#[derive(Debug, Default)]
pub struct Exit {
    pub end: End,
    pub figures: Figures,
    pub disturbance: Option<Disturbance>,
    pub strays: u32,
    pub daemons: u32,
    pub spawned: Option<Spawned>,
    /// The end of its standard error.
    pub stderr: String,
    pub stderr_bytes: usize,
    pub output_digest: Option<String>,
    pub output: Vec<u8>,
}

#[derive(Debug, Default, PartialEq)]
pub enum End {
    Status(ExitStatus),
    TimedOut,
    /// It did not start, or could not be left to finish: a clause that says why.
    Broken(String),
    /// It was stopped for using the terminal from the background.
    WantedTerminal,
    /// The driver ended it.
    #[default]
    Stopped,
}

pub fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal().unwrap_or_default()) {
        (Some(code), _) => format!("exited with status {code}"),
        (None, number) => match Signal::try_from(number) {
            Ok(signal) => format!("was killed by {signal}"),
            Err(_) => format!("was killed by signal {number}"),
        },
    }
}

impl End {
    /// Whether SIGKILL ended it, or ended the command of a shell that says so.
    pub fn is_kill(&self) -> bool {
        let Self::Status(status) = self else { return false };
        status.signal() == Some(libc::SIGKILL) || status.code() == Some(128 + libc::SIGKILL)
    }

    /// A clause that follows the condition's name.
    pub fn describe(&self) -> String {
        match self {
            Self::Status(status) => describe(*status),
            Self::TimedOut => "timed out".into(),
            Self::Broken(reason) => reason.clone(),
            Self::WantedTerminal => "was stopped for using the terminal".into(),
            Self::Stopped => "was stopped".into(),
        }
    }
}

impl Reply {
    pub(super) fn end(&self) -> End {
        let errno = Errno::from_raw(self.errno as i32);
        let action = match (self.kind, errno) {
            (kind::ENDED, _) => return End::Status(ExitStatus::from_raw(self.status as i32)),
            (kind::NO_DIRECTORY, _) => "enter its directory",
            (kind::NO_INPUT, _) => "open its --input",
            (kind::NO_OUTPUT, _) => "create its --output",
            (_, Errno::ENOEXEC) => "start (a script needs a #! line, or -S)",
            (_, Errno::ENOENT) => "start (it, or the interpreter that it names, is missing)",
            _ => "start",
        };
        End::Broken(with_limit(format!("could not {action}: {}", errno.desc())))
    }

    pub(super) fn figures(&self) -> Figures {
        if self.kind != kind::ENDED {
            return Figures::default();
        }
        self.usage.figures(self.nanoseconds as f64 / 1e9)
    }

    pub(super) fn spawned(&self) -> Option<Spawned> {
        match self.spawned {
            spawned::THREADS => Some(Spawned::Threads),
            spawned::CHILDREN => Some(Spawned::Children),
            _ => None,
        }
    }

    pub(super) fn disturbance(&self) -> Option<Disturbance> {
        (self.inspected == 1).then(|| Disturbance {
            running_seconds: Some(self.running_nanoseconds as f64 / 1e9),
            waiting_seconds: Some(self.waiting_nanoseconds as f64 / 1e9),
            migrations: self.migrations.try_into().ok(),
            ..Disturbance::default()
        })
    }
}
