//! Each condition's launches in; whether it ran, and whether it gave the right result, out.

use super::subject::Subject;
use super::{Row, Status, gather};
use crate::record::{Axis, Evidence, Failure, Launch, Outcome, Plan};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Whether no digest so far contradicts another, or an expected one.
pub fn digests_agree(plan: &Plan, launches: &[Launch]) -> bool {
    Subject::of_plan(plan, launches)
        .is_ok_and(|subjects| mismatches(plan, &subjects).iter().all(Option::is_none))
}

/// The digest of each dataset, from the conditions that passed every check.
pub fn digests(evidence: &Evidence) -> BTreeMap<String, String> {
    let plan = &evidence.config.plan;
    let rows = rows(plan, &mut Subject::all(evidence).unwrap_or_default());
    let valid = rows.into_iter().filter(|row| row.status == Status::Ok);
    valid.rev().filter_map(|row| Some((plan.dataset(&row.condition), row.digest?))).collect()
}

/// Each condition's row, without its figures. A condition with a wrong result loses its measured
/// launches, so that it gets none.
pub(super) fn rows(plan: &Plan, subjects: &mut [Subject]) -> Vec<Row> {
    let mismatches = mismatches(plan, subjects);
    let row = |(subject, mismatch): (&mut Subject, Option<String>)| {
        let failed = subject.launches.iter().find_map(|launch| match &launch.outcome {
            Outcome::Ok => None,
            Outcome::Failed(failure) => Some((Status::Failed, Failure::clone(failure))),
            Outcome::TimedOut(failure) => Some((Status::TimedOut, Failure::clone(failure))),
        });
        let (status, failure) = failed.unzip();
        let stated = subject.kernel_runs().last();
        let mut row = Row {
            condition: subject.condition.clone(),
            label: subject.condition.name.clone(),
            status: status.unwrap_or_default(),
            failure,
            processes: subject.measured.len(),
            kernel: subject.kernel_runs().any(|run| !run.samples_seconds.is_empty()),
            verified: subject.kernel_runs().any(|run| run.verified),
            digest: given(subject).next().map(str::to_owned),
            work: stated.and_then(|run| run.work.clone()),
            stated_parameters: stated.map(|run| run.parameters.clone()).unwrap_or_default(),
            ..Row::default()
        };
        if let Some(reason) = mismatch {
            reject(&mut row, subject, reason);
        }
        row
    };
    subjects.iter_mut().zip(mismatches).map(row).collect()
}

pub(super) fn reject(row: &mut Row, subject: &mut Subject, reason: String) {
    subject.measured.clear();
    if row.status == Status::Ok {
        row.status = Status::Failed;
        row.failure = Some(Failure { reason, stderr: String::new() });
    }
}

fn given<'a>(subject: &Subject<'a>) -> impl Iterator<Item = &'a str> {
    subject
        .launches
        .iter()
        .filter(|launch| launch.outcome == Outcome::Ok)
        .filter_map(|launch| launch.digest())
}

/// For each condition, why its result is wrong.
fn mismatches(plan: &Plan, subjects: &[Subject]) -> Vec<Option<String>> {
    let mut reasons: Vec<_> = subjects.iter().map(|subject| own_mismatch(plan, subject)).collect();
    for group in plan.groups().into_iter().filter(|_| !plan.checks.unlike_results) {
        let standing = group.members.into_iter().filter(|&member| reasons[member].is_none());
        let members: Vec<_> = standing.filter_map(|at| Some((at, given(&subjects[at]).next()?))).collect();
        // Commands typed out in full have no parameters to tell their datasets apart, but kernels
        // that state different amounts of one kind of work plainly solve different problems.
        let work = |at: usize| subjects[at].kernel_runs().find_map(|run| run.work.as_ref());
        let by_work = matches!(plan.axis, Axis::All | Axis::Command)
            && members.iter().map(|&(at, _)| work(at).map(|work| &work.unit)).all_equal();
        let problem = |at: usize| {
            (
                plan.dataset(subjects[at].condition),
                work(at).filter(|_| by_work).map(|work| work.amount.to_bits()),
            )
        };
        for (_, peers) in gather(members.iter().map(|&(at, digest)| (problem(at), (digest, at)))) {
            for (at, reason) in dissenters(subjects, peers) {
                reasons[at] = Some(reason);
            }
        }
    }
    reasons
}

fn own_mismatch(plan: &Plan, subject: &Subject) -> Option<String> {
    if !subject.launches.iter().any(|launch| launch.outcome == Outcome::Ok) {
        return None;
    }
    let digest = given(subject).next();
    if let Some((first, other)) = digest.zip(given(subject).find(|other| Some(*other) != digest)) {
        return Some(format!("gave digest {first} in one launch and {other} in another"));
    }
    let mut committed = None;
    if let Some(file) = &plan.checks.digests {
        let dataset = plan.dataset(subject.condition);
        committed = file.get(&dataset);
        if committed.is_none() {
            return Some(format!("has no entry in the digest file, where its dataset is '{dataset}'"));
        }
    }
    let expected = subject.condition.expected_digest.iter().chain(committed);
    let missed = expected.into_iter().find(|expected| Some(expected.as_str()) != digest)?;
    Some(match digest {
        Some(digest) => format!("gave digest {digest}, but {missed} is expected"),
        None => format!("gave no digest, but {missed} is expected"),
    })
}

/// Of conditions that should agree, those outside the majority. With no majority nothing says which
/// is right, so none is trusted, except one that matched its own expected digest.
fn dissenters(subjects: &[Subject], peers: Vec<(&str, usize)>) -> Vec<(usize, String)> {
    let total = peers.len();
    let camps = gather(peers);
    let vouched = |camp: &[usize]| camp.iter().any(|&at| subjects[at].condition.expected_digest.is_some());
    let any_vouched = camps.iter().any(|(_, camp)| vouched(camp));
    let trusted = |camp: &[usize]| if any_vouched { vouched(camp) } else { 2 * camp.len() > total };
    let mut wrong = Vec::new();
    for (digest, camp) in camps.iter().filter(|(_, camp)| !trusted(camp)) {
        let others = camps.iter().rev().filter(|(other, _)| other != digest);
        if let Some((other, rivals)) = others.max_by_key(|(_, rivals)| (trusted(rivals), rivals.len())) {
            let name = &subjects[rivals[0]].condition.name;
            wrong.extend(
                camp.iter().map(|&at| (at, format!("gave digest {digest}, but '{name}' gave {other}"))),
            );
        }
    }
    wrong
}
