//! `--samples-from-output`: one launch's standard output to a record for each case that it printed.

use crate::campaign::{Finished, Listing, Results};
use crate::import;
use crate::record::{Launch, Outcome, Plan};
use crate::schedule::{Scheduler, families};
use itertools::Itertools;

/// Lists the cases of each command that has printed them for the first time.
pub fn add_listings(plan: &Plan, results: &mut Results) {
    for Finished { launch, output } in results.finished.iter().filter(|_| plan.running.samples_from_output) {
        if launch.outcome == Outcome::Ok
            && plan.conditions[launch.condition].case.is_none()
            && let Ok(printed) = import::from_output(output)
            && !printed.is_empty()
        {
            // The command is launched for as long as its first case has results, so that must be a good one.
            let cases =
                printed.into_iter().sorted_by_key(|(_, run)| run.is_err()).map(|(case, _)| case).collect();
            results.listings.push(Listing { condition: launch.condition, cases });
        }
    }
}

/// The records of the launched command's cases, which share the time that it took.
pub fn launches(plan: &Plan, scheduler: &Scheduler, Finished { launch, output }: &Finished) -> Vec<Launch> {
    let printed = import::from_output(output);
    let mut cases =
        families(plan).into_iter().find(|family| family.contains(&launch.condition)).unwrap_or_default();
    cases.retain(|&case| case == launch.condition || !scheduler.has_failed(case));
    let record = |&condition: &usize| {
        let index = scheduler.planned(condition, launch.phase, launch.block).index;
        let own = Launch {
            condition,
            index,
            spent_seconds: launch.spent_seconds / cases.len() as f64,
            ..launch.clone()
        };
        let case = plan.conditions[condition].case.as_deref().unwrap_or_default();
        match printed.as_ref().map(|cases| cases.iter().find(|(name, _)| name == case)) {
            _ if own.outcome != Outcome::Ok => own,
            Ok(Some((_, Ok(run)))) => Launch { kernel: Some(Box::new(run.clone())), ..own },
            // Without its first case the command is launched no more, which must not go unnoticed.
            Ok(Some((_, Err(Outcome::SetAside(why))))) if condition == launch.condition => {
                own.failed(why.reason.clone())
            }
            Ok(Some((_, Err(outcome)))) => Launch { outcome: outcome.clone(), kernel: None, ..own },
            Ok(None) => own.failed(format!("printed no result for {case:?}")),
            Err(problem) => own.failed(format!("printed no samples that can be read: {problem}")),
        }
    };
    cases.iter().map(record).collect()
}
