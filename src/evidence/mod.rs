//! The evidence folder: lock, append, recover, read, verify, merge. `docs/evidence.md` gives the format.

mod checked;
mod claim;
mod config;
mod manifest;
mod merge;
mod read;
mod replace;
mod store;

pub use config::{campaign_id, make_public, plan_differences};
pub use manifest::{Emit, check_unaltered, restore_derived, seal, verify};
pub use merge::merge;
pub use read::{is_campaign, is_own_file, read};
pub use replace::Replacement;
pub use store::Store;

use crate::record::FORMAT_VERSION;
use std::path::{Path, PathBuf};

const CONFIG: &str = "run_config.json";
const RAW: &str = "raw.jsonl";
const SESSIONS: &str = "sessions.json";
const ENVIRONMENT: &str = "environment.json";
const DISCARDED: &str = "discarded.jsonl";
const MANIFEST: &str = "analysis_manifest.json";
/// The files that cannot be derived again.
const PRIMARY: [&str; 5] = [CONFIG, RAW, SESSIONS, ENVIRONMENT, DISCARDED];

/// A temporary folder that other users cannot read: commands, their errors and checkouts are private.
pub fn private_folder() -> std::io::Result<tempfile::TempDir> {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new()
        .prefix("benchdrive-")
        .permissions(std::fs::Permissions::from_mode(0o700))
        .tempdir()
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} was altered after its campaign ended; put back the original", .0.display())]
    Altered(PathBuf),
    #[error("cannot {action} {}: {source}", path.display())]
    Io { action: &'static str, path: PathBuf, source: std::io::Error },
    #[error("{} already holds a campaign; continue it with `benchdrive resume`, or name a new folder", .0.display())]
    Occupied(PathBuf),
    #[error("{} is not empty; name a new folder for the evidence", .0.display())]
    NotEmpty(PathBuf),
    #[error("{} is in use by another benchdrive", .0.display())]
    Locked(PathBuf),
    #[error(
        "{folder} is in use by another benchdrive; if that one was killed on another machine, remove {file} from it",
        folder = .0.display(), file = .1
    )]
    Claimed(PathBuf, String),
    #[error("{} has no {CONFIG}, so it is not a campaign's folder", .0.display())]
    NoConfig(PathBuf),
    #[error(
        "{} is in evidence format {version}, from benchdrive {writer}; this one reads up to format \
         {FORMAT_VERSION}, so upgrade it", path.display()
    )]
    Newer { path: PathBuf, version: u64, writer: String },
    #[error("{}: {problem}", path.display())]
    Damaged { path: PathBuf, problem: String },
    #[error("cannot merge these shards: {0}")]
    Unrelated(String),
}

fn cannot(action: &'static str, path: &Path) -> impl Fn(std::io::Error) -> Error {
    move |source| Error::Io { action, path: path.into(), source }
}

fn damaged(path: &Path, problem: impl ToString) -> Error {
    Error::Damaged { path: path.into(), problem: problem.to_string() }
}
