//! JMH's `-rf json`. Each fork is a launch, and each of its iterations a sample.

use super::json::{self, Document, Number};
use super::row::{Row, Run, Tool, per_second};
use crate::record::Better;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

const THROUGHPUT: &str = "throughput";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    benchmark: String,
    mode: String,
    threads: Option<u32>,
    #[serde(default)]
    params: BTreeMap<String, Value>,
    primary_metric: Scores,
    #[serde(default)]
    secondary_metrics: BTreeMap<String, Scores>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Scores {
    score_unit: String,
    /// By fork, then iteration.
    #[serde(default)]
    raw_data: Vec<Vec<Number>>,
    /// By fork, then iteration: each value seen, and how often.
    #[serde(default)]
    raw_data_histogram: Vec<Vec<Vec<(Number, u32)>>>,
}

impl Scores {
    fn forks(&self) -> Vec<Vec<f64>> {
        let plain = self.raw_data.iter().map(|fork| fork.iter().map(|score| score.0).collect());
        let sampled =
            self.raw_data_histogram.iter().map(|fork| fork.iter().filter_map(|bins| median(bins)).collect());
        plain.chain(sampled).collect()
    }
}

/// A histogram may stand for millions of calls and keeps no order, so its median is the sample.
fn median(bins: &[(Number, u32)]) -> Option<f64> {
    let sorted = bins.iter().map(|(value, count)| (value.0, u64::from(*count)));
    let sorted = sorted.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let total: u64 = sorted.iter().map(|(_, count)| count).sum();
    let nth = |rank: u64| {
        let mut passed = 0;
        sorted.iter().find_map(|&(value, count)| {
            passed += count;
            (passed > rank).then_some(value)
        })
    };
    Some(nth(total.checked_sub(1)? / 2)?.midpoint(nth(total / 2)?))
}

pub fn read(document: &Document) -> Result<Vec<Row>, String> {
    document.parse::<Vec<Entry>>()?.into_iter().map(row).collect()
}

fn row(entry: Entry) -> Result<Row, String> {
    let mut parameters =
        entry.params.iter().map(|(name, value)| (name.clone(), json::text(value))).collect_vec();
    let words = parameters.iter().map(|(name, value)| format!("{name}={value}"));
    let name = [entry.benchmark.clone()].into_iter().chain(words).join(" ");
    let unit = &entry.primary_metric.score_unit;
    let rate = unit.strip_prefix("ops/").and_then(per_second);
    let scale = rate.or_else(|| per_second(unit.strip_suffix("/op").unwrap_or(unit)));
    let scale = scale.ok_or_else(|| format!("{name:?} has the unknown unit {unit:?}"))?;
    let run = |scores: Vec<f64>| match rate {
        None => Run::timed(scores.iter().map(|score| score / scale).collect()),
        Some(_) => {
            let mut run = Run::timed(scores.iter().map(|score| 1.0 / (score * scale)).collect());
            run.measure(THROUGHPUT, "op/s", Better::Higher, scores.iter().map(|score| score * scale));
            run
        }
    };
    let mut runs = entry.primary_metric.forks().into_iter().map(run).collect_vec();
    for (name, scores) in &entry.secondary_metrics {
        add_secondary(&mut runs, name, scores);
    }
    let mut row = Row::new(Tool::Jmh, name, runs);
    if rate.is_some() {
        row.headline = THROUGHPUT.into();
    }
    // No Java field has a dot in its name, so these cannot meet one of the user's parameters.
    parameters.push(("jmh.mode".into(), entry.mode));
    parameters.extend(
        entry.threads.filter(|&count| count > 1).map(|count| ("jmh.threads".into(), count.to_string())),
    );
    row.condition.parameters = parameters;
    row.condition.template = entry.benchmark;
    Ok(row)
}

fn add_secondary(runs: &mut [Run], name: &str, scores: &Scores) {
    let forks = scores.forks();
    let (name, unit) = (name.trim_start_matches('·'), scores.score_unit.as_str());
    // A profiler leaves out a fork in which it saw nothing, and then the forks cannot be matched.
    // The percentiles of mode `sample` are summaries, not measurements.
    if forks.len() != runs.len() || name.contains("p0.") || name.ends_with("p1.00") {
        return;
    }
    let rate = unit.strip_prefix("ops/").and_then(per_second);
    let (name, unit, better, scale) = match (rate, per_second(unit.strip_suffix("/op").unwrap_or(unit))) {
        (Some(scale), _) => (format!("{name}.throughput"), "op/s", Better::Higher, scale),
        (_, Some(scale)) => (name.into(), "s", Better::Lower, 1.0 / scale),
        _ if unit == "B/op" => (name.into(), "B", Better::Lower, 1.0),
        _ => (name.into(), unit, Better::Lower, 1.0),
    };
    for (run, fork) in runs.iter_mut().zip(forks) {
        run.measure(&name, unit, better, fork.iter().map(|score| score * scale));
    }
}
