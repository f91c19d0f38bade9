//! Comparisons in, plots of each change with its interval out.

use super::plot::{Plot, STRIPS, Style};
use super::scale::Scale;
use super::{brief_names, part, shown};
use crate::analysis::{Comparison, MetricInfo, Report};
use crate::record::Better;
use crate::render::number::{change, level, percent, range};
use itertools::Itertools;

pub fn plots(report: &Report) -> Vec<Plot> {
    let mut plots = Vec::new();
    for metric in shown(&report.metrics) {
        let rows = report.groups.iter().flat_map(|group| &group.rows);
        let compared = rows.filter_map(|&row| report.comparison(row, &metric.name));
        let compared = compared.filter_map(|it| Some((it, it.ratio?))).collect_vec();
        for (index, some) in compared.chunks(STRIPS).enumerate() {
            let title = format!("Change in {}{}", metric.label, part(index, STRIPS, compared.len()));
            plots.push(plot(report, metric, some, title));
        }
    }
    plots
}

fn plot(report: &Report, metric: &MetricInfo, compared: &[(&Comparison, f64)], title: String) -> Plot {
    let margin = report.judging.margin;
    let threshold = report.judging.fail_above.get(&metric.name);
    let limit = threshold.map(|threshold| match metric.better {
        Better::Lower | Better::Unknown => 1.0 + threshold,
        Better::Higher => 1.0 / (1.0 + threshold),
    });
    let bounds = compared.iter().filter_map(|(it, _)| it.interval).flat_map(|it| [it.low, it.high]);
    let ratios = compared.iter().map(|(_, ratio)| *ratio);
    let scale = Scale::of_ratios(bounds.chain(ratios).chain([1.0 - margin, 1.0 + margin]).chain(limit));
    let names = brief_names(report, &compared.iter().map(|(it, _)| it.candidate).collect_vec());
    let side = if metric.better == Better::Lower { "left" } else { "right" };
    let mut plot = Plot::strips(&names, &scale, &format!("against the baseline; {side} is better"));

    let floor = plot.floor;
    plot.layer("band").bar((scale.at(1.0 - margin), 8.0), (scale.at(1.0 + margin), floor));
    plot.layer("axis").line((scale.at(1.0), 8.0), (scale.at(1.0), floor));
    if let Some(x) = limit.map(|limit| scale.at(limit)) {
        plot.layer("slower dashed").line((x, 8.0), (x, floor));
    }
    for (strip, &(comparison, ratio)) in compared.iter().enumerate() {
        let (style, y) = (Style::of(comparison.verdict), Plot::middle(strip));
        let (figure, bounds) = change(ratio, comparison.interval);
        plot.remark(strip, &format!("{figure} {}", comparison.verdict.word(metric)));
        if let Some(interval) = comparison.interval {
            let layer = plot.layer(&format!("{} interval", style.class));
            layer.line((scale.at(interval.low), y), (scale.at(interval.high), y));
        }
        let tip = bounds.map_or(figure.clone(), |bounds| format!("{figure} ({})", range(&bounds)));
        plot.layer(&format!("{} point", style.class)).symbol((scale.at(ratio), y), style, tip);
    }

    let levels = compared.iter().map(|(it, _)| level(it.level)).unique().join(" or ");
    let mut caption = format!(
        "Lines are {levels} intervals. The shaded band is the margin, {} either way.",
        percent(margin)
    );
    if let Some(threshold) = threshold {
        caption += &format!(" The dashed line is the gate, at {} worse.", percent(*threshold));
    }
    plot.titled(title, caption)
}
