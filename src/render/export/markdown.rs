//! GitHub's Markdown, as for a pull request: the gate, the tables with their verdicts, the caveats.

use super::markup::{Markup, barred};
use crate::analysis::Report;
use itertools::Itertools;
use std::io::{self, Write};

pub fn markdown(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    Markup { escape, strong: "**", code: ["`", "`"], breaks_code: &['`', '|', '<'], table }.write(report, out)
}

fn escape(word: &str) -> String {
    let escaped = word.chars().map(|character| match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        // An entity, since renderers disagree on a bar after an escaped backslash.
        '|' => "&#124;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => format!("\\{character}"),
        _ => character.to_string(),
    });
    escaped.collect()
}

fn table(rows: &[Vec<String>], right: &[bool]) -> String {
    barred(rows, format!("|{}|", right.iter().map(|&right| if right { "---:" } else { ":---" }).join("|")))
}
