//! Criterion.rs's `sample.json`. Each file is a launch.

use super::benchmark::Benchmark;
use super::files;
use super::json::{Document, Number};
use crate::record::Work;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::Path;

/// The old layout is a list of these two, which serde reads in this order.
#[derive(Deserialize)]
struct Sample {
    iters: Vec<Number>,
    /// Nanoseconds for each whole batch.
    times: Vec<Number>,
}

/// The `benchmark.json` beside a sample.
#[derive(Deserialize)]
struct Description {
    full_id: String,
    throughput: Option<BTreeMap<String, serde_json::Value>>,
}

pub fn is_old_layout(document: &Document) -> bool {
    document.text.starts_with('[') && document.parse::<Sample>().is_ok()
}

pub fn read(document: &Document, path: Option<&Path>) -> Result<Vec<Benchmark>, String> {
    let Sample { iters, times } = document.parse()?;
    if iters.len() != times.len() {
        return Err(format!("it has {} iteration counts and {} times", iters.len(), times.len()));
    }
    let Description { full_id, throughput } = describe(path.and_then(Path::parent))?;
    let mut benchmark = Benchmark::new("Criterion", &full_id);
    benchmark.add_seconds(times.iter().zip(&iters).map(|(time, count)| time.0 / count.0.max(0.0) / 1e9));
    benchmark.kernel().work = throughput.into_iter().flatten().find_map(|(kind, amount)| {
        let unit =
            if kind.starts_with("Bytes") { "B".into() } else { kind.strip_suffix('s')?.to_lowercase() };
        Some(Work { amount: amount.as_f64().filter(|amount| *amount > 0.0)?, unit })
    });
    Ok(vec![benchmark])
}

/// Without a `benchmark.json`, the name is that of the folder above `new` or `base`.
fn describe(folder: Option<&Path>) -> Result<Description, String> {
    if let Some(path) = folder.map(|folder| folder.join("benchmark.json")).filter(|path| path.is_file()) {
        return files::read(&path, &mut { files::MAX_BYTES })
            .and_then(|text| Document { text: &text, line: 1 }.parse())
            .map_err(|cause| format!("the benchmark.json beside it: {cause}"));
    }
    let baseline = folder.filter(|folder| folder.ends_with("new") || folder.ends_with("base"));
    let name = baseline.and_then(|folder| folder.parent()?.file_name());
    Ok(Description {
        full_id: name.map_or("benchmark".into(), |name| name.display().to_string()),
        throughput: None,
    })
}
