//! One step: a launch of each member with its hooks, done again if the driver was stopped meanwhile.

use super::hooks::{self, Kind};
use super::runner::{Finished, Listing, Profile, Runner, Started};
use super::sampling::{Kernel, Sampler};
use super::{Error, calibration, valgrind};
use crate::host::{Guardian, InForce};
use crate::launch::{self, HookRunner};
use crate::programs::Watch;
use crate::record::{
    Control, Evidence, Failure, Launch, Order, Outcome, Phase, Plan, PlannedLaunch, Schedule,
};
use crate::sys::signals::{self, Wakefulness};
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Launches shorter than this are waited for on their own CPU.
const SHORT_SECONDS: f64 = 0.002;
/// Something that keeps stopping the driver, such as a CPU limiter, would never let a block finish.
const MOST_ATTEMPTS: u32 = 20;
/// A control that lapses this often in one block will go on lapsing, so the block stands, marked.
const MOST_ATTEMPTS_UNDER_CONTROLS: u32 = 3;

/// What the executor is about to do for a condition.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    SettingUp,
    Launching(Phase),
    CleaningUp,
}

/// What the executor has come to since its results were last taken.
#[derive(Default)]
pub struct Results {
    pub finished: Vec<Finished>,
    pub listings: Vec<Listing>,
    /// Each hook that failed after a launch, with its condition. Those launches stand.
    pub hook_failures: Vec<(usize, Failure)>,
    /// The attempts that spanned a stop or a suspend.
    pub redone: u32,
    /// Why kernels take whole-launch turns from now on.
    pub no_lockstep: Option<String>,
}

impl Results {
    pub fn has_failure(&self) -> bool {
        !self.hook_failures.is_empty() || self.finished.iter().any(|it| it.launch.outcome != Outcome::Ok)
    }

    pub fn append(&mut self, later: Self) {
        self.finished.extend(later.finished);
        self.listings.extend(later.listings);
        self.hook_failures.extend(later.hook_failures);
        self.redone += later.redone;
    }
}

pub struct Executor<'a> {
    runner: Runner,
    sampler: Sampler,
    pub watch: Watch,
    hooks: Option<HookRunner>,
    /// The launch for which each setup was begun whose cleanup has yet to run.
    set_up: Vec<PlannedLaunch>,
    results: Results,
    /// It is called between launches, never during one.
    announce: &'a dyn Fn(Activity, &str),
}

impl<'a> Executor<'a> {
    /// The caller has [caught](signals::catch) signals, and ends with [`Self::finish`].
    pub fn new(
        evidence: &Evidence,
        guardian: Option<Guardian>,
        announce: &'a dyn Fn(Activity, &str),
    ) -> Self {
        let config = &evidence.config;
        let mut runner = Runner::new(&config.plan, guardian);
        for launch in
            evidence.launches.iter().filter(|it| it.outcome == Outcome::Ok && it.phase != Phase::Check)
        {
            runner.profiles[launch.condition].sends_samples = Some(launch.kernel.is_some());
        }
        let sampler = Sampler::new(config.schedule.as_ref().and_then(|it| it.no_lockstep.clone()));
        let watch = Watch::new(evidence);
        Self {
            runner,
            sampler,
            watch,
            hooks: None,
            set_up: Vec::new(),
            results: Results::default(),
            announce,
        }
    }

    /// Takes the plan in which `listed` commands have been split into their cases.
    pub fn freeze(&mut self, plan: &Plan, schedule: Option<&Schedule>, listed: impl Iterator<Item = usize>) {
        let runner = &mut self.runner;
        runner.plan = Rc::new(plan.clone());
        runner.profiles.resize(plan.conditions.len(), Profile::default());
        listed.for_each(|condition| runner.profiles[condition].command = None);
        if let Some(schedule) = schedule.filter(|_| runner.pool.controls.is_applied()) {
            runner.schedule.clone_from(schedule);
        }
    }

    pub fn controls(&self) -> &InForce {
        &self.runner.pool.controls
    }

    /// How the counters are counted, where any are.
    pub fn counting(&self) -> Option<String> {
        let hardware = (!self.runner.counters.is_empty()).then_some("perf events, user mode");
        self.runner.plan.running.valgrind.then_some("valgrind").or(hardware).map(String::from)
    }

    /// Applies the controls for the schedule's CPUs, in place of any that are in force.
    pub fn apply_controls(&mut self, schedule: &Schedule) -> Result<(), Error> {
        let runner = &mut self.runner;
        runner.schedule.clone_from(schedule);
        runner.pool.apply(schedule)?;
        if runner.pool.controls.wants(Control::Preheat) {
            calibration::preheat(runner)?;
        }
        Ok(runner.pool.controls.insist_on(&runner.plan.required)?)
    }

    /// Adds the time of an empty program or shell to the schedule, where a reader would want it.
    pub fn measure_floor(&mut self, schedule: &mut Schedule) -> Result<(), Error> {
        calibration::measure_floor(&mut self.runner, schedule)
    }

    pub fn take_results(&mut self) -> Results {
        std::mem::take(&mut self.results)
    }

    /// Runs the setups that a launch needs, after the cleanups of those that it does not: every
    /// condition's in interleaved order, and its own in grouped order. It says whether all succeeded.
    pub fn set_up_for(&mut self, planned: PlannedLaunch) -> Result<bool, Error> {
        let plan = self.runner.plan.clone();
        let conditions = match (plan.order, self.set_up.first()) {
            (Order::Interleaved, Some(_)) => return Ok(true),
            (Order::Interleaved, None) => 0..plan.conditions.len(),
            (_, Some(held)) if (held.condition, held.block) == (planned.condition, planned.block) => {
                return Ok(true);
            }
            _ => planned.condition..planned.condition + 1,
        };
        self.clean_up()?;
        // One condition's daemon must not serve the next, which may be another version.
        self.runner.pool.end_daemons();
        for condition in conditions {
            if self.must_stop() {
                break;
            }
            let planned = PlannedLaunch { condition, phase: Phase::Warmup, index: 0, ..planned };
            self.set_up.push(planned);
            if plan.conditions[condition].hooks.setup.is_some() {
                self.runner.profiles[condition].command = None;
            }
            let failure = self.hook_before(Kind::Setup, planned)?;
            self.watch.after_setup(&plan, condition);
            self.results.finished.extend(failure.map(Finished::from));
        }
        Ok(!self.results.has_failure())
    }

    /// Once a setup has been begun, its cleanup runs whatever happens. A second signal ends it.
    pub fn clean_up(&mut self) -> Result<(), Error> {
        let begun = std::mem::take(&mut self.set_up);
        begun.into_iter().map(|planned| self.hook_after(Kind::Cleanup, planned)).fold(Ok(()), Result::and)
    }

    /// Ends the launchers and puts the machine back.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.runner.pool.finish()
    }

    /// Runs a step. After an error, the results hold the launches that had finished.
    pub fn run(&mut self, step: &[PlannedLaunch]) -> Result<(), Error> {
        for attempts in 1..=MOST_ATTEMPTS {
            signals::stop_if_asked();
            let (awake, began) = (Wakefulness::start(), Instant::now());
            let attempt = self.attempt(step);
            // A block that may have run another version of a file is not kept.
            if let Err(error @ Error::Programs(_)) = attempt {
                self.results.finished.clear();
                return Err(error);
            }
            let was_paused = matches!(attempt, Err(Error::Launch(launch::Error::Paused)));
            if was_paused || awake.was_broken() {
                self.results.finished.clear();
                if attempt.is_err() && !was_paused {
                    return attempt.map(drop);
                }
                self.results.redone += 1;
            } else if matches!(attempt, Ok(false))
                || attempt.is_ok()
                    && attempts < MOST_ATTEMPTS_UNDER_CONTROLS
                    && self.missed_a_renewed_control()
            {
                self.results.finished.clear();
            } else {
                let finished = &mut self.results.finished;
                let each = began.elapsed().as_micros().div_ceil(finished.len().max(1) as u128) as f64 / 1e6;
                finished.iter_mut().for_each(|it| it.launch.spent_seconds = each);
                for it in finished.iter().filter(|it| it.launch.phase == Phase::Measured) {
                    self.runner.pool.controls.count_without(&it.launch.lapsed);
                }
                return attempt.map(drop);
            }
        }
        Err(Error::Refused(format!(
            "the driver was stopped during each of {MOST_ATTEMPTS} attempts at one block"
        )))
    }

    /// Whether a measured launch ran without a control that is in force again, so that another would not.
    fn missed_a_renewed_control(&self) -> bool {
        let measured = self.results.finished.iter().filter(|it| it.launch.phase == Phase::Measured);
        let mut lapsed = measured.flat_map(|it| &it.launch.lapsed);
        !self.results.has_failure() && lapsed.any(|&control| self.runner.pool.controls.has(control))
    }

    /// Whether the launches count. They do not where lockstep turns out to distort them.
    fn attempt(&mut self, step: &[PlannedLaunch]) -> Result<bool, Error> {
        let barred_before = self.sampler.no_lockstep.is_some();
        let in_lockstep = self.sampler.can_run_in_lockstep(&self.runner, step);
        let is_short = step.iter().map(|it| &self.runner.profiles[it.condition]).all(|profile| {
            profile.sends_samples == Some(false)
                && profile.least_wall_seconds.is_some_and(|wall| wall < SHORT_SECONDS)
        });
        let mut waiting = Vec::new();
        // Kernels in lockstep run side by side, so the watch takes them for one launch.
        let together = if in_lockstep { step } else { &[] };
        together.iter().for_each(|it| self.watch.before_prepare(it.condition, it.phase));
        for &planned in step {
            let launched = match in_lockstep {
                true => self.launch(planned, true, is_short)?,
                false => self.launch_watched(planned, is_short)?,
            };
            match launched {
                Some(kernel) => waiting.push(kernel),
                None if self.must_stop() => return Ok(true),
                None => {}
            }
        }
        let sampled = self.sampler.sample(&mut self.runner, waiting, &mut self.results.finished);
        if in_lockstep {
            self.results
                .finished
                .sort_by_key(|it| step.iter().position(|member| member.condition == it.launch.condition));
        }
        if !barred_before {
            self.results.no_lockstep.clone_from(&self.sampler.no_lockstep);
        }
        let stands = sampled?;
        together
            .iter()
            .try_for_each(|it| self.watch.after_launch(&self.runner.plan, it.condition, it.phase))?;
        Ok(stands)
    }

    fn launch_watched(&mut self, planned: PlannedLaunch, is_short: bool) -> Result<Option<Kernel>, Error> {
        self.watch.before_prepare(planned.condition, planned.phase);
        let listings = self.results.listings.len();
        let kernel = self.launch(planned, false, is_short)?;
        // A launch that only listed its cases has not shown which files it writes.
        let phase = if self.results.listings.len() > listings { Phase::Check } else { planned.phase };
        self.watch.after_launch(&self.runner.plan, planned.condition, phase)?;
        Ok(kernel)
    }

    /// Whether a failure has ended the campaign.
    fn must_stop(&self) -> bool {
        let Results { finished, hook_failures, .. } = &self.results;
        let has_failed =
            !hook_failures.is_empty() || finished.last().is_some_and(|it| it.launch.outcome != Outcome::Ok);
        has_failed && !self.runner.plan.running.keep_going
    }

    /// Launches one member, and gives it back if it waits for its turns in lockstep. One that failed
    /// for a reason that a second launch can mend or explain gets that launch.
    fn launch(
        &mut self,
        planned: PlannedLaunch,
        in_lockstep: bool,
        is_short: bool,
    ) -> Result<Option<Kernel>, Error> {
        (self.announce)(
            Activity::Launching(planned.phase),
            &self.runner.plan.conditions[planned.condition].name,
        );
        let Profile { is_chatty, leaves_terminal, .. } = self.runner.profiles[planned.condition];
        let known = self.results.finished.len();
        let kernel = self.launch_with_hooks(planned, in_lockstep, is_short)?;
        if !self.results.finished.get(known).is_some_and(|it| it.launch.outcome.is_failure()) {
            return Ok(kernel);
        }
        let profile = &mut self.runner.profiles[planned.condition];
        if profile.leaves_terminal && !leaves_terminal {
            self.results.finished.pop();
            return self.launch_with_hooks(planned, in_lockstep, is_short);
        }
        if is_chatty {
            profile.is_chatty = false;
            self.launch_with_hooks(planned, false, is_short)?;
            let errors = match self.results.finished.drain(known + 1..).next().map(|again| again.launch.outcome) {
                Some(Outcome::Failed(failure) | Outcome::TimedOut(failure)) => failure.stderr,
                _ => "It writes so much to standard error that this was discarded, and a second launch did not fail. \
                      --show-output shows it."
                    .into(),
            };
            if let Outcome::Failed(failure) | Outcome::TimedOut(failure) =
                &mut self.results.finished[known].launch.outcome
            {
                failure.stderr = errors;
            }
        }
        Ok(None)
    }

    fn launch_with_hooks(
        &mut self,
        planned: PlannedLaunch,
        in_lockstep: bool,
        is_short: bool,
    ) -> Result<Option<Kernel>, Error> {
        let launched = self.start(planned, is_short).and_then(|started| {
            match started {
                Started::Finished(finished) => self.results.finished.push(*finished),
                Started::Listed(listing) => self.results.listings.push(listing),
                Started::Ready(process) if in_lockstep => return Ok(Some(Kernel::new(*process))),
                Started::Ready(process) => {
                    self.sampler.sample(
                        &mut self.runner,
                        vec![Kernel::new(*process)],
                        &mut self.results.finished,
                    )?;
                }
            }
            Ok(None)
        });
        let concluded = self.hook_after(Kind::Conclude, planned);
        launched.and_then(|kernel| concluded.map(|()| kernel))
    }

    fn start(&mut self, planned: PlannedLaunch, is_short: bool) -> Result<Started, Error> {
        if let Some(failure) = self.hook_before(Kind::Prepare, planned)? {
            return Ok(failure.into());
        }
        self.watch.after_prepare(&self.runner.plan, planned.condition)?;
        pause(Duration::from_secs_f64(self.runner.plan.running.pause_seconds))?;
        match self.runner.plan.running.valgrind && planned.phase != Phase::Check {
            true => valgrind::count(&mut self.runner, planned),
            false => self.runner.start(planned, &[], is_short),
        }
    }

    /// Runs a hook that a launch depends on. If it fails, so has that launch.
    fn hook_before(&mut self, kind: Kind, planned: PlannedLaunch) -> Result<Option<Launch>, Error> {
        Ok(self.hook(kind, planned)?.map(|failure| {
            let reason = format!("was not launched: its {}", failure.reason);
            Launch { outcome: Outcome::Failed(Box::new(Failure { reason, ..failure })), ..planned.blank() }
        }))
    }

    fn hook_after(&mut self, kind: Kind, planned: PlannedLaunch) -> Result<(), Error> {
        let failure = self.hook(kind, planned)?;
        self.results.hook_failures.extend(failure.map(|failure| (planned.condition, failure)));
        Ok(())
    }

    fn hook(&mut self, kind: Kind, planned: PlannedLaunch) -> Result<Option<Failure>, Error> {
        let condition = &self.runner.plan.conditions[planned.condition];
        match kind {
            _ if kind.script(&condition.hooks).is_none() => return Ok(None),
            Kind::Setup => (self.announce)(Activity::SettingUp, &condition.name),
            Kind::Cleanup => (self.announce)(Activity::CleaningUp, &condition.name),
            Kind::Prepare | Kind::Conclude => {}
        }
        let shell = match &self.hooks {
            Some(shell) => shell,
            None => self.hooks.insert(HookRunner::new()?),
        };
        self.runner.pool.driver.restore();
        let run = || hooks::run(shell, &self.runner.plan, kind, planned);
        let failure = match kind {
            Kind::Setup | Kind::Cleanup => self.watch.around_hook(planned.condition, run)?,
            Kind::Prepare | Kind::Conclude => run()?,
        };
        // What the hook added to the machine's counters is no part of the next launch.
        self.runner.pool.controls.disturbance();
        // Nor is a control that it undid, and that is now renewed.
        if matches!(kind, Kind::Setup | Kind::Prepare) {
            self.runner.pool.controls.lapsed()?;
        }
        Ok(failure)
    }
}

/// Waits out `--pause`, and notices a signal even where no launch is long enough to.
fn pause(pause: Duration) -> Result<(), launch::Error> {
    let began = Instant::now();
    loop {
        if let Some(signal) = signals::take_termination() {
            return Err(launch::Error::Signal(signal));
        }
        match pause.checked_sub(began.elapsed()).filter(|left| !left.is_zero()) {
            Some(left) => std::thread::sleep(left.min(Duration::from_millis(10))),
            None => return Ok(()),
        }
    }
}
