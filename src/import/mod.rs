//! Other tools' result files in, [`Evidence`] out.
//!
//! `files` turns paths into text, and `recognise` hands the text to the reader of its format. Each
//! reader gives a list of `Benchmark`s, and `combine` adds up those that are the same benchmark.

mod benchmark;
mod combine;
mod criterion;
mod files;
mod go;
mod google;
mod hyperfine;
mod jmh;
mod json;
mod pyperf;
mod recognise;
mod records;
#[cfg(test)]
mod tests;

use crate::record::{Evidence, KernelRun, Outcome};
use itertools::Itertools;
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

/// Reads files, and Criterion folders, as one set of results. The launches of a benchmark add up.
pub fn read(paths: &[PathBuf]) -> Result<Evidence, Error> {
    let mut benchmarks = Vec::new();
    let mut allowance = files::MAX_BYTES;
    for path in files::expand(paths)? {
        let refuse = |cause| Error::at(&path, cause);
        let text = files::read(&path, &mut allowance).map_err(refuse)?;
        for mut benchmark in recognise::benchmarks(&text, Some(&path)).map_err(refuse)? {
            benchmark.check().map_err(|cause| refuse(format!("{:?} {cause}", benchmark.condition.name)))?;
            benchmarks.push(benchmark);
        }
    }
    let origin = paths.iter().map(|path| path.display()).join(", ");
    combine::evidence(benchmarks).map_err(|cause| Error { origin, cause })
}

/// Reads a file's text, as an editor on any system may have saved it.
pub fn text(path: &Path) -> Result<String, String> {
    files::read(path, &mut { files::MAX_BYTES })
}

/// A case's name, and what it measured or else why it failed or was set aside.
pub type Case = (String, Result<KernelRun, Outcome>);

/// Reads one launch's standard output. Every sample in it belongs to that launch.
pub fn from_output(stdout: &[u8]) -> Result<Vec<Case>, Error> {
    files::decode(stdout, &mut { files::MAX_BYTES })
        .and_then(|text| recognise::benchmarks(&text, None))
        .and_then(combine::cases)
        .map_err(|cause| Error { origin: "its standard output".into(), cause })
}
