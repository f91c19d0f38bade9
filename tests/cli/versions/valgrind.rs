//! `--valgrind` counts each instruction of a tree of processes once.

use crate::desk::{Desk, Ran};

/// It does some twelve million instructions of work, and then what its arguments say.
const WORK: &str = r#"#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <signal.h>
#include <unistd.h>
int main(int count, char **words) {
    for (volatile long step = 0; step < 2000000; step++) {}
    char *then = count > 1 ? words[1] : "";
    for (int child = 0; child < 4 && !strcmp(then, "fork"); child++) {
        if (!fork()) _exit(0);
        wait(0);
    }
    if (!strcmp(then, "exec")) execv(words[2], words + 2);
    if (!strcmp(then, "system")) return system(words[2]);
    if (!strcmp(then, "raw-fork") && syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) wait(0);
    if (!strcmp(then, "raw-exec")) syscall(SYS_execve, words[2], words + 2, __environ);
    return 0;
}
"#;

fn with_work() -> Option<Desk> {
    which::which("valgrind").inspect_err(|_| eprintln!("skipped: it needs Valgrind")).ok()?;
    let desk = Desk::new();
    desk.write("work.c", WORK).shell("cc -O1 work.c -o work").exits(0);
    Some(desk)
}

fn count(desk: &Desk, command: &str) -> Ran {
    desk.run(&format!("--valgrind -w 0 -k 1 --json - \"{command}\""))
}

#[test]
fn forks_and_execs_neither_repeat_nor_lose_a_count() {
    let Some(desk) = with_work() else { return };
    let instructions = |command| {
        let report = count(&desk, command).exits(0).json();
        report["conditions"][0]["metrics"]["instructions"]["median"].as_f64().unwrap()
    };
    let once = instructions("./work");
    for (command, times) in [
        ("./work fork", 1.0),
        ("./work exec /bin/true", 1.0),
        ("./work exec ./work exec ./work fork", 3.0),
        ("./work system './work | ./work fork'", 3.0),
    ] {
        let found = instructions(command) / once;
        assert!((found - times).abs() < 0.1, "{command}: {found}");
    }
}

#[test]
fn a_fork_or_an_exec_that_valgrind_cannot_see_is_refused() {
    let Some(desk) = with_work() else { return };
    count(&desk, "./work raw-fork").exits(1).says("starts a process without the C library");
    count(&desk, "./work raw-exec /bin/true").exits(1).says("executes another program without the C library");
}
