//! Go's benchmark text. It does not record launches, so only what shows that a process began or
//! ended (`goos:`, `PASS`, `FAIL`, `ok`) separates them. The lines of `-count` are one launch's samples.

use super::benchmark::{Benchmark, direction, per_second};
use crate::record::{Better, Facts, TIME};
use indexmap::IndexMap;
use itertools::Itertools;
use std::collections::HashMap;

#[derive(Default)]
struct Reader<'a> {
    /// The key is the number of a process, and a name.
    benchmarks: IndexMap<(usize, &'a str), Benchmark>,
    process: usize,
    /// A benchmark whose own printing came between its name and its figures.
    interrupted: Option<&'a str>,
    configuration: Facts,
    machine: Facts,
    directions: HashMap<&'a str, Better>,
    line: usize,
}

pub fn read(text: &str) -> Result<Vec<Benchmark>, String> {
    let mut reader = Reader::default();
    for line in text.lines() {
        reader.line += 1;
        reader
            .take(line.trim_start_matches('\u{feff}'))
            .map_err(|cause| format!("line {}: {cause}", reader.line))?;
    }
    Ok(reader.benchmarks.into_values().collect())
}

/// The name without its prefix, as benchstat shows it. `Benchmarking` is not a benchmark.
fn name_of(word: &str) -> Option<&str> {
    word.strip_prefix("Benchmark").filter(|name| name.starts_with(|c: char| !c.is_lowercase() && c != ':'))
}

fn is_count(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

impl<'a> Reader<'a> {
    fn take(&mut self, line: &'a str) -> Result<(), String> {
        if let Some((_, failed)) = line.split_once("--- FAIL: ")
            && let Some(name) = failed.split_whitespace().next().and_then(name_of)
        {
            self.benchmark(name).fail("failed".into());
            return Ok(());
        }
        let words = line.split_whitespace().collect_vec();
        let value = || line.split_once(':').map_or("", |(_, value)| value.trim());
        match words[..] {
            ["PASS"] | ["FAIL", ..] | ["goos:", _] => self.process += 1,
            ["ok", _, time, ..] if time.ends_with('s') && time.starts_with(char::is_numeric) => {
                self.process += 1
            }
            ["pkg:", package] => {
                let before = self.configuration.insert("pkg".into(), package.into());
                self.process += usize::from(before.as_deref() != Some(package));
            }
            ["cpu:", ..] => self.machine = [("cpu model".into(), value().into())].into(),
            ["panic:", ..] | [_, "panic:", ..] => {
                if let Some(name) = name_of(words[0]).or(self.interrupted) {
                    self.benchmark(name).fail("panicked".into());
                }
            }
            ["Unit", unit, ref facts @ ..] => {
                for (fact, better) in [("better=higher", Better::Higher), ("better=lower", Better::Lower)] {
                    self.directions.extend(facts.contains(&fact).then_some((unit, better)));
                }
            }
            [first, ref rest @ ..] => match (name_of(first), self.interrupted, rest) {
                (Some(name), _, [count, figures @ ..]) if is_count(count) => self.result(name, figures)?,
                (Some(name), _, [count, _, unit, ..]) if unit.ends_with("/op") => {
                    return Err(format!("{name:?} has {count:?} iterations, which is not a whole number"));
                }
                (Some(name), _, _) => self.interrupted = Some(name),
                (None, Some(name), [_, "ns/op", ..]) if is_count(first) => self.result(name, rest)?,
                _ => {}
            },
            [] => {}
        }
        Ok(())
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

    fn result(&mut self, name: &'a str, figures: &[&'a str]) -> Result<(), String> {
        if figures.is_empty() || figures.len() % 2 == 1 {
            return Err(format!("{name:?} needs a unit after each value; the line may be cut short"));
        }
        for (value, unit) in figures.iter().tuples() {
            let value: f64 =
                value.parse().map_err(|_| format!("{name:?} has {value:?} {unit}, which is not a number"))?;
            let better = self.directions.get(unit).copied().unwrap_or(direction(unit));
            let benchmark = self.benchmark(name);
            if let Some(scale) = unit.strip_suffix("/op").and_then(per_second) {
                benchmark.add_seconds([value / scale]);
                benchmark.headline = TIME.into();
            } else if "ns/op".starts_with(unit) {
                return Err(format!("{name:?} has the unit {unit:?}; the line is cut short"));
            } else {
                let (metric, unit, value) = metric(unit, value);
                // A benchmark can suppress ns/op, and then its first metric leads.
                if benchmark.launches.is_empty() {
                    benchmark.headline = metric.into();
                }
                benchmark.add(metric, unit, better, [value]);
            }
        }
        Ok(())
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
