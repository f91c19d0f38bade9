//! Many campaigns in; each metric's trend by commit out.

use super::comparison::{Column, Pairing};
use super::estimate::{by_machine, estimate};
use super::metrics::catalogue;
use super::old_new::distinct_rows;
use super::subject::Subject;
use super::{ALPHA, Error, History, Revision, Status, Step, Trend, gather};
use crate::record::{Evidence, Judging};
use jiff::Timestamp;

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
        subjects.extend(own.into_iter().zip(rows).filter(|(_, row)| row.status == Status::Ok).map(|it| it.0));
        revision_of.resize(subjects.len(), revision);
    }
    let conditions = gather(subjects.iter().map(|subject| subject.condition.identity()).zip(0..));
    let sources = catalogue(&subjects, judging)?;
    let mut trends = Vec::new();
    for source in &sources {
        let column = Column::read(source, &subjects, judging)?;
        for (_, rows) in &conditions {
            let steps = steps(&column, rows, &revision_of);
            let (condition, metric) = (subjects[rows[0]].condition.clone(), source.info.name.clone());
            trends.extend((!steps.is_empty()).then_some(Trend { condition, metric, steps }));
        }
    }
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
