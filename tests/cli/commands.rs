//! Plain commands: what is run, what is refused, and what is shown.

use crate::desk::Desk;
use benchdrive::record::Metric;
use serde_json::Value;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

pub fn median(report: &Value, row: usize, metric: &str) -> f64 {
    report["conditions"][row]["metrics"][metric]["median"].as_f64().unwrap_or_else(|| panic!("{report}"))
}

#[test]
fn the_report_has_the_fixed_shape() {
    let report = Desk::new().run("-k 10 --json - 'sleep 0.001' 'sleep 0.1'").exits(0).json();
    assert_eq!(report["schema_version"], 1);
    let (row, comparison) = (&report["conditions"][1], &report["comparisons"][0]);
    assert_eq!(
        (&row["name"], &row["status"], &row["processes"]),
        (&"sleep 0.1".into(), &"ok".into(), &10.into())
    );
    let time = &row["metrics"]["time"];
    let [low, middle, high] = ["low", "median", "high"].map(|key| time[key].as_f64().unwrap());
    assert!(time["unit"] == "s" && 0.1 < low && low <= middle && middle <= high);
    assert_eq!((&comparison["baseline"], &comparison["metric"]), (&"sleep 0.001".into(), &"time".into()));
    assert_eq!(comparison["verdict"], "slower");
    for metric in
        ["time_wall_clock", "time_cpu", "time_user", "time_system", "memory_peak_resident", "faults_minor"]
    {
        assert!(median(&report, 0, metric) >= 0.0);
    }
}

#[test]
fn a_shell_operator_is_refused_without_a_shell() {
    Desk::new().run("'wc -l < big.txt'").exits(2).says("-S").says("--input");
    Desk::new().run("-N -k 1 --show-output 'echo a > b'").exits(0).says("a > b");
}

#[test]
fn a_quoted_or_untouched_argument_stays_one() {
    let desk = Desk::new();
    desk.write("a b", "content of a b\n");
    desk.run("-k 1 --show-output \"cat 'a b'\"").exits(0).says("content of a b");
    desk.run("-k 1 --show-output -- cat 'a b'").exits(0).says("content of a b");
}

#[test]
fn arguments_need_not_be_unicode() {
    let desk = Desk::new();
    for (form, name) in [(&[&b"--"[..], b"touch", b"\xff1"][..], b"\xff1"), (&[b"touch '\xff2'"], b"\xff2")] {
        let status =
            desk.command("-k 2 --style none").args(form.iter().map(|it| OsStr::from_bytes(it))).status();
        assert!(status.unwrap().success());
        assert!(desk.path("").join(OsStr::from_bytes(name)).exists());
    }
}

#[test]
fn input_and_output_go_where_they_are_told_and_the_sink_is_recorded() {
    let desk = Desk::new();
    desk.write("in", "b\na\n").run("-k 2 --input in --output ./sorted sort").exits(0);
    assert_eq!(desk.read("sorted"), "a\nb\n");
    desk.run("-k 2 --output pipe --out r 'test -p /dev/stdout'").exits(0);
    assert_eq!(desk.json("r/run_config.json")["plan"]["conditions"][0]["output"], "pipe");
    desk.run("-k 2 'test -p /dev/stdout'").exits(1);
    desk.run("--input absent cat").exits(2).says("absent");
}

#[test]
fn an_empty_shell_command_has_a_positive_time() {
    let desk = Desk::new();
    let report = desk.run("-S -k 1 : : --export-markdown t.md --json -").exits(0).json();
    assert!(median(&report, 0, "time") > 0.0 && median(&report, 1, "time") > 0.0);
    let table = desk.read("t.md");
    assert!(table.contains('|') && !table.contains("NaN") && !table.contains("inf "), "{table}");
    desk.run("-S -k 6 :").exits(0).says("shell start-up");
}

#[test]
fn too_few_launches_show_the_ratio_and_what_a_verdict_takes() {
    let ran = Desk::new().run("-k 3 --json - 'sleep 0.01' 'sleep 0.2'").exits(0).says("takes 6 launches");
    let comparison = &ran.json()["comparisons"][0];
    assert!(comparison["ratio"].as_f64().unwrap() > 1.0 && comparison["low"].is_null());
    assert_eq!(comparison["verdict"], "inconclusive");
}

#[test]
fn failed_and_timed_out_rows_get_no_ratio() {
    let ran = Desk::new().run("-k 2 --keep-going --timeout 1s --json - true false 'sleep 60'").exits(1);
    let report = ran.json();
    assert_eq!(
        [0, 1, 2].map(|row| report["conditions"][row]["status"].clone()),
        ["ok", "failed", "timed_out"]
    );
    assert_eq!(report["comparisons"], serde_json::json!([]));
}

#[test]
fn a_failure_shows_its_errors_without_a_rerun_and_keeps_the_launches_before_it() {
    let desk = Desk::new();
    desk.script("third", "echo x >>log; [ $HYPERFINE_ITERATION != 2 ] || { echo the cause >&2; exit 7; }");
    let report = desk.run("-w 0 -k 9 --json - ./third").exits(1).says("status 7").says("the cause").json();
    assert_eq!((report["conditions"][0]["processes"].as_u64(), desk.read("log").len()), (Some(2), 6));
}

#[test]
fn only_the_listed_exit_codes_are_ignored() {
    let desk = Desk::new();
    desk.run("-k 2 -i -S 'exit 3'").exits(0).says("2 launches did not exit with 0");
    desk.run("-k 2 --ignore-failure=1,3 -S 'exit 3'").exits(0);
    desk.run("-k 2 --ignore-failure=1,2 -S 'exit 3'").exits(1);
    desk.run("-k 2 -i absent-program").exits(1).says("not found");
}

#[test]
fn a_bad_export_path_fails_at_once_and_a_bad_option_empties_nothing() {
    let desk = Desk::new();
    desk.run("--json missing/r.json 'touch ran'").exits(2).says("missing/r.json");
    assert!(!desk.path("ran").exists());
    desk.write("r.json", "kept").run("--json r.json --metrics time:parsecs true").exits(2);
    assert_eq!(desk.read("r.json"), "kept");
}

#[test]
fn impossible_counts_and_scans_are_refused() {
    let desk = Desk::new();
    desk.run("-P n 5 1 -D -1 'echo {n}'").exits(2).says("step");
    desk.run("-P n 1 1000000000000 'echo {n}'").exits(2);
    desk.run("-k 0 true").exits(2).says("--processes");
    desk.run("-m 5 -M 2 true").exits(2).says("--max-runs");
    desk.run("--cpus 8000 true").exits(2).says("8000");
    desk.run("''").exits(2);
}

#[test]
fn a_closed_pipe_and_a_file_get_no_panic_and_no_escape_codes() {
    let desk = Desk::new();
    let ran =
        desk.shell("benchdrive -k 6 true 2>log | true; TERM=dumb benchdrive -k 6 true true >out 2>>log");
    ran.exits(0);
    assert!(desk.read("out").contains("baseline") && !desk.read("out").contains('\x1b'));
    assert_eq!(desk.read("log"), "");
}

#[test]
fn names_that_share_eighty_characters_stay_two_rows_within_eighty_columns() {
    let stem = "x".repeat(80);
    let ran = Desk::new().run(&format!("-k 6 -n {stem}left -n {stem}right true true")).exits(0);
    assert!(ran.out.lines().all(|line| line.chars().count() <= 80), "{}", ran.out);
    ran.says("left").says("right");
}

#[test]
fn a_report_repeats_the_run_and_never_counts_warm_ups() {
    let desk = Desk::new();
    let live = desk.run("-k 7 -w 2 --out r --json - true 'sleep 0.001'").exits(0);
    let again = desk.run("report r --json -").exits(0);
    assert_eq!((&live.out, &live.err), (&again.out, &again.err));
    assert_eq!(live.json()["conditions"][0]["processes"], 7);
    assert_eq!(desk.read("r/raw.jsonl").lines().filter(|line| line.contains("\"warmup\"")).count(), 4);
}

#[test]
fn the_temporary_folder_is_private_and_a_finished_run_removes_it() {
    let desk = Desk::new();
    desk.run("-k 1 --show-output -S 'stat -c mode=%a $TMPDIR/*'").exits(0).says("mode=700");
    desk.run("-k 2 true").exits(0);
    desk.run("-k 2 false").exits(1);
    assert_eq!(std::fs::read_dir(desk.path("tmp")).unwrap().count(), 0);
}

#[test]
fn any_metric_can_be_compared_and_gated() {
    let hold = |size| format!("'dd if=/dev/zero of=/dev/null count=1 bs={size}'");
    let arguments =
        format!("-k 6 --metrics memory_peak_resident:MiB --fail-above 50 {} {}", hold("1M"), hold("40M"));
    Desk::new().run(&arguments).exits(3).says("MiB").says("worse");
}

#[test]
fn peak_memory_is_the_program_s_own() {
    let desk = Desk::new();
    desk.write("empty.c", "int main(void) { return 0; }").shell("cc empty.c -o empty").exits(0);
    let report = desk.run("-k 200 --json - ./empty").exits(0).json();
    // Unoptimised, the launcher's own code is spread over more pages. The driver has twice that.
    let mebibytes = if cfg!(debug_assertions) { 5.0 } else { 1.5 };
    assert!(median(&report, 0, "memory_peak_resident") < mebibytes * f64::from(1 << 20), "{report}");
    desk.run("-k 2 ./empty").exits(0).says("largest process");
}

#[test]
fn short_help_fits_a_screen_and_starts_with_examples() {
    let help = Desk::new().run("-h").exits(0).out;
    assert!(help.starts_with("Examples:") && help.lines().count() <= 24, "{help}");
    assert!(help.lines().all(|line| line.len() <= 80), "{help}");
    Desk::new().run("").exits(2).says("Usage");
    Desk::new().run("completions bash").exits(0).says("--fail-above");
}

#[test]
fn every_collected_metric_can_be_shown() {
    let report = Desk::new().run("-k 1 --json - true").exits(0).json();
    for metric in report["conditions"][0]["metrics"].as_object().unwrap().keys() {
        let label = Metric::named(metric).map_or(metric.as_str(), |metric| metric.label());
        Desk::new().run(&format!("-k 1 --metrics {metric} true")).exits(0).says(label);
    }
}

#[test]
fn an_input_is_never_emptied_as_an_output() {
    let desk = Desk::new();
    desk.write("data", "kept").run("--input data --output ./data cat").exits(2).says("also an --input");
    assert_eq!(desk.read("data"), "kept");
}

#[test]
fn a_subcommand_after_an_option_is_not_benchmarked() {
    Desk::new().run("-k 6 suite s.toml").exits(2).says("before the options");
}
