//! Programs that time themselves: the pipe, lockstep, the correctness gate and the self-check.

use crate::commands::median;
use crate::desk::{Desk, Ran, project};
use itertools::Itertools;

/// Takes orders and reports made-up times, so that no test depends on a clock. Its arguments are
/// its name, then the nanoseconds of an iteration and of the canary; `flat` has no loop.
const ACTOR: &str = r#"
import os, sys, threading
name, each, canary = sys.argv[1], sys.argv[2], float(sys.argv[3])
say = lambda line: os.write(int(os.environ["BENCHDRIVE_FD"]), line.encode() + b"\n")
def spin():
    while True: pass
if name == "busy": threading.Thread(target=spin, daemon=True).start()
say('{"hello":1,"cases":["only"],"orders":true}')
for order in open(int(os.environ["BENCHDRIVE_ORDERS_FD"])):
    verb, *rest = order.split()
    if verb == "end": open("exits", "a").write(name + " "); say('{"end":true}'); break
    if verb == "case": say('{"case":"only"}'); continue
    if rest[1:] == ["1"]: open("turns", "a").write(name + " ")
    count = int(rest[0])
    total = 1e6 if each == "flat" and verb == "run" else count * {"floor": 0.3, "canary": canary}.get(verb, 0) or count * float(each)
    say('{"iterations":%d,"nanoseconds":%d}' % (count, total))
"#;

fn with_actor() -> Desk {
    let desk = Desk::new();
    desk.write("actor.py", ACTOR);
    desk
}

fn sends(lines: &str) -> Ran {
    let desk = Desk::new();
    desk.write("lines", lines).script("kernel", "cat lines >&$BENCHDRIVE_FD").run("-k 2 --json - ./kernel")
}

/// Builds a C kernel against the header, after replacing some text in either.
fn build_c(desk: &Desk, name: &str, source: &str, (from, to): (&str, &str)) {
    let header = std::fs::read_to_string(project("kernels/c/benchdrive.h")).unwrap();
    assert!(header.contains(from) || source.contains(from), "{from}");
    desk.write("benchdrive.h", header.replace(from, to)).write("kernel.c", source.replace(from, to));
    desk.shell(&format!("cc -O2 kernel.c -o {name}")).exits(0);
}

#[test]
fn kernels_of_like_speed_get_the_same_iterations_in_a_sample() {
    // Alone, the first three would get 2, 1 and 4 iterations.
    let desk = with_actor();
    desk.run("-k 2 --out out -L each 340000,360000,150000,100 'python3 actor.py a {each} 50'").exits(0);
    let mut counts = [0; 4];
    for line in desk.read("out/raw.jsonl").lines() {
        let record: serde_json::Value = serde_json::from_str(line).unwrap();
        counts[record["condition"].as_u64().unwrap() as usize] =
            record["kernel"]["iterations"].as_u64().unwrap();
    }
    assert_eq!(counts[..3], [2, 2, 2]);
    assert!(counts[3] > 3000, "{counts:?}");
}

#[test]
fn a_kernel_shares_its_count_with_its_baseline_before_any_other() {
    let desk = with_actor();
    desk.run("-w 1 -k 1 --out out -L each 1000,5000,3000 'python3 actor.py a {each} 50'").exits(0);
    let launches = desk.measured("out").into_iter().sorted_by_key(|launch| launch["condition"].as_u64());
    let counts = launches.map(|launch| launch["kernel"]["iterations"].as_u64().unwrap()).collect_vec();
    assert!(counts[2] == counts[0] && counts[1] != counts[0], "{counts:?}");
}

#[test]
fn the_main_job_runs() {
    let ran = Desk::new().run("--preset usable --process-only -k 6 --json - -- ntt 2^10").exits(0);
    let row = &ran.says("per butterfly").json()["conditions"][0];
    assert!(row["verified"] == true && row["metrics"]["time"]["low"].as_f64().unwrap() > 0.0, "{row}");
}

#[test]
fn the_estimate_is_the_median_of_each_launch_s_median() {
    let desk = Desk::new();
    desk.script("kernel", "case $HYPERFINE_ITERATION in 0) yes 1 | head -99;; 1) echo 2;; 2) echo 3; echo 90; echo 4;; *) echo 70;; esac >&$BENCHDRIVE_FD; echo Error; echo Error >&2");
    assert_eq!(median(&desk.run("-k 3 --json - ./kernel").exits(0).json(), 0, "time"), 2.0);
    assert_eq!(
        median(&sends(r#"{"samples_seconds":[0.5,0.25,8],"verified":true}"#).exits(0).json(), 0, "time"),
        0.5
    );
}

#[test]
fn a_bad_line_rejects_the_launch_with_its_number_and_reason() {
    sends("1\n0\n").exits(1).says("line 2").says("positive");
    sends("NaN\n").exits(1).says("line 1");
    sends(r#"{"verified":true}"#).exits(1).says("samples are missing");
    sends(r#"{"samples_seconds":[1],"verified":false}"#).exits(1).says("failed its own check");
    sends(r#"{"samples_seconds":[1,2,3],"sample_count":2}"#).exits(1).says("count");
    sends(r#"{"samples_seconds":[1,2,3],"seconds":3}"#).exits(1).says("median");
    sends("{\"hello\":1}\n1\n").exits(1).says("no end mark");
}

#[test]
fn ratios_cross_units_and_follow_a_metric_s_direction() {
    let desk = Desk::new();
    desk.script("k", r#"echo "{\"samples_seconds\":[$1],\"metrics\":{\"rate\":{\"unit\":\"op/s\",\"better\":\"higher\",\"samples\":[$2]}}}" >&$BENCHDRIVE_FD"#);
    desk.run("-k 6 './k 1.8e-9 1' './k 2.2e-9 1'").exits(0).says("22.2% slower");
    desk.run("-k 6 './k 990e-9 1' './k 1.1e-6 1'").exits(0).says("11.1% slower");
    desk.run("-k 6 --metrics rate --fail-above 1 './k 1 5' './k 1 10'").exits(0).says("better");
    desk.run("-k 6 --metrics rate --fail-above 1 './k 1 10' './k 1 5'").exits(3);
}

#[test]
fn cases_become_conditions_and_an_unknown_one_is_an_error() {
    let desk = Desk::new();
    let report = desk.run("-k 1 --samples 2 --json - field").exits(0).json();
    assert_eq!(report["conditions"].as_array().unwrap().len(), 10);
    let report = desk.run("-k 1 --case koalabear/add --json - field").exits(0).json();
    assert_eq!(report["conditions"].as_array().unwrap().len(), 1);
    desk.run("--case divide field").exits(2).says("goldilocks/add");
    desk.script("other", r#"echo '{"case":"b","samples_seconds":[1]}' >&$BENCHDRIVE_FD"#);
    desk.run("--case a ./other").exits(1).says("about the case \"b\"");
}

#[test]
fn kernels_take_turns_sample_by_sample_and_the_launch_stays_the_unit() {
    let desk = with_actor();
    let pair = "-k 6 --samples 4 --json - 'python3 actor.py a 100 50' 'python3 actor.py b 102 50'";
    let report = desk.run(pair).exits(0).says("lockstep").json();
    let turns = desk.read("turns");
    let turns = turns.split_whitespace().collect_vec();
    assert!(turns.len() == 48 && turns.chunks(2).all(|turn| turn[0] != turn[1]), "{turns:?}");
    let comparison = &report["comparisons"][0];
    assert!((comparison["ratio"].as_f64().unwrap() - 1.02).abs() < 1e-4 && comparison["blocks"] == 6);
    desk.write("turns", "").run(&format!("--no-lockstep {pair}")).exits(0);
    assert_eq!(desk.read("turns"), "");
}

#[test]
fn kernels_in_lockstep_end_in_an_order_of_their_own() {
    let desk = with_actor();
    desk.script("actor", "echo -n \"$1 \" >>starts; exec python3 actor.py $1 100 50");
    desk.run("-k 12 --samples 1 --seed 1 './actor a' './actor b'").exits(0).says("lockstep");
    let (starts, exits) = (desk.read("starts"), desk.read("exits"));
    assert!(starts.len() == exits.len() && starts != exits, "{starts}\n{exits}");
}

#[test]
fn a_kernel_that_works_while_it_waits_ends_lockstep() {
    let pair = "-k 6 'python3 actor.py busy 100 50' 'python3 actor.py busy 101 50'";
    with_actor().run(pair).exits(0).says("uses the CPU while it waits");
}

#[test]
fn a_slow_body_gets_the_samples_that_fit_and_is_marked() {
    with_actor().run("-k 2 'python3 actor.py a 5e9 50'").exits(0).says("took only 1 sample");
}

#[test]
fn the_self_check_judges_the_loop() {
    let desk = with_actor();
    desk.run("-k 2 'python3 actor.py a flat 50'").exits(1).says("does not grow");
    desk.run("-k 6 'python3 actor.py a 0.31 50'").exits(0).says("optimised away");
    desk.run("-k 6 'python3 actor.py a 1.3 50'").exits(0).says("Less that floor, it takes 1.00 ns");
    desk.run("--validate-only 'python3 actor.py a 100 0.3'").exits(1).says("canary");
}

#[test]
fn every_backend_gives_one_digest_and_a_broken_one_gets_no_ratio() {
    let desk = Desk::new();
    let source = std::fs::read_to_string(project("kernels/c/ntt.c")).unwrap();
    build_c(&desk, "ntt-c", &source, ("#include", "#include"));
    let backends = "'ntt 2^8' 'ntt 2^8 --backend plain' './ntt-c 2^8'";
    desk.run(&format!("--validate-only {backends}")).exits(0).says("verified");
    build_c(&desk, "broken", &source, ("correct(low - product)", "correct(product - low)"));
    let report = desk.run("-k 6 --json - 'ntt 2^8' './broken 2^8'").exits(1).json();
    assert!(report["conditions"][1]["status"] == "failed" && report["comparisons"][0].is_null(), "{report}");
}

const SUM: &str = r#"#include "benchdrive.h"
static uint64_t sum(const uint64_t *keys) { uint64_t total = 0; for (int i = 0; i < 500; i++) total += keys[i]; return total; }
static void run(bd_case *c) {
    uint64_t keys[500];
    for (int i = 0; i < 500; i++) keys[i] = bd_random(c);
    uint64_t total = sum(keys);
    BD_DIGEST(c, &total, 1);
    BD_MEASURE(c, keys, sum(keys));
}
int main(void) { bd_add("sum", run); return bd_run(); }"#;

#[test]
fn a_deleted_body_and_an_emptied_canary_each_fail() {
    let desk = Desk::new();
    build_c(&desk, "whole", SUM, ("#include", "#include"));
    desk.run("--validate-only --write-digests digests.toml ./whole").exits(0);
    desk.run("--validate-only --digests digests.toml ./whole").exits(0);
    build_c(&desk, "deleted", SUM, ("total += keys[i];", ";"));
    desk.run("--validate-only --digests digests.toml ./deleted").exits(1).says("is expected");
    desk.run("-k 6 ./whole ./deleted").exits(1).says("gave digest");
    desk.run("-k 6 --unlike-results ./whole ./deleted").exits(0).says("faster");
    build_c(&desk, "emptied", SUM, ("bd_chain_(bd_seed_)}", "bd_seed_}"));
    desk.run("--validate-only ./emptied").exits(1).says("canary");
}

#[test]
fn plain_commands_can_be_held_to_one_output() {
    let desk = Desk::new();
    desk.run("-k 2 --check-output 'echo a' 'printf a\\\\n'").exits(0);
    let report = desk.run("-k 2 --check-output --json - 'echo a' 'echo b'").exits(1).says("digest").json();
    assert!(report["comparisons"][0].is_null());
}

#[test]
fn a_sweep_compares_backends_at_each_size_and_finds_the_crossover() {
    let desk = Desk::new();
    let time = "case $1 in setup) t=$((100 + $2));; lean) t=$((4 * $2));; esac";
    desk.script("k", &format!(r#"{time}; echo "{{\"samples_seconds\":[${{t}}e-6],\"work\":{{\"amount\":$2,\"unit\":\"key\"}}}}" >&$BENCHDRIVE_FD"#));
    let ran = desk.run("-k 9 -L backend setup,lean -P n 10 70 -D 30 --json - './k {backend} {n}'").exits(0);
    let report = ran.says("per key").says("n=10").says("n=40").json();
    let times = report["comparisons"].as_array().unwrap().iter().filter(|it| it["metric"] == "time");
    assert_eq!(times.map(|it| &it["verdict"]).collect_vec(), ["faster", "slower", "slower"]);
}

/// Its arguments are its digest and its amount of work.
fn with_digests() -> Desk {
    let desk = Desk::new();
    let body = r#"echo "{\"samples_seconds\":[1],\"digest\":\"$1\",\"work\":{\"amount\":${2:-1},\"unit\":\"key\"}}" >&$BENCHDRIVE_FD"#;
    desk.script("d2", body).script("d3", body);
    desk
}

#[test]
fn rivals_are_held_to_one_digest_whatever_names_them() {
    let desk = with_digests();
    for rivals in [
        "-L backend 2,3 './d2 {backend}'",
        "-L opt 2,3 --axis opt './d2 {opt}'",
        "-L opt 2,3 './d{opt} {opt}'",
        "-L workers 1,2 './d2 {workers}'",
        "'./d2 good 100' './d3 bad 50'",
    ] {
        desk.run(&format!("-k 2 {rivals}")).exits(1).says("--unlike-results");
    }
    desk.run("-k 2 --check-output -L py 3.11,3.12 'echo {py}'").exits(1).says("other output");
}

#[test]
fn sizes_may_differ_in_digest_and_the_change_says_so() {
    let desk = with_digests();
    desk.run("-k 2 -L n 2,3 './d2 {n}'").exits(0).says("different problems");
    desk.run("-k 2 './d2 a 100' './d2 b 50'").exits(0).says("different problems");
    desk.run("--validate-only --write-digests d.toml './d2 a 100' './d2 b 50'").exits(2).says("-L size");
    assert!(!desk.path("d.toml").exists());
}

#[test]
fn a_kernel_s_wall_time_never_stands_in_for_its_samples() {
    Desk::new().run("-k 2 --samples-from-output 'ntt 2^4'").exits(1).says("uses the pipe");
}
