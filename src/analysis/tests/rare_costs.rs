//! Costs that medians leave out, and the bursts of a neighbour that look like them.

use super::*;

fn gated(mut evidence: Evidence) -> Report {
    evidence.config.plan.judging = gating(TIME, 0.03);
    analyze(&evidence).unwrap()
}

/// One launch of the second row in 25 takes 100 times as long.
fn stalling(blocks: u32) -> Evidence {
    run(plan(&["a", "b"]), blocks, 1, |turn| {
        let stalls = turn.condition == 1 && turn.block % 25 == 7;
        timed(turn.about(if stalls { 1.0 } else { 0.01 }, 0.003))
    })
}

#[test]
fn a_single_stall_withholds_equivalent_and_passed() {
    let report = gated(stalling(25));
    let comparison = &report.comparisons[0];
    assert!(near(comparison.ratio, 1.0, 0.005) && near(comparison.mean.unwrap().ratio, 4.96, 0.01));
    assert_eq!(
        (comparison.verdict, comparison.mean.unwrap().verdict),
        (Verdict::Inconclusive, Verdict::Inconclusive)
    );
    assert_eq!((outcome(&report), report.exit_status()), (GateOutcome::Undecided, 0));
    let evidence = stalling(25);
    assert!(standings(&evidence.config.plan, &evidence.launches)[0].rare_costs);
}

#[test]
fn repeated_stalls_are_a_regression() {
    let report = gated(stalling(250));
    assert_eq!((report.comparisons[0].mean.unwrap().verdict, report.exit_status()), (Verdict::Slower, 3));
    assert!(report.gate.unwrap().findings[0].reason.contains("worse in mean time"));
}

#[test]
fn removing_stalls_passes_and_is_not_equivalent() {
    let mut evidence = stalling(250);
    evidence.config.plan.baseline = Some("b".into());
    let report = gated(evidence);
    let comparison = &report.comparisons[0];
    assert_eq!(
        (comparison.verdict, comparison.mean.unwrap().verdict),
        (Verdict::Inconclusive, Verdict::Faster)
    );
    assert_eq!(outcome(&report), GateOutcome::Passed);
}

#[test]
fn a_cost_in_some_samples_of_a_kernel_is_a_regression() {
    // The first doubles the mean cost. The second is too small for a suspicion, but beyond doubt.
    for (blocks, costly, mean) in [(6, 7.0, 2.0), (10, 7.0, 2.0), (20, 1.27, 1.045)] {
        let report = gated(run(plan(&["a", "b"]), blocks, 1, |turn| {
            let pays = turn.condition == 1;
            let samples = (0..12).map(|at| turn.about(if pays && at % 6 == 0 { costly } else { 1.0 }, 0.003));
            sampled(samples.collect(), |run| run.lockstep = true)
        }));
        let comparison = &report.comparisons[0];
        assert!(near(comparison.ratio, 1.0, 0.005) && near(comparison.mean.unwrap().ratio, mean, 0.005));
        assert_eq!((comparison.verdict, report.exit_status()), (Verdict::Inconclusive, 3));
    }
}

#[test]
fn a_long_wait_for_a_cpu_is_not_the_programs_cost() {
    let report = gated(run(plan(&["a", "b"]), 30, 1, |turn| {
        let waits = turn.condition == 1 && turn.block == 7;
        delayed(turn.about(0.01, 0.003), if waits { 1.0 } else { 0.0 }, 0.0, 1.0)
    }));
    assert_eq!((report.comparisons[0].mean, outcome(&report)), (None, GateOutcome::Passed));
}

#[test]
fn stalls_in_unpaired_data_are_shown_and_never_pass() {
    let mut evidence = stalling(250);
    evidence.config.plan.order = Order::Grouped { rounds: 1 };
    evidence.config.plan.judging = Judging { drift: Some(0.0), ..gating(TIME, 0.03) };
    let report = analyze(&evidence).unwrap();
    let comparison = &report.comparisons[0];
    assert!(near(comparison.mean.unwrap().ratio, 4.96, 0.01) && comparison.verdict == Verdict::Inconclusive);
    assert_eq!(outcome(&report), GateOutcome::Undecided);
}

#[test]
fn one_interrupted_sample_raises_no_suspicion() {
    let report = gated(run(plan(&["a", "b"]), 10, 1, |turn| {
        let interrupted = turn.condition == 1 && turn.block == 4;
        let samples = (0..12).map(|at| turn.about(if interrupted && at == 3 { 17.0 } else { 1.0 }, 0.003));
        sampled(samples.collect(), |run| run.lockstep = true)
    }));
    assert_eq!((report.comparisons[0].verdict, outcome(&report)), (Verdict::Equivalent, GateOutcome::Passed));
}

#[test]
fn a_stall_that_the_hypervisor_caused_is_not_the_programs_cost() {
    let with_steal = |share: f64| {
        let mut evidence = stalling(50);
        for launch in &mut evidence.launches {
            let steal_seconds =
                launch.metrics.get(Metric::WallClock).map(|wall| share * (wall - 0.01).max(0.0));
            launch.disturbance = Some(Box::new(Disturbance { steal_seconds, ..Disturbance::default() }));
        }
        outcome(&gated(evidence))
    };
    assert_eq!([1.0, 0.1].map(with_steal), [GateOutcome::Passed, GateOutcome::Undecided]);
}

#[test]
fn repeated_stalls_on_one_side_fail_in_any_order_and_name_the_mean() {
    // The rounds are uneven, as under a time budget, so that one of them holds most of the stalls.
    let mut in_rounds = stalling(500);
    in_rounds.config.plan.order = Order::Grouped { rounds: 12 };
    in_rounds.launches.iter_mut().for_each(|launch| launch.block = (launch.block / 8).min(11));
    let mut unpaired = stalling(150);
    unpaired.config.plan.order = Order::Grouped { rounds: 1 };
    for mut evidence in [stalling(100), in_rounds, unpaired] {
        evidence.config.schedule = None;
        let report = gated(evidence.clone());
        assert_eq!((outcome(&report), report.exit_status()), (GateOutcome::Undecided, 4));
        assert!(report.gate.unwrap().findings[0].reason.contains("worse in mean time"));
        evidence.config.plan.judging = gating(GEOMEAN, 0.15);
        assert_eq!(analyze(&evidence).unwrap().exit_status(), 4);
    }
}

#[test]
fn the_bursts_of_a_neighbour_seldom_fail_unchanged_code() {
    // The bursts have a heavy tail, and nothing in the records accounts for them.
    for chance in [0.02, 0.1] {
        let failed = share(300, |seed| {
            let evidence = run(plan(&["a", "b"]), 100, seed, |turn| {
                let burst = if turn.noise.uniform() < chance { 5.0 / turn.noise.uniform() } else { 1.0 };
                timed(turn.about(0.01 * burst, 0.003))
            });
            gated(evidence).exit_status() != 0
        });
        assert!(failed <= 0.01, "{chance}: {failed}");
    }
}

#[test]
fn one_long_burst_and_waits_for_a_cpu_are_not_repeated_stalls() {
    let burst = run(plan(&["a", "b"]), 100, 1, |turn| {
        timed(if turn.condition == 1 && (7..11).contains(&turn.block) { 1.0 } else { 0.01 })
    });
    let waits = run(plan(&["a", "b"]), 100, 1, |turn| {
        delayed(0.01, if turn.condition == 1 && turn.block % 25 == 7 { 1.0 } else { 0.0 }, 0.0, 9.0)
    });
    assert_eq!([burst, waits].map(|it| gated(it).exit_status()), [0, 0]);
}
