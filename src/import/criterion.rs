//! Criterion.rs's `sample.json`, and folders of them. Each file is a launch.

use super::json::{Document, Number};
use super::row::{Row, Run, Tool};
use super::source;
use crate::record::Work;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The old layout is a list of these two, which serde reads in this order.
#[derive(Deserialize)]
struct Sample {
    iters: Vec<Number>,
    /// Nanoseconds for each whole batch.
    times: Vec<Number>,
}

/// `benchmark.json`.
#[derive(Deserialize)]
struct Description {
    full_id: String,
    throughput: Option<BTreeMap<String, serde_json::Value>>,
}

/// One saved baseline's own sample, or else the latest sample of every benchmark in the tree.
pub fn sample_files(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let own = folder.join("sample.json");
    if own.is_file() {
        return Ok(vec![own]);
    }
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        let path = entry.map_err(|error| error.to_string())?.into_path();
        // `base` is a copy of `new`, or an older build.
        if path.ends_with("new/sample.json") {
            files.push(path);
        }
    }
    if files.is_empty() {
        return Err("the folder holds neither a campaign nor Criterion's new/sample.json; \
                    name the result files in it"
            .into());
    }
    Ok(files)
}

pub fn is_old_layout(document: &Document) -> bool {
    document.text.starts_with('[') && document.parse::<Sample>().is_ok()
}

pub fn read(document: &Document, path: Option<&Path>) -> Result<Vec<Row>, String> {
    let Sample { iters, times } = document.parse()?;
    if iters.len() != times.len() {
        return Err(format!("it has {} iteration counts and {} times", iters.len(), times.len()));
    }
    let mut run =
        Run::timed(times.iter().zip(&iters).map(|(time, count)| time.0 / count.0.max(0.0) / 1e9).collect());
    let folder = path.and_then(Path::parent);
    let name = match folder.map(describe).transpose()?.flatten() {
        Some(description) => {
            run.kernel().work = description.throughput.into_iter().flatten().find_map(|(kind, amount)| {
                let unit = if kind.starts_with("Bytes") { "B" } else { kind.strip_suffix('s')? };
                let unit = if unit == "B" { unit.into() } else { unit.to_lowercase() };
                Some(Work { amount: amount.as_f64().filter(|amount| *amount > 0.0)?, unit })
            });
            description.full_id
        }
        None => folder
            .filter(|folder| folder.ends_with("new") || folder.ends_with("base"))
            .and_then(|folder| folder.parent()?.file_name())
            .map_or("benchmark".into(), |name| name.display().to_string()),
    };
    Ok(vec![Row::new(Tool::Criterion, name, vec![run])])
}

fn describe(folder: &Path) -> Result<Option<Description>, String> {
    let path = folder.join("benchmark.json");
    if !path.is_file() {
        return Ok(None);
    }
    source::text_of(&path, &mut { source::MAX_BYTES })
        .and_then(|text| Document { text: &text, line: 1 }.parse())
        .map_err(|cause| format!("the benchmark.json beside it: {cause}"))
}
