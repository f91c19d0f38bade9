//! The default pin is a guess that every launch tests.

use crate::desk::{Desk, wait_until};
use itertools::Itertools;
use serde_json::Value;

/// Logs its iteration and its number of CPUs. From the launch that its second argument names, it
/// starts workers that only wait: a thread or a child for each CPU but the first, or always a thread.
const POOL: &str = r#"
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
static void *rest(void *unused) { usleep(80000); return unused; }
int main(int argc, char **argv) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    FILE *log = fopen("log", "a");
    int launch = ftell(log) / 4, workers = strcmp(argv[1], "always") ? CPU_COUNT(&cpus) - 1 : 1;
    fprintf(log, "%03d\n", CPU_COUNT(&cpus));
    fclose(log);
    if (launch < atoi(argv[2])) { if (argc > 3) usleep(300000); return 0; }
    for (int i = 0; i < workers; i++) {
        pthread_t thread;
        if (strcmp(argv[1], "children")) pthread_create(&thread, 0, rest, 0), pthread_join(thread, 0);
        else if (!fork()) _exit(0);
    }
    while (wait(0) > 0);
}"#;

fn all_cpus() -> usize {
    nix::sched::sched_getaffinity(nix::unistd::Pid::this())
        .map(|set| (0..nix::sched::CpuSet::count()).filter(|&cpu| set.is_set(cpu).unwrap()).count())
        .unwrap()
}

fn with_pool() -> Desk {
    let desk = Desk::new();
    desk.write("pool.c", POOL).shell("cc -pthread pool.c -o pool").exits(0);
    desk
}

/// The number of CPUs in each launch, and the report.
fn cpus_seen(desk: &Desk, arguments: &str) -> (Vec<usize>, Value) {
    let report = desk.write("log", "").run(&format!("--json - {arguments}")).exits(0).json();
    (desk.read("log").lines().map(|line| line.parse().unwrap()).collect(), report)
}

fn pin(report: &Value) -> &Value {
    report["controls"].as_array().unwrap().iter().find(|control| control["name"] == "pin").unwrap()
}

#[test]
fn a_pool_whose_workers_only_wait_keeps_its_cpus() {
    let desk = with_pool();
    for kind in ["threads", "children"] {
        assert_eq!(cpus_seen(&desk, &format!("-k 3 './pool {kind} 0'")).0, [all_cpus(); 4], "{kind}");
    }
    desk.script("sleeps", "printf '%03d\\n' $(nproc) >>log; echo 0.05 0.05 | xargs -n 1 -P $(nproc) sleep");
    assert_eq!(cpus_seen(&desk, "-k 2 ./sleeps").0, [all_cpus(); 3]);
}

#[test]
fn launches_under_a_wrong_guess_enter_no_figure() {
    let desk = with_pool();
    let (seen, report) = cpus_seen(&desk, "-k 4 --out out './pool always 2'");
    assert_eq!(seen, [vec![all_cpus(), 1, 1], vec![all_cpus(); 4]].concat());
    assert!(pin(&report)["state"] == "off" && report["conditions"][0]["processes"] == 4, "{report}");
    let measured = desk.measured("out");
    assert!(measured.iter().all(|launch| launch["spawned"] == "threads") && measured.len() == 4);
    desk.run("verify out").exits(0);
}

#[test]
fn a_first_launch_that_fills_a_cache_on_one_thread_does_not_decide() {
    let desk = with_pool();
    let (seen, report) = cpus_seen(&desk, "-k 3 './pool threads 1 slow'");
    assert_eq!(seen[seen.len() - 3..], [all_cpus(); 3]);
    assert_eq!(pin(&report)["state"] == "off", all_cpus() > 1);
}

#[test]
fn an_open_count_confirms_the_pin_whatever_the_times() {
    let desk = with_pool();
    let (seen, _) = cpus_seen(&desk, "-M 12 './pool threads 1'");
    assert_eq!(seen[2..], [all_cpus(); 13][..seen.len() - 2]);
}

#[test]
fn a_resume_that_refutes_the_pin_sets_the_earlier_launches_aside() {
    let desk = with_pool();
    cpus_seen(&desk, "-k 2 --out out './pool always 4'");
    desk.run("resume out -k 4").exits(0);
    let measured = desk.measured("out");
    assert!(measured.iter().all(|launch| launch["spawned"] == "threads") && measured.len() == 4);
}

#[test]
fn one_command_gets_one_choice() {
    let desk = with_pool();
    for (command, state) in [("./pool always 0", "off"), ("./pool always 99", "applied")] {
        let states = (0..12).map(|_| pin(&cpus_seen(&desk, &format!("-k 2 '{command}'")).1)["state"].clone());
        assert_eq!(states.dedup().collect_vec(), [state]);
    }
}

#[test]
fn a_preset_with_no_warm_up_gives_way_to_concurrent_children() {
    let desk = Desk::new();
    desk.script("two", "printf '%03d\\n' $(nproc) >>log; sleep 0.5 & sleep 0.5; wait");
    assert_eq!(cpus_seen(&desk, "-k 1 --preset usable --process-only ./two").0, [1, all_cpus()]);
}

#[test]
fn a_pinned_program_leaves_a_crowded_cpu() {
    if all_cpus() < 2 {
        return;
    }
    // Each launch tells the neighbour its CPUs, so that the neighbour follows it wherever it is pinned.
    let desk = Desk::new();
    let source = r#"
#define _GNU_SOURCE
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
int main(int argc, char **argv) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    sched_setaffinity(atoi(argv[1]), sizeof cpus, &cpus);
    fprintf(fopen("log", "a"), "%d\n", CPU_COUNT(&cpus));
    while (clock() < CLOCKS_PER_SEC / 10);
}"#;
    desk.write("work.c", source).shell("cc work.c -o work").exits(0);
    let mut neighbour =
        desk.program("sh").args(["-c", ": >ready; while [ -e ready ]; do :; done"]).spawn().unwrap();
    wait_until("the neighbour", || desk.path("ready").exists());
    let (seen, report) = cpus_seen(&desk, &format!("-k 6 './work {}'", neighbour.id()));
    std::fs::remove_file(desk.path("ready")).unwrap();
    neighbour.wait().unwrap();
    assert_eq!(seen[seen.len() - 3..], [all_cpus(); 3]);
    assert!(pin(&report)["detail"].as_str().unwrap().contains("busy"), "{report}");
}
