//! A report's comparisons in; their geometric mean over the suite, and its interval, out.

use super::{Comparison, GeometricMean, Interval, Report, gather};
use crate::record::GEOMEAN;
use crate::stats;

/// `alpha` is the chance that any of the means' intervals misses.
pub(super) fn geometric_means(report: &Report, alpha: f64) -> Vec<GeometricMean> {
    let headline = report.comparisons.iter().filter(|comparison| comparison.metric == report.headline().name);
    let positive = headline.filter(|comparison| comparison.ratio.is_some_and(|ratio| ratio > 0.0));
    let series = |row: usize| match report.is_old_against_new() {
        true => report.rows[row].label.clone(),
        false => report.campaigns[0].config.plan.series_label(&report.rows[row].condition, |_| true),
    };
    let mut suites = gather(positive.map(|it| ([it.baseline, it.candidate].map(series), it)));
    let always = report.is_old_against_new() || report.judging.fail_above.contains_key(GEOMEAN);
    suites.retain(|_, comparisons| always || comparisons.len() > 1);
    let alpha = alpha / suites.len() as f64;
    let mean = |([baseline, candidate], comparisons): ([String; 2], Vec<&Comparison>)| {
        let logs = comparisons.iter().map(|it| it.judged.ratio.ln());
        let ratio = (logs.sum::<f64>() / comparisons.len() as f64).exp();
        let low = reach(&comparisons, alpha, |it| it.low);
        let reaches = low.zip(reach(&comparisons, alpha, |it| it.high));
        let interval = |at: usize| reaches.map(|(low, high)| (ratio / low[at], ratio * high[at]).into());
        GeometricMean {
            baseline,
            candidate,
            ratio,
            interval: interval(1),
            level: 1.0 - alpha,
            rows: comparisons.len(),
            measured: interval(0),
        }
    };
    suites.into_iter().map(mean).collect()
}

/// How far one bound of the mean lies from it, as a factor: without the rows' allowances, and with
/// them. The rows' errors are independent, so they add in squares and partly cancel. Their
/// allowances add in full, since a machine's drift moves every row the same way.
fn reach(comparisons: &[&Comparison], alpha: f64, bound: fn(Interval) -> f64) -> Option<[f64; 2]> {
    let (mut squares, mut allowances) = (0.0, 0.0);
    for Comparison { judged, level, .. } in comparisons {
        let (measured, shown) = (bound(judged.measured?), bound(judged.interval?));
        let scale = stats::deviations(alpha) / stats::deviations(1.0 - level);
        squares += (scale * (measured / judged.ratio).ln()).powi(2);
        allowances += (shown / measured).ln().abs();
    }
    let factors = [0.0, allowances].map(|more| ((squares.sqrt() + more) / comparisons.len() as f64).exp());
    factors[1].is_finite().then_some(factors)
}
