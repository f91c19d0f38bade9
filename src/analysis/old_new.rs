//! Two campaigns in; a [`Report`] of the new one against the old out. Their launches are unpaired.

use super::campaign::campaign;
use super::comparison::Pairing;
use super::judge::{conclude, fill};
use super::metrics::{Source, catalogue};
use super::subject::Subject;
use super::{Difference, Error, Report, Row, RowGroup, Status, correctness, gather};
use crate::record::{Better, Condition, ControlState, Evidence, Facts, Failure, Judging};
use itertools::Itertools;

pub fn compare(old: &Evidence, new: &Evidence, judging: &Judging) -> Result<Report, Error> {
    let mut report = Report { judging: judging.clone(), ..Report::default() };
    let mut subjects = Vec::new();
    for (side, (label, evidence)) in [("old", old), ("new", new)].into_iter().enumerate() {
        let mut own = Subject::all(evidence)?;
        report.campaigns.push(campaign(evidence, &own));
        let rows = distinct_rows(evidence, &mut own)?;
        report.rows.extend(rows.into_iter().map(|row| Row { campaign: side, label: label.into(), ..row }));
        subjects.extend(own);
    }
    let sides = report.rows.iter().map(|row| row.campaign).collect_vec();
    for rows in matched(&subjects, &sides) {
        for &row in &rows {
            let row: &mut Row = &mut report.rows[row];
            row.group = report.groups.len();
        }
        if let [old, new] = rows[..]
            && let Some((before, after)) =
                report.rows[old].digest.as_ref().zip(report.rows[new].digest.as_ref())
            && before != after
        {
            let reason = format!("gave digest {after}, but {before} in the old results");
            correctness::reject(&mut report.rows[new], &mut subjects[new], reason);
        }
        report.unmatched.extend((rows.len() == 1).then_some(rows[0]));
        let label = rows.iter().map(|&row| &report.rows[row].condition.name).dedup().join(" → ");
        report.groups.push(RowGroup { label, baseline: (rows.len() == 2).then_some(rows[0]), rows });
    }
    let sources = catalogue(&subjects, judging)?;
    for source in sources.iter().filter(|source| source.info.shown) {
        set_aside_zeros(source, &mut report.rows, &mut subjects)?;
    }
    fill(&mut report, &subjects, &sources, Pairing::Unpaired)?;
    report.differences = differences(&report);
    Ok(conclude(report))
}

/// Groups the rows that stand for one benchmark. `campaigns` gives the campaign of each row.
///
/// Rows are matched on name, parameters and case. A name does not count where each campaign has only
/// one command, as when `./old` is held against `./new`. Campaigns of one row each always match.
pub(super) fn matched(subjects: &[Subject], campaigns: &[usize]) -> Vec<Vec<usize>> {
    let commands = campaigns.iter().zip(subjects).map(|(at, subject)| (at, &subject.condition.template));
    let one_command = commands.unique().map(|(campaign, _)| campaign).all_unique();
    let keys = |key: fn(&Condition) -> String| subjects.iter().map(move |subject| key(subject.condition));
    let unnamed = |condition: &Condition| Condition { name: String::new(), ..condition.clone() }.identity();
    let key = if campaigns.iter().all_unique() {
        |_: &Condition| String::new()
    } else if one_command && campaigns.iter().zip(keys(unnamed)).all_unique() {
        unnamed
    } else {
        Condition::identity
    };
    gather(keys(key).zip(0..)).into_values().collect()
}

/// A count of faults can be zero, but a rate or a count of instructions that is zero was never
/// measured. Other tools round a low rate down to zero, so their rows are only set aside.
fn set_aside_zeros(source: &Source, rows: &mut [Row], subjects: &mut [Subject]) -> Result<(), Error> {
    let name = source.info.name.as_str();
    if source.info.better != Better::Higher && !matches!(name, "instructions" | "cpu_cycles") {
        return Ok(());
    }
    for (row, subject) in rows.iter_mut().zip(subjects) {
        if source.read(subject)?.iter().any(|reading| reading.value == 0.0) {
            if !subject.imported {
                return Err(source.invalid(subject, 0.0));
            }
            subject.measured.clear();
            row.status = Status::SetAside;
            row.failure = Some(Failure { reason: format!("has a {name} of 0"), ..Failure::default() });
        }
    }
    Ok(())
}

/// A campaign's rows, which must differ in identity to be matched with another's.
pub(super) fn distinct_rows(evidence: &Evidence, subjects: &mut [Subject]) -> Result<Vec<Row>, Error> {
    let plan = &evidence.config.plan;
    match plan.conditions.iter().duplicates_by(|condition| condition.identity()).next() {
        Some(twice) => Err(Error::Duplicate { name: twice.name.clone() }),
        None => Ok(correctness::rows(plan, subjects)),
    }
}

/// The facts that both sides state, and state differently.
fn differences(report: &Report) -> Vec<Difference> {
    let (old, mut new) = (facts(report, 0), facts(report, 1));
    let differing = |(name, old): (String, String)| {
        new.remove(&name).filter(|new| *new != old).map(|new| Difference { name, old, new })
    };
    old.into_iter().filter_map(differing).collect()
}

fn facts(report: &Report, side: usize) -> Facts {
    let campaign = &report.campaigns[side];
    let (config, plan) = (&campaign.config, &campaign.config.plan);
    let mut facts = Facts::new();
    if let Some(environment) = &campaign.environment {
        // The program and its sources are what is being compared.
        let compared = |name: &str| name.starts_with("executable ") || name.starts_with("source ");
        facts.extend(environment.machine.clone());
        facts.extend(environment.software.clone().into_iter().filter(|(name, _)| !compared(name)));
    }
    let mut state = |name: &str, value: String| facts.insert(name.into(), value);
    state("measured by", config.imported_from.clone().unwrap_or("benchdrive".into()));
    if campaign.machines.iter().any(|machine| !machine.is_empty()) {
        state("machine", campaign.machines.join(", "));
    }
    if config.imported_from.is_none() {
        let applied = campaign.controls.iter().filter(|control| control.state == ControlState::Applied);
        let or_none = |text: String| if text.is_empty() { "none".into() } else { text };
        let cpus = config.schedule.as_ref().and_then(|schedule| schedule.cpus.as_ref());
        state("preset", plan.preset.clone());
        state("controls", or_none(applied.map(|control| control.name).join(", ")));
        state("pinned CPUs", or_none(cpus.map(|cpus| cpus.len().to_string()).unwrap_or_default()));
        state("warm-ups", plan.warmups.to_string());
        state("lockstep", if campaign.lockstep { "yes" } else { "no" }.into());
        state("counting", or_none(campaign.counting.clone().unwrap_or_default()));
        for Row { condition, group, .. } in report.rows.iter().filter(|row| row.campaign == side) {
            let settings = serde_json::json!({
                "shell": condition.through_shell,
                "env": condition.env,
                "input": condition.input,
                "output": condition.output,
                "prepare": condition.hooks.prepare,
            });
            for (setting, value) in settings.as_object().into_iter().flatten() {
                state(&format!("{setting} of '{}'", report.groups[*group].label), value.to_string());
            }
        }
    }
    facts
}
