//! A history in, its screen and its page out.

use super::results::{MEDIAN, change_cells, change_columns, median_cells, word_cells};
use crate::analysis::{History, MetricInfo, Trend, Verdict};
use crate::render::document::{Block, Document, Kind, Table, Tone, cell};
use crate::render::number::{Form, percent};
use crate::render::plots::curves::{self, moved};
use crate::render::wording::{capital, plural, unpaired};
use itertools::{Itertools, chain};

pub fn screen(history: &History) -> Document {
    let mut document = Document::default();
    let count = plural(history.revisions.len(), "campaign");
    document.paragraph([Tone::Strong.cell(format!("{count}, oldest first, each against the one before"))]);
    tables(&mut document, history, |trend| (0..trend.steps.len()).collect());
    drift(&mut document, history);
    document
}

pub fn page(history: &History) -> Document {
    let mut page = Document::default();
    if let Some(metric) = history.metrics.first() {
        let title =
            format!("{} over {}", capital(&metric.label), plural(history.revisions.len(), "revision"));
        page.blocks.push(Block::Title(Tone::Quiet.cell(title)));
        let changes = trends(history, metric).flat_map(|trend| &trend.steps).filter_map(|step| step.change);
        let [slower, faster] = [Verdict::Slower, Verdict::Faster].map(|verdict| {
            let count = changes.clone().filter(|it| it.verdict == verdict).count();
            format!("{} {}", plural(count, "step"), verdict.word(metric))
        });
        page.paragraph([cell(format!("From one revision to the next: {slower}, {faster}."))]);
    }
    drift(&mut page, history);
    page.section("Latest", |it| tables(it, history, |trend| vec![trend.steps.len() - 1]));
    page.section("Trends", |it| {
        let each = |metric| trends(history, metric).map(move |trend| curves::trend(history, metric, trend));
        it.plots(shown(history).flat_map(each).collect());
    });
    let changes = |trend: &Trend| trend.steps.iter().positions(|it| moved(it).is_some()).collect();
    page.section("Changes", |it| tables(it, history, changes));
    page.section("Revisions", |it| {
        let mut table =
            Table::new("newest first", ["date", "machine", "read from"].map(|it| (it, Kind::Words)));
        for it in history.revisions.iter().rev() {
            table.row(&it.label, [&it.date, &it.machine, &it.source].map(cell));
        }
        it.table(table);
    });
    page
}

fn shown(history: &History) -> impl Iterator<Item = &MetricInfo> {
    history.metrics.iter().filter(|metric| metric.shown)
}

fn trends<'a>(history: &'a History, metric: &'a MetricInfo) -> impl Iterator<Item = &'a Trend> + Clone {
    history.trends.iter().filter(|trend| trend.metric == metric.name && !trend.steps.is_empty())
}

/// A table for each metric, of the steps of each trend at the positions that `pick` gives.
fn tables(document: &mut Document, history: &History, pick: fn(&Trend) -> Vec<usize>) {
    for metric in shown(history) {
        let steps = trends(history, metric).flat_map(|trend| &trend.steps);
        let form = Form::fitting(steps.filter_map(|step| Some(step.change?.ratio)));
        let mut table = Table::new(
            &metric.label,
            chain![MEDIAN, change_columns("95% interval"), [("date", Kind::Extra)]],
        );
        for (trend, picked) in trends(history, metric).map(|it| (it, pick(it))).filter(|it| !it.1.is_empty())
        {
            table.group(&trend.condition.name);
            for at in picked {
                let step = &trend.steps[at];
                let [before, revision] =
                    [at.saturating_sub(1), at].map(|at| &history.revisions[trend.steps[at].revision]);
                let change = match step.change {
                    Some(change) => change_cells(form, metric, change),
                    None if before.machine != revision.machine => {
                        word_cells(Tone::Warning.cell("new machine"))
                    }
                    None => Default::default(),
                };
                let (median, date) = (median_cells(metric, step.median, step.interval), &revision.date);
                table.row(&revision.label, chain![median, change, [Tone::Quiet.cell(format!("{date:.10}"))]]);
            }
        }
        document.table(table);
    }
}

/// How far the intervals of the changes are widened. Each trend may have an allowance of its own.
fn drift(document: &mut Document, history: &History) {
    let all = shown(history).flat_map(|it| trends(history, it)).filter(|it| it.drift > 0.0).collect_vec();
    let Some((least, most)) = all.iter().map(|it| it.drift).minmax().into_option() else { return };
    let size = [percent(least), percent(most)].iter().dedup().join(" to ");
    let estimated = all.iter().any(|trend| trend.drift_is_estimated);
    let origin = if estimated { ", estimated from these runs where they allow it" } else { "" };
    document.paragraph([cell(unpaired(&format!("{size}{origin}")))]);
}
