//! A report in, a document out. Each fact is worded once, in one of the parts below; the screen, a
//! summary in markup and the page differ only in which parts they hold, and in what order.

mod analyses;
mod appendix;
mod headline;
pub mod history;
mod notes;
mod results;
mod run;

pub use appendix::environment_facts;

use super::document::{Block, Document, Tone, cell};
use super::plots::{changes, curves, launches};
use crate::analysis::{Caveat, Report, Status};
use itertools::Itertools;
use std::borrow::Cow;

/// A terminal is read from the bottom, so the gate comes last.
pub fn screen(report: &Report) -> Document {
    let mut document = Document::default();
    account(&mut document, report);
    run::gate(&mut document, report);
    document
}

/// What the screen says, for a file. That is read from the top, so the gate leads.
pub fn summary(report: &Report) -> Document {
    // The screen shows the launches before a failure. A table that is pasted elsewhere must not.
    let mut kept = Cow::Borrowed(report);
    for at in report.rows.iter().positions(|row| row.status != Status::Ok) {
        let row = &mut kept.to_mut().rows[at];
        (row.estimates, row.machines) = Default::default();
    }
    let mut document = Document::default();
    run::gate(&mut document, report);
    account(&mut document, &kept);
    document
}

/// The summary in an evidence folder, which also says what its figures do not show.
pub fn evidence(report: &Report) -> Document {
    let mut document = summary(report);
    document.blocks.insert(0, Block::Title(cell("Benchmark report")));
    document.section("Limits of what this shows", |it| appendix::limits(it, report));
    document
}

fn account(document: &mut Document, report: &Report) {
    run::heading(document, report, true);
    run::doubts(document, report, |caveat| matches!(caveat, Caveat::SlowWarmup { .. }));
    results::results(document, report);
    // One curve of plain times is the table of results again.
    for sweep in report.matrix.sweeps.iter().filter(|it| it.work_unit.is_some() || !it.crossovers.is_empty())
    {
        document.table(analyses::sweep(sweep));
        document.paragraph(sweep.crossovers.iter().map(|it| cell(super::wording::crossover(sweep, it))));
    }
    analyses::scaling(document, report);
    analyses::overall(document, report);
    run::failures(document, report);
    run::ending(document, report);
}

pub fn page(report: &Report) -> Document {
    let mut page = Document::default();
    let (title, lead) = headline::headline(report);
    page.blocks.push(Block::Title(title));
    page.paragraph([Tone::Normal.cell(lead)]);
    run::heading(&mut page, report, false);
    run::gate(&mut page, report);
    run::failures(&mut page, report);
    run::doubts(&mut page, report, Caveat::is_grave);
    run::ending(&mut page, report);
    page.section("Results", |it| results::results(it, report));
    page.section("Changes", |it| {
        it.plots(changes::changes(report));
        analyses::overall(it, report);
    });
    page.section("Sweeps", |it| {
        it.plots(curves::sweeps(report));
        report.matrix.sweeps.iter().for_each(|sweep| it.table(analyses::sweep(sweep).folded()));
    });
    page.section("Scaling", |it| {
        it.plots(curves::scaling(report));
        analyses::scaling(it, report);
    });
    page.section("Launches", |it| it.plots(launches::distributions(report)));
    page.section("Samples", |it| {
        it.plots(launches::samples(report));
        it.table(analyses::variance(report).folded());
    });
    page.section("Order", |it| it.plots(launches::orders(report)));
    page.section("Statistics", |it| appendix::statistics(it, report));
    page.section("Method", |it| appendix::method(it, report));
    page.section("Environment", |it| appendix::environment(it, report));
    page
}
