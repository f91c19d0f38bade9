//! What a report says to people, before it is laid out. All of its text is raw: users' names and
//! output are in it as they were given, and each writer escapes every piece for its own format.

pub mod plot;
pub mod scale;
mod table;

pub use table::{Kind, Table};

use crate::analysis::Verdict;
use itertools::Itertools;
use plot::Plot;
use strum::Display;

/// The most items of a notice that a reader is shown unasked.
pub const MOST_LISTED: usize = 10;

/// What a piece of text means to the reader. Its name is also its class in HTML and SVG.
#[derive(Clone, Copy, Default, PartialEq, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    #[default]
    Normal,
    Strong,
    Quiet,
    Good,
    Bad,
    Warning,
    Equivalent,
    Inconclusive,
}

impl Tone {
    pub fn cell(self, text: impl ToString) -> Cell {
        Cell { text: text.to_string(), tone: self }
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self::Good,
            Verdict::Slower => Self::Bad,
            Verdict::Equivalent => Self::Equivalent,
            Verdict::Inconclusive => Self::Inconclusive,
        }
    }
}

/// Text in one tone: a cell of a table, or a line of a paragraph.
#[derive(Clone, Default)]
pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

pub fn cell(text: impl ToString) -> Cell {
    Tone::Normal.cell(text)
}

pub enum Block {
    /// What the whole document comes to.
    Title(Cell),
    Heading(&'static str),
    /// Each cell starts a new line.
    Paragraph(Vec<Cell>),
    /// The notes that the table above refers to by number, counting from 1.
    Notes(Vec<Cell>),
    Notice(Notice),
    Table(Table),
    Plots(Vec<Plot>),
}

/// Something that the reader must not miss.
#[derive(Default)]
pub struct Notice {
    pub title: Cell,
    pub items: Vec<String>,
    /// The items past [`MOST_LISTED`], which a writer folds away or only counts.
    pub more: Vec<String>,
    /// The last lines that a program printed.
    pub output: Vec<String>,
}

impl Notice {
    /// The items, for a writer that cannot fold the rest away.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let more = (!self.more.is_empty()).then(|| format!("and {} more: see --json", self.more.len()));
        self.items.iter().cloned().chain(more)
    }
}

/// Its methods leave out whatever has nothing to say, so that their callers need not check.
#[derive(Default)]
pub struct Document {
    pub blocks: Vec<Block>,
}

impl Document {
    pub fn section(&mut self, heading: &'static str, fill: impl FnOnce(&mut Self)) {
        self.blocks.push(Block::Heading(heading));
        fill(self);
        self.blocks.pop_if(|last| matches!(last, Block::Heading(_)));
    }

    pub fn paragraph(&mut self, lines: impl IntoIterator<Item = Cell>) {
        let lines = lines.into_iter().filter(|line| !line.text.is_empty()).collect_vec();
        self.blocks.extend((!lines.is_empty()).then_some(Block::Paragraph(lines)));
    }

    pub fn notice(&mut self, title: Cell, items: impl IntoIterator<Item = String>) {
        let mut items = items.into_iter().collect_vec();
        let more = items.split_off(items.len().min(MOST_LISTED));
        self.blocks.push(Block::Notice(Notice { title, items, more, output: Vec::new() }));
    }

    pub fn table(&mut self, mut table: Table) {
        table.drop_empty_columns();
        self.blocks.extend((!table.columns.is_empty()).then_some(Block::Table(table)));
    }

    pub fn plots(&mut self, plots: Vec<Plot>) {
        self.blocks.extend((!plots.is_empty()).then_some(Block::Plots(plots)));
    }
}
