//! A report or a history in, its plots out. This file holds how they name their rows and axes.

pub mod changes;
pub mod curves;
pub mod launches;

use super::document::plot::NARROW_NAME;
use super::wording::row_name;
use crate::analysis::{MetricInfo, Report};
use itertools::Itertools;

/// Names for a plot, which has little room: long ones give way to the labels that set each row apart.
fn brief_names(report: &Report, rows: &[usize]) -> Vec<String> {
    let full = rows.iter().map(|&row| row_name(report, row)).collect_vec();
    let labels =
        rows.iter().map(|&row| &report.rows[row]).map(|it| [&it.label, &report.groups[it.group].label]);
    let brief = labels.map(|both| both.iter().filter(|it| !it.is_empty()).dedup().join(" ")).collect_vec();
    let longest = |names: &[String]| names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let helps = longest(&full) > NARROW_NAME.max(longest(&brief)) && brief.iter().all_unique();
    if helps { brief } else { full }
}

/// A metric's label, with its unit where the ticks do not show it.
fn axis_name(metric: &MetricInfo) -> String {
    match metric.unit.as_str() {
        "s" | "B" | "count" | "" => metric.label.clone(),
        own => format!("{} ({own})", metric.label),
    }
}

/// `items` in parts of `size`, each with what follows its plot's title: ` (2 of 3)`, or nothing.
fn parts<T>(items: &[T], size: usize) -> impl Iterator<Item = (&[T], String)> {
    let count = items.len().div_ceil(size);
    let name = move |number| if count > 1 { format!(" ({number} of {count})") } else { String::new() };
    items.chunks(size).zip((1..).map(name))
}
