//! A report's comparisons and limits in; whether a build may pass, and why not, out.

use super::GateOutcome::{CannotJudge, Passed, Regression, Undecided};
use super::rule::worsening;
use super::{
    Caveat, Comparison, Finding, Gate, Interval, Judged, MetricInfo, ROUNDING, Repeats, Report, Status,
};
use crate::record::{Better, GEOMEAN};

/// A worsening beyond this fraction is one from a baseline of zero, which no percentage describes.
const FROM_ZERO: f64 = 1e50;

pub(super) fn gate(report: &Report) -> Option<Gate> {
    let limits = &report.judging.fail_above;
    // One shard holds only some of the blocks, so its gate is applied when the shards are merged.
    let shard = !report.is_old_against_new() && report.campaigns[0].config.plan.shard.is_some();
    if limits.is_empty() || shard || report.campaigns.iter().all(|campaign| campaign.validate_only) {
        return None;
    }
    let mut findings = Vec::new();
    let most_rivals = report.groups.iter().map(|group| group.rows.len()).max().unwrap_or_default();
    for group in report.groups.iter().filter(|it| it.rows.len() < most_rivals && !report.is_old_against_new())
    {
        findings.push(of_row(report, group.rows[0], cannot_judge("has a case that another command lacks")));
    }
    findings.extend((0..report.rows.len()).filter_map(|row| Some(of_row(report, row, unfit(report, row)?))));
    for metric in &report.metrics {
        let Some(&limit) = limits.get(&metric.name) else { continue };
        findings.extend(each_row(report, metric, |comparison| judge(comparison, metric, limit)));
    }
    if let Some(&limit) = limits.get(GEOMEAN) {
        findings.extend(whole_suite(report, limit));
    }
    if report.campaigns.iter().any(|campaign| campaign.interruption.is_some()) {
        let reason = "An unfinished campaign cannot pass. Finish it with `benchdrive resume`.";
        findings.push(Finding { outcome: Undecided, ..cannot_judge(reason) });
    }
    for finding in &mut findings {
        finding.fails |= report.judging.fail_inconclusive;
    }
    findings.sort_by_key(|finding| std::cmp::Reverse((finding.outcome, finding.fails)));
    findings.dedup();
    Some(Gate { outcome: findings.first().map_or(Passed, |finding| finding.outcome), findings })
}

/// Until [`of_row`] completes it, a finding's reason is a clause that lacks its subject.
fn cannot_judge(clause: impl Into<String>) -> Finding {
    Finding { outcome: CannotJudge, fails: true, row: None, metric: None, reason: clause.into() }
}

fn of_row(report: &Report, row: usize, finding: Finding) -> Finding {
    let reason = format!("'{}' {}.", report.rows[row].condition.name, finding.reason);
    Finding { row: Some(row), reason, ..finding }
}

/// Why a row can be in no comparison.
fn unfit(report: &Report, at: usize) -> Option<Finding> {
    let row = &report.rows[at];
    if row.status != Status::Ok {
        Some(cannot_judge("has no valid result"))
    } else if report.unmatched.binary_search(&at).is_ok() {
        Some(cannot_judge(format!("is only in the {} results", row.label)))
    } else {
        (row.processes == 0).then(|| cannot_judge("was not measured"))
    }
}

/// What `judge` finds in each comparison of a metric, and why any row has no comparison to judge.
fn each_row(
    report: &Report,
    metric: &MetricInfo,
    judge: impl Fn(&Comparison) -> Option<Finding>,
) -> Vec<Finding> {
    let label = &metric.label;
    let mut findings = Vec::new();
    for (candidate, row) in report.rows.iter().enumerate() {
        let Some(baseline) = report.groups[row.group].baseline.filter(|&at| at != candidate) else {
            continue;
        };
        let fit = [baseline, candidate].iter().all(|&row| unfit(report, row).is_none());
        let estimates = [baseline, candidate].map(|row| report.rows[row].estimate(&metric.name));
        let found = match (report.comparison(candidate, &metric.name), estimates) {
            (Some(comparison), _) => obstacle(comparison, metric).or_else(|| judge(comparison)),
            (None, [Some(_), Some(_)]) if fit => Some(cannot_judge(format!(
                "cannot be compared on {label}, since a kernel's whole launch does as many iterations as fill its time"
            ))),
            (None, [Some(_), None] | [None, Some(_)]) if fit => {
                Some(cannot_judge(format!("has no {label} to compare")))
            }
            (None, _) => None,
        };
        findings.extend(found.map(|finding| of_row(report, candidate, finding)));
    }
    let compared = report.comparisons.iter().any(|comparison| comparison.metric == metric.name);
    if findings.is_empty() && !compared && (0..report.rows.len()).all(|row| unfit(report, row).is_none()) {
        findings.push(cannot_judge(format!("No two rows can be compared on {label}.")));
    }
    findings.into_iter().map(|finding| Finding { metric: Some(metric.name.clone()), ..finding }).collect()
}

/// Why a comparison's interval cannot be held against a limit.
fn obstacle(comparison: &Comparison, metric: &MetricInfo) -> Option<Finding> {
    let label = &metric.label;
    let clause = comparison.caveats.iter().find_map(|caveat| match caveat {
        Caveat::TooFew { needed, of } => {
            let repeats = if *of == Repeats::Rounds { "rounds" } else { "launches" };
            Some(format!("needs {needed} {repeats} for a verdict on {label}"))
        }
        Caveat::DependsOnPredecessor { .. } => Some("shares state with another command".into()),
        Caveat::SharedDaemon { .. } => {
            Some("may share a daemon with another command, so it needs --order grouped or --rounds".into())
        }
        Caveat::UnlikeExits => Some("does not exit as its baseline does".into()),
        Caveat::UnlikeCounts => {
            Some(format!("had its {label} counted on another machine or by another method"))
        }
        _ => None,
    });
    let no_direction = || format!("has {label} from a file that does not say which way is better");
    clause.or_else(|| (metric.better == Better::Unknown).then(no_direction)).map(cannot_judge)
}

/// The worse of what the typical launch and the mean cost come to.
fn judge(comparison: &Comparison, metric: &MetricInfo, limit: f64) -> Option<Finding> {
    let typical = against_limit(comparison.judged, metric.better, limit, &metric.label);
    let mean = comparison.mean.filter(|mean| mean.ratio > comparison.judged.ratio).and_then(|mean| {
        // Repeated stalls show a slowdown, though they may be too few to bound its size.
        let shown = comparison.stalls.then_some(Interval { low: mean.ratio, high: mean.ratio });
        let judged = Judged { ratio: mean.ratio, interval: mean.interval, measured: shown.or(mean.interval) };
        against_limit(judged, metric.better, limit, &format!("mean {}", metric.label))
    });
    typical.into_iter().chain(mean).max_by_key(|finding| (finding.outcome, finding.fails))
}

/// The geometric means against their limit, and the rows that they cannot speak for.
fn whole_suite(report: &Report, limit: f64) -> Vec<Finding> {
    let metric = report.headline();
    let mut findings = each_row(report, metric, |comparison| match comparison.ratio {
        Some(ratio) if ratio > 0.0 => comparison.mean.filter(|mean| mean.ratio > ratio).map(|mean| Finding {
            outcome: Undecided,
            fails: comparison.stalls && mean.ratio > (1.0 + limit).powi(report.groups.len() as i32),
            ..cannot_judge("has rare costs, which the geometric mean leaves out")
        }),
        _ => Some(cannot_judge("has no ratio for the geometric mean")),
    });
    for mean in &report.matrix.geometric_means {
        let judged = Judged { ratio: mean.ratio, interval: mean.interval, measured: mean.measured };
        findings.extend(against_limit(judged, metric.better, limit, &metric.label).map(|finding| Finding {
            metric: Some(GEOMEAN.into()),
            reason: format!("By its geometric mean, '{}' {}.", mean.candidate, finding.reason),
            ..finding
        }));
    }
    findings
}

/// The gate's one rule. The result is `None` where the whole interval is at or below the limit.
fn against_limit(judged: Judged, better: Better, limit: f64, label: &str) -> Option<Finding> {
    let worse = |interval: Option<Interval>| worsening(interval?, better);
    let past = |change: f64| change > limit + ROUNDING;
    let by = |change: f64| {
        if change < FROM_ZERO { format!("{:.2}%", change * 100.0) } else { "infinitely".into() }
    };
    let (estimate, _) = worse(Some(Interval { low: judged.ratio, high: judged.ratio }))?;
    let slowed = worse(judged.measured).is_some_and(|(least, _)| least > ROUNDING);
    let (outcome, fails, amount) = match worse(judged.interval) {
        Some((least, _)) if past(least) => (Regression, true, format!("is at least {}", by(least))),
        Some((_, most)) if !past(most) => return None,
        Some((_, most)) if past(estimate) && slowed => {
            (Undecided, true, format!("is about {} and at most {}", by(estimate), by(most)))
        }
        Some((_, most)) => (Undecided, false, format!("may be as much as {}", by(most))),
        None if past(estimate) => (Undecided, slowed, format!("may be about {}", by(estimate))),
        None => return None,
    };
    let reason = format!("{amount} worse in {label}, past the limit of {}%", (limit * 100.0) as f32);
    Some(Finding { outcome, fails, row: None, metric: None, reason })
}
