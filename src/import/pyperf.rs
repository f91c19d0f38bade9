//! pyperf's JSON. Each run is a launch, and its values are already per loop.

use super::benchmark::Benchmark;
use super::json::{Document, Number};
use crate::record::{Better, TIME};
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Suite {
    #[serde(default)]
    metadata: Metadata,
    benchmarks: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    metadata: Metadata,
    runs: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    /// A calibration run has none. Before format 6 they were called samples.
    #[serde(default, alias = "samples")]
    values: Vec<Number>,
    /// Each is a count of loops and the value per loop.
    #[serde(default)]
    warmups: Vec<(IgnoredAny, Number)>,
}

/// What all of a suite's benchmarks share is written once, at the top.
#[derive(Default, Deserialize)]
struct Metadata {
    name: Option<String>,
    unit: Option<String>,
    cpu_model_name: Option<String>,
}

pub fn read(document: &Document) -> Result<Vec<Benchmark>, String> {
    let Suite { metadata: shared, benchmarks } = document.parse()?;
    benchmarks.into_iter().map(|entry| benchmark(entry, &shared)).collect()
}

fn benchmark(Entry { metadata: own, runs }: Entry, shared: &Metadata) -> Result<Benchmark, String> {
    let name = own.name.or(shared.name.clone()).ok_or("a benchmark has no name in its metadata")?;
    let (metric, unit) = match own.unit.as_deref().or(shared.unit.as_deref()) {
        None | Some("second") => (TIME, "s"),
        Some("byte") => ("memory", "B"),
        Some("integer") => ("count", "count"),
        Some(unit) => return Err(format!("{name:?} has the unknown unit {unit:?}")),
    };
    let mut benchmark = Benchmark { headline: metric.into(), ..Benchmark::new("pyperf", &name) };
    let cpu = own.cpu_model_name.or(shared.cpu_model_name.clone());
    benchmark.machine.extend(cpu.map(|model| ("cpu model".into(), model)));
    for process in runs.iter().filter(|process| !process.values.is_empty()) {
        let values = process.values.iter().map(|value| value.0);
        benchmark.start_launch();
        if metric == TIME {
            benchmark.add_seconds(values);
            benchmark.kernel().warmup_seconds = process.warmups.iter().map(|(_, value)| value.0).collect();
        } else {
            benchmark.add(metric, unit, Better::Lower, values);
        }
    }
    Ok(benchmark)
}
