//! Differences or two samples in; the Hodges-Lehmann estimate of their shift and its interval out.
//!
//! The intervals are closed, which keeps their level under ties. Equal values give a point.

use super::constants::{CORE_AND_TAIL, HEAVY_TAILS, LEAST_TO_ADAPT};
use super::ranks::{rank_sum_rank, signed_rank};
use super::{median_interval, quantile, sorted, sums::Sums};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    pub estimate: f64,
    pub interval: Option<(f64, f64)>,
}

impl Shift {
    /// `rising` must never fall.
    pub fn map(self, rising: impl Fn(f64) -> f64) -> Self {
        let interval = self.interval.map(|(low, high)| (rising(low), rising(high)));
        Self { estimate: rising(self.estimate), interval }
    }

    /// The same estimate, with an interval that also covers `other`. It has none unless both exist.
    pub fn spanning(self, other: Option<(f64, f64)>) -> Self {
        Self { interval: self.interval.zip(other).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))), ..self }
    }

    /// Whether an interval of ratios lies more than the fraction `by` away from `ratio`.
    pub fn rules_out(self, ratio: f64, by: f64) -> bool {
        self.interval.is_some_and(|(low, high)| low > ratio * (1.0 + by) || high * (1.0 + by) < ratio)
    }
}

/// The median of the averages of all pairs of differences, with Wilcoxon's signed-rank interval.
///
/// Where a tight core of quiet blocks lies among wild ones, most of those averages are wild too. The
/// plain median with the sign test's interval is then several times narrower, and is used instead.
/// As in Hogg's adaptive tests, the choice looks only at the sizes of the deviations, not their signs.
pub fn paired_shift(differences: impl IntoIterator<Item = f64>, alpha: f64) -> Shift {
    let values = sorted(differences);
    if values.len() >= LEAST_TO_ADAPT && has_heavy_tails(&values) {
        return Shift { estimate: quantile(&values, 0.5), interval: median_interval(&values, alpha) };
    }
    centre(Sums::within(&values), signed_rank(values.len(), alpha)).map(|sum| sum / 2.0)
}

fn has_heavy_tails(values: &[f64]) -> bool {
    let middle = quantile(values, 0.5);
    let deviations = sorted(values.iter().map(|value| (value - middle).abs()));
    let [core, tail] = CORE_AND_TAIL.map(|share| quantile(&deviations, share));
    core > 0.0 && tail > HEAVY_TAILS * core
}

/// The median of all differences of `candidate` less `baseline`, with the Mann-Whitney interval.
pub fn unpaired_shift(baseline: &[f64], candidate: &[f64], alpha: f64) -> Shift {
    let (rows, columns) = (sorted(candidate.iter().copied()), sorted(baseline.iter().map(|value| -value)));
    centre(Sums::between(&rows, &columns), rank_sum_rank(rows.len(), columns.len(), alpha))
}

fn centre(mut sums: Sums, left_out: Option<usize>) -> Shift {
    let last = sums.count() - 1;
    Shift {
        estimate: sums.select(last / 2).midpoint(sums.select(last.div_ceil(2))),
        interval: left_out.map(|rank| (sums.select(rank), sums.select(last - rank))),
    }
}
