//! One thing measured, with every placeholder filled in.

use super::{OsText, Placement, Role, is_default, short_hash};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[serde_with::serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    /// Unique within its plan. It is the user's text.
    pub name: String,
    /// The command as the user would type it.
    pub command: String,
    /// The name (or else the command) before placeholders were filled in, which the points of one
    /// sweep share. Unique to each command that the user gave.
    pub template: String,
    /// In the order in which they were declared.
    #[serde_as(as = "serde_with::Map<_, _>")]
    pub parameters: Vec<(String, String)>,
    pub case: Option<String>,
    /// What is executed, the shell included where there is one.
    pub argv: Vec<OsText>,
    pub through_shell: bool,
    pub env: BTreeMap<String, String>,
    /// Where it and its hooks start, if not in the plan's directory.
    pub directory: Option<OsText>,
    /// The commit that `--revisions` checked out there, with `+` for the working tree on top of it.
    pub commit: Option<String>,
    pub input: Option<OsText>,
    /// Where launches read the input, if `input` itself could be read only once.
    #[serde(skip)]
    pub input_copy: Option<PathBuf>,
    pub output: Output,
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Hooks,
    /// From a parameter named `workers`, where the plan places workers: the CPUs that it gets.
    pub workers: Option<usize>,
    pub placement: Option<Placement>,
    pub expected_digest: Option<String>,
    /// What `argv[0]` turned out to be. Where hooks may build it, that is known only after them.
    pub executable: Option<Executable>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Executable {
    pub path: OsText,
    /// `None` where it may not be read, or is large and the evidence is not kept.
    pub sha256: Option<String>,
}

impl Condition {
    /// An id that is the same in every campaign that measures this condition.
    pub fn id(&self) -> String {
        short_hash(self.identity_under(&self.name).as_bytes())
    }

    /// What two campaigns' rows are matched on: name, parameters in any order, and case. A name lists
    /// only the parameters that varied in its campaign, so that list is left out.
    pub fn identity(&self) -> String {
        let is_own = |pair: &str| {
            pair.split_once('=').is_some_and(|(name, value)| self.parameter(name) == Some(value))
        };
        let unlisted = self.name.match_indices(" (").find_map(|(at, _)| {
            let (list, rest) = self.name[at + 2..].split_once(')')?;
            list.split(", ").all(is_own).then(|| [&self.name[..at], rest].concat())
        });
        self.identity_under(unlisted.as_ref().unwrap_or(&self.name))
    }

    fn identity_under(&self, name: &str) -> String {
        let parameters: BTreeMap<_, _> = self.parameters.iter().cloned().collect();
        serde_json::json!([name, parameters, self.case]).to_string()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The value of its first parameter that has this role.
    pub fn value_for(&self, role: Role) -> Option<&str> {
        role.names().find_map(|name| self.parameter(name))
    }

    /// How many workers it was given, whether or not the plan pinned them.
    pub fn worker_count(&self) -> Option<usize> {
        let stated = || numeric(self.value_for(Role::WORKERS)?).filter(|it| *it >= 1.0 && it.fract() == 0.0);
        self.workers.or_else(|| Some(stated()? as usize))
    }

    /// The file that each launch gets as its standard input.
    pub fn input_path(&self) -> Option<&Path> {
        self.input_copy.as_deref().or(self.input.as_ref().map(OsText::as_path))
    }

    /// Whether a hook runs before its launches, and so may create or replace its program and files.
    pub fn hook_may_build(&self) -> bool {
        self.hooks.setup.is_some() || self.hooks.prepare.is_some()
    }
}

/// Where a command's standard output goes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Output {
    /// To `/dev/zero`, which discards as cheaply as `/dev/null`. Some programs, such as GNU grep, skip
    /// their work when they find that their output is `/dev/null`.
    #[default]
    Discard,
    Null,
    Pipe,
    Inherit,
    File(OsText),
}

/// Shell commands around a condition's launches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hooks {
    pub setup: Option<String>,
    pub prepare: Option<String>,
    pub conclude: Option<String>,
    pub cleanup: Option<String>,
}

impl Hooks {
    /// Those that are set.
    pub fn scripts(&self) -> impl Iterator<Item = &String> {
        [&self.setup, &self.prepare, &self.conclude, &self.cleanup].into_iter().flatten()
    }
}

/// A parameter's value as a number: `1048576`, `0.5` or `2^20`.
pub fn numeric(value: &str) -> Option<f64> {
    let number = match value.split_once('^') {
        Some((base, power)) => base.parse::<f64>().ok()?.powi(power.parse().ok()?),
        None => value.parse().ok()?,
    };
    number.is_finite().then_some(number)
}
