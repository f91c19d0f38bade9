//! Other tools' files, as people really have them.

use crate::campaigns::{self, PAIR, assert_near, each};
use crate::desk::{Desk, project};
use serde_json::{Value, json};

/// Go's text from eight processes, each of which prints `lines`.
fn go(lines: &str) -> String {
    format!("goos: linux\n{lines}\nPASS\n").repeat(8)
}

/// One result of hyperfine's, with eight runs near `seconds`.
fn command(name: &str, seconds: f64, parameters: Value) -> Value {
    let times: Vec<f64> = (0..8).map(|run| seconds * (1.0 + f64::from(run) / 1e3)).collect();
    json!({"command": name, "times": times, "parameters": parameters})
}

fn hyperfine(results: &[Value]) -> String {
    json!({"results": results}).to_string()
}

fn report(desk: &Desk, arguments: &str) -> Value {
    desk.run(&format!("{arguments} --json -")).exits(0).json()
}

fn verdict<'a>(report: &'a Value, metric: &str) -> &'a Value {
    let comparisons = report["comparisons"].as_array().unwrap();
    &comparisons.iter().find(|comparison| comparison["metric"] == metric).unwrap()["verdict"]
}

#[test]
fn one_row_on_each_side_is_compared_whatever_its_name() {
    let desk = Desk::new();
    desk.write("old", hyperfine(&[command("./before", 1.0, json!({}))]));
    desk.write("new", hyperfine(&[command("./after", 2.0, json!({}))]));
    assert_near(&report(&desk, "compare old new")["comparisons"][0]["ratio"], 2.0);
    desk.run("compare old new --fail-above 5").exits(3).says("./before → ./after");
    let trends = &report(&desk, "report --history old new")["trends"];
    assert_near(&trends[0]["steps"][1]["change"]["ratio"], 2.0);
}

#[test]
fn one_command_on_each_side_is_matched_by_its_parameters() {
    let desk = Desk::new();
    let point = |name: &str, n: f64, cost: f64| {
        command(&format!("{name} {n}"), n * cost, json!({"n": n.to_string()}))
    };
    desk.write("old", hyperfine(&[point("./before", 1.0, 1.0), point("./before", 5.0, 1.0)]));
    desk.write("new", hyperfine(&[point("./after", 5.0, 2.0), point("./after", 1.0, 2.0)]));
    let found = report(&desk, "compare old new");
    [0, 1].iter().for_each(|&row| assert_near(&found["comparisons"][row]["ratio"], 2.0));

    // Among several benchmarks, one that went and one that came need have nothing in common.
    desk.write("old", go("BenchmarkKept 1 5 ns/op\nBenchmarkGone 1 9 ns/op"));
    desk.write("new", go("BenchmarkKept 1 5 ns/op\nBenchmarkCame 1 9 ns/op"));
    assert_eq!(each(&report(&desk, "compare old new")["unmatched"], "/name"), json!(["Gone", "Came"]));
}

#[test]
fn a_counter_of_google_benchmark_has_the_direction_that_its_file_gives() {
    let desk = Desk::new();
    for (side, value) in [("old", 1), ("new", 2)] {
        let table = format!(
            "Benchmark Time CPU Iterations UserCounters...\nParse 5 ns 5 ns 100 rows={value}M/s wait={value}us hits={value}k\n"
        );
        desk.write(&format!("{side}.txt"), table.repeat(8));
        let row = json!({"name": "Parse", "real_time": 5, "rows": value, "rows_per_second": value});
        desk.write(&format!("{side}.json"), format!("{}\n", json!({"benchmarks": [row]})).repeat(8));
    }
    let table = report(&desk, "compare old.txt new.txt --fail-above rows=5");
    assert_eq!(
        ["rows", "wait", "hits"].map(|name| verdict(&table, name)),
        ["faster", "slower", "inconclusive"]
    );
    desk.run("compare new.txt old.txt --fail-above rows=5").exits(3);
    let json = report(&desk, "compare old.json new.json");
    assert_eq!(["rows", "rows_per_second"].map(|name| verdict(&json, name)), ["inconclusive", "faster"]);
    desk.run("compare old.json new.json --fail-above rows=5").exits(4).says("which way is better");
}

#[test]
fn a_metric_of_go_has_the_direction_that_its_unit_or_its_file_gives() {
    let desk = Desk::new();
    for (side, n) in [("old", 1), ("new", 2)] {
        let line = format!("BenchmarkA 1 5 ns/op {n} hit-ratio {n} score {n} p99-ns {n} GC/op 7 GC-ns/op");
        desk.write(side, go(&line) + "Unit score better=higher\n");
    }
    let found = report(&desk, "compare old new");
    let verdicts = ["hit-ratio", "score", "p99-ns", "GC"].map(|name| verdict(&found, name));
    assert_eq!(verdicts, ["inconclusive", "faster", "slower", "slower"]);
    assert_eq!(found["conditions"][0]["metrics"]["GC"]["median"], 1.0);
}

#[test]
fn a_row_without_a_usable_result_is_set_aside_and_named() {
    let desk = Desk::new();
    let table = "Benchmark Time CPU Iterations\nOdd 0.000 ns 0.000 ns 1000000000\nGood 5 ns 5 ns 100\n";
    let mut files = vec![table.repeat(8)];
    for odd in [
        "1 0.000 ns/op",
        "1 0 errors/op",
        "1 NaN misses/op",
        "42\n42\n 1000 7 ns/op",
        "4 2 1 7 ns/op",
        "9 7 ns/",
    ] {
        files.push(go(&format!("BenchmarkOdd \t{odd}\nBenchmarkGood 1 5 ns/op")));
    }
    let once_zero = json!({"command": "Odd", "times": [1e-4, 0.0, 2e-4]});
    files.push(hyperfine(&[once_zero, command("Good", 5e-9, json!({}))]));
    for file in files {
        desk.write("results", &file);
        let rows = &report(&desk, "report results")["conditions"];
        assert_eq!(each(rows, "/status"), json!(["set_aside", "ok"]), "{file}");
        assert_eq!(each(rows, "/processes"), json!([0, 8]), "{file}");
        let ran = desk.run("compare results results").exits(0).says("Odd").says("set aside");
        assert!(!ran.mentions("failed") && !ran.mentions("error:"), "{ran:?}");
        desk.run("compare results results --fail-above 20").exits(4).says("Odd");
    }
}

#[test]
fn a_case_that_a_program_prints_as_zero_does_not_stop_the_campaign() {
    let desk = Desk::new();
    desk.script("bench", "echo BenchmarkEmpty 1 0.000 ns/op; echo BenchmarkGood 1 7 ns/op");
    let rows = &report(&desk, "-k 6 --samples-from-output ./bench --out kept")["conditions"];
    assert_eq!(each(rows, "/status"), json!(["ok", "set_aside"]));
    assert_eq!(each(rows, "/processes"), json!([6, 0]));
    assert_eq!(&report(&desk, "resume kept")["conditions"], rows);
    desk.run("-k 6 --samples-from-output 'echo BenchmarkEmpty 1 0 ns/op'")
        .exits(1)
        .says("positive and finite");
}

#[test]
fn a_doubling_in_one_process_of_go_is_a_regression() {
    let desk = Desk::new();
    for (side, time) in [("old", 100), ("new", 200)] {
        let lines: String =
            (0..10).map(|count| format!("BenchmarkA-8 1000 {time}.{count} ns/op\n")).collect();
        desk.write(side, format!("goos: linux\n{lines}PASS\nok  \texample\t1.2s\n"));
    }
    let found = desk.run("compare old new --fail-above 3 --json -").exits(3).json();
    assert_eq!(verdict(&found, "time"), "slower");
    desk.run("compare old old --fail-above 3").exits(0);
}

#[test]
fn without_drift_a_few_percent_between_runs_of_pyperf_get_a_verdict() {
    let desk = Desk::new();
    for (side, level) in [("old", 1.0), ("new", 1.04)] {
        let run = |process: u32| json!({"values": vec![level + f64::from(process) / 2e3; 3]});
        let runs: Vec<_> = (0..20).map(run).collect();
        desk.write(side, json!({"benchmarks": [{"metadata": {"name": "a"}, "runs": runs}]}).to_string());
    }
    desk.run("compare old new").exits(0).says("inconclusive").says("--drift");
    assert_eq!(verdict(&report(&desk, "compare old new --drift 0"), "time"), "slower");
}

#[test]
fn a_rate_that_was_rounded_to_zero_spoils_only_its_own_row() {
    let desk = Desk::new();
    desk.write("results", go("BenchmarkSlow 1 9 ns/op 0.00 MB/s\nBenchmarkGood 1 5 ns/op 3.00 MB/s"));
    let found = report(&desk, "compare results results --metrics bytes_per_second");
    assert_eq!(each(&found["conditions"], "/status"), json!(["set_aside", "ok", "set_aside", "ok"]));
}

#[test]
fn go_s_configuration_sections_are_kept_apart() {
    let desk = Desk::new();
    let section =
        |note: &str, time: u32| format!("note: {note}\n{}", go(&format!("BenchmarkA 1 {time} ns/op")));
    desk.write("old", section("cold", 100) + &section("warm", 10));
    desk.write("new", section("warm", 20) + &section("cold", 100));
    let found = report(&desk, "compare old new");
    let names = json!(["A (note=cold)", "A (note=warm)", "A (note=warm)", "A (note=cold)"]);
    assert_eq!(each(&found["conditions"], "/name"), names);
    assert_near(&found["comparisons"][0]["ratio"], 2.0);
    assert_near(&found["comparisons"][1]["ratio"], 1.0);

    // `go test -v` prints each name alone first, and grep may have left nothing else between packages.
    desk.write("filtered", "pkg: a\nBenchmarkA\nBenchmarkA 1 5 ns/op\npkg: b\nBenchmarkA 1 9 ns/op\n");
    assert_eq!(each(&report(&desk, "report filtered")["conditions"], "/name"), json!(["A (a)", "A (b)"]));

    // Neither the go command's messages nor what a benchmark prints is a configuration.
    let printing = |module: &str| {
        let own = "n: 1\nBenchmarkB \tn: 3\nn: 4\n 1 5 ns/op\nn: 5\nBenchmarkB 1 5 ns/op";
        format!("go: downloading {module}\ngoos: linux\nBenchmarkA 1 5 ns/op\n{own}\nPASS\n")
    };
    desk.write("logs", printing("first") + &printing("second"));
    assert_eq!(each(&report(&desk, "report logs")["conditions"], "/processes"), json!([2, 2]));
}

#[test]
fn each_mode_of_jmh_is_shown_once() {
    let desk = Desk::new();
    let entry = |mode: &str, unit: &str, score: f64| json!({"benchmark": "Sum.loop", "mode": mode, "primaryMetric": {"scoreUnit": unit, "rawData": vec![[score]; 8]}});
    desk.write("old", json!([entry("thrpt", "ops/us", 0.25), entry("avgt", "us/op", 4.0)]).to_string());
    desk.write("new", json!([entry("thrpt", "ops/us", 0.1), entry("avgt", "us/op", 4.0)]).to_string());
    let ran = desk.run("report old").exits(0);
    assert!(!ran.mentions("not measured"), "{}", ran.out);
    assert_eq!(["mode=thrpt", "mode=avgt"].map(|mode| ran.out.matches(mode).count()), [1, 1], "{}", ran.out);
    desk.run("compare old new --fail-above 20").exits(3);
}

#[test]
fn a_history_estimates_its_own_drift() {
    let verdicts = |times: &[u32], flags: &str| {
        let desk = Desk::new();
        let files: Vec<String> = (0..times.len()).map(|run| run.to_string()).collect();
        for (file, time) in files.iter().zip(times) {
            desk.write(file, go(&format!("BenchmarkA 1 {time} ns/op")));
        }
        let found = report(&desk, &format!("report --history {} {flags}", files.join(" ")));
        let steps = found["trends"][0]["steps"].as_array().unwrap().iter().enumerate();
        let changed =
            steps.filter(|(_, it)| matches!(it["change"]["verdict"].as_str(), Some("slower" | "faster")));
        changed.map(|(run, _)| run).collect::<Vec<_>>()
    };
    let (steady, restless) =
        ([1000, 1002, 999, 1001, 1050, 1048, 1051], [1000, 1200, 980, 1150, 1010, 1190, 4000]);
    assert_eq!(verdicts(&steady, ""), [4]);
    assert_eq!(verdicts(&restless, ""), [6]);
    assert_eq!(verdicts(&restless, "--drift 0"), [1, 2, 3, 4, 5, 6]);
    assert_eq!(verdicts(&[100, 200, 400, 800, 1600], ""), [1, 2, 3, 4]);
}

#[test]
fn the_gate_of_a_sharded_campaign_is_applied_at_merge() {
    let desk = campaigns::desk();
    for index in 1..=3 {
        let shard =
            desk.bare(&format!("-k 12 {PAIR} --fail-above 3 --shard {index}/3 --out s{index} --json -"));
        assert_eq!(shard.exits(0).json()["gate"], Value::Null);
    }
    let merged = desk.bare("merge --out all s1 s2 s3 --json -").exits(3).json();
    assert_eq!(merged["gate"]["outcome"], "regression");
    desk.bare("verify all").exits(0);
}

#[test]
fn the_shard_workflow_uploads_results_after_a_failure() {
    let workflow = std::fs::read_to_string(project("docs/examples/shards.yml")).unwrap();
    let (_, measuring) = workflow.split_once("\n  measure:\n").unwrap();
    let uploads = measuring.split("- uses: actions/upload-artifact").skip(1);
    assert_eq!(uploads.map(|step| step.contains("if: always()")).collect::<Vec<_>>(), [true, true]);
    assert!(measuring.contains("fail-fast: false"));
}
