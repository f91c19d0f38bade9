//! Judged rows in; the analyses across a matrix of backends, datasets, workers and placements out.

use super::comparison::{Column, Pairing};
use super::{
    ALPHA, Best, Contrast, Estimate, Matrix, Rate, Report, Row, Scaling, ScalingPoint, Status, Throughput,
    VarianceSplit, Verdict, gather,
};
use crate::record::{Axis, Better, Condition, Placement, Plan, Role};
use itertools::Itertools;

/// The analyses that are always of time, sweeps aside.
pub(super) fn of_time(report: &Report, plan: &Plan, time: &Column) -> Matrix {
    Matrix {
        scaling: scaling(report, plan, time),
        throughput: throughput(report, plan),
        single_thread: single_thread(report, plan, time),
        placement: placement(report, plan, time),
        variance: timed(report).filter_map(|(at, _, time)| variance(at, time)).collect(),
        ..Matrix::default()
    }
}

/// The valid rows that have a time.
pub(super) fn timed(report: &Report) -> impl Iterator<Item = (usize, &Row, &Estimate)> {
    let valid = report.rows.iter().enumerate().filter(|(_, row)| row.status == Status::Ok);
    valid.filter_map(|(at, row)| Some((at, row, row.time()?)))
}

/// A condition's command (if there are several), parameters and case, less what lies on `axis`
/// and the parameters that are `omitted`.
pub(super) fn describe_without(
    plan: &Plan,
    condition: &Condition,
    axis: &Axis,
    omitted: impl Fn(&str) -> bool,
) -> String {
    let ends = [plan.conditions.first(), plan.conditions.get(1), plan.conditions.last()];
    let several = ends.into_iter().flatten().any(|other| other.template != condition.template);
    let open = |name: &str| omitted(name) || axis.is_parameter(name);
    let command = (several && *axis != Axis::Command).then(|| plan.label_over(condition, open));
    let in_command_label = |name: &str| *axis == Axis::Command && plan.varies_within_groups(name);
    let kept = condition.parameters.iter().filter(|(name, _)| !open(name) && !in_command_label(name));
    let case = condition.case.clone().filter(|_| *axis != Axis::Case);
    command.into_iter().chain(kept.map(|(name, value)| format!("{name}={value}"))).chain(case).join(" ")
}

/// A dataset's name, with the parameters filled in where it begins with its command.
fn dataset_label(plan: &Plan, condition: &Condition) -> String {
    let dataset = plan.dataset(condition);
    let is_open = |name: &str| plan.axis.is_parameter(name) || matches!(Role::of(name), Role::Resource(_));
    match dataset.strip_prefix(&condition.template) {
        Some(rest) => plan.label_over(condition, is_open) + rest,
        None => dataset,
    }
}

/// What a condition solves, and the resources that it does so with.
fn dataset_and_resources(plan: &Plan, condition: &Condition) -> String {
    let resources = Role::WORKERS.names().chain(Role::PLACEMENT.names());
    let resources = resources.filter_map(|name| Some(format!("{name}={}", condition.parameter(name)?)));
    let dataset = Some(dataset_label(plan, condition)).filter(|dataset| !dataset.is_empty());
    dataset.into_iter().chain(resources).join(" ")
}

/// How two rows' launches pair up. Only rows of one group are sure to share their blocks.
pub(super) fn pairing(report: &Report, column: &Column, rows: [usize; 2]) -> Pairing {
    column.pairing(rows, report.rows[rows[0]].group == report.rows[rows[1]].group)
}

fn contrast(report: &Report, column: &Column, label: &str, rows: [usize; 2]) -> Option<Contrast> {
    let pairing = pairing(report, column, rows);
    let change = column.change(rows, pairing, ALPHA)?;
    Some(Contrast {
        label: label.into(),
        baseline: rows[0],
        candidate: rows[1],
        paired: pairing != Pairing::Unpaired,
        change,
    })
}

pub(super) fn best(report: &Report, plan: &Plan, headline: &Column) -> Vec<Best> {
    let metric = report.headline();
    let sign = if metric.better == Better::Lower { 1.0 } else { -1.0 };
    let name = |at: usize| &report.rows[at].condition.name;
    let cost = |at: usize| {
        let row = Some(&report.rows[at]).filter(|row| row.status == Status::Ok)?;
        Some((at, sign * row.estimate(&metric.name)?.median))
    };
    let pick = |(dataset, rows): (String, Vec<usize>)| {
        let valid = rows.into_iter().filter_map(cost);
        let mut ranked =
            valid.sorted_by(|a, b| a.1.total_cmp(&b.1).then(name(a.0).cmp(name(b.0)))).map(|it| it.0);
        let row = ranked.next();
        let withheld = |at: usize| {
            report.comparison(at, &metric.name).is_some_and(|it| it.caveats.iter().any(|it| it.is_grave()))
        };
        // The table's own verdict is at a stricter level than a contrast's.
        let left_open = |baseline: usize, candidate: usize| {
            let comparison = report.comparison(candidate, &metric.name);
            comparison.is_some_and(|it| it.baseline == baseline && it.verdict == Verdict::Inconclusive)
        };
        let beaten = |best: usize, other: usize| {
            !left_open(best, other)
                && !left_open(other, best)
                && !withheld(best)
                && !withheld(other)
                && contrast(report, headline, "", [best, other])
                    .is_some_and(|it| it.change.verdict == Verdict::Slower)
        };
        Best {
            dataset,
            row,
            tied: ranked.filter(|&other| row.is_some_and(|best| !beaten(best, other))).collect(),
        }
    };
    let contests = report.groups.iter().flat_map(|group| {
        gather(group.rows.iter().map(|&at| (dataset_and_resources(plan, &plan.conditions[at]), at)))
    });
    contests.filter(|(_, rows)| rows.len() > 1 && !report.campaigns[0].validate_only).map(pick).collect()
}

fn scaling(report: &Report, plan: &Plan, time: &Column) -> Vec<Scaling> {
    let placed = timed(report).filter_map(|(at, row, time)| {
        let workers = row.condition.worker_count()?;
        Some((
            describe_without(plan, &row.condition, &Axis::None, |name| Role::of(name) == Role::WORKERS),
            (workers, at, time.median),
        ))
    });
    let curve = |(label, mut rows): (String, Vec<(usize, usize, f64)>)| {
        rows.sort_by_key(|(workers, ..)| *workers);
        let (fewest, reference, _) = rows[0];
        let point = |(workers, row, seconds): (usize, usize, f64)| {
            let (speedup, interval) = match row == reference {
                true => (1.0, None),
                false => contrast(report, time, "", [row, reference])
                    .map(|it| (it.change.ratio, it.change.interval))?,
            };
            let efficiency = speedup * fewest as f64 / workers as f64;
            Some(ScalingPoint { row, workers, seconds, speedup, interval, efficiency })
        };
        Scaling { label, points: rows.into_iter().filter_map(point).collect() }
    };
    gather(placed).into_iter().map(curve).filter(|scaling| scaling.points.len() > 1).collect()
}

fn throughput(report: &Report, plan: &Plan) -> Vec<Throughput> {
    let placed = timed(report).filter_map(|(at, row, time)| {
        let workers = row.condition.worker_count()?;
        Some(((dataset_and_resources(plan, &row.condition), workers), (at, row, time.median)))
    });
    let table = |((label, workers), rows): (_, Vec<(usize, &Row, f64)>)| {
        let stated = rows
            .iter()
            .map(|it| it.1.work.as_ref().map(|work| work.unit.as_str()))
            .all_equal_value()
            .ok()
            .flatten();
        let amount = |row: &Row| stated.and(row.work.as_ref()).map_or(1.0, |work| work.amount);
        let unit = stated.unwrap_or(if rows[0].1.kernel { "iteration" } else { "launch" }).into();
        let rates = rows.iter().map(|&(row, it, seconds)| Rate { row, per_second: amount(it) / seconds });
        Throughput { label, workers, unit, rates: rates.collect() }
    };
    gather(placed).into_iter().map(table).collect()
}

fn single_thread(report: &Report, plan: &Plan, time: &Column) -> Vec<Contrast> {
    let Some(named) = &report.judging.single_thread_reference else { return Vec::new() };
    let is_reference = |&at: &usize| {
        let condition = &plan.conditions[at];
        let by_any_parameter =
            || plan.axis == Axis::None && condition.parameters.iter().any(|it| it.1 == *named);
        [plan.axis_value(condition), &condition.name, &condition.template].contains(&named.as_str())
            || by_any_parameter()
    };
    let alone =
        timed(report).filter(|(_, row, _)| row.condition.worker_count().is_none_or(|workers| workers == 1));
    let mut contrasts = Vec::new();
    for (dataset, rows) in gather(alone.map(|(at, row, _)| (dataset_label(plan, &row.condition), at))) {
        let (references, others): (Vec<usize>, Vec<usize>) = rows.into_iter().partition(is_reference);
        for other in others {
            let beside =
                references.iter().find_or_first(|&&at| report.rows[at].group == report.rows[other].group);
            contrasts
                .extend(beside.and_then(|&reference| contrast(report, time, &dataset, [reference, other])));
        }
    }
    contrasts
}

fn placement(report: &Report, plan: &Plan, time: &Column) -> Vec<Contrast> {
    let placed = timed(report).filter_map(|(at, Row { condition, .. }, _)| {
        let placement =
            condition.value_for(Role::PLACEMENT).and_then(|it| it.parse().ok()).or(condition.placement)?;
        Some((
            describe_without(plan, condition, &Axis::None, |name| Role::of(name) == Role::PLACEMENT),
            (placement, at),
        ))
    });
    let pair = |(label, rows): (String, Vec<(Placement, usize)>)| {
        let find = |wanted| rows.iter().find(|(placement, _)| *placement == wanted).map(|(_, at)| *at);
        contrast(report, time, &label, [find(Placement::Close)?, find(Placement::Spread)?])
    };
    gather(placed).into_iter().filter_map(pair).collect()
}

fn variance(row: usize, time: &Estimate) -> Option<VarianceSplit> {
    // For normal samples, the interquartile range is 1.349 deviations, and the median's variance is
    // pi/2 times the mean's.
    let variances =
        time.spreads.iter().map(|it| (((it.upper_quartile - it.lower_quartile) / 1.349).powi(2), it.samples));
    let (within, sampling) = variances
        .map(|(variance, samples)| (variance, variance * std::f64::consts::FRAC_PI_2 / samples as f64))
        .reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1))?;
    let launches = time.spreads.len() as f64;
    let total = time.deviation?.powi(2);
    let between = (total - sampling / launches).max(0.0);
    Some(VarianceSplit {
        row,
        between: between.sqrt() / time.median,
        within: (within / launches).sqrt() / time.median,
        launch_share: if total > 0.0 { between / total } else { 0.0 },
    })
}
