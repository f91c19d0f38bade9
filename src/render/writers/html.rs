//! A document in; one HTML page, or each of its plots as SVG, out. The templates escape all text.

use crate::render::document::plot::{Plot, elide};
use crate::render::document::{Block, Cell, Document, Kind, Table, Tone};
use crate::render::plain;
use crate::render::wording::capital;
use askama::Template;
use itertools::Itertools;
use std::io::{self, Write};

/// The most plots in one section, and the most marks in them together. A phone draws these at once.
const MOST_PLOTS: usize = 16;
const MOST_MARKS: usize = 12_000;
/// The width of a saved plot, in pixels.
const WIDTH: usize = 920;

#[derive(Template)]
#[template(config = "src/render/writers/askama.toml", path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    blocks: &'a [Block],
    headings: Vec<&'a str>,
}

/// A plot as a file. The page holds it without the drawing, which the save button puts in.
#[derive(Template)]
#[template(config = "src/render/writers/askama.toml", path = "sheet.svg", whitespace = "suppress")]
struct Sheet<'a> {
    plot: &'a Plot,
    whole: bool,
}

pub fn write(Document { blocks }: &Document, out: &mut dyn Write) -> io::Result<()> {
    let heading = |block: &Block| if let Block::Heading(text) = block { Some(*text) } else { None };
    out.write_all(
        printable(Page { blocks, headings: blocks.iter().filter_map(heading).collect() }).as_bytes(),
    )
}

/// Each file is numbered, since titles may repeat.
pub fn plot_files(Document { blocks }: &Document) -> Vec<(String, String)> {
    let plots = blocks.iter().flat_map(|it| if let Block::Plots(plots) = it { &plots[..] } else { &[] });
    let name = |number: usize, plot| format!("{number:02}-{}", file_name(plot));
    plots
        .zip(1..)
        .map(|(plot, number)| (name(number, plot), printable(Sheet { plot, whole: true })))
        .collect()
}

/// Spells out the characters that XML forbids, or that reorder the text around them.
fn printable(template: impl ToString) -> String {
    let text = template.to_string().replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.split('\n').map(plain).join("\n") + "\n"
}

/// The ASCII letters and digits of the plot's title.
fn file_name(plot: &Plot) -> String {
    let words = plot.title.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    format!("{:.60}.svg", words.map(str::to_ascii_lowercase).join("-"))
}

/// How many of a section's plots the page shows.
fn shown(plots: &[Plot]) -> usize {
    let marks_before = plots.iter().scan(0, |sum, plot| Some(std::mem::replace(sum, *sum + plot.marks())));
    marks_before.take(MOST_PLOTS).take_while(|marks| *marks < MOST_MARKS).count()
}

/// The cells of a row, each with the interval that goes under it, so that a table fits a phone.
fn stacked(table: &Table, cells: &[Cell]) -> Vec<(Cell, bool, String)> {
    let mut stacks: Vec<(Cell, bool, String)> = Vec::new();
    for (cell, (_, kind)) in cells.iter().zip(&table.columns) {
        match (kind, stacks.iter_mut().rfind(|(_, is_number, _)| *is_number)) {
            (Kind::Histogram, _) => {}
            (Kind::Interval, Some((.., under))) => under.clone_from(&cell.text),
            _ => stacks.push((cell.clone(), *kind != Kind::Words, String::new())),
        }
    }
    stacks
}

fn headings(table: &Table) -> Vec<(Cell, bool, String)> {
    stacked(table, &table.columns.iter().map(|(heading, _)| Tone::Normal.cell(heading)).collect_vec())
}
