//! Telling the daemons that a program detached from the stray work that it left behind.

use crate::sys::tree;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};
use std::time::{Duration, Instant};

/// A daemon may leave its session only after the program that started it has ended.
const TIME_TO_DETACH: Duration = Duration::from_millis(100);
/// A daemon gets this long to remove its socket and its lock file.
pub const TIME_TO_END: Duration = Duration::from_secs(2);

pub struct LeftBehind {
    /// The processes in sessions of their own, which are still running.
    pub daemons: u32,
    /// The others, which were killed.
    pub strays: u32,
}

/// Kills whatever an ended program left under its launcher, daemons aside.
pub fn end_strays(launcher: Pid, program: Pid) -> LeftBehind {
    // The program has a session of its own where it was taken off the terminal.
    let attached = [getsid(Some(launcher)).map_or(0, Pid::as_raw), program.as_raw()];
    let began = Instant::now();
    let mut killed = std::collections::HashSet::new();
    loop {
        let alive = tree::descendant_stats(launcher).into_iter().filter(|stat| stat.state != 'Z');
        let (strays, daemons): (Vec<_>, Vec<_>) = alive.partition(|stat| attached.contains(&stat.session));
        if strays.is_empty() || began.elapsed() > TIME_TO_END {
            // Strays that cannot be killed leave no daemons either, so that the launcher ends them all.
            let daemons = if strays.is_empty() { daemons.len() as u32 } else { 0 };
            return LeftBehind { daemons, strays: killed.len() as u32 };
        }
        if began.elapsed() > TIME_TO_DETACH {
            for stray in strays {
                killed.insert(stray.pid);
                let _ = kill(Pid::from_raw(stray.pid), Signal::SIGKILL);
            }
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
