//! The files that a plan's commands read, looked at before anything is launched.

use super::{Error, cannot};
use crate::record::{Condition, OsText, Output, Plan};
use itertools::Itertools;
use std::collections::HashSet;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// Programs whose first file argument is the real program. A version may follow the name.
const INTERPRETERS: [&str; 13] =
    ["bash", "dash", "java", "julia", "lua", "node", "perl", "php", "pypy", "python", "ruby", "sh", "zsh"];

fn metadata(plan: &Plan, path: &OsText) -> std::io::Result<Metadata> {
    std::fs::metadata(plan.directory.as_path().join(path.as_path()))
}

/// Those whose files no hook may create or change.
fn unhooked(plan: &Plan) -> impl Iterator<Item = &Condition> {
    plan.conditions.iter().filter(|it| it.hooks.setup.is_none() && it.hooks.prepare.is_none())
}

/// A mistyped path should not wait for a campaign's first launch, or cost the user a file.
pub fn check(plan: &Plan) -> Result<(), Error> {
    let inputs =
        unhooked(plan).filter_map(|condition| condition.input.as_ref()).map(|path| ("--input", path));
    for (flag, path) in inputs.chain(plan.sources.iter().map(|path| ("--sources", path))) {
        metadata(plan, path).map_err(cannot(format!("read {flag} {path}")))?;
    }
    let identity =
        |path| metadata(plan, path).ok().filter(Metadata::is_file).map(|file| (file.dev(), file.ino()));
    let inputs: HashSet<_> = plan.conditions.iter().filter_map(|it| identity(it.input.as_ref()?)).collect();
    for condition in &plan.conditions {
        if let Output::File(path) = &condition.output
            && identity(path).is_some_and(|file| inputs.contains(&file))
        {
            return Err(Error::Usage(format!("--output would empty {path}, which is also an --input")));
        }
    }
    Ok(())
}

/// Each `--input` and each interpreter's script that is not yet among the sources. A resume needs
/// them unchanged as much as the executables.
pub fn implied_sources(plan: &Plan) -> Vec<OsText> {
    let is_file = |path: &&OsText| metadata(plan, path).is_ok_and(|file| file.is_file());
    let read = unhooked(plan).flat_map(|condition| condition.input.iter().chain(script(condition)));
    let new = read.unique_by(|path| path.as_bytes()).filter(|path| !plan.sources.contains(path));
    new.filter(is_file).cloned().collect()
}

fn script(condition: &Condition) -> Option<&OsText> {
    let (program, arguments) = condition.argv.split_first()?;
    let name =
        program.as_path().file_name()?.to_str()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    arguments.iter().find(|word| !word.as_bytes().starts_with(b"-")).filter(|_| INTERPRETERS.contains(&name))
}
