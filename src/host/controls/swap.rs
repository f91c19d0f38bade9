//! `swap`: the command's memory is never swapped out.

use super::{Intent, Planned, Refusal, Scope};
use crate::host::cgroup;
use crate::host::machine::count;
use crate::host::setting::{Kind, OFF, Setting, Step};
use itertools::Itertools;

pub fn swap(scope: &Scope) -> Planned {
    let machine = &scope.machine;
    if machine.swap_areas().is_empty() {
        return Ok(Intent::new(Vec::new(), "this machine has no swap"));
    }
    match Step::own_cgroup(machine, "memory", &[["memory.swap.max", "max", "0"]], Kind::Required) {
        Some((_, steps)) if cgroup::is_version_2(machine) => {
            Ok(Intent { otherwise: Some(swapoff), ..Intent::new(steps, "none for the command's cgroup") })
        }
        _ => swapoff(scope),
    }
}

fn swapoff(scope: &Scope) -> Planned {
    let machine = &scope.machine;
    if !machine.is_privileged() {
        return Err(Refusal::needs_root());
    }
    let areas = machine.swap_areas();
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
    if let Some(area) = areas.iter().find(|area| !machine.has(&area.path)) {
        return Err(Refusal::unsupported(format!("{} could not be switched on again", area.path)));
    }
    // The lowest first: taking a higher area away would renumber the default priorities below it.
    let steps = areas.into_iter().sorted_by_key(|area| area.priority).map(|area| Step {
        setting: Setting::Swap(area.path),
        old: area.priority.to_string(),
        new: OFF.to_owned(),
        kind: Kind::Required,
    });
    Ok(Intent::new(steps.collect(), "off for the whole machine"))
}
