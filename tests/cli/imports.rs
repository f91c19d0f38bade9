//! Other tools' files through `report` and `compare`.

use crate::desk::{Desk, project};
use serde_json::{Value, json};

/// A file, and its first row's name, launches and median, which Python's `statistics` worked out.
const EXPECTED: [(&str, &str, u64, f64); 9] = [
    ("hyperfine_1.json", "sleep 0.001", 6, 0.002985415),
    ("hyperfine_2.json", "sleep 0.001", 6, 0.023934386),
    ("pyperf.json", "sum", 6, 4.8826313476e-06),
    ("google_1.json", "Sum/100", 1, 2.8950509007e-07),
    ("google.txt", "Sum/100", 1, 5.81e-07),
    ("criterion", "sum/10", 1, 1.2082213738e-07),
    ("go.txt", "Make-2", 2, 7.0205e-08),
    ("jmh.json", "sums.Sum.loop n=100", 2, 4e-06),
    ("records.jsonl", "plain bits=64 workers=1", 2, 0.4),
];

fn desk() -> Desk {
    let desk = Desk::new();
    let copied = desk.program("cp").arg("-r").arg(project("tests/fixtures/imports/.")).arg(".").status();
    assert!(copied.unwrap().success());
    desk
}

#[track_caller]
fn assert_near(found: &Value, wanted: f64) {
    assert!((found.as_f64().unwrap() / wanted - 1.0).abs() < 1e-9, "{found} is not {wanted}");
}

/// Go's text from eight processes, each of which prints `lines`.
fn go(lines: &str) -> String {
    format!("{lines}\nPASS\n").repeat(8)
}

#[test]
fn each_format_keeps_its_launches_and_one_launch_is_unreplicated() {
    let desk = desk();
    for (file, name, launches, median) in EXPECTED {
        let ran = desk.run(&format!("report {file} --json -")).exits(0);
        let row = &ran.json()["conditions"][0];
        assert_eq!((&row["name"], &row["processes"]), (&json!(name), &json!(launches)), "{file}");
        assert_near(&row["metrics"]["time"]["median"], median);
        assert_eq!(ran.mentions("Unreplicated"), launches == 1, "{file}");
        assert_eq!(row["metrics"]["time"]["low"].is_null(), launches < 6, "{file}");
        assert_eq!(ran.mentions("takes 6 launches: rerun the tool"), launches < 6, "{file}");
        assert!(!ran.mentions(": -k"), "{file}");
    }
}

#[test]
fn a_file_saved_on_any_system_gives_the_same_figures() {
    let desk = desk();
    for (file, ..) in EXPECTED.iter().filter(|(file, ..)| *file != "criterion") {
        let text = format!("\u{feff}\r\n{}\r\n", desk.read(file).replace('\n', "\r\n"));
        desk.write("utf8", &text);
        desk.write("utf16", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        desk.write("cr", desk.read(file).replace('\n', "\r"));
        let figures = |file: &str| desk.run(&format!("report {file} --export-csv -")).exits(0).out;
        assert_eq!(["utf8", "utf16", "cr"].map(figures), [*file; 3].map(figures));
    }
}

#[test]
fn several_files_are_one_side_and_none_counts_twice() {
    let desk = desk();
    let report =
        desk.run("compare --old google_1.json google_2.json --new google_2.json --json -").exits(0).json();
    let launches: Vec<_> =
        report["conditions"].as_array().unwrap().iter().map(|it| &it["processes"]).collect();
    assert_eq!(launches, [2, 2, 1, 1]);
    desk.run("report google_1.json ./google_1.json").exits(2).says("given twice");
}

#[test]
fn a_row_on_one_side_only_is_listed_and_the_gate_cannot_judge() {
    let desk = Desk::new();
    desk.write("old", go("BenchmarkKept 1 5 ns/op\nBenchmarkGone 1 9 ns/op"));
    desk.write("new", go("BenchmarkKept 1 5 ns/op"));
    desk.run("compare old new").exits(0).says("unmatched");
    let report = desk.run("compare old new --fail-above 20 --json -").exits(4).json();
    assert_eq!(report["unmatched"], json!([{"name": "Gone", "side": "old"}]));
}

#[test]
fn values_that_no_measurement_gives_are_refused() {
    let desk = desk();
    for value in ["0", "NaN", "-1", "Infinity"] {
        desk.write("bad.txt", go(&format!("BenchmarkA 1 {value} ns/op")));
        desk.write("bad.json", format!(r#"{{"results": [{{"command": "a", "times": [1, {value}]}}]}}"#));
        for file in ["bad.txt", "bad.json"] {
            desk.run(&format!("compare {file} {file}")).exits(2).says("positive and finite").says(file);
        }
    }
}

#[test]
fn small_times_and_unlike_units_compare_exactly() {
    let desk = Desk::new();
    for (old, new, change) in [("1.8 ns", "2.2 ns", "22.2% slower"), ("990 ns", "1.1 us", "11.1%")] {
        desk.write("old", go(&format!("BenchmarkA 1 {old}/op")))
            .write("new", go(&format!("BenchmarkA 1 {new}/op")));
        desk.run("compare old new").exits(0).says(change);
    }
}

#[test]
fn a_rate_that_doubles_is_an_improvement() {
    let desk = Desk::new();
    desk.write("low", go("BenchmarkA 1 100 ops/s")).write("high", go("BenchmarkA 1 200 ops/s"));
    let report = desk.run("compare low high --fail-above 5 --json -").exits(0).json();
    assert_eq!(report["comparisons"][0]["verdict"], "faster");
    desk.run("compare high low --fail-above 5").exits(3);
}

#[test]
fn files_can_be_the_points_of_a_trend() {
    let desk = Desk::new();
    for (file, time) in [("a", 10), ("b", 10), ("c", 20)] {
        desk.write(file, go(&format!("BenchmarkA 1 {time} ns/op")));
    }
    let steps = &desk.run("report --history a b c --json -").exits(0).json()["trends"][0]["steps"];
    assert_near(&steps[1]["change"]["ratio"], 1.0);
    assert_near(&steps[2]["change"]["ratio"], 2.0);
    assert_eq!(steps[2]["change"]["verdict"], "slower");
}

#[test]
fn a_program_s_output_gives_its_samples() {
    let desk = desk();
    for (file, _, _, median) in EXPECTED.iter().filter(|it| it.0.starts_with("google")) {
        let report = desk.run(&format!("-k 3 --samples-from-output --json - -- cat {file}")).exits(0).json();
        assert_eq!(report["conditions"][0]["processes"], 3);
        assert_near(&report["conditions"][0]["metrics"]["time"]["median"], *median);
    }
    desk.script("bench", "echo BenchmarkA 1 $1 ns/op; echo BenchmarkB 1 7 ns/op");
    desk.run("-k 8 --samples-from-output --fail-above 5 './bench 10' './bench 20'")
        .exits(3)
        .says("100.0% slower");
    desk.run("-k 3 --samples-from-output 'echo hello'").exits(1).says("none of the known formats");
}
