//! The analyses across rows, as data. Rows are positions in [`Report::rows`](super::Report::rows).
//! Each list is empty where the campaign has nothing to say on it.

use super::{Change, Interval};
use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Matrix {
    pub sweeps: Vec<Sweep>,
    /// On the headline metric, for each group of several rows that solve one problem.
    pub best: Vec<Best>,
    pub scaling: Vec<Scaling>,
    pub throughput: Vec<Throughput>,
    /// Each row with one worker against the named reference with one worker, on time.
    pub single_thread: Vec<Contrast>,
    /// Spread (the candidate) against close (the baseline), on time.
    pub placement: Vec<Contrast>,
    /// On the headline metric, for each label that is compared in several groups.
    pub geometric_means: Vec<GeometricMean>,
    /// Of time, for each kernel with several launches of several samples.
    pub variance: Vec<VarianceSplit>,
}

/// Time against a numeric parameter that takes at least three values.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Sweep {
    pub parameter: String,
    /// What its curves share. May be empty.
    pub label: String,
    /// Where every point states work in this unit, values are seconds per unit; otherwise seconds.
    pub work_unit: Option<String>,
    /// One for each backend.
    pub curves: Vec<Curve>,
    pub crossovers: Vec<Crossover>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Curve {
    pub label: String,
    /// By rising parameter.
    pub points: Vec<SweepPoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SweepPoint {
    #[serde(rename = "name")]
    pub row: usize,
    /// The parameter as typed, such as `2^20`.
    pub text: String,
    pub at: f64,
    #[serde(rename = "seconds")]
    pub value: f64,
    pub interval: Option<Interval>,
}

/// One curve is clearly faster at one value of the parameter, and another at a higher one.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Crossover {
    /// The label of the curve that is faster at `from`.
    pub faster_below: String,
    /// The label of the curve that is faster at `to`.
    pub faster_above: String,
    /// The parameter as typed.
    pub from: String,
    pub to: String,
    /// Where the two meet, by interpolation.
    pub at: f64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Best {
    /// The group's label: the dataset, with the workers and placement where those vary.
    pub dataset: String,
    /// The best median among valid rows, ties by name. `None` when none is valid.
    #[serde(rename = "best")]
    pub row: Option<usize>,
    /// The other rows that cannot be told from it.
    pub tied: Vec<usize>,
}

/// Rows that differ only in their number of workers.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scaling {
    pub label: String,
    /// By rising workers. The first is the reference, and need not have one worker.
    pub points: Vec<ScalingPoint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ScalingPoint {
    #[serde(rename = "name")]
    pub row: usize,
    pub workers: usize,
    pub seconds: f64,
    /// The reference's time over this one's.
    pub speedup: f64,
    /// Of the speed-up. `None` for the reference.
    pub interval: Option<Interval>,
    /// The speed-up over the ratio of workers.
    pub efficiency: f64,
}

/// Rows that solve one problem with the same workers and placement.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Throughput {
    pub label: String,
    pub workers: usize,
    /// The work unit, or `iteration` or `launch` where not all of them state the same one.
    pub unit: String,
    pub rates: Vec<Rate>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    #[serde(rename = "name")]
    pub row: usize,
    pub per_second: f64,
}

/// Two rows compared outside the table of comparisons, at 95%.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contrast {
    /// What the two share.
    pub label: String,
    pub baseline: usize,
    pub candidate: usize,
    pub paired: bool,
    pub change: Change,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct GeometricMean {
    /// The [`Row::label`](super::Row::label) of the baselines, and that of the candidates.
    pub baseline: String,
    pub candidate: String,
    pub ratio: f64,
    /// It is `None` where some row has no interval.
    pub interval: Option<Interval>,
    pub level: f64,
    /// How many matched rows it covers.
    pub rows: usize,
    /// The interval before any allowance for drift or for copies.
    #[serde(skip)]
    pub(crate) measured: Option<Interval>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct VarianceSplit {
    #[serde(rename = "name")]
    pub row: usize,
    /// The standard deviation of launches' true levels, as a fraction of the median.
    pub between: f64,
    /// That of samples within a launch.
    pub within: f64,
    /// The share of the estimate's variance that only more launches can reduce. Above a half, more
    /// launches help most; below, more samples help too.
    pub launch_share: f64,
}
