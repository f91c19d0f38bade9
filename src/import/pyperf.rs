//! pyperf's JSON. Each run is a launch, and its values are already per loop.

use super::json::{Document, Number};
use super::row::{Row, Run, Tool};
use crate::record::Better;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
struct Suite {
    #[serde(default)]
    metadata: Metadata,
    benchmarks: Vec<Benchmark>,
}

#[derive(Deserialize)]
struct Benchmark {
    #[serde(default)]
    metadata: Metadata,
    runs: Vec<Process>,
}

#[derive(Deserialize)]
struct Process {
    /// None in a calibration run. Before format 6 they were called samples.
    #[serde(default, alias = "samples")]
    values: Vec<Number>,
    /// Loops, and the value per loop.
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

pub fn read(document: &Document) -> Result<Vec<Row>, String> {
    let Suite { metadata: shared, benchmarks } = document.parse()?;
    let row = |Benchmark { metadata: own, runs }| {
        let name = own.name.or(shared.name.clone()).ok_or("a benchmark has no name in its metadata")?;
        let metric = match own.unit.as_deref().or(shared.unit.as_deref()) {
            None | Some("second") => None,
            Some("byte") => Some(("memory", "B")),
            Some("integer") => Some(("count", "count")),
            Some(unit) => return Err(format!("{name:?} has the unknown unit {unit:?}")),
        };
        let measured = runs.iter().filter(|process| !process.values.is_empty());
        let mut row = Row::new(Tool::Pyperf, name, measured.map(|process| run(process, metric)).collect());
        if let Some((name, _)) = metric {
            row.headline = name.into();
        }
        let cpu = own.cpu_model_name.or(shared.cpu_model_name.clone());
        row.machine.extend(cpu.map(|model| ("cpu model".into(), model)));
        Ok(row)
    };
    benchmarks.into_iter().map(row).collect()
}

fn run(process: &Process, metric: Option<(&str, &str)>) -> Run {
    let values = process.values.iter().map(|value| value.0);
    let mut run = Run::default();
    match metric {
        Some((name, unit)) => run.measure(name, unit, Better::Lower, values),
        None => {
            run.kernel().samples_seconds = values.collect();
            run.kernel().warmup_seconds = process.warmups.iter().map(|(_, value)| value.0).collect();
        }
    }
    run
}
