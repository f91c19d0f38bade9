//! `shield` and `smt`: nothing else runs on the measured CPUs, or on their siblings.
//!
//! Every other thread's affinity is narrowed. Where cgroup version 2 has cpusets, a partition also
//! stops threads from coming back. Older kernels reset every thread's affinity when a partition
//! comes or goes, so the threads are journaled either way. Siblings are left idle, never taken
//! offline, which would change interrupts' masks and version 1 cpusets for good.

use super::{Intent, Planned, Refusal, Scope, Sweep};
use crate::host::cgroup;
use crate::host::journal::{Role, Step};
use crate::host::machine::Machine;
use crate::host::setting::{Attribute, Setting};
use crate::host::threads::{self, Thread, Threads};
use crate::record::{Control, cpu_list, parse_cpu_list};
use crate::sys::scheduling;
use nix::unistd::Pid;

const PARTITION: &str = "cpuset.cpus.partition";

pub fn shield(scope: &Scope) -> Planned {
    let reserved = scope.reserved()?;
    let list = cpu_list(&reserved);
    // `isolcpus` CPUs can join only an isolated partition, which does not spread threads.
    let mut measured = scope.topology.cpus.iter().filter(|cpu| scope.cpus.contains(&cpu.id));
    let kind = if measured.all(|cpu| cpu.isolated) { "isolated" } else { "root" };
    let files = [["cpuset.cpus", "", list.as_str()], [PARTITION, "member", kind]];
    let steps = cgroup::steps(scope.machine, "cpuset", &files, Role::Optional);
    // Ours would be invalid, and asking for those CPUs would make another's partition invalid too.
    let steps = steps.filter(|_| !cgroup::others_name(scope.machine, &reserved)).unwrap_or_default();
    Ok(Intent { steps, detail: format!("CPU {list} reserved"), sweep: Some(Sweep::Evict(reserved)) })
}

pub fn smt(scope: &Scope) -> Planned {
    let (reserved, siblings) = (scope.reserved(), scope.siblings());
    if !scope.cpus.is_empty() && scope.topology.cpus.iter().all(|cpu| cpu.core == cpu.id) {
        return Err(Refusal::unsupported("each core runs one thread"));
    }
    if !scope.cpus.is_empty() && siblings.is_empty() {
        return Ok(Intent::new(Vec::new(), "the measured cores have no other thread online"));
    }
    if reserved? != scope.cores() {
        return Err(Refusal::unsupported("the rest of the system needs the sibling CPUs"));
    }
    let detail = format!("sibling CPU {} kept idle", cpu_list(&siblings));
    Ok(Intent { steps: Vec::new(), detail, sweep: Some(Sweep::Evict(siblings)) })
}

/// Whether this control's sweep is part of the shield's.
pub fn is_covered(control: Control, scope: &Scope) -> bool {
    control == Control::Smt && scope.controls.contains(&Control::Shield)
}

pub fn evict(scope: &Scope, threads: &Threads, thread: &Thread, cpus: &[usize]) -> Option<Step> {
    let old = Attribute::Cpus.read(scope.machine, thread.id).ok()?;
    let new = cpu_list(&scope.without(&parse_cpu_list(&old).ok()?, cpus));
    let role =
        if thread.is_kernel || scope.is_family(threads, thread) { Role::Volatile } else { Role::Optional };
    Some(Step { setting: Setting::Thread(Attribute::Cpus, thread.identity()), old, new, role })
}

/// A partition can be accepted and be invalid, and can turn invalid later.
pub fn is_partitioned(machine: &Machine) -> bool {
    matches!(machine.text(&format!("{}/{PARTITION}", cgroup::OURS)).as_str(), "root" | "isolated")
}

/// A thread of someone else's process that can run on any of `cpus`.
pub fn intruder(machine: &Machine, driver: i32, cpus: &[usize]) -> Option<Thread> {
    machine.require_real().ok()?;
    let overlaps = |id| {
        scheduling::affinity(Pid::from_raw(id)).is_ok_and(|own| own.iter().any(|cpu| cpus.contains(cpu)))
    };
    threads::ids(machine)
        .filter(|&(_, id)| overlaps(id))
        .filter_map(|(process, id)| Thread::read(machine, process, id))
        .filter(|thread| !thread.is_kernel && thread.is_movable && !thread.is_dead())
        .find(|thread| !threads::descends_from(machine, thread.process, driver))
}
