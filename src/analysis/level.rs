//! A plan in; the confidence level of its intervals, and the counts at which to look at them, out.

use super::ALPHA;
use crate::record::{Order, Plan};
use crate::stats;
use crate::stats::constants::{FIRST_LOOK, SEQUENTIAL_SHARE};

/// The first count after `blocks` at which a scheduler may stop on what it sees: 10, 16, 24, 36
/// and so on. Each is even, which balances the order of a pair.
pub fn next_look(blocks: u32) -> u32 {
    let mut look = FIRST_LOOK;
    while look <= blocks && look < u32::MAX / 2 {
        look = (look + look / 2).next_multiple_of(2);
    }
    look
}

/// The fewest blocks that give every comparison of the plan an interval.
pub fn fewest_blocks(plan: &Plan) -> u32 {
    let comparisons = plan.conditions.len() - plan.groups().len();
    stats::least_pairs(table_alpha(plan) / comparisons.max(1) as f64) as u32
}

/// The chance that any interval of a table misses at one look. It is smaller where a gate may stop
/// the run on what it sees, so that [`ALPHA`] holds over all the looks together.
pub(super) fn table_alpha(plan: &Plan) -> f64 {
    let count = plan.count;
    let open = count.least.max(FIRST_LOOK) < count.most && count.seconds.is_some();
    let sequential = open && plan.order == Order::Interleaved && !plan.judging.fail_above.is_empty();
    if sequential { ALPHA * SEQUENTIAL_SHARE } else { ALPHA }
}
