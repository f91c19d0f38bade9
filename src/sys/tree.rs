//! A process's descendants, from `/proc`. Under a subreaper they are all that it ever started,
//! whatever session or group they moved to.

use nix::sys::signal::{Signal, kill, killpg};
use nix::time::{clock_getcpuclockid, clock_gettime};
use nix::unistd::Pid;
use std::collections::HashMap;
use std::time::Duration;

/// Parents before their children.
pub fn descendants(root: Pid) -> Vec<Pid> {
    let mut children: HashMap<i32, Vec<Pid>> = HashMap::new();
    for entry in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
        let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
        if let Some((_, parent)) = state_and_parent(pid) {
            children.entry(parent).or_default().push(Pid::from_raw(pid));
        }
    }
    let mut found = children.remove(&root.as_raw()).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.as_raw()).unwrap_or_default());
        next += 1;
    }
    found
}

/// The id that was last given to a process or thread.
pub fn newest_id() -> Option<i32> {
    std::fs::read_to_string("/proc/loadavg").ok()?.split_ascii_whitespace().last()?.parse().ok()
}

/// The state letter and parent of a process or thread, unless it is gone.
pub fn state_and_parent(id: i32) -> Option<(u8, i32)> {
    let stat = std::fs::read(format!("/proc/{id}/task/{id}/stat")).ok()?;
    // The name, in parentheses, may hold any byte.
    let after_name = &stat[stat.iter().rposition(|&byte| byte == b')')? + 1..];
    let mut fields = str::from_utf8(after_name).ok()?.split_ascii_whitespace();
    Some((fields.next()?.as_bytes()[0], fields.next()?.parse().ok()?))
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

/// The CPU time that these processes, with all their threads, have used so far.
pub fn cpu_time(processes: &[Pid]) -> Duration {
    processes
        .iter()
        .filter_map(|&pid| clock_getcpuclockid(pid).and_then(clock_gettime).ok())
        .map(Duration::from)
        .sum()
}
