//! Hooks, parameters and the order of launches. Each program appends to a log.

use crate::desk::Desk;
use itertools::Itertools;

fn log_of(arguments: &str) -> String {
    let desk = Desk::new();
    desk.script("say", "echo \"$@\" >>log").run(arguments).exits(0);
    desk.read("log").lines().join(" ")
}

#[test]
fn setup_makes_the_order_grouped() {
    let hooks = "-s './say s' -p './say p' -C './say C' -c './say c'";
    assert_eq!(
        log_of(&format!("-w 1 -k 2 {hooks} './say a' './say b'")),
        "s p a C p a C p a C c s p b C p b C p b C c"
    );
}

#[test]
fn hooks_can_be_given_once_per_command() {
    assert_eq!(log_of("--order grouped -k 1 -p './say 1' -p './say 2' './say a' './say b'"), "1 a 2 b");
    Desk::new().run("-p true -p true true true true").exits(2).says("--prepare");
}

#[test]
fn blocks_are_balanced_and_follow_the_seed() {
    let order = |seed| log_of(&format!("-w 0 -k 30 --seed {seed} './say a' './say b' './say c'"));
    let log = order(1);
    let blocks = log.split(' ').collect_vec();
    assert!(blocks.chunks(3).all(|block| block.iter().all_unique()));
    assert_eq!(blocks.iter().step_by(3).counts().into_values().collect_vec(), [10, 10, 10]);
    assert!(log == order(1) && log != order(2));
}

#[test]
fn rounds_repeat_each_setup_and_pair_the_results() {
    let desk = Desk::new();
    desk.script("say", "echo $1 >>log");
    let report =
        desk.run("-w 0 -k 2 --rounds 6 -L v a,b -s './say S{v}' './say {v}' --json -").exits(0).json();
    let log = desk.read("log");
    let groups = log.lines().collect_vec().chunks(3).map(|group| group.join(" ")).collect_vec();
    assert_eq!(
        groups.iter().sorted().dedup_with_count().collect_vec(),
        [(6, &"Sa a a".into()), (6, &"Sb b b".into())]
    );
    assert!(report["comparisons"][0]["low"].is_number() && report["comparisons"][0]["paired"] == true);
}

#[test]
fn no_warm_up_means_no_extra_launch() {
    assert_eq!(log_of("-w 0 -k 3 './say x'"), "x x x");
    assert_eq!(log_of("-k 1 './say x'"), "x");
    assert_eq!(log_of("-k 2 './say x'"), "x x x");
    assert_eq!(log_of("-w 0 -m 1 -M 4 './say x'"), "x x x x");
}

#[test]
fn parameters_have_exact_decimals_and_reach_variables_and_hooks() {
    assert_eq!(log_of("--order grouped -k 1 -P d 0.1 0.3 -D 0.1 './say {d}'"), "0.1 0.2 0.3");
    assert_eq!(log_of("--order grouped -k 1 -L n 2^1..2^3 './say {n}'"), "2 4 8");
    assert_eq!(log_of("-S -k 1 -L v x --env 'A={v} B=\"y z\"' -p './say $A' './say $B'"), "x y z");
}

#[test]
fn each_launch_knows_its_iteration() {
    assert_eq!(log_of("-S -w 1 -k 2 './say $HYPERFINE_ITERATION'"), "warmup-0 0 1");
}

#[test]
fn a_failed_conclude_hook_is_named_and_costs_neither_the_launch_nor_the_cleanup() {
    let desk = Desk::new();
    let ran =
        desk.run("-w 0 --conclude false --cleanup 'touch done' --json - true").exits(1).says("--conclude");
    assert!(ran.json()["conditions"][0]["processes"] == 1 && desk.path("done").exists());
}

#[test]
fn a_failed_setup_launches_nothing_and_still_cleans_up() {
    let desk = Desk::new();
    desk.run("-s 'echo no disk >&2; false' -c 'touch done' 'touch ran'")
        .exits(1)
        .says("--setup")
        .says("no disk");
    assert!(desk.path("done").exists() && !desk.path("ran").exists());
}

#[test]
fn a_server_started_by_a_hook_lives_until_its_cleanup() {
    let hooks = "-s 'sleep 60 & echo $! >pid' -c 'kill $(cat pid)'";
    Desk::new().run(&format!("-S -k 5 {hooks} 'grep -q \"^State:.[SRD]\" /proc/$(cat pid)/status'")).exits(0);
}

#[test]
fn work_done_only_by_the_warm_up_is_in_the_headline() {
    let desk = Desk::new();
    desk.script("make", "[ -e built ] || { sleep 2; : >built; }");
    desk.run("-k 10 ./make").exits(0).says("The warm-up took").says("--prepare");
}

#[test]
fn commands_that_spoil_each_other_get_no_verdict() {
    let desk = Desk::new();
    desk.script(
        "build",
        "if [ \"$(cat cache)\" = $1 ]; then t=0.01; else t=0.2; fi; echo $1 >cache; echo $t >&$BENCHDRIVE_FD",
    );
    let ran = desk.run("-k 40 --seed 1 --json - './build a' './build b'").exits(0).says("--order grouped");
    assert_eq!(ran.json()["comparisons"][0]["verdict"], "inconclusive");
}
