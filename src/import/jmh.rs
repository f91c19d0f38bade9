//! JMH's `-rf json`. Each fork is a launch, and each of its iterations a sample.

use super::benchmark::{Benchmark, per_second};
use super::json::{self, Document, Number};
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
    /// The scores are listed by fork, and then by iteration.
    #[serde(default)]
    raw_data: Vec<Vec<Number>>,
    /// In the mode `sample`, an iteration has each value that was seen, and how often.
    #[serde(default)]
    raw_data_histogram: Vec<Vec<Vec<(Number, u32)>>>,
}

impl Scores {
    /// The unit that the scores are kept in, its direction, and the file's units of time in a second.
    fn base_unit(&self) -> (&str, Better, f64) {
        let unit = self.score_unit.as_str();
        match (unit.strip_prefix("ops/").and_then(per_second), per_second(unit.trim_end_matches("/op"))) {
            (Some(scale), _) => ("op/s", Better::Higher, scale),
            (_, Some(scale)) => ("s", Better::Lower, scale),
            _ if unit == "B/op" => ("B", Better::Lower, 1.0),
            // A profiler's totals and rates, such as that of allocation, also rise when the code gets faster.
            _ => (unit, if unit.ends_with("/op") { Better::Lower } else { Better::Unknown }, 1.0),
        }
    }

    /// Each fork's samples, in the base unit.
    fn forks(&self) -> Vec<Vec<f64>> {
        let (unit, _, scale) = self.base_unit();
        let convert = |score: f64| if unit == "op/s" { score * scale } else { score / scale };
        let plain = self.raw_data.iter().map(|fork| fork.iter().map(|score| convert(score.0)).collect());
        let medians = |fork: &Vec<Vec<_>>| fork.iter().filter_map(|bins| median(bins)).map(convert).collect();
        plain.chain(self.raw_data_histogram.iter().map(medians)).collect()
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

pub fn read(document: &Document) -> Result<Vec<Benchmark>, String> {
    document.parse::<Vec<Entry>>()?.into_iter().map(benchmark).collect()
}

fn benchmark(entry: Entry) -> Result<Benchmark, String> {
    let parameters = entry.params.iter().map(|(name, value)| (name.clone(), json::text(value)));
    let mut benchmark = Benchmark::with_parameters("JMH", &entry.benchmark, parameters.collect());
    // No Java field has a dot in its name, so these cannot meet one of the user's parameters.
    let threads =
        entry.threads.filter(|&count| count > 1).map(|count| ("jmh.threads".into(), count.to_string()));
    benchmark.condition.parameters.extend([("jmh.mode".into(), entry.mode)].into_iter().chain(threads));
    let (unit, better, _) = entry.primary_metric.base_unit();
    match unit {
        "op/s" => benchmark.headline = THROUGHPUT.into(),
        "s" => {}
        _ => return Err(format!("{:?} has the unknown unit {unit:?}", benchmark.condition.name)),
    }
    let forks = entry.primary_metric.forks();
    // A profiler leaves out a fork in which it saw nothing, and then the forks cannot be matched.
    // The percentiles of the mode `sample` are summaries, not measurements.
    let mut secondaries = entry.secondary_metrics.iter().map(secondary).collect_vec();
    secondaries.retain(|(name, .., own)| {
        own.len() == forks.len() && !name.contains("p0.") && !name.ends_with("p1.00")
    });
    for (fork, scores) in forks.into_iter().enumerate() {
        benchmark.start_launch();
        if unit == "s" {
            benchmark.add_seconds(scores);
        } else {
            benchmark.add_seconds(scores.iter().map(|rate| rate.recip()));
            benchmark.add(THROUGHPUT, unit, better, scores);
        }
        for (name, unit, better, forks) in &secondaries {
            benchmark.add(name, unit, *better, forks[fork].iter().copied());
        }
    }
    Ok(benchmark)
}

/// A profiler's metric as its name, unit, direction and forks.
fn secondary<'a>((name, scores): (&String, &'a Scores)) -> (String, &'a str, Better, Vec<Vec<f64>>) {
    let (unit, better, _) = scores.base_unit();
    let suffix = if unit == "op/s" { ".throughput" } else { "" };
    (format!("{}{suffix}", name.trim_start_matches('·')), unit, better, scores.forks())
}
