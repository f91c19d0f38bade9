//! A plan in; the confidence level of its intervals, and the counts at which to look at them, out.

use super::ALPHA;
use crate::record::Plan;
use crate::stats;

/// The first count after `blocks` at which a scheduler may stop on what it sees: 10, 16, 24, 36
/// and so on. Each is even, which balances the order of a pair.
pub fn next_look(blocks: u32) -> u32 {
    let mut look = 10u32;
    while look <= blocks && look < u32::MAX / 2 {
        look = (look + look / 2).next_multiple_of(2);
    }
    look
}

/// The fewest blocks that give every comparison of the plan an interval.
pub fn fewest_blocks(plan: &Plan) -> u32 {
    let comparisons = plan.conditions.len() - plan.groups().len();
    stats::least_pairs(ALPHA / comparisons.max(1) as f64) as u32
}
