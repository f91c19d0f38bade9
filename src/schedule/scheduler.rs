//! The next steps of a campaign, in interleaved and in grouped order.

use super::stopping::{self, fixed_count, least_count};
use super::tally::{InBlock, Tally, spent_on};
use super::units::{families, units};
use crate::record::{
    Config, Draw, Ending, Evidence, Launch, Order, Phase, Plan, PlannedLaunch, Step, balanced_order,
};
use itertools::Either;
use std::collections::BTreeMap;

/// A frozen plan, and running totals of the launches so far, which spare [`Self::next`] a pass over
/// all of them.
pub struct Scheduler {
    plan: Plan,
    units: Vec<Vec<usize>>,
    /// For each condition, the one whose launch measures it. That is itself, unless cases are printed.
    launched_as: Vec<usize>,
    fixed: Option<u32>,
    own_counts: BTreeMap<usize, u32>,
    least: u32,
    session: usize,
    tallies: Vec<Tally>,
    /// The highest block that has a measured launch.
    front: Option<u32>,
    /// In grouped order, the round and the condition of the latest launch.
    turn: Option<(u32, usize)>,
    spent_seconds: f64,
}

impl Scheduler {
    /// Warm-ups count only where they belong to `session`.
    pub fn new(config: &Config, launches: &[Launch], session: usize) -> Self {
        let plan = config.plan.clone();
        let mut launched_as: Vec<_> = (0..plan.conditions.len()).collect();
        if plan.running.samples_from_output {
            families(&plan)
                .iter()
                .for_each(|family| family.iter().for_each(|&case| launched_as[case] = family[0]));
        }
        let mut scheduler = Self {
            units: units(&plan),
            launched_as,
            fixed: fixed_count(config),
            own_counts: config.schedule.iter().flat_map(|schedule| schedule.own_launches.clone()).collect(),
            least: least_count(&plan),
            session,
            tallies: vec![Tally::default(); plan.conditions.len()],
            front: None,
            turn: None,
            spent_seconds: 0.0,
            plan,
        };
        launches.iter().for_each(|launch| scheduler.count(launch));
        scheduler
    }

    /// Adds the next launch of the evidence to the totals.
    pub fn count(&mut self, launch: &Launch) {
        if self.plan.order != Order::Interleaved {
            let turn = (launch.block, self.launched_as[launch.condition]);
            if self.turn.replace(turn) != Some(turn) {
                self.tallies[turn.1].fresh_warmups = 0;
            }
        }
        self.tallies[launch.condition].count(launch, launch.session == self.session);
        if launch.phase == Phase::Measured {
            self.front = self.front.max(Some(launch.block));
            self.spent_seconds += spent_on(launch);
        }
    }

    /// Launches a condition no more, for a failure that no launch records.
    pub fn exclude(&mut self, condition: usize) {
        self.tallies[condition].failed = true;
    }

    pub fn has_failed(&self, condition: usize) -> bool {
        self.tallies.get(condition).is_some_and(|tally| tally.failed)
    }

    /// Whether it is launched itself, and not printed by another condition's launch.
    pub fn has_own_launches(&self, condition: usize) -> bool {
        self.launched_as[condition] == condition
    }

    pub fn was_launched(&self, condition: usize) -> bool {
        let tally = &self.tallies[condition];
        tally.checks + tally.warmups + tally.measured > 0
    }

    /// The steps of one pass over the conditions, or of one launch in grouped order. They all have one
    /// phase, and none means that the campaign is over. `launches` are those that were counted.
    pub fn next(&self, launches: &[Launch]) -> Vec<Step> {
        match self.plan.order {
            Order::Interleaved => {
                let preparation = self.preparation(self.units.iter().flatten().copied(), 0);
                if preparation.is_empty() && !self.plan.checks.validate_only {
                    self.next_block(launches)
                } else {
                    preparation
                }
            }
            Order::Grouped { rounds } => self.next_in_rounds(rounds, launches).into_iter().collect(),
        }
    }

    /// A condition's next launch in a phase.
    pub fn planned(&self, condition: usize, phase: Phase, block: u32) -> PlannedLaunch {
        let tally = &self.tallies[condition];
        let index = match (phase, self.plan.order, self.fixed) {
            (Phase::Check, ..) => tally.checks,
            (Phase::Warmup, ..) => tally.warmups,
            (Phase::Measured, Order::Interleaved, _) => block,
            // This numbering holds across shards, whose counts are always fixed.
            (Phase::Measured, _, Some(count)) => block.saturating_mul(count) + tally.in_block(block).launches,
            (Phase::Measured, ..) => tally.measured,
        };
        PlannedLaunch { condition, phase, block, index }
    }

    /// The measured launches that the campaign will have at most, as far as that can be told yet.
    pub fn expected_launches(&self, measured: u64) -> Option<u64> {
        let conditions = self.tallies.len() as u64;
        let own = |end| self.own_blocks(end).count() as u64;
        let rounds = match self.plan.order {
            Order::Interleaved => 1,
            Order::Grouped { rounds } => own(rounds),
        };
        let each = match self.fixed {
            Some(count) if self.plan.order == Order::Interleaved => own(count),
            Some(count) => count.into(),
            None if self.spent_seconds == 0.0 => return None,
            None => {
                let fit = self.plan.count.seconds? * measured as f64 / self.spent_seconds;
                (fit as u64).clamp(self.least.into(), self.plan.count.most.into())
            }
        };
        Some((each * rounds * conditions).max(measured))
    }

    /// This shard's first block, and the distance between its blocks.
    fn stride(&self) -> (u32, u32) {
        self.plan.shard.map_or((0, 1), |shard| (shard.index - 1, shard.of))
    }

    /// This shard's blocks or rounds below `end`.
    fn own_blocks(&self, end: u32) -> impl Iterator<Item = u32> + use<> {
        let (first, stride) = self.stride();
        (first..end).step_by(stride as usize)
    }

    /// The untimed checks that these conditions lack, or else the next pass of their warm-ups.
    fn preparation(&self, conditions: impl Iterator<Item = usize>, block: u32) -> Vec<Step> {
        let checks = &self.plan.checks;
        let owed = |condition: usize| {
            let tally = &self.tallies[condition];
            let is_set_up = self.plan.order == Order::Interleaved || self.turn == Some((block, condition));
            let warmups = if is_set_up { tally.fresh_warmups } else { 0 };
            match () {
                () if tally.failed => None,
                () if (checks.output || checks.validate_only) && tally.checks == 0 => Some((0, condition)),
                () => {
                    (warmups < self.plan.warmups && !checks.validate_only).then_some((warmups + 1, condition))
                }
            }
        };
        let owed: Vec<_> = conditions.filter_map(owed).collect();
        let Some(pass) = owed.iter().map(|&(pass, _)| pass).min() else { return Vec::new() };
        let phase = if pass == 0 { Phase::Check } else { Phase::Warmup };
        let due = owed.into_iter().filter(|&(own, _)| own == pass);
        due.map(|(_, condition)| vec![self.planned(condition, phase, block)]).collect()
    }

    fn next_block(&self, launches: &[Launch]) -> Vec<Step> {
        let (first, stride) = self.stride();
        let Some(front) = self.front else {
            let is_empty = self.fixed.is_some_and(|count| first >= count);
            return self.block(first, |_| !is_empty);
        };
        let in_front = |condition: usize| self.tallies[condition].in_block(front).launches > 0;
        let owed = self.own_blocks(self.fixed.unwrap_or(self.least)).size_hint().0 as u32;
        let is_short = |condition: usize| self.tallies[condition].measured < owed;
        let drops_rows = self.fixed.is_none() && self.plan.count.until_answered;

        // A session may have ended between two units of one block.
        let unbegun: Vec<_> =
            self.units.iter().filter(|unit| !unit.iter().any(|&it| in_front(it))).flatten().collect();
        if !unbegun.is_empty() {
            let mut is_due = vec![false; self.tallies.len()];
            unbegun
                .into_iter()
                .for_each(|&it| is_due[it] = is_short(it) || self.fixed.is_none() && !drops_rows);
            let rest = self.block(front, |condition| is_due[condition]);
            if !rest.is_empty() {
                return rest;
            }
        }

        let (next, blocks) = (front + stride, front + 1);
        let owing = self.block(next, is_short);
        if !owing.is_empty() || self.fixed.is_some() || blocks >= self.plan.count.most {
            return owing;
        }
        let budget = self.plan.count.seconds.unwrap_or_default() * self.tallies.len() as f64;
        // An even count balances the order of a pair.
        let is_even = blocks % 2 == 0 || blocks == self.least;
        let is_spent = is_even && stopping::is_spent(self.spent_seconds, blocks, budget);
        if is_spent && !stopping::may_stretch(&self.plan, self.spent_seconds, budget) {
            return Vec::new();
        }
        if is_spent || drops_rows && stopping::is_look(&self.plan, blocks, self.least) {
            return self.block_of_unanswered(next, launches, is_spent);
        }
        self.block(next, |condition| !drops_rows || in_front(condition))
    }

    fn block_of_unanswered(&self, block: u32, launches: &[Launch], is_spent: bool) -> Vec<Step> {
        let mut wanted = vec![false; self.tallies.len()];
        let unanswered = stopping::unanswered(&self.plan, launches, &self.tallies, is_spent);
        self.launched_as.iter().zip(unanswered).for_each(|(&leader, is_open)| wanted[leader] |= is_open);
        self.block(block, |condition| wanted[condition])
    }

    /// A step for each unit that has wanted conditions. A unit's baseline goes with any of the others.
    fn block(&self, block: u32, is_wanted: impl Fn(usize) -> bool) -> Vec<Step> {
        // Each shard's own blocks are balanced, so the place in the order is not the block's number.
        let (seed, nth) = (self.plan.seed, block / self.stride().1);
        let step = |unit: usize| {
            let live = || self.units[unit].iter().copied().filter(|&member| !self.tallies[member].failed);
            let needs_baseline = !self.plan.running.samples_from_output && live().any(&is_wanted);
            let due: Vec<_> =
                live().filter(|&it| is_wanted(it) || needs_baseline && it == self.units[unit][0]).collect();
            let order = balanced_order(seed, Draw::Members { unit }, due.len(), nth);
            order.into_iter().map(|at| self.planned(due[at], Phase::Measured, block)).collect::<Step>()
        };
        let units = balanced_order(seed, Draw::Units, self.units.len(), nth);
        units.into_iter().map(step).filter(|step| !step.is_empty()).collect()
    }

    fn next_in_rounds(&self, rounds: u32, launches: &[Launch]) -> Option<Step> {
        let step = |round, condition| {
            let owed = self
                .is_due_in_round(condition, round, launches)
                .then(|| self.preparation([condition].into_iter(), round))?;
            let measured = || {
                (!self.plan.checks.validate_only)
                    .then(|| vec![self.planned(condition, Phase::Measured, round)])
            };
            owed.into_iter().next().or_else(measured)
        };
        let current = self.turn.and_then(|(round, condition)| step(round, condition));
        current.or_else(|| {
            let mut open_rounds = self.own_blocks(rounds).filter(|&round| Some(round) >= self.front);
            open_rounds.find_map(|round| self.order_of_round(rounds, round).find_map(|it| step(round, it)))
        })
    }

    fn order_of_round(&self, rounds: u32, round: u32) -> impl Iterator<Item = usize> {
        let (all, is_launched) = (self.tallies.len(), |condition: &usize| self.has_own_launches(*condition));
        if rounds == 1 {
            // Those before the latest are done, so a large grid is not searched from its start each time.
            let latest = self.turn.map_or(0, |(_, condition)| condition);
            return Either::Left((latest..all).chain(0..latest).filter(is_launched));
        }
        let launched: Vec<_> = (0..all).filter(is_launched).collect();
        let order = balanced_order(self.plan.seed, Draw::Units, launched.len(), round / self.stride().1);
        Either::Right(order.into_iter().map(move |at| launched[at]))
    }

    fn is_due_in_round(&self, condition: usize, round: u32, launches: &[Launch]) -> bool {
        let (tally, count) = (&self.tallies[condition], self.plan.count);
        let InBlock { launches: done, spent_seconds, .. } = tally.in_block(round);
        if tally.failed || tally.latest.is_some_and(|latest| latest.block > round) {
            return false;
        }
        if let Some(&fixed) =
            self.own_counts.get(&condition).filter(|_| count.precision.is_none()).or(self.fixed.as_ref())
        {
            return done < fixed;
        }
        // More launches do not narrow an unpaired change, so only a lone condition stops on width.
        let is_answered = || {
            let is_look = count.until_answered
                && self.tallies.len() == 1
                && stopping::is_look(&self.plan, done, self.least);
            is_look && !stopping::unanswered(&self.plan, launches, &self.tallies, false)[0]
        };
        let budget = count.seconds.unwrap_or_default();
        done < self.least
            || done < count.most && !stopping::is_spent(spent_seconds, done, budget) && !is_answered()
    }

    /// Whether some live condition has yet to be measured in the block or round of `last`, where its
    /// partners have been.
    fn splits_a_block(&self, last: &Launch, partners: &[usize], launches: &[Launch]) -> bool {
        partners.iter().any(|&condition| match self.plan.order {
            Order::Interleaved => {
                let tally = &self.tallies[condition];
                let was_active = last.block < self.stride().1
                    || tally.latest.is_some_and(|it| it.block + self.stride().1 == last.block);
                !tally.failed && tally.in_block(last.block).launches == 0 && was_active
            }
            Order::Grouped { .. } => self.is_due_in_round(condition, last.block, launches),
        })
    }
}

/// Whether a resume would have nothing to launch.
pub fn is_finished(evidence: &Evidence) -> bool {
    let (config, launches) = (&evidence.config, &evidence.launches);
    if fixed_count(config).is_none()
        && evidence.sessions.last().is_some_and(|it| it.ending == Some(Ending::Complete))
    {
        return true;
    }
    let mut scheduler = Scheduler::new(config, launches, 0);
    scheduler.plan.warmups = 0;
    scheduler.next(launches).is_empty()
}

/// How many launches a resume keeps: all but a last block that is incomplete, or whose failure
/// stopped the campaign.
pub fn intact_launches(evidence: &Evidence) -> usize {
    let plan = &evidence.config.plan;
    let stopper =
        evidence.launches.iter().position(|launch| launch.outcome.is_failure() && !plan.running.keep_going);
    let launches = &evidence.launches[..stopper.unwrap_or(evidence.launches.len())];
    let is_paired = |last: &&Launch| match plan.order {
        Order::Interleaved => last.phase == Phase::Measured,
        // One round pairs nothing, so it can go on from any launch.
        Order::Grouped { rounds } => rounds > 1,
    };
    let Some(last) = launches.last().filter(is_paired) else { return launches.len() };
    let scheduler = Scheduler::new(&evidence.config, launches, 0);
    let mut partners: Vec<usize> = match scheduler.units.iter().find(|unit| unit.contains(&last.condition)) {
        Some(unit) if plan.order == Order::Interleaved && !plan.running.samples_from_output => unit.clone(),
        _ => (0..plan.conditions.len()).collect(),
    };
    if !scheduler.splits_a_block(last, &partners, launches) {
        return launches.len();
    }
    partners.sort_unstable();
    let in_block = |it: &Launch| {
        it.phase == Phase::Measured && it.block == last.block && partners.binary_search(&it.condition).is_ok()
    };
    launches.iter().position(in_block).unwrap_or(launches.len())
}
