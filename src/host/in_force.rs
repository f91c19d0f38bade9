//! The controls of one campaign: applying them to the machine and to each launcher, and reporting
//! what became of each.

use super::guardian::{Finished, Guardian, Request};
use super::machine::Machine;
use super::meter::Meter;
use super::{Error, load, priority};
use crate::record::{
    Control, ControlReport, ControlState, Disturbance, Metric, Plan, Restoration, Schedule, cpu_list,
};
use crate::sys::{identity, scheduling};
use nix::errno::Errno;
use nix::unistd::{Pid, geteuid};
use std::collections::{BTreeMap, BTreeSet};
use strum::VariantArray;

pub struct InForce {
    guardian: Option<Guardian>,
    wanted: BTreeSet<Control>,
    /// The required controls, once they have been found in force.
    required: BTreeSet<Control>,
    reports: BTreeMap<Control, ControlReport>,
    /// The controls that were applied, have lapsed, and could not be renewed.
    lost: BTreeSet<Control>,
    /// How many launches count although they ran without each control.
    launches_without: BTreeMap<Control, usize>,
    out_of_memory_kills: u64,
    tree_memory: bool,
    /// It exists once the controls are applied.
    meter: Option<Meter>,
    pub restoration: Option<Restoration>,
}

impl InForce {
    /// Machine-wide controls and `memory_peak_tree` take a `guardian`. Nothing is applied yet.
    pub fn new(plan: &Plan, guardian: Option<Guardian>) -> Self {
        Self {
            guardian,
            wanted: plan.controls.clone(),
            required: BTreeSet::new(),
            reports: BTreeMap::new(),
            lost: BTreeSet::new(),
            launches_without: BTreeMap::new(),
            out_of_memory_kills: load::out_of_memory_kills(),
            tree_memory: plan.judging.metric_names().any(|name| name == Metric::PeakTree.name()),
            meter: None,
            restoration: None,
        }
    }

    pub fn wants(&self, control: Control) -> bool {
        self.wanted.contains(&control)
    }

    pub fn has(&self, control: Control) -> bool {
        self.reports.get(&control).is_some_and(|report| report.state == ControlState::Applied)
    }

    pub fn is_applied(&self) -> bool {
        self.meter.is_some()
    }

    /// Whether a control that acts on the machine is in force, so that the CPUs are dear to change.
    pub fn has_changed_machine(&self) -> bool {
        self.wanted.iter().any(|&control| control.is_machine_wide() && self.has(control))
    }

    /// Keeps the worst that has been seen of a control.
    pub fn report(&mut self, name: Control, state: ControlState, detail: impl Into<String>) {
        if self.reports.get(&name).is_none_or(|held| held.state == ControlState::Applied) {
            self.reports.insert(name, ControlReport { name, state, detail: detail.into() });
        }
    }

    pub fn reports(&self) -> Vec<ControlReport> {
        let of = |&name: &Control| {
            let detail = match name {
                _ if !self.wants(name) => "not asked for",
                Control::Reload => "it changed the program's memory, and is no longer done",
                _ => "nothing was measured",
            };
            let off = || ControlReport { name, state: ControlState::Off, detail: detail.into() };
            let report = self.reports.get(&name).cloned().unwrap_or_else(off);
            let Some(count) = self.launches_without.get(&name) else { return report };
            let why = if self.has(name) { "it was undone again and again" } else { &report.detail };
            let detail = format!("{why}; {count} of the launches ran without it");
            ControlReport { name, state: ControlState::Denied, detail }
        };
        Control::VARIANTS.iter().map(of).collect()
    }

    /// Applies the machine-wide controls for the schedule's CPUs, in place of any that are in force.
    /// No launcher that was admitted earlier may be left.
    pub fn apply(&mut self, schedule: &Schedule) -> Result<(), Error> {
        let machine_wide: BTreeSet<_> =
            self.wanted.iter().copied().filter(|it| it.is_machine_wide()).collect();
        if let Some(guardian) = self.guardian.as_mut().filter(|_| !machine_wide.is_empty()) {
            let reports: Vec<ControlReport> =
                guardian.ask(&Request::Apply(machine_wide, schedule.all_cpus()))?;
            self.reports.extend(reports.into_iter().map(|report| (report.name, report)));
            self.lost.clear();
        }
        let cpus = schedule.all_cpus();
        self.meter = Some(Meter::new(&cpus));
        if self.wants(Control::Pin) {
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

    fn check(&self, required: &BTreeSet<Control>, verb: &'static str) -> Result<(), Error> {
        let is_missing =
            |report: &ControlReport| required.contains(&report.name) && report.state != ControlState::Applied;
        self.reports()
            .into_iter()
            .find(is_missing)
            .map_or(Ok(()), |report| Err(Error::Required { report, verb }))
    }

    /// Takes note of a new launcher's attempt to switch ASLR off.
    pub fn report_aslr(&mut self, refusal: Option<Errno>) {
        match refusal {
            Some(errno) => {
                self.report(Control::Aslr, ControlState::Denied, format!("personality: {}", errno.desc()))
            }
            None if self.wants(Control::Aslr) => {
                self.report(Control::Aslr, ControlState::Applied, "off; the stack moves from block to block");
            }
            None => {}
        }
    }

    /// Lets a launcher into the shield, and raises its priority. Pin it afterwards, since joining a
    /// cgroup resets its CPUs.
    pub fn admit(&mut self, launcher: Pid) -> Result<(), Error> {
        let nice = self.wants(Control::Nice);
        let report = match &mut self.guardian {
            Some(guardian) => guardian.ask(&Request::Admit(launcher.as_raw(), nice))?,
            None => nice.then(|| priority::raise(&Machine::REAL, launcher, false)),
        };
        if let Some(ControlReport { name, state, detail }) = report {
            self.report(name, state, detail);
        }
        Ok(())
    }

    /// Whether a launcher must start a session of its own for its priority to count.
    pub fn needs_session(&self) -> bool {
        let has_root = self.guardian.as_ref().map_or_else(|| geteuid().is_root(), |it| it.has_root);
        self.wants(Control::Nice) && has_root && priority::is_by_session(&Machine::REAL, Pid::this())
    }

    /// Pins a launcher to `cpus`, or with none gives it the CPUs in `unpinned`.
    pub fn pin(&self, launcher: Pid, cpus: &[usize], unpinned: &[usize]) -> Result<(), Error> {
        let wanted = if cpus.is_empty() { unpinned } else { cpus };
        let set = identity::as_real_user(|| scheduling::set_affinity(launcher, wanted));
        let holds = cpus.is_empty() || set.is_ok() && Self::is_pinned(launcher, cpus);
        if holds { Ok(()) } else { Err(Error::Pin(cpu_list(cpus))) }
    }

    /// Whether a launcher has exactly these CPUs. A change of cpusets can take a pin away.
    pub fn is_pinned(launcher: Pid, cpus: &[usize]) -> bool {
        cpus.is_empty() || scheduling::affinity(launcher).is_ok_and(|now| now == cpus)
    }

    /// The machine-wide controls that have been out of force at some time since the last call. Those
    /// that can be are put back in force.
    pub fn lapsed(&mut self) -> Result<BTreeSet<Control>, Error> {
        let is_due = self.has_changed_machine();
        let guardian = self.guardian.as_mut().filter(|_| is_due);
        let reports: Vec<ControlReport> = guardian.map_or(Ok(Vec::new()), |it| it.ask(&Request::Lapsed))?;
        let mut lapsed = self.lost.clone();
        for ControlReport { name, state, detail } in reports {
            if self.has(name) {
                lapsed.insert(name);
                self.lost.extend((state != ControlState::Applied).then_some(name));
                self.report(name, state, detail);
            }
        }
        Ok(lapsed)
    }

    /// Takes note of a launch that counts although it ran without these controls.
    pub fn count_without(&mut self, lapsed: &BTreeSet<Control>) {
        lapsed.iter().for_each(|&control| *self.launches_without.entry(control).or_default() += 1);
    }

    /// Whether Linux has killed a process for lack of memory since the last call.
    pub fn ran_out_of_memory(&mut self) -> bool {
        let now = load::out_of_memory_kills();
        std::mem::replace(&mut self.out_of_memory_kills, now) < now
    }

    /// Does what the controls need before each launch. It says whether the launcher has joined
    /// another cgroup, and so must be pinned again.
    pub fn before_launch(&mut self, launcher: Pid) -> Result<bool, Error> {
        let is_due = self.tree_memory || self.has(Control::DropCaches);
        if let Some(guardian) = self.guardian.as_mut().filter(|_| is_due) {
            guardian.ask::<()>(&Request::BeforeLaunch(self.tree_memory.then_some(launcher.as_raw())))?;
        }
        Ok(self.tree_memory)
    }

    /// The peak memory of the launch that has just ended, where `memory_peak_tree` is measured.
    pub fn tree_peak(&mut self, launcher: Pid) -> Result<Option<u64>, Error> {
        let guardian = self.guardian.as_mut().filter(|_| self.tree_memory);
        guardian.map(|guardian| guardian.ask(&Request::PeakMemory(launcher.as_raw()))).transpose()
    }

    /// What the machine's counters have added since the last call.
    pub fn disturbance(&mut self) -> Disturbance {
        self.meter.as_mut().map(Meter::since_last).unwrap_or_default()
    }

    /// Puts the machine back. The launchers must have ended.
    pub fn finish(&mut self) -> Result<(), Error> {
        if let Some(mut guardian) = self.guardian.take() {
            let (reports, restoration): Finished = guardian.ask(&Request::Finish)?;
            self.reports.extend(reports.into_iter().map(|report| (report.name, report)));
            self.restoration = restoration;
        }
        if let Some(restoration) = self.restoration.as_ref().filter(|it| it.failed) {
            return Err(Error::NotRestored(restoration.left.clone()));
        }
        self.check(&self.required, "lapsed while measuring, and is")
    }
}
