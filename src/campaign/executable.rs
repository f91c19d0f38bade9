//! Which file each condition runs, and that it stays the same file.

use super::{Campaign, Error};
use crate::evidence::file_sha256;
use crate::record::{Condition, Executable, Plan};
use itertools::Itertools;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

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

fn describe(path: PathBuf) -> Executable {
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

impl Campaign<'_, '_> {
    /// Records what the hooks built, or holds it against what they built for an earlier session.
    pub(super) fn note_executable(&mut self, index: usize, path: &Path) -> Result<(), Error> {
        let condition = &mut self.evidence.config.plan.conditions[index];
        let tally = &mut self.tallies[index];
        let known = condition.executable.as_ref().is_some_and(|known| known.sha256.is_some());
        if std::mem::replace(&mut tally.executable_checked, true) || known && !hooks_may_build(condition) {
            return Ok(());
        }
        let now = describe(path.into());
        if tally.measured > 0 && condition.executable.as_ref().is_some_and(|then| then.sha256 != now.sha256) {
            return Err(Error::Refused(format!(
                "cannot resume: the hooks built a different executable {}",
                now.path
            )));
        }
        condition.executable = Some(now);
        self.unsaved = true;
        Ok(())
    }

    /// A rebuild in another terminal would otherwise mix two programs' times.
    pub(super) fn check_executables_unchanged(&mut self) {
        let started = std::time::SystemTime::now() - self.began.elapsed();
        let touched = |executable: &Executable| {
            use std::os::unix::fs::MetadataExt;
            let changed =
                std::fs::metadata(executable.path.as_path()).map(|file| file.ctime().unsigned_abs());
            !changed.is_ok_and(|changed| {
                std::time::UNIX_EPOCH + std::time::Duration::from_secs(changed + 2) < started
            })
        };
        let plan = self.plan();
        if !plan.conditions.iter().flat_map(|condition| &condition.executable).any(touched) {
            return;
        }
        let changed = changed_executables(plan).into_iter();
        let sentence =
            |path| format!("{path} changed while it was being measured, so its times may mix two programs.");
        self.session().hook_failures.extend(changed.map(sentence));
    }
}
