//! Org mode, with the content of the Markdown.

use super::markup::{Markup, barred};
use crate::analysis::Report;
use std::io::{self, Write};

pub fn orgmode(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    Markup { escape, strong: "*", code: ["=", "="], breaks_code: &['=', '|', '<', '{'], table }
        .write(report, out)
}

/// Org has entities for some characters. Its way to break up the rest is a space of no width.
fn escape(word: &str) -> String {
    let escaped = word.char_indices().map(|(at, character)| match character {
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
        '/' | '=' | '~' | '+' if word[..at].ends_with(char::is_alphanumeric) => character.to_string(),
        '/' => "\\slash{}".into(),
        '=' => "\\equal{}".into(),
        '~' => "\\tilde{}".into(),
        '+' => "\\plus{}".into(),
        _ => character.to_string(),
    });
    escaped.collect()
}

fn table(rows: &[Vec<String>], right: &[bool]) -> String {
    barred(rows, format!("|{}|", vec!["---"; right.len()].join("+")))
}
