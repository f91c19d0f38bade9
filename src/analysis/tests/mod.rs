mod across;
mod caveats;
mod digests;
mod gate;
mod rare_costs;
mod scheduled;
mod simulations;
mod verdicts;

use super::fixture::*;
use super::*;
use crate::record::*;
use crate::stats::constants::DRIFT_ALLOWANCE;

/// The first comparison on the headline metric.
fn judged(evidence: &Evidence) -> Comparison {
    analyze(evidence).unwrap().comparisons.remove(0)
}

fn gating(metric: &str, threshold: f64) -> Judging {
    Judging { fail_above: [(metric.into(), threshold)].into(), ..Judging::default() }
}

/// A program that ran for `running` seconds and waited for a CPU for `waiting`.
fn delayed(running: f64, waiting: f64, children: f64, voluntary_switches: f64) -> Launch {
    let account = Disturbance {
        running_seconds: Some(running),
        waiting_seconds: Some(waiting),
        ..Disturbance::default()
    };
    let launch = Launch { disturbance: Some(Box::new(account)), ..timed(running + waiting) };
    with(with(launch, Metric::CpuTime, running + children), Metric::VoluntarySwitches, voluntary_switches)
}

fn outcome(report: &Report) -> GateOutcome {
    report.gate.as_ref().unwrap().outcome
}

fn share(runs: u64, happens: impl Fn(u64) -> bool) -> f64 {
    (0..runs).filter(|&seed| happens(seed)).count() as f64 / runs as f64
}

fn covers(interval: Option<Interval>, truth: f64) -> bool {
    interval.is_some_and(|it| it.low <= truth * (1.0 + 1e-12) && truth <= it.high * (1.0 + 1e-12))
}

/// Launches that carry no figure but their time, which keeps a simulation quick.
fn bare(samples: Vec<f64>) -> Launch {
    Launch { metrics: Figures::default(), ..sampled(samples, |_| {}) }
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
