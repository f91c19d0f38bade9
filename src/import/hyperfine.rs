//! hyperfine's `--export-json`, versions 1 and 2. Each value is a launch.

use super::json::{self, Document, Number};
use super::row::{Row, Run, Tool};
use crate::record::{Figures, Metric};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, HashMap};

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
    /// Written by benchdrive, whose failed conditions have no figures to put among the results.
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
    measurements: Vec<Measurement>,
    #[serde(default)]
    times: Vec<Number>,
    #[serde(default)]
    exit_codes: Vec<Option<i32>>,
}

#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, Value>")]
struct Measurement(Run);

impl TryFrom<BTreeMap<String, Value>> for Measurement {
    type Error = String;

    fn try_from(fields: BTreeMap<String, Value>) -> Result<Self, String> {
        let mut run = Run::default();
        for (name, field) in &fields {
            let Some(metric) = Metric::named(name).filter(|_| !field.is_null()) else { continue };
            let value =
                field.get("value").and_then(Number::of).ok_or(format!("{name} has no numeric value"))?;
            match (field["unit"].as_str(), metric.unit()) {
                (None, _) | (Some("second"), "s") | (Some("byte"), "B") => {
                    run.figures.0.push((metric, value))
                }
                (Some(unit), _) => return Err(format!("{name} has the unknown unit {unit:?}")),
            }
        }
        if let Some(code) = fields.get("exit_code") {
            exited(&mut run, Option::deserialize(code).map_err(|error| format!("exit_code: {error}"))?);
        }
        Ok(Self(run))
    }
}

/// hyperfine's `-i` keeps a failed run's time, and a crash must not pass for a speed-up.
fn exited(run: &mut Run, code: Option<i32>) {
    run.exit_code = code;
    run.failure = match code {
        Some(0) => None,
        Some(code) => Some(format!("exited with status {code}")),
        None => Some("was ended by a signal".into()),
    };
}

pub fn read(document: &Document) -> Result<Vec<Row>, String> {
    if let Some(version @ 3..) = document.parse::<Version>()?.schema_version {
        return Err(format!(
            "hyperfine's schema {version} is newer than 2, the last that this version reads"
        ));
    }
    let export: Export = document.parse()?;
    let headline =
        export.primary_metric.as_deref().and_then(Metric::named).filter(|it| *it != Metric::WallClock);
    let mut rows = Vec::new();
    let mut uses = HashMap::new();
    for entry in export.results.into_iter().chain(export.failed) {
        let mut row = row(entry, export.metadata.benchdrive_version.is_some())?;
        if let Some(metric) = headline {
            row.headline = metric.name().into();
        }
        // A command given twice is two rows, as it was on hyperfine's screen.
        let count = uses.entry(row.condition.identity()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            row.condition.name += &format!(" #{count}");
        }
        rows.push(row);
    }
    restore_templates(&mut rows);
    Ok(rows)
}

fn row(entry: Entry, accepted: bool) -> Result<Row, String> {
    let name = entry.name.unwrap_or_else(|| entry.command.clone());
    let (times, codes) = (entry.times.len(), entry.exit_codes.len());
    if codes != 0 && codes != times {
        return Err(format!("{name:?} has {times} times and {codes} exit codes"));
    }
    let mut runs: Vec<Run> = entry.measurements.into_iter().map(|measurement| measurement.0).collect();
    for (at, time) in entry.times.iter().enumerate() {
        let mut run = Run { figures: Figures(vec![(Metric::WallClock, time.0)]), ..Run::default() };
        if let Some(&code) = entry.exit_codes.get(at) {
            exited(&mut run, code);
        }
        runs.push(run);
    }
    if accepted {
        runs.iter_mut().for_each(|run| run.failure = None);
    }
    runs.extend(entry.reason.map(|reason| Run { failure: Some(reason), ..Run::default() }));
    let mut row = Row::new(Tool::Hyperfine, name, runs);
    row.condition.command = entry.command;
    let parameter = |(name, value): (String, Value)| (name, json::text(value.get("value").unwrap_or(&value)));
    row.condition.parameters = entry.parameters.into_iter().map(parameter).collect();
    Ok(row)
}

/// The file has no placeholders. But every command is run at every point of a sweep, in one order,
/// so the nth row at each point comes from the nth command.
fn restore_templates(rows: &mut [Row]) {
    let mut templates: Vec<String> = Vec::new();
    let mut seen = HashMap::new();
    for condition in rows.iter_mut().map(|row| &mut row.condition) {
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
