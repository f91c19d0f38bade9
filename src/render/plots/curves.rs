//! Sweeps, scaling and histories in, curves out.

use super::{axis_name, parts};
use crate::analysis::{
    Change, Crossover, Curve, History, Interval, MetricInfo, Report, Scaling, ScalingPoint, Step, Sweep,
    SweepPoint, Trend, Verdict,
};
use crate::render::document::plot::{At, Plot, SERIES, Style, elide};
use crate::render::document::scale::Scale;
use crate::render::number::{Form, estimate, percent, quantity};
use crate::render::wording::{capital, crossover, plural, suffix, sweep_title};
use itertools::{Itertools, chain};

/// The most crossovers that a caption spells out.
const MOST_CROSSOVERS: usize = 4;

/// One point of a curve: its place, the name of its place on the horizontal axis, and its interval.
type Knot = (At, String, Option<Interval>);

fn values(curves: &[Vec<Knot>]) -> impl Iterator<Item = f64> {
    let bounds = |((_, y), _, interval): &Knot| interval.map_or([*y; 3], |it| [it.low, *y, it.high]);
    curves.iter().flatten().flat_map(bounds)
}

fn across(curves: &[Vec<Knot>], log: bool) -> Scale {
    Scale::through(curves.iter().flatten().map(|((x, _), name, _)| (*x, elide(name, 12))).collect(), log)
}

/// Draws each curve in the next of `styles`. `show` words a value for the pointer's tip.
fn draw(plot: &mut Plot, curves: &[Vec<Knot>], styles: &[Style], show: impl Fn(f64) -> String) {
    for (knots, &style) in curves.iter().zip(styles.iter().cycle()) {
        for (from, to) in knots.iter().tuple_windows() {
            plot.line(&format!("{} curve", style.class), from.0, to.0);
        }
        for &((x, y), ref name, interval) in knots {
            if let Some(interval) = interval {
                plot.line(&format!("{} box", style.class), (x, interval.low), (x, interval.high));
            }
            let size = if knots.len() > 40 { "small" } else { "point" };
            plot.symbol(style, size, (x, y), &format!("{name}: {}", show(y)));
        }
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
    let knot = |it: &SweepPoint| ((it.at, it.value), it.text.clone(), it.interval);
    let lines = curves.iter().map(|curve| curve.points.iter().map(knot).collect()).collect_vec();
    let labels = curves.iter().map(|curve| curve.label.clone()).collect_vec();
    let y = Scale::of_metric(&MetricInfo { unit: "s".into(), ..MetricInfo::default() }, values(&lines), true);
    let up = sweep.work_unit.as_ref().map_or("time".into(), |unit| format!("time per {unit}"));
    let mut plot = Plot::graph((across(&lines, true), &sweep.parameter), (y, &up));

    let mut caption = "Medians, with their 95% intervals. Lower is faster.".to_owned();
    let is_drawn = |it: &&Crossover| labels.contains(&it.faster_below) || labels.contains(&it.faster_above);
    for (count, it) in sweep.crossovers.iter().filter(is_drawn).enumerate() {
        plot.upright("axis dashed", it.at);
        caption += if count == 0 { " A dashed line marks each crossover." } else { "" };
        caption.extend((count < MOST_CROSSOVERS).then(|| format!(" {}", crossover(sweep, it))));
    }
    draw(&mut plot, &lines, &SERIES, |it| quantity(it, "s"));
    plot.name_series(&labels);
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
    let knot = |it: &ScalingPoint| ((it.workers as f64, it.speedup), it.workers.to_string(), it.interval);
    let lines = curves.iter().map(|scaling| scaling.points.iter().map(knot).collect()).collect_vec();
    let workers = curves.iter().flat_map(|it| &it.points).map(|point| point.workers).sorted().dedup();
    let perfect = workers.map(|count| (count as f64, count as f64 / start as f64)).collect_vec();
    let y = Scale::of_ratios(values(&lines).chain(perfect.iter().map(|it| it.1)), Form::Factor);
    let mut plot = Plot::graph((across(&lines, true), "workers"), (y, "speed-up"));
    for (from, to) in perfect.into_iter().tuple_windows() {
        plot.line("axis dashed", from, to);
    }
    draw(&mut plot, &lines, &SERIES, |it| format!("{it:.2}×"));
    plot.name_series(&curves.iter().map(|it| it.label.clone()).collect_vec());
    let caption = "Speed-ups, with their 95% intervals. The dashed line is perfect scaling.";
    plot.titled(format!("Speed-up over {}{part}", plural(start, "worker")), caption.into())
}

/// A step's change, if it is one for better or worse.
pub fn moved(step: &Step) -> Option<Change> {
    step.change.filter(|it| matches!(it.verdict, Verdict::Faster | Verdict::Slower))
}

/// A step's bar is the interval of its change, laid on the median before it. So it holds the
/// allowance for drift, and clears that median where the table says that the step is a change.
pub fn trend(history: &History, metric: &MetricInfo, trend: &Trend) -> Plot {
    let revision = |step: &Step| &history.revisions[step.revision];
    let knot = |(step, before): (&Step, &Step)| {
        let laid = |it: Interval| Interval { low: it.low * before.median, high: it.high * before.median };
        let interval = step.change.and_then(|it| it.interval).map(laid);
        ((step.revision as f64, step.median), revision(step).label.clone(), interval)
    };
    let machines = trend.steps.chunk_by(|a, b| revision(a).machine == revision(b).machine);
    let curves = machines.map(|it| it.iter().zip(chain![&it[..1], it]).map(knot).collect()).collect_vec();
    let y = Scale::of_metric(metric, values(&curves), false);
    let mut plot = Plot::graph((across(&curves, false), "revision, oldest first"), (y, &axis_name(metric)));
    draw(&mut plot, &curves, &SERIES[..1], |it| estimate(metric, it, None)[0].clone());
    for (step, change) in trend.steps.iter().filter_map(|step| Some((step, moved(step)?))) {
        let [size, word, _] = Form::fitting([change.ratio]).change(metric, change);
        let (style, tip) = (change.verdict.into(), format!("{}: {size} {word}", revision(step).label));
        plot.symbol(style, "large", (step.revision as f64, step.median), &tip);
        if !plot.legend.iter().any(|(known, _)| *known == style) {
            plot.legend.push((style, format!("{word} than the revision before")));
        }
    }
    let drift = percent(trend.drift);
    let mut caption =
        format!("Medians. A bar is the 95% interval of the change, widened by {drift} for drift.");
    for (count, knots) in curves[1..].iter().enumerate() {
        plot.upright("axis dashed", knots[0].0.0 - 0.5);
        caption +=
            if count == 0 { " Nothing is compared across a dashed line: the machine changed." } else { "" };
    }
    plot.titled(capital(&metric.label) + &suffix(&trend.condition.name), caption)
}
