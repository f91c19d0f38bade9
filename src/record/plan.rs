//! What the user asked for ([`Plan`]), and what was settled from the warm-up ([`Schedule`]).

use super::{Condition, Control, Credentials, OsText, Placement, TIME, is_default, marker};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    /// Launches refer to these by position. Finding a kernel's cases appends to the list.
    pub conditions: Vec<Condition>,
    pub axis: Axis,
    /// Where commands have different parameters: those that part them into groups, each with its
    /// first value. A command that lacks one is in the group of that value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grouped_by: Option<Vec<(String, String)>>,
    #[serde(skip_serializing_if = "Credentials::is_empty")]
    pub credentials: Credentials,
    /// Numbers on the axis name rival ways to one result, as in `-O2` and `-O3`, and not its size.
    pub rival_numbers: bool,
    /// The baseline of each group, by name or by its value on the axis. Otherwise the first.
    pub baseline: Option<String>,
    pub order: Order,
    pub seed: u64,
    pub warmups: u32,
    pub count: Count,
    pub preset: String,
    pub controls: BTreeSet<Control>,
    pub required: BTreeSet<Control>,
    pub placement: Placement,
    /// The CPUs that `--cpus` names.
    pub cpus: Option<Vec<usize>>,
    /// Whether to pin even when no warm-up has shown that one CPU is enough.
    pub pin_unseen: bool,
    pub running: Running,
    pub sampling: Sampling,
    pub checks: Checks,
    pub judging: Judging,
    /// Files to hash, besides the executables.
    pub sources: Vec<OsText>,
    /// The suite file that this came from, within `directory`.
    pub suite: Option<OsText>,
    /// Where the commands start.
    pub directory: OsText,
    pub shard: Option<Shard>,
}

/// What differs between the conditions that are compared with each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    /// Anything but the case.
    #[default]
    All,
    Command,
    Case,
    Parameter(String),
    /// Nothing is compared.
    None,
}

impl Axis {
    pub fn is_parameter(&self, name: &str) -> bool {
        matches!(self, Self::Parameter(axis) if axis == name)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// Launches with one block number are a pair.
    #[default]
    Interleaved,
    /// All launches of one condition, then the next. A launch's block is its round, so one round
    /// is unpaired data.
    Grouped { rounds: u32 },
}

/// How many measured launches each condition gets (in each round, where there are rounds).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Count {
    pub least: u32,
    pub most: u32,
    /// Seconds for each condition, which the count rises from `least` to fill.
    pub seconds: Option<f64>,
    /// Stop once every headline interval is within this fraction either side of its estimate.
    pub precision: Option<f64>,
    /// Stop before `seconds` are spent, once the intervals are narrow or the gate is decided.
    #[serde(default, skip_serializing_if = "is_default")]
    pub until_answered: bool,
}

impl Count {
    pub fn exactly(launches: u32) -> Self {
        Self { least: launches, most: launches, ..Self::default() }
    }
}

/// How each launch is run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Running {
    pub timeout_seconds: Option<f64>,
    pub keep_going: bool,
    /// Exit codes that count as success besides 0.
    pub ignored_codes: BTreeSet<i32>,
    /// The shell of the hooks, and of the commands that go through one, without its `-c`.
    pub shell: Vec<String>,
    pub pause_seconds: f64,
    pub as_root: bool,
    /// Ask `sudo` for root, for the controls alone.
    pub sudo: bool,
    /// Count instructions with Valgrind.
    pub valgrind: bool,
    /// Read samples from standard output, in another tool's format.
    pub samples_from_output: bool,
}

/// How a kernel that takes orders is sampled.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sampling {
    pub samples: u32,
    pub sample_seconds: f64,
    /// The ceiling on one launch's samples together.
    pub launch_seconds: f64,
    pub lockstep: bool,
}

/// The correctness gate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checks {
    /// Compare plain commands by the digest of their output, in an untimed launch.
    pub output: bool,
    pub validate_only: bool,
    /// The conditions of a group compute different things, so their digests are not compared.
    pub unlike_results: bool,
    /// The committed digest of each dataset (see [`Plan::dataset`]), where a file gave them.
    pub digests: Option<BTreeMap<String, String>>,
}

/// How the evidence is judged. `report` and `compare` can replace any of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Judging {
    /// The smallest change that matters, as a fraction.
    pub margin: f64,
    /// The allowance for drift between unpaired data, as a fraction, where the user stated one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drift: Option<f64>,
    /// The metrics on the screen. The first is the headline.
    pub metrics: Vec<ShownMetric>,
    /// The gate: the largest worsening that passes, as a fraction, by metric name.
    pub fail_above: BTreeMap<String, f64>,
    /// Also fail a result that cannot rule the regression out.
    pub fail_inconclusive: bool,
    pub sort: Sort,
    /// The value on the axis that the others are held against at one worker.
    pub single_thread_reference: Option<String>,
}

/// The key in [`Judging::fail_above`] whose limit is for the geometric mean of the headline's changes.
pub const GEOMEAN: &str = "geomean";

impl Judging {
    /// The metrics that are shown or gated.
    pub fn metric_names(&self) -> impl Iterator<Item = &str> {
        self.metrics.iter().map(|metric| metric.name.as_str()).chain(self.gated_metrics())
    }

    /// The metrics that have a limit for each row.
    pub fn gated_metrics(&self) -> impl Iterator<Item = &str> {
        self.fail_above.keys().map(String::as_str).filter(|name| *name != GEOMEAN)
    }
}

impl Default for Judging {
    fn default() -> Self {
        Self {
            margin: 0.01,
            drift: None,
            metrics: vec![ShownMetric { name: TIME.into(), unit: None }],
            fail_above: BTreeMap::new(),
            fail_inconclusive: false,
            sort: Sort::Command,
            single_thread_reference: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShownMetric {
    pub name: String,
    /// One of its [`display_units`](super::display_units); otherwise one is chosen to fit.
    pub unit: Option<String>,
}

/// The order of a group's rows in tables for people.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    #[default]
    Command,
    Time,
}

/// This machine runs the blocks whose number, counted from 0, leaves `index - 1` when divided by `of`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub of: u32,
}

impl Plan {
    /// Gives a condition the first of `cases`, and appends one like it for each of the others.
    pub fn split_into_cases(&mut self, index: usize, cases: &[String]) {
        let whole = self.conditions[index].clone();
        let mut split = cases.iter().map(|case| Condition {
            name: format!("{} [{case}]", whole.name),
            case: Some(case.clone()),
            ..whole.clone()
        });
        self.conditions[index] = split.next().expect("there are cases");
        self.conditions.extend(split);
    }

    /// Takes the credentials out of what people read, and leaves them in what is launched.
    pub fn conceal_names(&mut self) {
        let shown = self.conditions.iter_mut().flat_map(|condition| {
            let Condition { name, command, template, parameters, .. } = condition;
            [name, command, template].into_iter().chain(parameters.iter_mut().map(|(_, value)| value))
        });
        let chosen = self.baseline.iter_mut().chain(&mut self.judging.single_thread_reference);
        let grouping = self.grouped_by.iter_mut().flatten().map(|(_, value)| value);
        if !self.credentials.is_empty() {
            shown.chain(chosen).chain(grouping).for_each(|text| *text = self.credentials.conceal(text));
        }
    }

    /// Takes them out of what is launched too, so that the plan can be stored or shown.
    pub fn conceal_all(&mut self) {
        let credentials = self.credentials.clone();
        if !credentials.is_empty() {
            self.rewrite_launched(|text| credentials.conceal_bytes(text));
        }
    }

    /// Puts the credentials back into a stored plan. The error has the names that `given` lacks.
    pub fn reveal(&mut self, given: &BTreeMap<String, String>) -> Result<(), BTreeSet<String>> {
        let (mut credentials, mut missing) = (self.credentials.clone(), BTreeSet::new());
        for name in credentials.names() {
            self.rewrite_launched(|text| match given.get(&name).filter(|value| !value.is_empty()) {
                Some(value) => credentials.reveal(text, &name, value),
                None => {
                    missing
                        .extend(memchr::memmem::find(text, marker(&name).as_bytes()).map(|_| name.clone()));
                    text.into()
                }
            });
        }
        self.credentials = credentials;
        if missing.is_empty() { Ok(()) } else { Err(missing) }
    }

    fn rewrite_launched(&mut self, mut rewrite: impl FnMut(&[u8]) -> Vec<u8>) {
        let mut texts: Vec<&mut String> = self.running.shell.iter_mut().collect();
        for Condition { argv, env, hooks, .. } in &mut self.conditions {
            argv.iter_mut().for_each(|word| *word = OsText::from_bytes(rewrite(word.as_bytes())));
            let hooks = [&mut hooks.setup, &mut hooks.prepare, &mut hooks.conclude, &mut hooks.cleanup];
            texts.extend(env.values_mut().chain(hooks.into_iter().flatten()));
        }
        texts.into_iter().for_each(|text| *text = String::from_utf8_lossy(&rewrite(text.as_bytes())).into());
    }
}

/// What calibration settled, after the warm-up and before the measured launches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// Measured launches per condition (in each round), over all shards. It is 0 where time or
    /// precision ends the campaign.
    pub launches: u32,
    /// The conditions that have a count of their own, which version 0.1 gave them in grouped order.
    pub own_launches: BTreeMap<usize, u32>,
    /// The CPUs of every condition that does not place workers. `None` is unpinned.
    pub cpus: Option<Vec<usize>>,
    /// Why those, in words for the screen, such as `not pinned: it uses several CPUs`.
    pub cpu_choice: String,
    /// `cpus` rests on the guess that one CPU is enough, which each launch tests.
    #[serde(skip_serializing_if = "is_default")]
    pub pin_is_guess: bool,
    /// The CPUs of each condition that places workers, by its position.
    pub worker_cpus: BTreeMap<usize, Vec<usize>>,
    /// Why kernels that could run in lockstep take whole-launch turns.
    pub no_lockstep: Option<String>,
    /// What an empty program takes, measured where a condition may be near it.
    pub launch_floor_seconds: Option<f64>,
    /// What the shell takes to run nothing. It is shown, never subtracted.
    pub shell_startup_seconds: Option<f64>,
}

impl Schedule {
    /// The CPUs that a condition is pinned to, if any.
    pub fn cpus_of(&self, condition: usize) -> &[usize] {
        self.worker_cpus.get(&condition).or(self.cpus.as_ref()).map_or(&[], Vec::as_slice)
    }

    /// Every CPU that some condition is pinned to.
    pub fn all_cpus(&self) -> Vec<usize> {
        let all: BTreeSet<_> = self.cpus.iter().chain(self.worker_cpus.values()).flatten().copied().collect();
        all.into_iter().collect()
    }
}
