//! What the warm-up settles: the CPUs, the number of launches, and the launch floor.

use super::{Campaign, ChooseCpus, Error, agenda};
use crate::host;
use crate::launch::{Event, Job, Keep};
use crate::record::{
    Control, ControlState, Count, Metric, Order, Output, Plan, Schedule, Topology, cpu_list,
};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::time::Duration;

/// Below this, the cost of a launch is a visible share of a time.
const NEAR_FLOOR_SECONDS: f64 = 0.005;
const PREHEAT: Duration = Duration::from_secs(2);

/// What is known of the programs' need for CPUs.
#[derive(Clone, Copy)]
enum Need<'a> {
    One,
    /// The named condition used more.
    Several(&'a str),
    Unseen,
}

/// The CPUs that a run would use if its programs need one each, for `--dry-run`.
pub fn preview_schedule(plan: &Plan, choose: ChooseCpus) -> Result<Schedule, Error> {
    let need = if warmup_shows_need(plan) { Need::One } else { Need::Unseen };
    schedule(plan, need, &host::topology()?, &host::busy_cpus(Duration::ZERO), choose)
}

/// In grouped order the first condition is measured before the others have run at all.
fn warmup_shows_need(plan: &Plan) -> bool {
    plan.warmups > 0 && (plan.order == Order::Interleaved || plan.conditions.len() == 1)
}

fn schedule(
    plan: &Plan,
    need: Need,
    topology: &Topology,
    busy: &BTreeMap<usize, f64>,
    choose: ChooseCpus,
) -> Result<Schedule, Error> {
    let mut topology = topology.clone();
    if let Some(asked) = &plan.cpus {
        let usable: Vec<_> = topology.cpus.iter().map(|cpu| cpu.id).collect();
        if let Some(cpu) = asked.iter().find(|cpu| !usable.contains(cpu)) {
            return Err(Error::Refused(format!(
                "--cpus names CPU {cpu}, but those online are {}",
                cpu_list(&usable)
            )));
        }
        topology.cpus.iter_mut().for_each(|cpu| cpu.allowed = asked.contains(&cpu.id));
    }
    let mut schedule = Schedule::default();
    if !plan.controls.contains(&Control::Pin) {
        schedule.cpu_choice = "not pinned".into();
        return Ok(schedule);
    }
    for (index, condition) in plan.conditions.iter().enumerate() {
        let Some(workers) = condition.workers else { continue };
        let cpus = choose(&topology, workers, condition.placement.unwrap_or(plan.placement), busy);
        let refusal = || {
            Error::Refused(format!(
                "{} has {workers} workers, more than the CPUs allowed here",
                condition.name
            ))
        };
        schedule.worker_cpus.insert(index, cpus.ok_or_else(refusal)?);
    }
    let one = || choose(&topology, 1, plan.placement, busy);
    let (cpus, choice) = match need {
        _ if !schedule.worker_cpus.is_empty() => (None, "one CPU for each worker".into()),
        _ if plan.cpus.is_some() => (plan.cpus.clone(), "as --cpus asks".into()),
        Need::One => (one(), "the warm-up used one CPU".into()),
        Need::Several(name) => {
            (None, format!("not pinned, since {name} may use more than one CPU; --cpus pins it"))
        }
        Need::Unseen if plan.pin_unseen && plan.warmups == 0 => {
            (one(), "as the preset asks, with no warm-up".into())
        }
        Need::Unseen if plan.warmups == 0 => {
            (None, "not pinned, since no warm-up showed that one CPU is enough".into())
        }
        Need::Unseen => (None, "not pinned in grouped order; --cpus pins it".into()),
    };
    (schedule.cpus, schedule.cpu_choice) = (cpus, choice);
    let isolated = |cpus: &Vec<usize>| {
        cpus.len() > 1 && topology.cpus.iter().any(|cpu| cpu.isolated && cpus.contains(&cpu.id))
    };
    if schedule.cpus.iter().chain(schedule.worker_cpus.values()).any(isolated) {
        schedule.cpu_choice += "; threads will not spread over isolcpus CPUs unless they pin themselves";
    }
    Ok(schedule)
}

/// The fewest blocks from which `comparisons` verdicts can hold together, and two to spare.
fn blocks_for(comparisons: usize) -> u32 {
    if comparisons < 2 { 0 } else { (40.0 * comparisons as f64).log2().ceil() as u32 + 2 }
}

/// `cost` is the mean time of one launch. `None` where that is needed and not yet known.
fn launches(count: Count, least: u32, cost: Option<f64>) -> Option<u32> {
    let fit = match count.seconds {
        Some(seconds) if count.precision.is_none() => (seconds / cost?) as u32,
        Some(_) => count.most,
        None => 0,
    };
    // An even count balances the order of a pair.
    Some((fit & !1).max(least).max(count.least).min(count.most))
}

impl Campaign<'_, '_> {
    pub(super) fn place_unless_warmup_decides(&mut self) -> Result<(), Error> {
        let plan = self.plan();
        let told = plan.cpus.is_some() || plan.conditions.iter().any(|condition| condition.workers.is_some());
        let open = warmup_shows_need(plan) && !told && self.evidence.config.schedule.is_none();
        if open || plan.checks.validate_only { Ok(()) } else { self.place() }
    }

    /// Chooses the CPUs, unless an earlier session did, and applies the controls. Once.
    pub(super) fn place(&mut self) -> Result<(), Error> {
        if self.rig.is_applied() {
            return self.measure_floor();
        }
        if self.evidence.config.schedule.is_none() {
            let plan = self.plan();
            let need = match self.tallies.iter().position(|tally| tally.parallel) {
                Some(index) => Need::Several(&plan.conditions[index].name),
                None if warmup_shows_need(plan) => Need::One,
                None => Need::Unseen,
            };
            let busy = host::busy_cpus(self.time_to_watch_cpus());
            self.evidence.config.schedule =
                Some(schedule(plan, need, &host::topology()?, &busy, self.advice.choose_cpus)?);
            self.unsaved = true;
        }
        self.rig.apply(self.evidence.config.schedule.as_ref().expect("set above"))?;
        if self.plan().controls.contains(&Control::Reload) {
            self.start_reloads();
        }
        if self.plan().controls.contains(&Control::Preheat) {
            self.preheat()?;
        }
        self.rig.insist_on(&self.evidence.config.plan.required)?;
        self.session().controls = self.rig.reports();
        self.store.save_sessions(&self.evidence.sessions)?;
        self.measure_floor()
    }

    /// A hundredth of the campaign, where that is long enough to see anything.
    fn time_to_watch_cpus(&self) -> Duration {
        let count = self.plan().count;
        let each = (self.mean_cost().unwrap_or_default() * f64::from(count.least))
            .max(count.seconds.unwrap_or_default());
        let seconds = (each * self.tallies.len() as f64 / 100.0).min(0.1);
        if seconds < 0.02 { Duration::ZERO } else { Duration::from_secs_f64(seconds) }
    }

    fn mean_cost(&self) -> Option<f64> {
        let live = || self.tallies.iter().filter(|tally| !tally.failed);
        let mut total = live().map(|tally| tally.least_cost_seconds).sum::<Option<f64>>()?;
        let (sampling, paces) = (&self.plan().sampling, || live().filter_map(|tally| tally.pace));
        if sampling.lockstep && self.tallies.len() > self.plan().groups().len() && paces().count() > 1 {
            total += paces().map(|pace| pace.untimed_seconds(sampling)).sum::<f64>();
        }
        Some(total / live().count() as f64)
    }

    pub(super) fn schedule(&mut self) -> &mut Schedule {
        self.unsaved = true;
        self.evidence.config.schedule.get_or_insert_default()
    }

    /// The number of blocks. With no warm-up, it is known only after the first.
    pub(super) fn settle_blocks(&mut self) -> Option<u32> {
        if agenda::blocks(&self.evidence.config) == 0 {
            let comparisons = self.tallies.len() - self.plan().groups().len();
            self.schedule().launches =
                launches(self.plan().count, blocks_for(comparisons), self.mean_cost())?;
        }
        let blocks = agenda::blocks(&self.evidence.config);
        if self.planned == 0 && self.plan().count.precision.is_none() {
            self.planned = (agenda::own_blocks(self.plan(), blocks).count() * self.tallies.len()) as u64;
        }
        Some(blocks)
    }

    /// A condition's launches in each round.
    pub(super) fn settle_quota(&mut self, condition: usize) {
        let cost = self.tallies[condition].least_cost_seconds;
        let unsettled = agenda::quota(&self.evidence.config, condition).is_none();
        let Some(quota) = launches(self.plan().count, 0, cost).filter(|_| unsettled) else { return };
        let (family, conditions) = (self.printed_with(condition), self.tallies.len());
        let rounds = agenda::own_blocks(self.plan(), agenda::blocks(&self.evidence.config)).count();
        let schedule = self.schedule();
        schedule.own_launches.extend(family.into_iter().map(|member| (member, quota)));
        schedule.launches = schedule.launches.max(quota);
        let settled: u64 = schedule.own_launches.values().map(|&quota| u64::from(quota)).sum();
        self.planned = settled * (conditions * rounds / schedule.own_launches.len()) as u64;
    }

    /// Times an empty program, or an empty shell, where a reader would want to know.
    fn measure_floor(&mut self) -> Result<(), Error> {
        let plain = || self.tallies.iter().positions(|tally| tally.sends_samples == Some(false));
        let shell = plain().any(|index| self.plan().conditions[index].through_shell);
        let short = plain().any(|index| {
            self.tallies[index].least_wall_seconds.is_some_and(|wall| wall < NEAR_FLOOR_SECONDS)
        });
        let known = self.evidence.config.schedule.as_ref().expect("the CPUs were chosen");
        if self.plan().warmups == 0 || self.plan().running.valgrind {
            return Ok(());
        }
        if shell && known.shell_startup_seconds.is_none() {
            let words: Vec<_> =
                self.plan().running.shell.iter().cloned().chain(["-c".into(), String::new()]).collect();
            self.schedule().shell_startup_seconds = self.median_time(&words)?;
        } else if short && !shell && known.launch_floor_seconds.is_none() {
            self.schedule().launch_floor_seconds = self.median_time(&["true".into()])?;
        }
        Ok(())
    }

    fn median_time(&mut self, words: &[String]) -> Result<Option<f64>, Error> {
        let times: Option<Vec<f64>> = (0..3)
            .map(|_| self.run_aside(words, Duration::from_secs(10)))
            .try_collect::<_, Vec<_>, _>()?
            .into_iter()
            .collect();
        Ok(times.and_then(|times| times.into_iter().sorted_by(f64::total_cmp).nth(1)))
    }

    /// Keeps the measured CPUs busy, so that their clock and temperature have settled.
    fn preheat(&mut self) -> Result<(), Error> {
        let pinned = self.cpus_of(0).len();
        let loops =
            "while :; do :; done & ".repeat(if pinned > 0 { pinned } else { self.rig.seat.home().len() });
        match self.run_aside(&["sh".into(), "-c".into(), loops + "wait"], PREHEAT)? {
            Some(seconds) => {
                self.rig.report(Control::Preheat, ControlState::Applied, format!("{seconds:.1} s"))
            }
            None => self.rig.report(Control::Preheat, ControlState::Unsupported, "sh could not be started"),
        }
        Ok(())
    }

    /// Runs a program of the driver's own choosing as a launch would be run, for its wall time.
    fn run_aside(&mut self, words: &[String], timeout: Duration) -> Result<Option<f64>, Error> {
        let Ok(executable) = which::which(&words[0]) else { return Ok(None) };
        let cpus = self.cpus_of(0);
        let mut slot = self.rig.take(&cpus)?;
        self.rig.sit(&cpus, true);
        slot.launcher.start(&Job {
            executable: &executable,
            argv: &words.iter().map(String::as_bytes).collect_vec(),
            env: &[&super::process::environment(&BTreeMap::new())],
            directory: self.plan().directory.as_path(),
            input: None,
            output: &Output::Null,
            keep: Keep::Nothing,
            timeout: Some(timeout),
            counters: &[],
            inspect_from: Duration::MAX,
        })?;
        let exit = loop {
            match slot.launcher.next(&mut self.rig.seat) {
                Ok(Event::Ended(exit)) => break exit,
                Ok(Event::Line(_)) => {}
                Err(crate::launch::Error::Paused) => crate::sys::signals::stop_if_asked(),
                Err(error) => return Err(error.into()),
            }
        };
        self.rig.give_back(slot);
        Ok(exit.figures.get(Metric::WallClock))
    }

    /// Empty where it is unpinned.
    pub(super) fn cpus_of(&self, condition: usize) -> Vec<usize> {
        let schedule = self.evidence.config.schedule.as_ref().filter(|_| self.rig.is_applied());
        let cpus =
            schedule.and_then(|schedule| schedule.worker_cpus.get(&condition).or(schedule.cpus.as_ref()));
        cpus.cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_fills_the_budget_within_its_bounds() {
        let count = Count { least: 10, most: 1000, seconds: Some(3.0), precision: None };
        assert_eq!(launches(count, 0, Some(0.07)), Some(42));
        assert_eq!(launches(count, 0, Some(2.0)), Some(10));
        assert_eq!(launches(count, 0, Some(1e-4)), Some(1000));
        assert_eq!(launches(count, 0, None), None);
    }

    #[test]
    fn many_comparisons_raise_a_default_count_but_not_a_given_one() {
        assert_eq!([1, 2, 7, 100].map(blocks_for), [0, 9, 11, 14]);
        let count = Count { least: 6, most: 1000, seconds: None, precision: None };
        assert_eq!(launches(count, blocks_for(100), None), Some(14));
        assert_eq!(launches(Count { most: 6, ..count }, blocks_for(100), None), Some(6));
    }
}
