//! Flags, presets and a suite in; a [`Plan`](crate::record::Plan) out. The caller reads the files.

mod command;
mod count;
mod document;
mod grid;
mod judging;
mod layer;
mod preset;
mod resolve;
mod secrets;
mod settings;
mod source;
mod suite;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

pub use judging::judge;
pub use layer::Layer;
pub use resolve::{Request, resolve};
pub use secrets::{conceal, conceal_suite};
pub use settings::{JudgingSettings, MOST_LAUNCHES, Settings};
pub use source::Source;
pub use suite::{read_suite, suite_facts};
pub use syntax::{assignments, needs_shell, needs_wildcards};

/// The largest grid.
pub const MOST_CONDITIONS: usize = 100_000;
const MOST_TEXT_BYTES: usize = 64 << 20;

const PRESETS: [(&str, &str); 4] = [
    ("none", include_str!("../../presets/none.toml")),
    ("default", include_str!("../../presets/default.toml")),
    ("usable", include_str!("../../presets/usable.toml")),
    ("all", include_str!("../../presets/all.toml")),
];

/// Bad usage or a bad file, in words for the user.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

/// Gives a file's text. The error names the file and the cause.
pub type ReadFile<'a> = &'a dyn Fn(&std::path::Path) -> Result<String, Error>;

fn built_in_preset(name: &std::path::Path) -> Option<&'static str> {
    PRESETS.iter().find(|(known, _)| name.as_os_str() == *known).map(|(_, text)| *text)
}

fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let likeness = |other: &&str| strsim::jaro_winkler(word, other);
    known.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}
