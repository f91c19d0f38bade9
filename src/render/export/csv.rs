//! A CSV row for each condition: hyperfine 2's columns in its order, then intervals and verdicts.

use super::sheet::{Field, Sheet, bounds, fields};
use super::{figure, fixed_unit, hyperfine_metrics};
use crate::analysis::{MetricInfo, Report, Row};
use crate::record::{Judging, Metric};
use itertools::{Itertools, chain};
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
    let mut sheet = Sheet::new(out, headings)?;
    for (at, row) in report.rows.iter().enumerate() {
        let baseline = report.groups[row.group].baseline.filter(|&baseline| baseline != at);
        let baseline = baseline.map_or("", |baseline| &report.rows[baseline].condition.name);
        sheet.row(chain![
            fields![&row.condition.name],
            metrics.iter().flat_map(|(_, metric)| theirs(row, metric)),
            parameters.iter().map(|name| row.condition.parameter(name).unwrap_or_default().into()),
            fields![row.status.to_string(), row.processes, baseline],
            metrics.iter().flat_map(|(_, metric)| ours(report, at, metric)),
            report.is_old_against_new().then(|| (&row.label).into()),
        ])?;
    }
    sheet.finish()
}

fn theirs<'a>(row: &Row, metric: &MetricInfo) -> impl Iterator<Item = Field<'a>> + use<'a> {
    let unit = fixed_unit(metric);
    let values = figure(row, metric)
        .map(|it| [Some(it.mean), it.deviation, Some(it.median), Some(it.min), Some(it.max)])
        .unwrap_or_default();
    chain![[unit.symbol.into()], values.map(|value| value.map(|value| value / unit.size).into())]
}

fn ours<'a>(report: &Report, at: usize, metric: &MetricInfo) -> [Field<'a>; 6] {
    let interval = figure(&report.rows[at], metric).and_then(|estimate| estimate.interval);
    let [low, high] = bounds(interval).map(|bound| Some(bound? / fixed_unit(metric).size));
    let comparison = report.comparison(at, &metric.name);
    let [ratio_low, ratio_high] = bounds(comparison.and_then(|it| it.interval));
    let verdict = comparison.map(|it| it.verdict.to_string()).unwrap_or_default();
    fields![low, high, comparison.and_then(|it| it.ratio), ratio_low, ratio_high, verdict]
}
