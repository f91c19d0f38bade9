//! Controls in; what applying each would change out. It changes nothing, and takes no lock.

use super::controls::{self, Intent, Refusal, Scope, shield};
use super::journal::Step;
use super::setting::Setting;
use super::threads;
use crate::record::{ControlReport, ControlState};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// What applying a control would come to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub report: ControlReport,
    pub changes: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub what: String,
    pub old: String,
    pub new: String,
}

pub(super) fn preview(scope: &Scope) -> Vec<Preview> {
    let threads = threads::all(scope.machine);
    let ids = threads.keys().copied().collect_vec();
    let preview = |name| match controls::plan(name, scope) {
        Err(Refusal(state, detail)) => {
            Preview { report: ControlReport { name, state, detail }, changes: Vec::new() }
        }
        Ok(Intent { mut steps, detail, sweep }) => {
            if let Some(sweep) = sweep.filter(|_| !shield::is_covered(name, scope)) {
                steps.extend(sweep.steps(scope, &threads, &ids));
            }
            let report = ControlReport { name, state: ControlState::Applied, detail };
            Preview { report, changes: changes(steps) }
        }
    };
    scope.in_order().map(preview).sorted_by_key(|preview| preview.report.name).collect()
}

/// Threads with the same old and new value share a line.
fn changes(steps: Vec<Step>) -> Vec<Change> {
    let keyed = steps.into_iter().filter(Step::changes).map(|Step { setting, old, new, .. }| match setting {
        Setting::Thread(attribute, _) => (attribute.to_string(), true, old, new),
        other => (other.to_string(), false, old, new),
    });
    let keyed = keyed.collect_vec();
    let counts = keyed.iter().counts();
    let change = |key @ (what, of_threads, old, new): &(String, bool, String, String)| {
        let what = match (of_threads, counts[key]) {
            (false, _) => what.clone(),
            (true, 1) => format!("{what} of 1 thread"),
            (true, count) => format!("{what} of {count} threads"),
        };
        Change { what, old: old.clone(), new: new.clone() }
    };
    keyed.iter().unique().map(change).collect()
}
