//! The settings in; the order of the launches, and how many there may be, out.

use super::Error;
use super::settings::{Counting, MOST_LAUNCHES, OrderName, Settings};
use crate::record::{Condition, Count, Order};
use itertools::Itertools;

/// Past this, more launches narrow an interval by less than anyone can use.
const MOST_BY_DEFAULT: u32 = 10_000;
/// The time budgets for each condition. A gate usually ends long before its own.
const DEFAULT_SECONDS: f64 = 1.5;
const GATE_SECONDS: f64 = 15.0;

pub fn order_and_count(settings: &Settings, conditions: &[Condition]) -> Result<(Order, Count), Error> {
    let is_gated = !settings.judging.fail_above.is_empty();
    let rounds = in_rounds(&settings.counting).filter(|_| is_gated && has_setup_or_cleanup(conditions));
    let each_round = rounds.as_ref().unwrap_or(&settings.counting);
    let order = order(each_round, conditions)?;
    Ok((order, count(each_round, order, settings.kernels.valgrind, is_gated)?))
}

fn has_setup_or_cleanup(conditions: &[Condition]) -> bool {
    conditions.iter().any(|it| it.hooks.setup.is_some() || it.hooks.cleanup.is_some())
}

/// A gate needs pairs, so where it cannot interleave launches it shares them out over rounds,
/// unless the user chose an order. The rounds divide a stated count, which therefore stays exact.
fn in_rounds(counting: &Counting) -> Option<Counting> {
    /// These give an interval to each of a hundred comparisons.
    const ROUNDS: u32 = 12;
    if counting.order.is_some() || counting.rounds.is_some() {
        return None;
    }
    let most = counting.processes.or(counting.max_runs);
    let rounds =
        most.map_or(ROUNDS, |most| (ROUNDS..most).find(|&it| most.is_multiple_of(it)).unwrap_or(most));
    let [processes, min_runs, max_runs] =
        [counting.processes, counting.min_runs, counting.max_runs].map(|count| Some(count?.div_ceil(rounds)));
    // The rounds already repeat each launch, so one in each is enough.
    let min_runs = min_runs.or((processes.is_none() && counting.budget.is_none()).then_some(1));
    Some(Counting { rounds: Some(rounds), processes, min_runs, max_runs, ..*counting })
}

/// Interleaving would run every setup first, and then measure whatever the last one left.
fn order(counting: &Counting, conditions: &[Condition]) -> Result<Order, Error> {
    let order = match (counting.order, counting.rounds) {
        (Some(OrderName::Interleaved), Some(_)) => {
            return Err(Error("--rounds repeats grouped order, so it cannot be interleaved".into()));
        }
        (_, Some(rounds)) => Order::Grouped { rounds },
        (Some(OrderName::Grouped), None) => Order::Grouped { rounds: 1 },
        (None, None) if has_setup_or_cleanup(conditions) => Order::Grouped { rounds: 1 },
        _ => Order::Interleaved,
    };
    if order == (Order::Grouped { rounds: 1 }) && counting.shard.is_some() {
        return Err(Error("--shard takes whole blocks, and one grouped round has none; add --rounds".into()));
    }
    let mut placements = conditions.iter().filter_map(|condition| condition.placement);
    if order == (Order::Grouped { rounds: 1 }) && !placements.all_equal() {
        return Err(Error(
            "placements are compared only in turns; add --order interleaved, or --rounds".into(),
        ));
    }
    if order != Order::Interleaved && counting.precision.is_some() && conditions.len() > 1 {
        return Err(Error(
            "--precision needs --order interleaved: more grouped launches do not narrow a change".into(),
        ));
    }
    Ok(order)
}

fn count(counting: &Counting, order: Order, exact_counts: bool, is_gated: bool) -> Result<Count, Error> {
    let Counting { processes, min_runs, max_runs, time_budget, precision, budget, shard, .. } = *counting;
    let open = min_runs.is_some() || max_runs.is_some() || time_budget.is_some() || precision.is_some();
    if let Some(launches) = processes {
        if open {
            return Err(Error(
                "-k fixes the count, so it excludes --min-runs, --max-runs, --time-budget and --precision"
                    .into(),
            ));
        }
        return Ok(Count::exactly(launches));
    }
    if shard.is_some() && (time_budget.is_some() || precision.is_some()) {
        return Err(Error(
            "shards must agree on their count: use -k or --budget, not a time or a precision".into(),
        ));
    }
    let rounds = match order {
        Order::Interleaved => 1,
        Order::Grouped { rounds } => rounds,
    };
    let usual = budget.map_or(10, |budget| budget.blocks_and_margin().0).div_ceil(rounds).max(3);
    let least = min_runs.unwrap_or(usual.min(max_runs.unwrap_or(usual)));
    let asked_for_more = time_budget.is_some() || precision.is_some();
    let most = max_runs.unwrap_or(if asked_for_more { MOST_LAUNCHES } else { MOST_BY_DEFAULT.max(least) });
    if least > most {
        return Err(Error(format!("--min-runs {least} is more than --max-runs {most}")));
    }
    let fixed = budget.is_some() || shard.is_some() || exact_counts;
    let seconds = time_budget.or(precision.map(|_| 30.0)).or((!fixed).then_some(if is_gated {
        GATE_SECONDS
    } else {
        DEFAULT_SECONDS
    }));
    let until_answered = seconds.is_some() && (time_budget.is_none() || is_gated || precision.is_some());
    Ok(Count {
        least,
        most,
        seconds: seconds.map(|seconds| seconds / f64::from(rounds)),
        precision,
        until_answered,
    })
}
