//! The Bencher Metric Format: the median of each shown metric, bounded by its interval.

use super::{series, shown};
use crate::analysis::{Estimate, MetricInfo, Report};
use crate::record::TIME;
use crate::render::{json::write, plain};
use serde_json::{Map, Value, json};
use std::io::{self, Write};

pub fn bencher(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let benchmarks = series(report, plain).into_iter().filter_map(|(name, row)| {
        let measures: Map<_, _> = shown(report, row).map(measure).collect();
        (!measures.is_empty()).then(|| (name, Value::from(measures)))
    });
    write(&benchmarks.collect::<Map<_, _>>(), out)
}

/// The format has no units. Bencher's own `latency` is in nanoseconds, so every time is.
fn measure((metric, estimate): (&MetricInfo, &Estimate)) -> (String, Value) {
    let scale = if metric.unit == "s" { 1e9 } else { 1.0 };
    let mut object = json!({"value": estimate.median * scale});
    if let Some(interval) = estimate.interval {
        object["lower_value"] = json!(interval.low * scale);
        object["upper_value"] = json!(interval.high * scale);
    }
    (if metric.name == TIME { "latency".into() } else { plain(&metric.name) }, object)
}
