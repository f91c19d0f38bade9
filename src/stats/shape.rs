//! Positive values in; what their median hides out. Each test asks for an effect that is both
//! large and beyond chance, so that it is rare on clean data.

use super::constants::{LEAST_MODE_SHARE, NOTABLE, TREND_DEVIATIONS, mode_distance};
use super::{median, quantile, sorted};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Modes {
    pub low: f64,
    pub high: f64,
    pub high_share: f64,
}

/// Splits the values where that explains most of their variance (Otsu's method), and accepts two
/// modes if the parts lie many of their own deviations apart.
pub fn two_modes(sorted: &[f64]) -> Option<Modes> {
    let count = sorted.len();
    let least = ((count as f64 * LEAST_MODE_SHARE) as usize).max(3);
    if count < 10 || sorted[count - least] < sorted[least - 1] * (1.0 + NOTABLE) {
        return None;
    }
    // Clipping the ends keeps a few stray values from hiding the modes.
    let (floor, ceiling) = (sorted[count / 10], sorted[count - 1 - count / 10]);
    let logs: Vec<f64> = sorted.iter().map(|value| (value.clamp(floor, ceiling) / floor).ln()).collect();
    let total: f64 = logs.iter().sum();
    let squares = logs.iter().map(|log| log * log).sum::<f64>() - total * total / count as f64;
    let (mut below, mut explained, mut split, mut distance) = (0.0, 0.0, 0, 0.0);
    for at in 1..count {
        below += logs[at - 1];
        let apart = (total - below) / (count - at) as f64 - below / at as f64;
        let between = apart * apart * (at * (count - at)) as f64 / count as f64;
        if between > explained {
            (explained, split, distance) = (between, at, apart);
        }
    }
    let deviation = ((squares - explained).max(0.0) / count as f64).sqrt();
    if split.min(count - split) < least || distance < mode_distance(count) * deviation {
        return None;
    }
    let (low, high) = (quantile(&sorted[..split], 0.5), quantile(&sorted[split..], 0.5));
    let high_share = (count - split) as f64 / count as f64;
    (high > low * (1.0 + NOTABLE)).then_some(Modes { low, high, high_share })
}

/// The change from the first third of the values to the last, as a fraction, where Spearman's
/// correlation with their order confirms it.
pub fn trend(in_order: &[f64]) -> Option<f64> {
    let count = in_order.len();
    if count < 8 {
        return None;
    }
    let level = |part: &[f64]| median(part.iter().copied());
    let change = level(&in_order[count - count / 3..]) / level(&in_order[..count / 3]) - 1.0;
    if change.abs() < NOTABLE {
        return None;
    }
    let (ranked, middle) = (sorted(in_order.iter().copied()), (count - 1) as f64 / 2.0);
    let (mut product, mut rank_squares, mut order_squares) = (0.0, 0.0, 0.0);
    for (order, value) in in_order.iter().enumerate() {
        let ends = ranked.partition_point(|it| it < value) + ranked.partition_point(|it| it <= value);
        let (rank, order) = ((ends - 1) as f64 / 2.0 - middle, order as f64 - middle);
        product += rank * order;
        rank_squares += rank * rank;
        order_squares += order * order;
    }
    let correlation = (product / (rank_squares * order_squares).sqrt()).clamp(-1.0, 1.0);
    // Fisher's transformation, with Fieller's variance for ranks.
    let deviations = correlation.atanh() * ((count - 3) as f64 / 1.06).sqrt();
    (deviations * change.signum() > TREND_DEVIATIONS).then_some(change)
}
