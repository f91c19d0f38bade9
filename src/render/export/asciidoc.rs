//! AsciiDoc, with the content of the Markdown.

use super::markup::Markup;
use crate::analysis::Report;
use itertools::Itertools;
use std::io::{self, Write};

pub fn asciidoc(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let breaks_code = &['`', '|', '<', '+', '\\', '[', '$'];
    Markup { escape, strong: "**", code: ["`+", "+`"], breaks_code, table }.write(report, out)
}

/// A backslash escapes only what would have been markup, but a character reference is always text.
fn escape(word: &str) -> String {
    let escaped = word.chars().map(|character| match "\\`*_#^~+{}[]<>&|=$".contains(character) {
        true => format!("&#{};", u32::from(character)),
        false => character.to_string(),
    });
    escaped.collect::<String>().replace("--", "-&#45;").replace("::", ":&#58;").replace(";;", ";&#59;")
}

fn table(rows: &[Vec<String>], right: &[bool]) -> String {
    let columns = right.iter().map(|&right| if right { ">" } else { "<" }).join(",");
    let lines = rows.iter().map(|row| format!("| {}", row.join(" | ")).trim_end().to_owned()).join("\n");
    format!("[cols=\"{columns}\",options=\"header,autowidth\"]\n|===\n{lines}\n|===")
}
