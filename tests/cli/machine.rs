//! The controls that stay within the driver's own processes, and the commands that only look.
//! The machine-wide ones need a kernel of their own: `tests/machine/run`.

use crate::desk::{Desk, project};
use perf_event::Builder;
use perf_event::events::{Hardware, Software};
use serde_json::Value;
use std::time::{Duration, Instant};

fn state<'a>(report: &'a Value, control: &str) -> &'a str {
    let controls = report["controls"].as_array().unwrap();
    controls.iter().find(|it| it["name"] == control).unwrap()["state"].as_str().unwrap()
}

#[test]
fn the_command_sees_what_the_report_says() {
    let desk = Desk::new();
    desk.script("probe", "cat /proc/self/personality >personality; nice >nice");
    let report = desk.run("--preset usable --process-only -k 1 --json - ./probe").exits(0).json();
    let personality = u32::from_str_radix(desk.read("personality").trim(), 16).unwrap();
    assert_eq!(personality & 0x4_0000 != 0, state(&report, "aslr") == "applied");
    assert_eq!(desk.read("nice").trim() == "-15", state(&report, "nice") == "applied");
    for control in ["shield", "governor", "turbo", "smt", "swap", "sync", "irq"] {
        assert_eq!(state(&report, control), "off");
    }
}

#[test]
fn a_users_preset_builds_on_default_unless_it_names_another() {
    let desk = Desk::new();
    desk.write("own.toml", "processes = 2").write("bare.toml", "preset = 'none'\nprocesses = 2");
    for (preset, pin) in [("own.toml", "applied"), ("bare.toml", "off")] {
        let report = desk.run(&format!("--preset {preset} -w 0 --json - true")).exits(0).json();
        assert_eq!(state(&report, "pin"), pin);
        assert_eq!(report["conditions"][0]["processes"], 2);
    }
}

#[test]
fn a_required_control_that_is_not_in_force_stops_the_run() {
    let desk = Desk::new();
    desk.run("--require pin -k 1 'touch ran'").exits(2).says("the required control pin is off");
    desk.run("--require shield --process-only 'touch ran'").exits(2).says("shield is required");
    assert!(!desk.path("ran").exists());
}

#[test]
fn a_dry_run_names_each_control_and_runs_nothing() {
    let desk = Desk::new();
    let ran = desk.run("--dry-run --preset all --prepare 'touch ran' 'touch ran'").exits(0);
    ran.says("pin, aslr, nice").says("governor:").says("stop_others:");
    assert!(!desk.path("ran").exists());
}

#[test]
fn doctor_covers_controls_state_noise_and_advice() {
    let ran = Desk::new().run("doctor").exits(0);
    ran.says("pin available").says("clock source").says("middle half").says("What helps benchdrive");
}

#[test]
fn a_pause_comes_before_each_launch_and_is_not_timed() {
    let began = Instant::now();
    let report = Desk::new().run("--pause 1s -k 2 -w 0 --json - true").exits(0).json();
    assert!(began.elapsed() >= Duration::from_secs(2));
    assert!(report["conditions"][0]["metrics"]["time"]["median"].as_f64().unwrap() < 1.0);
}

#[test]
fn a_counter_is_counted_wherever_this_test_can_open_it() {
    // The task clock is a software event, which takes the same path where there is no hardware.
    for (metric, event, least) in [
        ("instructions", Builder::new(Hardware::INSTRUCTIONS), 1e6),
        ("task_clock", Builder::new(Software::TASK_CLOCK), 1e-3),
    ] {
        // The work is a child's, so the counter must be inherited.
        let ran = Desk::new().run(&format!("-k 2 -S --metrics {metric} --json - 'seq 1000000 | sort; true'"));
        if event.build().is_ok() {
            let median = ran.exits(0).json()["conditions"][0]["metrics"][metric]["median"].as_f64().unwrap();
            assert!(median > least, "{metric}: {median}");
        } else {
            ran.exits(2).says("cannot count");
        }
    }
}

#[test]
fn a_file_system_without_locks_still_has_one_writer() {
    let desk = Desk::new();
    let source = project("tests/machine/intercept.c");
    desk.shell(&format!("cc -pthread -o intercept {}", source.display())).exits(0);
    let lockless = "./intercept flock benchdrive";
    desk.script("rival", "benchdrive resume r -k 3 2>refusal; echo $? >status");
    desk.shell(&format!("{lockless} -k 1 -w 0 --out r ./rival")).exits(0);
    assert_eq!(desk.read("status").trim(), "2");
    assert!(desk.read("refusal").contains("in use by another benchdrive"));

    desk.script("killer", "[ -e killed ] && exit; touch killed; kill -9 $(cat driver)");
    desk.shell("./intercept flock sh -c 'echo $$ >driver; exec benchdrive -k 1 -w 0 --out s ./killer'")
        .exits(137);
    desk.shell(&format!("{lockless} resume s")).exits(0);
    assert!(!desk.shell("ls -A r s").out.contains(".writer"));
}

#[test]
fn a_low_limit_on_open_files_is_named() {
    let desk = Desk::new();
    for limit in [12, 24, 34] {
        let ran = desk.shell(&format!("ulimit -n {limit}; benchdrive -k 2 true")).exits(2);
        ran.says(&format!("`ulimit -n` is {limit}"));
    }
}

#[test]
fn a_launch_that_lost_its_pin_is_taken_again_or_marked() {
    let desk = Desk::new();
    let allowed = core_affinity::get_core_ids().unwrap().iter().map(|cpu| cpu.id).collect::<Vec<_>>();
    let [first, second, ..] = allowed[..] else { return };
    // The command's parent is the launcher, from which every launch inherits its CPUs.
    let log = "grep Cpus_allowed_list /proc/self/status | cut -f2 >>seen";
    let unpin = format!("taskset -pc {second} $PPID");
    desk.script("once", &format!("{log}; if mkdir done; then {unpin}; fi"));
    let flags = format!("--cpus {first} -k 2 -w 0 --json -");
    assert_eq!(state(&desk.run(&format!("{flags} ./once")).exits(0).json(), "pin"), "applied");
    assert_eq!(desk.read("seen"), format!("{first}\n").repeat(3));

    desk.script("always", &unpin);
    assert_eq!(state(&desk.run(&format!("{flags} --out r ./always")).exits(0).json(), "pin"), "denied");
    assert_eq!(desk.read("r/raw.jsonl").matches(r#""lapsed":["pin"]"#).count(), 2);
    desk.run(&format!("{flags} --require pin ./always")).exits(2).says("2 of the launches ran without it");
}

#[test]
#[ignore = "needs QEMU and some minutes: tests/machine/run"]
fn the_machine_wide_controls_on_a_real_kernel() {
    assert!(std::process::Command::new(project("tests/machine/run")).status().unwrap().success());
}
