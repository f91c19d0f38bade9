//! Go's benchmark text: a line for each launch, so that benchstat's unit is ours. `PASS` follows one
//! launch of every row, which is how a reader tells these lines from those of `-count`.

use super::{launches, point_at, series, shown};
use crate::analysis::{MetricInfo, Report, Status};
use crate::record::{Better, TIME};
use crate::render::plain;
use itertools::Itertools;
use std::io::{self, Write};

pub fn gobench(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for metric in report.metrics.iter().filter(|metric| metric.shown && metric.better == Better::Higher) {
        writeln!(out, "Unit {} better=higher", unit(metric).0)?;
    }
    let mut unfinished = Vec::new();
    for (name, row) in series(report, spell) {
        if row.status != Status::Ok {
            writeln!(out, "--- FAIL: Benchmark{name}")?;
        }
        unfinished.push((name, row, launches(shown(report, row).map(|(_, estimate)| estimate))));
    }
    for nth in 0.. {
        unfinished.retain(|(.., positions)| nth < positions.len());
        if unfinished.is_empty() {
            break;
        }
        for (name, row, positions) in &unfinished {
            let mut figures = shown(report, row).filter_map(|(metric, estimate)| {
                let (unit, scale) = unit(metric);
                Some(format!("{} {unit}", point_at(estimate, positions[nth])?.value * scale))
            });
            writeln!(out, "Benchmark{name}\t1\t{}", figures.join("\t"))?;
        }
        writeln!(out, "PASS")?;
    }
    Ok(())
}

fn word(text: &str) -> String {
    plain(text).replace(char::is_whitespace, "_")
}

/// A name whose first letter is small is no benchmark's.
fn spell(name: &str) -> String {
    let name = word(name);
    match name.chars().next() {
        Some(first @ 'a'..='z') => format!("{}{}", first.to_ascii_uppercase(), &name[1..]),
        Some(first) if !first.is_lowercase() && first != ':' => name,
        _ => format!("_{name}"),
    }
}

/// In Go a unit also names the metric. With it comes how many of it make the base unit.
fn unit(metric: &MetricInfo) -> (String, f64) {
    let name = word(&metric.name);
    match (name.as_str(), metric.unit.as_str()) {
        (TIME, _) => ("ns/op".into(), 1e9),
        ("allocated_bytes", "B") => ("B/op".into(), 1.0),
        ("bytes_per_second", "B/s") => ("MB/s".into(), 1e-6),
        (_, "s") => (format!("{name}-ns/op"), 1e9),
        (_, "B") => (format!("{name}-B/op"), 1.0),
        (_, "count") => (format!("{name}/op"), 1.0),
        (_, own) if own == metric.name => (name, 1.0),
        (_, own) => (format!("{name}-{}", word(own)), 1.0),
    }
}
