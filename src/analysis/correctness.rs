//! Each condition's launches in; whether it ran, and whether it gave the right result, out.

use super::subject::Subject;
use super::{Error, Row, Status, gather};
use crate::record::{Axis, Evidence, Failure, Launch, Outcome, Plan};
use itertools::Itertools;
use std::collections::BTreeMap;

/// Whether no digest so far contradicts another, or an expected one.
pub fn digests_agree(plan: &Plan, launches: &[Launch]) -> bool {
    Subject::of_plan(plan, launches)
        .is_ok_and(|subjects| mismatches(plan, &subjects).iter().all(Option::is_none))
}

/// The digest of each dataset, from the conditions that passed every check.
pub fn digests(evidence: &Evidence) -> Result<BTreeMap<String, String>, Error> {
    let plan = &evidence.config.plan;
    let mut digests = BTreeMap::new();
    for row in rows(plan, &mut Subject::all(evidence)?).into_iter().filter(|row| row.status == Status::Ok) {
        let Some(digest) = row.digest else { continue };
        if *digests.entry(plan.dataset(&row.condition)).or_insert(digest.clone()) != digest {
            return Err(Error::TwoDigests { name: row.condition.name });
        }
    }
    Ok(digests)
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
            Outcome::SetAside(failure) => Some((Status::SetAside, Failure::clone(failure))),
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
    let standing = (0..subjects.len()).filter(|&at| reasons[at].is_none() && !plan.checks.unlike_results);
    let digests = standing.filter_map(|at| Some((given(&subjects[at]).next()?, at)));
    let by_command = matches!(plan.axis, Axis::All | Axis::Command);
    let problem = |at: usize| {
        let condition = subjects[at].condition;
        (plan.dataset(condition), (!by_command).then_some(&condition.template))
    };
    for (_, peers) in gather(digests.map(|(digest, at)| (problem(at), (digest, at)))) {
        // Commands typed out in full have no parameters to tell their datasets apart, but one
        // program that states different amounts of work was plainly given different problems.
        let one_program = peers.iter().map(|&(_, at)| subjects[at].condition.argv.first()).all_equal();
        let amount = |at: usize| {
            let work = subjects[at].kernel_runs().find_map(|run| run.work.as_ref());
            work.filter(|_| by_command && one_program).map(|work| work.amount.to_bits())
        };
        for (_, peers) in gather(peers.into_iter().map(|peer| (amount(peer.1), peer))) {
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
    let camps = Vec::from_iter(gather(peers));
    let vouched = |camp: &[usize]| camp.iter().any(|&at| subjects[at].condition.expected_digest.is_some());
    let any_vouched = camps.iter().any(|(_, camp)| vouched(camp));
    let trusted = |camp: &[usize]| if any_vouched { vouched(camp) } else { 2 * camp.len() > total };
    let mut wrong = Vec::new();
    for (digest, camp) in camps.iter().filter(|(_, camp)| !trusted(camp)) {
        let others = camps.iter().rev().filter(|(other, _)| other != digest);
        if let Some((other, rivals)) = others.max_by_key(|(_, rivals)| (trusted(rivals), rivals.len())) {
            let name = &subjects[rivals[0]].condition.name;
            let reason = match subjects[camp[0]].kernel_runs().next() {
                Some(_) => {
                    format!("gave digest {digest}, but '{name}' gave {other} (--unlike-results allows that)")
                }
                None => {
                    format!("printed other output than '{name}': its digest is {digest:.16}, not {other:.16}")
                }
            };
            wrong.extend(camp.iter().map(|&at| (at, reason.clone())));
        }
    }
    wrong
}
