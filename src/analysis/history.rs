//! Many campaigns in; each metric's trend by commit out.

use super::comparison::{Column, Pairing};
use super::estimate::{by_machine, estimate};
use super::metrics::catalogue;
use super::old_new::{distinct_rows, matched};
use super::subject::Subject;
use super::{ALPHA, Error, History, Revision, Status, Step, Trend};
use crate::record::{Evidence, Judging};
use crate::stats;
use crate::stats::constants::{FALSE_STEPS, FEWEST_CHANGES};
use itertools::Itertools;
use jiff::Timestamp;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

/// Campaigns are ordered by the date of their commit, or else their own. If any has neither, they
/// stay in the order given.
pub fn history(campaigns: &[(String, Evidence)], judging: &Judging) -> Result<History, Error> {
    let mut dated: Vec<_> = campaigns.iter().map(|(source, it)| (revision(source, it), it)).collect();
    let instant = |date: &str| date.parse::<Timestamp>().ok();
    if dated.iter().all(|(revision, _)| instant(&revision.date).is_some()) {
        dated.sort_by_key(|(revision, it)| {
            (instant(&revision.date), it.sessions.first().and_then(|it| instant(&it.started)))
        });
    }
    let (mut subjects, mut revision_of) = (Vec::new(), Vec::new());
    for (revision, (_, evidence)) in dated.iter().enumerate() {
        let mut own = Subject::all(evidence)?;
        let rows = distinct_rows(evidence, &mut own)?;
        for (subject, _) in own.iter_mut().zip(rows).filter(|(_, row)| row.status != Status::Ok) {
            subject.measured.clear();
        }
        subjects.extend(own);
        revision_of.resize(subjects.len(), revision);
    }
    let conditions = matched(&subjects, &revision_of);
    let sources = catalogue(&subjects, judging)?;
    let mut trends = Vec::new();
    for source in &sources {
        let mut column = Column::read(source, &subjects, judging)?;
        let assumed = if source.drifts() { column.drift } else { 0.0 };
        for rows in &conditions {
            let can_estimate = source.drifts() && judging.drift.is_none();
            let estimated =
                can_estimate.then(|| estimate_drift(&steps(&column, rows, &revision_of))).flatten();
            column.drift = estimated.unwrap_or(assumed);
            trends.push(Trend {
                condition: subjects[rows[rows.len() - 1]].condition.clone(),
                metric: source.info.name.clone(),
                steps: steps(&column, rows, &revision_of),
                drift: column.drift,
                drift_is_estimated: estimated.is_some(),
            });
        }
    }
    trends.retain(|trend| !trend.steps.is_empty());
    Ok(History {
        revisions: dated.into_iter().map(|(revision, _)| revision).collect(),
        metrics: sources.into_iter().map(|source| source.info).collect(),
        trends,
    })
}

fn steps(column: &Column, rows: &[usize], revision_of: &[usize]) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut previous: Option<(usize, &str)> = None;
    for &row in rows {
        let machines = by_machine(&column.subjects[row], &column.readings[row]);
        let Some((machine, readings)) = machines.first() else { continue };
        let estimate = estimate("", readings);
        let before = previous.replace((row, machine)).filter(|(_, before)| before == machine);
        let change = before.and_then(|(before, _)| column.change([before, row], Pairing::Unpaired, ALPHA));
        steps.push(Step {
            revision: revision_of[row],
            median: estimate.median,
            interval: estimate.interval,
            change,
        });
    }
    steps
}

/// Estimates how far a result moves from one run to the next when its code has not changed.
///
/// Most commits leave most benchmarks alone, so the median size of the changes gives their standard
/// deviation, and the few real ones hardly move it. Student's t allows for the median being of few
/// changes. Changes that all go one way are a trend, and say nothing about drift.
fn estimate_drift(steps: &[Step]) -> Option<f64> {
    let changes = steps.iter().filter_map(|step| Some(step.change?.ratio.ln())).filter(|it| it.is_finite());
    let changes = changes.collect_vec();
    let one_way = changes.iter().all(|&change| change > 0.0) || changes.iter().all(|&change| change < 0.0);
    if changes.len() < FEWEST_CHANGES || one_way {
        return None;
    }
    let deviation = stats::median(changes.iter().map(|it| it.abs())) / Normal::standard().inverse_cdf(0.75);
    let reach = StudentsT::new(0.0, 1.0, changes.len() as f64).ok()?.inverse_cdf(1.0 - FALSE_STEPS / 2.0);
    Some((reach * deviation).exp_m1())
}

fn revision(source: &str, evidence: &Evidence) -> Revision {
    let git = evidence.environment.as_ref().and_then(|environment| environment.git.as_ref());
    let session = evidence.sessions.first().cloned().unwrap_or_default();
    Revision {
        label: git
            .map_or(source.into(), |git| format!("{:.8}{}", git.commit, if git.dirty { "+" } else { "" })),
        source: source.into(),
        commit: git.map(|git| git.commit.clone()),
        date: git.map_or(session.started, |git| git.date.clone()),
        machine: session.machine_fingerprint,
    }
}
