//! Starting a keeper with its launcher, and the driver's ends of the pipes to them.

use super::helper::{self, HELPER_ARGUMENT};
use super::streams::PIPE_BYTES;
use super::wire::Reply;
use super::{Setup, regain_root};
use crate::sys::child::{self, Fork};
use crate::sys::descriptor;
use bytemuck::Zeroable;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{Pid, dup2_stdin, setpgid};
use std::cell::Cell;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

thread_local! {
    /// The keeper that was forked at start-up, until a launcher is wanted.
    static EARLY: Cell<Option<Keeper>> = const { Cell::new(None) };
}

/// Dropping it ends the keeper, and so everything below that.
pub struct Keeper {
    /// `None` once it has been waited for.
    pid: Option<Pid>,
    /// Its end is waited for when the driver exits, and not when this is dropped.
    pub is_awaited_later: bool,
    pub requests: PipeWriter,
    pub replies: PipeReader,
    pub samples: PipeReader,
    pub orders: PipeWriter,
    pub unread_orders: PipeReader,
    pub stdout: PipeReader,
    pub stderr: PipeReader,
}

/// Ends the early keeper, if that is still needed, and waits for it when dropped.
pub struct EarlyKeeper(Pid);

/// Forks a keeper before the driver has done anything else. That spares an `execve`, and lets the
/// keeper get ready while the driver plans. Later keepers cannot be forks, since the driver's memory
/// would count towards the peak of every program that they start.
pub fn fork_early_keeper() -> Option<EarlyKeeper> {
    let driver = Pid::this();
    let (mut keeper, theirs) = Keeper::pipes().ok()?;
    let Fork::Parent { child } = child::fork().ok()? else {
        drop(keeper);
        let served = File::open("/dev/null").and_then(|null| {
            dup2_stdin(null)?;
            setpgid(Pid::this(), Pid::this())?;
            Ok(())
        });
        std::process::exit(
            helper::exit_code(served.and_then(|()| helper::keep(driver, Setup::default(), theirs))).into(),
        );
    };
    (keeper.pid, keeper.is_awaited_later) = (Some(child), true);
    EARLY.set(Some(keeper));
    Some(EarlyKeeper(child))
}

impl Drop for EarlyKeeper {
    fn drop(&mut self) {
        drop(EARLY.take());
        let _ = waitpid(self.0, None);
    }
}

impl Keeper {
    /// Gives a keeper, and its launcher's greeting.
    pub fn start(setup: Setup) -> io::Result<(Self, Reply)> {
        let early = if setup == Setup::default() { EARLY.take() } else { None };
        let mut keeper = early.map_or_else(|| Self::spawn(setup), Ok)?;
        let mut ready = Reply::zeroed();
        match keeper.replies.read_exact(bytemuck::bytes_of_mut(&mut ready)) {
            Ok(()) => Ok((keeper, ready)),
            // A keeper that cannot start exits with the number of its error.
            Err(error) => {
                Err(keeper.wait().filter(|&code| code != 0).map_or(error, io::Error::from_raw_os_error))
            }
        }
    }

    /// The driver's ends, with no process yet, and the keeper's.
    fn pipes() -> io::Result<(Self, [OwnedFd; 6])> {
        let (their_requests, requests) = io::pipe()?;
        let (replies, their_replies) = io::pipe()?;
        let (samples, their_samples) = io::pipe()?;
        let (unread_orders, orders) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        for pipe in [samples.as_fd(), stdout.as_fd(), stderr.as_fd(), orders.as_fd()] {
            fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        // Past a user's quota it stays small, and is only drained sooner.
        let _ = fcntl(&stderr, FcntlArg::F_SETPIPE_SZ(PIPE_BYTES as i32));
        let theirs = [
            their_requests.into(),
            their_replies.into(),
            their_samples.into(),
            unread_orders.try_clone()?.into(),
            their_stdout.into(),
            their_stderr.into(),
        ];
        Ok((
            Self {
                pid: None,
                is_awaited_later: false,
                requests,
                replies,
                samples,
                orders,
                unread_orders,
                stdout,
                stderr,
            },
            theirs,
        ))
    }

    fn spawn(setup: Setup) -> io::Result<Self> {
        let (mut keeper, theirs) = Self::pipes()?;
        let numbers = theirs.each_ref().map(AsRawFd::as_raw_fd);
        let arguments = [Pid::this().as_raw(), setup.freeze_layout.into(), setup.own_session.into()]
            .into_iter()
            .chain(numbers);
        let mut command = Command::new("/proc/self/exe");
        command.arg0("benchdrive").arg(HELPER_ARGUMENT).args(arguments.map(|number| number.to_string()));
        // In its own group, it outlives a SIGKILL to the driver's and can clean up after it.
        command.stdin(Stdio::null()).process_group(0);
        if setup.as_root {
            regain_root(&mut command);
        }
        descriptor::pass_on(&mut command, numbers.into());
        keeper.pid = Some(Pid::from_raw(command.spawn()?.id() as i32));
        Ok(keeper)
    }

    /// Waits until the keeper has ended everything below it, and gives its exit code.
    pub fn wait(&mut self) -> Option<i32> {
        match waitpid(self.pid.take()?, None) {
            Ok(WaitStatus::Exited(_, code)) => Some(code),
            _ => None,
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = self.pid.map(|pid| kill(pid, Signal::SIGTERM));
        if !self.is_awaited_later {
            self.wait();
        }
    }
}
