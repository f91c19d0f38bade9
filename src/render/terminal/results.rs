//! A report's rows in, one table for each shown metric out. A lone row gets a fuller account.

use super::notes::Notes;
use super::screen::{Screen, Tone};
use super::table::{Cell, Kind, Line, Table, cell};
use crate::analysis::{Caveat, Estimate, Interval, MetricInfo, Report, Row, Status, Verdict};
use crate::record::{Metric, TIME};
use crate::render::number::{self, Unit, percent, quantity, range};
use crate::render::plural;
use itertools::Itertools;

pub(super) fn results(screen: &mut Screen, report: &Report) {
    let measured = |metric: &MetricInfo| report.rows.iter().any(|row| row.estimate(&metric.name).is_some());
    if !report.metrics.iter().any(measured) {
        // A failure speaks for itself.
        if report.rows.iter().all(|row| row.status == Status::Ok) {
            screen.gap();
            screen.say("Nothing was measured.", Tone::Normal);
        } else if report.rows.len() > 1 {
            table(screen, report, report.headline());
        }
        return;
    }
    for metric in report.metrics.iter().filter(|metric| metric.shown) {
        if !measured(metric) {
            screen.gap();
            screen.say(&format!("No launch has a figure for {}.", metric.label), Tone::Warning);
        } else {
            table(screen, report, metric);
        }
    }
}

fn table(screen: &mut Screen, report: &Report, metric: &MetricInfo) {
    let caveats = |row: usize| -> Vec<&Caveat> {
        let own = report.rows[row].estimate(&metric.name).into_iter().flat_map(|it| &it.caveats);
        own.chain(report.comparison(row, &metric.name).into_iter().flat_map(|it| &it.caveats)).collect()
    };
    let mut notes = Notes::new(&metric.unit, &(0..report.rows.len()).flat_map(caveats).collect_vec());
    let joint = report.comparisons.iter().any(|it| it.metric == metric.name && it.level > 0.95);
    let work_unit =
        report.rows.iter().filter_map(|row| Some(&row.work.as_ref()?.unit)).all_equal_value().ok();
    let work_unit = work_unit.filter(|_| metric.name == TIME && report.matrix.sweeps.is_empty());
    let mut table = Table::new(
        &metric.label,
        &[
            ("median", Kind::Number),
            ("95% interval", Kind::Range),
            ("change", Kind::Number),
            (if joint { "95% jointly" } else { "95% interval" }, Kind::Range),
            ("", Kind::Words),
            (&work_unit.map(|unit| format!("per {unit}")).unwrap_or_default(), Kind::Extra),
            ("", Kind::Extra),
        ],
    );
    let of_revisions = report.rows.iter().all(|row| row.condition.commit.is_some());
    let titled = report.is_old_against_new()
        || of_revisions
        || report.groups.iter().any(|group| group.baseline.is_some() && !group.label.is_empty());
    for group in &report.groups {
        if titled && !group.label.is_empty() {
            table.lines.push(Line::Title(group.label.clone()));
        } else if of_revisions {
            table.lines.push(Line::Title(report.rows[group.rows[0]].condition.template.clone()));
        }
        for &at in &group.rows {
            let row = &report.rows[at];
            let label = if titled { &row.label } else { &row.condition.name }.clone();
            let Some(estimate) = row.estimate(&metric.name) else {
                table
                    .lines
                    .push(Line::Remark(label, status(row).unwrap_or(("not measured".into(), Tone::Quiet))));
                continue;
            };
            let per_unit = row.work.as_ref().filter(|work| work_unit.is_some() && work.amount > 0.0);
            let mut cells = figure(metric, estimate.median, estimate.interval).to_vec();
            cells.extend(judgement(report, metric, at));
            cells[4].0 = format!("{} {}", cells[4].0, notes.mark(&caveats(at))).trim().into();
            cells.push(cell(
                per_unit.map(|work| quantity(estimate.median / work.amount, "s")).unwrap_or_default(),
            ));
            cells.push((histogram(estimate), Tone::Quiet));
            table.lines.push(Line::Row(label, cells));
        }
    }
    table.print(screen);
    if let [row] = &report.rows[..] {
        details(screen, report, row, metric);
    }
    notes.print(screen);
}

pub(super) fn figure(metric: &MetricInfo, median: f64, interval: Option<Interval>) -> [Cell; 2] {
    let (median, bounds) = number::estimate(metric, median, interval);
    [(median, Tone::Strong), cell(bounds.as_ref().map(range).unwrap_or_default())]
}

/// The change, its bounds and the verdict.
pub(super) fn change(
    metric: &MetricInfo,
    ratio: f64,
    interval: Option<Interval>,
    verdict: Verdict,
) -> [Cell; 3] {
    let (change, bounds) = number::change(ratio, interval);
    let bounds = cell(bounds.as_ref().map(range).unwrap_or_default());
    [(change, verdict.into()), bounds, (verdict.word(metric).into(), verdict.into())]
}

fn judgement(report: &Report, metric: &MetricInfo, at: usize) -> [Cell; 3] {
    let row = &report.rows[at];
    let words = match (status(row), report.comparison(at, &metric.name)) {
        (Some(status), _) => status,
        (None, Some(it)) => match it.ratio {
            Some(ratio) => return change(metric, ratio, it.interval, it.verdict),
            None => (it.verdict.word(metric).into(), it.verdict.into()),
        },
        (None, None) if report.groups[row.group].baseline == Some(at) => ("baseline".into(), Tone::Quiet),
        (None, None) if report.is_old_against_new() && report.groups[row.group].baseline.is_none() => {
            ("unmatched".into(), Tone::Warning)
        }
        (None, None) => Cell::default(),
    };
    [Cell::default(), Cell::default(), words]
}

fn status(row: &Row) -> Option<Cell> {
    match row.status {
        Status::Ok => None,
        Status::Failed => Some(("failed".into(), Tone::Bad)),
        Status::TimedOut => Some(("timed out".into(), Tone::Bad)),
        Status::SetAside => Some(("set aside".into(), Tone::Warning)),
    }
}

/// The launches between the least and the greatest.
fn histogram(estimate: &Estimate) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    if estimate.points.len() < 6 || estimate.min == estimate.max {
        return String::new();
    }
    let mut bins = [0; 6];
    for point in &estimate.points {
        let share = (point.value - estimate.min) / (estimate.max - estimate.min);
        bins[((share * bins.len() as f64) as usize).min(bins.len() - 1)] += 1;
    }
    let tallest = bins.into_iter().max().unwrap_or(1);
    // The lowest bar is an empty bin, and the highest would touch the line above.
    bins.map(|count: usize| BARS[(count * 6).div_ceil(tallest)]).iter().collect()
}

fn details(screen: &mut Screen, report: &Report, row: &Row, metric: &MetricInfo) {
    let Some(estimate) = row.estimate(&metric.name) else { return };
    screen.gap();
    if let Some(deviation) = estimate.deviation {
        let unit = Unit::of(metric, estimate.median);
        let decimals = unit.decimals(estimate.median, estimate.interval);
        let (bare, show) = (|value| unit.bare(value, decimals), |value| unit.show(value, decimals));
        let mut parts = vec![
            format!("range {} … {}", bare(estimate.min), show(estimate.max)),
            format!("mean {} ± {}", bare(estimate.mean), show(deviation)),
        ];
        let outliers = estimate.outliers.mild + estimate.outliers.severe;
        parts.extend((outliers > 0).then(|| plural(outliers, "outlier")));
        screen.say(&parts.join(", "), Tone::Normal);
    }
    if metric.name != TIME {
        return;
    }
    if let Some(split) = report.matrix.variance.first() {
        let (between, within) = (percent(split.between), percent(split.within));
        let advice =
            if split.launch_share > 0.5 { "more launches help most" } else { "more samples help too" };
        screen.say(&format!("noise {between} between launches, {within} within: {advice}"), Tone::Normal);
    }
    // A kernel's time is per iteration, so the whole launch's CPU time would mislead beside it.
    let times =
        [(Metric::UserTime, "user"), (Metric::SystemTime, "system")].into_iter().filter(|_| !row.kernel);
    let memory = [Metric::PeakResident, Metric::PeakTree].map(|metric| (metric, metric.label()));
    let costs = times.chain(memory).filter_map(|(metric, label)| {
        let estimate = row.estimate(metric.name())?;
        // The kernel splits CPU time by sampling, so only its mean is fair for a short launch.
        let value = if metric.unit() == "s" { estimate.mean } else { estimate.median };
        Some(format!("{label} {}", quantity(value, metric.unit())))
    });
    let costs = costs.collect_vec();
    if !costs.is_empty() {
        screen.say(&costs.join(", "), Tone::Normal);
    }
}

/// A campaign that only checked results.
pub(super) fn checks(screen: &mut Screen, report: &Report) {
    let mut table = Table::new("check", &[("result", Kind::Words), ("digest", Kind::Words)]);
    for row in &report.rows {
        let result = status(row).unwrap_or_else(|| match (row.verified, &row.digest) {
            (true, _) => ("verified".into(), Tone::Good),
            (false, Some(_)) => cell("ran"),
            (false, None) => ("unchecked".into(), Tone::Warning),
        });
        let digest = row.digest.as_deref().unwrap_or_default();
        table.lines.push(Line::Row(row.condition.name.clone(), vec![result, cell(format!("{digest:.16}"))]));
    }
    table.print(screen);
}
