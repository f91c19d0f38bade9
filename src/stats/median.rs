//! Launches in, an interval for the median of their medians out.

use super::ranks::sign_rank;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::beta::beta_reg;
use std::collections::BTreeMap;

/// The sign test's interval, between two order statistics. It contains the percentile bootstrap's
/// interval of the same values, so launches of one sample need no other.
pub fn median_interval(sorted: &[f64], alpha: f64) -> Option<(f64, f64)> {
    let rank = sign_rank(sorted.len(), alpha)?;
    Some((sorted[rank], sorted[sorted.len() - 1 - rank]))
}

/// The percentile interval of the hierarchical bootstrap, from each launch's sorted samples.
///
/// A resample's median is an order statistic with a known distribution. So drawing a launch and
/// resampling it is one draw from a weighted list of all samples, and the median of such draws is
/// an order statistic again. This gives the limit of endless resamples without drawing any.
pub fn bootstrap_interval(launches: &[Vec<f64>], alpha: f64) -> (f64, f64) {
    let mut tables = BTreeMap::new();
    let mut weighted = Vec::new();
    for samples in launches {
        let weights = tables.entry(samples.len()).or_insert_with(|| median_weights(samples.len()));
        weighted.extend(weights.iter().map(|&(rank, weight)| (samples[rank], weight)));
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

/// The chance that each rank is a resample's median, for ranks within five deviations of the middle.
fn median_weights(count: usize) -> Vec<(usize, f64)> {
    let reach = (2.5 * (count as f64).sqrt()) as usize + 1;
    let first = (count / 2).saturating_sub(reach);
    let below = |rank: usize| median_below(count, rank as f64 / count as f64);
    (first..count - first).map(|rank| (rank, below(rank + 1) - below(rank))).collect()
}

/// The chance that the median of `count` draws falls in the lowest `share` of their distribution.
fn median_below(count: usize, share: f64) -> f64 {
    let shape = (count + 1) as f64 / 2.0;
    // The beta function's continued fraction converges slowly where the normal curve is as good.
    if count > 1000 {
        return Normal::standard().cdf((share - 0.5) * (8.0 * shape + 4.0).sqrt());
    }
    beta_reg(shape, shape, share)
}
