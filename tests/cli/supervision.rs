//! Children that misbehave, and signals to the driver.

use crate::commands::median;
use crate::desk::{Desk, Ran, wait_until};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use std::process::{Child, Stdio};

fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

fn start(desk: &Desk, arguments: &str, sign: &str) -> Child {
    let driver = desk.command(arguments).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(sign, || std::fs::metadata(desk.path(sign)).is_ok_and(|file| file.len() > 0));
    driver
}

fn send(driver: &Child, signal: Signal) {
    kill(Pid::from_raw(driver.id() as i32), signal).unwrap();
}

fn end_of(driver: Child) -> Ran {
    driver.wait_with_output().unwrap().into()
}

#[test]
fn whatever_outlives_a_launch_is_reported_and_gone_before_the_next() {
    for escape in ["sleep 600", "setsid sleep 600", "sh -c 'trap \"\" TERM HUP; while :; do sleep 1; done'"] {
        let desk = Desk::new();
        desk.script(
            "leak",
            &format!("[ -e pid ] && [ -d /proc/$(cat pid) ] && exit 9\n{escape} & echo $! >pid"),
        );
        desk.run("-w 0 -k 3 ./leak").exits(0).says("left processes running");
        assert!(!is_alive(&desk.read("pid")));
    }
}

#[test]
fn cpu_time_includes_children_that_nobody_waited_for() {
    let desk = Desk::new();
    desk.script("burn", "ulimit -t 1; trap '' XCPU; while :; do :; done");
    desk.script("orphan", "(./burn & echo $! >pid); while [ -d /proc/$(cat pid) ]; do sleep 0.1; done");
    let report = desk.run("-k 1 --json - ./orphan").exits(0).json();
    assert!(median(&report, 0, "time_cpu") > 0.7, "{report}");
}

#[test]
fn a_timeout_ends_a_program_that_stops_itself_or_ignores_signals() {
    for script in ["kill -STOP $$", "trap '' TERM INT; while :; do sleep 1; done", "exec yes", "exec yes >&2"]
    {
        let desk = Desk::new();
        desk.script("stubborn", script)
            .run("--output pipe --timeout 0.3s ./stubborn")
            .exits(1)
            .says("timed out");
    }
}

#[test]
fn a_stopped_program_fails_even_with_no_timeout() {
    Desk::new().run("-S 'kill -STOP $$'").exits(1).says("stopped itself");
}

#[test]
fn a_program_that_kills_or_stops_its_parent_cannot_hang_the_driver() {
    Desk::new()
        .run("-k 2 -S 'kill -KILL $PPID; sleep 600'")
        .exits(1)
        .says("killed the process that launched it");
    Desk::new().run("-k 2 -S 'kill -STOP $PPID'").exits(0);
}

#[test]
fn a_flood_on_any_descriptor_neither_blocks_nor_fills_the_driver() {
    let desk = Desk::new();
    let within_memory =
        |arguments: &str| desk.shell(&format!("ulimit -v 600000; benchdrive -S -k 1 {arguments}"));
    within_memory("--output pipe 'head -c 700M /dev/zero'").exits(0);
    within_memory("'head -c 700M /dev/zero >&2'").exits(0);
    within_memory("'cat /dev/zero >&$BENCHDRIVE_FD'").exits(1).says("more than 16 MiB");
    within_memory("'yes 1 >&$BENCHDRIVE_FD'").exits(1).says("at most 1000000 values");
}

#[test]
fn a_signal_prints_what_was_measured_and_cleans_up() {
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let desk = Desk::new();
        desk.script("fourth", "[ $HYPERFINE_ITERATION != 3 ] || { echo $$ >pid; exec sleep 600; }");
        let driver = start(&desk, "-k 9 -c 'touch done' --json - ./fourth", "pid");
        send(&driver, signal);
        let ran = end_of(driver).exits(128 + signal as i32).says("benchdrive resume");
        assert_eq!(ran.json()["conditions"][0]["processes"], 3);
        assert!(desk.path("done").exists() && !is_alive(&desk.read("pid")));
    }
}

#[test]
fn a_signal_ends_each_kind_of_hook() {
    for hook in ["--setup", "--prepare", "--conclude", "--cleanup"] {
        let desk = Desk::new();
        let driver = start(&desk, &format!("-k 1 {hook} 'sleep 600 & echo $! >pid; wait' true"), "pid");
        send(&driver, Signal::SIGTERM);
        end_of(driver).exits(143);
        assert!(!is_alive(&desk.read("pid")), "{hook}");
    }
}

#[test]
fn killing_the_driver_ends_the_program_and_its_children() {
    let desk = Desk::new();
    let driver = start(&desk, "-S 'setsid sleep 600 & echo $! >pid; wait'", "pid");
    send(&driver, Signal::SIGKILL);
    end_of(driver);
    wait_until("the child's end", || !is_alive(&desk.read("pid")));
}

#[test]
fn a_block_that_spans_a_stop_is_redone() {
    let desk = Desk::new();
    desk.script(
        "pausable",
        "echo x >>log; [ -e go ] || { echo $$ >pid; until [ -e go ]; do sleep 0.01; done; }",
    );
    let driver = start(&desk, "-w 0 -k 3 --json - ./pausable", "pid");
    send(&driver, Signal::SIGSTOP);
    wait_until("the stop", || desk.read(&format!("/proc/{}/stat", driver.id())).contains(") T "));
    desk.write("go", "");
    send(&driver, Signal::SIGCONT);
    let ran = end_of(driver).exits(0).says("ran again");
    assert_eq!((ran.json()["conditions"][0]["processes"].as_u64(), desk.read("log").len()), (Some(3), 8));
}
