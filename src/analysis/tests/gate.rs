use super::*;

fn gating(metric: &str, threshold: f64) -> Judging {
    Judging { fail_above: [(metric.into(), threshold)].into(), ..Judging::default() }
}

fn exit(mut evidence: Evidence, judging: Judging) -> u8 {
    evidence.config.plan.judging = judging;
    analyze(&evidence).unwrap().exit_status()
}

#[test]
fn only_a_whole_interval_above_the_threshold_is_a_regression() {
    let pair = |time, blocks| commands(&[("a", 1.0), ("b", time)], blocks, 0.005, 1);
    let strict = || Judging { fail_inconclusive: true, ..gating(TIME, 0.03) };
    assert_eq!([1.05, 1.031, 1.0, 0.5].map(|time| exit(pair(time, 20), gating(TIME, 0.03))), [3, 0, 0, 0]);
    assert_eq!([1.05, 1.031, 1.0].map(|time| exit(pair(time, 20), strict())), [3, 4, 0]);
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
