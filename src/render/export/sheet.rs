//! Rows of text and numbers in, CSV out. Every CSV file is written through here.

use crate::analysis::Interval;
use std::borrow::Cow;
use std::fmt::Write as _;
use std::io::{self, Write};

#[derive(Clone)]
pub enum Field<'a> {
    Text(Cow<'a, str>),
    Count(usize),
    /// Written in full, or as nothing.
    Number(Option<f64>),
}

macro_rules! fields_from {
    ($($type:ty => $make:expr,)*) => {
        $(impl<'a> From<$type> for Field<'a> {
            fn from(value: $type) -> Self {
                $make(value)
            }
        })*
    };
}

fields_from! {
    &'a str => |text: &'a str| Field::Text(text.into()),
    &'a String => |text: &'a String| Field::Text(text.into()),
    String => |text: String| Field::Text(text.into()),
    bool => |truth: bool| Field::from(if truth { "true" } else { "false" }),
    usize => Field::Count,
    u32 => |count: u32| Field::Count(count as usize),
    f64 => |number: f64| Field::Number(Some(number)),
    Option<f64> => Field::Number,
}

/// An array of [`Field`]s.
macro_rules! fields {
    ($($value:expr),* $(,)?) => { [$($crate::render::export::sheet::Field::from($value)),*] };
}
pub(in crate::render) use fields;

pub fn bounds(interval: Option<Interval>) -> [Option<f64>; 2] {
    [interval.map(|it| it.low), interval.map(|it| it.high)]
}

pub struct Sheet<'w> {
    writer: csv::Writer<&'w mut dyn Write>,
    buffer: String,
}

impl<'w> Sheet<'w> {
    pub fn new<'a>(
        out: &'w mut dyn Write,
        headings: impl IntoIterator<Item = impl Into<Field<'a>>>,
    ) -> io::Result<Self> {
        let mut sheet = Self { writer: csv::Writer::from_writer(out), buffer: String::new() };
        sheet.row(headings.into_iter().map(Into::into))?;
        Ok(sheet)
    }

    pub fn row<'a>(&mut self, fields: impl IntoIterator<Item = Field<'a>>) -> io::Result<()> {
        for field in fields {
            self.buffer.clear();
            let _ = match field {
                Field::Text(text) if is_formula(&text) => write!(self.buffer, "'{text}"),
                Field::Text(text) => self.buffer.write_str(&text),
                Field::Count(count) => write!(self.buffer, "{count}"),
                Field::Number(Some(number)) if number.is_finite() => write!(self.buffer, "{number}"),
                Field::Number(_) => Ok(()),
            };
            self.writer.write_field(&self.buffer).map_err(cause)?;
        }
        self.writer.write_record(None::<&[u8]>).map_err(cause)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Whether a spreadsheet would evaluate it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}

/// The crate's own conversion loses the kind, and a closed pipe must stay one.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => io::Error::new(inner.kind(), error),
        _ => error.into(),
    }
}
