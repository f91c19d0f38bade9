//! Text in, the JSON documents in it out, as benchmark tools write them: several to a file,
//! between log lines, and with `NaN` where JSON has no such thing.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use std::fmt::Write;

pub struct Document<'a> {
    pub text: &'a str,
    /// The line that it starts on.
    pub line: usize,
}

impl Document<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_str(self.text).map_err(|error| describe(&error, self.line))
    }
}

/// serde_json counts lines from the start of the document, and the reader needs the file's.
fn describe(error: &serde_json::Error, first_line: usize) -> String {
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let hint = if error.is_eof() { "; the file is cut short" } else { "" };
    format!("line {}: {cause:.200}{hint}", first_line + error.line().saturating_sub(1))
}

/// Each document that starts a line or follows another, or why it is broken. Other text is skipped.
pub fn documents(text: &str) -> impl Iterator<Item = Result<Document<'_>, String>> {
    let (mut rest, mut line) = (text, 1);
    std::iter::from_fn(move || {
        while !rest.is_empty() {
            let start = rest.trim_start_matches([' ', '\t', '\u{feff}']);
            let (length, found) = if opens_document(start) {
                let mut values = serde_json::Deserializer::from_str(start).into_iter::<IgnoredAny>();
                match values.next()? {
                    Ok(_) => {
                        let text = &start[..values.byte_offset()];
                        (text.len(), Some(Ok(Document { text, line })))
                    }
                    Err(error) => (length_of_lines(start, error.line()), Some(Err(describe(&error, line)))),
                }
            } else {
                (length_of_lines(start, 1), None)
            };
            line += start[..length].matches('\n').count();
            rest = &start[length..];
            if found.is_some() {
                return found;
            }
        }
        None
    })
}

/// Every format is an object, or a list of objects or lists. `[INFO]` and `[1/3]` are logs.
fn opens_document(text: &str) -> bool {
    text.starts_with('{')
        || text.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', '[']))
}

fn length_of_lines(text: &str, lines: usize) -> usize {
    text.split_inclusive('\n').take(lines.max(1)).map(str::len).sum()
}

/// Puts quotes around the bare `NaN` and `Infinity` that C++ and Python write, for [`Number`].
pub fn quote_non_finite(text: &str) -> String {
    const WORDS: [&str; 7] = ["NaN", "Infinity", "-Infinity", "nan", "-nan", "inf", "-inf"];
    let mut quoted = String::with_capacity(text.len());
    let (mut copied, mut in_string, mut escaped) = (0, false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'\n' => (in_string, escaped) = (false, false),
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'N' | b'I' | b'n' | b'i' | b'-' if !in_string && at >= copied => {
                if let Some(word) = WORDS.iter().find(|word| text[at..].starts_with(**word)) {
                    let _ = write!(quoted, "{}\"{word}\"", &text[copied..at]);
                    copied = at + word.len();
                }
            }
            _ => {}
        }
    }
    quoted + &text[copied..]
}

/// A number, or one in quotes. `null` is how serde_json writes NaN, and so reads as that.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub f64);

impl Number {
    pub fn of(value: &Value) -> Option<f64> {
        match value {
            Value::Null => Some(f64::NAN),
            Value::String(text) => text.parse().ok(),
            other => other.as_f64(),
        }
    }
}

impl<'de> Deserialize<'de> for Number {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        Self::of(&value).map(Self).ok_or_else(|| serde::de::Error::custom(format!("{value} is not a number")))
    }
}

/// A parameter's value as text, whether or not it was in quotes.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
