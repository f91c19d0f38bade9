//! Every launch reads all of its input, whatever kind of file that is.

use crate::desk::Desk;

/// Runs a script in which `$count` is the arguments of three launches that each count their lines.
fn counts(script: &str) -> String {
    let desk = Desk::new();
    desk.script("count", "wc -l >>log").write("five", "1\n2\n3\n4\n5\n");
    let count = "benchdrive() { timeout 60 benchdrive \"$@\"; }; count='-w 1 -k 2 ./count'";
    desk.shell(&format!("{count}\n{script}")).exits(0);
    assert_eq!(desk.shell("ls tmp").out, "");
    desk.read("log").replace('\n', " ")
}

#[test]
fn a_pipe_is_read_in_full_by_every_launch() {
    for script in [
        "benchdrive $count --input <(seq 5)",
        "benchdrive $count --input /dev/stdin <five",
        "seq 5 | benchdrive $count --input /dev/stdin",
        "(seq 2; sleep 0.2; seq 3) | benchdrive $count --input /dev/fd/0",
        "benchdrive $count --input /dev/stdin <<<\"$(seq 5)\"",
        "exec 9<five; rm five; benchdrive $count --input /dev/fd/9",
        "mkfifo fifo; (sleep 0.2; seq 5 >fifo) & benchdrive $count --input fifo",
        "mkfifo fifo; seq 5 >fifo & benchdrive $count --prepare true --input fifo",
        "mkfifo fifo; benchdrive $count --prepare 'seq 5 >fifo &' --input fifo",
    ] {
        assert_eq!(counts(script), "5 5 5 ", "{script}");
    }
    assert_eq!(counts("benchdrive $count ./count --input <(seq 100000)"), "100000 ".repeat(6));
    assert_eq!(counts("benchdrive $count --input /dev/stdin </dev/null"), "0 0 0 ");
}

#[test]
fn a_resume_needs_the_same_piped_content_again() {
    let desk = Desk::new();
    desk.shell("seq 5 | benchdrive -k 2 --input /dev/stdin --out out cat").exits(0);
    desk.shell("seq 6 | benchdrive resume out -k 3").exits(2).says("/dev/stdin has changed");
    desk.run("resume out -k 3").exits(2).says("/dev/stdin has changed");
    desk.shell("seq 5 | benchdrive resume out -k 3").exits(0);
    desk.shell("benchdrive -k 2 --input <(seq 5) --out gone cat").exits(0);
    desk.run("resume gone -k 3").exits(2).says("cannot read --input /dev/fd/");
}

#[test]
fn a_pipe_that_a_command_names_is_refused() {
    for command in ["-- cat <(seq 5)", "'grep --file='<(seq 5)", "-S 'wc -l <'<(seq 5)"] {
        let ran = Desk::new().shell(&format!("benchdrive -k 2 {command}"));
        ran.exits(2).says("only its first launch could read").says("--input");
    }
    // This pipe is made anew for each launch, and the other one is written to.
    Desk::new().run("-k 2 --shell bash 'cat <(seq 5)'").exits(0);
    Desk::new().shell("benchdrive -k 2 -- tee >(cat)").exits(0);
}

#[test]
fn as_root_reads_an_input_that_only_root_can() {
    if !nix::unistd::geteuid().is_root() {
        return eprintln!("skipped: it needs root");
    }
    let desk = Desk::new();
    desk.write("private/data", "secret\n").shell("chmod 777 . tmp; chmod 700 private").exits(0);
    let sudo =
        "SUDO_UID=65534 SUDO_GID=65534 benchdrive --preset none -k 2 --input private/data 'grep secret'";
    desk.shell(&format!("{sudo} --as-root")).exits(0);
    desk.shell(sudo).exits(2).says("Permission denied");
}
