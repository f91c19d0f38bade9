//! A [`Report`](crate::analysis::Report) in, each output format out. Nothing is decided here.
//!
//! What people read goes through one model. `content` words a report as a `document`, `plots` draws
//! its figures, and `writers` lay that document out for the terminal, a markup language or a browser.
//! What programs read is written straight from the report, by `json`, `export` and `derived`.

mod content;
mod derived;
mod document;
mod export;
mod json;
pub(crate) mod number;
mod plots;
mod sheet;
mod wording;
mod writers;

pub use derived::derived;
pub use export::dashboards::{bencher, github, radar};
pub use export::{best::best, csv::csv, gobench::gobench, hyperfine_json::hyperfine_json};
pub use json::{json, json_history};
pub(crate) use wording::{caveat, plain, plural};

use crate::analysis::{Estimate, History, Report, Row};
use std::io::{self, Write};
use writers::markup;

/// The screen: 80 columns, on which colour only repeats what the words say.
pub fn terminal(report: &Report, color: bool) -> String {
    writers::terminal::write(&content::screen(report), color)
}

pub fn terminal_history(history: &History, color: bool) -> String {
    writers::terminal::write(&content::history::screen(history), color)
}

/// GitHub's Markdown, as for a pull request.
pub fn markdown(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    markup::MARKDOWN.write(&content::summary(report), out)
}

pub fn asciidoc(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    markup::ASCIIDOC.write(&content::summary(report), out)
}

pub fn orgmode(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    markup::ORG.write(&content::summary(report), out)
}

/// One page that needs no other file.
pub fn html(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writers::html::write(&content::page(report), out)
}

pub fn html_history(history: &History, out: &mut dyn Write) -> io::Result<()> {
    writers::html::write(&content::history::page(history), out)
}

/// Every plot of the page as SVG, under a file name that is distinct and safe in any folder.
pub fn plots(report: &Report) -> Vec<(String, String)> {
    writers::html::plot_files(&content::page(report))
}

pub fn history_plots(history: &History) -> Vec<(String, String)> {
    writers::html::plot_files(&content::history::page(history))
}

/// A row's estimates, each with the fingerprint of its machine where there are several.
fn estimates(row: &Row) -> impl Iterator<Item = (&str, &Estimate)> {
    let only = row.estimates.iter().filter(|_| row.machines.is_empty()).map(|it| ("", it));
    only.chain(row.machines.iter().flat_map(|(machine, own)| own.iter().map(move |it| (&**machine, it))))
}

fn unit<'a>(report: &'a Report, metric: &str) -> &'a str {
    report.metric(metric).map_or("", |metric| &metric.unit)
}

#[cfg(test)]
mod tests;
