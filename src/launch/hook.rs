//! Untimed shell commands: hooks and builds.
//!
//! Unlike a launch, a hook stays in the driver's process group, so that `sudo` can prompt in it,
//! and what it leaves running is left alone.

use super::streams::{PIPE_BYTES, TAIL_BYTES};
use super::{Error, GRACE, TICK, failed_to, regain_root};
use crate::record::Failure;
use crate::sys::{signals, tree};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollTimeout, poll};
use nix::unistd::Pid;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

pub struct Hook<'a> {
    /// The shell, without its `-c`.
    pub shell: &'a [String],
    pub script: &'a str,
    pub directory: &'a Path,
    pub env: Vec<(&'a str, &'a str)>,
    pub show_output: bool,
    pub as_root: bool,
}

pub struct HookRunner {
    /// Every hook's standard error. A pipe would block or kill a server that outlives its hook.
    log: File,
}

impl HookRunner {
    pub fn new() -> Result<Self, Error> {
        let log = tempfile::tempfile().map_err(failed_to("create a temporary file"))?;
        fcntl(&log, FcntlArg::F_SETFL(OFlag::O_APPEND)).map_err(failed_to("create a temporary file"))?;
        Ok(Self { log })
    }

    /// The inner error is the hook's own failure.
    pub fn run(&self, hook: &Hook) -> Result<Result<(), Failure>, Error> {
        let keep_log = failed_to("keep a hook's standard error");
        self.log.set_len(0).map_err(&keep_log)?;
        let mut command = Command::new(&hook.shell[0]);
        command.args(&hook.shell[1..]).arg("-c").arg(hook.script);
        command.current_dir(hook.directory).envs(hook.env.iter().copied()).stdin(Stdio::null());
        if !hook.show_output {
            command.stdout(Stdio::null()).stderr(self.log.try_clone().map_err(&keep_log)?);
        }
        if hook.as_root {
            regain_root(&mut command);
        }
        let status = match command.spawn() {
            Ok(mut child) => self.wait(&mut child)?,
            Err(error) => {
                let reason = format!("could not start {}: {error}", hook.shell[0]);
                return Ok(Err(Failure { reason, ..Failure::default() }));
            }
        };
        if status.success() {
            return Ok(Ok(()));
        }
        let tail = self.tail().map_err(keep_log)?;
        Ok(Err(Failure {
            reason: super::exit::describe(status),
            stderr: String::from_utf8_lossy(&tail).into(),
        }))
    }

    fn wait(&self, child: &mut Child) -> Result<ExitStatus, Error> {
        loop {
            let status = child.try_wait().map_err(failed_to("wait for a hook"))?;
            // After the wait, so that a hook which Ctrl-C also reached is not called a failure.
            if let Some(signal) = signals::take_termination() {
                end(child);
                return Err(Error::Signal(signal));
            }
            if let Some(status) = status {
                return Ok(status);
            }
            signals::stop_if_asked();
            // SIGCHLD cuts this short.
            let _ = poll(&mut [], PollTimeout::try_from(TICK).expect("a short time"));
            if self.log.metadata().is_ok_and(|log| log.len() > PIPE_BYTES as u64) {
                let tail = self.tail().unwrap_or_default();
                let _ = self.log.set_len(0).and_then(|()| self.log.write_all_at(&tail, 0));
            }
        }
    }

    fn tail(&self) -> std::io::Result<Vec<u8>> {
        let mut tail = vec![0; TAIL_BYTES];
        let from = self.log.metadata()?.len().saturating_sub(TAIL_BYTES as u64);
        let length = self.log.read_at(&mut tail, from)?;
        tail.truncate(length);
        Ok(tail)
    }
}

/// Ends a hook with everything under it, politely at first.
fn end(child: &mut Child) {
    if !matches!(child.try_wait(), Ok(None)) {
        return;
    }
    let hook = Pid::from_raw(child.id() as i32);
    // Listed first, since they have another parent once the hook is dead.
    let family: Vec<Pid> = [hook].into_iter().chain(tree::descendants(hook)).collect();
    tree::terminate(&family, GRACE);
    let _ = child.wait();
}
