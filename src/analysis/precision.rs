//! The launches so far in; how wide the headline intervals still are out. Only widths are looked
//! at, never verdicts, so stopping on the answer does not favour any result.

use super::comparison::Column;
use super::estimate::estimate;
use super::judge::{outline, pairs};
use super::metrics::catalogue;
use super::subject::Subject;
use super::{ALPHA, Interval, Status};
use crate::record::{Launch, Plan};

/// The furthest that a bound lies from its estimate, as a fraction of it, among the headline
/// comparisons and the estimates of rows that are in none. `None` while any interval is open.
pub fn widest_interval(plan: &Plan, launches: &[Launch]) -> Option<f64> {
    let mut subjects = Subject::of_plan(plan, launches).ok()?;
    let (rows, groups) = outline(plan, &mut subjects);
    let sources = catalogue(&subjects, &plan.judging).ok()?;
    let column = Column::read(&sources[0], &subjects, plan.judging.margin).ok()?;
    let pairs = pairs(&rows, &groups);
    let mut uncompared: Vec<bool> = rows.iter().map(|row| row.status == Status::Ok).collect();
    let mut widths = Vec::new();
    for &pair in &pairs {
        let change = column.change(pair, column.pairing(pair, true), ALPHA / pairs.len() as f64)?;
        widths.push(reach(change.ratio, change.interval?)?);
        (uncompared[pair[0]], uncompared[pair[1]]) = (false, false);
    }
    for (readings, _) in column.readings.iter().zip(uncompared).filter(|(_, uncompared)| *uncompared) {
        let estimate = (!readings.is_empty()).then(|| estimate("", readings))?;
        widths.push(reach(estimate.median, estimate.interval?)?);
    }
    widths.into_iter().reduce(f64::max)
}

fn reach(estimate: f64, Interval { low, high }: Interval) -> Option<f64> {
    let reach = if low == high { 0.0 } else { (high - estimate).max(estimate - low) / estimate.abs() };
    reach.is_finite().then_some(reach)
}
