//! Which file each condition runs, and that it stays the same file.

use crate::evidence::file_sha256;
use crate::record::{Condition, Executable, Plan};
use itertools::Itertools;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::PathBuf;

/// Searches the PATH that the command will have. The error is a clause that follows its name.
pub fn find(plan: &Plan, condition: &Condition) -> Result<PathBuf, String> {
    let program = &condition.argv[0];
    let directory = condition.directory.as_ref().unwrap_or(&plan.directory).as_path();
    if program.as_bytes().contains(&b'/') {
        // Left for `execve` to judge, whose error says more than "not found".
        return Ok(directory.join(program.as_path()).components().collect());
    }
    let search = condition.env.get("PATH").map(OsString::from).or_else(|| std::env::var_os("PATH"));
    which::which_in(program.as_os_str(), search.or(Some("/usr/bin:/bin".into())), directory).map_err(|_| {
        let hint = match directory.join(program.as_path()).is_file() {
            true => format!("for the one in this folder, write ./{program}"),
            false => "a shell's own commands need -S".into(),
        };
        format!("could not start: {program} was not found on the PATH ({hint})")
    })
}

fn hooks_may_build(condition: &Condition) -> bool {
    condition.hooks.setup.is_some() || condition.hooks.prepare.is_some()
}

pub fn describe(path: PathBuf) -> Executable {
    Executable { sha256: path.is_file().then(|| file_sha256(&path).ok()).flatten(), path: path.into() }
}

/// Each condition's executable as it is now, where no hook may change that.
fn current(plan: &Plan) -> Vec<Option<Executable>> {
    let mut known = HashMap::new();
    let of = |condition: &Condition| {
        let path = find(plan, condition).ok().filter(|_| !hooks_may_build(condition))?;
        Some(known.entry(path.clone()).or_insert_with(|| describe(path)).clone())
    };
    plan.conditions.iter().map(of).collect()
}

pub fn resolve_executables(plan: &mut Plan) {
    let executables = current(plan);
    plan.conditions.iter_mut().zip(executables).for_each(|(condition, found)| condition.executable = found);
}

/// The executables that are no longer those on record.
pub fn changed_executables(plan: &Plan) -> Vec<String> {
    let changed = |(condition, now): (&Condition, Option<Executable>)| {
        let then = condition
            .executable
            .as_ref()
            .filter(|then| then.sha256.is_some() && !hooks_may_build(condition))?;
        now.is_none_or(|now| now.sha256 != then.sha256).then(|| then.path.to_string())
    };
    plan.conditions.iter().zip(current(plan)).filter_map(changed).unique().collect()
}

/// The executables that have changed since a session `started`. It hashes none that is older.
pub fn changed_since(plan: &Plan, started: &str) -> Vec<String> {
    use std::os::unix::fs::MetadataExt;
    let started = started.parse().map_or(0, jiff::Timestamp::as_second);
    let is_old =
        |it: &Executable| std::fs::metadata(it.path.as_path()).is_ok_and(|file| file.ctime() + 2 < started);
    match plan.conditions.iter().flat_map(|condition| &condition.executable).all(is_old) {
        true => Vec::new(),
        false => changed_executables(plan),
    }
}
