//! A report or a history in, its plots out. This file holds how they name their rows and axes.

pub mod changes;
pub mod curves;
pub mod launches;

use super::document::plot::NARROW_NAME;
use super::wording::row_name;
use crate::analysis::{MetricInfo, Report};
use crate::record::numeric;
use itertools::Itertools;
use std::collections::HashMap;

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
    let cramped = full.iter().any(|name| name.chars().count() > NARROW_NAME);
    if cramped && shorter && brief.iter().all_unique() { brief } else { full }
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
