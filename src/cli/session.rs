//! One session of a campaign. It joins the scheduler to the executor, and keeps the evidence.
//!
//! There are four stages: find the kernels' cases, freeze the plan, calibrate, and measure. Whether a
//! command has cases shows only in a launch, and a plain command must get no launch that the user did
//! not ask for. So the search begins only when the first launch of some command lists its cases.

use super::folder::Folder;
use super::printed;
use super::progress::Bar;
use crate::campaign::pinning::{self, Crowding};
use crate::campaign::{self, Executor, Listing, Results};
use crate::host::{self, Guardian};
use crate::record::{
    Control, Ending, Evidence, Launch, Metric, Outcome, Phase, PlannedLaunch, Schedule, Session, TIME,
};
use crate::schedule::{self, Scheduler};
use crate::{analysis, evidence, launch};
use itertools::Itertools;

/// Why a session ends before the scheduler has run out of steps.
#[derive(Debug, thiserror::Error)]
enum Halt {
    #[error(transparent)]
    Campaign(#[from] campaign::Error),
    #[error(transparent)]
    Evidence(#[from] evidence::Error),
    /// The evidence records the failure.
    #[error("a launch, hook or check failed")]
    Failure,
}

fn refuse(reason: String) -> Halt {
    campaign::Error::Refused(reason).into()
}

struct Run<'a> {
    evidence: &'a mut Evidence,
    folder: &'a mut Folder,
    bar: &'a Bar,
    scheduler: Scheduler,
    executor: Executor<'a>,
    /// The position of this session's first launch in the evidence.
    first_launch: usize,
    measured: u64,
    crowding: Crowding,
    /// The config has changed since it was saved.
    is_unsaved: bool,
}

/// Runs what is left of the campaign as a new session, whose ending says how far it got. The machine
/// is put back before this returns, and `evidence` holds every launch even after an error.
pub fn run(
    evidence: &mut Evidence,
    folder: &mut Folder,
    guardian: Option<Guardian>,
    bar: &Bar,
) -> Result<(), super::Error> {
    let announce = |activity, name: &str| bar.show(activity, name);
    // Controls would change the fingerprint. Without them it can wait until something is written.
    let machine_fingerprint = (guardian.is_some() || folder.is_named).then(host::machine_fingerprint);
    let executor = Executor::new(evidence, guardian, &announce);
    let scheduler = Scheduler::new(&evidence.config, &evidence.launches, evidence.sessions.len());
    evidence.sessions.push(Session {
        started: jiff::Timestamp::now().strftime("%FT%TZ").to_string(),
        machine_fingerprint: machine_fingerprint.unwrap_or_default(),
        counting: executor.counting(),
        ..Session::default()
    });
    folder.write(|store| store.save_sessions(&evidence.sessions))?;
    let (first_launch, measured) = (evidence.launches.len(), count_measured(&evidence.launches));
    let crowding = Crowding::default();
    let mut run = Run {
        evidence,
        folder,
        bar,
        scheduler,
        executor,
        first_launch,
        measured,
        crowding,
        is_unsaved: false,
    };
    let outcome = run.measure();
    run.close(outcome)
}

fn count_measured(launches: &[Launch]) -> u64 {
    launches.iter().filter(|launch| launch.phase == Phase::Measured).count() as u64
}

impl Run<'_> {
    fn session(&mut self) -> &mut Session {
        self.evidence.sessions.last_mut().expect("one was begun")
    }

    fn schedule(&mut self) -> &mut Schedule {
        self.is_unsaved = true;
        self.evidence.config.schedule.get_or_insert_default()
    }

    fn recount(&mut self) {
        let failed = (0..self.evidence.config.plan.conditions.len())
            .filter(|&it| self.scheduler.has_failed(it))
            .collect_vec();
        let Evidence { config, launches, sessions, .. } = &*self.evidence;
        (self.scheduler, self.measured) =
            (Scheduler::new(config, launches, sessions.len() - 1), count_measured(launches));
        failed.into_iter().for_each(|condition| self.scheduler.exclude(condition));
    }

    fn measure(&mut self) -> Result<(), Halt> {
        // The results are checked each time that their number has doubled, which costs little.
        let mut checked = 0;
        loop {
            let steps = self.scheduler.next(&self.evidence.launches);
            let launches = self.evidence.launches.len();
            if launches >= 2 * checked || steps.is_empty() {
                checked = launches;
                self.check_results()?;
            }
            let Some(&first) = steps.first().and_then(|step| step.first()) else { return Ok(()) };
            if !self.executor.set_up_for(first)? {
                self.record()?;
                continue;
            }
            self.calibrate(first.phase)?;
            self.bar.count(self.measured, self.scheduler.expected_launches(self.measured));
            if self.run_steps(&steps)? && first.phase == Phase::Measured {
                self.test_pin(launches, first)?;
            }
        }
    }

    /// It says whether the steps were all run, and their launches stand.
    fn run_steps(&mut self, steps: &[Vec<PlannedLaunch>]) -> Result<bool, Halt> {
        for step in steps {
            let outcome = self.executor.run(step);
            let mut results = self.executor.take_results();
            printed::add_listings(&self.evidence.config.plan, &mut results);
            if !results.listings.is_empty() && outcome.is_ok() {
                return self.find_cases(results, step[0]).map(|()| false);
            }
            if self.is_guess_refuted(&results)? {
                return Ok(outcome.map(|()| false)?);
            }
            let recorded = self.keep(results);
            outcome?;
            recorded?;
        }
        Ok(true)
    }

    /// Launches each command that has yet to show whether it has cases, and then freezes the plan.
    fn find_cases(&mut self, mut found: Results, first: PlannedLaunch) -> Result<(), Halt> {
        let plan = &self.evidence.config.plan;
        let phase =
            if plan.checks.output || plan.checks.validate_only { Phase::Check } else { Phase::Warmup };
        let mut is_known = plan.conditions.iter().map(|condition| condition.case.is_some()).collect_vec();
        let seen = found
            .listings
            .iter()
            .map(|it| it.condition)
            .chain(found.finished.iter().map(|it| it.launch.condition));
        seen.for_each(|condition| is_known[condition] = true);
        for condition in is_known.into_iter().positions(|is_known| !is_known) {
            if self.scheduler.was_launched(condition) || found.has_failure() && !plan.running.keep_going {
                continue;
            }
            let planned = self.scheduler.planned(condition, phase, first.block);
            if self.executor.set_up_for(planned)? {
                self.executor.run(&[planned])?;
            }
            let mut results = self.executor.take_results();
            printed::add_listings(plan, &mut results);
            found.append(results);
        }
        self.freeze(&found.listings)?;
        self.keep(found)
    }

    fn freeze(&mut self, listings: &[Listing]) -> Result<(), Halt> {
        let config = &mut self.evidence.config;
        for Listing { condition, cases } in listings {
            if self.scheduler.was_launched(*condition) {
                let command = &config.plan.conditions[*condition].command;
                return Err(refuse(format!("{command} lists several cases, unlike its earlier launches")));
            }
            let known = config.plan.conditions.len();
            config.plan.split_into_cases(*condition, cases);
            if let Some(Schedule { worker_cpus, .. }) = &mut config.schedule
                && let Some(cpus) = worker_cpus.get(condition).cloned()
            {
                worker_cpus.extend((known..config.plan.conditions.len()).map(|added| (added, cpus.clone())));
            }
        }
        self.executor.freeze(&config.plan, config.schedule.as_ref(), listings.iter().map(|it| it.condition));
        self.is_unsaved = true;
        self.recount();
        Ok(())
    }

    /// Chooses the CPUs and applies the controls, as soon as no warm-up is needed for that. Before the
    /// measured launches it also times an empty program.
    fn calibrate(&mut self, phase: Phase) -> Result<(), Halt> {
        let Evidence { config, launches, .. } = &*self.evidence;
        let is_early =
            phase != Phase::Measured && config.schedule.is_none() && pinning::waits_for_warmup(&config.plan);
        if !(is_early || config.plan.checks.validate_only || self.executor.controls().is_applied()) {
            if config.schedule.is_none() {
                let chosen = pinning::choose(&config.plan, launches)?;
                *self.schedule() =
                    Schedule { launches: schedule::fixed_count(config).unwrap_or_default(), ..chosen };
            }
            self.apply_controls()?;
        }
        if phase == Phase::Measured
            && self.evidence.launches.last().is_some_and(|last| last.phase != Phase::Measured)
        {
            self.is_unsaved = true;
            self.executor.measure_floor(self.evidence.config.schedule.get_or_insert_default())?;
        }
        Ok(())
    }

    fn apply_controls(&mut self) -> Result<(), Halt> {
        self.executor.apply_controls(self.evidence.config.schedule.get_or_insert_default())?;
        self.session().controls = self.executor.controls().reports();
        Ok(self.folder.write(|store| store.save_sessions(&self.evidence.sessions))?)
    }

    fn pin_is_guess(&self) -> bool {
        self.evidence.config.schedule.as_ref().is_some_and(|schedule| schedule.pin_is_guess)
    }

    /// Where new launches show that the pin was a wrong guess, this unpins, and sets aside what was
    /// measured under it.
    fn is_guess_refuted(&mut self, results: &Results) -> Result<bool, Halt> {
        let launches = results.finished.iter().map(|finished| &finished.launch);
        let refutation =
            self.pin_is_guess().then(|| pinning::refutation(&self.evidence.config.plan, launches));
        let Some(why) = refutation.flatten() else { return Ok(false) };
        let schedule = self.schedule();
        (schedule.cpus, schedule.cpu_choice, schedule.pin_is_guess) = (None, why, false);
        let kept = self.evidence.launches.iter().take_while(|it| it.phase != Phase::Measured).count();
        self.first_launch = self.first_launch.min(kept);
        self.evidence.launches.truncate(kept);
        self.folder.write(|store| store.continue_after(kept))?;
        self.recount();
        self.apply_controls().map(|()| true)
    }

    /// Tests a guessed pin against the block that begins at the launch `from`.
    fn test_pin(&mut self, from: usize, first: PlannedLaunch) -> Result<(), Halt> {
        if !self.pin_is_guess() {
            return Ok(());
        }
        let Evidence { config, launches, .. } = &*self.evidence;
        if from > self.first_launch && launches[from - 1].phase != Phase::Measured {
            let unconfirmed = pinning::unconfirmed(&config.plan, &launches[self.first_launch..]).into_iter();
            let launched = unconfirmed.filter(|&condition| self.scheduler.has_own_launches(condition));
            let warmups =
                launched.map(|it| vec![self.scheduler.planned(it, Phase::Warmup, first.block)]).collect_vec();
            if !self.run_steps(&warmups)? {
                return Ok(());
            }
        }
        let Evidence { config, launches, .. } = &mut *self.evidence;
        let may_move =
            !self.executor.controls().has_changed_machine() && !config.plan.required.contains(&Control::Pin);
        if may_move
            && self.crowding.flee(&config.plan, config.schedule.get_or_insert_default(), &launches[from..])?
        {
            self.is_unsaved = true;
            self.apply_controls()?;
        }
        Ok(())
    }

    fn record(&mut self) -> Result<(), Halt> {
        let results = self.executor.take_results();
        self.keep(results)
    }

    /// Adds the executor's results to the evidence.
    fn keep(&mut self, results: Results) -> Result<(), Halt> {
        let mut has_failure = results.has_failure();
        self.is_unsaved |= self.executor.watch.update(&mut self.evidence.config);
        if results.no_lockstep.is_some() {
            self.schedule().no_lockstep = results.no_lockstep;
        }
        self.session().redone_blocks += results.redone;
        for (condition, failure) in results.hook_failures {
            let name = &self.evidence.config.plan.conditions[condition].name;
            let sentence = format!("For {name}, the {}\n{}", failure.reason, failure.stderr);
            let sentence = self.evidence.config.plan.credentials.conceal(sentence.trim_end());
            self.session().hook_failures.push(sentence);
            self.scheduler.exclude(condition);
        }
        self.save_config()?;
        let plan = &self.evidence.config.plan;
        let mut launches = Vec::with_capacity(results.finished.len());
        for finished in results.finished {
            let known = launches.len();
            match plan.running.samples_from_output {
                true => launches.extend(printed::launches(plan, &self.scheduler, &finished)),
                false => launches.push(finished.launch),
            }
            for launch in &mut launches[known..] {
                launch.session = self.evidence.sessions.len() - 1;
                plan.credentials.conceal_outcome(&mut launch.outcome);
                self.scheduler.count(launch);
                has_failure |= launch.outcome.is_failure();
            }
        }
        self.folder.write(|store| store.append(&launches))?;
        self.measured += count_measured(&launches);
        self.evidence.launches.append(&mut launches);
        self.folder.keep_if_long(self.evidence);
        if has_failure { self.fail() } else { Ok(()) }
    }

    fn fail(&self) -> Result<(), Halt> {
        if self.evidence.config.plan.running.keep_going { Ok(()) } else { Err(Halt::Failure) }
    }

    /// Stops early where more launches could only be thrown away.
    fn check_results(&self) -> Result<(), Halt> {
        let (plan, launches) = (&self.evidence.config.plan, &self.evidence.launches);
        if !(0..plan.conditions.len()).all(|condition| self.scheduler.was_launched(condition)) {
            return Ok(());
        }
        if !analysis::digests_agree(plan, launches) {
            self.fail()?;
        }
        let timed = launches.iter().filter(|it| it.phase != Phase::Check && it.outcome == Outcome::Ok);
        let was_sent =
            |name: &str| launches.iter().flat_map(|it| &it.kernel).any(|run| run.metrics.contains_key(name));
        match plan
            .judging
            .metric_names()
            .find(|&name| name != TIME && Metric::named(name).is_none() && !was_sent(name))
        {
            Some(name) if timed.unique_by(|launch| launch.condition).count() == plan.conditions.len() => {
                let known = Metric::ALL.iter().map(|metric| metric.name()).join(", ");
                Err(refuse(format!("no program sent a metric {name:?}; the driver's own are time, {known}")))
            }
            _ => Ok(()),
        }
    }

    fn save_config(&mut self) -> Result<(), evidence::Error> {
        if std::mem::take(&mut self.is_unsaved) {
            self.folder.write(|store| store.save_config(&self.evidence.config))
        } else {
            Ok(())
        }
    }

    /// Runs the cleanups, puts the machine back, and records how the session ended.
    fn close(mut self, outcome: Result<(), Halt>) -> Result<(), super::Error> {
        let cleaned = self.executor.clean_up().map_err(Halt::from).and(self.record());
        let restored = self.executor.finish();
        let (ending, outcome) = match outcome.and(cleaned) {
            Ok(()) => (Ending::Complete, Ok(())),
            Err(Halt::Campaign(campaign::Error::Launch(launch::Error::Signal(signal)))) => {
                (Ending::Signal(signal), Ok(()))
            }
            Err(Halt::Failure) => (Ending::Stopped, Ok(())),
            Err(Halt::Campaign(error)) => (Ending::Stopped, Err(error.into())),
            Err(Halt::Evidence(error)) => (Ending::Stopped, Err(error.into())),
        };
        let (controls, restoration) =
            (self.executor.controls().reports(), self.executor.controls().restoration.clone());
        let session = self.session();
        (session.controls, session.restoration, session.ending) = (controls, restoration, Some(ending));
        let saved = self.save_config().and_then(|()| {
            self.folder.write(|store| store.save_sessions(&self.evidence.sessions).and(store.sync()))
        });
        restored.map_err(super::Error::from).and(outcome).and(Ok(saved?))
    }
}
