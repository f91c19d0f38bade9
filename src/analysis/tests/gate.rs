use super::*;

fn exit(mut evidence: Evidence, judging: Judging) -> u8 {
    evidence.config.plan.judging = judging;
    analyze(&evidence).unwrap().exit_status()
}

#[test]
fn only_a_whole_interval_above_the_threshold_is_a_regression() {
    let pair = |time, blocks| commands(&[("a", 1.0), ("b", time)], blocks, 0.005, 1);
    let strict = || Judging { fail_inconclusive: true, ..gating(TIME, 0.03) };
    assert_eq!([1.05, 1.0, 0.5].map(|time| exit(pair(time, 20), gating(TIME, 0.03))), [3, 0, 0]);
    assert_eq!([1.05, 1.029, 1.0].map(|time| exit(pair(time, 20), strict())), [3, 4, 0]);
    assert_eq!(exit(pair(1.0, 5), gating(TIME, 0.03)), 4, "too few launches");
    assert_eq!(exit(pair(1.0, 20), gating("instructions", 0.03)), 4, "never collected");
    assert_eq!(exit(commands(&[("a", 1.0)], 20, 0.0, 1), gating(TIME, 0.03)), 4, "nothing to compare");
}

#[test]
fn worse_is_the_metrics_own_way() {
    let rates = |new| run(plan(&["a", "b"]), 8, 1, |turn| rate("op/s", [100.0, new][turn.condition]));
    assert_eq!([90.0, 200.0].map(|new| exit(rates(new), gating("rate", 0.03))), [3, 0]);
    let faults = |new| {
        run(plan(&["a", "b"]), 8, 1, |turn| with(timed(1.0), Metric::MajorFaults, [0.0, new][turn.condition]))
    };
    assert_eq!([5.0, 0.0].map(|new| exit(faults(new), gating("faults_major", 0.03))), [3, 0]);
}

#[test]
fn rows_on_one_side_are_listed_and_do_not_pass() {
    let old = commands(&[("a", 1.0), ("gone", 1.0), ("b", 1.0)], 10, 0.0, 1);
    let new = commands(&[("b", 0.25), ("a", 1.0), ("added", 9.0)], 10, 0.0, 1);
    let report = compare(&old, &new, &gating(TIME, 0.03)).unwrap();
    let mean = &report.matrix.geometric_means[0];
    assert!(mean.rows == 2 && near(mean.ratio, 0.5, 1e-12));
    assert_eq!((&report.unmatched[..], report.exit_status()), (&[1, 5][..], 4));
    assert_eq!(compare(&old, &new, &Judging::default()).unwrap().exit_status(), 0);
}

#[test]
fn zeros_and_nan_are_refused() {
    let good = commands(&[("a", 1.0)], 10, 0.0, 1);
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        for launch in [timed(bad), sampled(vec![1.0, bad, 1.0], |_| {})] {
            let evidence = run(plan(&["a"]), 10, 1, |_| launch.clone());
            assert!(
                matches!(compare(&good, &evidence, &Judging::default()), Err(Error::Invalid { .. })),
                "{bad}"
            );
        }
    }
    let stalled = run(plan(&["a"]), 10, 1, |_| rate("op/s", 0.0));
    assert!(matches!(compare(&stalled, &stalled, &gating("rate", 0.03)), Err(Error::Invalid { .. })));
    let twice = commands(&[("a", 1.0), ("a", 2.0)], 10, 0.0, 1);
    assert_eq!(compare(&good, &twice, &Judging::default()), Err(Error::Duplicate { name: "a".into() }));
}

#[test]
fn counts_need_no_allowance_but_one_machine_and_method() {
    let counted = |count, machine: &str, method: &str| {
        let mut evidence = run(plan(&["a"]), 6, 1, |_| with(timed(1.0), Metric::Instructions, count));
        (evidence.sessions[0].machine_fingerprint, evidence.sessions[0].counting) =
            (machine.into(), Some(method.into()));
        evidence
    };
    let against =
        |new| compare(&counted(1000.0, "x", "valgrind"), &new, &gating("instructions", 0.002)).unwrap();
    assert_eq!(against(counted(1005.0, "x", "valgrind")).exit_status(), 3);
    for (machine, method, difference) in [("y", "valgrind", "machine"), ("x", "hardware", "counting")] {
        let report = against(counted(1005.0, machine, method));
        assert_eq!((report.exit_status(), report.comparison(1, "instructions").unwrap().ratio), (4, None));
        assert_eq!(report.differences.iter().map(|it| &it.name).collect::<Vec<_>>(), [difference]);
    }
}

/// Ten blocks whose ratios are spread evenly within `spread` of `ratio`.
fn spread_about(ratio: f64, spread: f64) -> Evidence {
    let offsets = [-9.0, 7.0, 1.0, -5.0, 3.0, 9.0, -1.0, -7.0, 5.0, -3.0];
    run(plan(&["a", "b"]), 10, 1, |turn| {
        timed([1.0, ratio * f64::exp(spread * offsets[turn.block as usize] / 9.0)][turn.condition])
    })
}

fn gate_of(mut evidence: Evidence, judging: Judging) -> (GateOutcome, u8, String) {
    evidence.config.plan.judging = judging;
    let report = analyze(&evidence).unwrap();
    let reasons = report.gate.iter().flat_map(|gate| &gate.findings).map(|it| it.reason.as_str());
    (outcome(&report), report.exit_status(), reasons.collect())
}

#[test]
fn an_interval_across_the_limit_is_undecided_and_fails_only_where_it_shows_a_slowdown_past_it() {
    use GateOutcome::*;
    let cases = [
        (1.04, 0.005, Regression, 3),
        (1.02, 0.005, Passed, 0),
        (1.04, 0.03, Undecided, 4),
        (1.02, 0.03, Undecided, 0),
        (1.15, 0.4, Undecided, 0),
    ];
    for (ratio, spread, outcome, status) in cases {
        let found = gate_of(spread_about(ratio, spread), gating(TIME, 0.03));
        assert_eq!((found.0, found.1), (outcome, status), "{ratio}, {spread}");
    }
    let high = judged(&spread_about(1.02, 0.03)).interval.unwrap().high;
    let (.., reason) = gate_of(spread_about(1.02, 0.03), gating(TIME, 0.03));
    assert!(reason.contains(&format!("as much as {:.2}% worse", high * 100.0 - 100.0)), "{reason}");
}

#[test]
fn a_slowdown_that_only_the_drift_allowance_leaves_open_fails() {
    let against = |time| {
        let [old, new] = [1.0, time].map(|time| commands(&[("a", time)], 10, 0.0, 1));
        let report = compare(&old, &new, &gating(TIME, 0.03)).unwrap();
        (outcome(&report), report.exit_status())
    };
    assert_eq!([1.13, 1.0].map(against), [(GateOutcome::Undecided, 4), (GateOutcome::Undecided, 0)]);
}

#[test]
fn the_count_to_settle_is_about_the_limit() {
    let advice = |ratio, limit| {
        let mut evidence = spread_about(ratio, 0.03);
        evidence.config.plan.judging = gating(TIME, limit);
        judged(&evidence).caveats
    };
    assert!(matches!(
        advice(1.04, 0.03)[..],
        [Caveat::WouldSettle { needed: 40..=90, limit: Some(0.03), .. }]
    ));
    assert_eq!(advice(1.0301, 0.03), [Caveat::AtLimit { limit: 0.03 }]);
    assert_eq!(advice(1.0, 0.1), [], "the gate has passed");
}

#[test]
fn negative_values_are_gated_by_their_share_of_the_baseline() {
    let to = |new: f64| {
        let series = |value| Series { unit: "J".into(), better: Better::Lower, samples: vec![value] };
        let evidence = run(plan(&["a", "b"]), 8, 1, |turn| {
            let energy = series([-100.0, new][turn.condition]);
            sampled(vec![1.0], |run| run.metrics = [("energy".into(), energy)].into())
        });
        exit(evidence, gating("energy", 0.5))
    };
    assert_eq!([-98.0, -300.0, -40.0, 10.0].map(to), [0, 0, 3, 3]);
}

#[test]
fn rows_that_exit_differently_get_no_verdict() {
    let exiting = |codes: [i32; 2]| {
        run(plan(&["a", "b"]), 8, 1, |turn| Launch {
            exit_code: Some(codes[turn.condition]),
            ..timed([1.0, 0.1][turn.condition])
        })
    };
    let unlike = judged(&exiting([0, 1]));
    assert_eq!((unlike.verdict, unlike.caveats), (Verdict::Inconclusive, vec![Caveat::UnlikeExits]));
    assert_eq!(judged(&exiting([1, 1])).verdict, Verdict::Faster);
    assert_eq!([[0, 1], [1, 1]].map(|codes| exit(exiting(codes), gating(TIME, 0.03))), [4, 0]);
}

#[test]
fn whole_launches_of_paced_kernels_are_neither_compared_nor_gated() {
    let mut evidence = run(plan(&["a", "b"]), 8, 1, |turn| {
        let launch = sampled(vec![[1.0, 29.0][turn.condition]], |run| run.iterations = Some(100));
        with(with(launch, Metric::CpuTime, 0.01), Metric::PeakResident, [1e6, 2e6][turn.condition])
    });
    assert_eq!(exit(evidence.clone(), gating("memory_peak_resident", 0.03)), 3);
    evidence.config.plan.judging = gating("time_cpu", 0.03);
    let report = analyze(&evidence).unwrap();
    assert_eq!((report.comparison(1, "time_cpu"), report.exit_status()), (None, 4));
    assert_eq!(report.rows[1].estimate("time_cpu").unwrap().caveats, [Caveat::WholeLaunch]);
}

#[test]
fn a_row_never_mixes_whole_launches_with_iterations() {
    let report = analyze(&run(plan(&["a"]), 8, 1, |turn| {
        let each = Series { unit: "count".into(), better: Better::Lower, samples: vec![50.0] };
        let launch = sampled(vec![1.0], |run| {
            run.iterations = Some(100);
            run.metrics.extend((turn.block < 3).then(|| ("instructions".into(), each)));
        });
        with(launch, Metric::Instructions, 1e9)
    }));
    assert_eq!(report.unwrap().rows[0].estimate("instructions").unwrap().max, 50.0);
}

#[test]
fn a_suite_is_gated_by_its_geometric_mean() {
    let suite = |ratios: [f64; 4]| {
        let plan = grid(&[("backend", &["old", "new"]), ("input", &["a", "b", "c", "d"])]);
        run(plan, 20, 1, |turn| {
            timed(turn.about([1.0, ratios[turn.condition / 2]][turn.condition % 2], 0.01))
        })
    };
    assert_eq!(gate_of(suite([1.1, 0.9, 1.0, 1.0]), gating(GEOMEAN, 0.02)).0, GateOutcome::Passed);
    assert_eq!(exit(suite([1.1, 0.9, 1.0, 1.0]), gating(TIME, 0.05)), 3);
    let (_, status, reason) = gate_of(suite([1.03; 4]), gating(GEOMEAN, 0.02));
    assert!(status == 3 && reason.starts_with("By its geometric mean, 'new' is at least"), "{reason}");
    assert_eq!(exit(commands(&[("a", 1.0)], 20, 0.0, 1), gating(GEOMEAN, 0.02)), 4, "nothing to compare");
}

#[test]
fn drift_does_not_cancel_in_a_geometric_mean() {
    let both = commands(&[("a", 1.0), ("b", 2.0), ("c", 3.0)], 10, 0.0, 1);
    let mean = compare(&both, &both, &Judging::default()).unwrap().matrix.geometric_means.remove(0);
    assert!(
        near(mean.interval.unwrap().high, 1.1, 1e-9) && near(mean.interval.unwrap().low, 1.0 / 1.1, 1e-9)
    );
}

#[test]
fn an_open_gate_looks_at_a_stricter_level_and_passes_a_row_only_after_many_launches() {
    let standing = |time, blocks| {
        let mut evidence = commands(&[("a", 1.0), ("b", time)], blocks, 0.005, 1);
        evidence.config.plan.judging = gating(TIME, 0.03);
        assert_eq!(judged(&evidence).level, 0.95, "a fixed count");
        evidence.config.plan.count = Count { least: 10, most: 1000, seconds: Some(3.0), ..Count::default() };
        assert_eq!((judged(&evidence).level, fewest_blocks(&evidence.config.plan)), (0.99, 8));
        standings(&evidence.config.plan, &evidence.launches)[0].decided.unwrap()
    };
    let cases = [(1.1, 7), (1.1, 10), (1.0, 82), (1.0, 124), (1.03, 124)];
    assert_eq!(cases.map(|(time, blocks)| standing(time, blocks)), [false, true, false, true, false]);
}

#[test]
fn an_unfinished_campaign_may_fail_but_never_passes() {
    let cut_short = |time| {
        let mut evidence = commands(&[("a", 1.0), ("b", time)], 200, 0.005, 1);
        evidence.launches.truncate(22);
        evidence.sessions[0].ending = Some(Ending::Signal(2));
        evidence
    };
    let (outcome, status, reason) = gate_of(cut_short(1.0), gating(TIME, 0.03));
    assert_eq!((outcome, status, reason.contains("resume")), (GateOutcome::Undecided, 4, true));
    assert_eq!(exit(cut_short(2.0), gating(TIME, 0.03)), 3);
    let (part, whole) = (cut_short(1.0), commands(&[("a", 1.0), ("b", 1.0)], 20, 0.005, 1));
    for (old, new) in [(&part, &whole), (&whole, &part)] {
        assert_eq!(compare(old, new, &gating(TIME, 0.5)).unwrap().exit_status(), 4);
    }
}

#[test]
fn a_daemon_of_another_version_leaves_nothing_to_judge() {
    let status = |names: [&str; 2], starters: &[usize], change: fn(&mut Plan)| {
        let mut evidence = commands(&names.map(|name| (name, 1.0)), 20, 0.001, 1);
        change(&mut evidence.config.plan);
        evidence.config.schedule = None;
        let warmup = |&condition| Launch { condition, phase: Phase::Warmup, daemons: 1, ..timed(1.0) };
        evidence.launches.splice(..0, starters.iter().map(warmup));
        let (_, status, reason) = gate_of(evidence.clone(), gating(TIME, 0.03));
        assert_eq!(reason.contains("--order grouped"), status == 4);
        assert_eq!(judged(&evidence).verdict == Verdict::Inconclusive, status == 4);
        status
    };
    let versions: [fn(&mut Plan); 4] = [
        |plan| plan.conditions[1].commit = Some("new".into()),
        |plan| plan.conditions[1].env = [("MODE".into(), "slow".into())].into(),
        |plan| plan.conditions[1].command = "MODE=slow tool".into(),
        |plan| {
            plan.conditions[1].executable = Some(Executable { path: "tool".into(), sha256: Some("1".into()) })
        },
    ];
    for change in versions {
        let starters: [&[usize]; 4] = [&[0], &[1], &[0, 1], &[]];
        assert_eq!(starters.map(|it| status(["tool a", "tool b"], it, change)), [4, 4, 0, 0]);
    }
    assert_eq!(status(["old/tool", "new/tool"], &[0], |_| {}), 4);
    assert_eq!(status(["old/tool", "new/tool"], &[0], |it| it.order = Order::Grouped { rounds: 20 }), 0);
    assert_eq!(status(["tool a", "tool b"], &[0], |_| {}), 0);
    assert_eq!(status(["dmypy run", "mypy"], &[0], versions[3]), 0);
}
