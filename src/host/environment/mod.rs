//! Describes this machine, the executables and the sources as an [`Environment`].
//!
//! Only listed facts are collected, and each passes through [`privacy`] on its way.

pub(super) mod hardware;
mod privacy;
mod software;
#[cfg(test)]
mod tests;

use super::machine::Machine;
use super::{Error, topology};
use crate::record::{Environment, Facts, short_hash};
use privacy::Privacy;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// These are read once, so that our own controls and pinning never enter them.
fn machine_facts() -> &'static Facts {
    static FACTS: OnceLock<Facts> = OnceLock::new();
    FACTS.get_or_init(|| hardware::facts(&Machine::REAL, &topology().unwrap_or_default()))
}

fn fingerprint(facts: &Facts) -> String {
    short_hash(serde_json::json!(facts).to_string().as_bytes())
}

/// A hash of the hardware. It is read once, so call this before any control is applied.
pub fn machine_fingerprint() -> String {
    fingerprint(machine_facts())
}

/// Relative paths start at `directory`, and a source may be a folder. No executable is run.
pub fn environment(
    directory: &Path,
    executables: &[PathBuf],
    sources: &[PathBuf],
) -> Result<Environment, Error> {
    let machine = Machine::REAL;
    let privacy = Privacy::new(directory);
    let resolved = |paths: &[PathBuf]| paths.iter().map(|path| directory.join(path)).collect::<Vec<_>>();
    let executables = resolved(executables);
    // Before our own probes raise the load.
    let context = hardware::context(&machine);
    let git = || software::git(directory);
    let tools = || software::tools(directory, &executables);
    let programs = || software::executables(&executables, &privacy);
    let (mut software, git) = std::thread::scope(|threads| {
        let git = meanwhile(threads, git);
        let probes = [meanwhile(threads, tools), meanwhile(threads, programs)];
        let mut facts = software::sources(&resolved(sources), &privacy)?;
        facts.extend(probes.into_iter().flat_map(|probe| probe()));
        Ok((facts, git()))
    })?;
    software.extend(software::system(&machine));
    software.extend(software::variables());
    software.values_mut().for_each(|value| *value = privacy.text(value));
    Ok(Environment {
        suite: Default::default(),
        machine: machine_facts().clone(),
        machine_fingerprint: machine_fingerprint(),
        software_fingerprint: fingerprint(&software),
        software,
        context,
        git,
        topology: topology()?,
    })
}

/// Starts work on another thread, and gives the function that waits for its result. Where no thread
/// can be had, that function does the work.
fn meanwhile<'scope, T: Send + 'scope>(
    threads: &'scope std::thread::Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + Copy + 'scope,
) -> Box<dyn FnOnce() -> T + 'scope> {
    match std::thread::Builder::new().spawn_scoped(threads, work) {
        Ok(thread) => Box::new(|| thread.join().expect("probes do not panic")),
        Err(_) => Box::new(work),
    }
}

/// Those of the named facts that have a value.
fn known<const N: usize>(facts: [(&str, String); N]) -> Facts {
    facts
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}
