//! A CSV row for each condition: hyperfine 2's columns in its order, then intervals and verdicts.

use super::{figure, fixed_unit, hyperfine_metrics};
use crate::analysis::{MetricInfo, Report};
use crate::record::{Judging, Metric};
use crate::render::sheet::{Sheet, bounds};
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use std::io::{self, Write};

const THEIRS: [&str; 6] = ["unit", "mean", "stddev", "median", "min", "max"];
const OURS: [&str; 6] = ["low", "high", "ratio", "ratio_low", "ratio_high", "verdict"];

pub fn csv(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    // With no --metrics, hyperfine writes the peak memory too.
    let unasked = report.judging.metrics.iter().map(|it| &it.name).eq(Judging::default().metric_names());
    let wanted = |metric: &MetricInfo| metric.shown || unasked && metric.name == Metric::PeakResident.name();
    let metrics = hyperfine_metrics(report).filter(|(_, metric)| wanted(metric)).collect_vec();
    let parameters = report.rows.iter().flat_map(|row| &row.condition.parameters);
    let parameters = parameters.map(|(name, _)| name).unique().sorted().collect_vec();
    let columns = |suffixes: [&'static str; 6]| {
        metrics.iter().cartesian_product(suffixes).map(|((name, _), suffix)| format!("{name}_{suffix}"))
    };
    let headings = chain![
        ["command".to_owned()],
        columns(THEIRS),
        parameters.iter().map(|name| format!("parameter_{name}")),
        ["status", "launches", "baseline"].map(String::from),
        columns(OURS),
        report.is_old_against_new().then(|| "side".to_owned()),
    ];
    let rows = report.rows.iter().enumerate().map(|(at, row)| {
        let (theirs, ours): (Vec<_>, Vec<_>) = metrics.iter().map(|(_, it)| figures(report, at, it)).unzip();
        let values = parameters.iter().map(|name| row.condition.parameter(name)).collect_vec();
        let baseline = report.groups[row.group].baseline.filter(|&baseline| baseline != at);
        let baseline = baseline.map(|baseline| &report.rows[baseline].condition.name);
        let side = Vec::from_iter(report.is_old_against_new().then_some(&row.label));
        json!([row.condition.name, theirs, values, row.status, row.processes, baseline, ours, side])
    });
    Sheet::new(out, headings)?.finish(rows)
}

/// A row's fields under [`THEIRS`], and under [`OURS`].
fn figures(report: &Report, at: usize, metric: &MetricInfo) -> (Value, Value) {
    let (unit, own) = (fixed_unit(metric), figure(&report.rows[at], metric));
    let scaled = |value: Option<f64>| Some(value? / unit.size);
    let theirs = own.map(|it| [Some(it.mean), it.deviation, Some(it.median), Some(it.min), Some(it.max)]);
    let interval = bounds(own.and_then(|it| it.interval)).map(scaled);
    let change =
        report.comparison(at, &metric.name).map(|it| (it.ratio, bounds(it.interval), Some(it.verdict)));
    (
        json!([unit.symbol, theirs.unwrap_or_default().map(scaled)]),
        json!([interval, change.unwrap_or_default()]),
    )
}
