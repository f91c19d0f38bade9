//! The controls that are one file or one call: `sync`, `idle`, `watchdog`, `perf_rate` and `drop_caches`.

use super::{Intent, Planned, Refusal, Scope};
use crate::host::Error;
use crate::host::machine::Machine;
use crate::host::setting::{Kind, Step};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;

/// The limit written here holds while the file stays open, so it needs no journal.
const LATENCY: &str = "/dev/cpu_dma_latency";
const DROP_CACHES: &str = "/proc/sys/vm/drop_caches";

pub fn sync(_: &Scope) -> Planned {
    let act = |machine: &Machine| Ok(machine.require_real().map(|()| nix::unistd::sync()).ok().and(None));
    Ok(Intent { act: Some(act), ..Intent::new(Vec::new(), "dirty pages written out before measuring") })
}

/// Plans a control that writes a file which has no old value to keep.
fn writable(machine: &Machine, path: &str, detail: &str) -> Planned {
    if !machine.is_privileged() && machine.has(path) {
        return Err(Refusal::needs_root());
    }
    // Opening changes nothing, and unlike access(2) it sees a container's rules for devices.
    File::options().write(true).open(machine.path(path)).map_err(|error| Refusal::of(path, &error))?;
    Ok(Intent::new(Vec::new(), detail))
}

pub fn idle(scope: &Scope) -> Planned {
    let act =
        |machine: &Machine| hold_latency(machine).map(Some).map_err(|error| Refusal::of(LATENCY, &error));
    Ok(Intent { act: Some(act), ..writable(&scope.machine, LATENCY, "deep idle states off")? })
}

fn hold_latency(machine: &Machine) -> io::Result<File> {
    let mut file = File::options().read(true).write(true).open(machine.path(LATENCY))?;
    file.write_all(&0_i32.to_ne_bytes())?;
    let mut limit = [0xff; 4];
    file.read_exact_at(&mut limit, 0)?;
    if limit == [0; 4] { Ok(file) } else { Err(io::Error::other("the limit did not take")) }
}

pub fn drop_caches(scope: &Scope) -> Planned {
    let drop = |machine: &Machine| {
        // Only clean pages are dropped.
        let _ = machine.require_real().map(|()| nix::unistd::sync());
        machine.write(DROP_CACHES, "3").map_err(Error::DropCaches)
    };
    let intent = writable(&scope.machine, DROP_CACHES, "page cache dropped before each launch")?;
    Ok(Intent { before_launch: Some(drop), ..intent })
}

pub fn watchdog(scope: &Scope) -> Planned {
    let off = |name| scope.set(format!("/proc/sys/kernel/{name}"), "0").ok();
    let mut steps: Vec<_> = ["nmi_watchdog", "soft_watchdog"].into_iter().filter_map(off).collect();
    if steps.is_empty() {
        return Err(Refusal::unsupported("this kernel has no lockup watchdog"));
    }
    // With both off the main switch reads 0, and any read of it then switches it off for good.
    steps.extend(off("watchdog").map(|step| Step { kind: Kind::SideEffect, ..step }));
    Ok(Intent::new(steps, "lockup watchdogs off"))
}

pub fn perf_rate(scope: &Scope) -> Planned {
    if matches!(scope.machine.number("/proc/sys/kernel/perf_cpu_time_max_percent"), Some(0 | 100)) {
        return Err(Refusal::unsupported("the rate is fixed while perf_cpu_time_max_percent is 0 or 100"));
    }
    let step = scope.set("/proc/sys/kernel/perf_event_max_sample_rate".into(), "1")?;
    Ok(Intent::new(vec![step], "perf samples at most once a second"))
}
