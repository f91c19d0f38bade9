//! Counts in; the null distributions of the sign test and of Wilcoxon's two rank tests out.
//!
//! Each `*_rank` is how many of the ordered values an interval leaves out at either end.

use super::constants::EXACT_PAIRS;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::factorial::ln_binomial;

/// The fewest pairs that give an interval: all of them agree by chance twice in 2^n.
pub fn least_pairs(alpha: f64) -> usize {
    (2.0 / alpha).log2().ceil() as usize
}

/// The fewest values on each of two equal sides that give an interval.
pub fn least_unpaired(alpha: f64) -> usize {
    let mut count = 1;
    while ln_binomial(2 * count, count) < (2.0 / alpha).ln() {
        count += 1;
    }
    count as usize
}

/// How many standard deviations a normal interval reaches on each side.
pub fn deviations(alpha: f64) -> f64 {
    -Normal::standard().inverse_cdf(alpha / 2.0)
}

pub(super) fn sign_rank(count: usize, alpha: f64) -> Option<usize> {
    // Six deviations below the middle, the tail is too small to matter.
    let first = (count / 2).saturating_sub(3 * count.isqrt() + 3);
    let chance = |heads: usize| (ln_binomial(count as u64, heads as u64) - count as f64 * 2f64.ln()).exp();
    Some(first + last_in_tail((first..count).map(chance), alpha)?)
}

pub(super) fn signed_rank(count: usize, alpha: f64) -> Option<usize> {
    let n = count as f64;
    if count > EXACT_PAIRS {
        return normal_rank(n * (n + 1.0) / 4.0, n * (n + 1.0) * (2.0 * n + 1.0) / 24.0, alpha);
    }
    let mut ways = vec![0u64; count * (count + 1) / 4 + 1];
    ways[0] = 1;
    for rank in 1..=count {
        for sum in (rank..ways.len()).rev() {
            ways[sum] += ways[sum - rank];
        }
    }
    let total = n.exp2();
    last_in_tail(ways.iter().map(|&ways| ways as f64 / total), alpha)
}

pub(super) fn rank_sum_rank(left: usize, right: usize, alpha: f64) -> Option<usize> {
    if left * right > EXACT_PAIRS * EXACT_PAIRS {
        let (mean, variance) = rank_sum_moments(left, right);
        return normal_rank(mean, variance, alpha);
    }
    // The coefficients of the Gaussian binomial, built one factor (1 - q^(right+i)) / (1 - q^i) at a time.
    let mut ways = vec![0i128; left * right / 2 + 1];
    ways[0] = 1;
    for step in 1..=left {
        for sum in (right + step..ways.len()).rev() {
            ways[sum] -= ways[sum - right - step];
        }
        for sum in step..ways.len() {
            ways[sum] += ways[sum - step];
        }
    }
    let total = ln_binomial((left + right) as u64, left as u64).exp();
    last_in_tail(ways.iter().map(|&ways| ways as f64 / total), alpha)
}

/// The two-sided chance of sorted samples lying this far apart. The normal curve overstates small
/// chances, and more so under ties, which is the safe side.
pub fn rank_sum_chance(left: &[f64], right: &[f64]) -> f64 {
    let beaten =
        |value: &f64| right.partition_point(|it| it < value) + right.partition_point(|it| it <= value);
    let wins = left.iter().map(beaten).sum::<usize>() as f64 / 2.0;
    let (mean, variance) = rank_sum_moments(left.len(), right.len());
    2.0 * Normal::standard().sf((wins - mean).abs() / variance.sqrt())
}

fn rank_sum_moments(left: usize, right: usize) -> (f64, f64) {
    let pairs = left as f64 * right as f64;
    (pairs / 2.0, pairs * (left + right + 1) as f64 / 12.0)
}

/// The last position at which the chances so far fit within one tail.
fn last_in_tail(chances: impl Iterator<Item = f64>, alpha: f64) -> Option<usize> {
    let tails = chances.scan(0.0, |tail, chance| {
        *tail += chance;
        Some(*tail)
    });
    tails.take_while(|&tail| tail <= alpha / 2.0).count().checked_sub(1)
}

fn normal_rank(mean: f64, variance: f64, alpha: f64) -> Option<usize> {
    let rank = mean - 0.5 - deviations(alpha) * variance.sqrt();
    (rank >= 0.0).then_some(rank as usize)
}
