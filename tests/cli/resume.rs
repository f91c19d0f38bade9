//! A campaign survives whatever ends it, and goes on only as the same experiment.

use crate::campaigns::{PAIR, desk, each};
use crate::desk::{Desk, Ran, wait_until};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::unistd::Pid;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;
use std::time::Duration;

/// A campaign of 8 blocks in `out` that a failure stopped in its fifth, with the cause removed.
fn stopped(desk: &Desk, arguments: &str) {
    desk.write("fail-4", "");
    desk.bare(&format!("{arguments} --out out")).exits(1).says("benchdrive resume out");
    fs::remove_file(desk.path("fail-4")).unwrap();
    desk.write("log", "");
}

fn logged(desk: &Desk) -> Vec<u64> {
    let log = fs::read_to_string(desk.path("log")).unwrap_or_default();
    log.lines().filter_map(|line| line.split_once(' ')?.1.parse().ok()).collect()
}

#[test]
fn it_skips_exactly_what_is_complete() {
    let desk = desk();
    stopped(&desk, &format!("-k 8 {PAIR}"));
    desk.bare("report out").exits(1).says("of 16 launches");
    let report = desk.bare("resume out --json -").exits(0).json();
    assert_eq!(logged(&desk), [4, 4, 5, 5, 6, 6, 7, 7]);
    assert_eq!(each(&report["conditions"], "/processes"), json!([8, 8]));
    assert!(desk.read("out/discarded.jsonl").contains("exited with status 9"));
    desk.assert_whole("out", 8);

    let before = desk.write("log", "").files("out");
    desk.bare("resume out").exits(0);
    assert_eq!((desk.read("log"), desk.files("out")), (String::new(), before));
}

#[test]
fn it_keeps_the_order_of_an_unbroken_campaign() {
    let desk = desk();
    stopped(&desk, &format!("-k 8 --seed 5 {PAIR}"));
    desk.bare("resume out").exits(0);
    desk.bare(&format!("-k 8 --seed 5 {PAIR} --out unbroken")).exits(0);
    let [resumed, unbroken] = ["out", "unbroken"].map(|folder| each(&desk.measured(folder).into(), "/id"));
    assert_eq!(resumed, unbroken);
}

#[test]
fn a_torn_line_has_its_whole_block_redone() {
    for (order, redone) in
        [("-k 6", &[5, 5][..]), ("-k 2 --rounds 3", &[4, 5, 4, 5]), ("-k 6 --order grouped", &[5])]
    {
        let desk = desk();
        desk.bare(&format!("{order} {PAIR} --out out")).exits(0);
        let raw = desk.read("out/raw.jsonl");
        desk.write("out/raw.jsonl", &raw[..raw.len() - 40]).write("log", "");
        desk.bare("report out").exits(0).says("Unfinished after 11 of 12 launches");
        desk.bare("verify out").exits(1).says("raw.jsonl");
        desk.bare("resume out").exits(0);
        assert_eq!(logged(&desk), redone, "{order}");
        desk.assert_whole("out", 6);
    }
}

#[test]
fn the_count_may_rise_and_never_fall() {
    let desk = desk();
    stopped(&desk, &format!("-k 8 {PAIR}"));
    desk.bare("resume out -k 7").exits(2).says("it has 8 launches per condition");
    desk.bare("resume out -k 10").exits(0);
    desk.assert_whole("out", 10);
    desk.bare("resume out -k 8").exits(2).says("it has 10 launches per condition");
    desk.write("log", "").bare("resume out -k 11").exits(0);
    assert_eq!(logged(&desk), [10, 10]);
    desk.assert_whole("out", 11);

    desk.bare(&format!("-k 2 --order grouped {PAIR} --out grouped")).exits(0);
    desk.bare("resume grouped -k 3").exits(0);
    desk.assert_whole("grouped", 3);
    desk.bare(&format!("-k 2 --rounds 2 {PAIR} --out rounds")).exits(0);
    desk.bare("resume rounds -k 3").exits(2).says("rounds that are over");
}

const SUITE: &str = "commands = './kernel {size}'\nprocesses = 8\nsamples = 20\nplacement = 'close'\n\
                     sources = ['src']\nunlike_results = true\n[matrix]\nsize = [100, 200]\n";

#[test]
fn a_changed_experiment_is_refused_by_name() {
    let desk = desk();
    desk.write("suite.toml", SUITE).write("src/main.c", "int main;");
    stopped(&desk, "suite suite.toml");
    let [machine, software] = ["machine", "software"].map(|kind| {
        desk.json("out/environment.json")[format!("{kind}_fingerprint")].as_str().unwrap().to_owned()
    });
    let before = desk.files("out");
    for (file, old, new, named) in [
        ("suite.toml", "./kernel {size}", "./kernel {size} x", "suite commands was"),
        ("suite.toml", "200]", "300]", r#"matrix.size was "100, 200" and is now "100, 300""#),
        ("suite.toml", "samples = 20", "samples = 40", r#"samples was "20" and is now "40""#),
        ("suite.toml", "'close'", "'spread'", r#"placement was "close" and is now "spread""#),
        ("suite.toml", "samples = 20", "samples = 20\nwarmup = 3", "warmup was absent"),
        ("src/main.c", "main", "mein", "source ./src/main.c was"),
        ("kernel", "exit 9", "exit 8", "executable ./kernel was"),
        ("out/run_config.json", "\"samples\": 20", "\"samples\": 21", "the plan was changed"),
        ("out/environment.json", "\"cores\": \"", "\"cores\": \"999", "cores was \"999"),
        ("out/environment.json", "\"kernel\": \"", "\"kernel\": \"0.", "kernel was \"0."),
        ("out/environment.json", &machine, "0123456789abcdef", "the machine fingerprint differs"),
        ("out/environment.json", &software, "0123456789abcdef", "the software fingerprint differs"),
    ] {
        let original = desk.read(file);
        desk.edit(file, old, new).bare("resume out").exits(2).says(named);
        desk.write(file, original);
    }
    let flagged = desk.bare_command("resume out").env("CFLAGS", "-Obogus").output().unwrap();
    Ran::from(flagged).exits(2).says("variable CFLAGS was");
    assert_eq!((desk.read("log"), desk.files("out")), (String::new(), before));

    desk.write(
        "suite.toml",
        format!("# Comments and layout are no change.\n\n{}", SUITE.replace('\'', "\"")),
    );
    desk.bare("resume out").exits(0);
    desk.assert_whole("out", 8);
}

#[test]
fn fewer_cpus_are_another_machine() {
    let desk = desk();
    stopped(&desk, &format!("-k 8 {PAIR}"));
    // This is the test's own thread, whose children inherit its CPUs.
    let mut allowed = sched_getaffinity(Pid::from_raw(0)).unwrap();
    let cpus: Vec<_> = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu).unwrap()).collect();
    if let [_, .., last] = cpus[..] {
        allowed.unset(last).unwrap();
        sched_setaffinity(Pid::from_raw(0), &allowed).unwrap();
        desk.bare("resume out").exits(2).says("cpus allowed was");
    }
}

#[test]
fn what_a_hook_builds_must_be_the_same_again() {
    let desk = desk();
    desk.script("build", "/bin/cp kernel built");
    stopped(&desk, "-k 8 --setup ./build './built 100'");
    desk.edit("kernel", "exit 9", "exit 8").bare("resume out").exits(2).says("built a different executable");
    assert_eq!(desk.read("log"), "");
}

#[test]
fn a_failed_hook_is_made_good() {
    let desk = desk();
    let conclude = "--conclude 'test -e mended || test $HYPERFINE_ITERATION != 2'";
    desk.bare(&format!("-k 6 {conclude} {PAIR} --out out")).exits(1).says("--conclude hook");
    assert!(!desk.write("mended", "").bare("resume out").exits(0).mentions("--conclude hook"));
    desk.assert_whole("out", 6);
}

#[test]
fn a_session_that_measured_nothing_does_not_weaken_a_control() {
    let desk = desk();
    desk.write("fail-warmup-0", "").bare(&format!("-k 6 {PAIR} --out out")).exits(1);
    fs::remove_file(desk.path("fail-warmup-0")).unwrap();
    let pin = desk.bare("resume out --json -").exits(0).json()["controls"][0].clone();
    let sessions = each(&desk.json("out/sessions.json"), "/controls/0");
    assert_eq!(
        (&sessions[0]["detail"], &sessions[1]["detail"]),
        (&json!("nothing was measured"), &pin["detail"])
    );
}

#[test]
fn an_open_count_is_not_shown_as_planned() {
    let desk = desk();
    stopped(&desk, &format!("--precision 0.0001 {PAIR}"));
    desk.bare("report out").exits(1).says("Stopped after 9 launches.");
}

#[test]
fn a_folder_in_use_is_refused_after_a_short_wait() {
    let desk = desk();
    stopped(&desk, &format!("-k 8 {PAIR}"));
    let holder = fs::File::open(desk.path("out/raw.jsonl")).unwrap();
    holder.lock().unwrap();
    desk.bare("resume out").exits(2).says("in use by another benchdrive");

    let mut waiting = desk.bare_command("resume out").stdout(Stdio::null()).spawn().unwrap();
    std::thread::sleep(Duration::from_millis(200));
    holder.unlock().unwrap();
    assert!(waiting.wait().unwrap().success());
}

#[test]
fn a_full_disk_leaves_a_folder_that_resumes() {
    let desk = desk();
    let limited = format!("ulimit -f 16; PATH=$PWD/bin benchdrive -k 40 {PAIR} --out out");
    desk.shell(&limited)
        .exits(2)
        .says("cannot write out/raw.jsonl: File too large")
        .says("benchdrive resume out");
    let kept = desk.measured("out");
    assert!(!kept.is_empty() && kept.len().is_multiple_of(2) && desk.read("out/raw.jsonl").ends_with('\n'));
    desk.bare("resume out").exits(0);
    assert!(desk.measured("out").starts_with(&kept));
    desk.assert_whole("out", 40);
}

/// Kills `arguments`, at a random time after its start or after its first new record.
fn kill(desk: &Desk, arguments: &str, random: &mut ChaCha8Rng) -> bool {
    let size = || fs::metadata(desk.path("out/raw.jsonl")).map_or(0, |file| file.len());
    let before = size();
    let mut driver = desk.bare_command(arguments).stdout(Stdio::null()).spawn().unwrap();
    if random.random_bool(0.7) {
        wait_until("a record", || size() > before || driver.try_wait().unwrap().is_some());
    }
    std::thread::sleep(Duration::from_micros(random.random_range(0..25_000)));
    driver.kill().unwrap();
    let status = driver.wait().unwrap();
    assert!(status.success() || status.signal() == Some(9), "{arguments}: {status}");
    !status.success()
}

/// The kernel's log is the witness: once a launch of one block has begun, those before are finished.
fn survives_fifty_kills(counts: &str, per_block: u64, seed: u64) {
    const LAUNCHES: u64 = 24;
    let (mut random, mut kills) = (ChaCha8Rng::seed_from_u64(seed), 0);
    while kills < 50 {
        let (desk, start) = (desk(), format!("{counts} {PAIR} --out out"));
        let next = || if desk.path("out/run_config.json").exists() { "resume out" } else { &start };
        let mut finished: Vec<Value> = Vec::new();
        while kills < 50 && kill(&desk, next(), &mut random) {
            kills += 1;
            let begun = logged(&desk).into_iter().max().unwrap_or(0) / per_block;
            let mut records = desk.measured("out");
            assert!(records.starts_with(&finished), "a finished block changed at kill {kills}");
            assert!(records.len() as u64 >= 2 * per_block * begun, "a block was lost at kill {kills}");
            records.truncate(records.len() - records.len() % (2 * per_block as usize));
            finished = records;
        }
        desk.bare(next()).exits(0);
        let records = desk.measured("out");
        assert!(records.starts_with(&finished));
        for block in records.chunks(2 * per_block as usize) {
            assert!(
                block
                    .iter()
                    .all(|it| (&it["block"], &it["session"]) == (&block[0]["block"], &block[0]["session"]))
            );
        }
        desk.assert_whole("out", LAUNCHES);
    }
}

#[test]
fn interleaved_blocks_survive_fifty_kills() {
    survives_fifty_kills("-k 24", 1, 1);
}

#[test]
fn rounds_survive_fifty_kills() {
    survives_fifty_kills("-k 2 --rounds 12 --setup :", 2, 2);
}

#[test]
fn a_changed_input_or_script_is_another_experiment() {
    for changed in ["data", "script"] {
        let desk = Desk::new();
        desk.write("data", "1").write("script", "cat").run("-k 2 --input data --out r 'sh script'").exits(0);
        desk.write(changed, "true").run("resume r -k 4").exits(2).says(changed);
    }
}

#[test]
fn an_altered_session_is_not_sealed_again() {
    let desk = Desk::new();
    desk.run("-k 2 --shard 1/1 --out r true").exits(0);
    desk.write("r/sessions.json", desk.read("r/sessions.json").replace("\"off\"", "\"applied\""));
    desk.run("resume r").exits(2).says("sessions.json was altered");
    desk.run("merge --out m r").exits(2).says("sessions.json was altered");
    desk.run("report r").exits(0).says("sessions.json was altered");
    desk.run("verify r").exits(1);
}
