//! A document in; Markdown, AsciiDoc or Org out. Every piece of text is escaped here.

use crate::render::document::{Block, Cell, Document, Kind, Table, Tone};
use crate::render::plain;
use itertools::{Itertools, chain};
use std::io::{self, Write};

/// What sets one markup language apart from the others.
pub struct Markup {
    /// Makes a character mean only itself, given the part of its word before it.
    escape: fn(char, &str) -> String,
    /// Once before the title, and twice before a heading.
    heading: char,
    /// On either side of strong text.
    strong: &'static str,
    /// Before and after a name. One that holds any of `breaks_code` is escaped instead.
    code: [&'static str; 2],
    breaks_code: &'static str,
    /// Takes the rows of escaped cells, the headings first, and whether each column is set to the right.
    table: fn(&[String], &[bool]) -> String,
}

pub const MARKDOWN: Markup = Markup {
    escape: |character, _| match character {
        // A bar is an entity too, since renderers disagree on one after an escaped backslash.
        '<' | '>' | '&' | '|' => reference(character),
        '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => format!("\\{character}"),
        _ => character.into(),
    },
    heading: '#',
    strong: "**",
    code: ["`", "`"],
    breaks_code: "`|<",
    table: |rows, right| barred(rows, right.iter().map(|&it| if it { "---:" } else { ":---" }).join("|")),
};

pub const ASCIIDOC: Markup = Markup {
    // A backslash escapes only what would have been markup, but a character reference is always text.
    escape: |character, before| match character {
        '-' | ':' | ';' if before.ends_with(character) => reference(character),
        _ if "\\`*_#^~+{}[]<>&|=$".contains(character) => reference(character),
        _ => character.into(),
    },
    heading: '=',
    strong: "**",
    code: ["`+", "+`"],
    breaks_code: "`|<+\\[$",
    table: |rows, right| {
        let columns = right.iter().map(|&it| if it { ">" } else { "<" }).join(",");
        let lines = rows.iter().map(|row| format!("| {row}").trim_end().to_owned()).join("\n");
        format!("[cols=\"{columns}\",options=\"header,autowidth\"]\n|===\n{lines}\n|===")
    },
};

pub const ORG: Markup = Markup {
    // Org has entities for some characters. Its way to break up the rest is a space of no width.
    escape: |character, before| match character {
        '|' => "\\vert{}".into(),
        '\\' => "\\backslash{}".into(),
        '*' => "\\ast{}".into(),
        '_' => "\\under{}".into(),
        '^' => "\\asciicirc{}".into(),
        '$' => "\\dollar{}".into(),
        '<' => "\\lt{}".into(),
        '[' | '{' | '@' => format!("{character}\u{200b}"),
        '#' => "\u{200b}#".into(),
        // Emphasis never opens straight after a letter or a digit.
        _ if before.ends_with(char::is_alphanumeric) => character.into(),
        '/' => "\\slash{}".into(),
        '=' => "\\equal{}".into(),
        '~' => "\\tilde{}".into(),
        '+' => "\\plus{}".into(),
        _ => character.into(),
    },
    heading: '*',
    strong: "*",
    code: ["=", "="],
    breaks_code: "=|<{",
    table: |rows, right| barred(rows, vec!["---"; right.len()].join("+")),
};

impl Markup {
    pub fn write(&self, document: &Document, out: &mut dyn Write) -> io::Result<()> {
        let blocks = document.blocks.iter().flat_map(|block| self.paragraphs(block));
        writeln!(out, "{}", blocks.filter(|text| !text.is_empty()).join("\n\n"))
    }

    fn paragraphs(&self, block: &Block) -> Vec<String> {
        match block {
            Block::Title(title) => vec![format!("{} {}", self.heading, self.text(&title.text))],
            Block::Heading(heading) => vec![format!("{0}{0} {1}", self.heading, self.text(heading))],
            Block::Paragraph(lines) => lines.iter().map(|line| self.toned(line)).collect(),
            Block::Notes(notes) => {
                (1..).zip(notes).map(|(number, note)| format!("[{number}] {}", self.toned(note))).collect()
            }
            Block::Notice(notice) => {
                let quoted = notice.output.iter().filter(|it| !it.trim().is_empty()).map(|it| self.name(it));
                let items = chain![notice.lines().map(|item| self.text(&item)), quoted];
                vec![self.toned(&notice.title), items.map(|item| format!("- {item}")).join("\n")]
            }
            Block::Table(table) => vec![self.table(table)],
            Block::Plots(_) => Vec::new(),
        }
    }

    fn text(&self, text: &str) -> String {
        let escape = |word: &str| match is_figure(word) {
            true => word.to_owned(),
            false => word.char_indices().map(|(at, it)| (self.escape)(it, &word[..at])).collect(),
        };
        plain(text).trim().split(' ').map(escape).join(" ")
    }

    fn toned(&self, Cell { text, tone }: &Cell) -> String {
        let strong = matches!(tone, Tone::Strong | Tone::Good | Tone::Bad) && !text.trim().is_empty();
        format!("{0}{1}{0}", if strong { self.strong } else { "" }, self.text(text))
    }

    fn name(&self, name: &str) -> String {
        match plain(name).trim() {
            text if text.is_empty() || text.contains(|it| self.breaks_code.contains(it)) => self.text(name),
            text => format!("{}{text}{}", self.code[0], self.code[1]),
        }
    }

    fn table(&self, table: &Table) -> String {
        let columns = table.columns.iter().filter(|(_, kind)| *kind != Kind::Histogram).collect_vec();
        let headings = chain![[&table.title], columns.iter().map(|(heading, _)| heading)];
        let mut rows = vec![headings.map(|heading| self.text(heading)).join(" | ")];
        for (label, cells) in &table.rows {
            let label =
                if cells.is_empty() { self.toned(&Tone::Strong.cell(label)) } else { self.name(label) };
            // Bold is kept for verdicts, so that they stand out from the medians.
            let text = |it: &Cell| if it.tone == Tone::Strong { self.text(&it.text) } else { self.toned(it) };
            let kept = cells.iter().zip(&table.columns).filter(|(_, (_, kind))| *kind != Kind::Histogram);
            let cells = kept.map(|(it, _)| text(it)).pad_using(columns.len(), |_| String::new());
            rows.push(chain![[label], cells].join(" | "));
        }
        let right = chain![[false], columns.iter().map(|(_, kind)| *kind != Kind::Words)];
        (self.table)(&rows, &right.collect_vec())
    }
}

fn reference(character: char) -> String {
    format!("&#{};", u32::from(character))
}

/// A table with bars around its cells, and `rule` under its headings.
fn barred(rows: &[String], rule: String) -> String {
    let mut lines = rows.iter().map(|row| format!("| {row} |"));
    chain![lines.next(), [format!("|{rule}|")], lines].join("\n")
}

/// Such as `+3.1%` or `[1,2]`, which no markup reads anything into.
fn is_figure(word: &str) -> bool {
    let inner = word.strip_prefix(['+', '-', '[']).unwrap_or(word);
    let inner = inner.strip_suffix(['%', ']']).unwrap_or(inner);
    inner.split(['.', ',']).all(|digits| !digits.is_empty() && digits.bytes().all(|it| it.is_ascii_digit()))
}
