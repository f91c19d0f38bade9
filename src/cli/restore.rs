//! `benchdrive restore`: puts back what a run changed, where its guardian was killed too.

use crate::host;
use crate::record::Restoration;
use std::io::{self, Write};

pub const CHANGED: &str = "warning: another run's controls are in force on this machine. If that run is dead: \
                           sudo benchdrive restore";

/// Needs root's rights, so call it before dropping them. Exits 1 where someone else's value was left,
/// and 2 where one could not be put back.
pub fn run() -> Result<u8, host::Error> {
    let done = host::restore()?;
    let text = done.as_ref().map_or("Nothing to restore.".to_owned(), outcome);
    // The machine is back whether or not anyone reads this.
    let _ = writeln!(io::stdout(), "{text}");
    Ok(done.map_or(0, |done| if done.failed { 2 } else { (!done.left.is_empty()).into() }))
}

pub fn outcome(done: &Restoration) -> String {
    done.left.iter().fold(done.headline().to_owned(), |text, left| format!("{text}\n  {left}"))
}
