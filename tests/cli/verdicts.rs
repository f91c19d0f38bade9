//! Verdicts and gates say what the data shows, and no more.

use crate::desk::Desk;

#[test]
fn a_rare_cost_within_a_launch_is_shown_and_gated() {
    let desk = Desk::new();
    desk.script("samples", "printf '%s\\n' 1 1 1 1 $1 >&$BENCHDRIVE_FD");
    let arguments = "-k 8 --fail-above 3 './samples 1' './samples 6'";
    let comparison = &desk.run(&format!("--json - {arguments}")).exits(3).json()["comparisons"][0];
    assert_eq!([&comparison["ratio"], &comparison["mean"]["ratio"]], [1.0, 2.0]);
    assert_eq!([&comparison["verdict"], &comparison["mean"]["verdict"]], ["inconclusive", "slower"]);
    desk.run(arguments).exits(3).says("mean time");
}

#[test]
fn the_samples_of_go_files_give_a_verdict() {
    let desk = Desk::new();
    for (file, nanoseconds) in [("old", 1000), ("new", 2000), ("near", 1060)] {
        let lines = (0..10).map(|at| format!("BenchmarkParse-8 1000 {} ns/op\n", nanoseconds + at));
        desk.write(file, lines.collect::<String>());
    }
    desk.run("compare old new --fail-above 3").exits(3).says("slower").says("samples");
    desk.run("compare old near --fail-above 3").exits(4).says("--drift");
    desk.run("compare old near --fail-above 3 --drift 0").exits(3);
}
