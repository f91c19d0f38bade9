//! The guardian's work: it carries out each control's intent, and reports on whether it holds.

use super::accounts::Accounts;
use super::controls::{self, Intent, Refusal, Scope, Upkeep, Written};
use super::journal::{self, Journal};
use super::machine::Machine;
use super::setting::{Kind, Setting, Step};
use super::threads::{self, PASSES, Threads};
use super::{Error, Found, cgroup, priority, undo};
use crate::record::{Control, ControlReport, ControlState, Restoration};
use itertools::Itertools;
use nix::unistd::Pid;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

/// The changes of one run. Dropping it puts the machine back.
pub struct Tuning {
    scope: Scope,
    /// It is locked before the first value is read, so that another run's is not taken for the original.
    journal: Option<Journal>,
    /// What undoing a dead run's journal came to, until the driver is told.
    earlier: Option<Restoration>,
    /// What undoing this run's own changes has come to.
    undone: Option<Restoration>,
    outcomes: BTreeMap<Control, Result<(Intent, Written), Refusal>>,
    accounts: Option<Accounts>,
}

impl Tuning {
    pub fn new(machine: Machine, driver: i32) -> Self {
        let scope = Scope::new(machine, BTreeSet::new(), Vec::new(), driver);
        Self { scope, journal: None, earlier: None, undone: None, outcomes: BTreeMap::new(), accounts: None }
    }

    /// Undoes what a dead run left. With `claim` the machine is this run's from here on, so that
    /// a second run is refused before it has launched anything or read a tuned value.
    pub fn recover(&mut self, claim: bool) -> Result<Found, Error> {
        if claim && self.scope.machine.is_privileged() {
            self.claim()?;
            return Ok(self.earlier.take().map_or(Found::Untouched, Found::Restored));
        }
        match undo::recover(&self.scope.machine) {
            Err(Error::Busy | Error::NeedsRoot) => Ok(Found::Changed),
            recovered => Ok(recovered?.map_or(Found::Untouched, Found::Restored)),
        }
    }

    /// Takes the lock. Where no journal can be kept the run goes on, and each change is refused.
    fn claim(&mut self) -> Result<(), Error> {
        match self.journal() {
            Err(Error::Journal { cause, .. }) if cause.raw_os_error().is_some() => Ok(()),
            locked => locked.map(drop),
        }
    }

    fn journal(&mut self) -> Result<&mut Journal, Error> {
        if self.journal.is_none() {
            let mut journal = Journal::lock(&self.scope.machine, journal::PATIENCE)?;
            self.earlier = undo::undo(&self.scope.machine, &mut journal);
            self.journal = Some(journal);
        }
        Ok(self.journal.as_mut().expect("just taken"))
    }

    /// Undoes the controls of an earlier call first, and keeps the lock meanwhile.
    pub fn apply(
        &mut self,
        controls: BTreeSet<Control>,
        cpus: Vec<usize>,
    ) -> Result<Vec<ControlReport>, Error> {
        if self.scope.machine.is_privileged() {
            self.claim()?;
        }
        if !self.outcomes.is_empty() {
            self.undo();
        }
        self.scope = Scope::new(self.scope.machine.clone(), controls, cpus, self.scope.driver);
        for (control, plan) in self.scope.machine_wide() {
            let outcome = self.put_in_force(plan);
            self.outcomes.insert(control, outcome);
        }
        self.journal.as_mut().map_or(Ok(()), Journal::settle)?;
        Ok(self.read_back())
    }

    fn put_in_force(&mut self, plan: controls::Plan) -> Result<(Intent, Written), Refusal> {
        let intent = self.scope.plan(plan)?;
        match (self.carry_out(&intent, false), intent.otherwise) {
            (Err(_), Some(other)) => self.put_in_force(other),
            (written, _) => Ok((intent, written?)),
        }
    }

    fn carry_out(&mut self, intent: &Intent, is_renewal: bool) -> Result<Written, Refusal> {
        let mut written = Written::default();
        let (mut steps, mut threads) = (intent.steps.clone(), Threads::new());
        for pass in 0..PASSES {
            // A latecomer that needs no change has inherited ours, which the undo will see.
            let swept = intent.sweep_newcomers(&self.scope, &mut threads, is_renewal);
            steps.extend(swept.into_iter().filter(|step| pass == 0 && !is_renewal || step.changes()));
            if steps.is_empty() {
                break;
            }
            self.write(std::mem::take(&mut steps), &mut written)?;
        }
        written.held = intent.act.map_or(Ok(None), |act| act(&self.scope.machine))?;
        self.scope.machine.wait_until(|| (intent.check)(&self.scope, &written).is_ok());
        Ok(written)
    }

    /// Journals the steps, then writes them.
    fn write(&mut self, steps: Vec<Step>, written: &mut Written) -> Result<(), Refusal> {
        if steps.iter().any(Step::changes) {
            let recorded = self.journal().and_then(|journal| journal.record(&steps));
            recorded.map_err(|error| Refusal::denied(error.to_string()))?;
        }
        let machine = &self.scope.machine;
        for step in steps.into_iter().filter(|step| step.kind != Kind::SideEffect) {
            // An earlier step may have done this one's work, or spoilt a value that was right.
            let is_due = step.setting.other_than(machine, &step.new).is_some();
            match if is_due { step.setting.write(machine, &step.new) } else { Ok(()) } {
                Err(error) if step.kind == Kind::Required => return Err(Refusal::of(&step.setting, &error)),
                Err(error) if step.setting.is_gone(&error) => {}
                Err(error) => written.refused.push(Refusal::of(&step.setting, &error)),
                Ok(()) if step.changes() || step.kind == Kind::Required => written.steps.push(step),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// The controls that have lapsed since the last call. Each is then either in force again, or
    /// refused for the rest of the run.
    pub fn lapsed(&mut self) -> Result<Vec<ControlReport>, Error> {
        let has_lapsed = |(intent, written): &(Intent, Written)| {
            intent.upkeep != Upkeep::None && (intent.check)(&self.scope, written).is_err()
        };
        let lapsed = self.outcomes.iter().filter(|(_, outcome)| outcome.as_ref().is_ok_and(has_lapsed));
        let lapsed = lapsed.map(|(&control, _)| control).collect_vec();
        for &control in &lapsed {
            let Some(Ok((intent, written))) = self.outcomes.remove(&control) else { continue };
            let renewed =
                if intent.upkeep == Upkeep::Renew { self.carry_out(&intent, true) } else { Ok(written) };
            let checked = renewed.and_then(|written| (intent.check)(&self.scope, &written).map(|_| written));
            self.outcomes.insert(control, checked.map(|written| (intent, written)));
        }
        self.journal.as_mut().map_or(Ok(()), Journal::settle)?;
        let reports = if lapsed.is_empty() { Vec::new() } else { self.read_back() };
        Ok(reports.into_iter().filter(|report| lapsed.contains(&report.name)).collect())
    }

    /// A control that has once failed its check stays so.
    pub fn read_back(&mut self) -> Vec<ControlReport> {
        let report = |(&name, outcome): (&Control, &mut Result<(Intent, Written), Refusal>)| {
            let checked = outcome.as_ref().map_err(Refusal::clone).and_then(|(intent, written)| {
                Ok(intent.detail.clone() + &(intent.check)(&self.scope, written)?)
            });
            match checked {
                Ok(detail) => ControlReport { name, state: ControlState::Applied, detail },
                Err(refusal) => {
                    *outcome = Err(refusal.clone());
                    refusal.report(name)
                }
            }
        };
        self.outcomes.iter_mut().map(report).collect_vec()
    }

    /// Root acts on no process but the driver's own.
    fn check_launcher(&self, pid: i32) -> Result<(), Error> {
        let Scope { machine, driver, .. } = &self.scope;
        let is_ours = pid != *driver && threads::descends_from(machine, pid, *driver);
        if is_ours { Ok(()) } else { Err(Error::Admit(pid, io::Error::other("the driver did not start it"))) }
    }

    /// Gives the report on `nice`, if that is asked for.
    pub fn admit(&mut self, pid: i32, nice: bool) -> Result<Option<ControlReport>, Error> {
        self.check_launcher(pid)?;
        let machine = &self.scope.machine;
        let steps = self.outcomes.values().flatten().flat_map(|(intent, _)| &intent.steps);
        let group = steps
            .filter_map(|step| if let Setting::Cgroup(path) = &step.setting { Some(path) } else { None })
            .find(|path| machine.has(path));
        // With accounts, each launch gets a cgroup of its own inside ours.
        if let Some(group) = group.filter(|_| self.accounts.is_none()) {
            cgroup::join(machine, group, pid).map_err(|cause| Error::Admit(pid, cause))?;
        }
        let is_shielded = matches!(self.outcomes.get(&Control::Shield), Some(Ok(_)));
        Ok(nice.then(|| priority::raise(machine, Pid::from_raw(pid), is_shielded)))
    }

    pub fn before_launch(&mut self, tracked: Option<i32>) -> Result<(), Error> {
        let mut due = self.outcomes.values().flatten().filter_map(|(intent, _)| intent.before_launch);
        due.try_for_each(|act| act(&self.scope.machine))?;
        let Some(launcher) = tracked else { return Ok(()) };
        self.check_launcher(launcher)?;
        let machine = self.scope.machine.clone();
        if self.accounts.is_none() {
            if !machine.is_privileged() {
                return Err(Error::TreeMemory("making a cgroup needs root, so add --sudo".into()));
            }
            self.accounts = Some(Accounts::open(&machine, self.scope.driver, self.journal()?)?);
            self.journal()?.settle()?;
        }
        self.accounts.as_mut().expect("just opened").renew(&machine, launcher)
    }

    pub fn peak_memory(&self, launcher: i32) -> Result<u64, Error> {
        let peak = self.accounts.as_ref().and_then(|accounts| accounts.peak(&self.scope.machine, launcher));
        peak.ok_or_else(|| Error::TreeMemory("the launch's cgroup is gone".into()))
    }

    /// Puts the machine back and gives up the lock. `None` where nothing was changed.
    pub fn restore(&mut self) -> Option<Restoration> {
        self.undo();
        self.journal = None;
        self.undone.take()
    }

    fn undo(&mut self) {
        self.outcomes.clear();
        self.accounts = None;
        let undone = self.journal.as_mut().and_then(|journal| undo::undo(&self.scope.machine, journal));
        if let Some(mut undone) = undone {
            undone.left.extend(self.undone.take().into_iter().flat_map(|earlier| earlier.left));
            self.undone = Some(undone);
        }
    }

    /// Leaves the machine changed, as if the process had been killed.
    #[cfg(test)]
    pub fn abandon(mut self) {
        self.journal = None;
    }
}

impl Drop for Tuning {
    fn drop(&mut self) {
        for left in self.restore().unwrap_or_default().left {
            // The driver is gone, and its terminal may be too.
            let _ = writeln!(io::stderr(), "benchdrive: {left}");
        }
    }
}
