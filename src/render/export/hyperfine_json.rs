//! hyperfine 2's JSON, schema 2: a measurement for each launch.

use super::{figure, hyperfine_metrics, launches, point_at};
use crate::analysis::{Estimate, MetricInfo, Report, Row};
use crate::render::json::{joined, streamed, write};
use itertools::Itertools;
use serde_json::{Map, Value, json};
use std::io::{self, Write};

type Figure<'a> = (&'a str, &'a MetricInfo, &'a Estimate);

pub fn hyperfine_json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let metrics = hyperfine_metrics(report).collect_vec();
    let results = report.rows.iter().filter_map(|row| {
        let figures =
            metrics.iter().filter_map(|&(name, it)| Some((name, it, figure(row, it)?))).collect_vec();
        let positions = launches(figures.iter().map(|figure| figure.2));
        let summary = json!({"summary": figures.iter().map(summary).collect::<Map<_, _>>()});
        let measured = !figures.is_empty();
        let measurements = positions.into_iter().map(move |at| measurement(&figures, at));
        measured
            .then(|| joined(identity(report, row), joined(streamed("measurements", measurements), summary)))
    });
    let failed = report.rows.iter().filter_map(|row| {
        Some(joined(identity(report, row), json!({"reason": row.failure.as_ref()?.reason})))
    });
    // These stand apart from the results, in each of which hyperfine's scripts expect figures.
    let failed = failed.clone().next().map(|_| streamed("failed", failed));
    let mut metadata = json!({"benchdrive_version": env!("CARGO_PKG_VERSION")});
    if let Some(campaign) = report.campaigns.last().filter(|campaign| !campaign.started.is_empty()) {
        metadata["start_time"] = json!(campaign.started);
    }
    let first = json!({"schema_version": 2, "metadata": metadata, "primary_metric": metrics[0].0});
    write(&joined(first, joined(streamed("results", results), failed)), out)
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
