//! One value of the machine that can be read, written and written back, always as text.

use super::cgroup;
use super::machine::{Machine, field};
use super::threads::{Identity, Thread};
use crate::record::{cpu_list, parse_cpu_list};
use crate::sys::{scheduling, swap};
use itertools::Itertools;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::{fmt, fs, io};

pub const ON: &str = "on";
pub const OFF: &str = "off";

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting {
    File(String),
    /// A file that holds a hexadecimal CPU mask. Its value here is a CPU list.
    Mask(String),
    /// Whether a cgroup gives its children a controller.
    Controller {
        group: String,
        name: String,
    },
    /// Whether our cgroup at this path exists.
    Cgroup(String),
    /// A file in our cgroup, which goes when the cgroup does.
    CgroupFile(String),
    /// A swap area's priority, or [`OFF`].
    Swap(String),
    Thread(Attribute, Identity),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum Attribute {
    #[strum(to_string = "the CPUs")]
    Cpus,
    #[strum(to_string = "the nice value")]
    Nice,
    #[strum(to_string = "the stopped state")]
    Stopped,
}

/// One change to the machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub setting: Setting,
    pub old: String,
    pub new: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Its control is not applied without it.
    Required,
    /// The kernel may refuse this one, as it does for some interrupts.
    Optional,
    /// It is optional, and its owner is expected to change it too, so no one is told when that happens.
    Volatile,
    /// It is only ever written back. Linux may change it along with another step, to `new` if known.
    SideEffect,
}

impl Step {
    pub fn changes(&self) -> bool {
        self.old != self.new
    }

    /// Our cgroup for a controller, and the steps that make it and set its `files` (name, default,
    /// value). `None` where the controller cannot be had.
    pub fn own_cgroup(
        machine: &Machine,
        driver: i32,
        controller: &str,
        files: &[[&str; 3]],
        kind: Kind,
    ) -> Option<(String, Vec<Self>)> {
        let group = cgroup::home(machine, driver, controller)?;
        let path = format!("{group}/{}", cgroup::OURS);
        let is_enabled = !cgroup::is_version_2(machine) || cgroup::is_enabled(machine, &group, controller);
        if !is_enabled && !cgroup::lists(machine, &group, "cgroup.controllers", controller) {
            return None;
        }
        let step = |setting, old: &str, new: &str| Self { setting, old: old.into(), new: new.into(), kind };
        let enabling =
            (!is_enabled).then(|| step(Setting::Controller { group, name: controller.into() }, OFF, ON));
        let creation = step(Setting::Cgroup(path.clone()), OFF, ON);
        let files = files
            .iter()
            .map(|[file, old, new]| step(Setting::CgroupFile(format!("{path}/{file}")), old, new));
        let steps = enabling.into_iter().chain([creation]).chain(files).collect();
        Some((path, steps))
    }
}

fn switch(on: bool) -> String {
    if on { ON } else { OFF }.to_owned()
}

impl Setting {
    /// The CPUs of each interrupt.
    pub fn interrupts(machine: &Machine) -> Vec<Self> {
        let numbers = machine.numbered::<u32>("/proc/irq", "");
        numbers.iter().map(|irq| Self::File(format!("/proc/irq/{irq}/smp_affinity_list"))).collect()
    }

    /// The CPUs that a new interrupt gets.
    pub fn default_interrupt() -> Self {
        Self::Mask("/proc/irq/default_smp_affinity".into())
    }

    pub fn attribute(&self) -> Option<Attribute> {
        if let Self::Thread(attribute, _) = self { Some(*attribute) } else { None }
    }

    pub fn is_of_cgroup(&self) -> bool {
        matches!(self, Self::Controller { .. } | Self::Cgroup(_) | Self::CgroupFile(_))
            || matches!(self, Self::File(path) if path.starts_with(cgroup::ROOT))
    }

    pub fn read(&self, machine: &Machine) -> io::Result<String> {
        match self {
            Self::File(path) | Self::CgroupFile(path) => machine.read(path),
            Self::Mask(path) => {
                // From Linux 6.8 the workqueues' file shows what was written less the isolated CPUs.
                let text = machine.read(&format!("{path}_requested")).or_else(|_| machine.read(path))?;
                Ok(cpu_list(&parse_mask(&text)))
            }
            Self::Controller { group, name } => Ok(switch(cgroup::is_enabled(machine, group, name))),
            Self::Cgroup(path) => Ok(switch(machine.has(path))),
            Self::Swap(path) => {
                let area = machine.swap_areas().into_iter().find(|area| area.path == *path);
                Ok(area.map_or(OFF.to_owned(), |area| area.priority.to_string()))
            }
            &Self::Thread(attribute, Identity(id, _)) => attribute.read(machine, id),
        }
    }

    pub fn write(&self, machine: &Machine, value: &str) -> io::Result<()> {
        match self {
            Self::File(path) | Self::CgroupFile(path) => machine.write(path, value),
            Self::Mask(path) => machine.write(path, &mask(&cpus(value))),
            Self::Controller { group, name } => cgroup::set_enabled(machine, group, name, value == ON),
            Self::Cgroup(path) if value == ON => fs::create_dir_all(machine.path(path)),
            Self::Cgroup(path) => cgroup::remove(machine, path),
            Self::Swap(path) => {
                machine.require_real()?;
                Ok(value.parse().map_or_else(|_| swap::off(path), |priority| swap::on(path, priority))?)
            }
            &Self::Thread(attribute, Identity(id, _)) => attribute.write(machine, id, value),
        }
    }

    /// What it reads as, if it is still there and that is not `expected`.
    pub fn other_than(&self, machine: &Machine, expected: &str) -> Option<String> {
        match self.read(machine) {
            Ok(value) => Some(value).filter(|value| value != expected),
            Err(error) => (!self.is_gone(&error)).then(|| format!("nothing ({error})")),
        }
    }

    /// Whether it would read `now` after `written` was written. A thread's CPUs are a request, which
    /// Linux cuts down to the thread's cpuset, and ignores if none of them is in the cpuset.
    pub fn shows(&self, machine: &Machine, now: &str, written: &str) -> bool {
        let &Self::Thread(Attribute::Cpus, Identity(id, _)) = self else { return now == written };
        let is_cut_to = |allowed: Vec<usize>| {
            let asked = cpus(written);
            let granted = allowed.iter().copied().filter(|cpu| asked.contains(cpu)).collect_vec();
            cpus(now) == if granted.is_empty() { allowed } else { granted }
        };
        now == written
            || is_cut_to(machine.online())
            || cgroup::cpuset(machine, id).is_some_and(|(allowed, _)| is_cut_to(allowed))
    }

    /// Whether it reads as it should after `old` was written back, or is gone.
    pub fn is_back(&self, machine: &Machine, old: &str) -> bool {
        self.other_than(machine, old).is_none_or(|now| self.shows(machine, &now, old))
    }

    /// A thread that ended, an interrupt that was freed or a cgroup that was removed needs nothing put back.
    pub fn is_gone(&self, error: &io::Error) -> bool {
        match self {
            Self::Thread(..) => error.raw_os_error() == Some(libc::ESRCH),
            Self::File(path) => {
                (path.starts_with("/proc/irq/") || self.is_of_cgroup())
                    && error.kind() == io::ErrorKind::NotFound
            }
            _ => false,
        }
    }

    /// Linux 6.1 accepts a thread's CPUs, and keeps only those that are online. Outside the topmost
    /// cpuset no thread has the offline ones.
    pub fn lost_offline_cpus(&self, machine: &Machine, written: &str) -> bool {
        let &Self::Thread(Attribute::Cpus, Identity(id, _)) = self else { return false };
        let is_lost = |now: String| {
            machine.offline().iter().any(|cpu| cpus(written).contains(cpu) && !cpus(&now).contains(cpu))
        };
        has_offline_cpus(machine)
            && self.read(machine).is_ok_and(is_lost)
            && cgroup::cpuset(machine, id).is_none_or(|(_, is_topmost)| is_topmost)
    }

    /// What would stop root from writing it, as far as can be told without trying.
    pub fn may_write(&self, machine: &Machine) -> io::Result<()> {
        match self {
            Self::File(path) | Self::Mask(path) => machine.may_write(path),
            Self::Controller { .. } | Self::Cgroup(_) | Self::CgroupFile(_) => {
                machine.may_write(cgroup::ROOT)
            }
            Self::Swap(_) if !machine.may_administer() => Err(nix::Error::EPERM.into()),
            Self::Swap(_) | Self::Thread(..) => Ok(()),
        }
    }
}

fn cpus(list: &str) -> Vec<usize> {
    parse_cpu_list(list).unwrap_or_default()
}

impl Attribute {
    pub fn read(self, machine: &Machine, id: i32) -> io::Result<String> {
        machine.require_real()?;
        let gone = || io::Error::from(nix::Error::ESRCH);
        match self {
            // The system call hides offline CPUs, which the thread should still have when they return.
            Self::Cpus if has_offline_cpus(machine) => {
                let status = machine.read(&format!("/proc/{id}/status")).map_err(|_| gone())?;
                Ok(field(&status, "Cpus_allowed_list").ok_or_else(gone)?.to_owned())
            }
            Self::Cpus => Ok(cpu_list(&scheduling::affinity(Pid::from_raw(id))?)),
            Self::Nice => Ok(scheduling::nice(Pid::from_raw(id))?.to_string()),
            Self::Stopped => Ok(switch(Thread::read(machine, id, id).ok_or_else(gone)?.state == 'T')),
        }
    }

    fn write(self, machine: &Machine, id: i32, value: &str) -> io::Result<()> {
        machine.require_real()?;
        let id = Pid::from_raw(id);
        Ok(match self {
            Self::Cpus => scheduling::set_affinity(id, &cpus(value)),
            Self::Nice => scheduling::set_nice(id, value.parse().map_err(io::Error::other)?),
            Self::Stopped => kill(id, if value == ON { Signal::SIGSTOP } else { Signal::SIGCONT }),
        }?)
    }
}

fn has_offline_cpus(machine: &Machine) -> bool {
    static ANSWER: OnceLock<bool> = OnceLock::new();
    *ANSWER.get_or_init(|| !machine.offline().is_empty())
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Mask(path) | Self::CgroupFile(path) => f.write_str(path),
            Self::Controller { group, name } => write!(f, "the {name} controller of {group}"),
            Self::Cgroup(path) => write!(f, "the cgroup {path}"),
            Self::Swap(path) => write!(f, "the swap priority of {path}"),
            Self::Thread(attribute, Identity(id, _)) => write!(f, "{attribute} of thread {id}"),
        }
    }
}

pub(super) fn parse_mask(text: &str) -> Vec<usize> {
    let digits = text.chars().rev().filter_map(|digit| digit.to_digit(16)).enumerate();
    digits
        .flat_map(|(at, digit)| (0..4).filter(move |bit| digit >> bit & 1 == 1).map(move |bit| at * 4 + bit))
        .collect()
}

/// Writes a mask as Linux does: in comma-separated groups of 32 bits, the highest first.
pub(super) fn mask(cpus: &[usize]) -> String {
    let mut groups = vec![0_u32; cpus.iter().max().map_or(1, |highest| highest / 32 + 1)];
    cpus.iter().for_each(|cpu| groups[cpu / 32] |= 1 << (cpu % 32));
    groups.iter().rev().map(|group| format!("{group:x}")).join(",")
}
