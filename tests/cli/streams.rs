//! What a program finds on its streams, on its terminal and in its memory, and what it leaves running.

use crate::desk::Desk;
use itertools::Itertools;

fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn output_is_discarded_in_a_way_that_grep_does_not_cut_short() {
    let desk = Desk::new();
    desk.write("corpus", "the line\n".repeat(200_000));
    // The shell's own count of the bytes read includes those of the children that it has waited for.
    desk.script("search", "grep the corpus; sed -n 's/^rchar: //p' /proc/$$/io >read");
    desk.run("-k 1 ./search").exits(0);
    assert!(desk.read("read").trim().parse::<u32>().unwrap() > 1_800_000);
    for (flag, sink) in [("", "/dev/zero\n"), ("--output null", "/dev/null\n")] {
        desk.script("sink", "echo $(readlink /proc/$$/fd/1) >where")
            .run(&format!("-k 1 {flag} ./sink"))
            .exits(0);
        assert_eq!(desk.read("where"), sink);
    }
}

/// Logs much to standard error, notes where that and its output go, and fails from the launch named.
const CHATTY: &str = r#"seq 300000 >&2; echo $(readlink /proc/$$/fd/1 /proc/$$/fd/2) >>log
case $HYPERFINE_ITERATION in $1) echo the cause >&2; exit 1;; esac"#;

#[test]
fn much_standard_error_goes_where_standard_output_does() {
    let desk = Desk::new();
    desk.script("chatty", CHATTY).run("-k 3 './chatty never'").exits(0);
    assert_eq!(desk.read("log").lines().skip(1).collect_vec(), ["/dev/zero /dev/zero"; 3]);
}

#[test]
fn a_chatty_program_s_failure_still_shows_its_errors() {
    for launch in ["warmup-0", "2"] {
        Desk::new()
            .script("chatty", CHATTY)
            .run(&format!("-k 5 './chatty {launch}'"))
            .exits(1)
            .says("the cause");
    }
    let hangs = "seq 300000 >&2; [ $HYPERFINE_ITERATION != 1 ] || { echo the cause >&2; exec sleep 600; }";
    Desk::new().script("hangs", hangs).run("-k 5 --timeout 2s ./hangs").exits(1).says("the cause");
    let once = "seq 300000 >&2; [ $HYPERFINE_ITERATION != 1 ] || [ -e failed ] || { : >failed; exit 1; }";
    Desk::new().script("once", once).run("-k 5 ./once").exits(1).says("--show-output");
}

#[test]
fn a_daemon_that_the_warm_up_detached_lives_until_the_campaign_ends() {
    let desk = Desk::new();
    // It writes more than a pipe holds to the streams that it inherited, and says how it was ended.
    desk.script("daemon", "trap 'echo politely >ended; exit' TERM; echo $$ >>daemons; seq 500000 >&2; : >ready; while :; do sleep 0.02; done");
    desk.script(
        "client",
        "[ -e daemons ] || { setsid ./daemon & sleep 600 & echo $! >stray; until [ -s daemons ]; do sleep 0.01; done; exit; }
         until [ -e ready ]; do sleep 0.01; done
         kill -0 $(cat daemons) && ! grep -qs '^State:.[SR]' /proc/$(cat stray)/status",
    );
    desk.run("-w 2 -k 3 --timeout 60s ./client").exits(0).says("daemon");
    assert_eq!((desk.read("daemons").lines().count(), desk.read("ended").trim()), (1, "politely"));
    assert!(!is_alive(&desk.read("daemons")) && !is_alive(&desk.read("stray")));
}

#[test]
fn in_grouped_order_a_daemon_serves_only_its_own_condition() {
    let desk = Desk::new();
    desk.script("daemon", "echo $1 >version; echo $$ >pid; exec sleep 600");
    desk.script(
        "client",
        "[ -s pid ] && kill -0 $(cat pid) || { rm -f pid; setsid ./daemon $1 & until [ -s pid ]; do sleep 0.01; done; }
         cat version >>log",
    );
    desk.run("--order grouped -k 2 -L v old,new './client {v}'").exits(0);
    assert_eq!(desk.read("log").lines().join(" "), "old old old new new new");
}

#[test]
fn what_a_measured_launch_detaches_is_ended() {
    let desk = Desk::new();
    desk.script("leak", "[ $HYPERFINE_ITERATION = warmup-0 ] && exit; [ -e pid ] && [ -d /proc/$(cat pid) ] && exit 9\nsetsid sleep 600 & echo $! >pid");
    desk.run("-k 3 ./leak").exits(0).says("left processes running");
    assert!(!is_alive(&desk.read("pid")));
}

#[test]
fn an_interactive_shell_is_measured_from_a_terminal() {
    let desk = Desk::new();
    let on_terminal = |arguments: &str| {
        let spawn = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        desk.shell(&format!("python3 -c '{spawn}' benchdrive {arguments}")).exits(0)
    };
    on_terminal("-k 3 --json r.json 'bash --norc -i -c exit'");
    assert_eq!(desk.json("r.json")["conditions"][0]["processes"], 3);
    // Any other program keeps the terminal that it would have from the shell.
    on_terminal("-k 2 -S 'echo >/dev/tty'");
}

#[test]
fn no_executable_is_dropped_from_the_page_cache() {
    let desk = Desk::new();
    // It notes how many bytes the driver, its launcher's keeper's parent, has read from the disk.
    let body = r#"parent() { cut -d' ' -f4 /proc/$1/stat; }
        sed -n 's/^read_bytes: //p' /proc/$(parent $(parent $PPID))/io >>read; sleep 0.05"#;
    let report = desk.script("a", body).script("b", body).run("-k 8 --json - ./a ./b").exits(0).json();
    assert!(desk.read("read").lines().skip(4).all_equal(), "{}", desk.read("read"));
    let reload = report["controls"].as_array().unwrap().iter().find(|it| it["name"] == "reload").unwrap();
    assert_eq!(reload["state"], "off");
    desk.run("-k 1 --disable reload ./a ./b").exits(0);
}

#[test]
fn the_time_budget_holds_after_a_fast_warm_up() {
    let desk = Desk::new();
    desk.script("slows", "[ $HYPERFINE_ITERATION = warmup-0 ] || sleep 0.05");
    let report = desk.run("--time-budget 1s --json - ./slows").exits(0).json();
    assert!(report["conditions"][0]["processes"].as_u64().unwrap() <= 20, "{report}");
}
