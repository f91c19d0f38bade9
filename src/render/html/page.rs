//! The parts that a page is made of, as text ready to show. The templates escape all of it.

use super::plot::{Plot, Style};
use crate::analysis::{MetricInfo, Verdict};
use askama::Template;

/// The most plots in one section, and the most marks in them together. A phone draws these at once.
const MOST_PLOTS: usize = 16;
const MOST_MARKS: usize = 12_000;

#[derive(Default, Template)]
#[template(config = "src/render/html/askama.toml", path = "page.html", whitespace = "minimize")]
pub struct Page {
    /// What it all comes to.
    pub headline: String,
    /// The class that colours the headline's rule.
    pub tone: &'static str,
    /// Sentences under the headline.
    pub lead: Vec<String>,
    /// What was measured, and when.
    pub about: Vec<String>,
    pub notices: Vec<Notice>,
    pub sections: Vec<Section>,
}

/// Something that the reader must not miss.
#[derive(Default)]
pub struct Notice {
    pub tone: &'static str,
    pub title: String,
    pub lines: Vec<String>,
    /// Further lines, closed until the reader opens them.
    pub more: Vec<String>,
    /// A program's own output.
    pub output: String,
}

#[derive(Default)]
pub struct Section {
    pub title: &'static str,
    pub plots: Vec<Plot>,
    /// How many more plots there are than the page shows.
    pub left_out: usize,
    pub tables: Vec<Table>,
}

impl Section {
    pub fn new(title: &'static str, mut plots: Vec<Plot>, mut tables: Vec<Table>) -> Self {
        let mut marks = 0;
        let fits = |plot: &&Plot| {
            let before = marks;
            marks += plot.marks();
            before < MOST_MARKS
        };
        let shown = plots.iter().take(MOST_PLOTS).take_while(fits).count();
        let left_out = plots.split_off(shown).len();
        tables.retain(|table| !table.rows.is_empty());
        Self { title, plots, left_out, tables }
    }

    pub fn is_empty(&self) -> bool {
        self.plots.is_empty() && self.tables.is_empty()
    }

    pub fn id(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    /// Empty for a list of names and values.
    pub headings: Vec<String>,
    pub rows: Vec<Line>,
    /// Sentences under it.
    pub notes: Vec<String>,
    /// Whether it is closed until the reader opens it.
    pub folded: bool,
    /// Whether a phone puts each name on a line of its own, above the figures.
    pub stacked: bool,
}

impl Table {
    pub fn new(title: impl Into<String>, headings: &[&str], rows: impl IntoIterator<Item = Line>) -> Self {
        let headings = headings.iter().map(|heading| heading.to_string()).collect();
        Self { title: title.into(), headings, rows: rows.into_iter().collect(), ..Self::default() }
    }

    /// Names and their values.
    pub fn facts<N: ToString>(
        title: impl Into<String>,
        facts: impl IntoIterator<Item = (N, String)>,
    ) -> Self {
        let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
        Self::new(title, &[], known.map(|(name, value)| Line::new(name.to_string(), [Cell::text(value)])))
    }

    pub fn folded(self) -> Self {
        Self { folded: true, ..self }
    }

    pub fn noting(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Whether column `index` holds figures, which line up on the right.
    pub fn is_figures(&self, index: &usize) -> bool {
        let cells = self.rows.iter().filter_map(|line| line.cells.get(index.checked_sub(1)?));
        cells.take(1).any(|cell| cell.class == "figure")
    }
}

/// A row of a table. One with no cells heads the rows below it.
#[derive(Default)]
pub struct Line {
    pub name: String,
    pub cells: Vec<Cell>,
    /// Its caveats, shown right under it.
    pub notes: Vec<String>,
}

impl Line {
    pub fn new(name: impl AsRef<str>, cells: impl IntoIterator<Item = Cell>) -> Self {
        let name = crate::render::plain(name.as_ref());
        Self { name, cells: cells.into_iter().collect(), notes: Vec::new() }
    }
}

#[derive(Default)]
pub struct Cell {
    pub text: String,
    /// Smaller and after it, such as an interval.
    pub detail: String,
    pub class: &'static str,
    /// The colour of a word such as a verdict. Empty for other text.
    pub tone: &'static str,
}

impl Cell {
    pub fn text(text: impl ToString) -> Self {
        Self { text: text.to_string(), ..Self::default() }
    }

    pub fn figure(text: impl ToString) -> Self {
        Self { class: "figure", ..Self::text(text) }
    }

    /// A figure and its bounds, as `number` gives them.
    pub fn bounded((text, bounds): (String, Option<[String; 2]>)) -> Self {
        Self {
            detail: bounds.as_ref().map(crate::render::number::range).unwrap_or_default(),
            ..Self::figure(text)
        }
    }

    pub fn verdict(verdict: Verdict, metric: &MetricInfo) -> Self {
        Self::word(verdict.word(metric), Style::of(verdict).class)
    }

    pub fn word(text: impl ToString, tone: &'static str) -> Self {
        Self { tone, ..Self::text(text) }
    }
}
