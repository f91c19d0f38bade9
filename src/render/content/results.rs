//! A report's rows in, one table of every shown metric out. A lone row gets a fuller account.

use super::notes::Notes;
use crate::analysis::{Change, Estimate, Interval, MetricInfo, Report, Row, Status};
use crate::record::{Metric, TIME};
use crate::render::document::{Cell, Document, Kind, Table, Tone, cell};
use crate::render::number::{self, Form, Unit, change_of, interval_name, percent, quantity, verdict_word};
use crate::render::wording::{plural, suffix};
use itertools::{Itertools, chain};

/// The columns that [`median_cells`] fills.
pub const MEDIAN: [(&str, Kind); 2] = [("median", Kind::Number), ("95% interval", Kind::Interval)];

pub fn median_cells(metric: &MetricInfo, median: f64, interval: Option<Interval>) -> [Cell; 2] {
    let [median, bounds] = number::estimate(metric, median, interval);
    [Tone::Strong.cell(median), cell(bounds)]
}

/// The columns that [`change_cells`] fills.
pub fn change_columns(interval: &str) -> [(&str, Kind); 3] {
    [("change", Kind::Number), ("", Kind::Words), (interval, Kind::Interval)]
}

pub fn change_cells(form: Form, metric: &MetricInfo, change: Change) -> [Cell; 3] {
    let ([size, word, bounds], tone) = (form.change(metric, change), Tone::from(change.verdict));
    [tone.cell(size), tone.cell(word), cell(bounds)]
}

/// A word in place of a change.
pub fn word_cells(word: Cell) -> [Cell; 3] {
    [Cell::default(), word, Cell::default()]
}

pub fn results(document: &mut Document, report: &Report) {
    if report.campaigns.iter().all(|campaign| campaign.validate_only) {
        return document.table(checks(report));
    }
    let measured = |metric: &&MetricInfo| report.rows.iter().any(|row| row.estimate(&metric.name).is_some());
    let (metrics, missing): (Vec<_>, Vec<_>) =
        report.metrics.iter().filter(|it| it.shown).partition(measured);
    let mut notes = Notes::new(report);
    if !report.metrics.iter().any(|metric| measured(&metric)) {
        // A lone failure speaks for itself.
        if report.rows.iter().all(|row| row.status == Status::Ok) {
            document.paragraph([cell("Nothing was measured.")]);
        } else if report.rows.len() > 1 {
            document.table(table(report, &[report.headline()], &mut notes));
        }
        return;
    }
    document.table(table(report, &metrics, &mut notes));
    if let ([row], Some(metric)) = (&report.rows[..], metrics.first()) {
        document.paragraph(details(report, row, metric).into_iter().map(cell));
    }
    notes.add_to(document);
    let name = interval_name(report);
    let widened = name != MEDIAN[1].0 && report.comparisons.iter().any(|it| it.interval.is_some());
    let why = format!("Each change has a {name}, so that the table as a whole holds at 95%.");
    document.paragraph(widened.then(|| Tone::Quiet.cell(why)));
    let missing = missing.iter().map(|it| format!("No launch has a figure for {}.", it.label));
    document.paragraph(missing.map(|it| Tone::Warning.cell(it)));
    document.table(machines(report));
}

fn table(report: &Report, metrics: &[&MetricInfo], notes: &mut Notes) -> Table {
    let work_unit = report.rows.iter().filter_map(|row| Some(&row.work.as_ref()?.unit)).all_equal_value();
    let per = work_unit.ok().filter(|_| report.matrix.sweeps.is_empty()).map(|unit| format!("per {unit}"));
    let extras = [(per.as_deref().unwrap_or_default(), Kind::Extra), ("", Kind::Histogram)];
    let (interval, several) = (interval_name(report), metrics.len() > 1);
    let title = if let [only] = metrics { &only.label } else { "metrics" };
    let mut table = Table::new(title, chain![MEDIAN, change_columns(&interval), extras]);
    let shown = report.comparisons.iter().filter(|it| metrics.iter().any(|metric| metric.name == it.metric));
    let form = Form::fitting(shown.flat_map(|it| chain![it.ratio, it.mean.map(|mean| mean.ratio)]));
    let of_revisions = report.rows.iter().all(|row| row.condition.commit.is_some());
    let grouped = report.is_old_against_new()
        || of_revisions
        || report.groups.iter().any(|group| group.baseline.is_some() && !group.label.is_empty());
    for (&metric, group) in metrics.iter().cartesian_product(&report.groups) {
        // A row that has figures, though none of this metric, is left out of the metric's part.
        let belongs = |row: &Row| row.estimate(&metric.name).is_some() || row.estimates.is_empty();
        let rows = group.rows.iter().map(|&at| (at, &report.rows[at])).filter(|(_, row)| belongs(row));
        for (at, row) in rows {
            let command = || report.campaigns[row.campaign].config.plan.label_over(&row.condition, |_| true);
            let own = if of_revisions && group.label.is_empty() { command() } else { group.label.clone() };
            let (own, label) = if grouped { (&*own, &row.label) } else { ("", &row.condition.name) };
            let (heading, label) = match (several, report.rows.len()) {
                (false, _) => (own.into(), label),
                // A lone row's metrics are the rows of the table, under its name.
                (true, 1) => (row.condition.name.clone(), &metric.label),
                (true, _) => (metric.label.clone() + &suffix(own), label),
            };
            let estimate = row.estimate(&metric.name);
            let median = estimate.map(|it| median_cells(metric, it.median, it.interval)).unwrap_or_default();
            let mut judged = judgement(report, metric, at, form);
            judged[1].text = format!("{} {}", judged[1].text, notes.mark(at, metric)).trim().into();
            let work = row.work.as_ref().filter(|it| per.is_some() && metric.name == TIME && it.amount > 0.0);
            let per_unit = estimate.zip(work).map(|(it, work)| quantity(it.median / work.amount, "s"));
            let bars = Tone::Quiet.cell(estimate.map(histogram).unwrap_or_default());
            table.group(&heading);
            table.row(label, chain![median, judged, [cell(per_unit.unwrap_or_default()), bars]]);
            if let Some(mean) = report.comparison(at, &metric.name).and_then(|it| it.mean) {
                table.row("↳ mean", chain![[cell(""), cell("")], change_cells(form, metric, mean)]);
            }
        }
    }
    table
}

fn judgement(report: &Report, metric: &MetricInfo, at: usize, form: Form) -> [Cell; 3] {
    let row = &report.rows[at];
    if let Some(it) = report.comparison(at, &metric.name) {
        return change_of(it).map(|change| change_cells(form, metric, change)).unwrap_or_else(|| {
            let [difference, bounds] = number::estimate(metric, it.difference, it.difference_interval);
            [cell(difference), Tone::from(it.verdict).cell(verdict_word(it.verdict, metric)), cell(bounds)]
        });
    }
    word_cells(status(row).unwrap_or_else(|| match report.groups[row.group].baseline {
        _ if row.estimate(&metric.name).is_none() => Tone::Quiet.cell("not measured"),
        Some(baseline) if baseline == at => Tone::Quiet.cell("baseline"),
        None if report.is_old_against_new() => Tone::Warning.cell("unmatched"),
        _ => Cell::default(),
    }))
}

fn status(row: &Row) -> Option<Cell> {
    match row.status {
        Status::Ok => None,
        Status::Failed => Some(Tone::Bad.cell("failed")),
        Status::TimedOut => Some(Tone::Bad.cell("timed out")),
        Status::SetAside => Some(Tone::Warning.cell("set aside")),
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

/// The spread of a lone row, and what its launches cost.
fn details(report: &Report, row: &Row, metric: &MetricInfo) -> Vec<String> {
    let Some(it) = row.estimate(&metric.name) else { return Vec::new() };
    let spread = it.deviation.map(|deviation| {
        let unit = Unit::of(metric, it.median);
        let decimals = unit.decimals(it.median, it.interval);
        let [min, mean] = [it.min, it.mean].map(|it| unit.bare(it, decimals));
        let [max, deviation] = [it.max, deviation].map(|it| unit.show(it, decimals));
        let count = it.outliers.mild + it.outliers.severe;
        let outliers = if count > 0 { format!(", {}", plural(count, "outlier")) } else { String::new() };
        format!("range {min} … {max}, mean {mean} ± {deviation}{outliers}")
    });
    if metric.name != TIME {
        return Vec::from_iter(spread);
    }
    let noise = report.matrix.variance.first().map(|it| {
        let (between, within) = (percent(it.between), percent(it.within));
        format!("noise {between} between launches, {within} within: {}", advice(it.launch_share))
    });
    // A kernel's time is per iteration, so the whole launch's CPU time would mislead beside it.
    let times =
        [(Metric::UserTime, "user"), (Metric::SystemTime, "system")].into_iter().filter(|_| !row.kernel);
    let memory = [Metric::PeakResident, Metric::PeakTree].map(|metric| (metric, metric.label()));
    let mut costs = times.chain(memory).filter_map(|(metric, label)| {
        let estimate = row.estimate(&report.metric(metric.name()).filter(|it| !it.shown)?.name)?;
        // Linux splits CPU time by sampling, so only its mean is fair for a short launch.
        let value = if metric.unit() == "s" { estimate.mean } else { estimate.median };
        Some(format!("{label} {}", quantity(value, metric.unit())))
    });
    chain![spread, noise, [costs.join(", ")]].collect()
}

/// What narrows a kernel's interval, given the share of its variance that lies between launches.
pub fn advice(launch_share: f64) -> &'static str {
    if launch_share > 0.5 { "more launches help most" } else { "more samples help too" }
}

/// Each machine's own figures, where unlike machines measured a row.
fn machines(report: &Report) -> Table {
    let metric = report.headline();
    let mut table =
        Table::new(format!("{} by machine", metric.label), chain![MEDIAN, [("launches", Kind::Number)]]);
    for row in report.rows.iter().filter(|row| !row.machines.is_empty()) {
        table.group(&row.condition.name);
        for (machine, estimates) in &row.machines {
            let Some(it) = estimates.iter().find(|it| it.metric == metric.name) else { continue };
            table.row(machine, chain![median_cells(metric, it.median, it.interval), [cell(it.points.len())]]);
        }
    }
    table
}

/// The results of a campaign that only checked its commands.
fn checks(report: &Report) -> Table {
    let mut table = Table::new("check", [("result", Kind::Words), ("digest", Kind::Words)]);
    for row in &report.rows {
        let result = status(row).unwrap_or_else(|| match (row.verified, &row.digest) {
            (true, _) => Tone::Good.cell("verified"),
            (false, Some(_)) => cell("ran"),
            (false, None) => Tone::Warning.cell("unchecked"),
        });
        let digest = row.digest.as_deref().unwrap_or_default();
        table.row(&row.condition.name, [result, cell(format!("{digest:.16}"))]);
    }
    table
}
