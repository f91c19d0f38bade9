//! The files that an evidence folder holds besides its records. The same evidence gives the same bytes.

mod analyses;
mod statistics;

use super::writers::markup::MARKDOWN;
use super::{content, plain, sheet::Sheet};
use crate::analysis::Report;
use crate::record::{Environment, Evidence};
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
    if let Some(it) = &evidence.environment {
        emit("environment.txt", &|out| environment(it, out))?;
    }
    emit("raw_samples.csv", &|out| statistics::samples(evidence, out))?;
    emit("process_statistics.csv", &|out| statistics::processes(evidence, report, out))?;
    emit("condition_statistics.csv", &|out| statistics::conditions(report, out))?;
    if !report.comparisons.is_empty() {
        emit("comparisons.csv", &|out| statistics::comparisons(report, out))?;
    }
    if !report.matrix.best.is_empty() {
        emit("best_backend.json", &|out| super::best(report, out))?;
    }
    for (name, headings, rows) in analyses::sheets(report).iter().filter(|(.., rows)| !rows.is_empty()) {
        emit(&format!("{name}.csv"), &|out| {
            Sheet::new(out, headings.split(','))?.finish(rows.iter().cloned())
        })?;
    }
    Ok(())
}

fn environment(environment: &Environment, out: &mut dyn Write) -> io::Result<()> {
    for (title, facts) in content::environment_facts(environment).iter().filter(|it| !it.1.is_empty()) {
        writeln!(out, "[{title}]")?;
        facts.iter().try_for_each(|(name, value)| writeln!(out, "{}: {}", plain(name), plain(value)))?;
        writeln!(out)?;
    }
    Ok(())
}
