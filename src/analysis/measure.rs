//! Two rows' readings in; their ratio and its interval out, before any verdict.

use super::blocks::{Block, level};
use super::interference::without_waits;
use super::metrics::Reading;
use super::rule::Rule;
use super::{ALPHA, Interval};
use crate::stats::constants::LEAST_SAMPLES;
use crate::stats::{self, Shift};
use itertools::Itertools;

/// What stands in for a baseline of zero. Any worsening from it is past every limit, yet finite.
const NEAR_ZERO: f64 = 1e-200;

/// A comparison before it is judged.
pub(super) struct Measure {
    /// Where some value is not positive, this is 1 plus the difference as a share of the baseline.
    pub ratio: Shift,
    /// The change in mean cost, where it departs from `ratio`.
    pub mean: Option<Shift>,
    /// Whether the interval is from the samples within launches, as the launches are too few.
    pub from_samples: bool,
    pub blocks: usize,
    pub difference: f64,
    pub difference_interval: Option<Interval>,
}

/// `blocks` is not empty. Only launches of `one_group` can have taken turns in lockstep.
pub(super) fn paired_ratio(blocks: &[Block], one_group: bool, rule: Rule, alpha: f64) -> Shift {
    if blocks.iter().all(|block| all_positive(block.baseline) && all_positive(block.candidate)) {
        let log_ratios = blocks.iter().map(|block| block.log_ratio(one_group));
        return rule.widen(stats::paired_shift(log_ratios, alpha)).map(f64::exp);
    }
    let baseline = stats::median(blocks.iter().map(|block| level(block.baseline)));
    let differences = stats::paired_shift(blocks.iter().map(Block::difference), alpha);
    rule.widen(relative(differences, baseline)).map(|share| 1.0 + share)
}

/// Neither side is empty. `is_time` says that the values are wall times, which include waits.
/// The interval is not widened here, since the allowance for drift takes the place of that.
pub(super) fn unpaired(sides: [&[Reading]; 2], is_time: bool, alpha: f64) -> Measure {
    let [baseline, candidate] = sides;
    let ratio_of = |values: [Vec<f64>; 2]| {
        if all_positive(baseline) && all_positive(candidate) {
            let [old, new] = values.map(|side| side.into_iter().map(f64::ln).collect_vec());
            return stats::unpaired_shift(&old, &new, alpha).map(f64::exp);
        }
        relative(stats::unpaired_shift(&values[0], &values[1], alpha), level(baseline))
            .map(|share| 1.0 + share)
    };
    let values = |side: &[Reading]| side.iter().map(|reading| reading.value).collect_vec();
    let mut ratio = ratio_of(sides.map(values));
    // With no pairs to check it against, taking out the waits for a CPU can only add doubt.
    if is_time && let [Some(old), Some(new)] = sides.map(without_waits) {
        ratio = ratio.spanning(ratio_of([values(&old), values(&new)]).interval);
    }
    // Many launches on one side cannot make up for too few on the other.
    let blocks = baseline.len().min(candidate.len());
    ratio.interval = ratio.interval.filter(|_| blocks >= stats::least_pairs(ALPHA));
    let sampled = |side: &[Reading]| side.iter().map(|it| it.samples.len()).sum::<usize>() >= LEAST_SAMPLES;
    let several_each = sides.iter().any(|side| side.iter().any(|reading| reading.samples.len() > 1));
    let from_samples = ratio.interval.is_none() && several_each && sides.into_iter().all(sampled);
    if from_samples {
        // Samples say nothing of how launches differ, so the interval also spans every two launches.
        let [old, new] = sides.map(|side| stats::sorted(values(side)));
        let between = |old: f64, new: f64| ratio_of([vec![old], vec![new]]).estimate;
        let launches = (between(old[old.len() - 1], new[0]), between(old[0], new[new.len() - 1]));
        let samples = sides.map(|side| side.iter().flat_map(|it| it.samples).copied().collect());
        ratio.interval = ratio_of(samples).spanning(Some(launches)).interval;
    }
    Measure {
        ratio,
        mean: None,
        from_samples: from_samples && ratio.interval.is_some(),
        blocks,
        difference: level(candidate) - level(baseline),
        difference_interval: None,
    }
}

pub(super) fn all_positive(readings: &[Reading]) -> bool {
    readings.iter().all(|reading| reading.value > 0.0 && reading.samples.iter().all(|sample| *sample > 0.0))
}

/// Zero has no logarithm, so such data is compared by difference, as a share of the baseline.
fn relative(difference: Shift, baseline: f64) -> Shift {
    difference.map(|it| it / baseline.abs().max(NEAR_ZERO))
}
