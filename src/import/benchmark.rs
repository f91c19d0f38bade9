//! What every format is read into: one benchmark with its launches.

use crate::record::{
    Better, Condition, Facts, Failure, KernelRun, Launch, Metric, Outcome, Series, TIME, check_samples,
};
use std::ops::RangeInclusive;

/// Within this range, the ratio of two values and its square are finite.
const RANGE: RangeInclusive<f64> = 1e-30..=1e30;

/// A reader starts a launch, and then adds samples or a failure to that launch.
#[derive(Debug, Default)]
pub struct Benchmark {
    /// The name of the tool that measured it.
    pub tool: &'static str,
    pub condition: Condition,
    /// The settings that it ran under, such as a Go package. They are shown only if names would collide.
    pub context: Facts,
    /// The metric that the tool itself leads with.
    pub headline: String,
    /// What the file says of the hardware.
    pub machine: Facts,
    /// Where it starts, in a format that has lines.
    pub line: Option<usize>,
    pub launches: Vec<Launch>,
}

impl Benchmark {
    pub fn new(tool: &'static str, name: &str) -> Self {
        let condition = Condition {
            name: name.into(),
            command: name.into(),
            template: name.into(),
            ..Default::default()
        };
        Self { tool, condition, headline: TIME.into(), ..Self::default() }
    }

    /// Names it as in `sort size=10`.
    pub fn with_parameters(tool: &'static str, name: &str, parameters: Vec<(String, String)>) -> Self {
        let words: String = parameters.iter().map(|(key, value)| format!(" {key}={value}")).collect();
        let mut benchmark = Self::new(tool, &format!("{name}{words}"));
        benchmark.condition.template = name.into();
        benchmark.condition.parameters = parameters;
        benchmark
    }

    pub fn start_launch(&mut self) -> &mut Launch {
        self.launches.push_mut(Launch::default())
    }

    /// The latest launch. A format that has only one need not start it.
    fn launch(&mut self) -> &mut Launch {
        let latest = self.launches.pop().unwrap_or_default();
        self.launches.push_mut(latest)
    }

    pub fn kernel(&mut self) -> &mut KernelRun {
        self.launch().kernel.get_or_insert_default()
    }

    pub fn add_seconds(&mut self, samples: impl IntoIterator<Item = f64>) {
        self.kernel().samples_seconds.extend(samples);
    }

    /// Adds samples of a metric other than time.
    pub fn add(&mut self, name: &str, unit: &str, better: Better, samples: impl IntoIterator<Item = f64>) {
        // `time` is derived from the timed samples, so a counter of that name must not stand in for it.
        let mut name = if name == TIME { "time_counter" } else { name }.to_owned();
        let metrics = &mut self.kernel().metrics;
        if metrics.get(&name).is_some_and(|series| series.unit != unit) {
            name += &format!(" ({unit})");
        }
        let empty = Series { unit: unit.into(), better, samples: Vec::new() };
        metrics.entry(name).or_insert(empty).samples.extend(samples);
    }

    /// `reason` is a clause that follows the benchmark's name.
    pub fn fail(&mut self, reason: String) {
        self.launch().outcome = Outcome::Failed(Box::new(Failure { reason, ..Failure::default() }));
    }

    /// Leaves it out of every figure, although nothing failed. A failure is the graver news, and stays.
    pub fn set_aside(&mut self, reason: String) {
        if self.launch().outcome == Outcome::Ok {
            self.launch().outcome = set_aside(reason);
        }
    }

    /// Sets aside each launch whose time or headline has no ratio. Any other metric that is not finite
    /// becomes absent, as an unavailable one is. The error is a clause that follows the benchmark's name.
    pub fn check(&mut self) -> Result<(), String> {
        if self.condition.name.contains(char::REPLACEMENT_CHARACTER) {
            return Err("has a name that is not valid UTF-8; save the file as UTF-8".into());
        }
        if self.launches.is_empty() {
            self.set_aside("has no measured values".into());
        }
        for (number, launch) in (1..).zip(&mut self.launches) {
            for metric in [&self.headline, TIME] {
                let samples = samples(launch, metric);
                if launch.outcome != Outcome::Ok || samples.is_empty() && metric != self.headline {
                    continue;
                }
                let Err(cause) = check_range(&samples) else { continue };
                let place =
                    self.line.map_or(format!("in launch {number}"), |line| format!("from line {line}"));
                let reason = format!("has an unusable result {place}: for {metric}, {cause}");
                // Tools round a short time down to zero. A time below that, or no number, means a damaged file.
                if metric == TIME && !samples.iter().all(|&time| time == 0.0 || RANGE.contains(&time)) {
                    return Err(reason);
                }
                launch.outcome = set_aside(reason);
            }
            drop_unusable(launch);
        }
        Ok(())
    }
}

fn set_aside(reason: String) -> Outcome {
    Outcome::SetAside(Box::new(Failure { reason, ..Failure::default() }))
}

fn check_range(samples: &[f64]) -> Result<(), String> {
    check_samples(samples, None, None)?;
    let extreme = samples.iter().find(|sample| !RANGE.contains(sample));
    extreme.map_or(Ok(()), |sample| Err(format!("{sample:?} is outside the range {RANGE:?}")))
}

fn drop_unusable(launch: &mut Launch) {
    if launch.outcome != Outcome::Ok {
        (launch.kernel, launch.metrics) = Default::default();
    }
    launch.metrics.0.retain(|(_, value)| value.is_finite());
    if let Some(kernel) = &mut launch.kernel {
        kernel.warmup_seconds.retain(|seconds| RANGE.contains(seconds));
        kernel.metrics.retain(|_, it| !it.samples.is_empty() && it.samples.iter().all(|it| it.is_finite()));
    }
}

pub fn samples(launch: &Launch, metric: &str) -> Vec<f64> {
    match &launch.kernel {
        Some(kernel) if metric == TIME => kernel.samples_seconds.clone(),
        Some(kernel) => kernel.metrics.get(metric).map(|series| series.samples.clone()).unwrap_or_default(),
        None => Vec::from_iter(launch.metrics.get(Metric::named(metric).unwrap_or(Metric::WallClock))),
    }
}

/// How many of a unit of time make a second. Dividing by it rounds once, so 1718 ns is 1.718e-6 s.
pub fn per_second(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" => 1e9,
        "us" | "µs" | "μs" => 1e6,
        "ms" => 1e3,
        "s" | "sec" => 1.0,
        "min" => 1.0 / 60.0,
        "hr" => 1.0 / 3600.0,
        "day" => 1.0 / 86400.0,
        _ => return None,
    })
}

/// The direction that a unit implies. A rate is better high, and a cost for each operation, a time or
/// a size is better low. Anything else could be a count of hits as well as one of misses.
pub fn direction(unit: &str) -> Better {
    let is_cost = |word: &str| per_second(word).is_some() || ["B", "bytes"].contains(&word);
    if ["/s", "/sec", "_per_second"].iter().any(|ending| unit.ends_with(ending)) {
        Better::Higher
    } else if unit.ends_with("/op") || unit.split('/').next().unwrap_or(unit).split('-').any(is_cost) {
        Better::Lower
    } else {
        Better::Unknown
    }
}
