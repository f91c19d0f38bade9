mod across;
mod caveats;
mod digests;
mod gate;
mod simulations;
mod verdicts;

use super::fixture::*;
use super::*;
use crate::record::*;

/// The first comparison on the headline metric.
fn judged(evidence: &Evidence) -> Comparison {
    analyze(evidence).unwrap().comparisons.remove(0)
}

fn near(value: impl Into<Option<f64>>, wanted: f64, within: f64) -> bool {
    value.into().is_some_and(|value| (value / wanted - 1.0).abs() <= within)
}

fn shown(name: &str) -> Vec<ShownMetric> {
    vec![ShownMetric { name: name.into(), unit: None }]
}

fn rate(unit: &str, value: f64) -> Launch {
    let series = Series { unit: unit.into(), better: Better::Higher, samples: vec![value] };
    sampled(vec![1e-3], |run| run.metrics = [("rate".into(), series)].into())
}
