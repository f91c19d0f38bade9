//! Text in, benchmarks out, by whichever format its content shows it to be.

use super::benchmark::Benchmark;
use super::json::{self, Document};
use super::{criterion, go, google, hyperfine, jmh, pyperf, records};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::Path;

const UNKNOWN: &str = "it is in none of the known formats: hyperfine, pyperf, JMH or Criterion JSON, \
                       Google Benchmark's JSON or table, Go benchmark text, or evidence records";

/// Gives at least one benchmark. `path` is where the text came from, if it was a file.
pub fn benchmarks(text: &str, path: Option<&Path>) -> Result<Vec<Benchmark>, String> {
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let (mut found, mut broken) = (Found::default(), None);
    for document in json::documents(&json::quote_non_finite(text)) {
        match document {
            Ok(document) => found.read(&document, path)?,
            Err(cause) => broken = broken.or(Some(cause)),
        }
    }
    if found.benchmarks.is_empty() {
        let plain =
            console::strip_ansi_codes(if found.go_output.is_empty() { text } else { &found.go_output });
        let listed = if google::has_table(&plain) { google::read_table(&plain)? } else { go::read(&plain) };
        if !listed.is_empty() {
            // Beside a table, whatever looked like JSON was a log.
            return Ok(listed);
        }
    }
    match broken {
        Some(cause) => Err(format!("invalid JSON at {cause}")),
        None if found.benchmarks.is_empty() => Err(found.hint.unwrap_or(UNKNOWN).into()),
        None => Ok(found.benchmarks),
    }
}

/// What the JSON documents of one text hold.
#[derive(Default)]
struct Found {
    benchmarks: Vec<Benchmark>,
    /// The text that the events of `go test -json` carry.
    go_output: String,
    /// Why a document of a known format gave no benchmark.
    hint: Option<&'static str>,
}

impl Found {
    fn read(&mut self, document: &Document, path: Option<&Path>) -> Result<(), String> {
        let object: BTreeMap<String, &RawValue> = serde_json::from_str(document.text).unwrap_or_default();
        let has = |key: &str| object.contains_key(key);
        let lists =
            |key: &str, inner: &str| object.get(key).is_some_and(|list| first_item_has(list.get(), inner));
        self.benchmarks.extend(if lists("results", "command") || has("results") && has("primary_metric") {
            hyperfine::read(document)?
        } else if lists("benchmarks", "runs") {
            pyperf::read(document)?
        } else if lists("benchmarks", "name") || has("benchmarks") && has("context") {
            google::read_json(document)?
        } else if first_item_has(document.text, "primaryMetric") {
            jmh::read(document)?
        } else if has("iters") && has("times") || criterion::is_old_layout(document) {
            criterion::read(document, path)?
        } else if has("samples_seconds") || has("method") && has("seconds") {
            records::read(document)?
        } else {
            Vec::new()
        });
        if has("Action") && has("Output") {
            self.go_output += &serde_json::from_str::<String>(object["Output"].get()).unwrap_or_default();
        } else if has("conditions") && has("comparisons") {
            self.hint =
                Some("a --json report holds no launches; give the --out folder, or an --export-json file");
        } else if has("median_abs_dev") || has("MedianAbsDev") || has("full_id") {
            self.hint = Some("this file of Criterion's holds no samples; give the sample.json beside it");
        } else if has("primary_metric") || has("benchmarks") && has("context") {
            self.hint = Some("it holds no measured benchmark");
        }
        Ok(())
    }
}

fn first_item_has(list: &str, key: &str) -> bool {
    let Some(items) = list.strip_prefix('[') else { return false };
    let mut items = serde_json::Deserializer::from_str(items).into_iter::<BTreeMap<String, IgnoredAny>>();
    items.next().is_some_and(|first| first.is_ok_and(|first| first.contains_key(key)))
}
