//! A whole campaign in memory: all that measuring hands to judging.

use super::{ControlReport, Environment, Launch, OsText, Plan, Restoration, Schedule};
use serde::{Deserialize, Serialize};

/// The version of the evidence folder's format. Every release reads all earlier versions.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Evidence {
    pub config: Config,
    /// Absent for a temporary folder and most imported files.
    pub environment: Option<Environment>,
    pub sessions: Vec<Session>,
    /// In the order in which they were started.
    pub launches: Vec<Launch>,
}

/// `run_config.json`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Config {
    pub format_version: u32,
    pub benchdrive_version: String,
    /// From the plan as first written, less its shard.
    pub campaign_id: String,
    /// The tool whose file this was read from, such as `hyperfine`.
    pub imported_from: Option<String>,
    /// Joined from shards, so no one machine can go on with it.
    #[serde(default)]
    pub merged: bool,
    pub plan: Plan,
    /// `None` until the warm-up is over.
    pub schedule: Option<Schedule>,
    /// The files that the commands name, apart from their outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileVersion>,
}

/// A file, as the launches of one condition found it.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileVersion {
    /// A position in the plan's conditions.
    pub condition: usize,
    /// It starts from the command's folder or from `~`, where the file lies in one of those.
    pub path: OsText,
    pub sha256: Option<String>,
    /// The time of its last change, which stands in for a hash that was not taken.
    pub changed_nanoseconds: Option<u64>,
    /// It is a program that hooks build, so it can be compared only after they have run.
    pub built: bool,
}

/// One stretch of measuring on one machine: the first run, a resume, or a merged shard's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// In RFC 3339.
    pub started: String,
    /// Absolute times are pooled only within one fingerprint. Empty where it is not known.
    pub machine_fingerprint: String,
    /// One for each control, as last read back.
    pub controls: Vec<ControlReport>,
    /// How `instructions` and the other counters were counted, such as `valgrind`.
    pub counting: Option<String>,
    /// Blocks that spanned a stop or a suspend, and were run again.
    pub redone_blocks: u32,
    /// Each hook that failed, as a whole sentence that names it, with the end of its standard error.
    pub hook_failures: Vec<String>,
    /// `None` where nothing machine-wide was changed.
    pub restoration: Option<Restoration>,
    /// `None` while it runs, and if it was killed.
    pub ending: Option<Ending>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Every planned block was run, or the precision was reached.
    Complete,
    /// A launch, hook or correctness check failed, or the driver met an error.
    Stopped,
    Signal(i32),
}
