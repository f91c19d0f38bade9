//! Control groups of either version: the limits on a process, and the one group that we make.
//!
//! Ours is always inside the group that the run was started in, so that group's limits still hold.

use super::machine::{Machine, count};
use crate::sys::retry_while_busy;
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::fmt::Display;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};
use walkdir::WalkDir;

pub const ROOT: &str = "/sys/fs/cgroup";
/// The name of the group that we make.
pub const OURS: &str = "benchdrive";
/// Version 2 lets a group have processes or children with controllers, but not both. Its processes
/// wait in a child of this name meanwhile.
const OTHERS: &str = "benchdrive-others";

pub fn is_version_2(machine: &Machine) -> bool {
    machine.has(&format!("{ROOT}/cgroup.subtree_control"))
}

/// The folders of a process's cgroup for a controller and of its ancestors, innermost first.
fn lineage(machine: &Machine, process: impl Display, controller: &str) -> Vec<String> {
    let (mount, wanted) = if is_version_2(machine) {
        (ROOT.to_owned(), "")
    } else {
        (format!("{ROOT}/{controller}"), controller)
    };
    let table = machine.text(&format!("/proc/{process}/cgroup"));
    let rows = table.lines().filter_map(|line| line.splitn(3, ':').collect_tuple());
    let paths = rows.filter(|(_, controllers, _)| controllers.split(',').contains(&wanted));
    // A container may show the host's path while only its own group is mounted.
    let folders = paths.flat_map(|(_, _, path)| Path::new(path).ancestors());
    let folders = folders.map(|path| format!("{mount}{}", path.display()).trim_end_matches('/').to_owned());
    folders.filter(|folder| !folder.ends_with(OTHERS) && machine.has(folder)).collect()
}

/// The folder of the group that the driver was started in. sudo may have put the guardian in another.
pub fn home(machine: &Machine, driver: i32, controller: &str) -> Option<String> {
    lineage(machine, driver, controller).into_iter().next()
}

/// Whether a folder is the root of a whole version 2 tree. The top of a container's view is not.
pub fn is_root(machine: &Machine, folder: &str) -> bool {
    folder == ROOT && !machine.has(&format!("{ROOT}/cgroup.type"))
}

/// The CPUs that a thread's cpuset allows it, and whether that is the topmost cpuset.
pub fn cpuset(machine: &Machine, thread: impl Display) -> Option<(Vec<usize>, bool)> {
    let folders = lineage(machine, thread, "cpuset");
    let mut files = folders.iter().cartesian_product(["cpus.effective", "effective_cpus"]);
    files.find_map(|(folder, file)| {
        let cpus = machine.cpus(&format!("{folder}/cpuset.{file}"));
        (!cpus.is_empty()).then(|| (cpus, Some(folder) == folders.last()))
    })
}

/// The innermost group around a process that shares out CPU time by weight. A version 1 root, known
/// by its release agent, shows a weight and has none.
pub fn cpu_group(machine: &Machine, process: impl Display) -> Option<String> {
    lineage(machine, process, "cpu").into_iter().find(|folder| {
        let has = |file| machine.has(&format!("{folder}/{file}"));
        has("cpu.weight") || has("cpu.shares") && !has("release_agent")
    })
}

/// The groups above this process that ration its CPU time.
pub fn with_cpu_quota(machine: &Machine) -> impl Iterator<Item = String> {
    lineage(machine, "self", "cpu").into_iter().filter(|folder| {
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
    lineage(machine, "self", "memory").into_iter().filter_map(headroom).min()
}

/// Whether someone else's child of the root has any of these CPUs in its cpuset.
pub fn others_name(machine: &Machine, cpus: &[usize]) -> bool {
    let groups = machine.numbered::<String>(ROOT, "").into_iter().filter(|name| name != OURS);
    groups.flat_map(|name| machine.cpus(&format!("{ROOT}/{name}/cpuset.cpus"))).any(|cpu| cpus.contains(&cpu))
}

/// Whether a group's list of controllers, such as `cgroup.controllers`, has this one.
pub fn lists(machine: &Machine, group: &str, file: &str, controller: &str) -> bool {
    machine.text(&format!("{group}/{file}")).split(' ').contains(&controller)
}

/// Whether a group gives its children a controller, or [`set_enabled`] was cut short halfway.
pub fn is_enabled(machine: &Machine, group: &str, controller: &str) -> bool {
    lists(machine, group, "cgroup.subtree_control", controller) || machine.has(&format!("{group}/{OTHERS}"))
}

/// Gives a group's children a controller, or takes it from them.
pub fn set_enabled(machine: &Machine, group: &str, controller: &str, is_on: bool) -> io::Result<()> {
    let change = format!("{}{controller}", if is_on { '+' } else { '-' });
    let switch = || machine.write(&format!("{group}/cgroup.subtree_control"), &change);
    let others = format!("{group}/{OTHERS}");
    let move_to = |to: &str, pid| drop(join(machine, to, pid));
    if is_root(machine, group) {
        switch()
    } else if is_on {
        fs::create_dir_all(machine.path(&others))?;
        once_empty(machine, group, |pid| move_to(&others, pid), switch)
    } else {
        switch()?;
        once_empty(machine, &others, |pid| move_to(group, pid), || fs::remove_dir(machine.path(&others)))
    }
}

/// Removes a cgroup of ours and those inside it. Whatever still runs there is a launch's, and is killed.
pub fn remove(machine: &Machine, path: &str) -> io::Result<()> {
    if machine.require_real().is_err() {
        return fs::remove_dir_all(machine.path(path));
    }
    // Removal alone would give a partition's CPUs back only some time later.
    let _ = machine.write(&format!("{path}/cpuset.cpus.partition"), "member");
    // This reaches threaded children too, whose processes cannot be listed. It needs Linux 5.14.
    let _ = machine.write(&format!("{path}/cgroup.kill"), "1");
    let entries = WalkDir::new(path).contents_first(true).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_dir()).try_for_each(|group| {
        let end = |pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL);
        once_empty(machine, &group.path().to_string_lossy(), end, || fs::remove_dir(group.path()))
    })
}

/// Does what Linux refuses while a group has processes, and calls `evict` on each until it works.
fn once_empty(
    machine: &Machine,
    group: &str,
    evict: impl Fn(i32),
    attempt: impl Fn() -> io::Result<()>,
) -> io::Result<()> {
    retry_while_busy(Duration::from_secs(5), || match attempt() {
        Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
            members(machine, group).into_iter().for_each(&evict);
            Err(io::Error::new(io::ErrorKind::WouldBlock, error))
        }
        done => done,
    })
}

/// A process from another PID namespace is listed as 0, and left out.
fn members(machine: &Machine, path: &str) -> Vec<i32> {
    let list = machine.text(&format!("{path}/cgroup.procs"));
    list.lines().filter_map(|line| line.parse().ok()).filter(|&pid| pid > 0).collect()
}

pub fn join(machine: &Machine, path: &str, pid: i32) -> io::Result<()> {
    machine.write(&format!("{path}/cgroup.procs"), &pid.to_string())
}
