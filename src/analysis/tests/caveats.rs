use super::*;

fn caveats(evidence: &Evidence) -> Vec<Caveat> {
    analyze(evidence).unwrap().rows[0].time().unwrap().caveats.clone()
}

fn alone(launch: impl FnMut(&mut Turn) -> Launch) -> Vec<Caveat> {
    caveats(&run(plan(&["a"]), 20, 1, launch))
}

#[test]
fn shapes_across_launches_are_named() {
    let of = |level: fn(u32) -> f64| alone(|turn| timed(turn.about(level(turn.block), 0.01)));
    assert_eq!(of(|_| 1.0), []);
    assert!(matches!(
        of(|at| if at % 4 == 1 { 2.0 } else { 1.0 })[..],
        [Caveat::TwoModes { high_share: 0.25, .. }]
    ));
    assert!(matches!(of(|at| 1.0 + f64::from(at) / 50.0)[..], [Caveat::Trend { change: 0.2..0.3 }]));
    assert!(matches!(
        of(|at| if at == 0 { 3.0 } else { 1.0 })[..],
        [Caveat::SlowFirstLaunch { times: 2.9..3.1 }]
    ));
}

#[test]
fn shapes_within_launches_are_named() {
    let of = |level: fn(u32) -> f64| {
        alone(|turn| sampled((0..30).map(|at| turn.about(level(at), 0.01)).collect(), |_| {}))
    };
    assert_eq!(of(|_| 1.0), []);
    assert!(matches!(of(|at| if at % 3 == 1 { 2.0 } else { 1.0 })[..], [Caveat::TwoModes { .. }]));
    assert!(matches!(
        of(|at| 2.0 - f64::from(at) / 30.0)[..],
        [Caveat::TrendWithinLaunches { change: ..-0.3 }]
    ));
}

#[test]
fn a_warm_up_that_did_the_work_is_named_and_a_cold_start_is_not() {
    let after = |seconds| {
        let mut evidence = commands(&[("make", 0.002)], 10, 0.0, 1);
        evidence.launches.insert(0, Launch { phase: Phase::Warmup, ..timed(seconds) });
        caveats(&evidence)
    };
    assert_eq!(after(4.0), [Caveat::SlowWarmup { seconds: 4.0, times: 2000.0 }]);
    assert_eq!(after(0.015), []);
}

#[test]
fn overheads_are_named_where_they_matter() {
    let of = |seconds, through_shell| {
        let mut evidence = commands(&[("a", seconds)], 10, 0.0, 1);
        evidence.config.plan.conditions[0].through_shell = through_shell;
        let schedule = evidence.config.schedule.as_mut().unwrap();
        (schedule.launch_floor_seconds, schedule.shell_startup_seconds) = (Some(1e-4), Some(5e-4));
        caveats(&evidence)
    };
    assert_eq!(of(2e-4, false), [Caveat::NearLaunchFloor { floor: 1e-4 }]);
    assert_eq!(of(1e-3, true), [Caveat::ShellStartup { seconds: 5e-4 }]);
    assert_eq!((of(1e-3, false), of(0.1, true)), (vec![], vec![]));
}

#[test]
fn a_body_is_held_against_its_floor() {
    let of = |seconds| alone(|_| sampled(vec![seconds], |run| run.floor_seconds = Some(0.25)));
    assert_eq!(of(0.26), [Caveat::OptimisedAway { floor: 0.25 }]);
    assert_eq!(of(1.0), [Caveat::NearLoopFloor { floor: 0.25, net: 0.75 }]);
    assert_eq!(of(50.0), []);
}

#[test]
fn incidents_are_counted() {
    let disturbance =
        Disturbance { waiting_seconds: Some(0.025), throttles: Some(1), ..Disturbance::default() };
    let found = alone(|turn| Launch {
        strays: u32::from(turn.block < 2),
        disturbance: Some(Box::new(disturbance.clone())),
        ..sampled(vec![1.0; 3], |run| run.cut_short = true)
    });
    assert_eq!(found[..2], [Caveat::Strays { launches: 2 }, Caveat::CutShort { samples: 3 }]);
    assert!(matches!(
        found[2..],
        [Caveat::Disturbed { share: 0.49..0.51 }, Caveat::Throttled { launches: 20 }]
    ));
    assert_eq!(caveats(&commands(&[("a", 1.0)], 1, 0.0, 1))[0], Caveat::Unreplicated);
}

#[test]
fn cold_caches_withhold_no_verdict() {
    // In the first the effect is under a millisecond; in the second it is small beside the ratio.
    for (times, slowed) in [([2e-4, 3e-4], 1.5), ([0.02, 0.2], 1.2)] {
        let evidence = run(plan(&["a", "b"]), 100, 1, |turn| {
            let cold = if turn.previous == Some(turn.condition) { 1.0 } else { slowed };
            timed(turn.about(times[turn.condition] * cold, 0.01))
        });
        assert_eq!(judged(&evidence).verdict, Verdict::Slower);
    }
}

#[test]
fn the_rival_that_spoils_a_row_is_named() {
    let evidence = run(plan(&["a", "b", "c"]), 60, 1, |turn| {
        let spoiled = turn.condition == 1 && turn.previous == Some(2);
        timed(turn.about(if spoiled { 0.02 } else { 0.01 }, 0.01))
    });
    let report = analyze(&evidence).unwrap();
    let caveats = &report.comparison(1, TIME).unwrap().caveats;
    assert!(
        matches!(&caveats[..], [Caveat::DependsOnPredecessor { name, after, .. }] if name == "b" && after == "c")
    );
    assert_eq!(report.comparison(2, TIME).unwrap().verdict, Verdict::Equivalent);
}

#[test]
fn launches_that_do_no_work_are_named() {
    let evidence = run(plan(&["a"]), 10, 1, |turn| timed(if turn.block % 5 == 2 { 0.001 } else { 0.05 }));
    assert_eq!(caveats(&evidence), [Caveat::NoWork { launches: 2, seconds: 0.001 }]);
}

#[test]
fn a_precision_that_was_not_reached_is_said() {
    let missed = |names: &[(&str, f64)], asked| {
        let mut evidence = commands(names, 10, 0.02, 1);
        evidence.config.plan.count.precision = Some(asked);
        let report = analyze(&evidence).unwrap();
        let of_rows = report.rows.iter().flat_map(|row| &row.time().unwrap().caveats);
        let all = of_rows.chain(report.comparisons.iter().flat_map(|it| &it.caveats));
        all.filter(|it| matches!(it, Caveat::PrecisionMissed { .. })).count()
    };
    for names in [&[("a", 1.0)][..], &[("a", 1.0), ("b", 2.0)]] {
        assert_eq!([missed(names, 0.005), missed(names, 0.1)], [1, 0]);
    }
}

#[test]
fn figures_taken_under_load_can_be_true() {
    let mut evidence = run(plan(&["a"]), 10, 1, |turn| Launch {
        disturbance: Some(Box::new(Disturbance {
            steal_seconds: Some(if turn.block == 0 { 0.01 } else { 0.0 }),
            ..Disturbance::default()
        })),
        ..timed(4e-4)
    });
    evidence.config.schedule.as_mut().unwrap().launch_floor_seconds = Some(9e-4);
    assert_eq!(caveats(&evidence), [Caveat::AtLaunchFloor]);
    assert!(near(analyze(&evidence).unwrap().campaigns[0].disturbance.as_ref().unwrap().steal, 0.1, 1e-9));
}

#[test]
fn waits_for_a_cpu_make_no_launch_idle_and_no_warm_up_slow() {
    let mut evidence = run(plan(&["a", "b"]), 20, 1, |turn| match turn.block % 5 {
        2 => delayed(0.0007, 0.0113, 0.0, 1.0),
        _ => delayed(0.01, 0.002, 0.0, 1.0),
    });
    evidence.launches.insert(0, Launch { phase: Phase::Warmup, ..delayed(0.01, 0.07, 0.0, 1.0) });
    let caveats = analyze(&evidence).unwrap().rows[0].time().unwrap().caveats.clone();
    assert!(caveats.contains(&Caveat::WithoutWaits) && !caveats.iter().any(Caveat::is_grave), "{caveats:?}");
}
