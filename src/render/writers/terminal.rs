//! A document in, the screen out. All text is made plain here, so no user's text can steer the terminal.

use crate::render::document::{Block, Cell, Document, Kind, Notice, Table, Tone, cell};
use crate::render::plain;
use console::{Alignment, Style, measure_text_width, pad_str};
use itertools::{Itertools, chain};

const WIDTH: usize = 80;
/// The columns of a table leave at least this much room for its labels, or go on in a second table.
const LEAST_LABEL: usize = 8;

pub fn write(document: &Document, color: bool) -> String {
    let screen = Screen { color };
    let blocks = document.blocks.iter().map(|block| screen.block(block)).filter(|lines| !lines.is_empty());
    blocks.map(|lines| lines.iter().map(|line| line.trim_end()).join("\n")).join("\n\n") + "\n"
}

struct Screen {
    color: bool,
}

impl Screen {
    fn block(&self, block: &Block) -> Vec<String> {
        match block {
            Block::Title(title) => self.wrap("", title),
            Block::Heading(heading) => self.wrap("", &Tone::Strong.cell(heading)),
            Block::Paragraph(lines) => lines.iter().flat_map(|line| self.wrap("", line)).collect(),
            Block::Notes(notes) => {
                (1..).zip(notes).flat_map(|(number, note)| self.wrap(&format!("[{number}] "), note)).collect()
            }
            Block::Notice(notice) => self.notice(notice),
            Block::Table(table) => self.table(table),
            Block::Plots(_) => Vec::new(),
        }
    }

    fn paint(&self, text: &str, tone: Tone) -> String {
        let style = match tone {
            _ if text.is_empty() => Style::new(),
            Tone::Normal | Tone::Equivalent | Tone::Inconclusive => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Quiet => Style::new().dim(),
            Tone::Good => Style::new().green().bold(),
            Tone::Bad => Style::new().red().bold(),
            Tone::Warning => Style::new().yellow(),
        };
        style.force_styling(self.color).apply_to(plain(text)).to_string()
    }

    /// The later lines are indented to clear `lead`.
    fn wrap(&self, lead: &str, Cell { text, tone }: &Cell) -> Vec<String> {
        let indent = " ".repeat(width(lead));
        let options = textwrap::Options::new(WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        textwrap::wrap(&plain(text), options).iter().map(|line| self.paint(line, *tone)).collect()
    }

    fn notice(&self, notice: &Notice) -> Vec<String> {
        let listed = notice.lines().map(|item| self.wrap("  - ", &cell(item)));
        let quoted = notice.output.iter().map(|line| self.wrap("  │ ", &cell(line)));
        chain![[self.wrap("", &notice.title)], listed, quoted].concat()
    }

    /// A label is never cut. Where the longest does not fit beside its cells, each gets a line of its own.
    fn table(&self, table: &Table) -> Vec<String> {
        let indent = if table.rows.iter().any(|(_, cells)| cells.is_empty()) { "  " } else { "" };
        let labels = table.rows.iter().filter(|(_, cells)| !cells.is_empty());
        let longest = labels.map(|(label, _)| indent.len() + width(label)).max().unwrap_or(0);
        let mut parts: Vec<Vec<String>> = Vec::new();
        for (at, (_, kind)) in table.columns.iter().enumerate() {
            let column = self.column(table, at);
            let taken = parts.last().map_or(0, |part| measure_text_width(&part[0]));
            let room = WIDTH.saturating_sub(taken + measure_text_width(&column[0]));
            let needed = if taken + longest <= WIDTH { longest } else { LEAST_LABEL };
            match parts.last_mut() {
                Some(_) if matches!(kind, Kind::Extra | Kind::Histogram) && room < needed => {}
                Some(part) if room >= LEAST_LABEL.min(longest) => {
                    part.iter_mut().zip(column).for_each(|(line, text)| *line += &text)
                }
                _ => parts.push(column),
            }
        }
        let mut lines = Vec::new();
        for part in parts {
            let room = WIDTH.saturating_sub(measure_text_width(&part[0]));
            let beside = longest <= room;
            let title_width = Some(width(&table.title)).filter(|it| *it <= room).unwrap_or(0);
            let label_width = title_width.max(if beside { longest } else { indent.len() });
            let labelled = |indent: &str, label: Cell, beside: bool, cells: &str| {
                let own = format!("{indent}{}", self.paint(&label.text, label.tone));
                let (mut lines, lead) =
                    if beside { (Vec::new(), &*own) } else { (self.wrap(indent, &label), "") };
                let line = format!("{}{cells}", pad_str(lead, label_width, Alignment::Left, None));
                lines.extend((!line.trim().is_empty()).then_some(line));
                lines
            };
            lines.extend((!lines.is_empty()).then(String::new));
            lines.extend(labelled("", Tone::Strong.cell(&table.title), title_width > 0, &part[0]));
            for ((label, cells), text) in table.rows.iter().zip(&part[1..]) {
                lines.extend(match cells.is_empty() {
                    true => self.wrap("", &Tone::Strong.cell(label)),
                    false => labelled(indent, cell(label), beside, text),
                });
            }
        }
        lines
    }

    /// A column's heading and then its text in each row, all painted and equally wide.
    fn column(&self, table: &Table, at: usize) -> Vec<String> {
        let (heading, kind) = &table.columns[at];
        let rows = table.rows.iter().map(|(_, cells)| cells.get(at).cloned().unwrap_or_default());
        let mut cells = chain![[Tone::Quiet.cell(heading)], rows].collect_vec();
        if *kind == Kind::Interval {
            let uppers = cells.iter().filter_map(|it| Some(width(it.text.split_once(" … ")?.1)));
            let upper = uppers.max().unwrap_or(0);
            for cell in &mut cells {
                if let Some((low, high)) = cell.text.split_once(" … ") {
                    cell.text = format!("{low} … {high:>upper$}");
                }
            }
        }
        let widest = cells.iter().map(|it| width(&it.text)).max().unwrap_or(0).min(WIDTH - LEAST_LABEL - 2);
        let side = if *kind == Kind::Words { Alignment::Left } else { Alignment::Right };
        let padded = |it: &Cell| {
            let cut = (width(&it.text) > widest).then_some("…");
            format!("  {}", pad_str(&self.paint(&it.text, it.tone), widest, side, cut))
        };
        cells.iter().map(padded).collect()
    }
}

fn width(text: &str) -> usize {
    measure_text_width(&plain(text))
}
