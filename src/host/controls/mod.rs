//! A control and the CPUs to measure on in; the steps that put it in force, or why not, out.
//! Nothing here changes the machine.

pub mod frequency;
mod interrupts;
pub mod others;
pub mod shield;
pub mod swap;
mod switches;

use super::journal::{Role, Step};
use super::machine::Machine;
use super::setting::Setting;
use super::threads::{self, Thread, Threads};
use crate::record::{Control, ControlState, Topology};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::io;

pub use switches::{DROP_CACHES, LATENCY};

/// The order of applying. `sync` can take long, so it comes before there is anything to put back.
/// The floor needs turbo's effect on the limits, and a partition can change the workqueues' mask.
const ORDER: [Control; 15] = [
    Control::Sync,
    Control::Governor,
    Control::Turbo,
    Control::FrequencyFloor,
    Control::Idle,
    Control::Workqueues,
    Control::Shield,
    Control::Smt,
    Control::Irq,
    Control::Swap,
    Control::Watchdog,
    Control::PerfRate,
    Control::DropCaches,
    Control::ReniceOthers,
    Control::StopOthers,
];

/// What the controls act on.
pub struct Scope<'a> {
    pub machine: &'a Machine,
    pub controls: &'a BTreeSet<Control>,
    /// Empty for an unpinned run.
    pub cpus: &'a [usize],
    pub driver: i32,
    pub topology: Topology,
}

pub struct Intent {
    pub steps: Vec<Step>,
    /// What is true once it is applied.
    pub detail: String,
    /// What to do to each thread, those born meanwhile included.
    pub sweep: Option<Sweep>,
}

/// What is done to the threads of others.
#[derive(Clone)]
pub enum Sweep {
    /// Move them off these CPUs, which must then be vacant.
    Evict(Vec<usize>),
    Renice,
    Stop,
}

#[derive(Debug)]
pub struct Refusal(pub ControlState, pub String);

pub type Planned = Result<Intent, Refusal>;

impl Intent {
    fn new(steps: Vec<Step>, detail: impl Into<String>) -> Self {
        Self { steps, detail: detail.into(), sweep: None }
    }

    /// Whether there would be anything to put back.
    pub fn changes(&self) -> bool {
        self.sweep.is_some() || self.steps.iter().any(Step::changes)
    }
}

impl Refusal {
    fn unsupported(why: impl Into<String>) -> Self {
        Self(ControlState::Unsupported, why.into())
    }

    fn needs_root() -> Self {
        Self(ControlState::Denied, "needs root".into())
    }

    pub fn of(what: impl std::fmt::Display, error: &io::Error) -> Self {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};
        let is_denied = matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem);
        Self(
            if is_denied { ControlState::Denied } else { ControlState::Unsupported },
            format!("{what}: {error}"),
        )
    }
}

/// The steps of one way to a control's effect that this process may take, from the machine as it is.
pub fn plan(control: Control, scope: &Scope) -> Planned {
    let machine = scope.machine;
    let permitted = |planned: Planned| permitted(machine, planned?);
    permitted(match control {
        Control::Sync => Ok(Intent::new(Vec::new(), "dirty pages written out before measuring")),
        Control::Governor => frequency::governor(scope),
        Control::Turbo => frequency::turbo(scope),
        Control::FrequencyFloor => frequency::floor(scope),
        Control::Shield => shield::shield(scope),
        Control::Smt => shield::smt(scope),
        Control::Irq => interrupts::irq(scope),
        Control::Workqueues => interrupts::workqueues(scope),
        Control::Swap => permitted(swap::by_cgroup(machine)).or_else(|_| swap::by_swapoff(machine)),
        Control::Idle => switches::idle(machine),
        Control::Watchdog => switches::watchdog(machine),
        Control::PerfRate => switches::perf_rate(machine),
        Control::DropCaches => switches::drop_caches(machine),
        Control::ReniceOthers => others::renice(machine),
        Control::StopOthers => Ok(others::stop()),
        Control::Pin | Control::Aslr | Control::Nice | Control::Preheat | Control::Reload => {
            unreachable!("not in ORDER")
        }
    })
}

/// The other way to a control's effect, for when the planned one fails on being tried.
pub fn fallback(control: Control, failed: &Intent, machine: &Machine) -> Option<Planned> {
    let by_cgroup = failed.steps.iter().any(|step| matches!(step.setting, Setting::Cgroup(_)));
    (control == Control::Swap && by_cgroup).then(|| permitted(machine, swap::by_swapoff(machine)?))
}

/// Drops the optional steps that would be refused. A value that is already right needs no rights.
fn permitted(machine: &Machine, mut intent: Intent) -> Planned {
    if !intent.changes() {
        intent.steps.retain(|step| step.role != Role::Follower);
        return Ok(intent);
    }
    if !machine.is_privileged() {
        return Err(Refusal::needs_root());
    }
    let mut refusal = None;
    for step in std::mem::take(&mut intent.steps) {
        match step.setting.may_write(machine) {
            Err(error) if step.changes() && step.role == Role::Required => {
                return Err(Refusal::of(&step.setting, &error));
            }
            Err(error) if step.changes() => refusal = Some(Refusal::of(&step.setting, &error)),
            _ => intent.steps.push(step),
        }
    }
    refusal.filter(|_| intent.sweep.is_none() && intent.steps.is_empty()).map_or(Ok(intent), Err)
}

impl Sweep {
    /// A step for each of `ids`, which are in `threads`.
    pub fn steps(&self, scope: &Scope, threads: &Threads, ids: &[i32]) -> Vec<Step> {
        let chosen = ids.iter().map(|id| &threads[id]).filter(|thread| thread.is_movable);
        match self {
            Self::Evict(cpus) => {
                chosen.filter_map(|thread| shield::evict(scope, threads, thread, cpus)).collect()
            }
            Self::Renice => others::renice_steps(scope, threads, chosen),
            Self::Stop => others::stop_steps(scope, threads, chosen),
        }
    }
}

impl<'a> Scope<'a> {
    pub fn new(
        machine: &'a Machine,
        controls: &'a BTreeSet<Control>,
        cpus: &'a [usize],
        driver: i32,
    ) -> Self {
        Self { machine, controls, cpus, driver, topology: super::topology::read(machine, &[]) }
    }

    /// The machine-wide ones among the controls.
    pub fn in_order(&self) -> impl Iterator<Item = Control> {
        ORDER.into_iter().filter(|control| self.controls.contains(control))
    }

    /// The online CPUs that share a core with a measured one, and are not measured themselves.
    fn siblings(&self) -> Vec<usize> {
        let (measured, others): (Vec<_>, Vec<_>) =
            self.topology.cpus.iter().partition(|cpu| self.cpus.contains(&cpu.id));
        others
            .iter()
            .filter(|cpu| measured.iter().any(|ours| ours.core == cpu.core))
            .map(|cpu| cpu.id)
            .collect()
    }

    /// The measured CPUs with their siblings.
    fn cores(&self) -> Vec<usize> {
        self.cpus.iter().copied().chain(self.siblings()).sorted().collect()
    }

    /// Where ordinary work can go once `taken` is set aside.
    fn rest(&self, taken: &[usize]) -> Vec<usize> {
        let left = self.topology.cpus.iter().filter(|cpu| !cpu.isolated && !taken.contains(&cpu.id));
        left.map(|cpu| cpu.id).collect()
    }

    /// The CPUs to keep other work off: the measured ones, and their siblings where `smt` can have them.
    fn reserved(&self) -> Result<Vec<usize>, Refusal> {
        if self.cpus.is_empty() {
            return Err(Refusal(ControlState::Off, "the command is not pinned".into()));
        }
        let with_siblings = self.controls.contains(&Control::Smt).then(|| self.cores());
        let mut choices = with_siblings.into_iter().chain([self.cpus.to_vec()]);
        choices
            .find(|taken| !self.rest(taken).is_empty())
            .ok_or_else(|| Refusal::unsupported("no CPU would be left for the rest of the system"))
    }

    /// What becomes of a set of CPUs when `taken` is set aside. One that would be empty is moved whole.
    fn without(&self, cpus: &[usize], taken: &[usize]) -> Vec<usize> {
        let left = cpus.iter().copied().filter(|cpu| !taken.contains(cpu)).collect_vec();
        let is_usable =
            left.iter().any(|&id| self.topology.cpus.binary_search_by_key(&id, |cpu| cpu.id).is_ok());
        if is_usable || left.len() == cpus.len() { left } else { self.rest(taken) }
    }

    /// The guardian, the driver and all that it started.
    fn is_family(&self, threads: &Threads, thread: &Thread) -> bool {
        thread.process == threads::own_id()
            || threads::lineage(threads, thread.id).any(|up| up.id == self.driver)
    }
}

/// Sets a file.
fn set(machine: &Machine, path: String, new: &str) -> Result<Step, Refusal> {
    let old = machine.read(&path).map_err(|error| Refusal::of(&path, &error))?;
    Ok(Step { setting: Setting::File(path), old, new: new.to_owned(), role: Role::Required })
}
