//! A history in, its page and a plot of each trend out.

use super::page::{Cell, Line, Page, Section, Table};
use super::plot::{Graph, Plot, SERIES, Style, elide, name_files};
use super::scale::Scale;
use super::{axis_name, capital, shown};
use crate::analysis::{Caveat, Change, DRIFT_ALLOWANCE, History, MetricInfo, Step, Trend, Verdict};
use crate::render::number::{change, estimate};
use crate::render::{caveat, plural};
use itertools::Itertools;

/// The most changes that are listed for one metric.
const MOST_CHANGES: usize = 500;

fn trends<'a>(history: &'a History, metric: &'a MetricInfo) -> impl Iterator<Item = &'a Trend> {
    history.trends.iter().filter(|trend| trend.metric == metric.name && !trend.steps.is_empty())
}

/// The step's change, if it is one for better or worse.
fn moved(step: &Step) -> Option<Change> {
    step.change.filter(|change| matches!(change.verdict, Verdict::Faster | Verdict::Slower))
}

pub fn page(history: &History) -> Page {
    let mut page = Page { headline: "Nothing was measured".into(), tone: "quiet", ..Page::default() };
    if let (Some(metric), [first, .., last] | [first @ last]) =
        (history.metrics.first(), &history.revisions[..])
    {
        let verdicts = trends(history, metric).flat_map(|trend| &trend.steps).filter_map(moved);
        let count = |verdict| verdicts_of(history, metric, verdict);
        page.headline =
            format!("{} over {}", capital(&metric.label), plural(history.revisions.len(), "revision"));
        page.lead = vec![match verdicts.count() {
            0 => "No step was found to be a change for better or worse.".into(),
            _ => format!(
                "From one revision to the next: {}, {}.",
                count(Verdict::Slower),
                count(Verdict::Faster)
            ),
        }];
        page.about = vec![
            plural(trends(history, metric).count(), "condition"),
            format!("{} to {}", first.label, last.label),
        ];
    }
    let revisions = history
        .revisions
        .iter()
        .rev()
        .map(|it| Line::new(&it.label, [&it.date, &it.machine, &it.source].map(Cell::text)));
    let revisions = Table::new("Newest first", &["Revision", "Date", "Machine", "Read from"], revisions);
    let each = |table: fn(&History, &MetricInfo) -> Table| {
        shown(&history.metrics).map(|it| table(history, it)).collect()
    };
    page.sections = vec![
        Section::new("Latest", Vec::new(), each(latest)),
        Section::new("Trends", plots(history), Vec::new()),
        Section::new("Changes", Vec::new(), each(changes)),
        Section::new("Revisions", Vec::new(), vec![revisions]),
    ];
    page
}

/// `2 steps slower`.
fn verdicts_of(history: &History, metric: &MetricInfo, verdict: Verdict) -> String {
    let changes = trends(history, metric).flat_map(|trend| &trend.steps).filter_map(moved);
    format!("{} {}", plural(changes.filter(|it| it.verdict == verdict).count(), "step"), verdict.word(metric))
}

fn latest(history: &History, metric: &MetricInfo) -> Table {
    let steps = trends(history, metric).filter_map(|trend| Some((trend, trend.steps.last()?)));
    let table = table(history, metric, steps)
        .noting("Each change is against the revision before, and under each figure is its 95% interval.");
    match metric.unit.as_str() {
        "s" => table.noting(caveat(&Caveat::Unpaired { allowance: DRIFT_ALLOWANCE }, "s")),
        _ => table,
    }
}

fn changes(history: &History, metric: &MetricInfo) -> Table {
    let steps = trends(history, metric).flat_map(|trend| trend.steps.iter().map(move |step| (trend, step)));
    let steps = steps.filter(|(_, step)| moved(step).is_some()).sorted_by_key(|(_, step)| !step.revision);
    let more = steps.len().saturating_sub(MOST_CHANGES);
    let table = table(history, metric, steps.take(MOST_CHANGES));
    if more > 0 { table.noting(format!("{} not listed.", plural(more, "older change"))) } else { table }
}

/// The steps, newest first under the label of their revision.
fn table<'a>(
    history: &History,
    metric: &MetricInfo,
    steps: impl Iterator<Item = (&'a Trend, &'a Step)>,
) -> Table {
    let mut lines = Vec::new();
    for (revision, steps) in
        &steps.sorted_by_key(|(_, step)| !step.revision).chunk_by(|(_, step)| step.revision)
    {
        lines.push(Line::new(&history.revisions[revision].label, []));
        for (trend, step) in steps {
            let (figure, word) = match step.change {
                Some(it) => (Cell::bounded(change(it.ratio, it.interval)), Cell::verdict(it.verdict, metric)),
                None => (Cell::figure(""), Cell::word("not compared", "quiet")),
            };
            let median = Cell::bounded(estimate(metric, step.median, step.interval));
            lines.push(Line::new(&trend.condition.name, [median, figure, word]));
        }
    }
    let headings = ["Condition", "Median", "Change", "Verdict"];
    Table { stacked: true, ..Table::new(capital(&metric.label), &headings, lines) }
}

pub fn plots(history: &History) -> Vec<Plot> {
    let each = |metric| trends(history, metric).map(move |trend| plot(history, metric, trend));
    let mut plots = shown(&history.metrics).flat_map(each).collect_vec();
    name_files(&mut plots);
    plots
}

fn plot(history: &History, metric: &MetricInfo, trend: &Trend) -> Plot {
    let revision = |step: &Step| &history.revisions[step.revision];
    let at = |step: &Step, value| (step.revision as f64, value);
    let labels = trend.steps.iter().map(|step| (step.revision as f64, elide(&revision(step).label, 12)));
    let bounds = trend.steps.iter().filter_map(|step| step.interval).flat_map(|it| [it.low, it.high]);
    let y = Scale::of_metric(metric, bounds.chain(trend.steps.iter().map(|step| step.median)), false);
    let x = Scale::through(labels.collect(), false);
    let mut graph = Graph::new((x, "revision, oldest first"), (y, &axis_name(metric)));

    let mut caption = "Medians, with their 95% intervals.".to_owned();
    let mut broken = false;
    for (before, after) in trend.steps.iter().tuple_windows() {
        if revision(before).machine == revision(after).machine {
            graph.line("s0 curve", at(before, before.median), at(after, after.median));
        } else {
            let x = (before.revision + after.revision) as f64 / 2.0;
            graph.line("axis dashed", (x, f64::MIN), (x, f64::MAX));
            broken = true;
        }
    }
    if broken {
        caption += " At a dashed line the machine changed, and nothing is compared across it.";
    }
    for step in &trend.steps {
        if let Some(interval) = step.interval {
            graph.line("s0 box", at(step, interval.low), at(step, interval.high));
        }
        let mut tip = format!("{}: {}", revision(step).label, estimate(metric, step.median, step.interval).0);
        let Some(it) = moved(step) else {
            graph.symbol(SERIES[0], at(step, step.median), "small", tip);
            continue;
        };
        let (style, word) = (Style::of(it.verdict), it.verdict.word(metric));
        tip += &format!(", {} {word}", change(it.ratio, it.interval).0);
        graph.symbol(style, at(step, step.median), "large point", tip);
        if !graph.plot.legend.iter().any(|(known, _)| *known == style) {
            graph.plot.legend.push((style, format!("{word} than the revision before")));
        }
    }
    graph.plot.titled(format!("{}: {}", capital(&metric.label), trend.condition.name), caption)
}
