//! Whatever a command line names is watched for change, during a run and across a resume.

use crate::campaigns::desk;
use crate::desk::Desk;

/// It reports the time in `data`. In the launch that a file `swap-N` names, it stands in for someone
/// in another terminal, and runs that file.
const PROGRAM: &str = r#"read time <data; echo $time >&$BENCHDRIVE_FD
if [ -e swap-$HYPERFINE_ITERATION ]; then . ./swap-$HYPERFINE_ITERATION; fi"#;

/// Command lines, each with a file that it names.
const NAMING: [(&str, &str); 12] = [
    ("./p", "p"),
    ("p", "bin/p"),
    ("'sh p'", "p"),
    ("'env p'", "bin/p"),
    ("'./p --file=data'", "data"),
    ("--input data ./p", "data"),
    ("-S './p|cat'", "p"),
    ("-S './p <data'", "data"),
    ("-S './p d*a'", "data"),
    ("--env NAME=data -S './p \"$NAME\"'", "data"),
    ("-S '(cd bin && : ./p); ./p'", "bin/p"),
    ("\"sh -c './p | cat'\"", "p"),
];

fn with_program() -> Desk {
    let desk = desk();
    desk.script("p", PROGRAM).script("bin/p", PROGRAM).write("data", "1\n");
    for tool in ["cat", "cp", "env", "mv", "rm", "touch"] {
        std::os::unix::fs::symlink(which::which(tool).unwrap(), desk.path("bin").join(tool)).unwrap();
    }
    desk
}

fn replace(file: &str) -> String {
    format!("cp {file} next; echo >>next; mv next {file}")
}

#[test]
fn a_change_during_the_run_stops_it_before_the_launch_is_kept() {
    for (command, file) in NAMING {
        for hooks in ["", "--prepare :", "--setup :", "-w 0 --conclude :"] {
            let desk = with_program();
            desk.write("swap-3", replace(file));
            let ran = desk.bare(&format!("-k 6 {hooks} {command} --out out"));
            ran.exits(2).says(&format!("./{file} changed while it was being measured"));
            assert_eq!(desk.measured("out").len(), 3, "{hooks} {command}");
        }
    }
}

#[test]
fn a_change_between_sessions_is_refused_and_a_touch_is_not() {
    for (command, file) in NAMING {
        for hooks in ["", "--prepare :"] {
            let desk = with_program();
            desk.bare(&format!("-k 2 {hooks} {command} --out out")).exits(0);
            desk.shell(&format!("cp -p {file} kept; {}", replace(file))).exits(0);
            desk.bare("resume out -k 4").exits(2).says(&format!("./{file} has changed"));
            desk.shell(&format!("mv kept {file}")).exits(0);
            desk.bare("resume out -k 4").exits(0);
        }
    }
}

#[test]
fn a_write_that_keeps_the_size_and_the_date_is_noticed_in_a_large_file() {
    let desk = with_program();
    desk.write("large", vec![b'1'; 1 << 20])
        .write("swap-2", "touch -r large date; echo 1<>large; touch -r date large");
    desk.bare("-k 6 './p large'").exits(2).says("./large changed while");
}

#[test]
fn an_executable_that_is_replaced_during_its_first_measured_launch_is_noticed() {
    with_program().write("swap-0", replace("p")).bare("-w 0 -k 6 ./p").exits(2).says("./p changed while");
}

#[test]
fn a_file_that_is_only_touched_is_the_same_version() {
    with_program().write("swap-2", "touch p data").bare("-k 6 './p data'").exits(0);
}

#[test]
fn outputs_are_not_versions() {
    for command in [
        "'cp p copy'",
        "-w 0 'cp p copy' 'cat copy'",
        "-S 'echo $$ >>log; cat log'",
        "--prepare 'echo $$ >data' --input data ./p",
        "--prepare 'rm -f copy' 'cp p copy'",
        "--conclude 'echo $$ >data' './p data'",
        "--setup 'echo $$ >data' --cleanup 'rm data' './p data'",
        "--prepare 'cp p copy' --conclude 'rm copy' ./copy",
        "--order interleaved -L v 1,2 --prepare 'cp p copy; echo : {v} >>copy' ./copy",
        "-L v 1,2 --setup 'cp p copy; echo : {v} >>copy' ./copy",
        "'cat /proc/uptime'",
    ] {
        let desk = with_program();
        desk.write("log", "").copy("p", "copy");
        desk.bare(&format!("-k 6 {command} --out out")).exits(0);
        desk.bare("resume out -k 9").exits(0);
    }
}

#[test]
fn a_program_that_a_hook_built_is_watched_from_then_on() {
    for (hooks, changed) in [
        ("--setup 'cp p built'", "built"),
        ("--prepare 'test -e built || cp p built'", "built"),
        ("--prepare 'cp p built'", "p"),
    ] {
        let desk = with_program();
        desk.write("swap-3", replace(changed));
        desk.bare(&format!("-k 6 {hooks} ./built")).exits(2).says(&format!("./{changed} changed while"));
    }
}

#[test]
fn a_hook_must_build_the_same_again_in_a_later_round_or_session() {
    let desk = with_program();
    desk.script("build", "cp p built").write("swap-3", replace("p"));
    let different = "built a different executable or input than the earlier launches had: ./built";
    desk.bare("-k 1 --rounds 6 --setup ./build ./built").exits(2).says(different);
    desk.bare("-k 2 --prepare ./build 'sh built' --out out").exits(0);
    desk.shell(&replace("p")).exits(0);
    desk.bare("resume out -k 3").exits(2).says(different);
    // A build that never repeats itself cannot be held to that.
    desk.bare("-k 1 --rounds 3 --setup './build; echo : $$ >>built' ./built").exits(0);
}

#[test]
fn a_large_file_is_hashed_only_for_evidence_that_is_kept() {
    let desk = with_program();
    // Reading this file would take hours.
    std::fs::File::create(desk.path("huge")).unwrap().set_len(1 << 42).unwrap();
    desk.shell("timeout -s KILL 60 benchdrive -k 2 './p huge'").exits(0);

    desk.write("large", vec![0; 1 << 20]).write("swap-2", "exit 9");
    desk.bare("-k 4 './p large'").exits(1).says("benchdrive resume");
    let resume = "rm -f swap-2; PATH=$PWD/bin benchdrive resume tmp/benchdrive-*";
    desk.shell(&format!("touch large; {resume}")).exits(0);
    desk.shell(&format!("echo >>large; {resume} -k 6")).exits(2).says("./large has changed");
}

#[test]
fn shards_of_two_versions_are_not_merged() {
    let desk = with_program();
    desk.bare("-k 4 --seed 1 --shard 1/2 -S './p | cat' --out one").exits(0);
    desk.shell(&replace("p")).exits(0);
    desk.bare("-k 4 --seed 1 --shard 2/2 -S './p | cat' --out two").exits(0);
    desk.bare("merge one two --out all").exits(2).says("differ: ./p");
}

#[test]
fn interleaved_setups_that_build_one_file_differently_are_refused() {
    let desk = with_program();
    let run =
        |setup| desk.bare(&format!("-k 2 --order interleaved -L v 1,2 --setup '{setup}' './built {{v}}'"));
    run("cp p built; echo : {v} >>built").exits(2).says("overwrote ./built");
    run("cp p built; : {v}").exits(0);
}

#[test]
fn a_file_that_a_hook_only_reads_is_watched() {
    for hook in ["--prepare", "--setup", "--conclude"] {
        let desk = with_program();
        let line = format!("{hook} 'cp original data' ./p");
        desk.write("original", "1\n").bare(&format!("-k 2 {line} --out out")).exits(0);
        desk.bare("resume out -k 3").exits(0);
        desk.write("original", "5\n").bare("resume out -k 4").exits(2).says("./original has changed");
        desk.write("swap-3", "echo 7 >original");
        desk.bare(&format!("-k 6 {line}")).exits(2).says("./original changed while");
    }
}
