//! What applying each control would change. It changes nothing, and takes no lock.

use super::controls::Scope;
use super::setting::{Setting, Step};
use super::threads::Threads;
use crate::record::{ControlReport, ControlState};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// What applying a control would come to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub report: ControlReport,
    /// A line for each change, with the old and the new value.
    pub changes: Vec<String>,
}

pub(super) fn preview(scope: &Scope) -> Vec<Preview> {
    let preview = |(name, plan)| match scope.plan(plan) {
        Err(refusal) => Preview { report: refusal.report(name), changes: Vec::new() },
        Ok(intent) => {
            let swept = intent.sweep_newcomers(scope, &mut Threads::new(), false);
            let report = ControlReport { name, state: ControlState::Applied, detail: intent.detail };
            Preview { report, changes: changes([intent.steps, swept].concat()) }
        }
    };
    scope.machine_wide().into_iter().map(preview).sorted_by_key(|preview| preview.report.name).collect()
}

/// Threads with the same old and new value share a line.
fn changes(steps: Vec<Step>) -> Vec<String> {
    let counts = steps.iter().counts_by(|step| (&step.old, &step.new));
    let change = |Step { setting, old, new, .. }: &Step| {
        let what = match (setting, counts[&(old, new)]) {
            (Setting::Thread(attribute, _), 1) => format!("{attribute} of 1 thread"),
            (Setting::Thread(attribute, _), count) => format!("{attribute} of {count} threads"),
            _ => setting.to_string(),
        };
        format!("{what}: {old} -> {new}")
    };
    steps.iter().filter(|step| step.changes()).map(change).unique().collect()
}
