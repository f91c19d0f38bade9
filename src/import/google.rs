//! Google Benchmark's JSON and its console table. A file or a table is one launch, and each
//! repetition is a sample.

use super::benchmark::{Benchmark, direction, per_second};
use super::json::{Document, Number};
use crate::record::{Better, Metric, gather};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

#[derive(Deserialize)]
struct Output {
    benchmarks: Vec<Entry>,
}

/// One row of either form.
#[derive(Default, Deserialize)]
struct Entry {
    name: String,
    /// Old files and the table do not have it.
    run_type: Option<String>,
    real_time: Option<Number>,
    cpu_time: Option<Number>,
    time_unit: Option<String>,
    #[serde(default)]
    error_occurred: bool,
    #[serde(default)]
    error_message: String,
    #[serde(default)]
    skipped: bool,
    #[serde(flatten)]
    counters: BTreeMap<String, Value>,
    #[serde(skip)]
    line: Option<usize>,
}

const NOT_COUNTERS: [&str; 8] = [
    "family_index",
    "per_family_instance_index",
    "repetitions",
    "repetition_index",
    "threads",
    "iterations",
    "label",
    "run_name",
];
/// The library's own memory manager reports these.
const MEMORY_COUNTERS: [&str; 4] =
    ["allocs_per_iter", "max_bytes_used", "total_allocated_bytes", "net_heap_growth"];

pub fn read_json(document: &Document) -> Result<Vec<Benchmark>, String> {
    benchmarks(document.parse::<Output>()?.benchmarks)
}

fn benchmarks(entries: Vec<Entry>) -> Result<Vec<Benchmark>, String> {
    let benchmark = |(name, repetitions): (String, Vec<Entry>)| {
        let mut benchmark =
            Benchmark { line: repetitions[0].line, ..Benchmark::new("Google Benchmark", &name) };
        for entry in &repetitions {
            add(&mut benchmark, entry).map_err(|cause| format!("{name:?} {cause}"))?;
        }
        Ok(benchmark)
    };
    gather(measurements(entries).into_iter().map(|it| (it.name.clone(), it)))
        .into_iter()
        .map(benchmark)
        .collect()
}

/// Drops the rows that summarise others. Where only those were kept, their median is the one sample.
fn measurements(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries
        .retain(|it| !it.skipped && !it.counters.contains_key("big_o") && !it.counters.contains_key("rms"));
    let uses = entries.iter().map(|entry| entry.name.clone()).counts();
    // A benchmark may itself be called `BM_mean`, so a suffix alone proves nothing.
    let is_summarised = |base: &str| {
        uses.contains_key(&format!("{base}_mean"))
            && (uses.get(base).is_some_and(|&count| count > 1) || uses.contains_key(&format!("{base}_cv")))
    };
    let is_summary = |entry: &Entry| match &entry.run_type {
        Some(kind) => kind == "aggregate",
        None => {
            entry.name.rsplit_once('_').is_some_and(|(base, _)| is_summarised(base) && uses[&entry.name] == 1)
        }
    };
    let measured: HashSet<_> =
        entries.iter().filter(|it| !is_summary(it)).map(|it| it.name.clone()).collect();
    let keep = |mut entry: Entry| {
        if is_summary(&entry) {
            entry.name = entry.name.strip_suffix("_median").filter(|base| !measured.contains(*base))?.into();
        }
        Some(entry)
    };
    entries.into_iter().filter_map(keep).collect()
}

fn add(benchmark: &mut Benchmark, entry: &Entry) -> Result<(), String> {
    if entry.error_occurred {
        benchmark.fail(format!("reported an error: {}", entry.error_message));
        return Ok(());
    }
    let unit = entry.time_unit.as_deref().unwrap_or("ns");
    let scale = per_second(unit).ok_or_else(|| format!("has the unknown time unit {unit:?}"))?;
    benchmark.add_seconds([entry.real_time.ok_or("has no real_time")?.0 / scale]);
    benchmark.add(Metric::CpuTime.name(), "s", Better::Lower, entry.cpu_time.map(|time| time.0 / scale));
    for (name, value) in entry.counters.iter().filter(|(name, _)| !NOT_COUNTERS.contains(&name.as_str())) {
        let printed = value.as_str().and_then(|text| printed_counter(name, text));
        let Some((value, suffix)) = printed.or_else(|| Some((Number::of(value)?, ""))) else { continue };
        // Only the table marks a user's counter as a rate or a time. The JSON has just its name.
        let (unit, better) = match (name.as_str(), suffix) {
            ("bytes_per_second", _) => ("B/s", Better::Higher),
            ("items_per_second", _) => ("item/s", Better::Higher),
            (_, "s") => ("s", Better::Lower),
            _ if suffix == "/s" || direction(name) == Better::Higher => ("count/s", Better::Higher),
            _ if MEMORY_COUNTERS.contains(&name.as_str()) => ("count", Better::Lower),
            _ => ("count", Better::Unknown),
        };
        benchmark.add(name, unit, better, [value]);
    }
    Ok(())
}

fn is_header(words: &[&str]) -> bool {
    words.starts_with(&["Benchmark", "Time", "CPU", "Iterations"])
}

pub fn has_table(text: &str) -> bool {
    text.lines().any(|line| is_header(&line.split_whitespace().take(4).collect_vec()))
}

pub fn read_table(text: &str) -> Result<Vec<Benchmark>, String> {
    let (mut found, mut entries) = (Vec::new(), Vec::new());
    let mut columns = Vec::new();
    for (number, line) in text.lines().enumerate() {
        let words = line.split_whitespace().collect_vec();
        if is_header(&words) {
            // The header is printed again whenever the counters change. Only a plain header, or the
            // banner that goes to standard error, shows that another process began.
            if words.len() == 4 || words[4] == "UserCounters..." {
                found.extend(benchmarks(std::mem::take(&mut entries))?);
            }
            columns = words[4..].to_vec();
        } else if line.starts_with("Run on (") {
            found.extend(benchmarks(std::mem::take(&mut entries))?);
        } else if let Some(entry) = table_entry(line, &words, &columns).transpose() {
            let entry = entry.map_err(|cause| format!("line {}: {cause}", number + 1))?;
            entries.push(Entry { line: Some(number + 1), ..entry });
        }
    }
    found.extend(benchmarks(entries)?);
    Ok(found)
}

/// `NAME TIME UNIT CPU UNIT ITERATIONS COUNTER...`, where the name may hold spaces.
fn table_entry(line: &str, words: &[&str], columns: &[&str]) -> Result<Option<Entry>, String> {
    if let Some((name, message)) = line.split_once(" ERROR OCCURRED: ") {
        let error_message = message.trim().trim_matches('\'').into();
        return Ok(Some(Entry {
            name: name.trim().into(),
            error_occurred: true,
            error_message,
            ..Entry::default()
        }));
    }
    let is_figures = |w: &[&str]| {
        w[1] == w[3] && (w[1] == "%" || per_second(w[1]).is_some()) && w[4].parse::<u64>().is_ok()
    };
    let Some(at) = words.windows(5).position(is_figures).filter(|&at| at > 0) else { return Ok(None) };
    let number =
        |word: &str| word.parse().map(|it| Some(Number(it))).map_err(|_| format!("{word:?} is not a number"));
    let counters = words[at + 5..].iter().enumerate().filter_map(|(column, word)| {
        let named = || Some((*columns.get(column).filter(|name| **name != "UserCounters...")?, *word));
        let (name, value) = word.rsplit_once('=').or_else(named)?;
        Some((name.to_string(), value.into()))
    });
    Ok(Some(Entry {
        name: words[..at].join(" "),
        run_type: (words[at + 1] == "%").then(|| "aggregate".into()),
        real_time: number(words[at])?,
        cpu_time: number(words[at + 2])?,
        time_unit: Some(words[at + 1].into()),
        counters: counters.collect(),
        ..Entry::default()
    }))
}

/// Reads a figure such as `5k`, `41.2Gi/s` or `3.1ns`, and gives its value and its `/s` or `s`.
fn printed_counter<'a>(name: &str, text: &'a str) -> Option<(f64, &'a str)> {
    let digits = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '/');
    let prefix = text[digits.len()..].trim_end_matches('s').trim_end_matches('/');
    // Older versions count bytes in powers of 1024 without saying so.
    let base: f64 = if prefix.ends_with('i') || name == "bytes_per_second" { 1024.0 } else { 1000.0 };
    let power = match prefix.trim_end_matches('i') {
        "" => 0,
        "K" => 1,
        letter => {
            ["p", "n", "u", "m", "", "k", "M", "G", "T", "P"].iter().position(|it| *it == letter)? as i32 - 4
        }
    };
    Some((digits.parse::<f64>().ok()? * base.powi(power), &text[digits.len() + prefix.len()..]))
}
