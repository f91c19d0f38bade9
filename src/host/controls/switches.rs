//! The controls that are one file: `idle`, `watchdog`, `perf_rate` and `drop_caches`.

use super::{Intent, Planned, Refusal, set};
use crate::host::machine::Machine;
use std::fs::File;

/// The limit written here holds while the file stays open, so it needs no journal.
pub const LATENCY: &str = "/dev/cpu_dma_latency";
pub const DROP_CACHES: &str = "/proc/sys/vm/drop_caches";

/// For a file that has no old value to keep.
fn writable(machine: &Machine, path: &str, detail: &str) -> Planned {
    if !machine.is_privileged() && machine.has(path) {
        return Err(Refusal::needs_root());
    }
    // Opening changes nothing, and unlike access(2) it sees a container's rules for devices.
    File::options().write(true).open(machine.path(path)).map_err(|error| Refusal::of(path, &error))?;
    Ok(Intent::new(Vec::new(), detail))
}

pub fn idle(machine: &Machine) -> Planned {
    writable(machine, LATENCY, "deep idle states off")
}

pub fn drop_caches(machine: &Machine) -> Planned {
    writable(machine, DROP_CACHES, "page cache dropped before each launch")
}

pub fn watchdog(machine: &Machine) -> Planned {
    let off = |name| set(machine, format!("/proc/sys/kernel/{name}"), "0").ok();
    let steps: Vec<_> = ["nmi_watchdog", "soft_watchdog"].into_iter().filter_map(off).collect();
    if steps.is_empty() {
        return Err(Refusal::unsupported("this kernel has no lockup watchdog"));
    }
    Ok(Intent::new(steps, "lockup watchdogs off"))
}

pub fn perf_rate(machine: &Machine) -> Planned {
    if matches!(machine.number("/proc/sys/kernel/perf_cpu_time_max_percent"), Some(0 | 100)) {
        return Err(Refusal::unsupported("the rate is fixed while perf_cpu_time_max_percent is 0 or 100"));
    }
    let step = set(machine, "/proc/sys/kernel/perf_event_max_sample_rate".into(), "1")?;
    Ok(Intent::new(vec![step], "perf samples at most once a second"))
}
