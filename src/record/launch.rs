//! What one process came to: a line of `raw.jsonl`.

use super::{Better, Control, Figures, is_default};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// A position in the plan's conditions.
    pub condition: usize,
    pub phase: Phase,
    /// Measured launches of one group with one block number were run together.
    pub block: u32,
    /// Counts this condition's launches in this phase, from 0.
    pub index: u32,
    /// A position in the evidence's sessions, and so the machine that ran it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub session: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub outcome: Outcome,
    /// `None` where a signal ended it, or the source does not say.
    pub exit_code: Option<i32>,
    pub metrics: Figures,
    /// Present where the program sent samples or a digest.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kernel: Option<Box<KernelRun>>,
    /// Of its standard output, in a [`Phase::Check`] launch of a plain command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub output_digest: Option<String>,
    /// Processes that outlived it, and were ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub strays: u32,
    /// Processes that it detached, and that were left running until the campaign ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub daemons: u32,
    /// What it started besides its main thread.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spawned: Option<Spawned>,
    /// The controls that had been applied, and were out of force for some of its time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lapsed: BTreeSet<Control>,
    /// Its share of the time that its block took, with hooks and pauses. The time budget counts this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spent_seconds: f64,
    /// Absent for launches too short for the counters to move.
    #[serde(default, skip_serializing_if = "is_default")]
    pub disturbance: Option<Box<Disturbance>>,
}

impl Launch {
    /// The same launch, failed for a `reason` that follows its condition's name.
    pub fn failed(self, reason: String) -> Self {
        let failure = Failure { reason, stderr: String::new() };
        Self { outcome: Outcome::Failed(Box::new(failure)), kernel: None, ..self }
    }

    /// What its result hashed to, by the kernel's own digest or by its output.
    pub fn digest(&self) -> Option<&str> {
        self.kernel.as_ref().and_then(|kernel| kernel.digest.as_deref()).or(self.output_digest.as_deref())
    }
}

/// A launch that the scheduler asks for. Its fields are those of the [`Launch`] that it becomes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PlannedLaunch {
    pub condition: usize,
    pub phase: Phase,
    pub block: u32,
    pub index: u32,
}

impl PlannedLaunch {
    /// Its record, with nothing measured yet.
    pub fn blank(self) -> Launch {
        let Self { condition, phase, block, index } = self;
        Launch { condition, phase, block, index, ..Launch::default() }
    }

    /// How the program and its hooks are told which launch this is.
    pub fn iteration(self) -> String {
        match self.phase {
            Phase::Check => "check".into(),
            Phase::Warmup => format!("warmup-{}", self.index),
            Phase::Measured => self.index.to_string(),
        }
    }
}

/// Launches of one phase and block that are run together, in this order, and recorded together.
pub type Step = Vec<PlannedLaunch>;

/// What a program started, in rising order of how surely it wants more than one CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Spawned {
    /// These may have run at the same time, too.
    Children,
    ConcurrentChildren,
    Threads,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Phase {
    /// Untimed, for the correctness gate.
    Check,
    /// Kept, and never counted.
    Warmup,
    #[default]
    Measured,
}

/// A launch that is not `Ok` enters no figure, and its condition is launched no more.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[default]
    Ok,
    Failed(Box<Failure>),
    TimedOut(Box<Failure>),
    /// Another tool reported a value that has no ratio, such as a time of zero. Nothing failed.
    SetAside(Box<Failure>),
}

impl Outcome {
    /// Whether it stops a campaign that has no `--keep-going`.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Failed(_) | Self::TimedOut(_))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// A clause that follows the condition's name, such as `exited with status 3`.
    pub reason: String,
    /// The end of its standard error.
    pub stderr: String,
}

/// What a kernel sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelRun {
    /// Seconds per iteration, in the order taken. All are positive and finite.
    pub samples_seconds: Vec<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub warmup_seconds: Vec<f64>,
    /// Iterations in each sample, where the driver set them.
    #[serde(skip_serializing_if = "is_default")]
    pub iterations: Option<u64>,
    /// Sample i of every lockstep launch in this block and group was taken in the same turn.
    #[serde(skip_serializing_if = "is_default")]
    pub lockstep: bool,
    /// The body was too slow for the planned number of samples to fit.
    #[serde(skip_serializing_if = "is_default")]
    pub cut_short: bool,
    /// The kernel checked its own result. One that reports a failed check fails the launch.
    #[serde(skip_serializing_if = "is_default")]
    pub verified: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub digest: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub work: Option<Work>,
    /// As the kernel states them. They describe the case and are no part of its identity.
    #[serde(skip_serializing_if = "is_default")]
    pub parameters: BTreeMap<String, String>,
    /// Seconds per iteration of an empty body with this case's own sink.
    #[serde(skip_serializing_if = "is_default")]
    pub floor_seconds: Option<f64>,
    /// Other metrics, per iteration. One named like a launch's metric stands in its place.
    #[serde(skip_serializing_if = "is_default")]
    pub metrics: BTreeMap<String, Series>,
}

/// What one iteration does, such as 10,485,760 of `butterfly`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub amount: f64,
    pub unit: String,
}

/// One launch's samples of a metric that the kernel defines. All are finite.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series {
    pub unit: String,
    #[serde(default)]
    pub better: Better,
    pub samples: Vec<f64>,
}

/// What else happened during a launch. What this machine does not count is absent.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disturbance {
    /// Time that the hypervisor took from the measured CPUs.
    pub steal_seconds: Option<f64>,
    /// Time that its main thread was runnable and waited for a CPU.
    pub waiting_seconds: Option<f64>,
    /// Time that its main thread ran.
    pub running_seconds: Option<f64>,
    pub migrations: Option<u64>,
    /// Thermal and cgroup throttling events.
    pub throttles: Option<u64>,
    /// Pages swapped in or out, on the whole machine.
    pub swapped_pages: Option<u64>,
    /// Of the measured CPUs, as it ended.
    pub frequency_hz: Option<f64>,
}
