//! Signals as flags that the driver looks at whenever it waits.
//!
//! Handlers, unlike a blocked mask, are not inherited by hooks. A signal that lands between a look
//! and a wait is seen at the next tick of that wait.

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, raise, sigaction};
use nix::time::{ClockId, clock_gettime};
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::time::Duration;

static TERMINATE: AtomicI32 = AtomicI32::new(0);
static STOP: AtomicBool = AtomicBool::new(false);
static CONTINUED: AtomicBool = AtomicBool::new(false);

const CAUGHT: [Signal; 7] = [
    Signal::SIGINT,
    Signal::SIGTERM,
    Signal::SIGHUP,
    Signal::SIGQUIT,
    Signal::SIGTSTP,
    Signal::SIGCONT,
    Signal::SIGCHLD,
];

extern "C" fn note(signal: c_int) {
    match signal {
        libc::SIGTSTP => STOP.store(true, SeqCst),
        libc::SIGCONT => CONTINUED.store(true, SeqCst),
        // It has done its work by interrupting the wait.
        libc::SIGCHLD => {}
        _ => TERMINATE.store(signal, SeqCst),
    }
}

fn handle(signal: Signal, handler: SigHandler) -> SigHandler {
    // SAFETY: the only handler that is ever passed stores to atomics.
    unsafe { sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) }
        .expect("these signals can be caught")
        .handler()
}

/// Gives a signal its default action, which Rust's runtime takes from `SIGPIPE`.
pub fn reset(signal: Signal) {
    handle(signal, SigHandler::SigDfl);
}

/// Gives each signal that has a handler its default action. An ignored one stays ignored.
pub(super) fn remove_handlers() {
    for signal in Signal::iterator().filter(|signal| ![Signal::SIGKILL, Signal::SIGSTOP].contains(signal)) {
        if matches!(handle(signal, SigHandler::SigDfl), SigHandler::SigIgn) {
            handle(signal, SigHandler::SigIgn);
        }
    }
}

/// Makes a write past the file-size limit an error, like a full disk, and not a silent death.
pub fn survive_file_limit() {
    extern "C" fn nothing(_: c_int) {}
    handle(Signal::SIGXFSZ, SigHandler::Handler(nothing));
}

/// While this lives, the signals that would end or stop the driver are only noted.
pub struct Caught(Vec<(Signal, SigHandler)>);

pub fn catch() -> Caught {
    let install = |signal| {
        let before = handle(signal, SigHandler::Handler(note));
        // Under nohup.
        if signal == Signal::SIGHUP && matches!(before, SigHandler::SigIgn) {
            handle(signal, before);
        }
        (signal, before)
    };
    Caught(CAUGHT.map(install).into())
}

impl Drop for Caught {
    fn drop(&mut self) {
        for &(signal, before) in &self.0 {
            handle(signal, before);
        }
    }
}

/// The signal that asked the driver to end since the last call.
pub fn take_termination() -> Option<i32> {
    Some(TERMINATE.swap(0, SeqCst)).filter(|&signal| signal != 0)
}

/// Whether Ctrl-Z was pressed and the driver has yet to [`stop_if_asked`].
pub fn stop_asked() -> bool {
    STOP.load(SeqCst)
}

pub fn stop_if_asked() {
    if STOP.swap(false, SeqCst) {
        // With its default action again, so that the kernel discards it where no shell could resume us.
        let ours = handle(Signal::SIGTSTP, SigHandler::SigDfl);
        let _ = raise(Signal::SIGTSTP);
        handle(Signal::SIGTSTP, ours);
    }
}

/// Notices that the driver was stopped, or the machine suspended.
pub struct Wakefulness {
    suspended: Duration,
}

impl Wakefulness {
    pub fn start() -> Self {
        CONTINUED.store(false, SeqCst);
        Self { suspended: time_suspended() }
    }

    pub fn was_broken(&self) -> bool {
        // The two clocks are read one after the other, so they are allowed to differ a little.
        CONTINUED.load(SeqCst) || time_suspended() > self.suspended + Duration::from_millis(250)
    }
}

fn time_suspended() -> Duration {
    let read = |clock| Duration::from(clock_gettime(clock).expect("Linux has this clock"));
    read(ClockId::CLOCK_BOOTTIME).saturating_sub(read(ClockId::CLOCK_MONOTONIC))
}
