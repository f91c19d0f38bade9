//! The analyses across rows in, the rows of a CSV file for each out.

use crate::analysis::{Change, Contrast, Report};
use crate::render::sheet::bounds;
use itertools::Itertools;
use serde_json::{Value, json};

/// The name of each file, its headings and its rows.
pub fn sheets(report: &Report) -> [(&'static str, &'static str, Vec<Value>); 8] {
    let (matrix, metric) = (&report.matrix, report.headline());
    let name = |row: usize| &report.rows[row].condition.name;
    let best = matrix.best.iter().map(|it| {
        let row = it.row.map(|row| &report.rows[row]);
        let own = row.and_then(|row| row.estimate(&metric.name));
        let figures = (own.map(|it| it.median), bounds(own.and_then(|it| it.interval)));
        let tied = it.tied.iter().map(|&row| &report.rows[row].label).join("; ");
        json!([it.dataset, row.map(|row| &row.label), metric.name, metric.unit, figures, tied])
    });
    let curves = matrix.sweeps.iter().flat_map(|sweep| sweep.curves.iter().map(move |it| (sweep, it)));
    let sweeps = curves.flat_map(|(sweep, curve)| {
        let lead = (&sweep.label, &curve.label, &sweep.parameter);
        let points = curve.points.iter();
        points.map(move |it| json!([lead, it.at, sweep.work_unit, it.value, bounds(it.interval)]))
    });
    let scaling = matrix.scaling.iter().flat_map(|scaling| {
        scaling.points.iter().map(move |it| {
            let figures = (it.seconds, it.speedup, bounds(it.interval), it.efficiency);
            json!([scaling.label, name(it.row), it.workers, scaling.points[0].workers, figures])
        })
    });
    let throughput = matrix.throughput.iter().flat_map(|set| {
        set.rates.iter().map(move |it| json!([set.label, name(it.row), set.workers, set.unit, it.per_second]))
    });
    let contrast = |it: &Contrast| {
        let Change { ratio, interval, verdict } = it.change;
        json!([it.label, name(it.baseline), name(it.candidate), ratio, bounds(interval), verdict, it.paired])
    };
    let contrasts = "group,baseline,candidate,ratio,low,high,verdict,paired";
    let means = matrix.geometric_means.iter();
    let means = means.map(|it| json!([it.baseline, it.candidate, metric.name, it.ratio, it.rows]));
    let variance =
        matrix.variance.iter().map(|it| json!([name(it.row), it.between, it.within, it.launch_share]));
    [
        ("best_backend", "dataset,best,metric,unit,median,low,high,tied", best.collect()),
        ("sweeps", "group,curve,parameter,at,per,seconds,low,high", sweeps.collect()),
        (
            "scaling",
            "group,name,workers,reference_workers,seconds,speedup,low,high,efficiency",
            scaling.collect(),
        ),
        ("throughput", "group,name,workers,unit,per_second", throughput.collect()),
        ("single_thread", contrasts, matrix.single_thread.iter().map(contrast).collect()),
        ("placement", contrasts, matrix.placement.iter().map(contrast).collect()),
        ("geometric_means", "baseline,candidate,metric,ratio,rows", means.collect()),
        ("variance", "name,between_launches,within_launches,launch_share", variance.collect()),
    ]
}
