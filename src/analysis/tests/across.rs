//! Sweeps, the matrix and history.

use super::*;

#[test]
fn a_sweep_is_per_work_unit_and_names_its_crossover() {
    let matrix = analyze(&fixture::sweep()).unwrap().matrix;
    let [sweep] = &matrix.sweeps[..] else { panic!("{:?}", matrix.sweeps) };
    assert!(
        sweep.work_unit.as_deref() == Some("butterfly")
            && near(sweep.curves[1].points[2].value, 1.9e-9, 0.01)
    );
    let [crossover] = &sweep.crossovers[..] else { panic!("{:?}", sweep.crossovers) };
    assert_eq!([&crossover.faster_below, &crossover.from, &crossover.to], ["plain", "2^12", "2^16"]);
    assert!((4096.0..16384.0).contains(&crossover.at));
    assert_eq!(matrix.best.iter().map(|best| best.row.unwrap()).collect::<Vec<_>>(), [0, 2, 5, 7]);
}

#[test]
fn the_best_is_valid_and_ties_go_by_name() {
    let mut evidence = commands(&[("z", 1.0), ("y", 1.0), ("slow", 2.0), ("wrong", 0.1)], 10, 0.0, 1);
    evidence.config.plan.conditions[3].expected_digest = Some("1".into());
    assert_eq!(
        analyze(&evidence).unwrap().matrix.best,
        [Best { dataset: String::new(), row: Some(1), tied: vec![0] }]
    );
    evidence.config.plan.checks.digests = Some(Default::default());
    assert_eq!(analyze(&evidence).unwrap().matrix.best[0].row, None);
}

#[test]
fn workers_scale_and_are_never_mixed() {
    let matrix = analyze(&workers()).unwrap().matrix;
    let scaling = matrix.scaling.iter().find(|it| it.label == "backend=rayon placement=close").unwrap();
    assert!(near(scaling.points[1].speedup, 3.2, 0.01) && near(scaling.points[1].efficiency, 0.8, 0.01));
    assert_eq!(
        matrix.throughput.iter().map(|it| (it.workers, it.rates.len())).collect::<Vec<_>>(),
        [(1, 2), (4, 2), (1, 2), (4, 2)]
    );
    assert_eq!(
        matrix.single_thread.iter().map(|it| [it.baseline, it.candidate]).collect::<Vec<_>>(),
        [[0, 1], [4, 5]]
    );
    let spread = matrix.placement.iter().find(|it| it.label == "backend=rayon workers=4").unwrap();
    assert!(spread.paired && near(spread.change.ratio, 1.1, 0.01));
    let unequal = run(grid(&[("workers", &["1", "4"])]), 6, 1, |turn| timed([4.0, 1.0][turn.condition]));
    assert_eq!(judged(&unequal).caveats, [Caveat::UnequalWorkers { baseline: 1, candidate: 4 }]);
    assert_eq!(analyze(&unequal).unwrap().matrix.best, []);
}

#[test]
fn groups_that_ran_apart_are_unpaired() {
    let mut evidence = workers();
    evidence.launches.sort_by_key(|launch| launch.condition / 2);
    assert!(analyze(&evidence).unwrap().matrix.placement.iter().map(|it| it.paired).eq([false; 4]));
}

#[test]
fn variance_is_split_between_and_within_launches() {
    let split = |between| {
        let evidence = run(plan(&["a"]), 1000, 1, |turn| {
            let level = turn.about(1.0, between);
            sampled((0..40).map(|_| turn.about(level, 0.05)).collect(), |_| {})
        });
        analyze(&evidence).unwrap().matrix.variance.remove(0)
    };
    let restless = split(0.03);
    assert!(
        near(restless.between, 0.03, 0.1) && near(restless.within, 0.05, 0.1) && restless.launch_share > 0.8
    );
    assert!(split(0.0).launch_share < 0.25);
}

#[test]
fn history_runs_by_commit_date_across_time_zones() {
    let mut campaigns = [
        at_commit("cccccccccc", "2026-03-02T01:00:00-08:00", 2.0),
        at_commit("aaaaaaaaaa", "2026-03-02T12:00:00+09:00", 1.0),
        at_commit("bbbbbbbbbb", "2026-03-02T05:00:00Z", 1.01),
        at_commit("dddddddddd", "2026-03-03T05:00:00Z", 5.0),
    ];
    campaigns[3].1.sessions[0].machine_fingerprint = "another".into();
    let history = history(&campaigns, &Judging::default()).unwrap();
    assert!(
        history.revisions.iter().map(|it| &it.label).eq(["aaaaaaaa", "bbbbbbbb", "cccccccc", "dddddddd"])
    );
    let verdicts: Vec<_> =
        history.trends[0].steps.iter().map(|step| step.change.map(|it| it.verdict)).collect();
    assert_eq!(verdicts, [None, Some(Verdict::Inconclusive), Some(Verdict::Slower), None]);
}
