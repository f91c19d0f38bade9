//! The controls that touch only the driver's own processes, and when they are used.

use crate::desk::Desk;
use itertools::Itertools;

/// Logs its CPUs, its personality and its stack's address, then runs the threads that it is told to.
const PROBE: &str = r#"
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/personality.h>
static void *work(void *unused) { for (volatile long i = 0; i < 20000000; i++); return unused; }
int main(int argc, char **argv) {
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    FILE *log = fopen("log", "a");
    fprintf(log, "%d %d %p\n", CPU_COUNT(&cpus), !!(personality(-1) & ADDR_NO_RANDOMIZE), (void *)&cpus);
    pthread_t threads[2];
    int count = argc > 1 ? atoi(argv[1]) : 0;
    for (int i = 0; i < count; i++) pthread_create(threads + i, 0, work, 0);
    for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}"#;

struct Probe(Desk);

impl Probe {
    fn new() -> Self {
        let desk = Desk::new();
        desk.write("probe.c", PROBE).shell("cc -pthread probe.c -o probe").exits(0);
        Self(desk)
    }

    /// One column of what each launch logged.
    fn saw(&self, column: usize, arguments: &str) -> Vec<String> {
        self.0.write("log", "").run(arguments).exits(0);
        self.0.read("log").lines().map(|line| line.split(' ').nth(column).unwrap().into()).collect()
    }

    fn all_cpus(&self) -> String {
        self.saw(0, "--preset none -k 1 ./probe").remove(0)
    }
}

#[test]
fn a_program_that_needs_one_cpu_is_pinned_after_its_warm_up_and_hooks_are_not() {
    let probe = Probe::new();
    let all = probe.all_cpus();
    assert_eq!(probe.saw(0, "-k 2 ./probe"), [&all, "1", "1"]);
    assert_eq!(probe.saw(0, "-k 2 -p ./probe true"), [all.as_str(); 3]);
}

#[test]
fn one_parallel_program_leaves_every_condition_unpinned() {
    let probe = Probe::new();
    let all = probe.all_cpus();
    for parallel in
        ["'./probe 2'", "-S './probe 1 | ./probe 1'", "--preset usable --process-only './probe 2'"]
    {
        assert_eq!(
            probe.saw(0, &format!("-k 2 {parallel} ./probe")).into_iter().unique().collect_vec(),
            [all.as_str()]
        );
    }
}

#[test]
fn with_no_warm_up_only_a_named_preset_pins() {
    let probe = Probe::new();
    assert_eq!(probe.saw(0, "-k 1 ./probe"), [probe.all_cpus()]);
    assert_eq!(probe.saw(0, "-k 1 --preset usable --process-only ./probe"), ["1"]);
}

#[test]
fn the_default_leaves_aslr_on_and_changes_nothing_else() {
    let probe = Probe::new();
    assert_eq!(probe.saw(1, "-k 2 --json r.json ./probe"), ["0"; 3]);
    let report = probe.0.json("r.json");
    let used = report["controls"].as_array().unwrap().iter().filter(|control| control["state"] != "off");
    assert_eq!(used.map(|control| &control["name"]).collect_vec(), ["pin"]);
}

#[test]
fn without_aslr_the_layout_varies_by_block_and_is_equal_within_one() {
    let probe = Probe::new();
    let arguments = "-w 0 -k 8 --seed 5 --enable aslr --json r.json ./probe ./probe";
    let stacks = probe.saw(2, arguments);
    let report = probe.0.json("r.json");
    let aslr =
        report["controls"].as_array().unwrap().iter().find(|control| control["name"] == "aslr").unwrap();
    let frozen = probe.saw(1, arguments).iter().all(|flag| flag == "1");
    // Some containers deny it, and then it must not be called applied.
    assert_eq!(aslr["state"], if frozen { "applied" } else { "denied" });
    if frozen {
        assert!(stacks.chunks(2).all(|block| block[0] == block[1]) && stacks.iter().unique().count() > 4);
        assert_eq!(stacks, probe.saw(2, arguments));
    }
}
