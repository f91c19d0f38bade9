//! The files that an evidence folder holds besides its records. The same evidence gives the same bytes.

mod analyses;
mod environment;
mod statistics;

use super::{content, writers::markup::MARKDOWN};
use crate::analysis::Report;
use crate::record::Evidence;
use std::io::{self, Write};

type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Hands `emit` each file's name, and what writes it. An analysis with no rows has no file.
pub fn derived(
    evidence: &Evidence,
    report: &Report,
    emit: &mut dyn FnMut(&str, Content) -> io::Result<()>,
) -> io::Result<()> {
    emit("REPORT.md", &|out| MARKDOWN.write(&content::evidence(report), out))?;
    emit("report.json", &|out| super::json(report, out))?;
    if let Some(environment) = &evidence.environment {
        emit("environment.txt", &|out| environment::environment(environment, out))?;
    }
    emit("raw_samples.csv", &|out| statistics::samples(evidence, out))?;
    emit("process_statistics.csv", &|out| statistics::processes(evidence, report, out))?;
    emit("condition_statistics.csv", &|out| statistics::conditions(report, out))?;
    let matrix = &report.matrix;
    let analyses: [(&str, usize, Content); 10] = [
        ("comparisons.csv", report.comparisons.len(), &|out| statistics::comparisons(report, out)),
        ("best_backend.csv", matrix.best.len(), &|out| analyses::best(report, out)),
        ("best_backend.json", matrix.best.len(), &|out| super::best(report, out)),
        ("sweeps.csv", matrix.sweeps.len(), &|out| analyses::sweeps(report, out)),
        ("scaling.csv", matrix.scaling.len(), &|out| analyses::scaling(report, out)),
        ("throughput.csv", matrix.throughput.len(), &|out| analyses::throughput(report, out)),
        ("single_thread.csv", matrix.single_thread.len(), &|out| {
            analyses::contrasts(report, &matrix.single_thread, out)
        }),
        ("placement.csv", matrix.placement.len(), &|out| analyses::contrasts(report, &matrix.placement, out)),
        ("geometric_means.csv", matrix.geometric_means.len(), &|out| analyses::geometric_means(report, out)),
        ("variance.csv", matrix.variance.len(), &|out| analyses::variance(report, out)),
    ];
    analyses
        .into_iter()
        .filter(|(_, rows, _)| *rows > 0)
        .try_for_each(|(name, _, content)| emit(name, content))
}

/// The columns of a CSV file, from its first line.
fn sheet<'w>(out: &'w mut dyn Write, headings: &str) -> io::Result<super::export::sheet::Sheet<'w>> {
    super::export::sheet::Sheet::new(out, headings.split(','))
}
