//! `swap`: the command's memory is never swapped out.

use super::{Intent, Planned, Refusal};
use crate::host::cgroup;
use crate::host::journal::{Role, Step};
use crate::host::machine::{Machine, count};
use crate::host::setting::{OFF, Setting};
use itertools::Itertools;

/// A line of `/proc/swaps`.
pub struct Area {
    /// As the kernel escapes it.
    pub path: String,
    pub used_kib: u64,
    pub priority: i32,
}

pub fn areas(machine: &Machine) -> Vec<Area> {
    let area = |line: &str| {
        let (path, _kind, _size, used, priority) = line.split_ascii_whitespace().collect_tuple()?;
        Some(Area { path: path.to_owned(), used_kib: used.parse().ok()?, priority: priority.parse().ok()? })
    };
    machine.text("/proc/swaps").lines().filter_map(area).collect()
}

pub fn unescape(path: &str) -> String {
    path.replace("\\040", " ").replace("\\011", "\t").replace("\\012", "\n").replace("\\134", "\\")
}

pub fn by_cgroup(machine: &Machine) -> Planned {
    if areas(machine).is_empty() {
        return Ok(Intent::new(Vec::new(), "this machine has no swap"));
    }
    cgroup::steps(machine, "memory", &[["memory.swap.max", "max", "0"]], Role::Required)
        .map(|steps| Intent::new(steps, "none for the command's cgroup"))
        .ok_or_else(|| Refusal::unsupported("no version 2 memory cgroup"))
}

pub fn by_swapoff(machine: &Machine) -> Planned {
    if !machine.is_privileged() {
        return Err(Refusal::needs_root());
    }
    let areas = areas(machine);
    let used: u64 = areas.iter().map(|area| area.used_kib).sum();
    let available = count(&machine.text("/proc/meminfo"), "MemAvailable").unwrap_or(0);
    if used > available / 2 {
        let why = format!(
            "{} MiB are swapped out, and only {} MiB are free for them",
            used / 1024,
            available / 1024
        );
        return Err(Refusal::unsupported(why));
    }
    // A deleted file, or a device outside this container.
    if let Some(area) = areas.iter().find(|area| !machine.has(&unescape(&area.path))) {
        return Err(Refusal::unsupported(format!("{} could not be switched on again", area.path)));
    }
    // The lowest first: taking a higher area away would renumber the default priorities below it.
    let steps = areas.into_iter().sorted_by_key(|area| area.priority).map(|area| Step {
        setting: Setting::Swap(area.path),
        old: area.priority.to_string(),
        new: OFF.to_owned(),
        role: Role::Required,
    });
    Ok(Intent::new(steps.collect(), "off for the whole machine"))
}
