//! The analyses across rows in, their tables out.

use super::page::{Cell, Line, Table};
use super::{row_name, suffix};
use crate::analysis::{Contrast, Report};
use crate::record::TIME;
use crate::render::number::{change, percent, quantity};
use itertools::Itertools;

/// What sums up several groups. For one group, the table of results says as much.
pub fn overall(report: &Report) -> Vec<Table> {
    let label = |row: usize| report.rows[row].label.as_str();
    let best = report.matrix.best.iter().filter(|_| report.matrix.best.len() > 1).map(|best| {
        let tied = best.tied.iter().map(|&row| label(row)).join(", ");
        Line::new(&best.dataset, [Cell::text(best.row.map_or("no valid result", label)), Cell::text(tied)])
    });
    let means = report.matrix.geometric_means.iter().filter(|mean| mean.rows > 1).map(|mean| {
        let figures = [change(mean.ratio, None).0, mean.rows.to_string()].map(Cell::figure);
        Line::new(format!("{} against {}", mean.candidate, mean.baseline), figures)
    });
    vec![
        Table::new("Geometric mean", &["Comparison", "Change", "Rows"], means),
        Table::new("Best for each dataset", &["Dataset", "Best", "Cannot be told from"], best).folded(),
    ]
}

/// The figures behind the curves.
pub fn sweeps(report: &Report) -> Vec<Table> {
    let mut lines = Vec::new();
    let mut crossovers = Vec::new();
    for sweep in &report.matrix.sweeps {
        let per = sweep.work_unit.as_ref().map_or(String::new(), |unit| format!(" per {unit}"));
        lines.push(Line::new(format!("time{per} against {}{}", sweep.parameter, suffix(&sweep.label)), []));
        let points = sweep.curves.iter().flat_map(|curve| &curve.points);
        lines.extend(
            points.map(|it| Line::new(row_name(report, it.row), [Cell::figure(quantity(it.value, "s"))])),
        );
        crossovers.extend(sweep.crossovers.iter().map(|it| {
            let between =
                format!("{} from {} to {}{}", sweep.parameter, it.from, it.to, suffix(&sweep.label));
            Line::new(between, [&it.faster_below, &it.faster_above].map(Cell::text))
        }));
    }
    vec![
        Table::new("Crossovers", &["Between", "Faster below", "Faster above"], crossovers),
        Table::new("The points of the curves", &["Condition", "Median"], lines).folded(),
    ]
}

pub fn scaling(report: &Report) -> Vec<Table> {
    let matrix = &report.matrix;
    let mut speedups = Vec::new();
    for scaling in &matrix.scaling {
        speedups.extend((!scaling.label.is_empty()).then(|| Line::new(&scaling.label, [])));
        speedups.extend(scaling.points.iter().map(|point| {
            let bounds = point.interval.map(|it| [it.low, it.high].map(|bound| format!("{bound:.2}")));
            let speedup = Cell::bounded((format!("{:.2}×", point.speedup), bounds));
            let cells = [
                Cell::figure(quantity(point.seconds, "s")),
                speedup,
                Cell::figure(percent(point.efficiency)),
            ];
            Line::new(point.workers.to_string(), cells)
        }));
    }
    let reference = report.judging.single_thread_reference.as_deref().unwrap_or_default();
    vec![
        Table::new("Speed-up and efficiency", &["Workers", "Time", "Speed-up", "Efficiency"], speedups),
        contrasts(report, format!("One thread against {reference}"), &matrix.single_thread),
        contrasts(report, "Spread against close placement".into(), &matrix.placement),
    ]
}

fn contrasts(report: &Report, title: String, all: &[Contrast]) -> Table {
    let time = report.metric(TIME).unwrap_or(report.headline());
    let lines = all.iter().map(|it| {
        let mut verdict = Cell::verdict(it.change.verdict, time);
        verdict.detail = if it.paired { String::new() } else { "unpaired".into() };
        Line::new(
            row_name(report, it.candidate),
            [Cell::bounded(change(it.change.ratio, it.change.interval)), verdict],
        )
    });
    Table::new(title, &["Condition", "Change", "Verdict"], lines)
        .noting("Under each change is its 95% interval.")
}

pub fn throughput(report: &Report) -> Table {
    let all = report.matrix.throughput.iter().filter(|it| it.unit != "launch");
    let lines = all.flat_map(|it| {
        it.rates.iter().map(|&(row, rate)| {
            Line::new(row_name(report, row), [Cell::figure(quantity(rate, "count")), Cell::text(&it.unit)])
        })
    });
    Table::new("Throughput", &["Condition", "Per second", "Unit"], lines).folded()
}

pub fn variance(report: &Report) -> Table {
    let lines = report.matrix.variance.iter().map(|split| {
        let shares = [split.between, split.within, split.launch_share].map(percent).map(Cell::figure);
        Line::new(row_name(report, split.row), shares)
    });
    let headings = ["Condition", "Between launches", "Within a launch", "Launches’ share"];
    Table::new("Where the noise is", &headings, lines).folded().noting(
        "Standard deviations, relative to the median. Where the launches’ share of the variance is above a \
         half, more launches help most; below it, more samples help too.",
    )
}
