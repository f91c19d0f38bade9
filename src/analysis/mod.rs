//! Evidence in, a [`Report`] out: estimates, verdicts and caveats. Pure, and the same evidence
//! always gives the same report.
//!
//! In order: `subject` sorts launches by condition, `correctness` decides which conditions are
//! valid, and `metrics` reads one value from each launch. `estimate` and `warnings` describe each row.
//! `comparison` holds it against its baseline, with an interval from `measure`, a mean cost from
//! `rare_costs` and a verdict from `rule`. `predecessor` and `daemons` withhold a verdict that the
//! order spoiled, and `gate`, `geomean`, `sweep` and `matrix` look across rows. `judge` runs those
//! steps for a report, and `standing` runs some of them between blocks, for the scheduler.

mod blocks;
mod campaign;
mod caveat;
mod change;
mod comparison;
mod correctness;
mod daemons;
mod estimate;
mod gate;
mod geomean;
mod history;
mod interference;
mod judge;
mod level;
mod matrix;
mod measure;
mod metrics;
mod old_new;
mod predecessor;
mod rare_costs;
mod report;
mod rule;
mod standing;
mod subject;
mod sweep;
mod tables;
mod warnings;

pub use caveat::*;
pub use change::*;
pub use correctness::{digests, digests_agree};
pub use history::history;
pub use judge::analyze;
pub use level::{fewest_blocks, next_look};
pub use old_new::compare;
pub use report::*;
pub use standing::{Standing, standings};
pub use tables::*;

use crate::record::gather;
use crate::stats::constants::{ALPHA, ROUNDING};

#[cfg(test)]
pub(crate) mod fixture;
#[cfg(test)]
mod tests;

/// Evidence that cannot be judged.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot judge {name:?}: its {metric} is {value:?} in one launch, which no measurement gives. Measure it again"
    )]
    Invalid { name: String, metric: String, value: f64 },
    #[error(
        "cannot judge the evidence: launch {launch} is of condition {condition}, which its plan does not have"
    )]
    UnknownCondition { launch: usize, condition: usize },
    #[error("cannot show or gate the metric {name:?}: no launch has it. Choose from {}", known.join(", "))]
    UnknownMetric { name: String, known: Vec<String> },
    #[error("cannot match rows: {name:?} appears twice on one side. Give each benchmark its own name")]
    Duplicate { name: String },
    #[error(
        "cannot write the digests: {name:?} gives another than an earlier command with the same parameters. Tell their problems apart with a parameter, as in -L size"
    )]
    TwoDigests { name: String },
}
