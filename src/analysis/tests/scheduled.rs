//! Error rates under the real scheduler, which orders the launches and decides when to stop.

use super::*;
use crate::schedule::Scheduler;
use crate::stats::noise::{Noise, Shape};

const DEFAULT: Count =
    Count { least: 10, most: 10_000, seconds: Some(3.0), precision: None, until_answered: true };

fn scheduled(plan: Plan, seed: u64, mut launch: impl FnMut(&mut Turn) -> Launch) -> Report {
    let mut evidence = run(Plan { seed, ..plan }, 0, seed, |_| unreachable!());
    evidence.config.schedule = None;
    let (mut scheduler, mut noise) = (Scheduler::new(&evidence.config, &[], 0), Noise::new(seed));
    let mut launches: Vec<Launch> = Vec::new();
    while let steps @ [_, ..] = &scheduler.next(&launches)[..] {
        for planned in steps.iter().flatten() {
            let Launch { condition, phase, block, index, .. } = planned.blank();
            let previous = launches.last().map(|launch| launch.condition);
            let made = launch(&mut Turn { condition, block, previous, noise: &mut noise });
            launches.push(Launch { condition, phase, block, index, ..made });
            scheduler.count(&launches[launches.len() - 1]);
        }
    }
    analyze(&Evidence { launches, ..evidence }).unwrap()
}

fn pair(count: Count) -> Plan {
    Plan { count, ..plan(&["a", "b"]) }
}

fn gated() -> Plan {
    Plan { judging: gating(TIME, 0.03), ..pair(DEFAULT) }
}

/// How many runs end in each outcome and exit status.
fn outcomes(runs: u64, launch: impl Fn(&mut Turn) -> Launch) -> impl Fn(GateOutcome, u8) -> usize {
    let reports = (0..runs).map(|seed| scheduled(gated(), seed, &launch));
    let ends: Vec<_> = reports.map(|report| (outcome(&report), report.exit_status())).collect();
    println!("{:?}", itertools::Itertools::counts(ends.iter().map(|end| format!("{end:?}"))));
    move |outcome, status| ends.iter().filter(|end| **end == (outcome, status)).count()
}

/// A lone thread beside neighbours that come and go. They slow it through the caches, make it
/// wait, and now and then the hypervisor takes its CPU for as long again, which nothing records.
fn beside_neighbours(turn: &mut Turn, seconds: f64) -> Launch {
    let busy = turn.block % 20 < 10;
    let stolen = if turn.noise.uniform() < 0.01 { seconds } else { 0.0 };
    let running = seconds * turn.noise.factor(Shape::Skewed, if busy { 0.02 } else { 0.005 }) + stolen;
    delayed(running, if busy { 2.0 * seconds * turn.noise.uniform() } else { 0.0 }, 0.0, 1.0)
}

/// Twelve samples of half a millisecond, which a neighbour interrupts for four now and then.
fn interrupted_kernel(turn: &mut Turn, spike_chance: f64) -> Launch {
    let samples = (0..12).map(|_| {
        let work = turn.about(5e-4, 0.01) + if turn.noise.uniform() < spike_chance { 3.7e-3 } else { 0.0 };
        work + if turn.noise.uniform() < 120.0 * work { 4e-3 } else { 0.0 }
    });
    sampled(samples.collect(), |run| run.lockstep = true)
}

#[test]
fn a_table_is_covered_as_a_whole_on_a_restless_machine() {
    for (names, blocks) in [(&["a", "b"][..], 10), (&["a", "b", "c", "d", "e"], 12)] {
        let coverage = share(600, |seed| {
            let mut wander = 0.0;
            let report = scheduled(Plan { count: Count::exactly(blocks), ..plan(names) }, seed, |turn| {
                wander = 0.8 * wander + 0.03 * turn.noise.normal() + 0.002 * f64::from(turn.block);
                bare(vec![f64::exp(wander) * turn.noise.factor(Shape::Skewed, 0.01)])
            });
            report.comparisons.iter().all(|it| covers(it.interval, 1.0))
        });
        println!("{names:?}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn stopping_on_width_keeps_coverage() {
    // These stop after about 10 to 30 blocks, where a width that is small by chance does most harm.
    let precise = Count { precision: Some(0.015), seconds: Some(30.0), ..DEFAULT };
    for (count, size) in [(DEFAULT, 0.007), (precise, 0.02)] {
        let coverage = share(1000, |seed| {
            let shape = [Shape::Normal, Shape::Skewed][seed as usize % 2];
            let time = |turn: &mut Turn| [0.1, 0.105][turn.condition] * turn.noise.factor(shape, size);
            covers(scheduled(pair(count), seed, |turn| timed(time(turn))).comparisons[0].interval, 1.05)
        });
        println!("{size}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn a_change_of_just_the_limit_is_seldom_decided_over_all_the_looks() {
    let count = outcomes(300, |turn| timed(turn.about([0.02, 0.0206][turn.condition], 0.05)));
    assert!(count(GateOutcome::Regression, 3) + count(GateOutcome::Passed, 0) <= 15, "5% of 300");
}

#[test]
fn a_gate_beside_neighbours_fails_more_work_and_passes_unchanged_code() {
    let more = outcomes(100, |turn| beside_neighbours(turn, [0.01, 0.0105][turn.condition]));
    assert!(more(GateOutcome::Regression, 3) >= 95 && more(GateOutcome::Passed, 0) == 0);
    let plain = outcomes(100, |turn| beside_neighbours(turn, 0.01));
    let kernel = outcomes(100, |turn| interrupted_kernel(turn, 0.0));
    for count in [&plain as &dyn Fn(GateOutcome, u8) -> usize, &kernel] {
        let passed = count(GateOutcome::Passed, 0);
        assert!(passed >= 95 && passed + count(GateOutcome::Undecided, 0) >= 99);
    }
}

#[test]
fn a_gate_beside_neighbours_catches_rare_costs() {
    let stall = outcomes(40, |turn| {
        let stalls = turn.condition == 1 && turn.noise.uniform() < 0.04;
        beside_neighbours(turn, if stalls { 0.36 } else { 0.0036 })
    });
    let spike = outcomes(40, |turn| interrupted_kernel(turn, [0.0, 0.135][turn.condition]));
    assert!(stall(GateOutcome::Regression, 3) + stall(GateOutcome::Undecided, 4) >= 38);
    assert!(spike(GateOutcome::Regression, 3) >= 38);
}
