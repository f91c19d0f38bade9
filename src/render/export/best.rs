//! The best backend for each dataset, as JSON for a program to choose by.

use crate::analysis::{Best, Report};
use crate::render::json::{joined, parameters, published, write};
use itertools::Itertools;
use serde_json::json;
use std::io::{self, Write};

pub fn best(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let metric = report.headline();
    let dataset = |it: &Best| {
        let row = it.row.map(|row| &report.rows[row]);
        let estimate = row.and_then(|row| row.estimate(&metric.name));
        let object = json!({
            "dataset": it.dataset,
            "best": row.map(|row| &row.label),
            "name": row.map(|row| &row.condition.name),
            "median": estimate.map(|estimate| estimate.median),
            "interval": estimate.and_then(|estimate| estimate.interval),
            "tied": it.tied.iter().map(|&row| &report.rows[row].label).collect_vec(),
        });
        // Users name the parameters, so those are kept out of what is resolved.
        joined(published(object, &[]), json!({"parameters": row.map(parameters).unwrap_or_default()}))
    };
    let all = report.matrix.best.iter().map(dataset).collect_vec();
    write(&json!({"schema_version": 1, "metric": metric.name, "unit": metric.unit, "datasets": all}), out)
}
