//! Launches in, an interval for the median of their medians out.

use super::constants::NEGLIGIBLE;
use super::ranks::sign_rank;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::beta_reg;
use statrs::function::factorial::ln_binomial;
use std::collections::BTreeMap;

/// The sign test's interval, between two order statistics. It contains the percentile bootstrap's
/// interval of the same values, so launches of one sample need no other.
pub fn median_interval(sorted: &[f64], alpha: f64) -> Option<(f64, f64)> {
    let rank = sign_rank(sorted.len(), alpha)?;
    Some((sorted[rank], sorted[sorted.len() - 1 - rank]))
}

/// The percentile interval of the hierarchical bootstrap, from each launch's sorted samples.
///
/// A resample's median is the midpoint of two order statistics, whose distribution is known.
/// So drawing a launch and resampling it is one draw from a weighted list, and the median of such
/// draws is an order statistic again. This gives the limit of endless resamples without drawing any.
pub fn bootstrap_interval(launches: &[Vec<f64>], alpha: f64) -> (f64, f64) {
    let mut tables = BTreeMap::new();
    let mut weighted = Vec::new();
    for samples in launches {
        let weights = tables.entry(samples.len()).or_insert_with(|| median_weights(samples.len()));
        weighted.extend(
            weights.iter().map(|&([low, high], weight)| (samples[low].midpoint(samples[high]), weight)),
        );
    }
    weighted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut total = 0.0;
    for (_, weight) in &mut weighted {
        total += *weight;
        *weight = total;
    }
    let percentile = |chance: f64| {
        let at = weighted.partition_point(|&(_, sum)| median_below(launches.len(), sum / total) < chance);
        weighted[at].0
    };
    (percentile(alpha / 2.0), percentile(1.0 - alpha / 2.0))
}

/// The two ranks whose midpoint is a resample's median, with the chance of each such pair. An odd
/// count makes them equal. Only ranks within five deviations of the middle are listed.
fn median_weights(count: usize) -> Vec<([usize; 2], f64)> {
    let reach = (2.5 * (count as f64).sqrt()) as usize + 1;
    let first = (count / 2).saturating_sub(reach);
    let share = |rank: usize| rank as f64 / count as f64;
    if count % 2 == 1 {
        let below = |rank: usize| median_below(count, share(rank));
        return (first..count - first).map(|rank| ([rank; 2], below(rank + 1) - below(rank))).collect();
    }
    // The chance that half of the draws fall below rank `low`, and the other half from `high` on.
    let (half, ways) = ((count / 2) as f64, ln_binomial(count as u64, count as u64 / 2));
    let apart = |low: usize, high: usize| (ways + half * (share(low) * (1.0 - share(high))).ln()).exp();
    let lower_below = |rank: usize| beta_below(half, half + 1.0, share(rank));
    let mut weights = Vec::new();
    for low in first..count - first {
        // The chance that the lower middle draw has this rank, and the upper one `high` or more.
        let from = |high: usize| match high == low {
            true => lower_below(low + 1) - lower_below(low),
            false => apart(low + 1, high) - apart(low, high),
        };
        let highs = (low..count).take_while(|&high| from(high) * count as f64 > NEGLIGIBLE);
        weights.extend(highs.map(|high| ([low, high], from(high) - from(high + 1))));
    }
    weights
}

/// The chance that the median of `count` draws falls in the lowest `share` of their distribution.
fn median_below(count: usize, share: f64) -> f64 {
    let shape = (count + 1) as f64 / 2.0;
    beta_below(shape, shape, share)
}

/// The beta distribution's function, for shapes that are nearly equal.
fn beta_below(a: f64, b: f64, share: f64) -> f64 {
    // The continued fraction converges slowly where the normal curve is as good.
    if a > 500.0 {
        return Normal::standard().cdf((share - a / (a + b)) * 2.0 * (a + b + 1.0).sqrt());
    }
    beta_reg(a, b, share)
}
