//! A report's rows in, the tables of estimates, verdicts and caveats out.

use super::page::{Cell, Line, Table};
use super::{capital, row_name, shown};
use crate::analysis::{Estimate, MetricInfo, Report, Status};
use crate::render::number::{Unit, change, estimate, level, percent};
use crate::render::{caveat, plural};
use itertools::Itertools;

/// A caveat on more rows than this is written once under the table, and referred to by number.
const MOST_REPEATS: usize = 2;

pub fn tables(report: &Report) -> Vec<Table> {
    shown(&report.metrics).map(|metric| table(report, metric)).collect()
}

fn table(report: &Report, metric: &MetricInfo) -> Table {
    let levels = report.comparisons.iter().filter(|it| it.metric == metric.name).map(|it| level(it.level));
    let levels = levels.unique().join(" or ");
    let compared = !levels.is_empty();
    let mut lines = Vec::new();
    let headed = report.groups.iter().any(|group| group.rows.len() > 1 && !group.label.is_empty());
    for group in &report.groups {
        if headed {
            lines.push(Line::new(&group.label, []));
        }
        for &row in &group.rows {
            let name = if headed { report.rows[row].label.clone() } else { row_name(report, row) };
            lines.push(line(report, metric, row, &name, compared));
        }
    }
    let headings: &[_] = match compared {
        true => &["Condition", "Median", "Change", "Verdict"],
        false => &["Condition", "Median", "Launches", "Status"],
    };
    let mut table = Table { stacked: true, ..Table::new(capital(&metric.label), headings, lines) };
    gather_repeats(&mut table);
    table.noting(match compared {
        true => format!(
            "Under each median is its 95% interval, and under each change its {levels} interval. A change \
             within {} is too small to matter.",
            percent(report.judging.margin)
        ),
        false => "Under each median is its 95% interval.".into(),
    })
}

fn line(report: &Report, metric: &MetricInfo, index: usize, name: &str, compared: bool) -> Line {
    let row = &report.rows[index];
    let (own, comparison) = (row.estimate(&metric.name), report.comparison(index, &metric.name));
    let median =
        own.map_or(Cell::figure("–"), |it| Cell::bounded(estimate(metric, it.median, it.interval)));
    let figure = match comparison {
        _ if !compared => Cell::figure(row.processes),
        Some(it) => Cell::bounded(match it.ratio {
            Some(ratio) => change(ratio, it.interval),
            None => estimate(metric, it.difference, it.difference_interval),
        }),
        None => Cell::figure(""),
    };
    let word = match (row.status, comparison) {
        (Status::Failed, _) => Cell::word("failed", "slower"),
        (Status::TimedOut, _) => Cell::word("timed out", "slower"),
        (Status::SetAside, _) => Cell::word("set aside", "slower"),
        (_, Some(it)) => Cell::verdict(it.verdict, metric),
        _ if report.unmatched.binary_search(&index).is_ok() => Cell::word("unmatched", "inconclusive"),
        _ if compared && report.groups[row.group].baseline == Some(index) => Cell::word("baseline", "quiet"),
        _ if row.verified => Cell::word("verified", "quiet"),
        _ => Cell::word(if compared { "not compared" } else { "ok" }, "quiet"),
    };
    let caveats =
        own.into_iter().flat_map(|it| &it.caveats).chain(comparison.into_iter().flat_map(|it| &it.caveats));
    let failure = row.failure.iter().map(|failure| format!("It {}.", failure.reason));
    let notes = failure.chain(caveats.map(|it| caveat(it, &metric.unit))).unique().collect();
    Line { notes, ..Line::new(name, [median, figure, word]) }
}

fn gather_repeats(table: &mut Table) {
    let counts = table.rows.iter().flat_map(|line| line.notes.clone()).counts();
    for line in &mut table.rows {
        for note in line.notes.extract_if(.., |note| counts[note] > MOST_REPEATS) {
            let known = table.notes.iter().position(|known| *known == note);
            let number = known.unwrap_or(table.notes.len()) + 1;
            table.notes.extend(known.is_none().then_some(note));
            line.cells[2].detail += &format!("[{number}] ");
        }
    }
    for (number, note) in (1..).zip(&mut table.notes) {
        *note = format!("[{number}] {note}");
    }
}

/// The other statistics of each shown metric, then the median of every other metric.
pub fn details(report: &Report) -> Vec<Table> {
    let mut tables = Vec::new();
    for metric in shown(&report.metrics) {
        let mut lines = Vec::new();
        for (index, row) in report.rows.iter().enumerate() {
            let name = row_name(report, index);
            let machines = row.machines.iter().map(|(machine, own)| (format!("{name} on {machine}"), own));
            let whole = row.machines.is_empty().then(|| (name.clone(), &row.estimates));
            for (name, estimates) in machines.chain(whole) {
                let own = estimates.iter().find(|it| it.metric == metric.name);
                lines.extend(own.map(|own| Line::new(name, statistics(metric, own))));
            }
        }
        let headings =
            ["Condition", "Launches", "Median", "Mean", "Std. dev.", "MAD", "Min", "p95", "Max", "Outliers"];
        tables.push(Table::new(format!("Statistics of {}", metric.label), &headings, lines).folded());
    }
    let others = report.metrics.iter().filter(|metric| !metric.shown).collect_vec();
    if !others.is_empty() {
        let headings =
            ["Condition"].into_iter().chain(others.iter().map(|it| it.label.as_str())).collect_vec();
        let lines =
            report.rows.iter().enumerate().filter(|(_, row)| row.processes > 0).map(|(index, row)| {
                let median = |metric: &&MetricInfo| {
                    Cell::figure(
                        row.estimate(&metric.name)
                            .map_or("–".into(), |it| estimate(metric, it.median, None).0),
                    )
                };
                Line::new(row_name(report, index), others.iter().map(median))
            });
        let title = format!("Medians of {}", plural(others.len(), "other metric"));
        tables.push(Table::new(title, &headings, lines).folded());
    }
    tables
}

fn statistics(metric: &MetricInfo, own: &Estimate) -> Vec<Cell> {
    let unit = Unit::of(metric, own.median);
    let decimals = unit.decimals(own.median, own.interval);
    let values = [own.median, own.mean].map(Some).into_iter().chain([own.deviation]);
    let values = values.chain([own.mad, own.min, own.p95, own.max].map(Some));
    let figures = values.map(|value| value.map_or("–".into(), |value| unit.show(value, decimals)));
    let outliers = match (own.outliers.mild, own.outliers.severe) {
        (0, 0) => "none".into(),
        (mild, severe) => format!("{mild} mild, {severe} severe"),
    };
    [own.points.len().to_string()].into_iter().chain(figures).chain([outliers]).map(Cell::figure).collect()
}
