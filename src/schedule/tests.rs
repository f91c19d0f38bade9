//! The scheduler, run to its end against made-up programs.

use super::*;
use crate::record::*;
use itertools::Itertools;

fn config(conditions: usize, count: Count) -> Config {
    let condition =
        |at| Condition { name: format!("c{at}"), template: format!("c{at}"), ..Condition::default() };
    let plan =
        Plan { conditions: (0..conditions).map(condition).collect(), count, warmups: 1, ..Plan::default() };
    Config { plan, ..Config::default() }
}

fn open(seconds: f64, until_answered: bool) -> Count {
    Count { least: 10, most: 10_000, seconds: Some(seconds), precision: None, until_answered }
}

/// Goes on from `launches`, where each launch takes the seconds that `time` gives.
fn run_from(
    config: &Config,
    mut launches: Vec<Launch>,
    mut time: impl FnMut(PlannedLaunch) -> f64,
) -> Vec<Launch> {
    let mut scheduler = Scheduler::new(config, &launches, 0);
    loop {
        let steps = scheduler.next(&launches);
        if steps.is_empty() {
            return launches;
        }
        for planned in steps.into_iter().flatten() {
            let metrics = Figures(vec![(Metric::WallClock, time(planned))]);
            launches.push(Launch { metrics, exit_code: Some(0), ..planned.blank() });
            scheduler.count(launches.last().unwrap());
        }
    }
}

fn counts(config: &Config, time: impl FnMut(PlannedLaunch) -> f64) -> Vec<usize> {
    let launches = run_from(config, Vec::new(), time);
    let measured = launches.iter().filter(|it| it.phase == Phase::Measured).counts_by(|it| it.condition);
    (0..config.plan.conditions.len()).map(|condition| measured[&condition]).collect()
}

/// A factor within `size` of 1 that differs from launch to launch.
fn jitter(planned: PlannedLaunch, size: f64) -> f64 {
    1.0 + size * (padding(planned.condition as u64, planned.index) as f64 / 2048.0 - 1.0)
}

#[test]
fn a_time_budget_is_filled_within_the_bounds_of_the_count() {
    assert_eq!(counts(&config(2, open(3.0, false)), |_| 0.07), [42, 42]);
    assert_eq!(counts(&config(2, open(3.0, false)), |_| 2.0), [10, 10]);
    assert_eq!(counts(&config(1, open(3.0, false)), |_| 1e-6), [10_000]);
}

#[test]
fn the_budget_holds_where_the_warm_up_was_fast() {
    let time = |planned: PlannedLaunch| if planned.phase == Phase::Warmup { 0.001 } else { 0.055 };
    let mut config = config(1, open(1.0, false));
    assert_eq!(counts(&config, time), [18]);
    config.plan.order = Order::Grouped { rounds: 1 };
    assert_eq!(counts(&config, time), [18]);
}

#[test]
fn many_comparisons_raise_a_default_count_but_not_a_given_one() {
    assert_eq!(counts(&config(101, Count { least: 6, most: 1000, ..Count::default() }), |_| 1.0)[0], 14);
    assert_eq!(counts(&config(101, Count::exactly(6)), |_| 1.0)[0], 6);
}

#[test]
fn a_default_run_stops_on_width_and_goes_on_for_the_rows_that_are_wide() {
    let noisy_third = |it: PlannedLaunch| 0.002 * jitter(it, if it.condition == 2 { 0.5 } else { 0.002 });
    let counts = counts(&config(3, open(3.0, true)), noisy_third);
    assert!(counts[1] < 200 && counts[2] > 1000 && counts[0] == counts[2], "{counts:?}");
}

#[test]
fn a_default_run_never_stops_on_significance() {
    // After ten blocks this change is far beyond chance, and still known only roughly.
    let time = |it: PlannedLaunch| 0.002 * jitter(it, 0.1) * [1.0, 1.2][it.condition];
    assert!(counts(&config(2, open(3.0, true)), time)[1] > 150);
}

#[test]
fn a_gate_measures_only_the_undecided_rows() {
    let mut config = config(3, open(3.0, true));
    config.plan.judging.fail_above.insert(TIME.into(), 0.03);
    let counts = counts(&config, |it| 0.002 * jitter(it, 0.05) * [1.0, 1.5, 1.03][it.condition]);
    assert!(counts[1] <= 24 && counts[2] > 1000, "{counts:?}");
}

#[test]
fn a_campaign_that_is_cut_anywhere_goes_on_as_it_would_have() {
    for order in [Order::Interleaved, Order::Grouped { rounds: 1 }, Order::Grouped { rounds: 3 }] {
        let mut config = config(4, Count::exactly(5));
        (config.plan.order, config.plan.axis, config.plan.seed) = (order, Axis::None, 7);
        let whole = run_from(&config, Vec::new(), |_| 1.0);
        for cut in 0..whole.len() {
            assert_eq!(run_from(&config, whole[..cut].to_vec(), |_| 1.0), whole, "{order:?} at {cut}");
        }
    }
}

#[test]
fn shards_share_out_the_blocks() {
    let blocks = |index| {
        let mut config = config(1, Count::exactly(7));
        config.plan.shard = Some(Shard { index, of: 3 });
        let launches = run_from(&config, Vec::new(), |_| 1.0);
        launches.iter().filter(|it| it.phase == Phase::Measured).map(|it| it.block).collect_vec()
    };
    assert_eq!([1, 2, 3].map(blocks), [vec![0, 3, 6], vec![1, 4], vec![2, 5]]);
}
