//! Paths in, text out, within a limit on size.

use super::Error;
use flate2::read::MultiGzDecoder;
use itertools::Itertools;
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The limit on all the files of one side together, after decompression.
pub const MAX_BYTES: u64 = 128 << 20;

/// The files that `paths` stand for, each of them once.
pub fn expand(paths: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let mut files = Vec::new();
    for path in paths {
        if path.is_dir() {
            files.extend(criterion_samples(path).map_err(|cause| Error::at(path, cause))?);
        } else {
            files.push(path.clone());
        }
    }
    let mut seen = HashSet::new();
    for file in &files {
        let metadata = fs::metadata(file).map_err(|cause| Error::at(file, cause))?;
        if !seen.insert((metadata.dev(), metadata.ino())) {
            return Err(Error::at(file, "it is given twice, which would count its launches twice"));
        }
    }
    Ok(files)
}

/// One saved baseline's own sample, or else the latest sample of every benchmark in the tree.
fn criterion_samples(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let own = folder.join("sample.json");
    if own.is_file() {
        return Ok(vec![own]);
    }
    let paths = WalkDir::new(folder).sort_by_file_name().into_iter().map_ok(|entry| entry.into_path());
    // The `base` beside each `new` is a copy of it, or an older build.
    let latest: Result<Vec<_>, _> = paths.filter_ok(|path| path.ends_with("new/sample.json")).collect();
    Some(latest.map_err(|error| error.to_string())?).filter(|files| !files.is_empty()).ok_or(
        "the folder holds neither a campaign nor Criterion's new/sample.json; name the result files in it"
            .into(),
    )
}

/// Reads a file, and takes its size off `allowance`.
pub fn read(path: &Path, allowance: &mut u64) -> Result<String, String> {
    let file = File::open(path).map_err(|error| error.to_string())?;
    decode(&read_within(file, *allowance)?, allowance)
}

/// Unpacks and decodes a file's bytes, and takes their size off `allowance`.
pub fn decode(bytes: &[u8], allowance: &mut u64) -> Result<String, String> {
    let unpacked;
    let bytes = if bytes.starts_with(&[0x1f, 0x8b]) {
        unpacked = read_within(MultiGzDecoder::new(bytes), *allowance)?;
        &unpacked
    } else {
        bytes
    };
    *allowance = allowance.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
    // A lone carriage return ends a line too: a progress bar leaves one before the next result.
    Ok(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n"))
}

fn read_within(reader: impl Read, allowance: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    reader.take(allowance + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes.len() as u64 > allowance { Err(too_large()) } else { Ok(bytes) }
}

fn too_large() -> String {
    format!("one side may hold {} MiB after decompression; report on fewer results", MAX_BYTES >> 20)
}
