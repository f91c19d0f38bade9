//! What every format is read into: one benchmark with its launches, not yet checked.

use crate::record::{Better, Condition, Facts, Figures, KernelRun, Metric, Series, TIME, check_samples};

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Tool {
    #[strum(to_string = "hyperfine")]
    Hyperfine,
    #[strum(to_string = "pyperf")]
    Pyperf,
    #[strum(to_string = "JMH")]
    Jmh,
    #[strum(to_string = "Google Benchmark")]
    Google,
    Go,
    Criterion,
    #[strum(to_string = "evidence records")]
    Records,
}

#[derive(Debug)]
pub struct Row {
    pub tool: Tool,
    pub condition: Condition,
    /// Where the name was declared, such as a Go package. It is shown only if names would collide.
    pub scope: String,
    /// The metric that the tool itself leads with.
    pub headline: String,
    /// What the file says of the hardware.
    pub machine: Facts,
    pub runs: Vec<Run>,
}

impl Row {
    pub fn new(tool: Tool, name: String, runs: Vec<Run>) -> Self {
        let condition =
            Condition { command: name.clone(), template: name.clone(), name, ..Condition::default() };
        Self { tool, condition, scope: String::new(), headline: TIME.into(), machine: Facts::new(), runs }
    }
}

/// One process.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Where it starts, in a format that has lines.
    pub line: Option<usize>,
    /// A clause that follows the benchmark's name.
    pub failure: Option<String>,
    pub exit_code: Option<i32>,
    pub figures: Figures,
    pub kernel: Option<Box<KernelRun>>,
}

impl Run {
    pub fn timed(samples_seconds: Vec<f64>) -> Self {
        Self {
            kernel: Some(Box::new(KernelRun { samples_seconds, ..KernelRun::default() })),
            ..Self::default()
        }
    }

    pub fn kernel(&mut self) -> &mut KernelRun {
        self.kernel.get_or_insert_default()
    }

    /// Adds samples of a metric other than time.
    pub fn measure(
        &mut self,
        name: &str,
        unit: &str,
        better: Better,
        samples: impl IntoIterator<Item = f64>,
    ) {
        // `time` is derived from the timed samples, so a counter of that name must not stand in for it.
        let name = if name == TIME { "time_counter" } else { name };
        let series = self.kernel().metrics.entry(name.into());
        series
            .or_insert_with(|| Series { unit: unit.into(), better, samples: Vec::new() })
            .samples
            .extend(samples);
    }

    /// Refuses a time or a headline that no ratio can be taken of. Any other metric that is not
    /// finite becomes absent, as an unavailable one is.
    pub fn check(&mut self, headline: &str) -> Result<(), String> {
        if self.failure.is_some() {
            (self.kernel, self.figures) = Default::default();
            return Ok(());
        }
        for metric in [headline, TIME] {
            let samples = self.samples(metric);
            if metric == headline || !samples.is_empty() {
                check_samples(&samples, None, None).map_err(|cause| format!("{metric}: {cause}"))?;
                if let Some(sample) = samples.iter().find(|sample| !(1e-30..=1e30).contains(*sample)) {
                    return Err(format!("{metric}: {sample:?} is outside the range 1e-30 to 1e30"));
                }
            }
        }
        self.figures.0.retain(|(_, value)| value.is_finite());
        if let Some(kernel) = &mut self.kernel {
            kernel.warmup_seconds.retain(|seconds| seconds.is_finite() && *seconds > 0.0);
            kernel.metrics.retain(|_, series| {
                !series.samples.is_empty() && series.samples.iter().all(|sample| sample.is_finite())
            });
        }
        Ok(())
    }

    pub fn samples(&self, metric: &str) -> Vec<f64> {
        match &self.kernel {
            Some(kernel) if metric == TIME => kernel.samples_seconds.clone(),
            Some(kernel) => {
                kernel.metrics.get(metric).map(|series| series.samples.clone()).unwrap_or_default()
            }
            None => {
                self.figures.get(Metric::named(metric).unwrap_or(Metric::WallClock)).into_iter().collect()
            }
        }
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

/// The direction of a metric that states none: a rate is better high, anything else low.
pub fn direction(unit: &str) -> Better {
    let is_rate = ["/s", "/sec", "_per_second"].iter().any(|ending| unit.ends_with(ending));
    if is_rate { Better::Higher } else { Better::Lower }
}
