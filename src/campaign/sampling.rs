//! Sampling the kernels of a step, alone or in lockstep.

use super::Error;
use super::pacing::{self, Pace};
use super::process::{NoMessage, Process};
use super::runner::{Finished, Runner};
use crate::host;
use crate::record::{Control, Draw, Phase, PlannedLaunch, balanced_order};
use crate::sys::tree;
use itertools::Itertools;
use nix::unistd::Pid;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Each kernel in lockstep needs a launcher and a dozen descriptors.
const MOST_IN_LOCKSTEP: usize = 64;
/// Turns shorter than this are waited for on the kernels' own CPU.
const SHORT_TURN_SECONDS: f64 = 0.003;

/// A kernel whose case is ready.
pub struct Kernel {
    process: Process,
    pace: Option<Pace>,
    /// Why it takes no more turns.
    end: Option<NoMessage>,
    sampled_seconds: f64,
    /// Its processes, where it runs in lockstep.
    family: Vec<Pid>,
    /// Its CPU time when its last turn ended.
    used_before_waiting: Duration,
    used_while_waiting: Duration,
}

impl Kernel {
    pub fn new(process: Process) -> Self {
        let (sampled_seconds, family, used_before_waiting, used_while_waiting) = Default::default();
        Self {
            process,
            pace: None,
            end: None,
            sampled_seconds,
            family,
            used_before_waiting,
            used_while_waiting,
        }
    }

    /// Gives it `orders` unless it has already ended. Only the driver's own trouble is an error.
    fn tell(&mut self, orders: impl FnOnce(&mut Self) -> Result<(), NoMessage>) -> Result<(), Error> {
        match self.end.is_none().then(|| orders(self)) {
            Some(Err(NoMessage::Error(error))) => return Err(error.into()),
            Some(Err(end)) => self.end = Some(end),
            _ => {}
        }
        Ok(())
    }
}

pub struct Sampler {
    /// Why kernels that could run in lockstep take whole-launch turns.
    pub no_lockstep: Option<String>,
    /// Each condition's group, with its baseline first. It is worked out for the first kernel.
    groups: Vec<Rc<[usize]>>,
}

impl Sampler {
    pub fn new(no_lockstep: Option<String>) -> Self {
        Self { no_lockstep, groups: Vec::new() }
    }

    /// A launch of each must have shown its memory first. What is done before each launch would be
    /// undone by the others' turns.
    pub fn can_run_in_lockstep(&mut self, runner: &Runner, step: &[PlannedLaunch]) -> bool {
        let plan = &runner.plan;
        let profiles = || step.iter().map(|planned| &runner.profiles[planned.condition]);
        let is_allowed = plan.sampling.lockstep && !plan.running.valgrind && self.no_lockstep.is_none();
        if !is_allowed || profiles().filter(|profile| profile.pace.is_some()).count() < 2 {
            return false;
        }
        let mut hooks = step.iter().map(|planned| &plan.conditions[planned.condition].hooks);
        let has_hooks = hooks.any(|hooks| hooks.prepare.is_some() || hooks.conclude.is_some());
        let bytes: f64 = profiles().map(|profile| profile.peak_bytes).sum();
        self.no_lockstep = if has_hooks || runner.pool.controls.has(Control::DropCaches) {
            Some("hooks or dropped caches come between launches".into())
        } else if step.len() > MOST_IN_LOCKSTEP {
            Some(format!("more than {MOST_IN_LOCKSTEP} are compared"))
        } else if host::available_memory().is_some_and(|available| bytes > 0.7 * available as f64) {
            Some("they would not fit in memory together".into())
        } else {
            None
        };
        self.no_lockstep.is_none()
    }

    /// Samples `kernels` in turn and ends them. It says whether their launches count, which they do
    /// not if one of them worked during the others' turns.
    pub fn sample(
        &mut self,
        runner: &mut Runner,
        mut kernels: Vec<Kernel>,
        finished: &mut Vec<Finished>,
    ) -> Result<bool, Error> {
        kernels.iter_mut().try_for_each(|kernel| self.warm_up(runner, kernel))?;
        if kernels.first().is_some_and(|kernel| kernel.process.planned.phase != Phase::Check) {
            let began = Instant::now();
            take_turns(runner, &mut kernels)?;
            let allowed = began.elapsed().mul_f64(0.05).max(Duration::from_millis(1));
            if let Some(busy) = kernels.iter().find(|kernel| kernel.used_while_waiting > allowed) {
                let name = &runner.plan.conditions[busy.process.planned.condition].name;
                self.no_lockstep = Some(format!("{name} uses the CPU while it waits"));
                return Ok(false);
            }
        }
        // The pages that are freed last go to the next process that starts. With a fixed order of exits, each
        // kernel would get its own pages back block after block, and their luck would look like a change.
        let draw = Draw::Exits { block: kernels.first().map_or(0, |it| it.process.planned.block) };
        let places = balanced_order(runner.plan.seed, draw, kernels.len(), 0);
        for (_, mut kernel) in places.into_iter().zip(kernels).sorted_by_key(|&(place, _)| place) {
            kernel.tell(|kernel| {
                kernel.pace.map_or(Ok(()), |pace| pacing::count_events(&mut kernel.process, pace))
            })?;
            let end = kernel.end.unwrap_or_else(|| kernel.process.dismiss());
            finished.push(runner.finish(kernel.process, end)?);
        }
        Ok(true)
    }

    /// Warms a kernel up, which in its condition's first launch means finding its pace.
    fn warm_up(&mut self, runner: &mut Runner, kernel: &mut Kernel) -> Result<(), Error> {
        let (plan, profiles, condition) =
            (&runner.plan, &mut runner.profiles, kernel.process.planned.condition);
        if self.groups.len() != profiles.len() {
            self.groups = vec![Rc::default(); profiles.len()];
            for members in plan.groups().into_iter().map(|group| Rc::<[_]>::from(group.members)) {
                members.iter().for_each(|&member| self.groups[member] = members.clone());
            }
        }
        kernel.tell(|kernel| {
            if let Some(pace) = profiles[condition].pace {
                pacing::warm_up(&mut kernel.process, pace, &plan.sampling)?;
            } else {
                let peers = self.groups[condition].iter().filter_map(|&peer| profiles[peer].pace);
                profiles[condition].pace =
                    Some(pacing::find_pace(&mut kernel.process, &plan.sampling)?.matched(peers));
            }
            kernel.pace = profiles[condition].pace;
            Ok(())
        })
    }
}

/// Every kernel gets as many samples as fit under the ceiling for the slowest, and at least one.
fn take_turns(runner: &Runner, kernels: &mut [Kernel]) -> Result<(), Error> {
    let (sampling, in_lockstep) = (&runner.plan.sampling, kernels.len() > 1);
    let draw = Draw::Turns { block: kernels[0].process.planned.block };
    let is_short =
        kernels.iter().flat_map(|kernel| kernel.pace).all(|pace| pace.seconds < SHORT_TURN_SECONDS);
    for kernel in kernels.iter_mut().filter(|_| in_lockstep) {
        kernel.family = tree::descendants(kernel.process.lease.launcher.pid());
        kernel.used_before_waiting = tree::cpu_time(&kernel.family);
        kernel.process.reader.run.lockstep = true;
    }
    for turn in 0..sampling.samples {
        let is_over = |kernel: &Kernel| {
            kernel.sampled_seconds * f64::from(turn + 1) > sampling.launch_seconds * f64::from(turn)
        };
        if kernels.iter().any(is_over) {
            kernels.iter_mut().for_each(|kernel| kernel.process.reader.run.cut_short = true);
            break;
        }
        for at in balanced_order(runner.plan.seed, draw, kernels.len(), turn) {
            runner.pool.make_way(&runner.cpus_of(kernels[at].process.planned), is_short);
            kernels[at].tell(|kernel| {
                kernel.used_while_waiting +=
                    tree::cpu_time(&kernel.family).saturating_sub(kernel.used_before_waiting);
                let pace = kernel.pace.expect("one that still listens has a pace");
                kernel.sampled_seconds += pacing::sample(&mut kernel.process, pace, in_lockstep)?;
                kernel.used_before_waiting = tree::cpu_time(&kernel.family);
                Ok(())
            })?;
        }
    }
    Ok(())
}
