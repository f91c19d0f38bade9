//! Other tools' result files in, [`Evidence`] out.
//!
//! [`source`] turns paths into text, [`recognise`] hands the text to the reader of its format, each
//! reader gives [`row::Row`]s, and [`side`] checks them and adds up those of one identity.

mod criterion;
mod go;
mod google;
mod hyperfine;
mod jmh;
mod json;
mod pyperf;
mod recognise;
mod records;
mod row;
mod side;
mod source;
#[cfg(test)]
mod tests;

use crate::record::{Evidence, KernelRun};
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot read results from {origin}: {cause}")]
pub struct Error {
    origin: String,
    cause: String,
}

impl Error {
    fn at(path: &Path, cause: impl ToString) -> Self {
        Self { origin: path.display().to_string(), cause: cause.to_string() }
    }
}

/// Reads files, and Criterion folders, as one side. Launches of equal identity add up.
pub fn read(paths: &[PathBuf]) -> Result<Evidence, Error> {
    let mut side = side::Side::default();
    let mut allowance = source::MAX_BYTES;
    for path in source::files(paths)? {
        let text = source::text_of(&path, &mut allowance).map_err(|cause| Error::at(&path, cause))?;
        let rows = recognise::rows(&text, Some(&path));
        rows.and_then(|rows| side.add(rows)).map_err(|cause| Error::at(&path, cause))?;
    }
    Ok(side.into_evidence())
}

/// A file's text, as an editor on any system may have saved it.
pub fn text(path: &Path) -> Result<String, String> {
    source::text_of(path, &mut { source::MAX_BYTES })
}

/// A case's name, and what it measured or a clause that says why it failed.
pub type Case = (String, Result<KernelRun, String>);

/// Reads one launch's standard output. Every sample in it belongs to that launch.
pub fn from_output(stdout: &[u8]) -> Result<Vec<Case>, Error> {
    source::decode(stdout, &mut { source::MAX_BYTES })
        .and_then(|text| recognise::rows(&text, None))
        .map(side::cases)
        .map_err(|cause| Error { origin: "its standard output".into(), cause })
}
