//! Choosing the CPUs, and testing that choice against every launch.
//!
//! Unless the user named the CPUs, a pin is a guess that one CPU changes nothing for the program. It
//! holds only for a program that starts no thread and no child: one that does may size a pool from
//! its CPUs, or run them at once. How busy it keeps them says nothing, since workers may wait.

use super::Error;
use crate::host;
use crate::record::{Control, Launch, Metric, Order, Outcome, Phase, Plan, Schedule, Spawned, cpu_list};
use itertools::Itertools;
use std::collections::BTreeMap;

/// A CPU is crowded where programs waited for it for this share of their time, and for
/// [`LEAST_WAIT_SECONDS`] in all, which is more than a passing kernel thread takes.
const CROWDED_SHARE: f64 = 0.1;
const LEAST_WAIT_SECONDS: f64 = 0.005;
/// So much time without crowding is a fresh start.
const CALM_SECONDS: f64 = 0.1;
/// A neighbour interrupts few samples that are shorter than this, so their median is unharmed.
const SHORT_SAMPLE_SECONDS: f64 = 0.001;
/// A pinned launch that differs from its warm-up by this factor, and by [`UNLIKE_SECONDS`], may be
/// doing other work than the warm-up showed.
const UNLIKE_FACTOR: f64 = 1.25;
const UNLIKE_SECONDS: f64 = 0.01;

/// Whether the choice waits for the warm-up. In grouped order it cannot, since the first condition
/// is measured before the others have run at all.
pub fn waits_for_warmup(plan: &Plan) -> bool {
    let is_told = plan.cpus.is_some() || plan.conditions.iter().any(|condition| condition.workers.is_some());
    !is_told && plan.warmups > 0 && (plan.order == Order::Interleaved || plan.conditions.len() == 1)
}

/// The CPUs for a plan whose unpinned `launches` have run.
pub fn choose(plan: &Plan, launches: &[Launch]) -> Result<Schedule, Error> {
    let unpinned = |why: &str| Ok(Schedule { cpu_choice: why.into(), ..Schedule::default() });
    if !plan.controls.contains(&Control::Pin) {
        return unpinned("not pinned");
    }
    let has_workers = plan.conditions.iter().any(|condition| condition.workers.is_some());
    let is_guess = plan.cpus.is_none() && !has_workers;
    match refutation(plan, launches) {
        _ if !is_guess => {}
        Some(why) => return unpinned(&why),
        None if waits_for_warmup(plan) || plan.pin_unseen && plan.warmups == 0 => {}
        None if plan.warmups == 0 => {
            return unpinned("not pinned, since no warm-up showed that one CPU is enough");
        }
        None => return unpinned("not pinned in grouped order; --cpus pins it"),
    }

    let (mut topology, busy) = (host::topology()?, host::busy_cpus());
    if let Some(asked) = &plan.cpus {
        let online: Vec<_> = topology.cpus.iter().map(|cpu| cpu.id).collect();
        if let Some(cpu) = asked.iter().find(|cpu| !online.contains(cpu)) {
            return Err(Error::Refused(format!(
                "--cpus names CPU {cpu}, but those online are {}",
                cpu_list(&online)
            )));
        }
        topology.cpus.iter_mut().for_each(|cpu| cpu.allowed = asked.contains(&cpu.id));
    }
    let mut worker_cpus = BTreeMap::new();
    for (index, condition) in plan.conditions.iter().enumerate() {
        let Some(workers) = condition.workers else { continue };
        let cpus =
            host::choose_cpus(&topology, workers, condition.placement.unwrap_or(plan.placement), &busy);
        let refusal = || {
            Error::Refused(format!(
                "{} has {workers} workers, more than the CPUs allowed here",
                condition.name
            ))
        };
        worker_cpus.insert(index, cpus.ok_or_else(refusal)?);
    }
    let one = || host::choose_cpus(&topology, 1, plan.placement, &busy);
    let (cpus, why) = match plan.warmups {
        _ if has_workers => (None, "one CPU for each worker"),
        _ if !is_guess => (plan.cpus.clone(), "as --cpus asks"),
        0 => (one(), "as the preset asks, with no warm-up"),
        _ => (one(), "no launch started a thread or a child"),
    };
    let mut schedule =
        Schedule { cpus, cpu_choice: why.into(), pin_is_guess: is_guess, worker_cpus, ..Schedule::default() };
    let has_isolated = |cpus: &Vec<usize>| {
        cpus.len() > 1 && topology.cpus.iter().any(|cpu| cpu.isolated && cpus.contains(&cpu.id))
    };
    if schedule.cpus.iter().chain(schedule.worker_cpus.values()).any(has_isolated) {
        schedule.cpu_choice += "; threads will not spread over isolcpus CPUs unless they pin themselves";
    }
    let core_of = |&id: &usize| topology.cpus.iter().find(|cpu| cpu.id == id).map(|cpu| cpu.core);
    let sharing = schedule.worker_cpus.values().filter(|cpus| !cpus.iter().map(core_of).all_unique());
    if let Some(workers) = sharing.map(Vec::len).min() {
        schedule.cpu_choice +=
            &format!("; with {workers} workers or more, some share cores, which lowers the efficiency");
    }
    Ok(schedule)
}

/// Why these launches rule out the guess, in words for the screen. A preset that pins with no warm-up
/// is the user's wish, and gives way only to what surely runs at once.
pub fn refutation<'a>(plan: &Plan, launches: impl IntoIterator<Item = &'a Launch>) -> Option<String> {
    let least = if plan.warmups == 0 { Spawned::ConcurrentChildren } else { Spawned::Children };
    let launch = launches.into_iter().find(|launch| launch.spawned >= Some(least))?;
    let what = if launch.spawned == Some(Spawned::Threads) { "threads" } else { "other processes" };
    Some(format!(
        "not pinned, since {} starts {what}; --cpus pins it",
        plan.conditions[launch.condition].name
    ))
}

/// The conditions that need a second unpinned launch after their first pinned one. A lone warm-up may
/// have filled a cache on one thread, and so not shown what they do with all their CPUs afterwards.
/// Where the user fixed the count, a launch is added only if the two took unlike times.
pub fn unconfirmed(plan: &Plan, launches: &[Launch]) -> Vec<usize> {
    let mut times = vec![(Vec::new(), None); plan.conditions.len()];
    for launch in launches.iter().filter(|launch| launch.outcome == Outcome::Ok) {
        // A kernel's whole launch lasts as long as the driver's orders make it.
        let sample = launch
            .kernel
            .as_ref()
            .filter(|run| run.iterations.is_some())
            .and_then(|run| run.samples_seconds.first().copied());
        let seconds = sample
            .unwrap_or(launch.metrics.get(Metric::WallClock).unwrap_or_default() - waiting_seconds(launch));
        match launch.phase {
            Phase::Measured => times[launch.condition].1 = Some(seconds),
            Phase::Check | Phase::Warmup => times[launch.condition].0.push(seconds),
        }
    }
    let is_unlike = |a: f64, b: f64| a.max(b) > (UNLIKE_FACTOR * a.min(b)).max(a.min(b) + UNLIKE_SECONDS);
    let doubted = times.iter().enumerate().filter(|(_, (unpinned, pinned))| match (&unpinned[..], pinned) {
        (&[only], &Some(pinned)) => plan.count.seconds.is_some() || is_unlike(only, pinned),
        _ => false,
    });
    doubted.map(|(condition, _)| condition).collect()
}

fn waiting_seconds(launch: &Launch) -> f64 {
    launch.disturbance.as_ref().and_then(|it| it.waiting_seconds).unwrap_or_default()
}

/// Notices that pinned launches are kept waiting by a neighbour, which unpinned ones would have fled.
#[derive(Default)]
pub struct Crowding {
    waited_seconds: f64,
    wall_seconds: f64,
    has_moved: bool,
}

impl Crowding {
    /// Takes in a block. Where its CPU is crowded the schedule moves to another, or gives up the pin
    /// if that was crowded too. It says whether the schedule has changed.
    pub fn flee(&mut self, plan: &Plan, schedule: &mut Schedule, block: &[Launch]) -> Result<bool, Error> {
        let has_short_samples = |launch: &&Launch| {
            let sample = launch
                .kernel
                .as_ref()
                .and_then(|run| Some(run.samples_seconds.first()? * run.iterations? as f64));
            sample.is_some_and(|seconds| seconds < SHORT_SAMPLE_SECONDS)
        };
        for launch in block.iter().filter(|launch| !has_short_samples(launch)) {
            self.waited_seconds += waiting_seconds(launch);
            self.wall_seconds += launch.metrics.get(Metric::WallClock).unwrap_or_default();
        }
        if schedule.cpus.is_none()
            || self.waited_seconds < LEAST_WAIT_SECONDS.max(CROWDED_SHARE * self.wall_seconds)
        {
            if self.wall_seconds > CALM_SECONDS {
                *self = Self::default();
            }
            return Ok(false);
        }
        let mut topology = host::topology()?;
        topology.cpus.iter_mut().for_each(|cpu| cpu.allowed &= !schedule.cpus_of(0).contains(&cpu.id));
        // With no other CPU there is nowhere to flee to.
        let Some(other) = host::choose_cpus(&topology, 1, plan.placement, &host::busy_cpus()) else {
            *self = Self::default();
            return Ok(false);
        };
        match self.has_moved {
            true => {
                // The guess still stands behind the launches so far, so later ones go on testing it.
                (schedule.cpus, schedule.cpu_choice) =
                    (None, "not pinned, since other programs kept the pinned CPUs busy".into());
            }
            false => schedule.cpus = Some(other),
        }
        *self = Self { has_moved: true, ..Self::default() };
        Ok(true)
    }
}
