//! A [`Report`] or a [`History`] in, one HTML file that needs nothing else out; or each plot as SVG.

mod changes;
mod curves;
mod history;
mod launches;
mod matrix;
mod page;
mod plot;
mod results;
mod scale;
mod setup;
mod summary;

use super::plain;
use crate::analysis::{History, MetricInfo, Report};
use crate::record::numeric;
use itertools::Itertools;
use page::{Page, Section};
use plot::Plot;
use std::collections::HashMap;
use std::io::{self, Write};

pub fn html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let [changes, sweeps, scaling, distributions, samples, orders] = draw(report);
    let mut statistics = results::details(report);
    statistics.push(matrix::throughput(report));
    let sections = vec![
        Section::new("Results", Vec::new(), results::tables(report)),
        Section::new("Changes", changes, matrix::overall(report)),
        Section::new("Sweeps", sweeps, matrix::sweeps(report)),
        Section::new("Scaling", scaling, matrix::scaling(report)),
        Section::new("Launches", distributions, Vec::new()),
        Section::new("Samples", samples, vec![matrix::variance(report)]),
        Section::new("Order", orders, Vec::new()),
        Section::new("Statistics", Vec::new(), statistics),
        Section::new("Method", Vec::new(), setup::method(report)),
        Section::new("Environment", Vec::new(), setup::environment(report)),
    ];
    write(Page { sections, ..summary::page(report) }, out)
}

pub fn html_history(history: &History, out: &mut dyn Write) -> io::Result<()> {
    write(history::page(history), out)
}

/// Every plot as a standalone SVG, under a file name that is distinct and safe in any folder.
pub fn plots(report: &Report) -> Vec<(String, String)> {
    files(draw(report).into_iter().flatten())
}

/// As [`plots`], with one for each trend.
pub fn history_plots(history: &History) -> Vec<(String, String)> {
    files(history::plots(history))
}

fn files(plots: impl IntoIterator<Item = Plot>) -> Vec<(String, String)> {
    let file = |plot: Plot| (format!("{}.svg", plot.file), printable(&plot.sheet(true).to_string()));
    plots.into_iter().map(file).collect()
}

fn draw(report: &Report) -> [Vec<Plot>; 6] {
    let kinds = [
        changes::plots,
        curves::sweeps,
        curves::scaling,
        launches::distributions,
        launches::samples,
        launches::orders,
    ];
    let mut plots = kinds.map(|kind| kind(report));
    plot::name_files(plots.iter_mut().flatten());
    plots
}

fn write(mut page: Page, out: &mut dyn Write) -> io::Result<()> {
    page.sections.retain(|section| !section.is_empty());
    out.write_all(printable(&page.to_string()).as_bytes())
}

/// The templates escape markup. This writes out the characters that XML forbids or that reorder the
/// text around them, wherever in the document users' text put one.
fn printable(document: &str) -> String {
    let mut safe = String::with_capacity(document.len());
    for piece in document.split_inclusive(['\n', '\t']) {
        let text = piece.trim_end_matches(['\n', '\t']);
        safe += &plain(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
        safe += &piece[text.len()..];
    }
    safe + "\n"
}

fn shown(metrics: &[MetricInfo]) -> impl Iterator<Item = &MetricInfo> {
    metrics.iter().filter(|metric| metric.shown)
}

/// What tells a row from every other in the report.
fn row_name(report: &Report, row: usize) -> String {
    let row = &report.rows[row];
    match report.is_old_against_new() {
        true => format!("{} ({})", row.condition.name, ["old", "new"][row.campaign]),
        false => row.condition.name.clone(),
    }
}

/// Names for a plot, which has little room: long ones give way to the values that set each row apart.
fn brief_names(report: &Report, rows: &[usize]) -> Vec<String> {
    let full = rows.iter().map(|&row| row_name(report, row)).collect_vec();
    let all = || report.rows.iter().map(|row| &row.condition);
    let several = !all().map(|it| &it.template).all_equal();
    let mut varied = HashMap::new();
    let brief = |&row: &usize| {
        let condition = &report.rows[row].condition;
        let parameters = condition.parameters.iter().filter(|(name, _)| {
            *varied.entry(name).or_insert_with(|| !all().map(|it| it.parameter(name)).all_equal())
        });
        let values = parameters.map(|(name, value)| match numeric(value) {
            Some(_) => format!("{name}={value}"),
            None => value.clone(),
        });
        let command = several.then(|| condition.template.clone());
        command.into_iter().chain(values).chain(condition.case.clone()).join(" ")
    };
    let brief = rows.iter().map(brief).collect_vec();
    let shorter = brief.iter().zip(&full).all(|(brief, full)| (1..full.len()).contains(&brief.len()));
    let cramped = full.iter().any(|name| name.chars().count() > plot::NARROW_NAME);
    if cramped && shorter && brief.iter().all_unique() { brief } else { full }
}

/// A metric's label, with its unit where the ticks do not show it.
fn axis_name(metric: &MetricInfo) -> String {
    match metric.unit.as_str() {
        "s" | "B" | "count" | "" => metric.label.clone(),
        own => format!("{} ({own})", metric.label),
    }
}

/// `: label`, or nothing for an empty one.
fn suffix(label: &str) -> String {
    if label.is_empty() { String::new() } else { format!(": {label}") }
}

/// ` (2 of 3)` for chunk `index` of `total` items in chunks of `size`, or nothing if there is one.
fn part(index: usize, size: usize, total: usize) -> String {
    if total <= size { String::new() } else { format!(" ({} of {})", index + 1, total.div_ceil(size)) }
}

fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
