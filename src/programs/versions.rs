//! Files in; the versions of them that the evidence keeps out, and whether each is still the same.

use super::named;
use super::stamp::Stamp;
use crate::record::{Condition, Config, Executable, FileVersion, OsText, Plan};
use crate::sys::file_sha256;
use itertools::Itertools;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// The hashes taken so far, so that no version of a file is read twice.
#[derive(Default)]
pub struct Hashes(HashMap<Stamp, Option<String>>);

impl Hashes {
    /// The hash of a file that has this stamp now.
    pub fn read(&mut self, path: &Path, stamp: Stamp) -> Option<String> {
        self.0.entry(stamp).or_insert_with(|| named::as_command(|| file_sha256(path)).ok()).clone()
    }

    /// Whether a file was only touched since it had the stamp `then`, as far as its hashes show.
    pub fn is_only_touched(&mut self, path: &Path, then: Stamp, now: Stamp) -> bool {
        let known = self.0.get(&then).cloned().flatten().filter(|_| then.bytes == now.bytes);
        known.is_some() && known == self.read(path, now)
    }

    /// The name of each of a condition's `versions` that is no longer what its file holds.
    pub fn changed<'a>(
        &mut self,
        plan: &Plan,
        condition: &Condition,
        versions: impl Iterator<Item = &'a FileVersion>,
    ) -> Vec<String> {
        let paths = std::cell::LazyCell::new(|| paths_by_name(plan, condition));
        let mut is_same = |version: &FileVersion| {
            let path = paths.get(version.path.as_path())?;
            let stamp = Stamp::of(path)?;
            Some(match version.sha256 {
                Some(_) => version.sha256 == self.read(path, stamp),
                None => version.changed_nanoseconds == Some(stamp.nanoseconds()),
            })
        };
        versions.filter(|version| is_same(version) != Some(true)).map(|it| it.path.to_string()).collect()
    }
}

/// What the evidence calls a file: its path from the command's folder or from `~`, so that it holds
/// no user's name and is the same in every shard.
pub fn stored_name(plan: &Plan, condition: &Condition, path: &Path) -> OsText {
    if condition.input_copy.as_deref() == Some(path) {
        return condition.input.clone().unwrap_or_default();
    }
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    let starts = [(Some(named::directory(plan, condition)), "."), (home.as_deref(), "~")];
    let shortened =
        |(start, name): (Option<&Path>, &str)| Some(Path::new(name).join(path.strip_prefix(start?).ok()?));
    starts.into_iter().find_map(shortened).unwrap_or_else(|| path.into()).into()
}

pub fn input_path(plan: &Plan, condition: &Condition) -> Option<PathBuf> {
    Some(named::directory(plan, condition).join(condition.input_path()?).components().collect())
}

/// The paths at which a condition's launches may read something.
pub fn launch_paths(plan: &Plan, condition: &Condition) -> Vec<PathBuf> {
    let paths = named::command_paths(plan, condition).into_iter().chain(input_path(plan, condition));
    paths.filter(|path| has_versions(path)).collect()
}

/// The paths at which the hooks before and between its launches may.
pub fn hook_paths(plan: &Plan, condition: &Condition) -> Vec<PathBuf> {
    let scripts =
        [&condition.hooks.setup, &condition.hooks.prepare, &condition.hooks.conclude].into_iter().flatten();
    let paths = scripts.flat_map(|script| named::script_paths(plan, condition, script));
    paths.filter(|path| has_versions(path)).collect()
}

/// Linux makes up the files of these folders as they are read.
fn has_versions(path: &Path) -> bool {
    path.starts_with("/dev/shm") || !["/dev", "/proc", "/sys"].iter().any(|folder| path.starts_with(folder))
}

fn paths_by_name(plan: &Plan, condition: &Condition) -> HashMap<PathBuf, PathBuf> {
    let paths = [launch_paths(plan, condition), hook_paths(plan, condition)].into_iter().flatten();
    paths.map(|path| (stored_name(plan, condition, &path).as_path().into(), path)).collect()
}

/// The versions on record for one condition. One that was never launched has only its executable's,
/// as has each in the evidence of version 0.1.
pub fn on_record(config: &Config, at: usize) -> Vec<FileVersion> {
    let condition = &config.plan.conditions[at];
    let versions = config.files.iter().filter(|version| version.condition == at).cloned().collect_vec();
    match &condition.executable {
        Some(Executable { path, sha256: sha256 @ Some(_) }) if versions.is_empty() => vec![FileVersion {
            condition: at,
            path: stored_name(&config.plan, condition, path.as_path()),
            sha256: sha256.clone(),
            changed_nanoseconds: None,
            built: condition.hook_may_build(),
        }],
        _ => versions,
    }
}

/// The names of the files that are not the versions on record. What hooks build is left for the
/// [`Watch`](super::Watch) to compare, once they have run.
pub fn changed_files(config: &Config) -> Vec<String> {
    let mut hashes = Hashes::default();
    let changed = config.plan.conditions.iter().enumerate().flat_map(|(at, condition)| {
        hashes.changed(&config.plan, condition, on_record(config, at).iter().filter(|version| !version.built))
    });
    changed.unique().collect()
}

/// Hashes the files that were too large to be worth it, for evidence that is kept after all.
pub fn hash_large_files(config: &mut Config) {
    let mut hashes = Hashes::default();
    for version in config.files.iter_mut().filter(|version| version.sha256.is_none()) {
        let paths = paths_by_name(&config.plan, &config.plan.conditions[version.condition]);
        if let Some(path) = paths.get(version.path.as_path())
            && let Some(stamp) = Stamp::of(path)
            && version.changed_nanoseconds == Some(stamp.nanoseconds())
        {
            version.sha256 = hashes.read(path, stamp);
        }
    }
}

/// Sets each condition's executable, unless a hook may yet build it. The watch adds the hashes.
pub fn find_executables(plan: &mut Plan) {
    for at in 0..plan.conditions.len() {
        let condition = &plan.conditions[at];
        let path = named::find_executable(plan, condition).ok().filter(|_| !condition.hook_may_build());
        plan.conditions[at].executable = path.map(|path| Executable { path: path.into(), sha256: None });
    }
}
