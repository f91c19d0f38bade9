//! The driver's handle on the guardian process, and the lines of JSON that pass between them.
//!
//! No request holds a path, and the guardian checks each process id: the driver may have fewer
//! rights than it.

use super::{Error, Found, Preview};
use crate::record::{Control, ControlReport, Restoration};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

/// The first argument with which the driver's own executable becomes the guardian.
pub const GUARDIAN_ARGUMENT: &str = "__guardian";

/// In bytes. The guardian is exempt from the out-of-memory killer, so its input is bounded.
const LONGEST_LINE: u64 = 16 << 20;

/// The first line to the guardian. It answers whether its first process has left it on its own.
#[derive(Serialize, Deserialize)]
pub(super) struct Hello {
    pub driver: i32,
}

/// Each is answered by one line: a `Result` with the error's text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Request {
    Recover(bool),
    Preview(BTreeSet<Control>, Vec<usize>),
    Apply(BTreeSet<Control>, Vec<usize>),
    Admit(i32, Option<i32>),
    BeforeLaunch,
    Lapsed,
    TrackMemory(i32),
    PeakMemory(i32),
    Finish,
}

/// Dropping it puts the machine back, and waits for that.
pub struct Guardian {
    line: BufReader<UnixStream>,
    /// `sudo`, where it stays to relay the line.
    relay: Option<Child>,
}

impl Guardian {
    /// Changes nothing and takes no lock. The guardian has the caller's present rights, or root's
    /// `through_sudo`. It is no child of the caller, provided that the caller is no subreaper yet.
    pub fn start(through_sudo: bool) -> Result<Self, Error> {
        let through_sudo = through_sudo && !nix::unistd::geteuid().is_root();
        let name = if through_sudo { "sudo" } else { "the process that guards the machine's settings" };
        let (line, mut child) = spawn(through_sudo).map_err(|cause| Error::Start(name, cause))?;
        let mut guardian = Self { line: BufReader::new(line), relay: None };
        let greeting = guardian.ask(&Hello { driver: super::threads::own_id() });
        if matches!(greeting, Ok(false)) {
            guardian.relay = Some(child);
        } else {
            let _ = child.wait();
        }
        match greeting {
            Ok(_) => Ok(guardian),
            Err(Error::Gone(_)) if through_sudo => Err(Error::SudoRefused),
            Err(Error::Gone(cause)) => Err(Error::Start(name, cause)),
            Err(error) => Err(error),
        }
    }

    /// Undoes what a dead run left, where the guardian has the rights. Call it before reading the
    /// topology or the environment, which would otherwise show that run's controls.
    /// With `claim` it also takes the machine's lock, and fails where another run holds it.
    pub fn recover(&mut self, claim: bool) -> Result<Found, Error> {
        self.ask(&Request::Recover(claim))
    }

    /// What [`Self::apply`] would do. Controls that would take effect read as applied.
    pub fn preview(&mut self, controls: &BTreeSet<Control>, cpus: &[usize]) -> Result<Vec<Preview>, Error> {
        self.ask(&Request::Preview(controls.clone(), cpus.to_vec()))
    }

    /// Applies the machine-wide ones, and reads each back. `cpus` is empty for an unpinned run.
    ///
    /// A second call undoes the first. That kills the admitted processes, so end them beforehand,
    /// and it gives the caller its CPUs back.
    pub fn apply(
        &mut self,
        controls: &BTreeSet<Control>,
        cpus: &[usize],
    ) -> Result<Vec<ControlReport>, Error> {
        self.ask(&Request::Apply(controls.clone(), cpus.to_vec()))
    }

    /// Lets a descendant into the shield and the swap limit, and tries to give it the nice value.
    /// Set its affinity afterwards.
    pub fn admit(&mut self, pid: i32, nice: Option<i32>) -> Result<(), Error> {
        self.ask(&Request::Admit(pid, nice))
    }

    /// Drops the page cache, where that control is applied.
    pub fn before_launch(&mut self) -> Result<(), Error> {
        self.ask(&Request::BeforeLaunch)
    }

    /// The controls that have lapsed since the last call. The shield and the swap limit are put back
    /// in force where they can be. Each report gives the state after that.
    pub fn lapsed(&mut self) -> Result<Vec<ControlReport>, Error> {
        self.ask(&Request::Lapsed)
    }

    /// Starts a fresh count of the memory of whatever this launcher runs next. Set its affinity afterwards.
    pub fn track_memory(&mut self, launcher: i32) -> Result<(), Error> {
        self.ask(&Request::TrackMemory(launcher))
    }

    /// In bytes, since [`Self::track_memory`].
    pub fn peak_memory(&mut self, launcher: i32) -> Result<u64, Error> {
        self.ask(&Request::PeakMemory(launcher))
    }

    /// Reads each control back once more, then puts the machine back. Admitted processes are killed.
    pub fn finish(mut self) -> Result<(Vec<ControlReport>, Option<Restoration>), Error> {
        self.ask(&Request::Finish)
    }

    fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T, Error> {
        let mut exchange = || -> io::Result<Result<T, String>> {
            send(self.line.get_mut(), request)?;
            receive(&mut self.line)
        };
        exchange().map_err(Error::Gone)?.map_err(Error::Relayed)
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        // Its end of the line closes only once it has put everything back.
        let _ = self.line.get_ref().shutdown(Shutdown::Write);
        let _ = io::copy(&mut self.line, &mut io::sink());
        let _ = self.relay.as_mut().map(Child::wait);
    }
}

/// sudo closes every descriptor above 2, so the line is standard input and output.
fn spawn(through_sudo: bool) -> io::Result<(UnixStream, Child)> {
    let (ours, theirs) = UnixStream::pair()?;
    let executable = std::env::current_exe()?;
    let mut command = Command::new(if through_sudo { "sudo".as_ref() } else { executable.as_os_str() });
    if through_sudo {
        command.arg("--").arg(&executable);
    }
    command.arg(GUARDIAN_ARGUMENT).stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    Ok((ours, command.spawn()?))
}

pub(super) fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    to.flush()
}

pub(super) fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    if from.take(LONGEST_LINE).read_line(&mut line)? == 0 {
        return Err(io::Error::new(io::ErrorKind::UnexpectedEof, "it ended without an answer"));
    }
    Ok(serde_json::from_str(&line)?)
}
