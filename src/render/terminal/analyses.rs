//! The analyses across rows in, their tables and sentences out.

use super::results::{change, figure};
use super::screen::{Screen, Tone};
use super::table::{Kind, Line, Table, cell, width};
use crate::analysis::{Contrast, MetricInfo, Report, Sweep};
use crate::record::TIME;
use crate::render::number::{self, percent, quantity, range};
use itertools::Itertools;

pub(super) fn analyses(screen: &mut Screen, report: &Report) {
    let matrix = &report.matrix;
    machines(screen, report);
    // One curve of plain times is the main table again.
    for sweep in
        matrix.sweeps.iter().filter(|sweep| sweep.work_unit.is_some() || !sweep.crossovers.is_empty())
    {
        curves(screen, sweep);
    }
    scaling(screen, report);
    if let Some(time) = report.metric(TIME) {
        let reference = report.judging.single_thread_reference.as_deref().unwrap_or_default();
        let name = |it: &Contrast| report.rows[it.candidate].condition.name.clone();
        contrasts(screen, time, &format!("one thread against {reference}"), &matrix.single_thread, name);
        contrasts(screen, time, "spread against close", &matrix.placement, |it| it.label.clone());
    }
    best(screen, report);
    screen.gap();
    for mean in matrix.geometric_means.iter().filter(|mean| mean.rows > 1) {
        let (change, _) = number::change(mean.ratio, None);
        let (rows, candidate, baseline) = (mean.rows, &mean.candidate, &mean.baseline);
        screen.say(
            &format!("Geometric mean of {rows} rows, {candidate} against {baseline}: {change}"),
            Tone::Normal,
        );
    }
}

fn machines(screen: &mut Screen, report: &Report) {
    let metric = report.headline();
    let columns = [("median", Kind::Number), ("95% interval", Kind::Range), ("launches", Kind::Number)];
    let mut table = Table::new(&format!("{} by machine", metric.label), &columns);
    for row in report.rows.iter().filter(|row| !row.machines.is_empty()) {
        table.lines.push(Line::Title(row.condition.name.clone()));
        for (machine, estimates) in &row.machines {
            let Some(estimate) = estimates.iter().find(|it| it.metric == metric.name) else { continue };
            let [median, interval] = figure(metric, estimate.median, estimate.interval);
            table.lines.push(Line::Row(
                machine.clone(),
                vec![median, interval, cell(estimate.points.len().to_string())],
            ));
        }
    }
    table.print(screen);
}

fn curves(screen: &mut Screen, sweep: &Sweep) {
    let per = sweep.work_unit.as_ref().map(|unit| format!(" per {unit}")).unwrap_or_default();
    let widest = sweep.curves.iter().map(|curve| width(&curve.label)).max().unwrap_or(0).max(8);
    screen.gap();
    screen.say(
        &format!("time{per}{}{}", if sweep.label.is_empty() { "" } else { ", " }, sweep.label),
        Tone::Strong,
    );
    for (page, curves) in sweep.curves.chunks((66 / (widest + 2)).max(1)).enumerate() {
        let headings = curves.iter().map(|curve| console::truncate_str(&curve.label, 64, "…")).collect_vec();
        let mut table =
            Table::new(&sweep.parameter, &headings.iter().map(|it| (&**it, Kind::Number)).collect_vec());
        let points = curves.iter().map(|curve| &curve.points).kmerge_by(|a, b| a.at < b.at);
        for point in points.dedup_by(|a, b| a.at == b.at) {
            let values = curves.iter().map(|curve| {
                let found = curve.points.binary_search_by(|it| it.at.total_cmp(&point.at));
                cell(found.map(|at| quantity(curve.points[at].value, "s")).unwrap_or_default())
            });
            table.lines.push(Line::Row(point.text.clone(), values.collect()));
        }
        if page == 0 { table.print_below(screen) } else { table.print(screen) }
    }
    for it in &sweep.crossovers {
        let (below, above, parameter) = (&it.faster_below, &it.faster_above, &sweep.parameter);
        let text = format!("Crossover: {below} is faster at {parameter}={}, {above} at {}.", it.from, it.to);
        screen.say(&text, Tone::Normal);
    }
}

fn scaling(screen: &mut Screen, report: &Report) {
    let columns = [
        ("time", Kind::Number),
        ("speed-up", Kind::Number),
        ("95% interval", Kind::Range),
        ("efficiency", Kind::Number),
    ];
    let mut table = Table::new("workers", &columns);
    for scaling in &report.matrix.scaling {
        table.lines.extend((!scaling.label.is_empty()).then(|| Line::Title(scaling.label.clone())));
        for point in &scaling.points {
            let bounds =
                point.interval.map(|it| range(&[it.low, it.high].map(|bound| format!("{bound:.2}"))));
            let speedup = format!("{:.2}×", point.speedup);
            let cells = [
                quantity(point.seconds, "s"),
                speedup,
                bounds.unwrap_or_default(),
                percent(point.efficiency),
            ];
            table.lines.push(Line::Row(point.workers.to_string(), cells.map(cell).into()));
        }
    }
    table.print(screen);
}

fn contrasts(
    screen: &mut Screen,
    time: &MetricInfo,
    title: &str,
    all: &[Contrast],
    label: impl Fn(&Contrast) -> String,
) {
    let columns =
        [("change", Kind::Number), ("95% interval", Kind::Range), ("", Kind::Words), ("", Kind::Words)];
    let mut table = Table::new(title, &columns);
    for contrast in all {
        let mut cells =
            change(time, contrast.change.ratio, contrast.change.interval, contrast.change.verdict).to_vec();
        cells.extend((!contrast.paired).then(|| ("unpaired".into(), Tone::Quiet)));
        table.lines.push(Line::Row(label(contrast), cells));
    }
    table.print(screen);
}

/// For one dataset, the main table says as much.
fn best(screen: &mut Screen, report: &Report) {
    if report.matrix.best.len() < 2 {
        return;
    }
    let mut table = Table::new("dataset", &[("best", Kind::Words), ("cannot be told from", Kind::Words)]);
    for best in &report.matrix.best {
        let fit = |text: &str| cell(console::truncate_str(&crate::render::plain(text), 37, "…"));
        let winner = best.row.map_or("no valid result", |row| &report.rows[row].label);
        let tied = best.tied.iter().map(|&row| &report.rows[row].label).join(", ");
        table.lines.push(Line::Row(best.dataset.clone(), vec![fit(winner), fit(&tied)]));
    }
    table.print(screen);
}
