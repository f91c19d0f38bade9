//! Go's benchmark text. It does not record launches, so only what shows that a process began or
//! ended (`goos:`, `PASS`, `FAIL`, `ok`) separates them. The lines of `-count` are one launch's samples.
//!
//! A `key: value` line sets the configuration of the results after it. As in benchstat, results of
//! different configurations are different benchmarks.

use super::benchmark::{Benchmark, direction, per_second};
use crate::record::{Better, Facts, TIME};
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::HashMap;

/// Every benchmark gets a copy of the configuration, so its size is limited.
const MAX_KEYS: usize = 100;

#[derive(Default)]
struct Reader<'a> {
    /// The key is the number of a process, and a name.
    benchmarks: IndexMap<(usize, &'a str), Benchmark>,
    process: usize,
    /// A benchmark whose own printing came between its name and its figures.
    interrupted: Option<&'a str>,
    configuration: Facts,
    /// The configuration at the `goos:` of the current process. What the process sets ends with it.
    inherited: Option<Facts>,
    /// Whether the current process has printed between a name and its figures. Its later lines are
    /// then taken for more of its printing, whatever they look like.
    is_printing: bool,
    machine: Facts,
    directions: HashMap<&'a str, Better>,
    line: usize,
}

pub fn read(text: &str) -> Vec<Benchmark> {
    let mut reader = Reader::default();
    // A unit's direction holds for the whole file, wherever it is stated.
    for mut words in text.lines().filter_map(|line| Some(line.strip_prefix("Unit ")?.split_whitespace())) {
        let unit = words.next();
        let stated = words.find_map(|word| match word {
            "better=higher" => Some(Better::Higher),
            "better=lower" => Some(Better::Lower),
            _ => None,
        });
        reader.directions.extend(unit.zip(stated));
    }
    for line in text.lines() {
        reader.line += 1;
        reader.take(line.trim_start_matches('\u{feff}'));
    }
    reader.benchmarks.into_values().collect()
}

/// The name without its prefix, as benchstat shows it. `Benchmarking` is not a benchmark.
fn name_of(word: &str) -> Option<&str> {
    word.strip_prefix("Benchmark").filter(|name| name.starts_with(|c: char| !c.is_lowercase() && c != ':'))
}

fn is_count(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The key and value of a configuration line. The `go` command's own messages only look like one.
fn setting(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    let is_key =
        key.starts_with(char::is_lowercase) && !key.contains(|c: char| c.is_whitespace() || c.is_uppercase());
    (is_key && key != "go" && (value.is_empty() || value.starts_with([' ', '\t'])))
        .then(|| (key, value.trim()))
}

impl<'a> Reader<'a> {
    fn take(&mut self, line: &'a str) {
        if let Some((_, failed)) = line.split_once("--- FAIL: ")
            && let Some(name) = failed.split_whitespace().next().and_then(name_of)
        {
            return self.benchmark(name).fail("failed".into());
        }
        let words = line.split_whitespace().collect_vec();
        match words[..] {
            ["PASS"] | ["FAIL", ..] => self.end_process(),
            ["ok", _, time, ..] if time.ends_with('s') && time.starts_with(char::is_numeric) => {
                self.end_process()
            }
            ["goos:", _] => {
                self.inherited = Some(self.configuration.clone());
                self.next_process();
            }
            ["panic:", ..] | [_, "panic:", ..] => {
                if let Some(name) = name_of(words[0]).or(self.interrupted) {
                    self.benchmark(name).fail("panicked".into());
                }
                return;
            }
            [first, ref rest @ ..] => match (name_of(first), self.interrupted, rest) {
                (Some(name), _, [count, figures @ ..]) if is_count(count) => self.result(name, figures),
                (Some(name), _, [_, _, unit, ..]) if unit.ends_with("/op") => self.unreadable(name),
                (Some(name), _, _) => self.interrupted = Some(name),
                (None, Some(name), [_, "ns/op", ..]) if is_count(first) => self.result(name, rest),
                _ => {}
            },
            [] => {}
        }
        self.is_printing |= self.interrupted.is_some();
        if let Some((key, value)) = setting(line).filter(|(key, _)| !self.is_printing || *key == "pkg") {
            self.configure(key, value);
        }
    }

    fn next_process(&mut self) {
        self.process += 1;
        (self.interrupted, self.is_printing) = (None, false);
    }

    fn end_process(&mut self) {
        if let Some(inherited) = self.inherited.take() {
            self.configuration = inherited;
        }
        self.next_process();
    }

    fn configure(&mut self, key: &str, value: &str) {
        if key == "cpu" {
            self.machine.insert("cpu model".into(), value.into());
        } else if self.configuration.get(key).map_or("", String::as_str) != value {
            self.configuration.remove(key);
            if !value.is_empty() && self.configuration.len() < MAX_KEYS {
                self.configuration.insert(key.into(), value.into());
            }
            self.next_process();
        }
    }

    /// The benchmark of this name in the current process.
    fn benchmark(&mut self, name: &'a str) -> &mut Benchmark {
        self.interrupted = None;
        self.benchmarks.entry((self.process, name)).or_insert_with(|| Benchmark {
            context: self.configuration.clone(),
            machine: self.machine.clone(),
            line: Some(self.line),
            ..Benchmark::new("Go", name)
        })
    }

    fn unreadable(&mut self, name: &'a str) {
        let reason = format!(
            "has no result on line {}: it printed something there, or the line is cut short",
            self.line
        );
        self.benchmark(name).set_aside(reason);
        self.interrupted = Some(name);
    }

    fn result(&mut self, name: &'a str, figures: &[&'a str]) {
        let is_cut_short = |unit: &str| unit != "ns/op" && "ns/op".starts_with(unit);
        let figure = |pair: &[&'a str]| match *pair {
            [value, unit] if !is_cut_short(unit) && unit.parse::<f64>().is_err() => {
                Some((value.parse::<f64>().ok()?, unit))
            }
            _ => None,
        };
        let figures: Option<Vec<_>> = figures.chunks(2).map(figure).collect();
        let Some(figures) = figures.filter(|figures| !figures.is_empty()) else {
            return self.unreadable(name);
        };
        for (value, unit) in figures {
            let better = self.directions.get(unit).copied().unwrap_or(direction(unit));
            let benchmark = self.benchmark(name);
            if let Some(scale) = unit.strip_suffix("/op").and_then(per_second) {
                benchmark.add_seconds([value / scale]);
                benchmark.headline = TIME.into();
            } else {
                let (metric, unit, value) = metric(unit, value);
                // A benchmark can suppress ns/op, and then its first metric leads.
                if benchmark.launches.is_empty() {
                    benchmark.headline = metric.into();
                }
                benchmark.add(metric, unit, better, [value]);
            }
        }
    }
}

/// In Go a unit is also the metric's name. This gives the name, the base unit and the value in it.
fn metric(unit: &str, value: f64) -> (&str, &str, f64) {
    match unit {
        "B/op" => ("allocated_bytes", "B", value),
        "MB/s" => ("bytes_per_second", "B/s", value * 1e6),
        _ => None
            .or_else(|| Some((unit.strip_suffix("-ns/op")?, "s", value / 1e9)))
            .or_else(|| Some((unit.strip_suffix("-B/op")?, "B", value)))
            .or_else(|| Some((unit.strip_suffix("/op")?, "count", value)))
            .unwrap_or((unit, unit, value)),
    }
}
