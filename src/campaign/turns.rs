//! Sampling the kernels of a block, alone or in lockstep.

use super::agenda::{Draw, balanced_order};
use super::block::{Attempt, Step};
use super::pacing::Pace;
use super::process::{Process, Silence};
use super::{Campaign, Error};
use crate::host;
use crate::record::{Control, Launch, Phase};
use crate::sys::tree;
use nix::unistd::Pid;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// Each needs a launcher and a dozen descriptors.
const MOST_IN_LOCKSTEP: usize = 64;
/// Turns shorter than this are waited for on the kernels' own CPU.
const SHORT_TURN_SECONDS: f64 = 0.003;

/// A kernel whose case is ready.
pub struct Waiting {
    process: Process,
    pace: Option<Pace>,
    /// Why it takes no more turns.
    silence: Option<Silence>,
    sampled_seconds: f64,
    family: Vec<Pid>,
    /// Its CPU time when its last turn ended.
    rested_at: Duration,
    used_while_waiting: Duration,
}

impl Waiting {
    pub fn new(process: Process) -> Self {
        let (rested_at, used_while_waiting) = Default::default();
        Self {
            process,
            pace: None,
            silence: None,
            sampled_seconds: 0.0,
            family: Vec::new(),
            rested_at,
            used_while_waiting,
        }
    }

    /// Runs `orders` unless it has already fallen silent. Only the driver's own trouble is an error.
    fn tell(&mut self, orders: impl FnOnce(&mut Self) -> Result<(), Silence>) -> Result<(), Error> {
        match self.silence.is_none().then(|| orders(self)) {
            Some(Err(Silence::Driver(error))) => return Err(error.into()),
            Some(Err(silence)) => self.silence = Some(silence),
            _ => {}
        }
        Ok(())
    }
}

impl Campaign<'_, '_> {
    /// A launch of each must have shown its memory first. What is done before each launch would be
    /// undone by the others' turns.
    pub(super) fn can_run_in_lockstep(&mut self, members: &[usize], step: Step) -> bool {
        let plan = self.plan();
        let paced = || members.iter().filter(|&&member| self.tallies[member].pace.is_some());
        let barred =
            self.evidence.config.schedule.as_ref().is_some_and(|schedule| schedule.no_lockstep.is_some());
        if step.phase != Phase::Measured
            || !plan.sampling.lockstep
            || plan.running.valgrind
            || barred
            || paced().count() < 2
        {
            return false;
        }
        let hooked = members
            .iter()
            .map(|&member| &plan.conditions[member].hooks)
            .any(|hooks| hooks.prepare.is_some() || hooks.conclude.is_some());
        let bytes: f64 = members.iter().filter_map(|&member| self.tallies[member].peak_bytes).sum();
        let reason = if hooked || self.rig.has(Control::DropCaches) {
            "hooks or dropped caches come between launches".into()
        } else if members.len() > MOST_IN_LOCKSTEP {
            format!("more than {MOST_IN_LOCKSTEP} are compared")
        } else if host::available_memory().is_some_and(|available| bytes > 0.7 * available as f64) {
            "they would not fit in memory together".into()
        } else {
            return true;
        };
        self.schedule().no_lockstep = Some(reason);
        false
    }

    /// Those of the kernels that `condition` is compared with, while it has none of its own.
    fn paces_to_match(&mut self, condition: usize) -> Vec<Pace> {
        if self.tallies[condition].pace.is_some() {
            return Vec::new();
        }
        if self.peers.len() != self.tallies.len() {
            self.peers = vec![Rc::default(); self.tallies.len()];
            for members in self.plan().groups().into_iter().map(|group| Rc::<[_]>::from(group.members)) {
                members.iter().for_each(|&member| self.peers[member] = members.clone());
            }
        }
        self.peers[condition].iter().filter_map(|&member| self.tallies[member].pace).collect()
    }

    /// Samples `kernels` in turn and ends them.
    pub(super) fn take_turns(
        &mut self,
        mut kernels: Vec<Waiting>,
        step: Step,
        launches: &mut Vec<Launch>,
    ) -> Result<Attempt, Error> {
        let sampling = self.plan().sampling.clone();
        for kernel in &mut kernels {
            let condition = kernel.process.condition;
            let peers = self.paces_to_match(condition);
            let (known, seat) = (&mut self.tallies[condition].pace, &mut self.rig.seat);
            kernel.tell(|kernel| {
                match *known {
                    Some(pace) => kernel.process.warm_up(pace, &sampling, seat)?,
                    None => {
                        *known = Some(kernel.process.find_pace(&sampling, seat)?.matched(peers.into_iter()))
                    }
                }
                kernel.pace = *known;
                Ok(())
            })?;
        }
        if step.phase != Phase::Check && !kernels.is_empty() {
            let began = Instant::now();
            self.sample_in_turn(&mut kernels, step)?;
            let allowed = began.elapsed().mul_f64(0.05).max(Duration::from_millis(1));
            if let Some(busy) = kernels.iter().find(|kernel| kernel.used_while_waiting > allowed) {
                let name = &self.plan().conditions[busy.process.condition].name;
                self.schedule().no_lockstep = Some(format!("{name} uses the CPU while it waits"));
                return Ok(Attempt::Spoiled);
            }
        }
        for mut kernel in kernels {
            let seat = &mut self.rig.seat;
            kernel
                .tell(|kernel| kernel.pace.map_or(Ok(()), |pace| kernel.process.count_events(pace, seat)))?;
            let silence = kernel.silence.unwrap_or_else(|| kernel.process.dismiss(seat));
            launches.push(self.conclude(kernel.process, silence, step)?.launch);
        }
        Ok(Attempt::Done)
    }

    /// Every kernel gets as many samples as fit under the ceiling for the slowest, and at least one.
    fn sample_in_turn(&mut self, kernels: &mut [Waiting], step: Step) -> Result<(), Error> {
        let (sampling, seed, lockstep) = (self.plan().sampling.clone(), self.plan().seed, kernels.len() > 1);
        let short =
            kernels.iter().flat_map(|kernel| kernel.pace).all(|pace| pace.seconds < SHORT_TURN_SECONDS);
        for kernel in kernels.iter_mut().filter(|_| lockstep) {
            kernel.family = tree::descendants(kernel.process.slot.launcher.pid());
            kernel.rested_at = tree::cpu_time(&kernel.family);
            kernel.process.reader.run.lockstep = true;
        }
        for turn in 0..sampling.samples {
            let over = |kernel: &Waiting| {
                kernel.sampled_seconds * f64::from(turn + 1) > sampling.launch_seconds * f64::from(turn)
            };
            if kernels.iter().any(over) {
                kernels.iter_mut().for_each(|kernel| kernel.process.reader.run.cut_short = true);
                break;
            }
            for at in balanced_order(seed, Draw::Turns { block: step.block }, kernels.len(), turn) {
                let cpus = self.cpus_of(kernels[at].process.condition);
                self.rig.sit(&cpus, short);
                kernels[at].tell(|kernel| {
                    kernel.used_while_waiting +=
                        tree::cpu_time(&kernel.family).saturating_sub(kernel.rested_at);
                    let pace = kernel.pace.expect("one that still listens has a pace");
                    kernel.sampled_seconds += kernel.process.sample(pace, lockstep, &mut self.rig.seat)?;
                    kernel.rested_at = tree::cpu_time(&kernel.family);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }
}
