//! One launch's lines to messages, and to what they add up to.

use super::{MOST_CASES, MOST_METRICS, MOST_VALUES, VERSION, Violation};
use crate::record::{KernelRun, Series, TIME, Work, check_samples};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::value::{RawValue, Value};
use std::collections::BTreeMap;

/// The longest name, unit, digest or parameter.
const MOST_TEXT_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub enum Message {
    Hello {
        cases: Vec<String>,
        orders: bool,
    },
    /// Samples or facts, which the reader has kept.
    Record,
    /// The answer to a timing order, which only the driver can place.
    Batch(Batch),
    End,
}

#[derive(Debug, Default, PartialEq)]
pub struct Batch {
    pub iterations: u64,
    pub nanoseconds: u64,
    pub metrics: BTreeMap<String, Series>,
}

impl Batch {
    pub fn seconds(&self) -> f64 {
        self.nanoseconds as f64 / 1e9
    }

    pub fn seconds_each(&self) -> f64 {
        self.seconds() / self.iterations as f64
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    hello: Option<u64>,
    cases: Vec<String>,
    orders: bool,
    end: bool,
    iterations: Option<u64>,
    nanoseconds: Option<u64>,
    case: Option<String>,
    method: Value,
    bits: Value,
    workers: Value,
    jobs: Value,
    samples_seconds: Option<Vec<f64>>,
    sample_count: Option<u64>,
    seconds: Option<f64>,
    warmup: bool,
    verified: Option<bool>,
    reason: Option<String>,
    digest: Option<String>,
    work: Option<Work>,
    parameters: BTreeMap<String, Box<RawValue>>,
    metrics: BTreeMap<String, Series>,
}

#[derive(Default)]
pub struct Reader {
    /// The case that was asked for, or the only one that the kernel has.
    pub case: Option<String>,
    /// Whether anything has named that case.
    pub case_confirmed: bool,
    pub run: KernelRun,
    /// The `method`, `bits`, `workers` and `jobs` of its first evidence record.
    subject: Option<[Value; 4]>,
    lines: usize,
    messages: usize,
    values: usize,
    greeted: bool,
    ended: bool,
}

impl Reader {
    pub fn new(case: Option<String>) -> Self {
        Self { case, ..Self::default() }
    }

    /// `None` for a blank line.
    pub fn read(&mut self, bytes: &[u8]) -> Result<Option<Message>, Violation> {
        self.lines += 1;
        let bytes = bytes.trim_ascii();
        if bytes.is_empty() {
            return Ok(None);
        }
        self.messages += 1;
        let number = self.lines;
        let bad = |reason| {
            let excerpt = String::from_utf8_lossy(&bytes[..bytes.len().min(60)]).into_owned();
            Violation::BadLine { number, excerpt, reason }
        };
        let line = parse(bytes).map_err(bad)?;
        if line.verified == Some(false) {
            let reason = line.reason.map(|reason| reason.chars().take(MOST_TEXT_BYTES).collect());
            return Err(Violation::Unverified(reason));
        }
        self.accept(line).map(Some).map_err(bad)
    }

    /// What the launch sent; `None` for a plain command.
    pub fn finish(self) -> Result<Option<KernelRun>, Violation> {
        if self.greeted && !self.ended {
            return Err(Violation::NoEndMark);
        }
        Ok((self.messages > 0).then_some(self.run))
    }

    fn accept(&mut self, line: Line) -> Result<Message, String> {
        if self.ended {
            return Err("it follows the end mark".into());
        }
        if let Some(version) = line.hello {
            return self.greet(version, line);
        }
        if let (Some(iterations), Some(nanoseconds)) = (line.iterations, line.nanoseconds) {
            check_metrics(&line.metrics)?;
            return Ok(Message::Batch(Batch { iterations, nanoseconds, metrics: line.metrics }));
        }
        self.ended = line.end;
        self.record(line)?;
        Ok(if self.ended { Message::End } else { Message::Record })
    }

    fn greet(&mut self, version: u64, line: Line) -> Result<Message, String> {
        if self.messages > 1 {
            return Err("a greeting must come first".into());
        }
        if version != VERSION {
            return Err(format!("it speaks version {version} of the protocol, and this driver {VERSION}"));
        }
        if line.cases.len() > MOST_CASES {
            return Err(format!("it lists more than {MOST_CASES} cases"));
        }
        for case in &line.cases {
            check_text("a case's name", case)?;
        }
        if let Some(case) = line.cases.iter().duplicates().next() {
            return Err(format!("it lists the case {case:?} twice"));
        }
        if line.orders && line.cases.is_empty() {
            return Err("a kernel that takes orders must list its cases".into());
        }
        if let ([only], None) = (line.cases.as_slice(), &self.case) {
            self.case = Some(only.clone());
        }
        self.case_confirmed = self.case.as_ref().is_some_and(|case| line.cases.contains(case));
        self.greeted = true;
        Ok(Message::Hello { cases: line.cases, orders: line.orders })
    }

    fn record(&mut self, line: Line) -> Result<(), String> {
        if let Some(case) = line.case {
            let asked = self.case.get_or_insert_with(|| case.clone());
            if *asked != case {
                return Err(format!("it is about the case {case:?}, and this launch measures {asked:?}"));
            }
            self.case_confirmed = true;
        }
        let subject = [line.method, line.bits, line.workers, line.jobs];
        if subject.iter().any(|part| !part.is_null())
            && *self.subject.get_or_insert_with(|| subject.clone()) != subject
        {
            return Err("its method, bits, workers or jobs differ from an earlier line's, and a launch measures one thing".into());
        }
        if line.samples_seconds.is_some() || line.sample_count.is_some() || line.seconds.is_some() {
            let samples = line.samples_seconds.ok_or("samples_seconds is missing")?;
            check_samples(&samples, line.sample_count, line.seconds)?;
            self.count(samples.len())?;
            if line.warmup { &mut self.run.warmup_seconds } else { &mut self.run.samples_seconds }
                .extend(samples);
        }
        if !line.warmup {
            check_metrics(&line.metrics)?;
            self.add_metrics(line.metrics)?;
        }
        if let Some(digest) = line.digest {
            check_text("the digest", &digest)?;
            if self.run.digest.get_or_insert_with(|| digest.clone()) != &digest {
                return Err("its digest differs from an earlier line's".into());
            }
        }
        if let Some(work) = line.work {
            check_text("the work unit", &work.unit)?;
            if work.amount <= 0.0 {
                return Err("the amount of work must be positive".into());
            }
            self.run.work = Some(work);
        }
        for (name, value) in line.parameters {
            let value = serde_json::from_str(value.get()).unwrap_or_else(|_| value.get().to_owned());
            if name.len() + value.len() > MOST_TEXT_BYTES || self.run.parameters.len() > MOST_METRICS {
                return Err(format!("at most {MOST_METRICS} parameters of {MOST_TEXT_BYTES} bytes are kept"));
            }
            self.run.parameters.insert(name, value);
        }
        self.run.verified |= line.verified == Some(true);
        Ok(())
    }

    /// Adds a line's or a batch's metrics to the launch's.
    pub fn add_metrics(&mut self, metrics: BTreeMap<String, Series>) -> Result<(), String> {
        for (name, series) in metrics {
            self.count(series.samples.len())?;
            match self.run.metrics.get_mut(&name) {
                Some(held) if (&held.unit, held.better) != (&series.unit, series.better) => {
                    return Err(format!("the metric {name:?} changes its unit or direction"));
                }
                Some(held) => held.samples.extend(series.samples),
                None => drop(self.run.metrics.insert(name, series)),
            }
            if self.run.metrics.len() > MOST_METRICS {
                return Err(format!("a launch sends at most {MOST_METRICS} metrics"));
            }
        }
        Ok(())
    }

    fn count(&mut self, values: usize) -> Result<(), String> {
        self.values += values;
        if self.values > MOST_VALUES {
            Err(format!("a launch sends at most {MOST_VALUES} values"))
        } else {
            Ok(())
        }
    }
}

fn parse(bytes: &[u8]) -> Result<Line, String> {
    if bytes[0] == b'{' {
        return serde_json::from_slice(bytes)
            .map_err(|error| error.to_string().replace(" at line 1 ", " at "));
    }
    // Not as JSON, since bc prints .5 for a half.
    let sample = str::from_utf8(bytes).ok().and_then(|text| text.parse().ok());
    let sample = sample.ok_or("it is neither a number of seconds, such as 0.0123, nor a JSON object")?;
    Ok(Line { samples_seconds: Some(vec![sample]), ..Line::default() })
}

fn check_metrics(metrics: &BTreeMap<String, Series>) -> Result<(), String> {
    for (name, series) in metrics {
        check_text("a metric's name", name)?;
        check_text("a metric's unit", &series.unit)?;
        if name == TIME {
            return Err(format!("the metric {TIME:?} comes from samples_seconds"));
        }
        if series.samples.is_empty() {
            return Err(format!("the metric {name:?} has no samples"));
        }
    }
    Ok(())
}

fn check_text(what: &str, text: &str) -> Result<(), String> {
    if text.is_empty() || text.len() > MOST_TEXT_BYTES || text.contains(char::is_control) {
        return Err(format!("{what} must be 1 to {MOST_TEXT_BYTES} bytes, with no control characters"));
    }
    Ok(())
}
