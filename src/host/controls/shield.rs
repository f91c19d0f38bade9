//! `shield` and `smt`: nothing else runs on the measured CPUs, or on their siblings.
//!
//! Every other thread's affinity is narrowed. Where the run may have a cgroup partition, that also
//! stops threads from coming back. Older kernels reset every thread's affinity when a partition
//! comes or goes, so the threads are journaled either way. Siblings are left idle, never taken
//! offline, which would change interrupts' masks and version 1 cpusets for good.

use super::{Intent, Planned, Refusal, Scope, Sweep, Upkeep};
use crate::host::cgroup;
use crate::host::machine::CPU;
use crate::host::setting::{Attribute, Kind, Setting, Step};
use crate::host::threads::{self, Thread, Threads};
use crate::record::{Control, cpu_list, parse_cpu_list};
use crate::sys::scheduling;
use nix::unistd::Pid;

const PARTITION: &str = "cpuset.cpus.partition";

pub fn shield(scope: &Scope) -> Planned {
    let (machine, reserved) = (&scope.machine, scope.reserved()?);
    let list = cpu_list(&reserved);
    // `isolcpus` CPUs can join only an isolated partition, which does not spread threads.
    let mut measured = scope.topology.cpus.iter().filter(|cpu| scope.cpus.contains(&cpu.id));
    let kind = if measured.all(|cpu| cpu.isolated) { "isolated" } else { "root" };
    let files = [["cpuset.cpus", "", list.as_str()], [PARTITION, "member", kind]];
    let partition = Step::own_cgroup(machine, scope.driver, "cpuset", &files, Kind::Optional);
    let partition = partition.filter(|_| may_partition(scope, &reserved));
    Ok(Intent {
        sweep: Some(|scope, threads, chosen| {
            evict(scope, threads, chosen, &scope.reserved().unwrap_or_default())
        }),
        check: |scope, _| vacant(scope, &scope.reserved()?),
        upkeep: Upkeep::Renew,
        ..Intent::new(partition.unwrap_or_default().1, format!("CPU {list} reserved"))
    })
}

fn may_partition(scope: &Scope, cpus: &[usize]) -> bool {
    let machine = &scope.machine;
    // A partition is a child of the root, so from any other group it would escape that group's limits.
    cgroup::home(machine, scope.driver, "cpuset").is_some_and(|home| cgroup::is_root(machine, &home))
        // systemd owns the root, and switches cpusets off there when it reloads.
        && !machine.has("/run/systemd/system")
        // Linux 6.1 resets the affinity of every thread, so each must be in sight to be journaled.
        && scope.view.sees_all_processes()
        // Ours would be invalid, and asking for those CPUs would make another's partition invalid too.
        && !cgroup::others_name(machine, cpus)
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
    if !scope.machine.is_privileged() {
        return Err(Refusal::needs_root());
    }
    let sweep: Sweep = |scope, threads, chosen| evict(scope, threads, chosen, &scope.siblings());
    Ok(Intent {
        // The shield's sweep covers the siblings.
        sweep: (!scope.controls.contains(&Control::Shield)).then_some(sweep),
        check: |scope, _| vacant(scope, &scope.siblings()),
        upkeep: Upkeep::Renew,
        ..Intent::new(Vec::new(), format!("sibling CPU {} kept idle", cpu_list(&siblings)))
    })
}

fn evict(scope: &Scope, threads: &Threads, chosen: &[&Thread], cpus: &[usize]) -> Vec<Step> {
    let machine = &scope.machine;
    let (offline, possible) = (machine.offline(), machine.text(&format!("{CPU}/possible")));
    let present = machine.cpus(&format!("{CPU}/present"));
    let step = |thread: &&Thread| {
        let is_volatile = thread.is_kernel || scope.is_family(threads, thread);
        let kind = if is_volatile { Kind::Volatile } else { Kind::Optional };
        let mut step = scope.steer(Setting::Thread(Attribute::Cpus, thread.identity()), cpus, kind).ok()?;
        // From Linux 6.2 a written mask stays as a request. A thread that has all of its cpuset has
        // made none, and must get a request for every CPU back, or it would not follow its cpuset.
        let had = parse_cpu_list(&step.old).ok()?;
        let had_all = |cpus: &[usize]| cpus.iter().all(|cpu| had.binary_search(cpu).is_ok());
        // The topmost cpuset gives its threads the offline CPUs too.
        let had_cpuset =
            |(set, is_topmost): (Vec<usize>, bool)| had_all(&set) && (!is_topmost || had_all(&offline));
        if step.changes()
            && !possible.is_empty()
            && (had_all(&present) || cgroup::cpuset(machine, thread.id).is_some_and(had_cpuset))
        {
            step.old.clone_from(&possible);
        }
        Some(step)
    };
    chosen.iter().filter_map(step).collect()
}

/// An eviction is judged by who is left, however its writes went.
fn vacant(scope: &Scope, cpus: &[usize]) -> Result<String, Refusal> {
    let machine = &scope.machine;
    // A partition can be accepted and be invalid, and can turn invalid later.
    if matches!(
        machine.text(&format!("{}/{}/{PARTITION}", cgroup::ROOT, cgroup::OURS)).as_str(),
        "root" | "isolated"
    ) {
        return Ok(", by a cgroup partition".into());
    }
    let overlaps = |id| {
        scheduling::affinity(Pid::from_raw(id)).is_ok_and(|own| own.iter().any(|cpu| cpus.contains(cpu)))
    };
    let intruder = threads::ids(machine)
        .filter(|&(_, id)| overlaps(id))
        .filter_map(|(process, id)| Thread::read(machine, process, id))
        .filter(|thread| !thread.is_kernel && thread.is_movable && !thread.is_dead())
        .find(|thread| !threads::descends_from(machine, thread.process, scope.driver));
    let whose =
        if scope.view.sees_all_processes() { "other threads" } else { "this container's other threads" };
    intruder.map_or(Ok(format!(", by the affinity of {whose}")), |Thread { name, process, .. }| {
        Err(Refusal::denied(format!("{name:?} (process {process}) can run on the reserved CPUs")))
    })
}
