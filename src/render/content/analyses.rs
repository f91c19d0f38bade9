//! The analyses across rows in, their tables and sentences out.

use super::results::{advice, change_cells, change_columns};
use crate::analysis::{Change, Contrast, Report, Sweep};
use crate::record::{GEOMEAN, TIME};
use crate::render::document::{Document, Kind, Table, Tone, cell};
use crate::render::number::{Form, interval_at, percent, quantity, range};
use crate::render::wording::{plural, row_name, sweep_title};
use itertools::{Itertools, chain};

/// A column for each curve, and a row for each value of the parameter.
pub fn sweep(sweep: &Sweep) -> Table {
    let mut table = Table::new(sweep_title(sweep), sweep.curves.iter().map(|it| (&it.label, Kind::Number)));
    let points = sweep.curves.iter().map(|curve| &curve.points).kmerge_by(|a, b| a.at < b.at);
    for point in points.dedup_by(|a, b| a.at == b.at) {
        let values = sweep.curves.iter().map(|curve| {
            let found = curve.points.binary_search_by(|it| it.at.total_cmp(&point.at));
            cell(found.map(|at| quantity(curve.points[at].value, "s")).unwrap_or_default())
        });
        table.row(&point.text, values);
    }
    table
}

/// What more workers gain, and what one worker and their placement cost.
pub fn scaling(document: &mut Document, report: &Report) {
    let (number, interval) = (Kind::Number, Kind::Interval);
    let columns =
        [("time", number), ("speed-up", number), ("95% interval", interval), ("efficiency", number)];
    let mut table = Table::new("workers", columns);
    for scaling in &report.matrix.scaling {
        table.group(&scaling.label);
        for it in &scaling.points {
            let (speedup, bounds) =
                (format!("{:.2}×", it.speedup), range(it.interval, |it| format!("{it:.2}")));
            table.row(
                it.workers,
                [quantity(it.seconds, "s"), speedup, bounds, percent(it.efficiency)].map(cell),
            );
        }
    }
    document.table(table);
    let reference = report.judging.single_thread_reference.as_deref().unwrap_or_default();
    let title = format!("one thread against {reference}");
    document
        .table(contrasts(report, &title, &report.matrix.single_thread, |it| row_name(report, it.candidate)));
    document
        .table(contrasts(report, "spread against close", &report.matrix.placement, |it| it.label.clone()));
}

fn contrasts(report: &Report, title: &str, all: &[Contrast], label: impl Fn(&Contrast) -> String) -> Table {
    let time = report.metric(TIME).unwrap_or(report.headline());
    let form = Form::fitting(all.iter().map(|it| it.change.ratio));
    let mut table = Table::new(title, chain![change_columns("95% interval"), [("", Kind::Words)]]);
    for it in all {
        let unpaired = (!it.paired).then(|| Tone::Quiet.cell("unpaired"));
        table.row(label(it), chain![change_cells(form, time, it.change), unpaired]);
    }
    table
}

/// What sums up several groups. For one group, the table of results says as much.
pub fn overall(document: &mut Document, report: &Report) {
    // A gate, and a comparison of versions, ask what changed rather than which rival to choose.
    let of_versions =
        report.is_old_against_new() || report.rows.iter().all(|it| it.condition.commit.is_some());
    if report.matrix.best.len() > 1 && report.judging.fail_above.is_empty() && !of_versions {
        let label = |&row: &usize| report.rows[row].label.as_str();
        let mut table = Table::new("dataset", [("best", Kind::Words), ("cannot be told from", Kind::Words)]);
        for best in &report.matrix.best {
            let winner = best.row.as_ref().map_or("no valid result", label);
            table.row(&best.dataset, [cell(winner), cell(best.tied.iter().map(label).join(", "))]);
        }
        document.table(table);
    }
    let gated = report.judging.fail_above.contains_key(GEOMEAN);
    document.paragraph(report.matrix.geometric_means.iter().filter(|it| it.rows > 1 || gated).map(|it| {
        let change = Change { ratio: it.ratio, interval: it.interval, ..Change::default() };
        let [size, _, bounds] = Form::fitting([it.ratio]).change(report.headline(), change);
        let interval =
            it.interval.map(|_| format!(" ({} {bounds})", interval_at(it.level))).unwrap_or_default();
        let rows = plural(it.rows, "row");
        cell(format!("Geometric mean of {rows}, {} against {}: {size}{interval}", it.candidate, it.baseline))
    }));
}

pub fn variance(report: &Report) -> Table {
    let shares = ["between launches", "within a launch", "launches’ share"].map(|it| (it, Kind::Number));
    let mut table = Table::new("noise, relative to the median", chain![shares, [("", Kind::Words)]]);
    for it in &report.matrix.variance {
        let shares = [it.between, it.within, it.launch_share].map(percent).map(cell);
        table.row(row_name(report, it.row), chain![shares, [cell(advice(it.launch_share))]]);
    }
    table
}
