//! The launches so far in; how far each comparison is from its answer out.

use super::comparison::Pairing;
use super::estimate::estimate;
use super::judge::{compare_rows, conclude, outline};
use super::metrics::{Reading, catalogue};
use super::subject::Subject;
use super::{ALPHA, Campaign, Comparison, GateOutcome, Interval, MetricInfo, Report, Status, Verdict};
use crate::record::{Config, GEOMEAN, Launch, Plan};
use crate::stats;
use crate::stats::constants::LAUNCHES_TO_PASS;

/// What a scheduler needs to know of one comparison, or of one row that is in none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// Positions in the plan's conditions: the baseline and the candidate, or the one row.
    pub conditions: Vec<usize>,
    /// How far the headline ratio lies from no change, as a fraction. It is 0 for a lone row.
    pub change: f64,
    /// The furthest that a bound of the headline interval lies from its estimate, as a fraction of
    /// the estimate. It leaves out allowances that more blocks cannot shrink, and is `None` while
    /// there is no interval.
    pub reach: Option<f64>,
    /// Whether more blocks are of no use to the gate. It is `None` where no gate applies.
    pub decided: Option<bool>,
    /// Whether rare, large costs are suspected, and more blocks would settle that.
    pub rare_costs: bool,
}

/// The standing of each comparison, and of each valid row that is in none. Launches that cannot be
/// judged give an empty list, and the report then names the error.
pub fn standings(plan: &Plan, launches: &[Launch]) -> Vec<Standing> {
    try_standings(plan, launches).unwrap_or_default()
}

fn try_standings(plan: &Plan, launches: &[Launch]) -> Result<Vec<Standing>, super::Error> {
    let mut subjects = Subject::of_plan(plan, launches)?;
    let (rows, groups) = outline(plan, &mut subjects);
    let sources = catalogue(&subjects, &plan.judging)?;
    let pairing = if subjects.iter().all(|it| it.paired) { Pairing::Group } else { Pairing::Unpaired };
    // This is the report's own judging, less the estimates and the metrics that decide nothing.
    let campaigns =
        vec![Campaign { config: Config { plan: plan.clone(), ..Config::default() }, ..Campaign::default() }];
    let mut report = Report { campaigns, judging: plan.judging.clone(), rows, groups, ..Report::default() };
    let headline = compare_rows(&mut report, &subjects, &sources[0], true, pairing)?;
    for source in sources[1..].iter().filter(|it| plan.judging.fail_above.contains_key(&it.info.name)) {
        compare_rows(&mut report, &subjects, source, false, pairing)?;
    }
    let report = conclude(report);
    let valid = |row: &usize| report.rows[*row].status == Status::Ok;
    let mut standings = Vec::new();
    for group in &report.groups {
        let rows: Vec<usize> = group.rows.iter().copied().filter(valid).collect();
        match group.baseline.filter(|baseline| valid(baseline) && rows.len() > 1) {
            Some(baseline) => {
                let candidates = rows.into_iter().filter(|&row| row != baseline);
                standings.extend(candidates.map(|candidate| of_pair(&report, baseline, candidate)));
            }
            None => standings.extend(rows.into_iter().map(|row| of_row(plan, row, &headline.readings[row]))),
        }
    }
    Ok(standings)
}

fn of_pair(report: &Report, baseline: usize, candidate: usize) -> Standing {
    let headline = report.comparison(candidate, &report.headline().name);
    // A suspicion matters unless the mean lies further out on the side that the verdict names.
    let suspected = |it: &Comparison| {
        it.mean.is_some_and(|mean| match it.verdict {
            Verdict::Slower if mean.ratio > 1.0 => false,
            Verdict::Faster if mean.ratio < 1.0 => false,
            _ => mean.verdict == Verdict::Inconclusive,
        })
    };
    Standing {
        conditions: vec![baseline, candidate],
        change: headline.map_or(0.0, |it| (it.judged.ratio - 1.0).abs()),
        reach: headline.and_then(|it| it.judged.measured?.reach(it.judged.ratio)),
        decided: report.gate.as_ref().map(|_| is_decided(report, candidate)),
        rare_costs: headline.is_some_and(suspected),
    }
}

fn is_decided(report: &Report, candidate: usize) -> bool {
    let comparisons =
        || report.metrics.iter().filter_map(|it| Some((it, report.comparison(candidate, &it.name)?)));
    let findings = || report.gate.iter().flat_map(|gate| &gate.findings);
    // A finding without a row is about the whole suite, to which every row contributes.
    let own = || findings().filter(|finding| finding.row.is_none_or(|row| row == candidate));
    // A regression in the mean cost alone waits for more launches, over which bursts even out.
    let typical = comparisons().all(|(_, it)| it.mean.is_none() || it.verdict == Verdict::Slower);
    if typical && own().any(|finding| finding.outcome == GateOutcome::Regression) {
        return true;
    }
    let limits = &report.judging.fail_above;
    let seen_enough = |(metric, it): (&MetricInfo, &Comparison)| {
        let timed = metric.unit == "s" && [&metric.name, GEOMEAN].iter().any(|it| limits.contains_key(*it));
        it.judged.interval.is_some() && (!timed || it.blocks >= LAUNCHES_TO_PASS)
    };
    report.rows[candidate].processes > 0
        && comparisons().all(seen_enough)
        && own().all(|finding| finding.outcome != GateOutcome::Undecided)
}

/// The bootstrap is slow, so it is left out unless the user asked for a precision of what is shown.
fn of_row(plan: &Plan, row: usize, readings: &[Reading]) -> Standing {
    let values = stats::sorted(readings.iter().map(|reading| reading.value));
    let mut interval = stats::median_interval(&values, ALPHA).map(Interval::from);
    if interval.is_some() && plan.count.precision.is_some() {
        interval = estimate("", readings).interval;
    }
    let reach = interval.and_then(|it| it.reach(stats::quantile(&values, 0.5)));
    Standing { conditions: vec![row], reach, ..Standing::default() }
}
