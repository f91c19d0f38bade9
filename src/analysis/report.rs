//! What judging hands to rendering. Every decision is made here already: a renderer only formats.
//!
//! Every number is finite and in its metric's base unit; one that the data cannot give is `None`.
//! A `usize` named for a row is a position in [`Report::rows`]. Names, commands, reasons and units
//! are users' text, which each renderer escapes for its own format. The fields of a type that derives
//! `Serialize` are keys of `--json`, so renaming one breaks its readers.

use super::{Caveat, Change, Interval, Matrix, MetricInfo, Verdict};
use crate::record::{
    Condition, Config, ControlReport, Ending, Environment, Failure, Judging, Restoration, TIME, Work,
};
use serde::Serialize;
use std::collections::BTreeMap;
use strum::Display;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Report {
    /// One campaign; or the old and then the new, from `compare`.
    pub campaigns: Vec<Campaign>,
    pub judging: Judging,
    /// Every metric that some row has: those shown first, in the user's order, then the rest.
    /// The first is the headline, and is there even if nothing was measured.
    pub metrics: Vec<MetricInfo>,
    /// In the plan's order. From `compare`, the old campaign's and then the new one's.
    pub rows: Vec<Row>,
    /// Every row, in exactly one group.
    pub groups: Vec<RowGroup>,
    /// By candidate row, then in the order of [`Self::metrics`].
    pub comparisons: Vec<Comparison>,
    /// Present where a threshold was given.
    pub gate: Option<Gate>,
    pub matrix: Matrix,
    /// From `compare`: the rows that are on one side only.
    pub unmatched: Vec<usize>,
    /// From `compare`: how the two sides' machines and settings differ.
    pub differences: Vec<Difference>,
}

impl Report {
    pub fn headline(&self) -> &MetricInfo {
        &self.metrics[0]
    }

    pub fn metric(&self, name: &str) -> Option<&MetricInfo> {
        self.metrics.iter().find(|metric| metric.name == name)
    }

    /// The comparison of row `candidate` with its baseline.
    pub fn comparison(&self, candidate: usize, metric: &str) -> Option<&Comparison> {
        let first = self.comparisons.partition_point(|comparison| comparison.candidate < candidate);
        self.comparisons[first..]
            .iter()
            .take_while(|comparison| comparison.candidate == candidate)
            .find(|comparison| comparison.metric == metric)
    }

    /// Whether this came from `compare`.
    pub fn is_old_against_new(&self) -> bool {
        self.campaigns.len() == 2
    }

    /// 1 for a failed command, hook or check; 3 for a regression; 4 if the gate fails without being
    /// sure of one; and otherwise 0.
    pub fn exit_status(&self) -> u8 {
        let failed = self.rows.iter().any(|row| matches!(row.status, Status::Failed | Status::TimedOut))
            || self.campaigns.iter().any(|campaign| !campaign.hook_failures.is_empty());
        match &self.gate {
            _ if failed => 1,
            Some(gate) if gate.outcome == GateOutcome::Regression => 3,
            Some(gate) if gate.findings.iter().any(|finding| finding.fails) => 4,
            _ => 0,
        }
    }
}

/// How one campaign was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Campaign {
    /// With the plan, and the schedule's CPU choice, launch floor and shell start-up.
    #[serde(skip)]
    pub config: Config,
    #[serde(skip)]
    pub environment: Option<Environment>,
    /// When its first session started, in RFC 3339. Empty where that is not known.
    pub started: String,
    /// The fingerprint of each unlike machine that measured, in order of first use.
    pub machines: Vec<String>,
    /// Each control once. One that any session lacked is not `applied`.
    #[serde(skip)]
    pub controls: Vec<ControlReport>,
    /// How counters were counted, such as `valgrind`.
    pub counting: Option<String>,
    /// Each program named without a slash, and the path that it was found at.
    pub executables: BTreeMap<String, String>,
    /// The most measured launches that any row has.
    pub launches: usize,
    /// Whether launches were paired in blocks or rounds.
    pub paired: bool,
    pub lockstep: bool,
    /// Only the correctness checks were run: no row has an estimate.
    pub validate_only: bool,
    /// How it ended, where that left planned launches undone.
    pub interruption: Option<Interruption>,
    pub redone_blocks: u32,
    /// Whole sentences.
    pub hook_failures: Vec<String>,
    /// `None` where nothing machine-wide was changed.
    pub restoration: Option<Restoration>,
    pub disturbance: Option<DisturbanceSummary>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interruption {
    /// `None` if it was killed, or is still running.
    pub ending: Option<Ending>,
    /// Measured launches, over all conditions.
    pub done: usize,
    /// `None` while a count is open: in the warm-up, or with a precision to reach.
    pub planned: Option<usize>,
}

/// What else happened during measured launches. What the machine does not count is `None`.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct DisturbanceSummary {
    /// Time taken by the hypervisor, as a share of wall time.
    pub steal: Option<f64>,
    /// Time spent waiting for a CPU, as a share of wall time.
    pub waiting: Option<f64>,
    pub migrations: Option<u64>,
    pub throttles: Option<u64>,
    pub swapped_pages: Option<u64>,
    /// The lowest and the highest seen.
    pub frequency_hz: Option<(f64, f64)>,
}

/// One condition's results.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub condition: Condition,
    /// A position in [`Report::campaigns`].
    pub campaign: usize,
    /// A position in [`Report::groups`].
    pub group: usize,
    /// What tells it from the others in its group: its backend, `old` or `new`, or else its name.
    pub label: String,
    /// A row that is not `Ok` is in no comparison. It keeps the estimates of the launches before
    /// a failed one, but has none if its result is wrong.
    pub status: Status,
    /// Present exactly when the status is not `Ok`. A digest mismatch is a failure.
    pub failure: Option<Failure>,
    /// Measured launches that succeeded.
    pub processes: usize,
    /// Whether it timed itself, so that `time` is per iteration.
    pub kernel: bool,
    /// Whether the kernel checked its own result.
    pub verified: bool,
    pub digest: Option<String>,
    pub work: Option<Work>,
    /// As the kernel stated them.
    pub stated_parameters: BTreeMap<String, String>,
    /// In the order of [`Report::metrics`], less those that it lacks. Where unlike machines measured
    /// it, these are the first machine's alone.
    pub estimates: Vec<Estimate>,
    /// Each machine's own estimates by fingerprint, the first included. Empty for one machine.
    pub machines: Vec<(String, Vec<Estimate>)>,
}

impl Row {
    pub fn estimate(&self, metric: &str) -> Option<&Estimate> {
        self.estimates.iter().find(|estimate| estimate.metric == metric)
    }

    pub fn time(&self) -> Option<&Estimate> {
        self.estimate(TIME)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    Failed,
    TimedOut,
    /// Its values cannot be compared, though nothing failed.
    SetAside,
}

/// Rows that are compared with each other.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowGroup {
    /// What they share, such as `size=2^20 forward`. May be empty.
    pub label: String,
    /// `None` for a group of one.
    pub baseline: Option<usize>,
    /// In the order to show them.
    pub rows: Vec<usize>,
}

/// One metric of one row. Each launch gives one value, the median of its samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    #[serde(skip)]
    pub metric: String,
    pub median: f64,
    /// At 95%. `None` below 6 launches.
    pub interval: Option<Interval>,
    pub mean: f64,
    /// The sample standard deviation. `None` for one launch.
    pub deviation: Option<f64>,
    /// The median absolute deviation, unscaled.
    pub mad: f64,
    pub min: f64,
    pub max: f64,
    pub p95: f64,
    pub outliers: Outliers,
    /// One for each launch, in launch order. Never empty.
    #[serde(skip)]
    pub points: Vec<Point>,
    /// The samples within each of `points`. Empty where a launch is one sample.
    #[serde(skip)]
    pub spreads: Vec<Spread>,
    /// Only a shown metric has any.
    pub caveats: Vec<Caveat>,
}

/// Launches past Tukey's fences. They are labelled, never dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Outliers {
    /// Between 1.5 and 3 interquartile ranges outside the quartiles.
    pub mild: usize,
    /// Further still.
    pub severe: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub value: f64,
    pub block: u32,
    /// The launch's position in [`Evidence::launches`](crate::record::Evidence::launches).
    pub position: u32,
    pub exit_code: Option<i32>,
    pub outlier: Option<Outlier>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Outlier {
    Mild,
    Severe,
}

/// The samples of one launch. Their median is the launch's [`Point::value`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spread {
    pub samples: usize,
    pub min: f64,
    pub lower_quartile: f64,
    pub upper_quartile: f64,
    pub max: f64,
}

/// One metric of a row, against its group's baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Comparison {
    pub baseline: usize,
    pub candidate: usize,
    pub metric: String,
    /// Candidate over baseline, whichever way is better. `None` where the baseline is zero and the
    /// candidate is not, or values are negative.
    pub ratio: Option<f64>,
    /// Of the ratio, at `level`. `None` with too few blocks.
    pub interval: Option<Interval>,
    /// 0.95, or higher where several comparisons, or several looks of a gate, must hold together.
    pub level: f64,
    /// Where `interval` lies against the margin, unless a caveat says why that is withheld.
    pub verdict: Verdict,
    /// The change in mean cost, where rare costs set it apart from `ratio`.
    pub mean: Option<Change>,
    pub paired: bool,
    /// Complete blocks; for unpaired data, the launches of the side that has fewer.
    pub blocks: usize,
    /// The median of candidate less baseline over the blocks; unpaired, that of the two medians.
    pub difference: f64,
    /// At 95%. `None` for unpaired data, and below 6 blocks.
    #[serde(skip)]
    pub difference_interval: Option<Interval>,
    /// A metric that is not shown has only those that withhold its verdict.
    pub caveats: Vec<Caveat>,
    #[serde(skip)]
    pub(crate) judged: Judged,
    /// Whether repeated stalls of the candidate alone put `mean` far above `ratio`.
    #[serde(skip)]
    pub(crate) stalls: bool,
}

impl Comparison {
    /// Takes its verdicts back, for a reason that no number of launches would remove.
    pub(super) fn withhold(&mut self, reason: Caveat) {
        use Caveat::{AtLimit, AtMargin, RareCosts, WouldSettle};
        (self.verdict, self.mean) = (Verdict::Inconclusive, None);
        self.caveats.retain(|it| {
            !matches!(it, WouldSettle { .. } | AtMargin { .. } | AtLimit { .. } | RareCosts { .. })
        });
        self.caveats.insert(0, reason);
    }
}

/// A change as the gate and the scheduler read it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Judged {
    /// For values that have no ratio, this is 1 plus their difference as a share of the baseline.
    pub ratio: f64,
    pub interval: Option<Interval>,
    /// The interval before any allowance for drift or for copies.
    pub measured: Option<Interval>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Gate {
    /// The worst of its findings.
    pub outcome: GateOutcome,
    /// Each reason why it did not pass.
    pub findings: Vec<Finding>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Display)]
#[serde(rename_all = "snake_case")]
pub enum GateOutcome {
    #[strum(to_string = "passed")]
    Passed,
    /// An interval lies across its limit.
    #[strum(to_string = "undecided")]
    Undecided,
    #[strum(to_string = "could not judge")]
    CannotJudge,
    #[strum(to_string = "failed")]
    Regression,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub outcome: GateOutcome,
    /// Whether it fails the build. Only an undecided finding may leave the exit status at 0.
    pub fails: bool,
    #[serde(rename = "name")]
    pub row: Option<usize>,
    pub metric: Option<String>,
    /// A whole sentence, which names the row.
    pub reason: String,
}

/// A fact or setting that differs between the two sides of `compare`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub name: String,
    pub old: String,
    pub new: String,
}

/// Each metric's trend over many campaigns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct History {
    /// Oldest first.
    pub revisions: Vec<Revision>,
    /// As [`Report::metrics`].
    pub metrics: Vec<MetricInfo>,
    /// By metric, then by condition in order of first appearance.
    pub trends: Vec<Trend>,
}

/// One campaign of a history.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Revision {
    /// What to show: the short commit, with `+` if the tree was dirty; otherwise the source.
    pub label: String,
    /// The path that it was read from.
    pub source: String,
    pub commit: Option<String>,
    /// The commit's, or else the campaign's, in RFC 3339. Empty where neither is known.
    pub date: String,
    /// The machine's fingerprint. Empty where it is not known.
    pub machine: String,
}

/// One metric of one condition.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Trend {
    #[serde(skip)]
    pub condition: Condition,
    pub metric: String,
    /// One for each revision that measured it, oldest first.
    pub steps: Vec<Step>,
    /// The allowance for drift that widens each step's interval, as a fraction.
    pub drift: f64,
    /// Whether the allowance was estimated from these steps, rather than stated or assumed.
    pub drift_is_estimated: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Step {
    /// A position in [`History::revisions`].
    pub revision: usize,
    pub median: f64,
    pub interval: Option<Interval>,
    /// Against the step before, unpaired. `None` for the first, and where the machine changed.
    pub change: Option<Change>,
}
