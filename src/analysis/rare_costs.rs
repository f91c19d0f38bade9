//! Two rows' readings in; the change in their mean cost out, where the medians hide it.
//!
//! A median does not see a stall in one launch of 25, nor a cost that a kernel pays in one sample
//! of five. A mean sees those, but it also sees every burst of a neighbour. Such bursts fall on both
//! sides of a block alike, so only costs that fall mostly on one side count.

use super::blocks::Block;
use super::metrics::Reading;
use crate::record::{Disturbance, Metric};
use crate::stats::constants::{
    BEYOND_DOUBT, LEAST_SURPLUS, LEAST_SURPLUS_LAUNCHES, MEAN_ALPHA, NOTABLE, ONE_SIDED, OTHER_WORK,
    STALLED_MEAN, STALLS,
};
use crate::stats::{self, Shift};
use itertools::Itertools;

/// The ratio of mean costs over paired blocks, where it departs from the `typical` ratio.
pub(super) fn paired(blocks: &[Block], typical: f64, margin: f64, alpha: f64) -> Option<Shift> {
    let costs = costs(blocks);
    let departs = is_one_sided(&costs, typical)
        || stats::ratio_of_means(&costs, BEYOND_DOUBT).rules_out(typical, margin);
    let mut mean = departs.then(|| stats::ratio_of_means(&costs, alpha.min(MEAN_ALPHA)))?;
    mean.interval = mean.interval.filter(|_| costs.len() >= stats::least_pairs(super::ALPHA));
    Some(mean)
}

/// Without pairs a neighbour's bursts may fall on one side only, so the ratio has no interval.
pub(super) fn unpaired(baseline: &[Reading], candidate: &[Reading], typical: f64) -> Option<Shift> {
    let estimate = mean(candidate) / mean(baseline);
    ((estimate / typical).ln().abs() > NOTABLE).then_some(Shift { estimate, interval: None })
}

/// The mean cost of the baseline and of the candidate in each block, but for the blocks in which the
/// hypervisor took most of a launch's time.
pub(super) fn costs(blocks: &[Block]) -> Vec<[f64; 2]> {
    let mostly_stolen = |reading: &Reading| mostly_lost(reading, |it| it.steal_seconds);
    let sides = blocks.iter().map(|block| [block.baseline, block.candidate]);
    sides.filter(|sides| !sides.iter().copied().flatten().any(mostly_stolen)).map(|it| it.map(mean)).collect()
}

fn mostly_lost(Reading { launch, .. }: &Reading, seconds: fn(&Disturbance) -> Option<f64>) -> bool {
    let lost = launch.disturbance.as_deref().and_then(seconds);
    lost.zip(launch.metrics.get(Metric::WallClock)).is_some_and(|(lost, wall)| lost > wall / 2.0)
}

/// Whether the candidate stalls again and again, far beyond the baseline's worst launches. This counts
/// launches rather than blocks, so it holds in any order. One burst of a neighbour can cover several
/// launches in a row, so those count once.
pub(super) fn stalls([baseline, candidate]: [&[Reading]; 2], typical: f64, mean_ratio: f64) -> bool {
    let own_costs = |side: &[Reading]| {
        let lost =
            |it: &Disturbance| Some(it.steal_seconds.unwrap_or(0.0) + it.waiting_seconds.unwrap_or(0.0));
        side.chunks(1).filter(|it| !mostly_lost(&it[0], lost)).map(mean).collect_vec()
    };
    let costs = own_costs(candidate);
    let stalls_past = |worst: f64| {
        let stalled = costs.iter().map(|&cost| cost > OTHER_WORK * typical * worst);
        stalled.dedup().filter(|&stalled| stalled).count()
    };
    let worst = stats::sorted(own_costs(baseline)).into_iter().rev();
    mean_ratio > STALLED_MEAN * typical && worst.zip(STALLS).any(|(worst, least)| stalls_past(worst) >= least)
}

/// Whether the costs that the `typical` ratio leaves unexplained are large, and mostly on one side.
pub(super) fn is_one_sided(costs: &[[f64; 2]], typical: f64) -> bool {
    let (mut above, mut below, mut expected) = (0.0, 0.0, 0.0);
    for [baseline, candidate] in costs {
        let surplus = candidate - typical * baseline;
        (above, below) = (above + surplus.max(0.0), below - surplus.min(0.0));
        expected += typical * baseline;
    }
    let least = LEAST_SURPLUS.max(LEAST_SURPLUS_LAUNCHES / costs.len() as f64);
    let smaller = expected.min(expected + above - below);
    (above - below).abs() > least * smaller && above.max(below) > ONE_SIDED * above.min(below)
}

/// Each launch weighs the same, however many samples it took.
fn mean(readings: &[Reading]) -> f64 {
    let of_launch = |reading: &Reading| match reading.samples {
        [] => reading.value,
        samples => samples.iter().sum::<f64>() / samples.len() as f64,
    };
    readings.iter().map(of_launch).sum::<f64>() / readings.len() as f64
}
