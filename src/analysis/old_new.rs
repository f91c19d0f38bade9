//! Two campaigns in; a [`Report`] of the new one against the old out. Their launches are unpaired.

use super::campaign::campaign;
use super::comparison::Pairing;
use super::judge::{conclude, fill};
use super::metrics::catalogue;
use super::subject::Subject;
use super::{Campaign, Difference, Error, Report, Row, RowGroup, correctness, gather};
use crate::record::{Better, ControlState, Evidence, Facts, Judging};
use itertools::Itertools;

/// Rows are matched on their whole identity.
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
    for (_, rows) in gather(report.rows.iter().map(|row| row.condition.identity()).zip(0..)) {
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
        let label = report.rows[rows[0]].condition.name.clone();
        report.groups.push(RowGroup { label, baseline: (rows.len() == 2).then_some(rows[0]), rows });
    }
    let sources = catalogue(&subjects, judging)?;
    // A count of faults can be zero, but a rate or a count of instructions that is zero was never measured.
    for source in sources.iter().filter(|source| source.info.shown) {
        if source.info.better == Better::Higher
            || matches!(source.info.name.as_str(), "instructions" | "cpu_cycles")
        {
            for subject in &subjects {
                if source.read(subject)?.iter().any(|reading| reading.value == 0.0) {
                    return Err(source.invalid(subject, 0.0));
                }
            }
        }
    }
    fill(&mut report, &subjects, &sources, Pairing::Unpaired)?;
    report.differences = differences(&report);
    Ok(conclude(report))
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
    let (old, mut new) = (facts(&report.campaigns[0]), facts(&report.campaigns[1]));
    let differing = |(name, old): (String, String)| {
        new.remove(&name).filter(|new| *new != old).map(|new| Difference { name, old, new })
    };
    old.into_iter().filter_map(differing).collect()
}

fn facts(campaign: &Campaign) -> Facts {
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
        for condition in &plan.conditions {
            let settings = serde_json::json!({
                "shell": condition.through_shell,
                "env": condition.env,
                "input": condition.input,
                "output": condition.output,
                "prepare": condition.hooks.prepare,
            });
            for (setting, value) in settings.as_object().into_iter().flatten() {
                state(&format!("{setting} of '{}'", condition.name), value.to_string());
            }
        }
    }
    facts
}
