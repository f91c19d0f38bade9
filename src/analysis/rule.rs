//! An interval in; the interval to show, its verdict, and the count that would settle it out.
//!
//! Every allowance goes into the interval before it is shown, so that a verdict is nothing more
//! than where that interval lies.

use super::{Caveat, Interval, ROUNDING, Repeats, Verdict};
use crate::record::Better;
use crate::stats::Shift;
use crate::stats::constants::{
    CAMPAIGN_BIAS, CAMPAIGN_BIAS_REACHES, CHANCE_ROOM, MOST_GROWTH, SETTLING_SPARE,
};

/// How the changes of one metric are judged.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub margin: f64,
    /// The gate's limit, where this metric has one.
    pub limit: Option<f64>,
    pub better: Better,
    /// Whether the metric moves with the machine's speed and load.
    pub drifts: bool,
}

impl Rule {
    /// Widens each side of a paired interval for a bias that the whole campaign shares, and then so far
    /// that chance seldom carries it past the margin. `shift` is a logarithm or a fraction.
    pub fn widen(self, shift: Shift) -> Shift {
        let nearest = self.limit.map_or(self.margin, |limit| limit.min(self.margin));
        let widen = |reach: f64| {
            let bias = if self.drifts { CAMPAIGN_BIAS.min(CAMPAIGN_BIAS_REACHES * reach) } else { 0.0 };
            reach.hypot(bias) + (CHANCE_ROOM * reach - nearest).max(0.0)
        };
        let Shift { estimate, interval } = shift;
        let bounds =
            |(low, high): (f64, f64)| (estimate - widen(estimate - low), estimate + widen(high - estimate));
        Shift { estimate, interval: interval.map(bounds) }
    }

    pub fn verdict(self, interval: Option<Interval>) -> Verdict {
        let Some((least, most)) = interval.and_then(|it| worsening(it, self.better)) else {
            return Verdict::Inconclusive;
        };
        let margin = self.margin + ROUNDING;
        if least > margin {
            Verdict::Slower
        } else if most < -margin {
            Verdict::Faster
        } else if least >= -margin && most <= margin {
            Verdict::Equivalent
        } else {
            Verdict::Inconclusive
        }
    }

    /// The count at which the interval would clear the gate's limit, or without a gate the margin,
    /// if the estimate stayed where it is and `measured` shrank with the square root of the count.
    /// It is `None` where `shown` is clear already, or where its allowances alone leave no room.
    pub fn to_settle(
        self,
        ratio: f64,
        [measured, shown]: [Interval; 2],
        (count, of): (usize, Repeats),
    ) -> Option<Caveat> {
        let (change, _) = worsening(Interval { low: ratio, high: ratio }, self.better)?;
        let (shown, measured) = (worsening(shown, self.better)?, worsening(measured, self.better)?);
        let threshold = self.limit.unwrap_or(self.margin.copysign(change));
        let open = match self.limit {
            Some(limit) => shown.0 <= limit + ROUNDING && shown.1 > limit + ROUNDING,
            None => true,
        };
        let allowance = if change > threshold { measured.0 - shown.0 } else { shown.1 - measured.1 };
        let room = (change - threshold).abs() - allowance;
        if !open || (room <= 0.0 && allowance > 0.0) {
            return None;
        }
        let growth = (SETTLING_SPARE * (measured.1 - measured.0) / 2.0 / room).max(SETTLING_SPARE).powi(2);
        if growth > MOST_GROWTH {
            return Some(
                self.limit
                    .map_or(Caveat::AtMargin { margin: self.margin }, |limit| Caveat::AtLimit { limit }),
            );
        }
        let needed = (count as f64 * growth).ceil() as usize;
        let step = 10usize.pow(needed.ilog10().saturating_sub(1).max(1));
        Some(Caveat::WouldSettle { needed: needed.next_multiple_of(step), of, limit: self.limit })
    }
}

/// The least and the most by which an interval of ratios says that a metric got worse, as fractions.
pub(super) fn worsening(Interval { low, high }: Interval, better: Better) -> Option<(f64, f64)> {
    match better {
        Better::Lower => Some((low - 1.0, high - 1.0)),
        Better::Higher => Some((1.0 - high, 1.0 - low)),
        Better::Unknown => None,
    }
}
