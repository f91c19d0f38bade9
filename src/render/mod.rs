//! A [`Report`](crate::analysis::Report) in, each output format out. Nothing is decided here.

mod derived;
mod export;
mod html;
mod json;
pub mod number;
mod terminal;
mod wording;

pub use derived::derived;
pub use export::{asciidoc, bencher, best, csv, github, gobench, hyperfine_json, markdown, orgmode, radar};
pub use html::{history_plots, html, html_history, plots};
pub use json::{json, json_history};
pub use terminal::{terminal, terminal_history};
pub use wording::{caveat, plain, plural};
