//! The custom JSON of github-action-benchmark. It takes one direction for a whole file, so only the
//! shown metrics that improve as the headline does are written.

use super::{fixed_unit, series, shown};
use crate::analysis::Report;
use crate::record::TIME;
use crate::render::{caveat, json::write, number::range, plain, plural};
use itertools::{Itertools, chain};
use serde_json::json;
use std::io::{self, Write};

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
