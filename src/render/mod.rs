//! A [`Report`](crate::analysis::Report) in, each output format out. Nothing is decided here.

pub mod number;
mod wording;

pub use wording::{caveat, plain, plural};
