//! The best backend for each dataset, as JSON for a program to choose by.

use crate::analysis::{Best, Report};
use crate::render::json::write;
use itertools::Itertools;
use serde_json::{Map, json};
use std::io::{self, Write};

pub fn best(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let metric = report.headline();
    let dataset = |it: &Best| {
        let row = it.row.map(|row| &report.rows[row]);
        let estimate = row.and_then(|row| row.estimate(&metric.name));
        let parameters = row.iter().flat_map(|row| &row.condition.parameters);
        json!({
            "dataset": it.dataset,
            "best": row.map(|row| &row.label),
            "name": row.map(|row| &row.condition.name),
            "parameters": parameters.map(|(name, value)| (name.clone(), json!(value))).collect::<Map<_, _>>(),
            "median": estimate.map(|estimate| estimate.median),
            "low": estimate.and_then(|estimate| Some(estimate.interval?.low)),
            "high": estimate.and_then(|estimate| Some(estimate.interval?.high)),
            "tied": it.tied.iter().map(|&row| &report.rows[row].label).collect_vec(),
        })
    };
    let datasets = report.matrix.best.iter().map(dataset).collect_vec();
    write(
        &json!({"schema_version": 1, "metric": metric.name, "unit": metric.unit, "datasets": datasets}),
        out,
    )
}
