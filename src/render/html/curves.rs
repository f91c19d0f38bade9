//! Sweeps and scaling in, curves on log axes out.

use super::plot::{Graph, Plot, SERIES, Style, shorten};
use super::scale::Scale;
use super::{part, suffix};
use crate::analysis::{Crossover, Curve, Interval, MetricInfo, Report, Scaling, Sweep};
use crate::render::number::quantity;
use itertools::Itertools;

/// The most crossovers that a caption spells out.
const MOST_CROSSOVERS: usize = 4;

/// One point of a curve.
struct Knot {
    x: f64,
    y: f64,
    interval: Option<Interval>,
    tip: String,
}

fn values(curves: &[Vec<Knot>]) -> impl Iterator<Item = f64> {
    let bounds = |knot: &Knot| knot.interval.into_iter().flat_map(|it| [it.low, it.high]).chain([knot.y]);
    curves.iter().flatten().flat_map(bounds)
}

fn draw(graph: &mut Graph, knots: &[Knot], style: Style) {
    for (from, to) in knots.iter().tuple_windows() {
        graph.line(&format!("{} curve", style.class), (from.x, from.y), (to.x, to.y));
    }
    for knot in knots {
        if let Some(interval) = knot.interval {
            graph.line(&format!("{} box", style.class), (knot.x, interval.low), (knot.x, interval.high));
        }
        graph.symbol(
            style,
            (knot.x, knot.y),
            if knots.len() > 40 { "small" } else { "point" },
            knot.tip.clone(),
        );
    }
}

fn finish(mut graph: Graph, curves: &[Vec<Knot>], labels: Vec<String>) -> Plot {
    for (knots, style) in curves.iter().zip(SERIES) {
        draw(&mut graph, knots, style);
    }
    if labels.iter().any(|label| !label.is_empty()) {
        graph.plot.legend = SERIES.into_iter().zip(shorten(&labels, 100)).collect();
    }
    graph.plot
}

pub fn sweeps(report: &Report) -> Vec<Plot> {
    let mut plots = Vec::new();
    for sweep in &report.matrix.sweeps {
        for (index, curves) in sweep.curves.chunks(SERIES.len()).enumerate() {
            plots.push(sweep_plot(sweep, curves, &part(index, SERIES.len(), sweep.curves.len())));
        }
    }
    plots
}

fn sweep_plot(sweep: &Sweep, curves: &[Curve], part: &str) -> Plot {
    let knots = |curve: &Curve| {
        let knots = curve.points.iter().map(|point| Knot {
            x: point.at,
            y: point.value,
            interval: point.interval,
            tip: format!("{}: {}", point.text, quantity(point.value, "s")),
        });
        knots.collect_vec()
    };
    let lines = curves.iter().map(knots).collect_vec();
    let typed = curves.iter().flat_map(|curve| &curve.points).map(|point| (point.at, point.text.clone()));
    let seconds = MetricInfo { unit: "s".into(), ..MetricInfo::default() };
    let y = Scale::of_metric(&seconds, values(&lines), true);
    let per = sweep.work_unit.as_ref().map_or(String::new(), |unit| format!(" per {unit}"));
    let x = Scale::through(typed.collect(), true);
    let mut graph = Graph::new((x, &sweep.parameter), (y, &format!("time{per}")));

    let drawn = |label: &String| curves.iter().any(|curve| curve.label == *label);
    let crossovers = sweep.crossovers.iter().filter(|it| drawn(&it.faster_below) || drawn(&it.faster_above));
    let mut caption = "Medians, with their 95% intervals. Lower is faster.".to_owned();
    let mut count = 0;
    for crossover in crossovers {
        graph.line("axis dashed", (crossover.at, f64::MIN), (crossover.at, f64::MAX));
        count += 1;
        if count <= MOST_CROSSOVERS {
            caption += &format!(" {}", crossing(crossover));
        }
    }
    if count > MOST_CROSSOVERS {
        caption += &format!(" Dashed lines mark these and {} more.", count - MOST_CROSSOVERS);
    }
    let title = format!("Time{per} against {}{}{part}", sweep.parameter, suffix(&sweep.label));
    finish(graph, &lines, curves.iter().map(|curve| curve.label.clone()).collect()).titled(title, caption)
}

fn crossing(Crossover { faster_below, faster_above, from, to, .. }: &Crossover) -> String {
    format!("Crossover (dashed): '{faster_below}' is faster at {from}, and '{faster_above}' at {to}.")
}

pub fn scaling(report: &Report) -> Vec<Plot> {
    // Curves share a line of perfect scaling only if they start from the same number of workers.
    let start = |scaling: &&Scaling| scaling.points.first().map_or(1, |point| point.workers);
    let all = &report.matrix.scaling;
    let mut plots = Vec::new();
    for (workers, alike) in &all.iter().sorted_by_key(start).chunk_by(start) {
        let alike = alike.collect_vec();
        for (index, some) in alike.chunks(SERIES.len()).enumerate() {
            plots.push(scaling_plot(some, workers, &part(index, SERIES.len(), alike.len())));
        }
    }
    plots
}

fn scaling_plot(curves: &[&Scaling], start: usize, part: &str) -> Plot {
    let knots = |scaling: &&Scaling| {
        let knots = scaling.points.iter().map(|point| Knot {
            x: point.workers as f64,
            y: point.speedup,
            interval: point.interval,
            tip: format!("{}: {:.2}×", point.workers, point.speedup),
        });
        knots.collect_vec()
    };
    let lines = curves.iter().map(knots).collect_vec();
    let workers = curves.iter().flat_map(|scaling| &scaling.points).map(|point| point.workers);
    let most = workers.clone().max().unwrap_or(start) as f64;
    let perfect = most / start as f64;
    let x = Scale::through(workers.map(|count| (count as f64, count.to_string())).collect(), true);
    let y = Scale::of_factors(values(&lines).chain([1.0, perfect]));
    let mut graph = Graph::new((x, "workers"), (y, "speed-up"));
    graph.line("axis dashed", (start as f64, 1.0), (most, perfect));
    let title = format!("Speed-up over {}{part}", crate::render::plural(start, "worker"));
    let caption = "Speed-ups, with their 95% intervals. The dashed line is perfect scaling.".into();
    finish(graph, &lines, curves.iter().map(|it| it.label.clone()).collect()).titled(title, caption)
}
