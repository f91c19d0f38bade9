//! Every setting, defined once. Each is a flag, and a key of the same name in presets and suites.
//! The doc comments are the help text.

use super::Error;
use super::values::{self, Gate, IgnoredCodes, MetricList};
use crate::record::{Control, Placement, Shard};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum, value_parser};
use std::ffi::OsString;
use std::path::PathBuf;
use strum::VariantArray;

/// The most launches, warm-ups or rounds of one condition.
pub const MOST_LAUNCHES: u32 = 10_000_000;

fn launches() -> impl TypedValueParser<Value = u32> {
    value_parser!(u32).range(1..=i64::from(MOST_LAUNCHES))
}

fn control() -> impl TypedValueParser<Value = Control> {
    PossibleValuesParser::new(Control::VARIANTS.iter().map(Control::to_string))
        .try_map(|name| name.parse::<Control>())
}

#[derive(Args, Debug, Default)]
#[group(skip)]
pub struct Settings {
    #[command(flatten, next_help_heading = "Launches")]
    pub counting: Counting,
    #[command(flatten, next_help_heading = "Commands")]
    pub commands: Commands,
    #[command(flatten, next_help_heading = "Controls")]
    pub machine: Machine,
    #[command(flatten, next_help_heading = "Kernels and checks")]
    pub kernels: Kernels,
    #[command(flatten, next_help_heading = "Judging")]
    pub judging: JudgingSettings,
}

#[derive(Args, Debug, Default)]
#[group(skip)]
pub struct Counting {
    /// Measured launches per condition [default: at least 10, and more until the intervals are narrow]
    #[arg(short = 'k', long, visible_short_alias = 'r', visible_alias = "runs", value_name = "N", value_parser = launches())]
    pub processes: Option<u32>,
    /// Unmeasured launches first [default: 1, or 0 with -k 1]
    #[arg(short, long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MOST_LAUNCHES)))]
    pub warmup: Option<u32>,
    /// The fewest launches when the time budget sets the count [default: 10]
    #[arg(short, long, value_name = "N", value_parser = launches())]
    pub min_runs: Option<u32>,
    /// The most launches when the time budget sets the count
    #[arg(short = 'M', long, value_name = "N", value_parser = launches())]
    pub max_runs: Option<u32>,
    /// Measuring time per condition, which a gate or --precision may leave unspent [default: at most 1.5s,
    /// or 15s with a gate, or 30s with --precision]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_seconds)]
    pub time_budget: Option<f64>,
    /// Measure until each interval is this narrow on either side, or the time budget is spent
    #[arg(long, value_name = "PERCENT", value_parser = values::positive_percent)]
    pub precision: Option<f64>,
    /// A named count and margin
    #[arg(long, value_name = "NAME")]
    pub budget: Option<Budget>,
    /// The order of launches [default: interleaved, or grouped with --setup or --cleanup]
    #[arg(long)]
    pub order: Option<OrderName>,
    /// Repeat each condition's setup, launches and cleanup in random order, and compare by round
    #[arg(long, value_name = "N", value_parser = launches())]
    pub rounds: Option<u32>,
    /// Seeds the order, the layouts and the bootstrap [default: a new one, which is recorded]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Run only the Ith of N shares of the blocks, to be joined by `merge`
    #[arg(long, value_name = "I/N", value_parser = values::shard)]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Budget {
    /// 6 blocks, a margin of 1%
    Quick,
    /// 10 blocks, a margin of 1%
    Dev,
    /// 20 blocks, a margin of 0.5%
    Gate,
}

impl Budget {
    pub fn blocks_and_margin(self) -> (u32, f64) {
        match self {
            Self::Quick => (6, 0.01),
            Self::Dev => (10, 0.01),
            Self::Gate => (20, 0.005),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum OrderName {
    /// One launch of each condition in turn, in balanced random order
    Interleaved,
    /// All launches of one condition, then the next, as hyperfine does
    Grouped,
}

#[derive(Args, Clone, Debug, Default)]
#[group(skip)]
pub struct Commands {
    /// A command's name in the results. Give it once per command
    #[arg(short = 'n', long, value_name = "NAME")]
    pub command_name: Vec<String>,
    /// Replace {VAR} by each of the comma-separated VALUES. 2^8..2^12 stands for 256, 512 and so on
    #[arg(short = 'L', long, num_args = 2, value_names = ["VAR", "VALUES"], allow_hyphen_values = true)]
    pub parameter_list: Vec<String>,
    /// Replace {VAR} by each number from MIN to MAX
    #[arg(short = 'P', long, num_args = 3, value_names = ["VAR", "MIN", "MAX"], allow_negative_numbers = true)]
    pub parameter_scan: Vec<String>,
    /// The step of --parameter-scan [default: 1]
    #[arg(short = 'D', long, value_name = "DELTA", allow_negative_numbers = true)]
    pub parameter_step_size: Option<String>,
    /// Compare git revisions, each built in a checkout of its own, where the command also runs.
    /// A dot is the working tree; merge-base:REV is where HEAD left REV
    #[arg(long, value_name = "REV,...", value_delimiter = ',')]
    pub revisions: Vec<String>,
    /// The shell command that builds each of --revisions
    #[arg(long, value_name = "CMD")]
    pub build: Option<String>,
    /// A shell command to run before a condition's launches. Once, or once per command
    #[arg(short, long, value_name = "CMD")]
    pub setup: Vec<String>,
    /// A shell command to run before each launch. Once, or once per command
    #[arg(short, long, value_name = "CMD")]
    pub prepare: Vec<String>,
    /// A shell command to run after each launch. Once, or once per command
    #[arg(short = 'C', long, value_name = "CMD")]
    pub conclude: Vec<String>,
    /// A shell command to run after a condition's launches, however they end. Once, or once per command
    #[arg(short, long, value_name = "CMD")]
    pub cleanup: Vec<String>,
    /// Variables for a command and its hooks, as 'A=1 B="x y"'. Once, or once per command
    #[arg(long, value_name = "ASSIGNMENTS")]
    pub env: Vec<String>,
    /// Run commands through this shell: default, none, or a command such as 'bash --norc'
    #[arg(long, overrides_with_all = ["default_shell", "no_shell"])]
    pub shell: Option<String>,
    /// Run commands through sh
    #[arg(short = 'S', overrides_with = "no_shell")]
    pub default_shell: bool,
    /// Use no shell, even where a command seems to need one
    #[arg(short = 'N')]
    pub no_shell: bool,
    /// Standard input: null, or a file. Once, or once per command
    #[arg(long, value_name = "WHERE")]
    pub input: Vec<OsString>,
    /// Standard output: discard, null (/dev/null), pipe, inherit, or a path such as ./out. Once, or once
    /// per command [default: discard]
    #[arg(long, value_name = "WHERE")]
    pub output: Vec<OsString>,
    /// Show what commands and hooks print
    #[arg(long, conflicts_with = "output")]
    pub show_output: bool,
    /// Accept these exit codes, or all of them
    #[arg(short, long, value_name = "CODES", num_args = 0..=1, require_equals = true,
          default_missing_value = "all-non-zero", value_parser = values::ignored_codes)]
    pub ignore_failure: Option<IgnoredCodes>,
    /// End a launch that takes longer than this, such as 30s or 5m
    #[arg(long, value_name = "DURATION", value_parser = values::positive_seconds)]
    pub timeout: Option<f64>,
    /// Go on with the other conditions when one fails
    #[arg(long)]
    pub keep_going: bool,
    /// One more command, which is the baseline
    #[arg(long, value_name = "CMD")]
    pub reference: Option<OsString>,
    /// The name of --reference
    #[arg(long, value_name = "NAME")]
    pub reference_name: Option<String>,
    /// Files and folders whose hashes go into the evidence, and which a resume needs unchanged
    #[arg(long, value_name = "PATH")]
    pub sources: Vec<OsString>,
}

impl Commands {
    /// The shell of the hooks, and whether the commands go through it too.
    pub(super) fn shell(&self) -> Result<(Vec<String>, bool), Error> {
        let sh = vec!["sh".to_owned()];
        match self.shell.as_deref() {
            None => Ok((sh, self.default_shell)),
            Some("none") => Ok((sh, false)),
            Some("default") => Ok((sh, true)),
            Some(text) => match shell_words::split(text) {
                Ok(words) if !words.is_empty() => Ok((words, true)),
                _ => Err(Error(format!("--shell {text:?} is not a command"))),
            },
        }
    }

    /// Whether the user has not said if there is a shell, so that a command which needs one is a mistake.
    pub fn checks_syntax(&self) -> bool {
        self.shell.is_none() && !self.default_shell && !self.no_shell
    }
}

#[derive(Args, Debug, Default)]
#[group(skip)]
pub struct Machine {
    /// none, default, usable, all, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    pub preset: Option<PathBuf>,
    /// Controls to add to the preset
    #[arg(long, value_name = "CONTROL,...", value_delimiter = ',', value_parser = control())]
    pub enable: Vec<Control>,
    /// Controls to take from the preset
    #[arg(long, value_name = "CONTROL,...", value_delimiter = ',', value_parser = control(), hide_possible_values = true)]
    pub disable: Vec<Control>,
    /// Controls to add, without which nothing is measured
    #[arg(long, value_name = "CONTROL,...", value_delimiter = ',', value_parser = control(), hide_possible_values = true)]
    pub require: Vec<Control>,
    /// Pin to these CPUs, such as 2-3,6
    #[arg(long, value_name = "LIST", value_parser = crate::record::parse_cpu_list)]
    pub cpus: Option<std::vec::Vec<usize>>,
    /// Give each condition as many cores as its `workers` parameter says: close or spread
    #[arg(long, value_parser = values::placement)]
    pub placement: Option<Placement>,
    /// Wait this long before each launch
    #[arg(long, value_name = "DURATION", value_parser = values::seconds)]
    pub pause: Option<f64>,
    /// Leave every machine-wide control off, even as root
    #[arg(long)]
    pub process_only: bool,
}

#[derive(Args, Debug, Default)]
#[group(skip)]
pub struct Kernels {
    /// Measure only these cases of a kernel
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub case: Vec<String>,
    /// Samples per launch of a kernel that takes orders [default: 12]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=100_000))]
    pub samples: Option<u32>,
    /// The length of one sample [default: 0.5ms]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_seconds)]
    pub sample_time: Option<f64>,
    /// The ceiling on one launch's samples together [default: 10 times what they should take, or 300ms if that is more]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_seconds)]
    pub sample_ceiling: Option<f64>,
    /// Have kernels take whole-launch turns
    #[arg(long)]
    pub no_lockstep: bool,
    /// Take samples from standard output, as Google Benchmark and Go test binaries print them
    #[arg(long, conflicts_with_all = ["valgrind", "check_output"])]
    pub samples_from_output: bool,
    /// Count instructions with Valgrind instead of timing
    #[arg(long)]
    pub valgrind: bool,
    /// Require plain commands to print the same output, checked in one untimed launch
    #[arg(long)]
    pub check_output: bool,
    /// Require the digests in this file, which --write-digests wrote
    #[arg(long, value_name = "FILE")]
    pub digests: Option<PathBuf>,
    /// The kernels compute different things, so do not compare their digests with each other
    #[arg(long, conflicts_with = "check_output")]
    pub unlike_results: bool,
    /// Run the correctness checks, and time nothing
    #[arg(long)]
    pub validate_only: bool,
}

#[derive(Args, Debug, Default)]
#[group(skip)]
pub struct JudgingSettings {
    /// The metrics to show, as NAME or NAME:UNIT, the first being the headline; or default, time or all
    #[arg(long, value_name = "METRIC,...", value_parser = values::metrics)]
    pub metrics: Option<MetricList>,
    /// The smallest change that matters [default: 1]
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    pub margin: Option<f64>,
    /// How far the machine's speed may move between unpaired runs; 0 suits a dedicated machine [default: 10]
    #[arg(long, value_name = "PERCENT", value_parser = values::percent)]
    pub drift: Option<f64>,
    /// Exit 3 if a change is surely worse than this. METRIC=PERCENT gates another metric, and geomean=PERCENT the whole suite
    #[arg(long, value_name = "PERCENT", value_delimiter = ',', value_parser = values::gate)]
    pub fail_above: Vec<Gate>,
    /// Also fail the gate where such a change cannot be ruled out
    #[arg(long)]
    pub fail_inconclusive: bool,
    /// What is compared: a parameter's name, command, case, all or none
    #[arg(long, value_name = "NAME")]
    pub axis: Option<String>,
    /// The baseline, by its name or its value on the axis [default: the first]
    #[arg(long, value_name = "NAME")]
    pub baseline: Option<String>,
    /// The value on the axis that the others are held against at one worker
    #[arg(long, value_name = "NAME")]
    pub single_thread_reference: Option<String>,
    /// The unit of times: nanosecond, microsecond, millisecond or second
    #[arg(short = 'u', long, value_name = "UNIT", value_parser = values::time_unit)]
    pub time_unit: Option<String>,
    /// The order of rows
    #[arg(long, value_name = "METHOD")]
    pub sort: Option<SortName>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum SortName {
    Auto,
    Command,
    #[value(alias = "time")]
    MeanTime,
}
