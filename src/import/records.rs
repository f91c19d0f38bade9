//! Evidence records: JSON Lines with `samples_seconds`. Each line is a launch.

use super::benchmark::Benchmark;
use super::json::{self, Document, Number};
use crate::record::check_samples;
use serde::Deserialize;
use serde_json::Value;

pub const TOOL: &str = "evidence records";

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

pub fn read(document: &Document) -> Result<Vec<Benchmark>, String> {
    let record: Record = document.parse()?;
    let method = record.method.or(record.case).unwrap_or_else(|| "kernel".into());
    let stated = [("bits", record.bits), ("workers", record.workers), ("jobs", record.jobs)];
    let parameters = stated.into_iter().filter_map(|(name, value)| Some((name.into(), json::text(&value?))));
    let mut benchmark = Benchmark::with_parameters(TOOL, &method, parameters.collect());
    benchmark.line = Some(document.line);
    benchmark.condition.template = "{method}".into();
    benchmark.condition.parameters.insert(0, ("method".into(), method));
    benchmark.condition.workers = benchmark.condition.worker_count();
    benchmark.add_seconds(record.samples_seconds.iter().map(|sample| sample.0));
    benchmark.kernel().verified = record.verified == Some(true);
    benchmark.kernel().digest = record.digest;
    if record.verified == Some(false) {
        benchmark.fail("failed its own check".into());
    } else {
        let median = record.seconds.map(|median| median.0);
        check_samples(&benchmark.kernel().samples_seconds, record.sample_count, median)
            .map_err(|cause| format!("{:?}, line {}: {cause}", benchmark.condition.name, document.line))?;
    }
    Ok(vec![benchmark])
}
