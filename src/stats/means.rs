//! Pairs of positive costs in; the ratio of their means, and Fieller's interval for it, out.

use super::Shift;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The second costs' mean over the first's. The interval holds each ratio `r` for which the paired
/// t-test accepts that `second - r * first` has a mean of zero.
///
/// That test divides a sum by the root of its own squares, so no single value counts for more than
/// one deviation, however large it is. Bursts that fall on either side at random therefore do not
/// mislead it, and it takes about seven that fall on the same side to reach a level of 1%.
pub fn ratio_of_means(pairs: &[[f64; 2]], alpha: f64) -> Shift {
    let totals = [0, 1].map(|side| pairs.iter().map(|pair| pair[side]).sum::<f64>());
    let estimate = totals[1] / totals[0];
    let count = pairs.len() as f64;
    let interval = StudentsT::new(0.0, 1.0, count - 1.0).ok().and_then(|student| {
        let t_squared = student.inverse_cdf(alpha / 2.0).powi(2);
        let critical = count * t_squared / (count - 1.0 + t_squared);
        // Each cost is a share of its side's total. The bounds are then `estimate * (1 + x)` for the
        // roots of x² = critical * sum((residual - x * share)²).
        let (mut a, mut b, mut c) = (1.0, 0.0, 0.0);
        for [first, second] in pairs {
            let share = first / totals[0];
            let residual = second / totals[1] - share;
            a -= critical * share * share;
            b += critical * share * residual;
            c += critical * residual * residual;
        }
        let bound = |sign: f64| (estimate * (1.0 + (sign * (b * b + a * c).sqrt() - b) / a)).max(0.0);
        // Where a few of the first costs make up most of their total, no ratio is ruled out.
        (a > 0.0).then(|| (bound(-1.0), bound(1.0)))
    });
    Shift { estimate, interval }
}
