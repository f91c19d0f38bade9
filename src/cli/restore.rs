//! `benchdrive restore`: puts back what a run changed, where its guardian was killed too.

use crate::host;
use std::io::{self, Write};

/// Needs root's rights, so call it before dropping them. Exits 1 where a value was left.
pub fn run() -> Result<u8, host::Error> {
    let (text, status) = match host::restore()? {
        None => ("Nothing to restore.\n".to_owned(), 0),
        Some(done) if done.left.is_empty() => ("Machine settings restored.\n".to_owned(), 0),
        Some(done) => (format!("Machine settings restored, except:\n  {}\n", done.left.join("\n  ")), 1),
    };
    // The machine is back whether or not anyone reads this.
    let _ = io::stdout().write_all(text.as_bytes());
    Ok(status)
}
