//! A report in, another tool's format out. A row that failed gives no figure.

pub mod best;
pub mod csv;
pub mod dashboards;
pub mod gobench;
pub mod hyperfine_json;

use super::number::{Unit, asked_unit};
use crate::analysis::{Estimate, MetricInfo, Point, Report, Row, Status};
use crate::record::{Metric, TIME};
use itertools::Itertools;
use std::collections::HashSet;

fn figure<'a>(row: &'a Row, metric: &MetricInfo) -> Option<&'a Estimate> {
    row.estimate(&metric.name).filter(|_| row.status == Status::Ok)
}

/// The row's figures for the metrics that the user asked to see.
fn shown<'a>(report: &'a Report, row: &'a Row) -> impl Iterator<Item = (&'a MetricInfo, &'a Estimate)> {
    report.metrics.iter().filter(|metric| metric.shown).filter_map(|it| Some((it, figure(row, it)?)))
}

/// The rows that a dashboard should record, so from `compare` the new side's. Each gets its name as
/// `spell` writes it, and a number if that is taken: Radar adds up the values of one name.
fn series(report: &Report, spell: impl Fn(&str) -> String) -> Vec<(String, &Row)> {
    let mut taken = HashSet::new();
    let latest = report.rows.iter().filter(|row| row.campaign + 1 == report.campaigns.len());
    let named = latest.map(|row| {
        let spelled = spell(&row.condition.name);
        let (mut name, mut number) = (spelled.clone(), 1);
        while !taken.insert(name.clone()) {
            number += 1;
            name = format!("{spelled}#{number}");
        }
        (name, row)
    });
    named.collect()
}

/// The position of each launch that has a value in one of `estimates`, in launch order.
fn launches<'a>(estimates: impl Iterator<Item = &'a Estimate>) -> Vec<u32> {
    estimates.map(|estimate| estimate.points.iter().map(|point| point.position)).kmerge().dedup().collect()
}

fn point_at(estimate: &Estimate, position: u32) -> Option<&Point> {
    let at = estimate.points.binary_search_by_key(&position, |point| point.position).ok()?;
    Some(&estimate.points[at])
}

/// The unit that the user asked for, or else the base unit. It never depends on a value, so it is
/// the same in every run.
fn fixed_unit(metric: &MetricInfo) -> Unit {
    let (symbol, size) = asked_unit(metric).unwrap_or((&metric.unit, 1.0));
    Unit { symbol: symbol.into(), size }
}

/// Each metric under hyperfine's name for it. Its scripts know no `time`, so that takes the place of
/// the wall clock, which differs from it only for a kernel and is then `time_launch`.
fn hyperfine_metrics(report: &Report) -> impl Iterator<Item = (&str, &MetricInfo)> {
    let wall = Metric::WallClock.name();
    let kernels = report.rows.iter().any(|row| row.kernel);
    let named = report.metrics.iter().map(move |metric| match metric.name.as_str() {
        TIME => (wall, metric),
        name if name == wall && kernels => ("time_launch", metric),
        name => (name, metric),
    });
    named.unique_by(|(name, _)| *name)
}
