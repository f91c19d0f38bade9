//! How much of the machine others are using now.

use super::machine::{Machine, count};
use super::{cgroup, threads};
use std::collections::BTreeMap;
use std::time::Duration;

/// One CPU's line of `/proc/stat`, in clock ticks.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    pub idle: u64,
    pub steal: u64,
    pub total: u64,
}

pub(super) fn ticks(stat: &str) -> impl Iterator<Item = (usize, Ticks)> {
    stat.lines().skip(1).map_while(|line| {
        let mut words = line.strip_prefix("cpu")?.split_ascii_whitespace();
        let cpu = words.next()?.parse().ok()?;
        let counts: [u64; 8] =
            std::array::from_fn(|_| words.next().and_then(|n| n.parse().ok()).unwrap_or(0));
        Some((cpu, Ticks { idle: counts[3] + counts[4], steal: counts[7], total: counts.iter().sum() }))
    })
}

/// The share of each CPU that was in use while the caller slept for `over`. Linux counts it in
/// hundredths of a second.
pub fn load_over(over: Duration) -> BTreeMap<usize, f64> {
    let machine = Machine::REAL;
    let before: BTreeMap<_, _> = ticks(&machine.text("/proc/stat")).collect();
    std::thread::sleep(over);
    let share = |(cpu, after): (usize, Ticks)| {
        let before = before.get(&cpu)?;
        let total = after.total.checked_sub(before.total).filter(|&total| total > 0)?;
        Some((cpu, 1.0 - after.idle.saturating_sub(before.idle).min(total) as f64 / total as f64))
    };
    ticks(&machine.text("/proc/stat")).filter_map(share).collect()
}

/// A share of 1 for each CPU where another process is running now.
pub fn busy_cpus() -> BTreeMap<usize, f64> {
    let machine = &Machine::REAL;
    // Looking at every thread takes milliseconds, and is needless when the caller alone is runnable.
    if machine.text("/proc/loadavg").contains(" 1/") {
        return BTreeMap::new();
    }
    let others = threads::all(machine).into_values().filter(|thread| thread.process != threads::own_id());
    others.filter(|thread| thread.state == 'R').map(|thread| (thread.cpu, 1.0)).collect()
}

/// The bytes that can be allocated without swapping or meeting a cgroup's limit.
pub fn available_memory() -> Option<u64> {
    let machine = Machine::REAL;
    let free = count(&machine.text("/proc/meminfo"), "MemAvailable").map(|kib| kib * 1024);
    free.into_iter().chain(cgroup::memory_headroom(&machine)).min()
}

/// How many processes Linux has killed for lack of memory, on the whole machine since its boot.
pub fn out_of_memory_kills() -> u64 {
    count(&Machine::REAL.text("/proc/vmstat"), "oom_kill").unwrap_or(0)
}
