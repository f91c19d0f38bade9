//! The guardian process: requests on standard input, answers on standard output.
//!
//! However its loop ends (a request, the driver's death, a panic), the [`Tuning`] is dropped, and
//! that puts the machine back.

use super::controls::Scope;
use super::guardian::{Finished, Hello, Request, receive, send};
use super::machine::Machine;
use super::preview::preview;
use super::tuning::Tuning;
use super::{Error, threads};
use crate::record::ControlState;
use crate::sys::{child, identity};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;
use nix::sys::socket::{getsockopt, sockopt};
use nix::sys::stat::{Mode, umask};
use serde::Serialize;
use std::fs;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

const ENDING_SIGNALS: [Signal; 4] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];

/// Runs until the driver is done or dead. No other thread may be running.
pub fn serve() -> Result<(), Error> {
    let failed = |cause| Error::Start("the guardian, which only benchdrive itself can use", cause);
    let Hello { driver } = receive(&mut io::stdin().lock()).map_err(failed)?;
    if !is_driver(driver) {
        return Err(failed(io::Error::other("the driver is not among its ancestors in /proc")));
    }
    if let Some(signals) = detach().map_err(failed)? {
        // The line fails when the driver dies, and there is no one to tell.
        let _ = answer_requests(driver, &signals);
    }
    Ok(())
}

/// The guardian acts on the descendants of whatever passes for the driver. So a user whom sudo
/// allows nothing but the guardian must not be able to name init, or their ssh server.
fn is_driver(process: i32) -> bool {
    let program =
        |process: i32| fs::metadata(format!("/proc/{process}/exe")).ok().map(|file| (file.dev(), file.ino()));
    process > 0
        && threads::descends_from(&Machine::REAL, threads::own_id(), process)
        && (identity::invoker().is_none() || program(process) == program(threads::own_id()))
}

/// Forks into a session of its own, out of reach of what is sent to the driver's process group,
/// terminal or children. Gives `None` in the first process.
///
/// That process then ends, and sudo with it, so sudo neither holds the terminal nor passes a kill
/// on. Only where sudo logs the streams, and so stands between them, must it stay.
fn detach() -> io::Result<Option<SignalFd>> {
    SigSet::all().thread_block()?;
    let is_direct = getsockopt(&io::stdin(), sockopt::SockType).is_ok();
    let (mut detached, notice) = io::pipe()?;
    if let child::Fork::Parent { child: guardian } = child::fork()? {
        drop(notice);
        detached.read_to_end(&mut Vec::new())?;
        if !is_direct {
            child::reap(Some(guardian), true)?;
        }
        return Ok(None);
    }
    nix::unistd::setsid()?;
    nix::unistd::chdir("/")?;
    umask(Mode::S_IWGRP | Mode::S_IWOTH);
    // So that `killall -9 benchdrive` leaves it to do its work.
    nix::sys::prctl::set_name(c"bench-guardian")?;
    // A benchmark that uses up the memory must not cost the machine its guardian. This needs root.
    let _ = Machine::REAL.write("/proc/self/oom_score_adj", "-1000");
    let signals = SignalFd::new(&SigSet::from_iter(ENDING_SIGNALS))?;
    reply(Ok(is_direct))?;
    Ok(Some(signals))
}

fn reply(answer: Result<impl Serialize, Error>) -> io::Result<()> {
    send(&mut io::stdout().lock(), &answer.map_err(|error| error.to_string()))
}

fn answer_requests(driver: i32, signals: &SignalFd) -> io::Result<()> {
    let mut tuning = Tuning::new(Machine::REAL, driver);
    let input = io::stdin();
    let mut early: Option<(&'static str, Finished)> = None;
    loop {
        // The driver sends nothing until it has its answer, so no request waits in the buffer.
        let mut sources = [input.as_fd(), signals.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        poll(&mut sources, PollTimeout::NONE)?;
        if sources[1].any() == Some(true) {
            let number = signals.read_signal()?.map_or(0, |signal| signal.ssi_signo as i32);
            let name = Signal::try_from(number)?.as_str();
            early.get_or_insert_with(|| (name, give_up(&mut tuning, name)));
            continue;
        }
        match (receive(&mut input.lock())?, &early) {
            (Request::Finish, Some((_, finished))) => return reply(Ok(finished)),
            (Request::Finish, None) => return reply(Ok((tuning.read_back(), tuning.restore()))),
            (Request::Lapsed, Some((_, (reports, _)))) => reply(Ok(reports)),
            (_, Some((signal, _))) => reply(Err::<(), _>(Error::Interrupted(signal))),
            (Request::Recover(claim), _) => reply(tuning.recover(claim)),
            (Request::Preview(controls, cpus), _) => {
                reply(Ok(preview(&Scope::new(Machine::REAL, controls, cpus, driver))))
            }
            (Request::Apply(controls, cpus), _) => reply(tuning.apply(controls, cpus)),
            (Request::Admit(pid, nice), _) => reply(tuning.admit(pid, nice)),
            (Request::BeforeLaunch(launcher), _) => reply(tuning.before_launch(launcher)),
            (Request::Lapsed, _) => reply(tuning.lapsed()),
            (Request::PeakMemory(launcher), _) => reply(tuning.peak_memory(launcher)),
        }?;
    }
}

/// Puts the machine back at once. The driver may go on measuring, so nothing counts as applied.
fn give_up(tuning: &mut Tuning, signal: &str) -> Finished {
    let mut reports = tuning.read_back();
    for report in reports.iter_mut().filter(|report| report.state == ControlState::Applied) {
        (report.state, report.detail) = (ControlState::Denied, format!("put back early, on {signal}"));
    }
    (reports, tuning.restore())
}
