//! The two orders, as loops over what [`agenda`] says is due.
//!
//! A first launch can reveal a kernel's cases and so add conditions. Each loop therefore runs until
//! a pass over the plan as it then stands finds nothing due.

use super::agenda::{self, Draw, balanced_order};
use super::block::Step;
use super::{Campaign, Error};
use crate::record::{Metric, Order, Phase, TIME};

impl Campaign<'_, '_> {
    pub(super) fn run_steps(&mut self) -> Result<(), Error> {
        match self.plan().order {
            Order::Interleaved => {
                let all: Vec<_> = (0..self.tallies.len()).collect();
                self.framed(&all, 0, Self::interleave)?;
            }
            Order::Grouped { rounds } => {
                agenda::own_blocks(self.plan(), rounds).try_for_each(|round| self.round(round))?;
            }
        }
        self.check_executables_unchanged();
        Ok(())
    }

    fn interleave(&mut self) -> Result<(), Error> {
        self.place_unless_warmup_decides()?;
        self.until_stable(|campaign| {
            let units = agenda::units(campaign.plan());
            campaign.prepare_to_measure(&units, 0)
        })?;
        self.check_results()?;
        if self.plan().checks.validate_only {
            return Ok(());
        }
        self.place()?;
        self.until_stable(Self::measure_blocks)
    }

    fn until_stable(&mut self, pass: impl Fn(&mut Self) -> Result<(), Error>) -> Result<(), Error> {
        loop {
            let conditions = self.tallies.len();
            pass(self)?;
            if self.tallies.len() == conditions {
                return Ok(());
            }
        }
    }

    /// The untimed checks and the warm-ups. It returns early once the plan has grown.
    fn prepare_to_measure(&mut self, units: &[Vec<usize>], block: u32) -> Result<(), Error> {
        let (conditions, checks) = (self.tallies.len(), &self.plan().checks);
        let check = (checks.output || checks.validate_only).then_some((Phase::Check, 0));
        let warmups = if checks.validate_only { 0 } else { self.plan().warmups };
        for (phase, pass) in check.into_iter().chain((0..warmups).map(|pass| (Phase::Warmup, pass))) {
            for &condition in units.iter().flatten() {
                let tally = &self.tallies[condition];
                let done = if phase == Phase::Check { tally.checks } else { tally.fresh_warmups };
                if !tally.failed && done <= pass {
                    self.run_block(&[condition], Step { phase, block })?;
                }
                if self.tallies.len() > conditions {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// It returns early once the plan has grown.
    fn measure_blocks(&mut self) -> Result<(), Error> {
        let (units, conditions, seed) = (agenda::units(self.plan()), self.tallies.len(), self.plan().seed);
        let mut next_look = 0;
        for (nth, block) in (0..).zip(agenda::own_blocks(self.plan(), u32::MAX)) {
            let end = self.settle_blocks();
            if end.is_some_and(|end| block >= end) || self.tallies.iter().all(|tally| tally.failed) {
                break;
            }
            if self.precise_enough(block, &mut next_look) {
                break;
            }
            if let Some(reloads) = &mut self.reloads {
                reloads.between_blocks();
            }
            for unit in balanced_order(seed, Draw::Units, units.len(), nth) {
                // Each shard's own blocks are balanced, so the step is not the block's number.
                let order = balanced_order(seed, Draw::Members { unit }, units[unit].len(), nth);
                let members = order.into_iter().map(|at| units[unit][at]);
                let due: Vec<_> = members.filter(|&member| self.tallies[member].is_due(block, 1)).collect();
                self.run_block(&due, Step { phase: Phase::Measured, block })?;
                if self.tallies.len() > conditions {
                    return Ok(());
                }
            }
            if nth == 0 {
                self.check_results()?;
            }
        }
        Ok(())
    }

    /// Whether to stop after `launches` each. It looks at the width alone, and only as the count
    /// grows by a quarter, since each look is a chance to stop on a lucky width.
    fn precise_enough(&self, launches: u32, next_look: &mut u32) -> bool {
        let plan = self.plan();
        let Some(precision) = plan.count.precision else { return false };
        let allowed = plan.count.seconds.unwrap_or_default() * plan.conditions.len() as f64;
        let late = self.began.elapsed().as_secs_f64() > allowed;
        if launches < plan.count.least || launches < *next_look && !late {
            return false;
        }
        *next_look = launches + (launches / 4).next_multiple_of(2);
        late || (self.advice.widest_interval)(plan, &self.evidence.launches)
            .is_some_and(|width| width <= precision)
    }

    fn round(&mut self, round: u32) -> Result<(), Error> {
        self.until_stable(|campaign| {
            let plan = campaign.plan();
            let mut leaders = agenda::units(plan).concat();
            leaders.sort_unstable();
            if plan.order != (Order::Grouped { rounds: 1 }) {
                let nth = round / plan.shard.map_or(1, |shard| shard.of);
                leaders = balanced_order(plan.seed, Draw::Units, leaders.len(), nth)
                    .into_iter()
                    .map(|at| leaders[at])
                    .collect();
            }
            for condition in leaders {
                let checked = campaign.plan().checks.validate_only && campaign.tallies[condition].checks > 0;
                if !checked && agenda::is_due(&campaign.evidence.config, &campaign.tallies, condition, round)
                {
                    campaign
                        .framed(&[condition], round, |campaign| campaign.launch_group(condition, round))?;
                }
            }
            Ok(())
        })?;
        self.check_results()
    }

    /// One condition's launches in one round.
    fn launch_group(&mut self, condition: usize, round: u32) -> Result<(), Error> {
        self.tallies[condition].fresh_warmups = 0;
        self.place_unless_warmup_decides()?;
        self.until_stable(|campaign| campaign.prepare_to_measure(&[vec![condition]], round))?;
        if self.plan().checks.validate_only {
            return Ok(());
        }
        self.place()?;
        let mut next_look = 0;
        loop {
            self.settle_quota(condition);
            let due = agenda::is_due(&self.evidence.config, &self.tallies, condition, round);
            if !due || self.precise_enough(self.tallies[condition].measured, &mut next_look) {
                return Ok(());
            }
            self.run_block(&[condition], Step { phase: Phase::Measured, block: round })?;
        }
    }

    /// Stops early where more launches could only be thrown away.
    fn check_results(&mut self) -> Result<(), Error> {
        let (plan, launches) = (self.plan(), &self.evidence.launches);
        if !(self.advice.digests_agree)(plan, launches) {
            self.fail()?;
        }
        let all_seen = self.tallies.iter().all(|tally| tally.sends_samples.is_some());
        let sent = |name: &str| {
            launches.iter().flat_map(|launch| &launch.kernel).any(|run| run.metrics.contains_key(name))
        };
        match plan
            .judging
            .metric_names()
            .find(|&name| name != TIME && Metric::named(name).is_none() && !sent(name))
        {
            Some(name) if all_seen => {
                let known: Vec<_> = Metric::ALL.iter().map(|metric| metric.name()).collect();
                Err(Error::Refused(format!(
                    "no program sent a metric {name:?}; the driver's own are time, {}",
                    known.join(", ")
                )))
            }
            _ => Ok(()),
        }
    }
}
