//! Sweeps, scaling and histories in, curves out.

use super::{axis_name, parts};
use crate::analysis::{Curve, History, Interval, MetricInfo, Report, Scaling, Step, Sweep, Trend, Verdict};
use crate::render::document::plot::{Plot, SERIES, Style, elide};
use crate::render::document::scale::Scale;
use crate::render::number::{Form, estimate, quantity};
use crate::render::wording::{capital, crossover, plural, suffix, sweep_title};
use itertools::Itertools;

/// The most crossovers that a caption spells out.
const MOST_CROSSOVERS: usize = 4;

/// One point of a curve.
struct Knot {
    x: f64,
    y: f64,
    /// The value of `x` as the axis and the pointer's tip show it.
    name: String,
    interval: Option<Interval>,
    tip: String,
}

fn values(curves: &[Vec<Knot>]) -> impl Iterator<Item = f64> {
    let bounds = |knot: &Knot| knot.interval.into_iter().flat_map(|it| [it.low, it.high]).chain([knot.y]);
    curves.iter().flatten().flat_map(bounds)
}

fn across(curves: &[Vec<Knot>], log: bool) -> Scale {
    Scale::through(curves.iter().flatten().map(|knot| (knot.x, elide(&knot.name, 12))).collect(), log)
}

fn draw(plot: &mut Plot, knots: &[Knot], style: Style) {
    for (from, to) in knots.iter().tuple_windows() {
        plot.line(&format!("{} curve", style.class), (from.x, from.y), (to.x, to.y));
    }
    for knot in knots {
        if let Some(interval) = knot.interval {
            plot.line(&format!("{} box", style.class), (knot.x, interval.low), (knot.x, interval.high));
        }
        let size = if knots.len() > 40 { "small" } else { "point" };
        plot.symbol(style, size, (knot.x, knot.y), &format!("{}: {}", knot.name, knot.tip));
    }
}

fn draw_all(plot: &mut Plot, curves: &[Vec<Knot>], labels: &[String]) {
    curves.iter().zip(SERIES).for_each(|(knots, style)| draw(plot, knots, style));
    if labels.iter().any(|label| !label.is_empty()) {
        plot.name_series(labels);
    }
}

pub fn sweeps(report: &Report) -> Vec<Plot> {
    let mut plots = Vec::new();
    for sweep in &report.matrix.sweeps {
        plots.extend(parts(&sweep.curves, SERIES.len()).map(|(some, part)| sweep_plot(sweep, some, &part)));
    }
    plots
}

fn sweep_plot(sweep: &Sweep, curves: &[Curve], part: &str) -> Plot {
    let knots = |curve: &Curve| {
        let knots = curve.points.iter().map(|it| Knot {
            x: it.at,
            y: it.value,
            name: it.text.clone(),
            interval: it.interval,
            tip: quantity(it.value, "s"),
        });
        knots.collect_vec()
    };
    let lines = curves.iter().map(knots).collect_vec();
    let labels = curves.iter().map(|curve| curve.label.clone()).collect_vec();
    let y = Scale::of_metric(&MetricInfo { unit: "s".into(), ..MetricInfo::default() }, values(&lines), true);
    let up = sweep.work_unit.as_ref().map_or("time".into(), |unit| format!("time per {unit}"));
    let mut plot = Plot::graph((across(&lines, true), &sweep.parameter), (y, &up));

    let mut caption = "Medians, with their 95% intervals. Lower is faster.".to_owned();
    let drawn = sweep
        .crossovers
        .iter()
        .filter(|it| labels.contains(&it.faster_below) || labels.contains(&it.faster_above));
    for (count, it) in drawn.enumerate() {
        plot.upright("axis dashed", it.at);
        caption += if count == 0 { " A dashed line marks each crossover." } else { "" };
        caption.extend((count < MOST_CROSSOVERS).then(|| format!(" {}", crossover(sweep, it))));
    }
    draw_all(&mut plot, &lines, &labels);
    plot.titled(capital(&sweep_title(sweep)) + part, caption)
}

pub fn scaling(report: &Report) -> Vec<Plot> {
    // Curves share a line of perfect scaling only if they start from the same number of workers.
    let by_start = crate::record::gather(report.matrix.scaling.iter().map(|it| (it.points[0].workers, it)));
    let mut plots = Vec::new();
    for (start, alike) in by_start {
        plots.extend(parts(&alike, SERIES.len()).map(|(some, part)| scaling_plot(some, start, &part)));
    }
    plots
}

fn scaling_plot(curves: &[&Scaling], start: usize, part: &str) -> Plot {
    let knots = |scaling: &&Scaling| {
        let knots = scaling.points.iter().map(|it| {
            let (name, tip) = (it.workers.to_string(), format!("{:.2}×", it.speedup));
            Knot { x: it.workers as f64, y: it.speedup, name, interval: it.interval, tip }
        });
        knots.collect_vec()
    };
    let lines = curves.iter().map(knots).collect_vec();
    let workers = curves.iter().flat_map(|it| &it.points).map(|point| point.workers).sorted().dedup();
    let perfect = workers.map(|count| (count as f64, count as f64 / start as f64)).collect_vec();
    let y = Scale::of_ratios(values(&lines).chain(perfect.iter().map(|it| it.1)), Form::Factor);
    let mut plot = Plot::graph((across(&lines, true), "workers"), (y, "speed-up"));
    for (from, to) in perfect.into_iter().tuple_windows() {
        plot.line("axis dashed", from, to);
    }
    draw_all(&mut plot, &lines, &curves.iter().map(|it| it.label.clone()).collect_vec());
    let caption = "Speed-ups, with their 95% intervals. The dashed line is perfect scaling.";
    plot.titled(format!("Speed-up over {}{part}", plural(start, "worker")), caption.into())
}

/// A step's bar is the interval of its change, laid on the median before it. So it holds the
/// allowance for drift, and clears that median where the table says that the step is a change.
pub fn trend(history: &History, metric: &MetricInfo, trend: &Trend) -> Plot {
    let revision = |step: &Step| &history.revisions[step.revision];
    let mut curves = Vec::new();
    for steps in trend.steps.chunk_by(|a, b| revision(a).machine == revision(b).machine) {
        let knots = steps.iter().enumerate().map(|(at, step)| {
            let before = steps[at.saturating_sub(1)].median;
            let interval = step.change.and_then(|it| it.interval);
            let interval = interval.map(|it| Interval { low: it.low * before, high: it.high * before });
            let [tip, _] = estimate(metric, step.median, step.interval);
            Knot {
                x: step.revision as f64,
                y: step.median,
                name: revision(step).label.clone(),
                interval,
                tip,
            }
        });
        curves.push(knots.collect_vec());
    }
    let y = Scale::of_metric(metric, values(&curves), false);
    let mut plot = Plot::graph((across(&curves, false), "revision, oldest first"), (y, &axis_name(metric)));
    curves.iter().for_each(|knots| draw(&mut plot, knots, SERIES[0]));
    for step in &trend.steps {
        let Some(change) = step.change.filter(|it| matches!(it.verdict, Verdict::Faster | Verdict::Slower))
        else {
            continue;
        };
        let [size, word, _] = Form::fitting([change.ratio]).change(metric, change);
        let (style, tip) = (change.verdict.into(), format!("{}: {size} {word}", revision(step).label));
        plot.symbol(style, "large", (step.revision as f64, step.median), &tip);
        if !plot.legend.iter().any(|(known, _)| *known == style) {
            plot.legend.push((style, format!("{word} than the revision before")));
        }
    }
    let mut caption =
        "Medians. Each bar is the 95% interval of the change from the revision before, with any \
                       allowance for drift."
            .to_owned();
    for knots in &curves[1..] {
        plot.upright("axis dashed", knots[0].x - 0.5);
    }
    if curves.len() > 1 {
        caption += " At a dashed line the machine changed, and nothing is compared across it.";
    }
    plot.titled(capital(&metric.label) + &suffix(&trend.condition.name), caption)
}
