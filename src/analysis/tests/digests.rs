use super::*;
use Status::{Failed, Ok};

fn giving(plan: Plan, given: &[&str]) -> Evidence {
    run(plan, 7, 1, |turn| {
        sampled(vec![1.0], |run| {
            run.digest = Some(given[turn.condition].to_owned()).filter(|it| !it.is_empty())
        })
    })
}

fn statuses(evidence: &Evidence) -> Vec<Status> {
    let report = analyze(evidence).unwrap();
    let agree = report.rows.iter().all(|row| row.status == Ok);
    assert_eq!(digests_agree(&evidence.config.plan, &evidence.launches), agree);
    assert_eq!(report.exit_status(), u8::from(!agree));
    for (at, row) in report.rows.iter().enumerate().filter(|(_, row)| row.status != Ok) {
        assert!(
            row.estimates.is_empty()
                && report.comparisons.iter().all(|it| it.candidate != at && it.baseline != at)
        );
    }
    report.rows.iter().map(|row| row.status).collect()
}

#[test]
fn the_majority_is_trusted_and_a_tie_is_not() {
    assert_eq!(statuses(&giving(plan(&["a", "b", "c"]), &["1", "1", ""])), [Ok, Ok, Ok]);
    assert_eq!(statuses(&giving(plan(&["a", "b", "c"]), &["2", "1", "1"])), [Failed, Ok, Ok]);
    assert_eq!(statuses(&giving(plan(&["a", "b"]), &["1", "2"])), [Failed, Failed]);
}

#[test]
fn a_result_may_not_vary() {
    let mut evidence = giving(plan(&["a"]), &["1"]);
    evidence.launches[3].kernel.as_mut().unwrap().digest = Some("2".into());
    assert_eq!(statuses(&evidence), [Failed]);
}

#[test]
fn an_expected_digest_decides() {
    let mut expecting = plan(&["a", "b", "c"]);
    expecting.conditions[0].expected_digest = Some("1".into());
    assert_eq!(statuses(&giving(expecting.clone(), &["1", "2", "2"])), [Ok, Failed, Failed]);
    assert_eq!(statuses(&giving(expecting, &["", "2", "2"])), [Failed, Ok, Ok]);
}

#[test]
fn the_committed_file_holds_each_dataset() {
    let mut plan = grid(&[("backend", &["x", "y"]), ("size", &["1", "2"])]);
    let mut file = digests(&giving(plan.clone(), &["p", "p", "q", "q"])).unwrap();
    assert_eq!(file, [("size=1".into(), "p".into()), ("size=2".into(), "q".into())].into());
    plan.checks.digests = Some(file.clone());
    assert_eq!(statuses(&giving(plan.clone(), &["p", "z", "", "q"])), [Ok, Failed, Failed, Ok]);
    file.remove("size=2");
    plan.checks.digests = Some(file);
    assert_eq!(statuses(&giving(plan.clone(), &["p", "p", "q", "q"])), [Ok, Ok, Failed, Failed]);
    assert!(digests_agree(&plan, &[]), "what has not run has not disagreed");
}

#[test]
fn different_amounts_of_work_are_different_problems() {
    let mut evidence = giving(plan(&["ntt 2^10", "ntt 2^12"]), &["1", "2"]);
    for launch in &mut evidence.launches {
        launch.kernel.as_mut().unwrap().work =
            Some(Work { amount: [5120.0, 24576.0][launch.condition], unit: "butterfly".into() });
    }
    assert_eq!(statuses(&evidence), [Ok, Ok]);
}

#[test]
fn a_result_that_changed_between_campaigns_gets_no_ratio() {
    let report =
        compare(&giving(plan(&["a"]), &["1"]), &giving(plan(&["a"]), &["2"]), &Judging::default()).unwrap();
    assert_eq!((report.rows[1].status, report.comparisons.len(), report.exit_status()), (Failed, 0, 1));
}
