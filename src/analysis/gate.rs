//! A report's comparisons and thresholds in; whether a build may pass, and why not, out.

use super::GateOutcome::{CannotJudge, Passed, Regression};
use super::{
    Caveat, Comparison, Finding, Gate, GateOutcome, MetricInfo, ROUNDING, Repeats, Report, Status, Verdict,
};
use crate::record::Better;

pub(super) fn gate(report: &Report) -> Option<Gate> {
    if report.judging.fail_above.is_empty() || report.campaigns.iter().all(|campaign| campaign.validate_only)
    {
        return None;
    }
    // One shard holds only some of the blocks, so its gate is applied when the shards are merged.
    if !report.is_old_against_new() && report.campaigns[0].config.plan.shard.is_some() {
        return None;
    }
    let mut findings = Vec::new();
    let mut find = |outcome, row: Option<usize>, metric: Option<&MetricInfo>, clause: String| {
        let name = row.map(|row| format!("'{}' ", report.rows[row].condition.name)).unwrap_or_default();
        let metric = metric.map(|metric| metric.name.clone());
        findings.push(Finding { outcome, row, metric, reason: format!("{name}{clause}.") });
    };
    let mut all_measured = true;
    let most_rivals = report.groups.iter().map(|group| group.rows.len()).max().unwrap_or_default();
    for group in
        report.groups.iter().filter(|group| group.rows.len() < most_rivals && !report.is_old_against_new())
    {
        find(CannotJudge, Some(group.rows[0]), None, "has a case that another command lacks".into());
    }
    for row in 0..report.rows.len() {
        if let Some(clause) = unfit(report, row) {
            find(CannotJudge, Some(row), None, clause);
            all_measured = false;
        }
    }
    for metric in &report.metrics {
        let Some(&threshold) = report.judging.fail_above.get(&metric.name) else { continue };
        if all_measured && !report.comparisons.iter().any(|comparison| comparison.metric == metric.name) {
            find(CannotJudge, None, Some(metric), format!("No two rows can be compared on {}", metric.label));
            continue;
        }
        for (candidate, row) in report.rows.iter().enumerate() {
            let Some(baseline) = report.groups[row.group].baseline.filter(|&at| at != candidate) else {
                continue;
            };
            let pair = [baseline, candidate];
            let fit = pair.iter().all(|&row| unfit(report, row).is_none());
            let has_metric = pair.iter().any(|&row| report.rows[row].estimate(&metric.name).is_some());
            let found = match report.comparison(candidate, &metric.name) {
                Some(comparison) => judge(comparison, metric, threshold, report.judging.fail_inconclusive),
                None if fit && has_metric => {
                    Some((CannotJudge, format!("has no {} to compare", metric.label)))
                }
                None => None,
            };
            if let Some((outcome, clause)) = found {
                find(outcome, Some(candidate), Some(metric), clause);
            }
        }
    }
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.outcome));
    Some(Gate { outcome: findings.first().map_or(Passed, |finding| finding.outcome), findings })
}

/// Why a row can be in no comparison.
fn unfit(report: &Report, at: usize) -> Option<String> {
    let row = &report.rows[at];
    if row.status != Status::Ok {
        Some("has no valid result".into())
    } else if report.unmatched.binary_search(&at).is_ok() {
        Some(format!("is only in the {} results", row.label))
    } else {
        (row.processes == 0).then(|| "was not measured".into())
    }
}

fn judge(
    comparison: &Comparison,
    metric: &MetricInfo,
    threshold: f64,
    strict: bool,
) -> Option<(GateOutcome, String)> {
    let label = &metric.label;
    let obstacle = comparison.caveats.iter().find_map(|caveat| match caveat {
        Caveat::TooFew { needed, of: Repeats::Rounds } => {
            Some(format!("needs {needed} rounds for a verdict on {label}"))
        }
        Caveat::TooFew { needed, .. } => Some(format!("needs {needed} launches for a verdict on {label}")),
        Caveat::DependsOnPredecessor { .. } => Some("shares state with another command".into()),
        Caveat::UnlikeCounts => {
            Some(format!("had its {label} counted on another machine or by another method"))
        }
        _ => None,
    });
    if let Some(clause) = obstacle {
        return Some((CannotJudge, clause));
    }
    // Without a ratio the baseline is zero, and any worsening is past every threshold.
    let (least, most) = match (comparison.interval, metric.better, comparison.verdict) {
        (_, Better::Unknown, _) => {
            return Some((
                CannotJudge,
                format!("has {label} from a file that does not say which way is better"),
            ));
        }
        (Some(interval), Better::Lower, _) => (interval.low - 1.0, interval.high - 1.0),
        (Some(interval), Better::Higher, _) => (1.0 - interval.high, 1.0 - interval.low),
        (None, _, Verdict::Slower) => return Some((Regression, format!("is worse in {label}"))),
        (None, _, Verdict::Inconclusive) if strict => {
            return Some((CannotJudge, format!("may be worse in {label}")));
        }
        (None, ..) => return None,
    };
    let limit = (threshold * 100.0) as f32;
    if least > threshold + ROUNDING {
        Some((
            Regression,
            format!("is at least {:.2}% worse in {label}, past the limit of {limit}%", least * 100.0),
        ))
    } else if strict && most > threshold + ROUNDING {
        Some((
            CannotJudge,
            format!("may be {:.2}% worse in {label}, past the limit of {limit}%", most * 100.0),
        ))
    } else {
        None
    }
}
