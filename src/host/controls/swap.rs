//! `swap`: the command's memory is never swapped out.

use super::{Intent, Planned, Refusal, Scope, Upkeep};
use crate::host::cgroup;
use crate::host::machine::count;
use crate::host::setting::{Kind, OFF, Setting, Step};
use itertools::Itertools;

const LIMIT: &str = "memory.swap.max";

pub fn swap(scope: &Scope) -> Planned {
    let machine = &scope.machine;
    if machine.swap_areas().is_empty() {
        return Ok(Intent::new(Vec::new(), "this machine has no swap"));
    }
    let Some(home) = cgroup::home(machine, scope.driver, "memory").filter(|_| cgroup::is_version_2(machine))
    else {
        return swapoff(scope);
    };
    // The root has no limits of its own, so there the command gets a group to itself.
    let steps = if cgroup::is_root(machine, &home) {
        Step::own_cgroup(machine, scope.driver, "memory", &[[LIMIT, "max", "0"]], Kind::Required)
            .map(|(_, steps)| steps)
    } else {
        scope.set(format!("{home}/{LIMIT}"), "0").ok().map(|step| vec![step])
    };
    let Some(steps) = steps else { return swapoff(scope) };
    Ok(Intent {
        // systemd writes a unit's limits again whenever it reloads.
        upkeep: Upkeep::Renew,
        otherwise: Some(swapoff),
        ..Intent::new(steps, "none for the command's cgroup")
    })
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
