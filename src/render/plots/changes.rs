//! Comparisons in, plots of each change with its interval out.

use super::{brief_names, parts};
use crate::analysis::{Change, Comparison, MetricInfo, Report};
use crate::record::Better;
use crate::render::document::plot::{Plot, STRIPS, Style, elide};
use crate::render::document::scale::Scale;
use crate::render::number::{Form, change_of, interval_name, percent};
use itertools::{Itertools, chain};

pub fn changes(report: &Report) -> Vec<Plot> {
    let mut plots = Vec::new();
    for metric in report.metrics.iter().filter(|metric| metric.shown) {
        let rows = report.groups.iter().flat_map(|group| &group.rows);
        let compared = rows.filter_map(|&row| report.comparison(row, &metric.name));
        let strips = compared.flat_map(|it| {
            chain![change_of(it).map(|own| (it, own, "")), it.mean.map(|mean| (it, mean, " (mean)"))]
        });
        let compared = strips.collect_vec();
        plots.extend(parts(&compared, STRIPS).map(|(some, part)| plot(report, metric, some, &part)));
    }
    plots
}

/// A comparison, one of its changes, and what follows the row's name for that one.
type Strip<'a> = (&'a Comparison, Change, &'a str);

fn plot(report: &Report, metric: &MetricInfo, compared: &[Strip], part: &str) -> Plot {
    let margin = report.judging.margin;
    let threshold = report.judging.fail_above.get(&metric.name);
    let limit = threshold.map(|it| if metric.better == Better::Higher { 1.0 - it } else { 1.0 + it });
    let bounds = compared.iter().filter_map(|(_, it, _)| it.interval).flat_map(|it| [it.low, it.high]);
    let ratios = compared.iter().map(|(_, change, _)| change.ratio);
    let form = Form::fitting(ratios.clone());
    let scale = Scale::of_ratios(bounds.chain(ratios).chain([1.0 - margin, 1.0 + margin]).chain(limit), form);
    let names = brief_names(report, &compared.iter().map(|(it, ..)| it.candidate).collect_vec());
    let names = names.into_iter().zip(compared).map(|(name, (.., end))| name + end).collect_vec();
    let axis = match metric.better {
        Better::Lower => "against the baseline; left is better",
        Better::Higher => "against the baseline; right is better",
        Better::Unknown => "against the baseline",
    };
    let mut plot = Plot::strips(&names, scale, axis);
    plot.bar("band", (1.0 - margin, f64::MIN), (1.0 + margin, f64::MAX));
    plot.upright("axis", 1.0);
    if let Some(limit) = limit {
        plot.upright("bad dashed", limit);
    }
    for (strip, &(_, change, _)) in compared.iter().enumerate() {
        let (style, y) = (Style::from(change.verdict), Plot::middle(strip));
        let [size, word, bounds] = form.change(metric, change);
        plot.remark(strip, &format!("{size} {word}"));
        if let Some(interval) = change.interval {
            plot.line(&format!("{} interval", style.class), (interval.low, y), (interval.high, y));
        }
        plot.symbol(style, "point", (change.ratio, y), &bounds);
    }

    let (interval, margin) = (interval_name(report), percent(margin));
    let mut caption =
        format!("Each line is a {interval}. The shaded band is the margin, {margin} either way.");
    if let Some(threshold) = threshold {
        caption += &format!(" The dashed line is the gate, at {} worse.", percent(*threshold));
    }
    let baselines = compared.iter().map(|(it, ..)| &report.rows[it.baseline].label).unique().collect_vec();
    if baselines.len() > 1 {
        caption +=
            &format!(" The baselines are ‘{}’.", baselines.iter().map(|it| elide(it, 48)).join("’, ‘"));
    }
    let against = baseline_name(report, &compared.iter().map(|(it, ..)| *it).collect_vec());
    plot.titled(format!("Change in {} against {against}{part}", metric.label), caption)
}

/// The label that the baselines of these comparisons share, in quotes.
pub fn baseline_name(report: &Report, compared: &[&Comparison]) -> String {
    let label = compared.iter().map(|it| &report.rows[it.baseline].label).all_equal_value();
    label.map_or("each group’s baseline".into(), |label| format!("‘{}’", elide(label, 48)))
}
