//! Labelled rows of cells in, aligned lines out. A label is never cut: one that does not fit beside
//! its cells gets a line of its own.

use super::screen::{Piece, Screen, Tone, WIDTH};
use crate::render::plain;
use console::{Alignment, measure_text_width, pad_str};

const GAP: usize = 2;

pub type Cell = (String, Tone);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    Words,
    /// Two bounds, lined up on the dots between them.
    Range,
    /// Left out where it would push the labels onto lines of their own.
    Extra,
}

pub enum Line {
    Title(String),
    Row(String, Vec<Cell>),
    /// Words in place of the cells.
    Remark(String, Cell),
}

/// A column with no text in any row is left out.
pub struct Table {
    pub corner: String,
    pub columns: Vec<(String, Kind)>,
    pub lines: Vec<Line>,
}

impl Table {
    pub fn new(corner: &str, columns: &[(&str, Kind)]) -> Self {
        let columns = columns.iter().map(|&(heading, kind)| (heading.into(), kind)).collect();
        Self { corner: corner.into(), columns, lines: Vec::new() }
    }

    /// After an empty line. A table with no rows prints nothing.
    pub(super) fn print(self, screen: &mut Screen) {
        if !self.lines.is_empty() {
            screen.gap();
            self.print_below(screen);
        }
    }

    pub(super) fn print_below(self, screen: &mut Screen) {
        match &mut screen.pieces {
            Some(pieces) => pieces.push(Piece::Table(self)),
            None => self.lay_out(screen),
        }
    }

    fn lay_out(mut self, screen: &mut Screen) {
        let mut widths: Vec<usize> = (0..self.columns.len()).map(|column| self.measure(column)).collect();
        let indent = if self.lines.iter().any(|line| matches!(line, Line::Title(_))) { "  " } else { "" };
        let labels = self.lines.iter().filter_map(|line| match line {
            Line::Row(label, _) | Line::Remark(label, _) => Some(indent.len() + width(label)),
            Line::Title(_) => None,
        });
        let longest = labels.max().unwrap_or(0);
        let room = |widths: &[usize]| {
            WIDTH.saturating_sub(widths.iter().filter(|it| **it > 0).map(|it| it + GAP).sum())
        };
        let is_extra = |at: usize| self.columns[at].1 == Kind::Extra;
        let essential: Vec<usize> =
            (0..widths.len()).filter(|&at| !is_extra(at)).map(|at| widths[at]).collect();
        let beside = longest <= room(&essential);
        let needed = if beside { longest } else { indent.len() };
        for extra in (0..widths.len()).rev().filter(|&at| is_extra(at)) {
            if room(&widths) < needed.max(1) {
                widths[extra] = 0;
            }
        }
        let corner = width(&self.corner);
        let label_width = if corner <= room(&widths) { needed.max(corner) } else { needed };
        let layout = Layout { widths, label_width, columns: &self.columns };
        let headings: Vec<Cell> =
            self.columns.iter().map(|(heading, _)| (heading.clone(), Tone::Quiet)).collect();
        layout.print(
            screen,
            "",
            (&self.corner, Tone::Strong),
            corner <= label_width,
            &layout.join(screen, &headings),
        );
        for line in &self.lines {
            let (label, rest) = match line {
                Line::Title(title) => {
                    screen.say(title, Tone::Strong);
                    continue;
                }
                Line::Row(label, cells) => (label, layout.join(screen, cells)),
                Line::Remark(label, (text, tone)) => (label, format!("  {}", screen.paint(text, *tone))),
            };
            layout.print(screen, indent, (label, Tone::Normal), beside, &rest);
        }
    }

    /// Lines up a column's ranges, and returns its width.
    fn measure(&mut self, column: usize) -> usize {
        let cells = self.lines.iter_mut().filter_map(|line| match line {
            Line::Row(_, cells) => Some(&mut cells.get_mut(column)?.0),
            _ => None,
        });
        let mut cells: Vec<&mut String> = cells.collect();
        if self.columns[column].1 == Kind::Range {
            let upper = cells
                .iter()
                .filter_map(|cell| Some(cell.split_once(" … ")?.1.chars().count()))
                .max()
                .unwrap_or(0);
            for cell in &mut cells {
                if let Some((low, high)) = cell.split_once(" … ") {
                    **cell = format!("{low} … {high:>upper$}");
                }
            }
        }
        let widest = cells.iter().map(|cell| width(cell)).max().unwrap_or(0);
        if widest == 0 { 0 } else { widest.max(width(&self.columns[column].0)) }
    }
}

struct Layout<'a> {
    columns: &'a [(String, Kind)],
    widths: Vec<usize>,
    label_width: usize,
}

impl Layout<'_> {
    fn join(&self, screen: &Screen, cells: &[Cell]) -> String {
        let mut line = String::new();
        for (((text, tone), (_, kind)), &width) in cells.iter().zip(self.columns).zip(&self.widths) {
            if width > 0 {
                let side = if *kind == Kind::Words { Alignment::Left } else { Alignment::Right };
                line += &" ".repeat(GAP);
                line += &pad_str(&screen.paint(text, *tone), width, side, None);
            }
        }
        line
    }

    fn print(
        &self,
        screen: &mut Screen,
        indent: &str,
        (label, tone): (&str, Tone),
        beside: bool,
        rest: &str,
    ) {
        let mut lead = String::new();
        if beside {
            lead = format!("{indent}{}", screen.paint(label, tone));
        } else {
            screen.say_after(indent, label, tone);
        }
        if beside || !rest.trim().is_empty() {
            screen.line(&format!("{}{rest}", pad_str(&lead, self.label_width, Alignment::Left, None)));
        }
    }
}

pub(super) fn width(text: &str) -> usize {
    measure_text_width(&plain(text))
}

pub(super) fn cell(text: impl Into<String>) -> Cell {
    (text.into(), Tone::Normal)
}
