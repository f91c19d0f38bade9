use super::*;
use proptest::prelude::*;

#[test]
fn there_are_four_verdicts() {
    let verdict = |time, noise| judged(&commands(&[("a", 1.0), ("b", time)], 20, noise, 1)).verdict;
    assert_eq!(verdict(0.9, 0.01), Verdict::Faster);
    assert_eq!(verdict(1.1, 0.01), Verdict::Slower);
    assert_eq!(verdict(1.005, 0.001), Verdict::Equivalent, "a real change inside the margin");
    assert_eq!(verdict(1.0, 0.0), Verdict::Equivalent);
    assert_eq!(verdict(1.0, 0.1), Verdict::Inconclusive);
}

#[test]
fn three_launches_give_a_ratio_and_the_count_that_a_verdict_takes() {
    let comparison = judged(&commands(&[("a", 0.01), ("b", 0.2)], 3, 0.01, 1));
    assert!(near(comparison.ratio, 20.0, 0.03));
    assert_eq!((comparison.interval, comparison.verdict), (None, Verdict::Inconclusive));
    assert_eq!(comparison.caveats, [Caveat::TooFew { needed: 6, of: Repeats::Launches }]);
    let several = judged(&commands(&[("a", 1.0), ("b", 2.0), ("c", 3.0)], 6, 0.01, 1));
    assert_eq!(
        (several.level, several.caveats),
        (0.975, vec![Caveat::TooFew { needed: 7, of: Repeats::Launches }])
    );
}

#[test]
fn small_times_keep_their_fractions() {
    for (times, ratio) in [([1.8e-9, 2.2e-9], 2.2 / 1.8), ([990e-9, 1.1e-6], 1.1 / 0.99)] {
        let evidence = run(plan(&["a", "b"]), 6, 1, |turn| sampled(vec![times[turn.condition]; 3], |_| {}));
        assert!(near(judged(&evidence).ratio, ratio, 1e-12));
    }
}

#[test]
fn a_rate_that_doubles_is_an_improvement() {
    let mut evidence =
        run(plan(&["a", "b"]), 8, 1, |turn| rate("op/s", turn.about([1e6, 2e6][turn.condition], 0.01)));
    evidence.config.plan.judging.metrics = shown("rate");
    let comparison = judged(&evidence);
    assert!(comparison.metric == "rate" && near(comparison.ratio, 2.0, 0.02));
    assert_eq!(comparison.verdict, Verdict::Faster);
    evidence.config.plan.judging.metrics = shown("rat");
    assert!(analyze(&evidence).unwrap_err().to_string().ends_with("Choose from time, time_wall_clock, rate"));
}

#[test]
fn nothing_is_compared_across_units() {
    let report =
        analyze(&run(plan(&["a", "b"]), 8, 1, |turn| rate(["op/s", "op/ms"][turn.condition], 5.0))).unwrap();
    assert!(report.rows[1].estimate("rate (op/ms)").is_some());
    assert!(report.comparisons.iter().all(|comparison| comparison.metric.starts_with("time")));
}

#[test]
fn zero_counts_are_judged_by_their_difference() {
    let faults = |counts: [f64; 2]| {
        let mut evidence = run(plan(&["a", "b"]), 8, 1, |turn| {
            with(timed(1.0), Metric::MajorFaults, counts[turn.condition])
        });
        evidence.config.plan.judging.metrics = shown("faults_major");
        let comparison = judged(&evidence);
        (comparison.ratio, comparison.difference, comparison.verdict)
    };
    assert_eq!(faults([0.0, 0.0]), (Some(1.0), 0.0, Verdict::Equivalent));
    assert_eq!(faults([0.0, 3.0]), (None, 3.0, Verdict::Slower));
    assert_eq!(faults([3.0, 0.0]), (Some(0.0), -3.0, Verdict::Faster));
}

#[test]
fn warm_ups_failures_and_half_blocks_enter_no_comparison() {
    let mut evidence = commands(&[("a", 1.0), ("b", 2.0), ("c", 3.0)], 10, 0.0, 1);
    evidence.launches.insert(0, Launch { phase: Phase::Warmup, ..timed(1.5) });
    evidence.launches.push(Launch { condition: 1, block: 10, ..timed(9.0) });
    evidence.launches.push(Launch {
        condition: 2,
        block: 10,
        outcome: Outcome::TimedOut(failure("timed out", "")),
        ..timed(60.0)
    });
    let report = analyze(&evidence).unwrap();
    assert_eq!(
        report.rows.iter().map(|row| (row.processes, row.time().unwrap().max)).collect::<Vec<_>>(),
        [(10, 1.0), (11, 9.0), (10, 3.0)]
    );
    assert_eq!(report.comparison(1, TIME).map(|it| (it.blocks, it.ratio)), Some((10, Some(2.0))));
    assert_eq!(
        (report.rows[2].status, report.comparison(2, TIME), report.exit_status()),
        (Status::TimedOut, None, 1)
    );
}

#[test]
fn a_failed_hook_fails_the_run() {
    let mut evidence = commands(&[("a", 1.0)], 1, 0.0, 1);
    assert_eq!(analyze(&evidence).unwrap().exit_status(), 0);
    evidence.sessions[0].hook_failures.push("The conclude hook failed.".into());
    assert_eq!(analyze(&evidence).unwrap().exit_status(), 1);
}

#[test]
fn each_launch_weighs_the_same() {
    let samples = |block: u32| vec![f64::from(block + 1); if block == 0 { 1000 } else { 2 }];
    let report = analyze(&run(plan(&["a"]), 7, 1, |turn| sampled(samples(turn.block), |_| {}))).unwrap();
    let time = report.rows[0].time().unwrap();
    assert_eq!((time.median, time.interval, time.spreads[0].samples), (4.0, Some((1.0, 7.0).into()), 1000));
}

#[test]
fn noise_within_launches_widens_an_interval() {
    let report = analyze(&run(plan(&["a"]), 6, 1, |_| sampled(vec![1.0, 2.0, 3.0], |_| {}))).unwrap();
    assert_eq!(report.rows[0].time().unwrap().interval, Some((1.0, 3.0).into()));
}

#[test]
fn lockstep_compares_samples_of_one_turn() {
    let samples = [[1.0, 2.0, 4.0], [1.1, 3.0, 4.4]];
    let ratio = |lockstep| {
        judged(&run(plan(&["a", "b"]), 6, 1, |turn| {
            sampled(samples[turn.condition].into(), |run| run.lockstep = lockstep)
        }))
        .ratio
    };
    assert!(near(ratio(true), 1.1, 1e-12) && near(ratio(false), 1.5, 1e-12));
}

#[test]
fn one_grouped_round_is_unpaired_and_several_are_blocks() {
    let mut evidence = commands(&[("a", 1.0), ("b", 1.03)], 12, 0.0, 1);
    evidence.config.plan.order = Order::Grouped { rounds: 1 };
    let comparison = judged(&evidence);
    assert!(
        near(comparison.interval.map(|it| it.low), 1.03 / (1.0 + DRIFT_ALLOWANCE), 1e-12)
            && !comparison.paired
    );
    assert!(comparison.caveats.contains(&Caveat::Unpaired { allowance: DRIFT_ALLOWANCE }));
    evidence.config.plan.order = Order::Grouped { rounds: 3 };
    evidence.launches.iter_mut().for_each(|launch| launch.block /= 4);
    let comparison = judged(&evidence);
    assert_eq!(
        (comparison.blocks, comparison.caveats),
        (3, vec![Caveat::TooFew { needed: 6, of: Repeats::Rounds }])
    );
    evidence.config.imported_from = Some("hyperfine".into());
    assert!(!judged(&evidence).paired);
}

#[test]
fn unlike_machines_combine_ratios_and_not_times() {
    let report = analyze(&sharded(commands(&[("a", 1.0), ("b", 2.0)], 12, 0.0, 1))).unwrap();
    let medians: Vec<f64> =
        report.rows[1].machines.iter().map(|(_, estimates)| estimates[0].median).collect();
    assert_eq!((medians, report.rows[1].time().unwrap().max), (vec![2.0, 6.0], 2.0));
    let comparison = &report.comparisons[0];
    assert_eq!((comparison.blocks, comparison.ratio, comparison.difference), (12, Some(2.0), 1.0));
}

#[test]
fn a_launch_of_no_condition_is_refused() {
    let mut evidence = commands(&[("a", 1.0)], 2, 0.0, 1);
    evidence.launches[1].condition = 4;
    assert_eq!(analyze(&evidence), Err(Error::UnknownCondition { launch: 2, condition: 4 }));
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn any_evidence_gives_finite_figures(
        launches in prop::collection::vec((0..3usize, 0..12u32, 1e-9..1e3f64, -1..3i8, 0..4usize), 0..90),
        rounds in 0..3u32,
    ) {
        let mut evidence = run(plan(&["a", "b", "c"]), 0, 1, |_| unreachable!());
        evidence.config.plan.order = if rounds == 0 { Order::Interleaved } else { Order::Grouped { rounds } };
        evidence.config.plan.judging.fail_above.insert("faults_major".into(), 0.03);
        evidence.launches = launches.into_iter().map(|(condition, block, time, faults, samples)| {
            let launch = sampled(vec![time; samples], |run| run.lockstep = true);
            Launch { condition, block, ..with(launch, Metric::MajorFaults, faults.into()) }
        }).collect();
        let report = analyze(&evidence).unwrap();
        let text = format!("{report:?}");
        prop_assert!(!text.split(|it: char| !it.is_alphabetic()).any(|word| word == "NaN" || word == "inf"));
        for comparison in &report.comparisons {
            let inside = |(ratio, it): (f64, Interval)| it.low <= ratio && ratio <= it.high;
            prop_assert!(comparison.ratio.zip(comparison.interval).is_none_or(inside));
        }
        prop_assert_eq!(report, analyze(&evidence).unwrap());
    }
}

#[test]
fn waits_behind_other_processes_are_left_out_of_a_lone_thread_s_ratio() {
    let beside_neighbours = |children, switches| {
        judged(&run(plan(&["a", "b"]), 30, 1, |turn| {
            delayed([0.010, 0.0105][turn.condition], turn.about(0.008, 0.5), children, switches)
        }))
    };
    let alone = beside_neighbours(0.0, 1.0);
    assert!(near(alone.ratio, 1.05, 1e-9) && alone.caveats == [Caveat::WithoutWaits], "{alone:?}");
    for plain in [beside_neighbours(0.005, 1.0), beside_neighbours(0.0, 40.0)] {
        assert!(plain.verdict == Verdict::Inconclusive && !plain.caveats.contains(&Caveat::WithoutWaits));
    }
}

#[test]
fn waits_that_one_program_brings_on_itself_stay_in_its_ratio() {
    let client = |turn: &mut Turn| delayed(0.01, turn.about([0.01, 0.03][turn.condition], 0.02), 0.0, 2.0);
    assert!(near(judged(&run(plan(&["a", "b"]), 30, 1, client)).ratio, 2.0, 0.02));
}

#[test]
fn a_neighbour_during_one_group_gives_no_verdict() {
    let grouped = Plan { order: Order::Grouped { rounds: 1 }, ..plan(&["a", "b"]) };
    let evidence =
        run(grouped, 30, 1, |turn| delayed(turn.about(0.01, 0.01), [0.0, 0.01][turn.condition], 0.0, 1.0));
    assert_eq!(judged(&evidence).verdict, Verdict::Inconclusive);
}

#[test]
fn waiting_behind_its_own_threads_is_no_sign_of_a_busy_machine() {
    let waiting = |children| {
        let report = analyze(&run(plan(&["a"]), 6, 1, |_| delayed(0.01, 0.01, children, 2.0))).unwrap();
        report.campaigns[0].disturbance.as_ref().unwrap().waiting
    };
    assert!(near(waiting(0.0), 0.5, 1e-9) && waiting(0.01) == Some(0.0));
    let kernel = sampled(vec![1e-3], |run| run.lockstep = true).kernel;
    let turns =
        run(plan(&["a"]), 6, 1, |_| Launch { kernel: kernel.clone(), ..delayed(0.01, 0.01, 0.0, 9.0) });
    assert_eq!(analyze(&turns).unwrap().campaigns[0].disturbance.as_ref().unwrap().waiting, None);
}

#[test]
fn a_verdict_is_where_the_shown_interval_lies() {
    let mut seen = Vec::new();
    for seed in 0..300 {
        let time = 0.94 + 0.0004 * seed as f64;
        let comparison =
            judged(&commands(&[("a", 1.0), ("b", time)], 12, [0.004, 0.03][seed % 2], seed as u64));
        let wanted = match comparison.interval.unwrap() {
            Interval { low: 1.01.., .. } => Verdict::Slower,
            Interval { high: ..0.99, .. } => Verdict::Faster,
            Interval { low: 0.99.., high: ..1.01 } => Verdict::Equivalent,
            _ => Verdict::Inconclusive,
        };
        assert_eq!(comparison.verdict, wanted, "{comparison:?}");
        seen.extend((!seen.contains(&wanted)).then_some(wanted));
    }
    assert_eq!(seen.len(), 4);
}

#[test]
fn times_and_their_change_have_one_basis() {
    let report = analyze(&run(plan(&["a", "b"]), 30, 1, |turn| {
        delayed([0.010, 0.0097][turn.condition], turn.about(0.008, 0.3), 0.0, 1.0)
    }))
    .unwrap();
    let [old, new] = [0, 1].map(|row| report.rows[row].time().unwrap());
    assert!(near(report.comparisons[0].ratio, new.median / old.median, 1e-9) && near(old.median, 0.01, 1e-9));
    assert!(old.caveats.contains(&Caveat::WithoutWaits));
    assert!(near(report.rows[0].estimate("time_wall_clock").unwrap().median, 0.018, 0.1));
}

#[test]
fn a_lower_priority_shows_though_the_neighbour_comes_and_goes() {
    let report = analyze(&run(plan(&["a", "nice"]), 10, 1, |turn| {
        let waiting = if turn.block < 6 { [0.011, 0.036][turn.condition] } else { 0.0 };
        delayed(turn.about(0.012, 0.002), turn.about(waiting, 0.05), 0.0, 1.0)
    }))
    .unwrap();
    let comparison = &report.comparisons[0];
    assert!(comparison.ratio > Some(1.3) && comparison.verdict != Verdict::Equivalent, "{comparison:?}");
    assert!(report.rows[1].time().unwrap().median > 0.04);
}

#[test]
fn copies_of_one_file_are_not_called_different() {
    let verdict = |time, change: fn(&mut Condition)| {
        let mut evidence = commands(&[("a", 1.0), ("b", time)], 20, 0.002, 1);
        for condition in &mut evidence.config.plan.conditions {
            let path = OsText::from(condition.name.as_str());
            condition.argv = vec![path.clone(), "input".into()];
            condition.executable = Some(Executable { path, sha256: Some("00ff".into()) });
        }
        change(&mut evidence.config.plan.conditions[1]);
        let comparison = judged(&evidence);
        assert_eq!(comparison.caveats == [Caveat::Copies], comparison.interval.unwrap().low == 1.0);
        comparison.verdict
    };
    assert_eq!(verdict(1.03, |_| {}), Verdict::Inconclusive);
    assert_eq!(verdict(1.06, |_| {}), Verdict::Slower);
    assert_eq!(verdict(1.03, |it| it.argv[1] = "other".into()), Verdict::Slower);
    assert_eq!(
        verdict(1.03, |it| it.executable.as_mut().unwrap().sha256 = Some("11".into())),
        Verdict::Slower
    );
}

#[test]
fn samples_of_one_process_give_an_interval_that_is_widened_for_drift() {
    let process = |seconds| {
        run(plan(&["a"]), 1, 1, |turn| sampled((0..10).map(|_| turn.about(seconds, 0.005)).collect(), |_| {}))
    };
    let against = |seconds, drift| {
        compare(&process(100e-9), &process(seconds), &Judging { drift, ..gating(TIME, 0.03) }).unwrap()
    };
    let doubled = against(200e-9, None);
    assert_eq!((doubled.comparisons[0].verdict, doubled.exit_status()), (Verdict::Slower, 3));
    assert_eq!(doubled.comparisons[0].caveats, [Caveat::FromSamples, Caveat::Unpaired { allowance: 0.1 }]);
    let verdicts = [None, Some(0.0)].map(|drift| against(105e-9, drift).comparisons[0].verdict);
    assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Slower]);
}

#[test]
fn samples_do_not_outweigh_processes_that_disagree() {
    let forks = |levels: [f64; 3]| {
        run(plan(&["a"]), 3, 1, |turn| sampled(vec![levels[turn.block as usize]; 50], |_| {}))
    };
    let report = compare(&forks([1.0, 1.0, 2.0]), &forks([1.5; 3]), &Judging::default()).unwrap();
    assert!(near(report.comparisons[0].interval.unwrap().low, 0.75 / 1.1, 1e-9));
}

#[test]
fn two_samples_in_each_of_many_launches_give_what_resampling_gives() {
    let report = analyze(&run(plan(&["a"]), 200, 1, |_| sampled(vec![1.0, 3.0], |_| {}))).unwrap();
    assert_eq!(report.rows[0].time().unwrap().interval, Some((2.0, 2.0).into()));
}
