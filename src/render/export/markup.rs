//! What the screen says, laid out in a markup language. Every piece of text is escaped here.

use crate::analysis::{Report, Status};
use crate::render::plain;
use crate::render::terminal::{Kind, Line, Piece, Table, Tone, pieces};
use itertools::{Itertools, chain};
use std::borrow::Cow;
use std::io::{self, Write};

pub(super) struct Markup {
    /// Makes a word mean only itself.
    pub escape: fn(&str) -> String,
    /// On either side of strong text.
    pub strong: &'static str,
    /// Before and after a name. One that holds any of `breaks_code` is escaped instead.
    pub code: [&'static str; 2],
    pub breaks_code: &'static [char],
    /// Takes escaped cells, the headings first, and whether each column is set to the right.
    pub table: fn(&[Vec<String>], &[bool]) -> String,
}

impl Markup {
    pub fn write(&self, report: &Report, out: &mut dyn Write) -> io::Result<()> {
        let mut was_item = None;
        for piece in pieces(&without_failed_figures(report)) {
            let (text, is_item) = match piece {
                Piece::Table(table) => (self.table(&table), false),
                Piece::Text { lead, text, tone } => match lead.trim() {
                    "│" | "-" | "" if text.trim().is_empty() => continue,
                    "│" => (format!("- {}", self.name(&text)), true),
                    "" if lead.is_empty() => (self.toned(&text, tone), false),
                    "" | "-" => (format!("- {}", self.toned(&text, tone)), true),
                    lead => (format!("{lead} {}", self.toned(&text, tone)), false),
                },
            };
            let gap = was_item.replace(is_item).is_some_and(|was_item| !(was_item && is_item));
            writeln!(out, "{}{text}", if gap { "\n" } else { "" })?;
        }
        Ok(())
    }

    fn text(&self, text: &str) -> String {
        let escape = |word: &str| if is_figure(word) { word.into() } else { (self.escape)(word) };
        plain(text).trim().split(' ').map(escape).join(" ")
    }

    fn toned(&self, text: &str, tone: Tone) -> String {
        let strong = matches!(tone, Tone::Strong | Tone::Good | Tone::Bad) && !text.trim().is_empty();
        let mark = if strong { self.strong } else { "" };
        format!("{mark}{}{mark}", self.text(text))
    }

    fn name(&self, name: &str) -> String {
        match plain(name).trim() {
            text if text.is_empty() || text.contains(self.breaks_code) => self.text(name),
            text => format!("{}{text}{}", self.code[0], self.code[1]),
        }
    }

    fn table(&self, table: &Table) -> String {
        let used = |column: usize| {
            let (heading, kind) = &table.columns[column];
            let filled = |line: &Line| match line {
                Line::Row(_, cells) => cells.get(column).is_some_and(|cell| !cell.0.is_empty()),
                Line::Remark(..) => column == 0,
                Line::Title(_) => false,
            };
            // The histogram needs a terminal's font.
            !(*kind == Kind::Extra && heading.is_empty()) && table.lines.iter().any(filled)
        };
        let columns = (0..table.columns.len()).filter(|&column| used(column)).collect_vec();
        let headings = chain![[&table.corner], columns.iter().map(|&at| &table.columns[at].0)];
        let mut rows = vec![headings.map(|heading| self.text(heading)).collect_vec()];
        for line in &table.lines {
            let (label, cells) = match line {
                Line::Title(title) => (self.toned(title, Tone::Strong), &[][..]),
                Line::Row(label, cells) => (self.name(label), &cells[..]),
                Line::Remark(label, cell) => (self.name(label), std::slice::from_ref(cell)),
            };
            let cell = |&at: &usize| match cells.get(at) {
                Some((text, tone)) if *tone != Tone::Strong => self.toned(text, *tone),
                Some((text, _)) => self.text(text),
                None => String::new(),
            };
            rows.push(chain![[label], columns.iter().map(cell)].collect());
        }
        let right = chain![[false], columns.iter().map(|&at| table.columns[at].1 != Kind::Words)];
        (self.table)(&rows, &right.collect_vec())
    }
}

/// A table with bars around its cells, and `rule` under its headings.
pub(super) fn barred(rows: &[Vec<String>], rule: String) -> String {
    let mut lines = rows.iter().map(|row| format!("| {} |", row.join(" | ")));
    chain![lines.next(), [rule], lines].join("\n")
}

/// Such as `+3.1%` or `[1,2]`, which no markup reads anything into.
fn is_figure(word: &str) -> bool {
    let inner = word.strip_prefix(['+', '-', '[']).unwrap_or(word);
    let inner = inner.strip_suffix(['%', ']']).unwrap_or(inner);
    inner.split(['.', ',']).all(|digits| !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()))
}

/// The screen shows the launches before a failure. A table that is pasted elsewhere must not.
fn without_failed_figures(report: &Report) -> Cow<'_, Report> {
    let mut kept = Cow::Borrowed(report);
    for at in report.rows.iter().positions(|row| row.status != Status::Ok) {
        let row = &mut kept.to_mut().rows[at];
        (row.estimates, row.machines) = Default::default();
    }
    kept
}
