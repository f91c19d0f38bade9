//! Two rows' readings in; their complete blocks, and the value of each, out.

use super::metrics::Reading;
use crate::stats;
use itertools::{EitherOrBoth, Itertools};

/// Each side's launches in one block: one, or several where the block is a round.
pub(super) struct Block<'r, 'a> {
    pub baseline: &'r [Reading<'a>],
    pub candidate: &'r [Reading<'a>],
}

/// The blocks that both sides have, in order of their numbers.
pub(super) fn complete<'r, 'a>(
    baseline: &'r [Reading<'a>],
    candidate: &'r [Reading<'a>],
) -> Vec<Block<'r, 'a>> {
    let number = |launches: &[Reading]| launches[0].launch.block;
    // Merged shards hold their blocks out of order.
    let blocks = |side: &'r [Reading<'a>]| {
        side.chunk_by(|a, b| a.launch.block == b.launch.block).sorted_by_key(|launches| number(launches))
    };
    blocks(baseline)
        .merge_join_by(blocks(candidate), |a, b| number(a).cmp(&number(b)))
        .filter_map(EitherOrBoth::both)
        .map(|(baseline, candidate)| Block { baseline, candidate })
        .collect()
}

impl Block<'_, '_> {
    /// The block's value, from positive readings. Only launches of one group can have taken turns.
    pub fn log_ratio(&self, one_group: bool) -> f64 {
        match (self.baseline, self.candidate) {
            ([baseline], [candidate]) if one_group && took_turns(baseline) && took_turns(candidate) => {
                stats::median(
                    baseline.samples.iter().zip(candidate.samples).map(|(old, new)| (new / old).ln()),
                )
            }
            (baseline, candidate) => (level(candidate) / level(baseline)).ln(),
        }
    }

    pub fn difference(&self) -> f64 {
        level(self.candidate) - level(self.baseline)
    }
}

fn took_turns(reading: &Reading) -> bool {
    !reading.samples.is_empty() && reading.launch.kernel.as_ref().is_some_and(|run| run.lockstep)
}

/// The median of some readings.
pub(super) fn level(readings: &[Reading]) -> f64 {
    match readings {
        [only] => only.value,
        several => stats::median(several.iter().map(|reading| reading.value)),
    }
}
