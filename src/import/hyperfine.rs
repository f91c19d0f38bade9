//! hyperfine's `--export-json`, versions 1 and 2. Each value is a launch.

use super::benchmark::Benchmark;
use super::json::{self, Document, Number};
use crate::record::Metric;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, HashMap};

pub const TOOL: &str = "hyperfine";

#[derive(Deserialize)]
struct Version {
    schema_version: Option<u64>,
}

#[derive(Deserialize)]
struct Export {
    primary_metric: Option<String>,
    #[serde(default)]
    metadata: Metadata,
    results: Vec<Entry>,
    /// benchdrive writes these, since its failed conditions have no figures to put among the results.
    #[serde(default)]
    failed: Vec<Entry>,
}

#[derive(Default, Deserialize)]
struct Metadata {
    /// benchdrive exports only the launches that it accepted, whatever their exit codes.
    benchdrive_version: Option<String>,
}

#[derive(Deserialize)]
struct Entry {
    command: String,
    name: Option<String>,
    #[serde(default)]
    parameters: Map<String, Value>,
    reason: Option<String>,
    #[serde(default)]
    measurements: Vec<BTreeMap<String, Value>>,
    #[serde(default)]
    times: Vec<Number>,
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
}

pub fn read(document: &Document) -> Result<Vec<Benchmark>, String> {
    if let Some(version @ 3..) = document.parse::<Version>()?.schema_version {
        return Err(format!(
            "hyperfine's schema {version} is newer than 2, the last that this version reads"
        ));
    }
    let export: Export = document.parse()?;
    let headline =
        export.primary_metric.as_deref().and_then(Metric::named).filter(|it| *it != Metric::WallClock);
    let mut benchmarks = Vec::new();
    let mut uses = HashMap::new();
    for entry in export.results.into_iter().chain(export.failed) {
        let mut benchmark = benchmark(entry, export.metadata.benchdrive_version.is_some())?;
        if let Some(metric) = headline {
            benchmark.headline = metric.name().into();
        }
        // A command given twice is two rows, as it was on hyperfine's screen.
        let count = uses.entry(benchmark.condition.identity()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            benchmark.condition.name += &format!(" #{count}");
        }
        benchmarks.push(benchmark);
    }
    restore_templates(&mut benchmarks);
    Ok(benchmarks)
}

fn benchmark(entry: Entry, accepted: bool) -> Result<Benchmark, String> {
    let name = entry.name.unwrap_or_else(|| entry.command.clone());
    let (times, codes) = (entry.times.len(), entry.exit_codes.len());
    if codes != 0 && codes != times {
        return Err(format!("{name:?} has {times} times and {codes} exit codes"));
    }
    let mut benchmark = Benchmark::new(TOOL, &name);
    benchmark.condition.command = entry.command;
    let parameter = |(name, value): (String, Value)| (name, json::text(value.get("value").unwrap_or(&value)));
    benchmark.condition.parameters = entry.parameters.into_iter().map(parameter).collect();
    let version_1 = entry.times.iter().enumerate().map(|(at, time)| {
        Ok(Measurement {
            figures: vec![(Metric::WallClock, time.0)],
            exit: entry.exit_codes.get(at).copied(),
        })
    });
    for measurement in entry.measurements.iter().map(version_2).chain(version_1) {
        let Measurement { figures, exit } = measurement.map_err(|cause| format!("{name:?}: {cause}"))?;
        let launch = benchmark.start_launch();
        (launch.metrics.0, launch.exit_code) = (figures, exit.flatten());
        // hyperfine's `-i` keeps a failed run's time, and a crash must not pass for a speed-up.
        match exit.filter(|_| !accepted) {
            None | Some(Some(0)) => {}
            Some(Some(code)) => benchmark.fail(format!("exited with status {code}")),
            Some(None) => benchmark.fail("was ended by a signal".into()),
        }
    }
    if let Some(reason) = entry.reason {
        benchmark.start_launch();
        benchmark.fail(reason);
    }
    Ok(benchmark)
}

struct Measurement {
    figures: Vec<(Metric, f64)>,
    /// It is `None` where the file does not say, and holds `None` where a signal ended the run.
    exit: Option<Option<i32>>,
}

fn version_2(fields: &BTreeMap<String, Value>) -> Result<Measurement, String> {
    let mut figures = Vec::new();
    for (name, field) in fields {
        let Some(metric) = Metric::named(name).filter(|_| !field.is_null()) else { continue };
        let value =
            field.get("value").and_then(Number::of).ok_or_else(|| format!("{name} has no numeric value"))?;
        match (field["unit"].as_str(), metric.unit()) {
            (None, _) | (Some("second"), "s") | (Some("byte"), "B") => figures.push((metric, value)),
            (Some(unit), _) => return Err(format!("{name} has the unknown unit {unit:?}")),
        }
    }
    let exit = fields.get("exit_code").map(Option::deserialize).transpose();
    Ok(Measurement { figures, exit: exit.map_err(|error| format!("exit_code: {error}"))? })
}

/// The file has no placeholders. But every command is run at every point of a sweep, in one order,
/// so the nth row at each point comes from the nth command.
fn restore_templates(benchmarks: &mut [Benchmark]) {
    let mut templates: Vec<String> = Vec::new();
    let mut seen = HashMap::new();
    for condition in benchmarks.iter_mut().map(|benchmark| &mut benchmark.condition) {
        let nth = *seen.entry(condition.parameters.clone()).and_modify(|nth| *nth += 1).or_insert(0);
        if nth == templates.len() {
            let unfill =
                |text: String, (name, value): &(String, String)| match text.rsplit_once(value.as_str()) {
                    Some((before, after)) if !value.is_empty() => format!("{before}{{{name}}}{after}"),
                    _ => text,
                };
            templates.push(condition.parameters.iter().fold(condition.name.clone(), unfill));
        }
        condition.template = templates[nth].clone();
    }
}
