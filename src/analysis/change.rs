//! The terms that every part of a report uses: a metric, an interval, a change and its verdict.

use crate::record::Better;
use serde::Serialize;
use strum::Display;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricInfo {
    /// The name in flags and files.
    pub name: String,
    /// A heading for people.
    pub label: String,
    /// `s`, `B`, `count`, or a kernel's own.
    pub unit: String,
    pub better: Better,
    /// Whether tables for people show it: the user asked for it, or gates on it.
    pub shown: bool,
    /// The unit that the user asked to see it in.
    pub display_unit: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The furthest that a bound lies from `estimate`, as a fraction of it.
    pub(super) fn reach(self, estimate: f64) -> Option<f64> {
        let furthest = (self.high - estimate).max(estimate - self.low);
        Some(if furthest == 0.0 { 0.0 } else { furthest / estimate.abs() }).filter(|reach| reach.is_finite())
    }
}

impl From<(f64, f64)> for Interval {
    fn from((low, high): (f64, f64)) -> Self {
        Self { low, high }
    }
}

/// A ratio, its interval and what they come to, as in a [`Comparison`](super::Comparison).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Change {
    pub ratio: f64,
    pub interval: Option<Interval>,
    pub verdict: Verdict,
}

/// `Faster` is an improvement and `Slower` a worsening, whichever way the metric improves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Verdict {
    Faster,
    Slower,
    Equivalent,
    #[default]
    Inconclusive,
}

impl Verdict {
    /// The word for people: memory is `better` or `worse`, not faster.
    pub fn word(self, metric: &MetricInfo) -> &'static str {
        match (self, metric.unit == "s") {
            (Self::Faster, true) => "faster",
            (Self::Slower, true) => "slower",
            (Self::Faster, false) => "better",
            (Self::Slower, false) => "worse",
            (Self::Equivalent, _) => "equivalent",
            (Self::Inconclusive, _) => "inconclusive",
        }
    }
}
