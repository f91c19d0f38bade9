//! The machine-wide controls. Each is a function that looks at the machine and gives an [`Intent`]:
//! all that puts the control in force and checks it. The function itself changes nothing.

pub mod frequency;
mod interrupts;
pub mod others;
mod shield;
mod swap;
mod switches;

use super::container::{self, View};
use super::machine::Machine;
use super::setting::{Attribute, Kind, Setting, Step};
use super::threads::{self, Identity, Thread, Threads};
use super::{Error, topology};
use crate::record::{Control, ControlReport, ControlState, Topology, cpu_list, parse_cpu_list};
use itertools::Itertools;
use std::collections::BTreeSet;
use std::fs::File;
use std::io;

/// Every machine-wide control, in the order of applying. `sync` can take long, so it comes before
/// there is anything to put back. The floor needs turbo's effect on the limits, and a partition can
/// change the workqueues' mask.
const MACHINE_WIDE: [(Control, Plan); 15] = [
    (Control::Sync, switches::sync),
    (Control::Governor, frequency::governor),
    (Control::Turbo, frequency::turbo),
    (Control::FrequencyFloor, frequency::floor),
    (Control::Idle, switches::idle),
    (Control::Workqueues, interrupts::workqueues),
    (Control::Shield, shield::shield),
    (Control::Smt, shield::smt),
    (Control::Irq, interrupts::irq),
    (Control::Swap, swap::swap),
    (Control::Watchdog, switches::watchdog),
    (Control::PerfRate, switches::perf_rate),
    (Control::DropCaches, switches::drop_caches),
    (Control::ReniceOthers, others::renice),
    (Control::StopOthers, others::stop),
];

pub type Plan = fn(&Scope) -> Planned;
type Planned = Result<Intent, Refusal>;
/// Gives the steps for some threads of a table.
type Sweep = fn(&Scope, &Threads, &[&Thread]) -> Vec<Step>;
/// Gives the file, if there is one, that must stay open for the effect to last.
type Act = fn(&Machine) -> Result<Option<File>, Refusal>;
type BeforeLaunch = fn(&Machine) -> Result<(), Error>;

/// What the controls act on.
pub struct Scope {
    pub machine: Machine,
    pub driver: i32,
    controls: BTreeSet<Control>,
    /// The measured CPUs, of which an unpinned run has none.
    cpus: Vec<usize>,
    topology: Topology,
    view: View,
}

/// How one control is put in force, and checked.
pub struct Intent {
    pub steps: Vec<Step>,
    /// What is true once it is applied.
    pub detail: String,
    /// What to do to each thread, those born meanwhile included.
    sweep: Option<Sweep>,
    /// What to do after the steps, which needs no undoing.
    pub act: Option<Act>,
    pub before_launch: Option<BeforeLaunch>,
    /// Whether it is in force, and if so what to add to the detail.
    pub check: fn(&Scope, &Written) -> Result<String, Refusal>,
    pub upkeep: Upkeep,
    /// Another way to the same effect, for when this one fails.
    pub otherwise: Option<Plan>,
}

/// What is done about a control between launches.
#[derive(Clone, Copy, PartialEq)]
pub enum Upkeep {
    /// It is not checked until the end.
    None,
    /// It is checked. Whoever undid it meant to, so it stays undone.
    Check,
    /// It is checked, and put back in force: Linux and systemd undo it in passing.
    Renew,
}

/// What carrying out an intent came to.
#[derive(Default)]
pub struct Written {
    /// The steps that must go on reading as their new values.
    pub steps: Vec<Step>,
    /// The optional steps that the kernel refused.
    pub refused: Vec<Refusal>,
    pub held: Option<File>,
}

/// Why a control is not in force.
#[derive(Clone, Debug)]
pub struct Refusal(ControlState, String);

impl Intent {
    fn new(steps: Vec<Step>, detail: impl Into<String>) -> Self {
        let detail = detail.into();
        Self {
            steps,
            detail,
            sweep: None,
            act: None,
            before_launch: None,
            check: all_hold,
            upkeep: Upkeep::Check,
            otherwise: None,
        }
    }

    /// The steps for the threads that the table lacks, which are added to it. A renewal leaves out
    /// what the driver has started, which is by then where it should be.
    pub fn sweep_newcomers(&self, scope: &Scope, threads: &mut Threads, is_renewal: bool) -> Vec<Step> {
        let Some(sweep) = self.sweep else { return Vec::new() };
        let newcomers = threads::add_newcomers(&scope.machine, threads);
        let is_launched = |it: &Thread| {
            it.process != scope.driver && threads::lineage(threads, it.id).any(|up| up.id == scope.driver)
        };
        let is_chosen = |it: &&Thread| it.is_movable && !(is_renewal && is_launched(it));
        let chosen = newcomers.iter().map(|id| &threads[id]).filter(is_chosen).collect_vec();
        if chosen.is_empty() { Vec::new() } else { sweep(scope, threads, &chosen) }
    }
}

fn all_hold(scope: &Scope, Written { steps, refused, .. }: &Written) -> Result<String, Refusal> {
    for Step { setting, new, .. } in steps {
        if let Some(value) = setting.other_than(&scope.machine, new) {
            return Err(Refusal::denied(format!("{setting} reads {value}, though it was set to {new}")));
        }
    }
    match refused.last() {
        None => Ok(String::new()),
        Some(refusal) if steps.is_empty() => Err(refusal.clone()),
        Some(_) => Ok(format!(", but for {} that the kernel will not move", refused.len())),
    }
}

impl Refusal {
    fn unsupported(why: impl Into<String>) -> Self {
        Self(ControlState::Unsupported, why.into())
    }

    pub fn denied(why: impl Into<String>) -> Self {
        Self(ControlState::Denied, why.into())
    }

    fn needs_root() -> Self {
        Self::denied("needs root")
    }

    pub fn report(self, name: Control) -> ControlReport {
        ControlReport { name, state: self.0, detail: self.1 }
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

impl Scope {
    pub fn new(machine: Machine, controls: BTreeSet<Control>, cpus: Vec<usize>, driver: i32) -> Self {
        Self {
            topology: topology::read(&machine, &[]),
            view: View::of(&machine),
            machine,
            controls,
            cpus,
            driver,
        }
    }

    /// The machine-wide ones among the controls, in the order of applying.
    pub fn machine_wide(&self) -> Vec<(Control, Plan)> {
        MACHINE_WIDE.into_iter().filter(|(control, _)| self.controls.contains(control)).collect()
    }

    /// The first way to a control's effect that this process may take, from the machine as it is.
    pub fn plan(&self, plan: Plan) -> Planned {
        let intent = plan(self)?;
        let otherwise = intent.otherwise;
        self.permitted(intent).or_else(|refusal| self.plan(otherwise.ok_or(refusal)?))
    }

    /// Drops the optional steps that would be refused. A value that is already right needs no rights.
    fn permitted(&self, mut intent: Intent) -> Planned {
        if (intent.sweep.is_some() || intent.steps.iter().any(Step::changes)) && !self.machine.is_privileged()
        {
            return Err(Refusal::needs_root());
        }
        let any_thread = Setting::Thread(Attribute::Cpus, Identity::default());
        if intent.sweep.is_some() {
            self.may_write(&any_thread)?;
        }
        let mut refusal = None;
        for step in std::mem::take(&mut intent.steps) {
            match self.may_write(&step.setting) {
                Err(why) if step.changes() && step.kind == Kind::Required => return Err(why),
                Err(why) if step.changes() => refusal = Some(why),
                _ => intent.steps.push(step),
            }
        }
        refusal
            .filter(|_| intent.sweep.is_none() && !intent.steps.iter().any(Step::changes))
            .map_or(Ok(intent), Err)
    }

    fn may_write(&self, setting: &Setting) -> Result<(), Refusal> {
        setting.may_write(&self.machine).map_err(|error| Refusal::of(setting, &error))?;
        if self.view.is_outlived_by(setting) && !container::can_keep_copy(&self.machine) {
            return Err(Refusal::denied(
                "the change would outlive this container and its journal; that takes a privileged container",
            ));
        }
        Ok(())
    }

    /// A step for each of these files that exists, and that Linux may change along with another.
    fn side_effects(&self, paths: impl IntoIterator<Item = String>) -> Vec<Step> {
        let step = |path: String| {
            // The set speed reads so under any governor but `userspace`.
            let old = self.machine.read(&path).ok().filter(|old| old != "<unsupported>")?;
            Some(Step { setting: Setting::File(path), new: old.clone(), old, kind: Kind::SideEffect })
        };
        paths.into_iter().filter_map(step).collect()
    }

    /// The step that sets a file.
    fn set(&self, path: String, new: &str) -> Result<Step, Refusal> {
        let old = self.machine.read(&path).map_err(|error| Refusal::of(&path, &error))?;
        Ok(Step { setting: Setting::File(path), old, new: new.to_owned(), kind: Kind::Required })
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
        let mut choices = with_siblings.into_iter().chain([self.cpus.clone()]);
        choices
            .find(|taken| !self.rest(taken).is_empty())
            .ok_or_else(|| Refusal::unsupported("no CPU would be left for the rest of the system"))
    }

    /// The step that takes some CPUs out of a set. A set that would be empty is moved whole.
    fn steer(&self, setting: Setting, taken: &[usize], kind: Kind) -> io::Result<Step> {
        let old = setting.read(&self.machine)?;
        let cpus = parse_cpu_list(&old).map_err(io::Error::other)?;
        let left = cpus.iter().copied().filter(|cpu| !taken.contains(cpu)).collect_vec();
        let is_online = |id: &usize| self.topology.cpus.binary_search_by_key(id, |cpu| cpu.id).is_ok();
        let new = if left.iter().any(is_online) || left == cpus { left } else { self.rest(taken) };
        Ok(Step { setting, old, new: cpu_list(&new), kind })
    }

    /// The guardian, the driver and all that it started.
    fn is_family(&self, threads: &Threads, thread: &Thread) -> bool {
        thread.process == threads::own_id()
            || threads::lineage(threads, thread.id).any(|up| up.id == self.driver)
    }
}
