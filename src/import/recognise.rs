//! Text in, rows out, by whichever format its content shows it to be.

use super::json::{self, Document};
use super::row::Row;
use super::{criterion, go, google, hyperfine, jmh, pyperf, records};
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::Path;

const UNKNOWN: &str = "it is in none of the known formats: hyperfine, pyperf, JMH or Criterion JSON, \
                       Google Benchmark's JSON or table, Go benchmark text, or evidence records";

/// At least one row. `path` is where the text came from, if it was a file.
pub fn rows(text: &str, path: Option<&Path>) -> Result<Vec<Row>, String> {
    if text.trim().is_empty() {
        return Err("it is empty".into());
    }
    let (mut rows, mut go_output) = (Vec::new(), String::new());
    let (mut broken, mut hint) = (None, None);
    for document in json::documents(&json::quote_non_finite(text)) {
        match document {
            Ok(document) => match read_document(&document, path)? {
                Content::Rows(found) if found.is_empty() => hint = Some("it holds no measured benchmark"),
                Content::Rows(found) => rows.extend(found),
                Content::GoOutput(output) => go_output += &output,
                Content::Summary(advice) => hint = Some(advice),
                Content::Other => {}
            },
            Err(cause) => broken = broken.or(Some(cause)),
        }
    }
    if rows.is_empty() {
        let plain = console::strip_ansi_codes(if go_output.is_empty() { text } else { &go_output });
        rows = if google::has_table(&plain) { google::read_table(&plain)? } else { go::read(&plain)? };
        if !rows.is_empty() {
            // Beside a table, whatever looked like JSON was a log.
            return Ok(rows);
        }
    }
    match broken {
        Some(cause) => Err(format!("invalid JSON at {cause}")),
        None if rows.is_empty() => Err(hint.unwrap_or(UNKNOWN).into()),
        None => Ok(rows),
    }
}

enum Content {
    Rows(Vec<Row>),
    /// One event of `go test -json`.
    GoOutput(String),
    /// A known file that holds no samples, and what to give in its place.
    Summary(&'static str),
    Other,
}

fn read_document(document: &Document, path: Option<&Path>) -> Result<Content, String> {
    let Ok(object) = serde_json::from_str::<BTreeMap<String, &RawValue>>(document.text) else {
        return Ok(if first_item_has(document.text, "primaryMetric") {
            Content::Rows(jmh::read(document)?)
        } else if criterion::is_old_layout(document) {
            Content::Rows(criterion::read(document, path)?)
        } else {
            Content::Other
        });
    };
    let has = |key: &str| object.contains_key(key);
    let lists =
        |key: &str, inner: &str| object.get(key).is_some_and(|list| first_item_has(list.get(), inner));
    Ok(if lists("results", "command") || (has("results") && has("primary_metric")) {
        Content::Rows(hyperfine::read(document)?)
    } else if lists("benchmarks", "runs") {
        Content::Rows(pyperf::read(document)?)
    } else if lists("benchmarks", "name") || (has("benchmarks") && has("context")) {
        Content::Rows(google::read_json(document)?)
    } else if has("iters") && has("times") {
        Content::Rows(criterion::read(document, path)?)
    } else if has("samples_seconds") || (has("method") && has("seconds")) {
        Content::Rows(vec![records::read(document)?])
    } else if has("Action") && has("Output") {
        Content::GoOutput(serde_json::from_str(object["Output"].get()).unwrap_or_default())
    } else if has("conditions") && has("comparisons") {
        Content::Summary("a --json report holds no launches; give the --out folder, or an --export-json file")
    } else if has("median_abs_dev") || has("MedianAbsDev") || has("full_id") {
        Content::Summary("this file of Criterion's holds no samples; give the sample.json beside it")
    } else {
        Content::Other
    })
}

fn first_item_has(list: &str, key: &str) -> bool {
    let Some(items) = list.strip_prefix('[') else { return false };
    let mut items = serde_json::Deserializer::from_str(items).into_iter::<BTreeMap<String, IgnoredAny>>();
    items.next().is_some_and(|first| first.is_ok_and(|first| first.contains_key(key)))
}
