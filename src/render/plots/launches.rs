//! Each row's launches in, three kinds of plot out: their distribution, the samples within each,
//! and their order.

use super::{axis_name, brief_names, parts};
use crate::analysis::{Estimate, MetricInfo, Point, Report, Row};
use crate::record::gather;
use crate::render::document::plot::{Plot, SERIES, STRIPS};
use crate::render::document::scale::{Scale, WIDE, extent};
use crate::render::number::{Form, estimate};
use crate::render::wording::suffix;
use itertools::Itertools;

/// A strip with more launches than this is a histogram.
const MOST_DOTS: usize = 100;
const BINS: usize = 80;
/// The most launches that a plot of samples shows, so that each box has room on a phone.
const MOST_BOXES: usize = 60;
/// A plot of more launches than this shows runs of them.
const MOST_IN_ORDER: usize = 1500;
const RUNS: usize = 300;

/// Some rows' estimates of one metric, which share an axis.
struct Rows<'a> {
    metric: &'a MetricInfo,
    names: Vec<String>,
    estimates: Vec<&'a Estimate>,
    /// Their medians are too far apart to show any spread on one axis, so each is divided by its own.
    relative: bool,
}

impl<'a> Rows<'a> {
    /// Each of `rows` has an estimate of `metric`.
    fn new(report: &'a Report, metric: &'a MetricInfo, rows: &[usize]) -> Self {
        let estimates = rows.iter().filter_map(|&row| report.rows[row].estimate(&metric.name)).collect_vec();
        let (low, high) = extent(estimates.iter().map(|estimate| estimate.median));
        let relative = high > low * WIDE && estimates.iter().all(|estimate| estimate.min > 0.0);
        Self { metric, names: brief_names(report, rows), estimates, relative }
    }

    fn value(&self, estimate: &Estimate, value: f64) -> f64 {
        if self.relative { value / estimate.median } else { value }
    }

    /// The axis that covers the two values that `ends` gives of each estimate, and its name.
    fn axis(&self, ends: impl Fn(&Estimate) -> [f64; 2]) -> (Scale, String) {
        let values = self.estimates.iter().flat_map(|it| ends(it).map(|end| self.value(it, end)));
        match self.relative {
            true => (Scale::of_ratios(values, Form::Percent), "against its own median".into()),
            false => (Scale::of_metric(self.metric, values, false), axis_name(self.metric)),
        }
    }
}

/// The rows that have an estimate of `metric` and are `wanted`, in the order of the table.
fn measured(report: &Report, metric: &MetricInfo, wanted: impl Fn(&Row, &Estimate) -> bool) -> Vec<usize> {
    let keep = |row: &Row| row.estimate(&metric.name).is_some_and(|it| wanted(row, it));
    report.groups.iter().flat_map(|group| group.rows.clone()).filter(|&at| keep(&report.rows[at])).collect()
}

pub fn distributions(report: &Report) -> Vec<Plot> {
    let mut plots = Vec::new();
    for metric in report.metrics.iter().filter(|metric| metric.shown) {
        for (some, part) in parts(&measured(report, metric, |_, _| true), STRIPS) {
            let title = format!("Distribution of {}{part}", metric.label);
            plots.push(distribution(&Rows::new(report, metric, some), title));
        }
    }
    plots
}

fn distribution(drawn: &Rows, title: String) -> Plot {
    let (scale, axis) = drawn.axis(|estimate| [estimate.min, estimate.max]);
    let mut plot = Plot::strips(&drawn.names, scale, &axis);
    let binned = drawn.estimates.iter().any(|estimate| estimate.points.len() > MOST_DOTS);
    for (strip, &row) in drawn.estimates.iter().enumerate() {
        let y = Plot::middle(strip);
        if binned {
            let bin = |point: &Point| (plot.x.at(drawn.value(row, point.value)) * BINS as f64) as usize;
            let counts = row.points.iter().counts_by(|point| bin(point).min(BINS - 1));
            let most = counts.values().copied().max().unwrap_or(1) as f64;
            for (bin, count) in counts.into_iter().sorted() {
                let [left, right] =
                    [0.06, 0.94].map(|edge| plot.x.value_at((bin as f64 + edge) / BINS as f64));
                plot.bar("s0 bars", (left, y + 8.5 - 19.0 * count as f64 / most), (right, y + 10.0));
            }
        } else {
            for (index, point) in row.points.iter().enumerate() {
                // Multiples of the golden ratio scatter the dots evenly, and alike each time.
                let offset = ((index as f64 * 0.618_034 + 0.5).fract() - 0.5) * 15.0;
                let class = if point.outlier.is_some() { "small hollow" } else { "small cloud" };
                plot.symbol(SERIES[0], class, (drawn.value(row, point.value), y + offset), "");
            }
        }
        let median = drawn.value(row, row.median);
        plot.line("median", (median, y - 11.0), (median, y + 11.0));
        plot.remark(strip, &estimate(drawn.metric, row.median, row.interval)[0]);
    }
    let marks = match binned {
        true => format!("Launches are counted in {BINS} bins, and each row is scaled to its fullest."),
        false => "Each dot is one launch; a hollow one is an outlier, which still counts.".into(),
    };
    plot.titled(title, format!("{marks} The upright line is the median."))
}

pub fn samples(report: &Report) -> Vec<Plot> {
    let (metric, mut plots) = (report.headline(), Vec::new());
    // Each group has a plot of its own, but the rows that are compared with nothing share one.
    let group = |row: usize| Some(report.rows[row].group).filter(|&it| report.groups[it].rows.len() > 1);
    let sampled = measured(report, metric, |_, estimate| !estimate.spreads.is_empty());
    for (group, rows) in gather(sampled.into_iter().map(|row| (group(row), row))) {
        let label = group.map_or("", |it| &report.groups[it].label);
        for (some, part) in parts(&rows, SERIES.len()) {
            let title = format!("Samples within each launch{}{part}", suffix(label));
            plots.push(boxes(&Rows::new(report, metric, some), title));
        }
    }
    plots
}

fn boxes(drawn: &Rows, title: String) -> Plot {
    let most = drawn.estimates.iter().map(|estimate| estimate.spreads.len()).max().unwrap_or(0);
    let stride = most.div_ceil(MOST_BOXES / drawn.estimates.len());
    // One interrupted sample would flatten every box, so the axis stops a little past the boxes.
    let (y, axis) = drawn.axis(|estimate| {
        let spreads = || estimate.spreads.iter().step_by(stride);
        let (low, high) = extent(spreads().flat_map(|it| [it.lower_quartile, it.upper_quartile]));
        let (least, most) = extent(spreads().flat_map(|it| [it.min, it.max]));
        [least.max(low - (high - low)), most.min(high + (high - low))]
    });
    let mut x = Scale::covering([1.0 - stride as f64 / 2.0, most as f64 + 0.5], false);
    x.ticks = Scale::of_count(most).ticks;
    let mut plot = Plot::graph((x, "launch"), (y, &axis));
    for (series, (&row, style)) in drawn.estimates.iter().zip(SERIES).enumerate() {
        let aside = ((series as f64 + 0.5) / drawn.estimates.len() as f64 - 0.5) * 0.7 * stride as f64;
        for (index, (point, spread)) in row.points.iter().zip(&row.spreads).enumerate().step_by(stride) {
            let at = |value| (index as f64 + 1.0 + aside, drawn.value(row, value));
            plot.line(&format!("{} whisker", style.class), at(spread.min), at(spread.max));
            plot.line(&format!("{} box", style.class), at(spread.lower_quartile), at(spread.upper_quartile));
            plot.symbol(style, "small", at(point.value), "");
        }
    }
    plot.name_series(&drawn.names);
    let thinned = if stride > 1 { format!(" One launch in every {stride} is shown.") } else { String::new() };
    let marks = "Each mark is a launch's median, on the middle half of its samples.";
    plot.titled(title, format!("{marks} The thin line spans them all, or runs off the plot.{thinned}"))
}

pub fn orders(report: &Report) -> Vec<Plot> {
    let (metric, mut plots) = (report.headline(), Vec::new());
    for campaign in 0..report.campaigns.len() {
        let rows = measured(report, metric, |row, it| row.campaign == campaign && it.points.len() > 1);
        if !rows.is_empty() {
            let side = if report.is_old_against_new() { ["old", "new"][campaign] } else { "" };
            let title = format!("Launch order and {}{}", metric.label, suffix(side));
            plots.push(order(Rows::new(report, metric, &rows), title));
        }
    }
    plots
}

fn order(mut drawn: Rows, title: String) -> Plot {
    let pooled = drawn.estimates.len() > SERIES.len();
    drawn.relative |= pooled && drawn.estimates.iter().all(|estimate| estimate.min > 0.0);
    let positions = drawn.estimates.iter().flat_map(|it| &it.points).map(|point| point.position);
    let positions = positions.sorted_unstable().collect_vec();
    let turn = |point: &Point| positions.partition_point(|other| *other < point.position) as f64 + 1.0;
    let placed =
        |row: &&Estimate| row.points.iter().map(|it| (turn(it), drawn.value(row, it.value))).collect_vec();
    let mut series = drawn.estimates.iter().map(placed).collect_vec();
    if pooled {
        series = vec![series.into_iter().flatten().sorted_by(|a, b| a.0.total_cmp(&b.0)).collect()];
    }

    let (y, axis) = drawn.axis(|estimate| [estimate.min, estimate.max]);
    let mut plot = Plot::graph((Scale::of_count(positions.len()), "measured launches, in order"), (y, &axis));
    let run = if positions.len() > MOST_IN_ORDER { positions.len().div_ceil(RUNS) } else { 1 };
    let size = if positions.len() > 100 { "small cloud" } else { "cloud" };
    for (launches, style) in series.iter_mut().zip(SERIES) {
        for launches in launches.chunks_mut(run) {
            let x = launches[launches.len() / 2].0;
            launches.sort_by(|a, b| a.1.total_cmp(&b.1));
            if let [(_, low), .., (_, high)] = *launches {
                plot.line(&format!("{} whisker", style.class), (x, low), (x, high));
            }
            plot.symbol(style, size, (x, launches[launches.len() / 2].1), "");
        }
    }

    let mut caption = match run {
        1 => "Each mark is one launch.".into(),
        _ => format!("Each mark is the median of {run} launches in a row, on a line that spans them."),
    };
    match pooled {
        true => caption += &format!(" All {} conditions are drawn alike.", drawn.estimates.len()),
        false => plot.name_series(&drawn.names),
    }
    plot.titled(title, caption + " A slope or a step means that something changed during the campaign.")
}
