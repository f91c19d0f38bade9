//! A process's descendants, from `/proc`. Under a subreaper they are all that it ever started,
//! whatever session or group they moved to.

use itertools::Itertools;
use nix::sys::signal::{Signal, kill, killpg};
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;
use procfs::process::{Process, Stat, all_processes};
use std::time::Duration;

/// The status of each descendant, with parents before their children.
pub fn descendant_stats(root: Pid) -> Vec<Stat> {
    let all = all_processes().into_iter().flatten().flat_map(|process| process?.stat());
    let mut children = all.into_group_map_by(|stat| stat.ppid);
    let mut found = children.remove(&root.as_raw()).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.pid).unwrap_or_default());
        next += 1;
    }
    found
}

pub fn descendants(root: Pid) -> Vec<Pid> {
    descendant_stats(root).iter().map(|stat| Pid::from_raw(stat.pid)).collect()
}

pub fn is_alive(pid: Pid) -> bool {
    Process::new(pid.as_raw()).and_then(|process| process.stat()).is_ok_and(|stat| stat.state != 'Z')
}

/// Signals each descendant, and the group that it leads. Signalling a group is atomic, so a process
/// that forks and exits faster than `/proc` can be read is still caught.
pub fn signal_descendants(root: Pid, signal: Signal) {
    for pid in descendants(root) {
        // It may have ended meanwhile, or lead no group.
        let _ = killpg(pid, signal);
        let _ = kill(pid, signal);
    }
}

/// Asks these processes to end, and kills them with their descendants once `grace` has passed.
pub fn terminate(processes: &[Pid], grace: Duration) {
    let alive = || processes.iter().copied().filter(|&pid| is_alive(pid));
    for pid in alive() {
        let _ = kill(pid, Signal::SIGTERM);
    }
    let asked = std::time::Instant::now();
    while alive().next().is_some() && asked.elapsed() < grace {
        std::thread::sleep(Duration::from_millis(2));
    }
    for pid in alive() {
        signal_descendants(pid, Signal::SIGKILL);
        let _ = kill(pid, Signal::SIGKILL);
    }
}

/// The CPU time that these processes, with all their threads, have used so far.
pub fn cpu_time(processes: &[Pid]) -> Duration {
    processes
        .iter()
        .filter_map(|&pid| clock_getcpuclockid(pid).and_then(clock_gettime).ok())
        .map(Duration::from)
        .sum()
}
