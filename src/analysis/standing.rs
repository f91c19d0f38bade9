//! The launches so far in; how far each comparison is from its answer out.

use super::comparison::Column;
use super::estimate::estimate;
use super::judge::{outline, pairs};
use super::metrics::catalogue;
use super::subject::Subject;
use super::{ALPHA, Interval, Status};
use crate::record::{Launch, Plan};

/// What a scheduler needs to know of one comparison, or of one row that is in none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    /// Positions in the plan's conditions: the baseline and the candidate, or the one row.
    pub conditions: Vec<usize>,
    /// How far the headline ratio lies from no change, as a fraction. It is 0 for a lone row.
    pub change: f64,
    /// The furthest that a bound of the headline interval lies from its estimate, as a fraction of
    /// the estimate. It is `None` while there is no interval.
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
    let column = Column::read(&sources[0], &subjects, &plan.judging)?;
    let pairs = pairs(&rows, &groups);
    let mut uncompared: Vec<bool> = rows.iter().map(|row| row.status == Status::Ok).collect();
    let mut standings = Vec::new();
    for &pair in &pairs {
        let change = column.change(pair, column.pairing(pair, true), ALPHA / pairs.len() as f64);
        let limit = plan.judging.fail_above.get(&sources[0].info.name).map(|limit| 1.0 + limit);
        let interval = change.and_then(|it| it.interval);
        standings.push(Standing {
            conditions: pair.into(),
            change: change.map_or(0.0, |it| (it.ratio - 1.0).abs()),
            reach: change.and_then(|it| reach(it.ratio, it.interval?)),
            decided: limit.map(|limit| interval.is_some_and(|it| it.low > limit || it.high <= limit)),
            rare_costs: false,
        });
        (uncompared[pair[0]], uncompared[pair[1]]) = (false, false);
    }
    for (row, readings) in column.readings.iter().enumerate().filter(|(row, _)| uncompared[*row]) {
        let estimate = (!readings.is_empty()).then(|| estimate("", readings));
        let reach = estimate.and_then(|it| reach(it.median, it.interval?));
        standings.push(Standing { conditions: vec![row], reach, ..Standing::default() });
    }
    Ok(standings)
}

/// The largest reach of any standing. `None` while any interval is open.
pub fn widest_interval(plan: &Plan, launches: &[Launch]) -> Option<f64> {
    let reaches: Option<Vec<f64>> = standings(plan, launches).iter().map(|it| it.reach).collect();
    reaches?.into_iter().reduce(f64::max)
}

fn reach(estimate: f64, Interval { low, high }: Interval) -> Option<f64> {
    let reach = if low == high { 0.0 } else { (high - estimate).max(estimate - low) / estimate.abs() };
    reach.is_finite().then_some(reach)
}
