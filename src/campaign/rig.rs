//! The controls in force, and the launchers that run under them.

use super::Error;
use crate::host::{self, Guardian, Meter};
use crate::launch::{self, Launcher, Seat};
use crate::record::{
    Control, ControlReport, ControlState, Disturbance, Metric, Plan, Restoration, Schedule, cpu_list,
};
use crate::sys::{identity, scheduling};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use strum::VariantArray;

const NICE: i32 = -15;

/// A launcher, and what has been done to it.
pub struct Slot {
    pub launcher: Launcher,
    /// Empty where it is unpinned; `None` where it has yet to be placed.
    cpus: Option<Vec<usize>>,
    admitted: bool,
}

pub struct Rig {
    idle: Vec<Slot>,
    pub seat: Seat,
    guardian: Option<Guardian>,
    wanted: BTreeSet<Control>,
    /// Those that were found in force when they were insisted on.
    required: BTreeSet<Control>,
    reports: BTreeMap<Control, ControlReport>,
    pub restoration: Option<Restoration>,
    pub counters: Vec<Metric>,
    tree_memory: bool,
    as_root: bool,
    /// `Some` once the controls are applied.
    meter: Option<Meter>,
}

impl Rig {
    /// Machine-wide controls and `memory_peak_tree` take a `guardian`.
    pub fn new(plan: &Plan, guardian: Option<Guardian>) -> Result<Self, Error> {
        let metrics: Vec<_> = plan.judging.metric_names().filter_map(Metric::named).unique().collect();
        let tree_memory = metrics.contains(&Metric::PeakTree);
        let mut rig = Self {
            idle: Vec::new(),
            seat: Seat::new(),
            guardian,
            wanted: plan.controls.clone(),
            required: BTreeSet::new(),
            reports: BTreeMap::new(),
            restoration: None,
            counters: metrics
                .into_iter()
                .filter(|&metric| launch::is_counter(metric) && !plan.running.valgrind)
                .collect(),
            tree_memory,
            as_root: plan.running.as_root,
            meter: None,
        };
        let first = rig.spawn()?;
        rig.idle.push(first);
        Ok(rig)
    }

    pub fn counting(&self, plan: &Plan) -> Option<String> {
        let hardware = (!self.counters.is_empty()).then_some("perf events, user mode");
        plan.running.valgrind.then_some("valgrind").or(hardware).map(String::from)
    }

    pub fn is_applied(&self) -> bool {
        self.meter.is_some()
    }

    pub fn has(&self, control: Control) -> bool {
        self.reports.get(&control).is_some_and(|report| report.state == ControlState::Applied)
    }

    /// Keeps the worst that has been seen of a control.
    pub fn report(&mut self, name: Control, state: ControlState, detail: impl Into<String>) {
        if self.reports.get(&name).is_none_or(|held| held.state == ControlState::Applied) {
            self.reports.insert(name, ControlReport { name, state, detail: detail.into() });
        }
    }

    pub fn reports(&self) -> Vec<ControlReport> {
        let of = |&name: &Control| {
            let detail = if self.wanted.contains(&name) { "nothing was measured" } else { "not asked for" };
            let off = || ControlReport { name, state: ControlState::Off, detail: detail.into() };
            self.reports.get(&name).cloned().unwrap_or_else(off)
        };
        Control::VARIANTS.iter().map(of).collect()
    }

    /// Applies every control but preheating and reloading, and reads each back.
    pub fn apply(&mut self, schedule: &Schedule) -> Result<(), Error> {
        let cpus = schedule.all_cpus();
        let machine_wide: BTreeSet<_> =
            self.wanted.iter().copied().filter(|control| control.is_machine_wide()).collect();
        self.seat.go_home();
        if let Some(guardian) = self.guardian.as_mut().filter(|_| !machine_wide.is_empty()) {
            self.reports.extend(
                guardian.apply(&machine_wide, &cpus)?.into_iter().map(|report| (report.name, report)),
            );
            // A shield has taken CPUs from the driver too.
            self.seat = Seat::new();
        }
        self.meter = Some(Meter::new(&cpus));
        let slot = self.take(&cpus)?;
        self.idle.push(slot);
        if self.wanted.contains(&Control::Pin) {
            let state = if cpus.is_empty() { ControlState::Off } else { ControlState::Applied };
            self.report(Control::Pin, state, &schedule.cpu_choice);
        }
        Ok(())
    }

    /// Fails unless these are in force now, and has [`Self::finish`] fail if one lapses.
    pub fn insist_on(&mut self, required: &BTreeSet<Control>) -> Result<(), Error> {
        self.check(required, "is")?;
        self.required.clone_from(required);
        Ok(())
    }

    fn check(&self, required: &BTreeSet<Control>, verb: &str) -> Result<(), Error> {
        let is_missing = |report: &ControlReport| required.contains(&report.name) && !self.has(report.name);
        self.reports().into_iter().find(is_missing).map_or(Ok(()), |ControlReport { name, state, detail }| {
            Err(Error::Refused(format!("the required control {name} {verb} {state}: {detail}")))
        })
    }

    fn spawn(&mut self) -> Result<Slot, Error> {
        let freeze = self.wanted.contains(&Control::Aslr);
        let launcher = Launcher::spawn(freeze, self.as_root)?;
        match launcher.layout_refusal {
            Some(errno) => {
                self.report(Control::Aslr, ControlState::Denied, format!("personality: {}", errno.desc()))
            }
            None if freeze => {
                self.report(Control::Aslr, ControlState::Applied, "off; the stack moves from block to block")
            }
            None => {}
        }
        Ok(Slot { launcher, cpus: None, admitted: false })
    }

    /// An idle launcher whose programs run on `cpus`, or with none on the user's own.
    pub fn take(&mut self, cpus: &[usize]) -> Result<Slot, Error> {
        let mut slot = match self.idle.pop() {
            Some(slot) => slot,
            None => self.spawn()?,
        };
        let pid = slot.launcher.pid();
        if self.is_applied() && !std::mem::replace(&mut slot.admitted, true) {
            let nice = self.wanted.contains(&Control::Nice).then_some(NICE);
            match &mut self.guardian {
                Some(guardian) => guardian.admit(pid.as_raw(), nice)?,
                None => drop(nice.map(|nice| scheduling::set_nice(pid, nice))),
            }
            match nice.map(|nice| scheduling::nice(pid) == Ok(nice)) {
                Some(true) => self.report(Control::Nice, ControlState::Applied, NICE.to_string()),
                Some(false) => {
                    self.report(Control::Nice, ControlState::Denied, "raising a priority needs root")
                }
                None => {}
            }
            slot.cpus = None;
        }
        if let Some(guardian) = self.guardian.as_mut().filter(|_| self.tree_memory) {
            guardian.track_memory(pid.as_raw())?;
            slot.cpus = None;
        }
        // After joining a cgroup, which resets the mask.
        if slot.cpus.as_deref() != Some(cpus) {
            let wanted = if cpus.is_empty() { self.seat.home() } else { cpus };
            let set = identity::as_real_user(|| scheduling::set_affinity(pid, wanted));
            if !cpus.is_empty() && set.and_then(|()| scheduling::affinity(pid)).as_deref() != Ok(cpus) {
                return Err(Error::Refused(format!(
                    "cannot pin to CPU {}: this cpuset does not allow it",
                    cpu_list(cpus)
                )));
            }
            slot.cpus = Some(cpus.to_vec());
        }
        Ok(slot)
    }

    pub fn give_back(&mut self, slot: Slot) {
        if !slot.launcher.dead {
            self.idle.push(slot);
        }
    }

    /// Takes the driver's place for a launch. It never enters a shield.
    pub fn sit(&mut self, cpus: &[usize], beside: bool) {
        self.seat.take(cpus, beside && !self.has(Control::Shield));
    }

    pub fn before_launch(&mut self) -> Result<(), host::Error> {
        let dropping = self.has(Control::DropCaches);
        self.guardian.as_mut().filter(|_| dropping).map_or(Ok(()), Guardian::before_launch)
    }

    pub fn tree_peak(&mut self, slot: &Slot) -> Result<Option<u64>, host::Error> {
        let guardian = self.guardian.as_mut().filter(|_| self.tree_memory && !slot.launcher.dead);
        guardian.map(|guardian| guardian.peak_memory(slot.launcher.pid().as_raw())).transpose()
    }

    /// What the machine's counters have added since the last call.
    pub fn disturbance(&mut self) -> Disturbance {
        self.meter.as_mut().map(Meter::since_last).unwrap_or_default()
    }

    pub fn forget_disturbance(&mut self) {
        self.disturbance();
    }

    /// Ends the launchers and puts the machine back.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.idle.clear();
        self.seat.go_home();
        if let Some(guardian) = self.guardian.take() {
            let (reports, restoration) = guardian.finish()?;
            self.reports.extend(reports.into_iter().map(|report| (report.name, report)));
            self.restoration = restoration;
        }
        self.check(&self.required, "lapsed while measuring, and is")
    }
}
