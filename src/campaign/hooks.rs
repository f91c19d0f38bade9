//! Running a condition's hooks.

use super::runner::ITERATION;
use crate::launch::{self, Hook, HookRunner};
use crate::record::{Failure, Hooks, Output, Plan, PlannedLaunch};
use strum::Display;

#[derive(Clone, Copy, Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    Setup,
    Prepare,
    Conclude,
    Cleanup,
}

impl Kind {
    pub fn script(self, hooks: &Hooks) -> Option<&str> {
        match self {
            Self::Setup => hooks.setup.as_deref(),
            Self::Prepare => hooks.prepare.as_deref(),
            Self::Conclude => hooks.conclude.as_deref(),
            Self::Cleanup => hooks.cleanup.as_deref(),
        }
    }
}

/// Runs the hook of a launch's condition, and gives its failure if it has one.
pub fn run(
    runner: &HookRunner,
    plan: &Plan,
    kind: Kind,
    planned: PlannedLaunch,
) -> Result<Option<Failure>, launch::Error> {
    let condition = &plan.conditions[planned.condition];
    let Some(script) = kind.script(&condition.hooks) else { return Ok(None) };
    let iteration = matches!(kind, Kind::Prepare | Kind::Conclude).then(|| planned.iteration());
    let variables = condition.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let outcome = runner.run(&Hook {
        shell: &plan.running.shell,
        script,
        directory: condition.directory.as_ref().unwrap_or(&plan.directory).as_path(),
        env: variables.chain(iteration.as_deref().map(|value| (ITERATION, value))).collect(),
        show_output: condition.output == Output::Inherit,
        as_root: plan.running.as_root,
    })?;
    Ok(outcome
        .err()
        .map(|failure| Failure { reason: format!("--{kind} hook `{script}` {}", failure.reason), ..failure }))
}
