//! The judging settings onto a plan, whether it is new or was read back from evidence.

use super::Error;
use super::settings::{JudgingSettings, Settings, SortName};
use crate::record::{Axis, Metric, Plan, Role, ShownMetric, Sort, TIME};
use itertools::Itertools;

/// [`judge`] for a new plan, whose budget and `--valgrind` set the defaults.
pub fn judge_new(plan: &mut Plan, settings: &Settings) -> Result<(), Error> {
    let instructions = Metric::Instructions.name();
    if let Some(budget) = settings.counting.budget {
        plan.judging.margin = budget.blocks_and_margin().1;
    }
    if plan.running.valgrind {
        plan.judging.metrics = vec![ShownMetric { name: instructions.into(), unit: None }];
    }
    judge(plan, &settings.judging)?;
    if plan.running.valgrind && plan.judging.metric_names().any(|name| name != instructions) {
        return Err(Error(
            "--valgrind measures only instructions; other metrics need a run of their own".into(),
        ));
    }
    Ok(())
}

/// Replaces what `settings` gives, and keeps the rest.
pub fn judge(plan: &mut Plan, settings: &JudgingSettings) -> Result<(), Error> {
    let judging = &mut plan.judging;
    if let Some(metrics) = &settings.metrics {
        judging.metrics = metrics.shown.clone();
    }
    for shown in &mut judging.metrics {
        if shown.name == TIME || Metric::named(&shown.name).is_some_and(|metric| metric.unit() == "s") {
            shown.unit = settings.time_unit.clone().or(shown.unit.take());
        }
    }
    judging.margin = settings.margin.unwrap_or(judging.margin);
    judging.drift = settings.drift.or(judging.drift);
    if !settings.fail_above.is_empty() {
        let headline = &judging.metrics[0].name;
        let gates = settings.fail_above.iter();
        judging.fail_above =
            gates.map(|gate| (gate.metric.as_ref().unwrap_or(headline).clone(), gate.threshold)).collect();
    }
    judging.fail_inconclusive |= settings.fail_inconclusive;
    if judging.fail_inconclusive && judging.fail_above.is_empty() {
        return Err(Error("--fail-inconclusive needs a threshold: add --fail-above".into()));
    }
    if let Some(sort) = settings.sort {
        judging.sort = if sort == SortName::MeanTime { Sort::Time } else { Sort::Command };
    }
    if let Some(name) = &settings.axis {
        plan.axis = axis(plan, name)?;
        plan.rival_numbers = Role::of(name) != Role::Problem;
    }
    if let Some(name) = &settings.baseline {
        plan.baseline = Some(known(plan, "--baseline", name)?);
    }
    if let Some(name) = &settings.single_thread_reference {
        plan.judging.single_thread_reference = Some(known(plan, "--single-thread-reference", name)?);
    }
    Ok(())
}

fn axis(plan: &Plan, name: &str) -> Result<Axis, Error> {
    let parameters =
        || plan.conditions.iter().flat_map(|condition| &condition.parameters).map(|(name, _)| name.as_str());
    match name {
        _ if parameters().contains(&name) => Ok(Axis::Parameter(name.into())),
        "command" => Ok(Axis::Command),
        "case" => Ok(Axis::Case),
        "all" => Ok(Axis::All),
        "none" => Ok(Axis::None),
        _ => {
            let choices = parameters().unique().chain(["command", "case", "all", "none"]).join(", ");
            Err(Error(format!("--axis {name} is not one of {choices}")))
        }
    }
}

/// `name`, if a condition has it as its name or its value on the axis.
fn known(plan: &Plan, flag: &str, name: &str) -> Result<String, Error> {
    let names = || plan.conditions.iter().flat_map(|condition| [plan.axis_value(condition), &condition.name]);
    let cases_unknown =
        plan.axis == Axis::Case && plan.conditions.iter().all(|condition| condition.case.is_none());
    if names().contains(&name) || cases_unknown {
        return Ok(name.into());
    }
    Err(Error(format!(
        "{flag} {name:?} names no condition; the nearest is {:?}",
        super::nearest(name, names())
    )))
}
