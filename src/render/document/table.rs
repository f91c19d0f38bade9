//! The one table: labelled rows of cells, under columns that say what kind of text they hold.

use super::{Cell, cell};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Number,
    /// The two bounds, as in `81.2 … 82.3`, of the nearest number on its left.
    Interval,
    Words,
    /// A number that a writer may leave out for want of room.
    Extra,
    /// Block characters that only a terminal's font lines up. It too may be left out.
    Histogram,
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    /// The heading and the kind of each column after the labels.
    pub columns: Vec<(String, Kind)>,
    /// A label, and a cell for each column. A row with no cells heads the rows below it.
    pub rows: Vec<(String, Vec<Cell>)>,
    /// Whether a page keeps it closed until the reader opens it.
    pub folded: bool,
    last_group: String,
}

impl Table {
    pub fn new<H: ToString>(title: impl ToString, columns: impl IntoIterator<Item = (H, Kind)>) -> Self {
        let columns = columns.into_iter().map(|(heading, kind)| (heading.to_string(), kind)).collect();
        Self { title: title.to_string(), columns, ..Self::default() }
    }

    /// Names and their values, less those that have no value.
    pub fn facts<N: ToString>(title: impl ToString, facts: impl IntoIterator<Item = (N, String)>) -> Self {
        let mut table = Self::new(title, [("", Kind::Words)]);
        for (name, value) in facts.into_iter().filter(|(_, value)| !value.is_empty()) {
            table.row(name, [cell(value)]);
        }
        table
    }

    pub fn folded(self) -> Self {
        Self { folded: true, ..self }
    }

    /// Heads the rows that follow, unless `title` is empty or heads them already.
    pub fn group(&mut self, title: &str) {
        if !title.is_empty() && title != self.last_group {
            self.rows.push((title.into(), Vec::new()));
            self.last_group = title.into();
        }
    }

    /// The columns past the last of `cells` stay empty.
    pub fn row(&mut self, label: impl ToString, cells: impl IntoIterator<Item = Cell>) {
        let mut cells = Vec::from_iter(cells);
        cells.resize(self.columns.len(), Cell::default());
        self.rows.push((label.to_string(), cells));
    }

    pub(super) fn drop_empty_columns(&mut self) {
        for column in (0..self.columns.len()).rev() {
            if self.rows.iter().filter_map(|(_, cells)| cells.get(column)).all(|it| it.text.is_empty()) {
                self.columns.remove(column);
                for (_, cells) in self.rows.iter_mut().filter(|(_, cells)| !cells.is_empty()) {
                    cells.remove(column);
                }
            }
        }
    }
}
