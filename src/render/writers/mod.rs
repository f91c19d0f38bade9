//! A document in, its text in one format out. A writer lays out and escapes, and words no fact.

pub mod html;
pub mod markup;
pub mod terminal;
