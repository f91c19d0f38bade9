//! Control groups of either version: the limits on this process, and the one group that we make.

use super::machine::{Machine, count};
use crate::sys::retry_while_busy;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

const ROOT: &str = "/sys/fs/cgroup";
pub const SUBTREE: &str = "/sys/fs/cgroup/cgroup.subtree_control";
/// Under version 2. Before Linux 6.7 a partition must be a child of the root.
pub const OURS: &str = "/sys/fs/cgroup/benchdrive";

pub fn is_version_2(machine: &Machine) -> bool {
    machine.has(SUBTREE)
}

/// The folders of this process's cgroup for a controller and of its ancestors, innermost first.
fn own(machine: &Machine, controller: &str) -> Vec<String> {
    let (mount, wanted) = if is_version_2(machine) {
        (ROOT.to_owned(), "")
    } else {
        (format!("{ROOT}/{controller}"), controller)
    };
    let table = machine.text("/proc/self/cgroup");
    let rows = table.lines().filter_map(|line| line.splitn(3, ':').collect_tuple());
    let paths = rows.filter(|(_, controllers, _)| controllers.split(',').contains(&wanted));
    // A container may show the host's path while only its own group is mounted.
    let folders = paths.flat_map(|(_, _, path)| Path::new(path).ancestors());
    let folders = folders.map(|path| format!("{mount}{}", path.display()).trim_end_matches('/').to_owned());
    folders.filter(|folder| machine.has(folder)).collect()
}

pub fn own_cpuset(machine: &Machine) -> Option<Vec<usize>> {
    let files = own(machine, "cpuset").into_iter().cartesian_product(["cpus.effective", "effective_cpus"]);
    files.map(|(folder, file)| machine.cpus(&format!("{folder}/cpuset.{file}"))).find(|cpus| !cpus.is_empty())
}

/// The groups above this process that ration its CPU time.
pub fn with_cpu_quota(machine: &Machine) -> impl Iterator<Item = String> {
    own(machine, "cpu").into_iter().filter(|folder| {
        let quota = |file| machine.text(&format!("{folder}/{file}"));
        ["cpu.max", "cpu.cfs_quota_us"].map(quota).iter().any(|text| text.starts_with(char::is_numeric))
    })
}

/// The bytes left under the tightest memory limit above this process. Cached files make way.
pub fn memory_headroom(machine: &Machine) -> Option<u64> {
    let [limit, usage, prefix] = if is_version_2(machine) {
        ["max", "current", ""]
    } else {
        ["limit_in_bytes", "usage_in_bytes", "total_"]
    };
    let headroom = |folder: String| {
        let number = |file| machine.number::<u64>(&format!("{folder}/memory.{file}"));
        let (limit, usage) = (number(limit)?, number(usage)?);
        let stat = machine.text(&format!("{folder}/memory.stat"));
        let cached = ["active_file", "inactive_file"].map(|key| count(&stat, &format!("{prefix}{key}")));
        Some(limit.saturating_sub(usage.saturating_sub(cached.into_iter().flatten().sum())))
    };
    own(machine, "memory").into_iter().filter_map(headroom).min()
}

/// Whether someone else's cgroup beside [`OURS`] has any of these CPUs in its cpuset.
pub fn others_name(machine: &Machine, cpus: &[usize]) -> bool {
    let groups = machine.numbered::<String>(ROOT, "").into_iter().map(|name| format!("{ROOT}/{name}"));
    let mut named = groups.filter(|at| at != OURS).flat_map(|at| machine.cpus(&format!("{at}/cpuset.cpus")));
    named.any(|cpu| cpus.contains(&cpu))
}

/// Where our cgroup for a controller goes, and whether the controller is enabled there already.
pub fn place(machine: &Machine, controller: &str) -> Option<(String, bool)> {
    if !is_version_2(machine) {
        return Some((format!("{}/benchdrive", own(machine, controller).first()?), true));
    }
    let lists = |file: &str| machine.text(&format!("{ROOT}/{file}")).split(' ').contains(&controller);
    // The root of a container's view has a type, and cannot enable a controller while it holds processes.
    let can_enable = !machine.has(&format!("{ROOT}/cgroup.type")) && lists("cgroup.controllers");
    let is_enabled = lists("cgroup.subtree_control");
    (is_enabled || can_enable).then(|| (OURS.to_owned(), is_enabled))
}

/// Removes a cgroup of ours and those inside it. Whatever still runs there is a launch's, and is killed.
pub fn remove(machine: &Machine, path: &str) -> io::Result<()> {
    if machine.require_real().is_err() {
        return fs::remove_dir_all(machine.path(path));
    }
    // Removal alone would give a partition's CPUs back only some time later.
    let _ = machine.write(&format!("{path}/cpuset.cpus.partition"), "member");
    for inner in machine.numbered::<u64>(path, "") {
        remove(machine, &format!("{path}/{inner}"))?;
    }
    retry_while_busy(Duration::from_secs(5), || match fs::remove_dir(path) {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            members(machine, path).into_iter().for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL));
            Err(io::Error::new(io::ErrorKind::WouldBlock, error))
        }
        removed => removed,
    })
}

/// A process from another PID namespace is listed as 0, and left out.
pub fn members(machine: &Machine, path: &str) -> Vec<i32> {
    let list = machine.text(&format!("{path}/cgroup.procs"));
    list.lines().filter_map(|line| line.parse().ok()).filter(|&pid| pid > 0).collect()
}

pub fn join(machine: &Machine, path: &str, pid: i32) -> io::Result<()> {
    machine.write(&format!("{path}/cgroup.procs"), &pid.to_string())
}
