//! A [`Report`](crate::analysis::Report) in, each output format out. Nothing is decided here.

mod json;
pub mod number;
mod terminal;
mod wording;

pub use json::{json, json_history};
pub use terminal::{terminal, terminal_history};
pub use wording::{caveat, plain, plural};
