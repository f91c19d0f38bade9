//! One row's readings of one metric in, its [`Estimate`] out.

use super::metrics::Reading;
use super::subject::Subject;
use super::{ALPHA, Estimate, Interval, Outlier, Outliers, Point, Spread, gather};
use crate::stats::constants::FENCES;
use crate::stats::{self, Summary};
use std::borrow::Cow;

/// The readings of each machine, in order of first use. Absolute values are never pooled across them.
pub(super) fn by_machine<'r, 'a>(
    subject: &Subject<'a>,
    readings: &'r [Reading<'a>],
) -> Vec<(&'a str, Cow<'r, [Reading<'a>]>)> {
    let Some(first) = readings.first() else { return Vec::new() };
    if subject.sessions.len() < 2 {
        return vec![(subject.machine(first.launch), readings.into())];
    }
    let machines = gather(readings.iter().map(|reading| (subject.machine(reading.launch), *reading)));
    machines.into_iter().map(|(machine, readings)| (machine, readings.into())).collect()
}

/// `readings` is not empty.
pub(super) fn estimate(metric: &str, readings: &[Reading]) -> Estimate {
    let values = stats::sorted(readings.iter().map(|reading| reading.value));
    let summary = Summary::of(&values);
    let mut interval = stats::median_interval(&values, ALPHA);
    let mut spreads = Vec::new();
    if readings.iter().any(|reading| reading.samples.len() > 1) {
        let samples = |reading: &Reading| match reading.samples {
            [] => vec![reading.value],
            samples => stats::sorted(samples.iter().copied()),
        };
        let launches: Vec<_> = readings.iter().map(samples).collect();
        spreads = launches.iter().map(|samples| spread(samples)).collect();
        interval = interval.map(|(low, high)| {
            let resampled = stats::bootstrap_interval(&launches, ALPHA);
            (low.min(resampled.0), high.max(resampled.1))
        });
    }
    let points: Vec<_> = readings.iter().map(|reading| point(reading, &summary)).collect();
    let count = |kind| points.iter().filter(|point| point.outlier == Some(kind)).count();
    Estimate {
        metric: metric.into(),
        median: summary.median,
        interval: interval.map(Interval::from),
        mean: summary.mean,
        deviation: summary.deviation,
        mad: summary.mad,
        min: values[0],
        max: values[values.len() - 1],
        p95: stats::quantile(&values, 0.95),
        outliers: Outliers { mild: count(Outlier::Mild), severe: count(Outlier::Severe) },
        points,
        spreads,
        caveats: Vec::new(),
    }
}

fn point(reading: &Reading, summary: &Summary) -> Point {
    let [mild, severe] = FENCES.map(|reach| summary.is_past_fence(reading.value, reach));
    Point {
        value: reading.value,
        block: reading.launch.block,
        position: reading.position as u32,
        exit_code: reading.launch.exit_code,
        outlier: mild.then_some(if severe { Outlier::Severe } else { Outlier::Mild }),
    }
}

fn spread(sorted: &[f64]) -> Spread {
    Spread {
        samples: sorted.len(),
        min: sorted[0],
        lower_quartile: stats::quantile(sorted, 0.25),
        upper_quartile: stats::quantile(sorted, 0.75),
        max: sorted[sorted.len() - 1],
    }
}
