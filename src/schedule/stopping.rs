//! When a comparison has had enough blocks.
//!
//! Without a gate it looks only at the width of an interval, never at whether the interval excludes
//! anything: stopping at the first significant look would make false verdicts far more common.

use super::tally::Tally;
use crate::analysis::{self, Standing};
use crate::record::{Config, Launch, Order, Plan};
use crate::stats::constants::{
    FLOOR_BLOCKS, FLOOR_SECONDS, SHARE_OF_CHANGE, SHARE_OF_MARGIN, STRETCH_FOR_RARE_COSTS,
};

/// The measured launches of each condition (in each round), where no clock decides that.
pub fn fixed_count(Config { plan, schedule, .. }: &Config) -> Option<u32> {
    let settled = schedule.as_ref().map(|schedule| schedule.launches).filter(|&launches| launches > 0);
    match plan.count.seconds {
        _ if plan.count.precision.is_some() => None,
        None => settled.or_else(|| Some(least_count(plan))),
        // Version 0.1 settled the count from the warm-up.
        Some(_) => settled.filter(|_| plan.order == Order::Interleaved),
    }
}

/// Many comparisons need more blocks before each has an interval at all. They get two to spare.
pub fn least_count(plan: &Plan) -> u32 {
    let is_many = plan.order == Order::Interleaved && plan.conditions.len() > plan.groups().len() + 1;
    let for_intervals = if is_many { analysis::fewest_blocks(plan) + 2 } else { 0 };
    plan.count.least.max(for_intervals).min(plan.count.most)
}

fn is_gated(plan: &Plan) -> bool {
    !plan.judging.fail_above.is_empty()
}

/// Whether the intervals are looked at after so many blocks. A gate's level allows for the looks
/// that [`analysis::next_look`] names. A look at the width alone costs no level, so those come each
/// time that the count has grown by about a sixth.
pub fn is_look(plan: &Plan, blocks: u32, least: u32) -> bool {
    match is_gated(plan) {
        true => analysis::next_look(blocks - 1) == blocks,
        false => blocks == least || blocks.is_multiple_of(1 << blocks.ilog2().saturating_sub(2).max(1)),
    }
}

/// Whether one more block would not fit in the budget, given what the last `blocks` have cost.
pub fn is_spent(spent_seconds: f64, blocks: u32, budget_seconds: f64) -> bool {
    spent_seconds * f64::from(blocks + 1) > budget_seconds * f64::from(blocks)
}

/// For each condition, whether it is in a comparison that needs more blocks. Once the budget
/// `is_spent`, only a suspicion of rare costs is a reason.
pub fn unanswered(plan: &Plan, launches: &[Launch], tallies: &[Tally], is_spent: bool) -> Vec<bool> {
    let mut wanted = vec![false; tallies.len()];
    for standing in analysis::standings(plan, launches) {
        let rows = || standing.conditions.iter().map(|&row| &tallies[row]);
        let blocks = rows().map(|row| row.measured).min().unwrap_or_default();
        let seconds = rows().map(|row| row.spent_seconds).sum::<f64>() / rows().count() as f64;
        let budget = plan.count.seconds.unwrap_or_default();
        let is_open = match is_spent {
            true => standing.rare_costs && seconds < STRETCH_FOR_RARE_COSTS * budget,
            false => standing.rare_costs || !is_answered(plan, &standing, blocks, seconds),
        };
        standing.conditions.iter().for_each(|&row| wanted[row] |= is_open);
    }
    wanted
}

/// Whether the budget may be stretched at all. One that the user gave without a gate holds.
pub fn may_stretch(plan: &Plan, spent_seconds: f64, budget_seconds: f64) -> bool {
    plan.count.until_answered
        && plan.count.precision.is_none()
        && spent_seconds < STRETCH_FOR_RARE_COSTS * budget_seconds
}

fn is_answered(plan: &Plan, standing: &Standing, blocks: u32, seconds: f64) -> bool {
    let is_within = |limit: f64| standing.reach.is_some_and(|reach| reach <= limit);
    match (plan.count.precision, standing.decided) {
        (Some(precision), decided) => is_within(precision) && decided != Some(false),
        (None, Some(decided)) => decided,
        (None, None) => {
            let is_narrow =
                is_within((SHARE_OF_MARGIN * plan.judging.margin).max(SHARE_OF_CHANGE * standing.change));
            // One noisy comparison does not get the time that the others left.
            is_narrow && (blocks >= FLOOR_BLOCKS || seconds >= FLOOR_SECONDS)
                || Some(seconds) >= plan.count.seconds
        }
    }
}
