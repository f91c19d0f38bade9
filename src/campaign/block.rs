//! One block: a launch of each member, with its hooks, redone if the driver was stopped meanwhile.

use super::hooks::Kind;
use super::process::{Finished, Process, Silence, failed};
use super::tally::{Tally, keep_least};
use super::turns::Waiting;
use super::{Campaign, Error, agenda};
use crate::launch::{self, Overlap};
use crate::protocol::Message;
use crate::record::{Launch, Metric, Outcome, Phase};
use crate::sys::signals::{self, Wakefulness};
use itertools::Itertools;
use std::time::{Duration, Instant};

/// Launches shorter than this are waited for on their own CPU.
const SHORT_SECONDS: f64 = 0.002;
/// Something that keeps stopping the driver, such as a CPU limiter, would never let a block finish.
const MOST_ATTEMPTS: u32 = 20;

#[derive(Clone, Copy)]
pub struct Step {
    pub phase: Phase,
    pub block: u32,
}

/// How far a member got by itself.
pub enum Opening {
    Finished(Vec<Launch>),
    /// It takes orders, and its case is ready.
    Ready(Box<Process>),
    /// It has several cases, which are now conditions.
    Split,
}

/// What an attempt at a block came to, besides its launches.
#[derive(PartialEq)]
pub enum Attempt {
    Done,
    /// Its launches must not count.
    Spoiled,
    /// The plan grew, so the block has other members now.
    Outdated,
}

impl Campaign<'_, '_> {
    pub(super) fn run_block(&mut self, members: &[usize], step: Step) -> Result<(), Error> {
        for _ in 0..MOST_ATTEMPTS {
            signals::stop_if_asked();
            let awake = Wakefulness::start();
            let mut launches = Vec::with_capacity(members.len());
            match self.attempt(members, step, &mut launches) {
                Err(Error::Launch(launch::Error::Paused)) => {}
                Ok(_) | Err(Error::Failed) if awake.was_broken() => {}
                Ok(Attempt::Spoiled) => continue,
                Ok(Attempt::Outdated) => return Ok(()),
                Ok(Attempt::Done) => return self.record(launches),
                Err(error) if awake.was_broken() => return Err(error),
                Err(error) => {
                    let recorded = self.record(launches);
                    return if matches!(recorded, Ok(()) | Err(Error::Failed)) {
                        Err(error)
                    } else {
                        recorded
                    };
                }
            }
            self.session().redone_blocks += 1;
        }
        Err(Error::Refused(format!(
            "the driver was stopped during each of {MOST_ATTEMPTS} attempts at one block"
        )))
    }

    fn attempt(
        &mut self,
        members: &[usize],
        step: Step,
        launches: &mut Vec<Launch>,
    ) -> Result<Attempt, Error> {
        let lockstep = self.can_run_in_lockstep(members, step);
        let short = |tally: &Tally| {
            tally.sends_samples == Some(false)
                && tally.least_wall_seconds.is_some_and(|wall| wall < SHORT_SECONDS)
        };
        let beside = members.iter().all(|&member| short(&self.tallies[member]));
        let mut waiting = Vec::new();
        for &member in members {
            self.announce(["checking", "warming up", "measuring"][step.phase as usize], member);
            let began = Instant::now();
            let opening = match self.hook_before(member, Kind::Prepare, step) {
                Ok(None) => self.open(member, step, beside),
                Ok(Some(failure)) => Ok(Opening::Finished(vec![failure])),
                Err(error) => Err(error),
            };
            let before = launches.len();
            let split = opening.and_then(|opening| {
                match opening {
                    Opening::Finished(finished) => launches.extend(finished),
                    Opening::Ready(process) if lockstep => waiting.push(Waiting::new(*process)),
                    Opening::Ready(process) => {
                        self.take_turns(vec![Waiting::new(*process)], step, launches)?;
                    }
                    Opening::Split => return Ok(true),
                }
                Ok(false)
            });
            let concluded = self.hook_after(member, Kind::Conclude, Some(step));
            if split.and_then(|split| concluded.map(|()| split))? {
                return Ok(Attempt::Outdated);
            }
            let each = began.elapsed().as_secs_f64() / (launches.len() - before).max(1) as f64;
            for launch in &launches[before..] {
                if step.phase != Phase::Check {
                    keep_least(&mut self.tallies[launch.condition].least_cost_seconds, each);
                }
                if launch.outcome != Outcome::Ok {
                    self.fail()?;
                }
            }
        }
        let attempt = self.take_turns(waiting, step, launches)?;
        if lockstep {
            launches.sort_by_key(|launch| members.iter().position(|&member| member == launch.condition));
        }
        Ok(attempt)
    }

    fn open(&mut self, member: usize, step: Step, beside: bool) -> Result<Opening, Error> {
        self.pause()?;
        self.rig.before_launch()?;
        let recipe = match self.recipe(member)? {
            Ok(recipe) => recipe,
            Err(reason) => {
                return Ok(Opening::Finished(vec![failed(self.blank_launch(member, step), reason)]));
            }
        };
        if self.plan().running.valgrind && step.phase != Phase::Check {
            return self.count_with_valgrind(member, step, &recipe);
        }
        let process = self.start(member, step, &recipe, &[], beside)?;
        self.follow(process, step)
    }

    /// Follows a process until it ends, or is ready for timing orders.
    pub(super) fn follow(&mut self, mut process: Process, step: Step) -> Result<Opening, Error> {
        let member = process.condition;
        let silence = match process.message(&mut self.rig.seat) {
            Ok(Message::Hello { cases, orders }) => {
                let asked = self.plan().conditions[member].case.clone();
                if asked.as_ref().map_or(cases.len() > 1, |asked| !cases.is_empty() && !cases.contains(asked))
                {
                    process.slot.launcher.stop(&mut self.rig.seat)?;
                    self.rig.give_back(process.slot);
                    return self.learn_cases(member, asked, &cases).map(|()| Opening::Split);
                }
                match orders.then(|| process.choose_case(&mut self.rig.seat)) {
                    Some(Ok(())) => return Ok(Opening::Ready(Box::new(process))),
                    Some(Err(silence)) => silence,
                    None => process.run_out(&mut self.rig.seat),
                }
            }
            Ok(_) => process.run_out(&mut self.rig.seat),
            Err(silence) => silence,
        };
        let finished = self.conclude(process, silence, step)?;
        if self.plan().running.samples_from_output {
            return self.read_printed(finished, step).map(Opening::Finished);
        }
        Ok(Opening::Finished(vec![finished.launch]))
    }

    /// Finishes a process, and notes from an unpinned one whether it needs more than one CPU.
    pub(super) fn conclude(
        &mut self,
        mut process: Process,
        silence: Silence,
        step: Step,
    ) -> Result<Finished, Error> {
        let sequential = process.overlap.take().is_some_and(Overlap::was_sequential);
        let finished = self.finish(process, silence, step)?;
        if step.phase == Phase::Warmup && finished.launch.outcome == Outcome::Ok {
            self.tallies[finished.launch.condition].parallel |= may_be_parallel(&finished.launch, sequential);
        }
        Ok(finished)
    }

    fn learn_cases(&mut self, member: usize, asked: Option<String>, cases: &[String]) -> Result<(), Error> {
        let condition = &self.plan().conditions[member];
        if let Some(asked) = asked {
            return Err(Error::Refused(format!(
                "{} has no case {asked:?}; its cases are {}",
                condition.command,
                cases.join(", ")
            )));
        }
        let tally = self.tallies[member].clone();
        if tally.checks + tally.warmups + tally.measured > 0 {
            return Err(Error::Refused(format!(
                "{} lists several cases, unlike its earlier launches",
                condition.command
            )));
        }
        let cpus = self
            .evidence
            .config
            .schedule
            .as_ref()
            .and_then(|schedule| schedule.worker_cpus.get(&member).cloned());
        self.evidence.config.plan.split_into_cases(member, cases);
        let (known, conditions) = (self.tallies.len(), self.plan().conditions.len());
        if let Some(cpus) = cpus {
            self.schedule().worker_cpus.extend((known..conditions).map(|added| (added, cpus.clone())));
        }
        self.tallies.resize(conditions, tally);
        self.recipes.resize(conditions, None);
        (self.recipes[member], self.unsaved, self.planned) = (None, true, 0);
        Ok(())
    }

    /// The conditions that one launch of `leader` measures.
    pub(super) fn printed_with(&self, leader: usize) -> Vec<usize> {
        let families = self.plan().running.samples_from_output.then(|| agenda::families(self.plan()));
        families.into_iter().flatten().find(|family| family[0] == leader).unwrap_or(vec![leader])
    }

    /// One record for each case in a process's standard output.
    fn read_printed(
        &mut self,
        Finished { launch, output }: Finished,
        step: Step,
    ) -> Result<Vec<Launch>, Error> {
        let leader = launch.condition;
        let printed = match &launch.outcome {
            Outcome::Ok => (self.advice.read_output)(&output)
                .map_err(|problem| format!("printed no samples that can be read: {problem}")),
            _ => Ok(Vec::new()),
        };
        let first_sight = self.plan().conditions[leader].case.is_none();
        if let Some(cases) = printed.as_ref().ok().filter(|cases| first_sight && !cases.is_empty()) {
            self.learn_cases(leader, None, &cases.iter().map(|(case, _)| case.clone()).collect_vec())?;
        }
        let live = self.printed_with(leader).into_iter().filter(|&member| !self.tallies[member].failed);
        let record = |member: usize| {
            let own =
                Launch { condition: member, index: self.blank_launch(member, step).index, ..launch.clone() };
            let case = self.plan().conditions[member].case.as_deref().unwrap_or_default();
            match printed.as_ref().map(|cases| cases.iter().find(|(name, _)| name == case)) {
                _ if own.outcome != Outcome::Ok => own,
                Ok(Some((_, Ok(run)))) => Launch { kernel: Some(Box::new(run.clone())), ..own },
                Ok(Some((_, Err(problem)))) => failed(own, format!("reported a failure: {problem}")),
                Ok(None) => failed(own, format!("printed no result for {case:?}")),
                Err(reason) => failed(own, reason.clone()),
            }
        };
        Ok(live.map(record).collect())
    }

    /// Waits out `--pause`, and notices a signal even where no launch is long enough to.
    fn pause(&self) -> Result<(), launch::Error> {
        let (began, pause) = (Instant::now(), Duration::from_secs_f64(self.plan().running.pause_seconds));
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
}

/// Whether pinning to one CPU could slow this launch. CPU time against wall time would miss
/// threads that a busy machine made take turns, so this asks whether anything but the main thread
/// ran, and if so, whether they were seen to be `sequential`.
fn may_be_parallel(launch: &Launch, sequential: bool) -> bool {
    let figure = |metric| launch.metrics.get(metric).unwrap_or_default();
    let (wall, cpu) = (figure(Metric::WallClock), figure(Metric::CpuTime));
    let main = launch.disturbance.as_ref().and_then(|disturbance| disturbance.running_seconds);
    let others = cpu - main.unwrap_or_default();
    match launch.kernel {
        // Its samples may be a small part of its life.
        Some(_) => others > 2e-4,
        None => others > (0.01 * wall).max(2e-5) && !(sequential && cpu < 1.03 * wall),
    }
}
