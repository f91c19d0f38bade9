//! The regression gate, on programs that report fixed times, and on git revisions.

use crate::desk::Desk;

fn with_kernel() -> Desk {
    let desk = Desk::new();
    desk.script("takes", "echo $1 >&$BENCHDRIVE_FD");
    desk.script("wavers", "echo 1.$((${HYPERFINE_ITERATION#warmup-} % 2)) >&$BENCHDRIVE_FD");
    desk
}

#[test]
fn only_a_sure_regression_past_the_threshold_fails() {
    let desk = with_kernel();
    desk.run("-k 6 --fail-above 3 './takes 1' './takes 1.05'").exits(3).says("Gate failed");
    desk.run("-k 6 --fail-above 3 './takes 1' './takes 1.02'").exits(0).says("Gate passed");
    desk.run("-k 6 --fail-above 3 './takes 1' './takes 0.5'").exits(0);
    desk.run("-k 6 --fail-above 3 './takes 1' ./wavers").exits(0).says("Gate undecided");
    desk.run("-k 6 --fail-above 3 --fail-inconclusive './takes 1' ./wavers").exits(4);
}

#[test]
fn what_cannot_be_judged_never_passes() {
    let desk = with_kernel();
    desk.run("-k 5 --fail-above 3 './takes 1' './takes 1'").exits(4).says("6 launches");
    desk.run("-k 6 --fail-above 3 './takes 1'").exits(4);
    desk.run("-k 6 --fail-above 3 './takes 1' false").exits(1);
}

#[test]
fn two_campaigns_are_matched_by_name() {
    let desk = with_kernel();
    desk.run("-k 6 --out old -n a -n b './takes 1' './takes 1'").exits(0);
    desk.run("-k 6 --out new -n b -n a './takes 2' './takes 1'").exits(0);
    desk.run("-k 6 --out part -n a --preset none './takes 1'").exits(0);
    desk.run("report old new --export-svg plots").exits(0);
    assert!(desk.shell("cat plots/*.svg").out.contains("<svg"));
    desk.run("compare old old --fail-above 3").exits(0);
    desk.run("compare old new --fail-above 3").exits(3).says("'b' is at least");
    desk.run("compare old part --fail-above 3").exits(4).says("only in the old").says("not measured alike");
}

#[test]
fn precision_stops_on_the_width_or_the_time() {
    let desk = with_kernel();
    let count =
        |arguments| desk.run(arguments).exits(0).json()["conditions"][0]["processes"].as_u64().unwrap();
    assert_eq!(count("--precision 1 --json - './takes 1' './takes 2'"), 10);
    desk.script("climbs", "echo 1${HYPERFINE_ITERATION#warmup-} >&$BENCHDRIVE_FD");
    assert_eq!(count("--precision 1 -M 40 --json - './takes 1' ./climbs"), 40);
    assert!(count("--precision 1 --time-budget 0.2s --json - './takes 1' ./climbs") >= 10);
}

#[test]
fn revisions_are_built_apart_and_leave_no_trace() {
    let desk = Desk::new();
    let history =
        "git init -qb main repo; cd repo; git config user.name t; git config user.email t@example.org
        echo 1 >cost; git add .; git commit -qm one; git switch -qc work
        git switch -q main; echo 9 >cost; git commit -qam later; git switch -q work; echo 2 >cost";
    desk.shell(history).exits(0);
    let state = || desk.shell("find repo -type f | sort | xargs sha256sum; ls tmp").exits(0).out;
    let before = state();
    let run = |build: &str| {
        let revisions = format!("--revisions merge-base:main,. --build '{build}'");
        desk.shell(&format!(
            "cd repo; benchdrive -k 6 {revisions} --fail-above 3 --json - -S 'cat built >&$BENCHDRIVE_FD'"
        ))
    };
    assert_eq!(run("cp cost built").exits(3).json()["comparisons"][0]["ratio"], 2.0);
    run("echo no compiler >&2; false").exits(1).says("no compiler");
    assert_eq!(state(), before);
    desk.shell("cd repo; benchdrive --revisions absent,. true").exits(2).says("absent");
}

#[test]
fn a_change_of_exactly_the_threshold_passes() {
    for percent in 1..10 {
        with_kernel()
            .run(&format!("-k 6 --fail-above {percent} './takes 1' './takes 1.0{percent}'"))
            .exits(0);
    }
}

#[test]
fn a_lost_case_never_passes() {
    let desk = Desk::new();
    desk.script("cases", r#"printf '{"hello":1,"cases":[%s]}\n1\n{"end":true}\n' "$1" >&$BENCHDRIVE_FD"#);
    let pair = |second| format!(r#"-k 8 --fail-above 3 "./cases '\"a\",\"b\",\"c\"'" "./cases '{second}'""#);
    desk.run(&pair(r#"\"a\",\"b\",\"c\""#)).exits(0);
    desk.run(&pair(r#"\"a\",\"b\""#)).exits(4).says("another command lacks");
}

#[test]
fn a_gate_pairs_by_rounds_under_hooks_unless_told_otherwise() {
    let desk = with_kernel();
    let run = |flags| {
        desk.run(&format!("{flags} --cleanup true --fail-above 3 --json - './takes 1' './takes 1.13'"))
    };
    for (launches, rounds) in [(6, 6), (24, 12)] {
        let report = run(format!("-k {launches}")).exits(3).json();
        assert_eq!(report["comparisons"][0]["blocks"], rounds);
        assert_eq!(report["conditions"][1]["processes"], launches);
    }
    assert_eq!(run("--time-budget 0.1s".into()).exits(3).json()["comparisons"][0]["blocks"], 12);
    assert_eq!(run("-k 6 --order grouped".into()).exits(4).json()["gate"]["outcome"], "undecided");
    run("-k 6 --order grouped --drift 0".into()).exits(3);
}

#[test]
fn the_geometric_mean_of_a_suite_can_be_gated() {
    let desk = with_kernel();
    desk.script("new", "case $1 in a) echo 1.21;; *) echo 1;; esac >&$BENCHDRIVE_FD");
    let run = |limit| {
        desk.run(&format!(
            "-k 8 -L input a,b --fail-above geomean={limit} --json - './takes 1 {{input}}' './new {{input}}'"
        ))
    };
    let mean = &run(9).exits(3).json()["analyses"]["geometric_means"][0];
    assert!((mean["low"].as_f64().unwrap() - 1.1).abs() < 1e-9, "{mean}");
    assert_eq!(run(11).exits(0).json()["gate"]["outcome"], "passed");
}

#[test]
fn a_command_that_fails_quickly_is_not_faster() {
    let run = Desk::new().run("-k 6 -i --fail-above 3 --json - 'sleep 0.02' false");
    assert_eq!(run.exits(4).json()["comparisons"][0]["verdict"], "inconclusive");
}
