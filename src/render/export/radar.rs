//! Radar's JSON Lines: the median of each shown metric, as `name//metric`.

use super::{series, shown};
use crate::analysis::Report;
use crate::render::plain;
use itertools::Itertools;
use serde_json::json;
use std::io::{self, Write};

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
