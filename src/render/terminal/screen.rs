//! Styled pieces of text in, wrapped lines out. All text passes through here and is made plain, so
//! no user's text can steer the terminal.

use super::table::Table;
use crate::analysis::Verdict;
use crate::render::plain;
use console::Style;

pub(super) const WIDTH: usize = 80;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Tone {
    #[default]
    Normal,
    Strong,
    Quiet,
    Good,
    Bad,
    Warning,
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Faster => Self::Good,
            Verdict::Slower => Self::Bad,
            Verdict::Equivalent | Verdict::Inconclusive => Self::Normal,
        }
    }
}

/// Something said, before it is laid out or escaped.
pub enum Piece {
    Text { lead: String, text: String, tone: Tone },
    Table(Table),
}

pub(super) struct Screen {
    text: String,
    color: bool,
    /// Where present, what is said is kept here for another layout, and not printed.
    pub pieces: Option<Vec<Piece>>,
}

impl Screen {
    pub fn new(color: bool) -> Self {
        Self { text: String::new(), color, pieces: None }
    }

    /// Plain text in a tone, to be passed to [`Self::line`].
    pub fn paint(&self, text: &str, tone: Tone) -> String {
        let style = match tone {
            _ if !self.color || text.is_empty() => return plain(text),
            Tone::Normal => Style::new(),
            Tone::Strong => Style::new().bold(),
            Tone::Quiet => Style::new().dim(),
            Tone::Good => Style::new().green().bold(),
            Tone::Bad => Style::new().red().bold(),
            Tone::Warning => Style::new().yellow(),
        };
        style.force_styling(true).apply_to(plain(text)).to_string()
    }

    /// A line that is painted already.
    pub fn line(&mut self, painted: &str) {
        self.text.push_str(painted.trim_end());
        self.text.push('\n');
    }

    pub fn say(&mut self, text: &str, tone: Tone) {
        self.say_after("", text, tone);
    }

    /// Wraps `text`, with later lines indented to clear `lead`.
    pub fn say_after(&mut self, lead: &str, text: &str, tone: Tone) {
        if let Some(pieces) = &mut self.pieces {
            return pieces.push(Piece::Text { lead: lead.into(), text: text.into(), tone });
        }
        let indent = " ".repeat(console::measure_text_width(lead));
        let options = textwrap::Options::new(WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        for line in textwrap::wrap(&plain(text), options) {
            self.line(&self.paint(&line, tone));
        }
    }

    /// One empty line before whatever comes next.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn finish(self) -> String {
        format!("{}\n", self.text.trim_end())
    }
}
