//! Rows of JSON values in, CSV out. Every CSV file is written through here.

use crate::analysis::Interval;
use serde_json::Value;
use std::io::{self, Write};

pub fn bounds(interval: Option<Interval>) -> [Option<f64>; 2] {
    [interval.map(|it| it.low), interval.map(|it| it.high)]
}

pub struct Sheet<'w>(csv::Writer<&'w mut dyn Write>);

impl<'w> Sheet<'w> {
    pub fn new(out: &'w mut dyn Write, headings: impl IntoIterator<Item: Into<Value>>) -> io::Result<Self> {
        let mut sheet = Self(csv::Writer::from_writer(out));
        sheet.row(&Value::from_iter(headings))?;
        Ok(sheet)
    }

    /// Takes a list of fields, in which a list stands for its items and `null` for an empty field.
    pub fn row(&mut self, row: &Value) -> io::Result<()> {
        let written = self.fields(row).and_then(|()| self.0.write_record(None::<&[u8]>));
        // The crate's own conversion loses the kind of error, and a closed pipe must stay one.
        written.map_err(|error| match error.kind() {
            csv::ErrorKind::Io(inner) => io::Error::new(inner.kind(), error),
            _ => error.into(),
        })
    }

    /// Writes the last rows, if there are any more.
    pub fn finish(mut self, rows: impl IntoIterator<Item = Value>) -> io::Result<()> {
        rows.into_iter().try_for_each(|row| self.row(&row))?;
        self.0.flush()
    }

    fn fields(&mut self, value: &Value) -> csv::Result<()> {
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.fields(item)),
            Value::String(text) if is_formula(text) => self.0.write_field(format!("'{text}")),
            Value::String(text) => self.0.write_field(text),
            Value::Null => self.0.write_field(""),
            // A whole number has no decimal point.
            other => {
                self.0.write_field(other.as_f64().map_or_else(|| other.to_string(), |it| it.to_string()))
            }
        }
    }
}

/// Whether a spreadsheet would evaluate it.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@']) && !text.parse().is_ok_and(f64::is_finite)
}
