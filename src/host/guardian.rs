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

/// The guardian is exempt from the out-of-memory killer, so a line may have only this many bytes.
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
    /// See [`Guardian::recover`].
    Recover(bool),
    /// See [`Guardian::preview`].
    Preview(BTreeSet<Control>, Vec<usize>),
    /// Applies the machine-wide ones for these CPUs, or for none, and reads each back. A second
    /// request undoes the first, which kills the admitted processes.
    Apply(BTreeSet<Control>, Vec<usize>),
    /// Lets a launcher into the shield and the swap limit, and raises its priority if asked to.
    Admit(i32, bool),
    /// Drops the page cache where that control is applied, and starts a fresh count of the memory
    /// of whatever this launcher, if one is named, runs next.
    BeforeLaunch(Option<i32>),
    /// Asks for that count, in bytes.
    PeakMemory(i32),
    /// Asks for the controls that have lapsed since the last such request, each as it stands once
    /// the guardian has tried to renew it.
    Lapsed,
    /// Reads each control back once more, then puts the machine back.
    Finish,
}

/// The answer to [`Request::Finish`].
pub(super) type Finished = (Vec<ControlReport>, Option<Restoration>);

/// The driver's connection to the guardian. Dropping it puts the machine back, and waits for that.
pub struct Guardian {
    line: BufReader<UnixStream>,
    /// `sudo`, where it stays to relay the line.
    relay: Option<Child>,
    pub(super) has_root: bool,
}

impl Guardian {
    /// Changes nothing and takes no lock. The guardian has the caller's present rights, or root's
    /// `through_sudo`. It is no child of the caller, provided that the caller is no subreaper yet.
    pub fn start(through_sudo: bool) -> Result<Self, Error> {
        let is_root = nix::unistd::geteuid().is_root();
        let (has_root, through_sudo) = (through_sudo || is_root, through_sudo && !is_root);
        let name = if through_sudo { "sudo" } else { "the process that guards the machine's settings" };
        let (line, mut child) = spawn(through_sudo).map_err(|cause| Error::Start(name, cause))?;
        let mut guardian = Self { line: BufReader::new(line), relay: None, has_root };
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

    /// What applying the controls would do. Controls that would take effect read as applied.
    pub fn preview(&mut self, controls: &BTreeSet<Control>, cpus: &[usize]) -> Result<Vec<Preview>, Error> {
        self.ask(&Request::Preview(controls.clone(), cpus.to_vec()))
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T, Error> {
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
