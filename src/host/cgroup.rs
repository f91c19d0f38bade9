//! Control groups of either version: the limits on this process, and the one group that we make.

use super::Error;
use super::journal::{Role, Step};
use super::machine::{Machine, count};
use super::setting::{OFF, ON, Setting};
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io};

const ROOT: &str = "/sys/fs/cgroup";
pub const SUBTREE: &str = "/sys/fs/cgroup/cgroup.subtree_control";
/// Under version 2. Before Linux 6.7 a partition must be a child of the root.
pub const OURS: &str = "/sys/fs/cgroup/benchdrive";

fn is_version_2(machine: &Machine) -> bool {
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

fn creation(path: &str, role: Role) -> Step {
    Step { setting: Setting::Cgroup(path.to_owned()), old: OFF.into(), new: ON.into(), role }
}

/// The steps that make [`OURS`] with a controller, and set its `files` (name, default, value).
/// `None` where version 2 does not offer the controller.
pub fn steps(machine: &Machine, controller: &str, files: &[[&str; 3]], role: Role) -> Option<Vec<Step>> {
    let setting = Setting::Controller(controller.to_owned());
    let old = setting.read(machine).ok()?;
    // The root of a container's view has a type, and cannot enable a controller while it holds processes.
    let can_enable = !machine.has(&format!("{ROOT}/cgroup.type"))
        && machine.text(&format!("{ROOT}/cgroup.controllers")).split(' ').contains(&controller);
    if old == OFF && !can_enable {
        return None;
    }
    let files = files.iter().map(|&[file, old, new]| Step {
        setting: Setting::CgroupFile(format!("{OURS}/{file}")),
        old: old.into(),
        new: new.into(),
        role,
    });
    let enabling = (old == OFF).then(|| Step { setting, old, new: ON.into(), role });
    Some(enabling.into_iter().chain([creation(OURS, role)]).chain(files).collect())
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
    let deadline = Instant::now() + Duration::from_secs(5);
    loop {
        match fs::remove_dir(path) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy && Instant::now() < deadline => {
                members(machine, path)
                    .into_iter()
                    .for_each(|pid| _ = kill(Pid::from_raw(pid), Signal::SIGKILL));
                std::thread::sleep(Duration::from_millis(1));
            }
            removed => return removed,
        }
    }
}

/// A process from another PID namespace is listed as 0, and left out.
fn members(machine: &Machine, path: &str) -> Vec<i32> {
    let list = machine.text(&format!("{path}/cgroup.procs"));
    list.lines().filter_map(|line| line.parse().ok()).filter(|&pid| pid > 0).collect()
}

pub fn join(machine: &Machine, path: &str, pid: i32) -> io::Result<()> {
    machine.write(&format!("{path}/cgroup.procs"), &pid.to_string())
}

/// A fresh, numbered cgroup for each launch, whose peak is that of the launch's whole tree.
pub struct Accounts {
    parent: String,
    peak_file: &'static str,
    /// The cgroup that each launcher is in.
    open: HashMap<i32, String>,
    made: u64,
}

impl Accounts {
    /// With the steps that must be taken first.
    pub fn plan(machine: &Machine) -> Result<(Self, Vec<Step>), Error> {
        let missing = || Error::TreeMemory("this machine offers no memory cgroup".into());
        if !machine.is_privileged() {
            return Err(Error::TreeMemory("making a cgroup needs root, so add --sudo".into()));
        }
        let (parent, peak_file, steps) = if is_version_2(machine) {
            (
                OURS.to_owned(),
                "memory.peak",
                steps(machine, "memory", &[], Role::Required).ok_or_else(missing)?,
            )
        } else {
            let parent = format!("{}/benchdrive", own(machine, "memory").first().ok_or_else(missing)?);
            let step = creation(&parent, Role::Required);
            (parent, "memory.max_usage_in_bytes", vec![step])
        };
        Ok((Self { parent, peak_file, open: HashMap::new(), made: 0 }, steps))
    }

    /// Version 2 lets a cgroup have processes or accounted children, not both. So launchers wait
    /// in a child of their own.
    pub fn lobby(&self) -> String {
        format!("{}/0", self.parent)
    }

    pub fn prepare(&self, machine: &Machine) -> io::Result<()> {
        fs::create_dir_all(machine.path(&self.lobby()))?;
        if is_version_2(machine) {
            members(machine, OURS).into_iter().try_for_each(|pid| join(machine, &self.lobby(), pid))?;
            machine.write(&format!("{OURS}/cgroup.subtree_control"), "+memory")?;
        }
        let has_peak = machine.has(&format!("{}/{}", self.parent, self.peak_file));
        if has_peak {
            Ok(())
        } else {
            Err(io::Error::other("a cgroup's peak is kept only from Linux 5.19 on"))
        }
    }

    /// The launcher's own pages stay charged to where it was, so the count starts from nothing.
    pub fn renew(&mut self, machine: &Machine, launcher: i32) -> io::Result<()> {
        self.made += 1;
        let path = format!("{}/{}", self.parent, self.made);
        fs::create_dir(machine.path(&path))?;
        join(machine, &path, launcher)?;
        if let Some(used) = self.open.insert(launcher, path) {
            // One that a stray still holds goes with its parent.
            let _ = fs::remove_dir(machine.path(&used));
        }
        Ok(())
    }

    pub fn peak(&self, machine: &Machine, launcher: i32) -> Option<u64> {
        machine.number(&format!("{}/{}", self.open.get(&launcher)?, self.peak_file))
    }
}
