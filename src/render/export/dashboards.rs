//! The formats of services that chart a figure over time. Each gets the median of each shown metric.

use super::{fixed_unit, series, shown};
use crate::analysis::{Estimate, MetricInfo, Report};
use crate::record::TIME;
use crate::render::{caveat, json::write, number::range, plain, plural};
use itertools::{Itertools, chain};
use serde_json::{Map, Value, json};
use std::io::{self, Write};

/// The Bencher Metric Format, with each interval as its bounds.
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

/// The custom JSON of github-action-benchmark. It takes one direction for a whole file, so only the
/// shown metrics that improve as the headline does are written.
pub fn github(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut entries = Vec::new();
    for (name, row) in series(report, plain) {
        for (metric, estimate) in shown(report, row).filter(|(it, _)| it.better == report.headline().better) {
            let unit = fixed_unit(metric);
            let name =
                if metric.name == TIME { name.clone() } else { format!("{name} ({})", plain(&metric.name)) };
            let mut entry = json!({"name": name, "unit": unit.symbol, "value": estimate.median / unit.size});
            if let Some(interval) = estimate.interval {
                let decimals = unit.decimals(estimate.median, Some(interval));
                entry["range"] = range(Some(interval), |it| unit.bare(it, decimals)).into();
            }
            let count = format!("Median of {}.", plural(estimate.points.len(), "launch"));
            let caveats = estimate.caveats.iter().map(|it| caveat(it, &metric.unit));
            entry["extra"] = chain![[count], caveats].join("\n").into();
            entries.push(entry);
        }
    }
    write(&entries, out)
}

/// Radar's JSON Lines, in which each figure is called `name//metric`.
pub fn radar(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (name, row) in series(report, spell) {
        // Radar keeps 32 bits, and would store a larger value as infinity.
        for (metric, estimate) in shown(report, row).filter(|(_, it)| (it.median as f32).is_finite()) {
            let mut line =
                json!({"metric": format!("{name}//{}", spell(&metric.name)), "value": estimate.median});
            if metric.unit != "count" {
                line["unit"] = json!(metric.unit);
            }
            writeln!(out, "{line}")?;
        }
    }
    Ok(())
}

/// Two slashes end the name.
fn spell(name: &str) -> String {
    plain(name).split('/').filter(|part| !part.is_empty()).join("/")
}
