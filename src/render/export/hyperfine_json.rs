//! hyperfine 2's JSON, schema 2: a measurement for each launch.

use super::{figure, hyperfine_metrics, launches, point_at};
use crate::analysis::{Estimate, MetricInfo, Report, Row};
use crate::render::json::{Streamed, write};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::io::{self, Write};

type Figure<'a> = (&'a str, &'a MetricInfo, &'a Estimate);

#[derive(Serialize)]
struct Export<'a, Results> {
    schema_version: u32,
    metadata: Value,
    primary_metric: &'a str,
    results: Results,
    /// Apart from the results, in each of which hyperfine's scripts expect figures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failed: Vec<Value>,
}

#[derive(Serialize)]
struct Entry<Measurements> {
    #[serde(flatten)]
    identity: Value,
    measurements: Measurements,
    summary: Map<String, Value>,
}

pub fn hyperfine_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let metrics = hyperfine_metrics(report).collect_vec();
    let results = report.rows.iter().filter_map(|row| {
        let figures =
            metrics.iter().filter_map(|&(name, it)| Some((name, it, figure(row, it)?))).collect_vec();
        let positions = launches(figures.iter().map(|figure| figure.2));
        (!figures.is_empty()).then(|| Entry {
            identity: identity(report, row),
            summary: figures.iter().map(summary).collect(),
            measurements: Streamed(positions.into_iter().map(move |at| measurement(&figures, at))),
        })
    });
    let failed = report.rows.iter().filter_map(|row| {
        let mut entry = identity(report, row);
        entry["reason"] = json!(row.failure.as_ref()?.reason);
        Some(entry)
    });
    let mut metadata = json!({"benchdrive_version": env!("CARGO_PKG_VERSION")});
    if let Some(campaign) = report.campaigns.last().filter(|campaign| !campaign.started.is_empty()) {
        metadata["start_time"] = json!(campaign.started);
    }
    let (results, failed) = (Streamed(results), failed.collect());
    write(&Export { schema_version: 2, metadata, primary_metric: metrics[0].0, results, failed }, out)
}

fn identity(report: &Report, row: &Row) -> Value {
    let condition = &row.condition;
    let mut object = json!({"command": condition.command});
    if report.is_old_against_new() {
        object["name"] = json!(format!("{} ({})", condition.name, row.label));
    } else if condition.name != condition.command {
        object["name"] = json!(condition.name);
    }
    for (name, value) in &condition.parameters {
        object["parameters"][name] = json!({"value": value});
    }
    if !condition.env.is_empty() {
        object["environment"] = json!(condition.env);
    }
    object
}

fn with_unit(mut object: Value, metric: &MetricInfo) -> Value {
    object["unit"] = match metric.unit.as_str() {
        "count" => return object,
        "s" => "second",
        "B" => "byte",
        own => own,
    }
    .into();
    object
}

fn measurement(figures: &[Figure], position: u32) -> Value {
    let mut object = json!({});
    let mut exit_code = None;
    for &(name, metric, estimate) in figures {
        let Some(point) = point_at(estimate, position) else { continue };
        let whole = metric.unit == "count" && point.value as u64 as f64 == point.value;
        let value = if whole { json!(point.value as u64) } else { json!(point.value) };
        object[name] = with_unit(json!({"value": value}), metric);
        exit_code = point.exit_code;
    }
    object["exit_code"] = json!(exit_code);
    object
}

fn summary(&(name, metric, it): &Figure) -> (String, Value) {
    let object = json!({
        "count": it.points.len(),
        "mean": it.mean,
        "stddev": it.deviation,
        "median": it.median,
        "min": it.min,
        "max": it.max,
    });
    (name.into(), with_unit(object, metric))
}
