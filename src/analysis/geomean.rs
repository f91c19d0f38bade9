//! A report's comparisons in; their geometric mean over the suite out.

use super::{GeometricMean, Report, gather};

pub(super) fn geometric_means(report: &Report) -> Vec<GeometricMean> {
    let headline = report.comparisons.iter().filter(|comparison| comparison.metric == report.headline().name);
    let logs = headline.filter_map(|comparison| {
        let labels = [comparison.baseline, comparison.candidate].map(|row| &report.rows[row].label);
        Some((labels, comparison.ratio.filter(|ratio| *ratio > 0.0)?.ln()))
    });
    let mean = |([baseline, candidate], logs): ([&String; 2], Vec<f64>)| GeometricMean {
        baseline: baseline.clone(),
        candidate: candidate.clone(),
        ratio: (logs.iter().sum::<f64>() / logs.len() as f64).exp(),
        rows: logs.len(),
    };
    gather(logs).into_iter().map(mean).filter(|mean| mean.rows > 1 || report.is_old_against_new()).collect()
}
