//! `run_config.json`, and what makes two plans the same campaign.

use super::checked::Chain;
use super::{Error, damaged};
use crate::record::{Config, FORMAT_VERSION, OsText, Plan, short_hash};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;
use std::path::Path;

/// The plan, without what may differ between machines that share a campaign.
fn essence(plan: &Plan) -> Plan {
    let mut plan = Plan { shard: None, directory: OsText::default(), ..plan.clone() };
    plan.running.sudo = false;
    plan.conceal_all();
    for condition in &mut plan.conditions {
        condition.directory = None;
        condition.executable.iter_mut().for_each(|executable| executable.path = OsText::default());
    }
    plan
}

/// An id that is the same whenever and wherever this plan is run, with any seed.
pub fn campaign_id(plan: &Plan) -> String {
    let mut plan = Plan { seed: 0, ..essence(plan) };
    plan.conditions.iter_mut().for_each(|condition| condition.executable = None);
    short_hash(&serde_json::to_vec(&plan).expect("a plan is JSON"))
}

/// Each place where two plans differ, such as `sampling.samples is 20 and 40`.
pub fn plan_differences(a: &Plan, b: &Plan) -> Vec<String> {
    fn walk(path: &str, a: &Value, b: &Value, found: &mut Vec<String>) {
        match (a, b) {
            _ if a == b => {}
            (Value::Object(first), Value::Object(second)) => {
                for key in first.keys().chain(second.keys()).unique() {
                    walk(&format!("{path}.{key}"), &a[key], &b[key], found);
                }
            }
            (Value::Array(first), Value::Array(second)) if first.len() == second.len() => {
                (0..first.len()).for_each(|at| walk(&format!("{path}[{at}]"), &a[at], &b[at], found));
            }
            (Value::Array(a), Value::Array(b)) => {
                found.push(format!("{} has {} and {} entries", &path[1..], a.len(), b.len()))
            }
            _ => found.push(format!("{} is {a} and {b}", &path[1..])),
        }
    }
    let value = |plan| serde_json::to_value(essence(plan)).expect("a plan is JSON");
    let mut found = Vec::new();
    walk("", &value(a), &value(b), &mut found);
    found
}

/// The paths that the driver, not the user, wrote down. They are stored from `~`, since the home
/// folder's name is usually the user's.
fn rebase_paths(plan: &mut Plan, from: &Path, to: &Path) {
    let executables = plan.conditions.iter_mut().filter_map(|condition| condition.executable.as_mut());
    for path in executables.map(|executable| &mut executable.path).chain([&mut plan.directory]) {
        if let Ok(rest) = path.as_path().strip_prefix(from) {
            *path = to.iter().chain(rest).collect::<std::path::PathBuf>().into();
        }
    }
}

pub fn to_bytes(config: &Config) -> Vec<u8> {
    let mut config = config.clone();
    make_public(&mut config.plan);
    let mut bytes = Vec::new();
    Chain::default().write(&serde_json::to_vec_pretty(&config).expect("a config is JSON"), &mut bytes);
    bytes
}

/// Paths stay as they are stored, so that a report is the same for every reader.
pub fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Config, Error> {
    #[derive(Deserialize)]
    struct Versions {
        format_version: u64,
        #[serde(default)]
        benchdrive_version: String,
    }
    let versions: Versions = serde_json::from_slice(bytes).map_err(|error| damaged(path, error))?;
    if versions.format_version > FORMAT_VERSION.into() {
        let (version, writer) = (versions.format_version, versions.benchdrive_version);
        return Err(Error::Newer { path: path.into(), version, writer });
    }
    if !Chain::default().accept(bytes) {
        return Err(damaged(path, "the plan was changed after it was written: its checksum does not match"));
    }
    let config: Config = serde_json::from_slice(bytes).map_err(|error| damaged(path, error))?;
    if config.plan.conditions.is_empty() || config.plan.judging.metrics.is_empty() {
        return Err(damaged(path, "the plan has no conditions, or no metrics"));
    }
    if config.plan.shard.is_some_and(|shard| !(1..=shard.of).contains(&shard.index)) {
        return Err(damaged(path, "the plan's shard is not one of its shards"));
    }
    Ok(config)
}

/// Gives a plan the form in which it is stored: without credentials or the name of the home folder.
pub fn make_public(plan: &mut Plan) {
    plan.conceal_all();
    if let Some(home) = std::env::home_dir().filter(|home| home.parent().is_some()) {
        rebase_paths(plan, &home, Path::new("~"));
    }
}

/// Makes stored paths usable again, for a resume.
pub fn expand_home(plan: &mut Plan) {
    if let Some(home) = std::env::home_dir() {
        rebase_paths(plan, Path::new("~"), &home);
    }
}
