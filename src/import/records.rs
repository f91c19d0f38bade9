//! Evidence records: JSON Lines with `samples_seconds`. Each line is a launch.

use super::json::{self, Document, Number};
use super::row::{Row, Run, Tool};
use crate::record::check_samples;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
struct Record {
    method: Option<String>,
    case: Option<String>,
    bits: Option<Value>,
    workers: Option<Value>,
    jobs: Option<Value>,
    samples_seconds: Vec<Number>,
    sample_count: Option<u64>,
    seconds: Option<Number>,
    verified: Option<bool>,
    digest: Option<String>,
}

pub fn read(document: &Document) -> Result<Row, String> {
    let record: Record = document.parse()?;
    let method = record.method.or(record.case).unwrap_or_else(|| "kernel".into());
    let parameters = [("bits", record.bits), ("workers", record.workers), ("jobs", record.jobs)];
    let parameters =
        parameters.into_iter().filter_map(|(name, value)| Some((name.into(), json::text(&value?))));
    let parameters: Vec<(String, String)> = parameters.collect();
    let words = parameters.iter().map(|(name, value)| format!("{name}={value}"));
    let name = [method.clone()].into_iter().chain(words).join(" ");

    let mut run = Run::timed(record.samples_seconds.iter().map(|sample| sample.0).collect());
    run.line = Some(document.line);
    run.kernel().verified = record.verified == Some(true);
    run.kernel().digest = record.digest;
    if record.verified == Some(false) {
        run.failure = Some("failed its own check".into());
    } else {
        check_samples(
            &run.kernel().samples_seconds,
            record.sample_count,
            record.seconds.map(|median| median.0),
        )
        .map_err(|cause| format!("{name:?}, line {}: {cause}", document.line))?;
    }

    let mut row = Row::new(Tool::Records, name, vec![run]);
    row.condition.template = "{method}".into();
    row.condition.parameters = [("method".into(), method)].into_iter().chain(parameters).collect();
    row.condition.workers = row.condition.worker_count();
    Ok(row)
}
