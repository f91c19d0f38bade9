//! The guardian's work: controls in, a changed machine and a report on each out.

use super::cgroup::{self, Accounts};
use super::controls::{self, Intent, Refusal, Scope, Sweep, shield};
use super::journal::{self, Journal, Role, Step};
use super::machine::Machine;
use super::setting::Setting;
use super::threads::{self, Threads};
use super::undo::{self, PASSES};
use super::{Error, Found};
use crate::record::{Control, ControlReport, ControlState, Restoration};
use crate::sys::scheduling;
use itertools::Itertools;
use nix::unistd::Pid;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

/// cpufreq applies a new limit, and a process takes a stop, some time after the call returns.
const READ_BACK_PATIENCE: Duration = Duration::from_millis(250);

/// Dropping it puts the machine back.
pub struct Tuning {
    machine: Machine,
    driver: i32,
    /// Taken before the first value is read.
    journal: Option<Journal>,
    /// What undoing a dead run's journal came to, until the driver is told.
    earlier: Option<Restoration>,
    outcomes: Vec<(Control, Result<InForce, Refusal>)>,
    latency: Option<File>,
    accounts: Option<Accounts>,
}

/// A control as it was written.
struct InForce {
    detail: String,
    /// What must go on reading as its new value.
    steps: Vec<Step>,
    /// How many optional steps the kernel refused.
    refused: usize,
    sweep: Option<Sweep>,
}

impl Tuning {
    pub fn new(machine: Machine, driver: i32) -> Self {
        Self {
            machine,
            driver,
            journal: None,
            earlier: None,
            outcomes: Vec::new(),
            latency: None,
            accounts: None,
        }
    }

    /// Undoes what a dead run left. With `claim` the machine is this run's from here on, so that
    /// a second run is refused before it has launched anything or read a tuned value.
    pub fn recover(&mut self, claim: bool) -> Result<Found, Error> {
        if claim && self.machine.is_privileged() {
            self.claim()?;
            return Ok(self.earlier.take().map_or(Found::Untouched, Found::Restored));
        }
        match undo::recover(&self.machine) {
            Err(Error::Busy | Error::NeedsRoot) => Ok(Found::Changed),
            recovered => Ok(recovered?.map_or(Found::Untouched, Found::Restored)),
        }
    }

    /// Takes the lock, or says why no journal can be kept here.
    fn claim(&mut self) -> Result<Option<String>, Error> {
        match self.lock() {
            Err(Error::Journal { path, cause }) if cause.raw_os_error().is_some() => {
                Ok(Some(format!("no journal can be kept in {}: {cause}", path.display())))
            }
            locked => locked.map(|_| None),
        }
    }

    pub fn apply(
        &mut self,
        controls: &BTreeSet<Control>,
        cpus: &[usize],
    ) -> Result<Vec<ControlReport>, Error> {
        assert!(self.outcomes.is_empty(), "controls are applied once");
        let machine = self.machine.clone();
        // Before any value is read, so that another run's is never taken for the original.
        let no_journal = if machine.is_privileged() { self.claim()? } else { None };
        let scope = Scope::new(&machine, controls, cpus, self.driver);
        for control in scope.in_order() {
            let outcome = match (controls::plan(control, &scope), &no_journal) {
                (Err(refusal), _) => Err(refusal),
                (Ok(intent), Some(why)) if intent.changes() => {
                    Err(Refusal(ControlState::Denied, why.clone()))
                }
                (Ok(intent), _) => self.enforce(control, intent, &scope)?,
            };
            self.outcomes.push((control, outcome));
        }
        if let Some(journal) = self.journal.as_mut().filter(|journal| !journal.steps.is_empty()) {
            journal.settle(&machine)?;
        }
        Ok(self.read_back())
    }

    fn lock(&mut self) -> Result<&mut Journal, Error> {
        if self.journal.is_none() {
            let mut journal = Journal::lock(&self.machine, journal::PATIENCE)?;
            self.earlier = undo::undo(&self.machine, &mut journal);
            self.journal = Some(journal);
        }
        Ok(self.journal.as_mut().expect("just taken"))
    }

    fn enforce(
        &mut self,
        control: Control,
        intent: Intent,
        scope: &Scope,
    ) -> Result<Result<InForce, Refusal>, Error> {
        let fallback = controls::fallback(control, &intent, scope.machine);
        let Intent { mut steps, detail, sweep } = intent;
        let mut done = InForce { detail, steps: Vec::new(), refused: 0, sweep: sweep.clone() };
        let sweep = sweep.filter(|_| !shield::is_covered(control, scope));
        let mut threads = Threads::new();
        for _ in 0..PASSES {
            if let Some(sweep) = &sweep {
                let is_first = threads.is_empty();
                let newcomers = threads::add_newcomers(scope.machine, &mut threads);
                // A latecomer that needs no change has inherited ours, which the undo will see.
                let swept =
                    if newcomers.is_empty() { Vec::new() } else { sweep.steps(scope, &threads, &newcomers) };
                steps.extend(swept.into_iter().filter(|step| is_first || step.changes()));
            }
            if steps.is_empty() {
                break;
            }
            if let Err(refusal) = self.take(std::mem::take(&mut steps), &mut done)? {
                return match fallback {
                    Some(Ok(other)) => self.enforce(control, other, scope),
                    Some(Err(refusal)) => Ok(Err(refusal)),
                    None => Ok(Err(refusal)),
                };
            }
        }
        match control {
            Control::Sync if self.machine.require_real().is_ok() => nix::unistd::sync(),
            // The limits follow a little later, and the floor is about to read them.
            Control::Turbo if done.steps.iter().any(Step::changes) => {
                std::thread::sleep(Duration::from_millis(10))
            }
            Control::Idle => match self.hold_latency() {
                Ok(file) => self.latency = Some(file),
                Err(error) => return Ok(Err(Refusal::of(controls::LATENCY, &error))),
            },
            _ => {}
        }
        let deadline = Instant::now() + READ_BACK_PATIENCE;
        while done.steps.iter().any(|step| self.differs(step).is_some()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Ok(done))
    }

    /// Journals the steps, then writes them.
    fn take(&mut self, steps: Vec<Step>, done: &mut InForce) -> Result<Result<(), Refusal>, Error> {
        if steps.iter().any(Step::changes) {
            self.lock()?.record(&steps)?;
        }
        let mut last_refusal = None;
        for step in steps.into_iter().filter(|step| step.role != Role::Follower) {
            // A partition may have reset a thread that needed no change, or done a thread's change.
            let is_thread = matches!(step.setting, Setting::Thread(..));
            let is_due = if is_thread { self.differs(&step).is_some() } else { step.changes() };
            match if is_due { step.setting.write(&self.machine, &step.new) } else { Ok(()) } {
                Err(error) if step.role == Role::Required => {
                    return Ok(Err(Refusal::of(&step.setting, &error)));
                }
                Err(error) if undo::is_gone(&error, &step.setting) => {}
                // An eviction is judged by who is left, however it went.
                _ if matches!(done.sweep, Some(Sweep::Evict(_))) => {}
                Err(error) => {
                    done.refused += 1;
                    last_refusal = Some(Refusal::of(&step.setting, &error));
                }
                Ok(()) if is_thread && !step.changes() => {}
                Ok(()) => done.steps.push(step),
            }
        }
        Ok(last_refusal.filter(|_| done.steps.is_empty()).map_or(Ok(()), Err))
    }

    fn hold_latency(&self) -> io::Result<File> {
        let mut file = File::options().read(true).write(true).open(self.machine.path(controls::LATENCY))?;
        file.write_all(&0_i32.to_ne_bytes())?;
        let mut limit = [0xff; 4];
        file.read_exact_at(&mut limit, 0)?;
        if limit == [0; 4] { Ok(file) } else { Err(io::Error::other("the limit did not take")) }
    }

    /// What a step's setting reads as, if it is still there and that is not the new value.
    fn differs(&self, step: &Step) -> Option<String> {
        match step.setting.read(&self.machine) {
            Ok(value) => Some(value).filter(|value| *value != step.new),
            Err(error) => (!undo::is_gone(&error, &step.setting)).then(|| format!("nothing ({error})")),
        }
    }

    /// Each control as the machine shows it now. One that has lapsed stays so.
    pub fn read_back(&mut self) -> Vec<ControlReport> {
        let report = |(name, outcome): &(Control, Result<InForce, Refusal>)| {
            let (state, detail) = match outcome.as_ref().map(|in_force| self.verify(in_force)) {
                Ok(Ok(detail)) => (ControlState::Applied, detail),
                Ok(Err(why)) => (ControlState::Denied, why),
                Err(Refusal(state, why)) => (*state, why.clone()),
            };
            ControlReport { name: *name, state, detail }
        };
        let reports = self.outcomes.iter().map(report).collect_vec();
        for (report, (_, outcome)) in reports.iter().zip(&mut self.outcomes) {
            if report.state != ControlState::Applied {
                *outcome = Err(Refusal(report.state, report.detail.clone()));
            }
        }
        reports.into_iter().sorted_by_key(|report| report.name).collect()
    }

    fn verify(&self, InForce { detail, steps, refused, sweep }: &InForce) -> Result<String, String> {
        let lapsed = steps.iter().filter_map(|step| Some((step, self.differs(step)?))).collect_vec();
        match (sweep, lapsed.first()) {
            (Some(Sweep::Evict(_)), _) if shield::is_partitioned(&self.machine) => {
                Ok(format!("{detail}, by a cgroup partition"))
            }
            (Some(Sweep::Evict(cpus)), _) => match shield::intruder(&self.machine, self.driver, cpus) {
                Some(thread) => Err(format!(
                    "{:?} (process {}) can run on the reserved CPUs",
                    thread.name, thread.process
                )),
                None => Ok(format!("{detail}, by other threads' affinity")),
            },
            // Some process may always continue or renice another.
            (Some(_), _) if lapsed.len() < steps.len() || steps.is_empty() => {
                Ok(format!("{detail}: {} of {}", steps.len() - lapsed.len(), steps.len() + refused))
            }
            (_, Some((step, value))) => {
                Err(format!("{} reads {value}, though it was set to {}", step.setting, step.new))
            }
            _ if *refused > 0 => Ok(format!("{detail}, but for {refused} that the kernel will not move")),
            _ => Ok(detail.clone()),
        }
    }

    fn is_applied(&self, control: Control) -> bool {
        self.outcomes.iter().any(|(name, outcome)| *name == control && outcome.is_ok())
    }

    /// Root acts on no process but the driver's own.
    fn check_launcher(&self, pid: i32) -> Result<(), Error> {
        let is_ours = pid != self.driver && threads::descends_from(&self.machine, pid, self.driver);
        if is_ours { Ok(()) } else { Err(Error::Admit(pid, io::Error::other("the driver did not start it"))) }
    }

    pub fn admit(&self, pid: i32, nice: Option<i32>) -> Result<(), Error> {
        self.check_launcher(pid)?;
        let machine = &self.machine;
        let is_limited = self.is_applied(Control::Swap)
            && machine.text(&format!("{}/memory.swap.max", cgroup::OURS)) == "0";
        if self.journal.is_some() && (is_limited || shield::is_partitioned(machine)) {
            let group = self.accounts.as_ref().map_or(cgroup::OURS.to_owned(), Accounts::lobby);
            cgroup::join(machine, &group, pid).map_err(|cause| Error::Admit(pid, cause))?;
        }
        if let Some(nice) = nice {
            // The driver reads it back.
            let _ = scheduling::set_nice(Pid::from_raw(pid), nice);
        }
        Ok(())
    }

    pub fn before_launch(&self) -> Result<(), Error> {
        if !self.is_applied(Control::DropCaches) {
            return Ok(());
        }
        // Only clean pages are dropped.
        if self.machine.require_real().is_ok() {
            nix::unistd::sync();
        }
        self.machine.write(controls::DROP_CACHES, "3").map_err(Error::DropCaches)
    }

    pub fn track_memory(&mut self, launcher: i32) -> Result<(), Error> {
        self.check_launcher(launcher)?;
        let failed =
            |cause: io::Error| Error::TreeMemory(format!("no cgroup could be made for the launch ({cause})"));
        if self.accounts.is_none() {
            if self.machine.is_privileged() {
                self.lock()?;
            }
            let (accounts, steps) = Accounts::plan(&self.machine)?;
            self.lock()?.record(&steps)?;
            steps.iter().try_for_each(|step| step.setting.write(&self.machine, &step.new)).map_err(failed)?;
            accounts.prepare(&self.machine).map_err(failed)?;
            self.accounts = Some(accounts);
        }
        let accounts = self.accounts.as_mut().expect("just made");
        accounts.renew(&self.machine, launcher).map_err(failed)
    }

    pub fn peak_memory(&self, launcher: i32) -> Result<u64, Error> {
        let peak = self.accounts.as_ref().and_then(|accounts| accounts.peak(&self.machine, launcher));
        peak.ok_or_else(|| Error::TreeMemory("the launch's cgroup is gone".into()))
    }

    /// Puts the machine back and gives up the lock. `None` where nothing was changed.
    pub fn restore(&mut self) -> Option<Restoration> {
        self.latency = None;
        undo::undo(&self.machine, &mut self.journal.take()?)
    }

    /// As if the process had been killed.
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
