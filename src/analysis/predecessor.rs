//! Interleaved launches in; the conditions whose time depends on what ran before them out.
//!
//! Such conditions share state, as two builds share a cache, and their ratio measures the order.

use super::comparison::Column;
use super::metrics::Reading;
use super::{Caveat, Comparison, Report};
use crate::record::{Launch, TIME};
use crate::stats;
use crate::stats::constants::{
    COLD_CACHE_SECONDS, NOTABLE, SHARED_STATE_ALPHA, SLOW_SHARES, SPOILING_SHARE, WIDE_GAP,
};
use itertools::Itertools;

/// A row's times after one condition, against its times after any other.
struct Split {
    row: usize,
    after: usize,
    ratio: f64,
    /// The p-value of the Mann-Whitney test.
    chance: f64,
    /// Where the two are wholly apart, the chance that a program with two modes falls so.
    coincidence: Option<f64>,
}

/// Withholds the verdicts of each pair whose ratio the dependence could account for much of.
pub(super) fn withhold(report: &mut Report, time: &Column, launches: &[Launch]) {
    // With two rows, following one is the same test as not following the other.
    let tests_of = |rows: usize| if rows == 2 { 2 } else { rows * rows.min(report.campaigns[0].launches) };
    let compared = || report.groups.iter().filter(|group| group.baseline.is_some());
    let tests = compared().map(|group| tests_of(group.rows.len())).sum::<usize>() as f64;
    let mut dependent: Vec<Option<Split>> = report.rows.iter().map(|_| None).collect();
    for group in compared() {
        let strongest = |&row: &usize| {
            let peer = |other: usize| report.rows[other].group == report.rows[row].group;
            splits(row, &time.readings[row], launches, peer)
                .into_iter()
                .min_by(|a, b| a.chance.total_cmp(&b.chance))
        };
        let splits: Vec<Split> = group.rows.iter().filter_map(strongest).collect();
        // Ranks alone cannot reach the level in ten blocks, though the times be a hundredfold apart.
        let coincidence: f64 =
            splits.iter().filter_map(|split| split.coincidence).k_smallest_by(2, f64::total_cmp).product();
        for split in splits {
            if split.chance * tests < SHARED_STATE_ALPHA / 2.0
                || (split.coincidence.is_some() && coincidence * tests < 2.0 * SHARED_STATE_ALPHA)
            {
                let row = split.row;
                dependent[row] = Some(split);
            }
        }
    }
    let spoiled_by = |comparison: &Comparison| {
        let ratio = report.comparison(comparison.candidate, TIME)?.ratio?;
        let mut splits =
            [comparison.candidate, comparison.baseline].into_iter().flat_map(|row| &dependent[row]);
        let split = splits.find(|split| split.ratio.ln().abs() > SPOILING_SHARE * ratio.ln().abs())?;
        let [name, after] = [split.row, split.after].map(|row| report.rows[row].condition.name.clone());
        Some(Caveat::DependsOnPredecessor { name, after, change: split.ratio - 1.0 })
    };
    let caveats: Vec<_> = report.comparisons.iter().map(spoiled_by).collect();
    for (comparison, caveat) in report.comparisons.iter_mut().zip(caveats) {
        let Some(caveat) = caveat else { continue };
        comparison.withhold(caveat);
    }
}

fn splits(row: usize, readings: &[Reading], launches: &[Launch], peer: impl Fn(usize) -> bool) -> Vec<Split> {
    let with_predecessor = |reading: &Reading| {
        let before = &launches[reading.position.checked_sub(1)?];
        (before.session == reading.launch.session).then_some((before.condition, reading.value))
    };
    let mut times: Vec<(usize, f64)> = readings.iter().filter_map(with_predecessor).collect();
    times.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    let least_seconds =
        if readings.iter().all(|reading| reading.samples.is_empty()) { COLD_CACHE_SECONDS } else { 0.0 };
    let split = |after: usize| {
        let side =
            |wanted: bool| times.iter().filter(|it| (it.0 == after) == wanted).map(|it| it.1).collect_vec();
        let (following, others) = (side(true), side(false));
        if following.len().min(others.len()) < 2 {
            return None;
        }
        let (with, without) = (stats::quantile(&following, 0.5), stats::quantile(&others, 0.5));
        let large =
            (with / without).max(without / with) > 1.0 + NOTABLE && (with - without).abs() > least_seconds;
        // Shared state makes a program fast after itself, and slow after its rival.
        let (fast, slow) = if after == row { (&following, &others) } else { (&others, &following) };
        let chance = large.then(|| stats::rank_sum_chance(&following, &others))?;
        Some(Split { row, after, ratio: with / without, chance, coincidence: coincidence(fast, slow) })
    };
    // The row itself comes last, so that a rival is named where both tell the same story.
    let predecessors = times.iter().map(|it| it.0).sorted_unstable_by_key(|&it| (it == row, it)).dedup();
    predecessors.filter(|&other| peer(other)).filter_map(split).collect()
}

/// Where a wide gap parts sorted `fast` from sorted `slow`: the chance of just that pattern from a
/// program that is slow at random, whether half of the time or now and then.
fn coincidence(fast: &[f64], slow: &[f64]) -> Option<f64> {
    let gap = slow[0] / fast[fast.len() - 1];
    let spread = |side: &[f64]| stats::quantile(side, 0.75) / stats::quantile(side, 0.25);
    let chance = |share: f64| share.powi(slow.len() as i32) * (1.0 - share).powi(fast.len() as i32);
    (gap > WIDE_GAP && gap > spread(fast).max(spread(slow)).powi(2))
        .then(|| chance(SLOW_SHARES[0]).max(chance(SLOW_SHARES[1])))
}
