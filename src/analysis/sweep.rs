//! Rows that differ in a numeric parameter in; their curves, and where those cross, out.

use super::comparison::Column;
use super::matrix::{describe_without, pairing, timed};
use super::{ALPHA, Crossover, Curve, Interval, Report, Row, Sweep, SweepPoint, Verdict, gather};
use crate::record::{Axis, Condition, Plan, Role, numeric};
use itertools::Itertools;

/// Past this many curves, each is held against the first only.
const ALL_PAIRS: usize = 12;

pub(super) fn sweeps(report: &Report, plan: &Plan, time: &Column) -> Vec<Sweep> {
    let parameters = plan.conditions.iter().flat_map(|condition| &condition.parameters);
    let mut sweeps = Vec::new();
    for (parameter, values) in gather(parameters.map(|(name, value)| (name.as_str(), value))) {
        if Role::of(parameter) == Role::WORKERS || values.iter().any(|value| numeric(value).is_none()) {
            continue;
        }
        let swept = timed(report).filter(|(_, row, _)| row.condition.parameter(parameter).is_some());
        let places = swept.map(|(at, row, _)| {
            let (label, curve) = place(plan, &row.condition, parameter);
            (label, (curve, at))
        });
        for (label, members) in gather(places) {
            let unit = |(_, at): &(String, usize)| {
                report.rows[*at].work.as_ref().filter(|it| it.amount > 0.0).map(|it| &it.unit)
            };
            let work_unit = members.iter().map(unit).all_equal_value().ok().flatten().cloned();
            let curve = |(label, rows): (String, Vec<usize>)| {
                let points = rows
                    .into_iter()
                    .filter_map(|at| point(at, &report.rows[at], parameter, work_unit.is_some()));
                Curve { label, points: points.sorted_by(|a, b| a.at.total_cmp(&b.at)).collect() }
            };
            let curves: Vec<Curve> = gather(members).into_iter().map(curve).collect();
            if curves.iter().any(|curve| curve.points.len() >= 3) {
                let pairs = curves.iter().array_combinations();
                let pairs = pairs.take(if curves.len() > ALL_PAIRS { curves.len() - 1 } else { usize::MAX });
                let crossovers =
                    pairs.flat_map(|[first, second]| crossovers(report, time, first, second)).collect();
                sweeps.push(Sweep { parameter: parameter.into(), label, work_unit, curves, crossovers });
            }
        }
    }
    sweeps
}

/// The label of a condition's sweep, and that of its curve.
fn place(plan: &Plan, condition: &Condition, swept: &str) -> (String, String) {
    let rival = match &plan.axis {
        Axis::Parameter(axis) if axis != swept => condition.parameter(axis),
        Axis::Case => condition.case.as_deref(),
        _ => None,
    };
    let (axis, curve) = match rival {
        Some(rival) => (&plan.axis, rival.into()),
        None => (&Axis::Command, plan.command_label(condition, |name| name == swept)),
    };
    (describe_without(plan, condition, axis, |name| name == swept), curve)
}

fn point(at: usize, row: &Row, parameter: &str, per_unit: bool) -> Option<SweepPoint> {
    let (time, text) = (row.time()?, row.condition.parameter(parameter)?);
    let amount = row.work.as_ref().filter(|_| per_unit).map_or(1.0, |work| work.amount);
    Some(SweepPoint {
        row: at,
        text: text.into(),
        at: numeric(text)?,
        value: time.median / amount,
        interval: time.interval.map(|it| Interval { low: it.low / amount, high: it.high / amount }),
    })
}

/// Two curves cross between each two neighbouring points with opposite verdicts. Points with no verdict are passed over.
fn crossovers(report: &Report, time: &Column, first: &Curve, second: &Curve) -> Vec<Crossover> {
    // The level holds for the curve as a whole, as far as the number of blocks allows.
    let strictest = 2.0 / (report.campaigns[0].launches as f64).exp2();
    let alpha = (ALPHA / first.points.len() as f64).max(strictest).min(ALPHA);
    let shared = first.points.iter().merge_join_by(&second.points, |a, b| a.at.total_cmp(&b.at));
    let decided = shared.filter_map(|points| {
        let (own, other) = points.both()?;
        let rows = [own.row, other.row];
        let change = time.change(rows, pairing(report, time, rows), alpha)?;
        matches!(change.verdict, Verdict::Faster | Verdict::Slower).then_some((own, change.ratio.ln()))
    });
    let crossing = |((from, before), (to, after)): ((&SweepPoint, f64), (&SweepPoint, f64))| {
        let (below, above) = if before > 0.0 { (first, second) } else { (second, first) };
        let share = before / (before - after);
        (before * after < 0.0).then(|| Crossover {
            faster_below: below.label.clone(),
            faster_above: above.label.clone(),
            from: from.text.clone(),
            to: to.text.clone(),
            at: if from.at > 0.0 {
                from.at * (to.at / from.at).powf(share)
            } else {
                from.at + share * (to.at - from.at)
            },
        })
    };
    decided.tuple_windows().filter_map(crossing).collect()
}
