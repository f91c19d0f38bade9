//! Command lines, names, credentials and files that must not be lost.

use crate::campaigns::{desk, each};
use crate::desk::{Desk, Ran};
use serde_json::json;

/// `./say` logs its arguments.
fn saying() -> Desk {
    let desk = Desk::new();
    desk.script("say", "echo \"$@\" >>log");
    desk
}

/// Runs the command line that a refusal ends with.
fn follow(desk: &Desk, refusal: &Ran) -> Ran {
    desk.shell(refusal.err.lines().last().unwrap())
}

#[test]
fn what_only_a_shell_would_expand_is_refused_unless_it_is_quoted() {
    let desk = saying();
    desk.write("a.txt", "");
    for word in [
        "$N", "${N}", "$(nproc)", "`nproc`", "-j$N", "~/f", "*.txt", "?.txt", "{a,b}", "{1..3}", "a|b",
        "a&&b", "a>b",
    ] {
        let run = |flags: &str, word: &str| {
            desk.run(&format!("-k 1 {flags} {}", shell_words::quote(&format!("./say {word}"))))
        };
        run("", word).exits(2).says("without a shell").says("-N");
        assert!(!desk.path("log").exists(), "{word}");
        run("-N", word).exits(0);
        run("", &format!("'{word}'")).exits(0);
        assert_eq!(desk.read("log"), format!("{word}\n{word}\n"));
        std::fs::remove_file(desk.path("log")).unwrap();
    }
    desk.run("-k 1 './say a.*z --include=*.txt'").exits(0);
    desk.run("--setup 'touch a.o' './say *.o'").exits(2).says("-S");
    desk.run("'cd tmp'").exits(2).says("-S");
    desk.write("s.toml", "commands = './say $N'").run("suite s.toml").exits(2).says("without a shell");
}

#[test]
fn a_range_of_powers_hands_over_numbers_and_is_labelled_with_powers() {
    let desk = saying();
    let line =
        "--order grouped -k 1 -L n '2^10..2^11,2^3' --env 'N={n}' -p './say $N {n}' './say {n}' --json -";
    let report = desk.run(line).exits(0).json();
    assert_eq!(desk.read("log"), "1024 1024\n1024\n2048 2048\n2048\n2^3 2^3\n2^3\n");
    assert_eq!(each(&report["conditions"], "/name"), json!(["./say 2^10", "./say 2^11", "./say 2^3"]));
    assert_eq!(report["conditions"][0]["command"], "./say 1024");
}

#[test]
fn a_value_after_a_switch_is_not_measured_as_a_command() {
    let desk = Desk::new();
    for shell in ["bash", "/bin/sh", "'bash --norc'", "'bash -eo pipefail'", "none"] {
        desk.run(&format!("-k 1 -S {shell} 'sleep 0.01'")).exits(2).says(&format!("--shell {shell}"));
    }
    desk.run("-k 1 -Ssh true").exits(2).says("--shell sh");
    desk.run("-k 1 -S=bash true").exits(2).says("--shell bash");
    desk.run("-k 1 --shell 'bash -eo pipefail' 'sleep 0.01'").exits(0);
    desk.run("-k 1 -S 'bash -c true' 'sh -c true'").exits(0);
    desk.run("-k 1 --ignore-failure 1,2 false").exits(2).says("--ignore-failure=1,2");
}

#[test]
fn the_advice_for_whole_commands_after_two_dashes_works() {
    let desk = saying();
    for (words, names) in [
        ("'sleep 0.01' 'sleep 0.02'", json!(["sleep 0.01", "sleep 0.02"])),
        ("'./say a' b", json!(["./say a b"])),
        ("'./say a | cat'", json!(["./say a | cat"])),
        ("'A=1' ./say 'b c'", json!(["A=1 ./say 'b c'"])),
    ] {
        let refusal = desk.run(&format!("-k 1 --json - -- {words}")).exits(2);
        assert_eq!(each(&follow(&desk, &refusal).exits(0).json()["conditions"], "/name"), names);
    }
    desk.script("my program", "true").run("-k 1 -- './my program'").exits(0);
}

#[test]
fn a_misspelled_placeholder_is_refused() {
    let desk = saying();
    desk.run("-L size 1,2 './say {szie}'").exits(2).says("Write {size} for {szie}");
    desk.run("-L n 1,2 -S './say $n'").exits(2).says("Write {n} for $n");
    desk.run("-k 1 -L n 1,2 './say {print}'").exits(0);
}

#[test]
fn no_file_that_a_run_needs_is_overwritten() {
    let desk = saying();
    let suite = "commands = 'true'\nprocesses = 1";
    desk.script("old", "true").write("data", "kept").write("in/s.toml", suite).write("p.toml", "seed = 1");
    desk.write("seed.json", "{}").shell("ln -s data soft; ln data hard; ln -s new.json dangling").exits(0);
    let before = ["old", "say", "data", "in/s.toml", "p.toml"].map(|name| (name, desk.read(name)));
    for line in [
        "--json ./old ./say",
        "--output ./old ./say",
        "--export-csv say ./say",
        "--export-svg old ./say",
        "--json './old 1' './say 1'",
        "--json data './say data'",
        "--json soft './say --file=data'",
        "--export-markdown hard './say in/../data'",
        "--json data -S 'cat <data|./say'",
        "--json new.json -S './say >new.json'",
        "--json hard --input data ./say",
        "--json data --prepare 'cp data copy' ./say",
        "--json seed.json --prepare 'cp seed.json work.json' ./say",
        "--json data --revisions HEAD --build 'make -f data' ./say",
        "--output ./new/raw.jsonl --out new ./say",
        "--output ./soft './say data'",
        "--json p.toml --preset p.toml ./say",
        "--json built --setup 'cp say built' ./built",
        "--json new.json --export-csv in/../new.json ./say",
        "--json new.json --output ./dangling ./say",
        "--json soft --export-html hard ./say",
        "suite in/s.toml --export-html in/s.toml",
        "suite in/s.toml --output ./s.toml",
    ] {
        let ran = desk.run(line).exits(2);
        let causes = ["would overwrite", "to one file", "is a command", "Not a directory"];
        assert!(causes.iter().any(|cause| ran.mentions(cause)), "{line}: {}", ran.err);
        assert!(before.iter().all(|(name, text)| desk.read(name) == *text), "{line}");
        assert!(!desk.path("log").exists() && !desk.path("new.json").exists(), "{line}");
    }
    desk.run("-k 1 --json say.json --output ./out --conclude 'test -e out' './say 1' './say 2'").exits(0);
}

#[test]
fn results_are_not_overwritten_by_their_own_report() {
    let desk = desk();
    desk.bare("-k 6 --out r --export-json a.json './kernel 5'").exits(0);
    desk.shell("cp a.json b.json; ln -s a.json soft; ln r/raw.jsonl hard").exits(0);
    let before = (desk.read("a.json"), desk.files("r"));
    for line in [
        "report a.json --json ./a.json",
        "report soft --export-csv a.json",
        "compare b.json a.json --json soft",
        "report r --json hard",
    ] {
        desk.bare(line).exits(2).says("being read");
    }
    assert_eq!((desk.read("a.json"), desk.files("r")), before);
}

#[test]
fn a_mistyped_command_leaves_earlier_results_alone() {
    let desk = Desk::new();
    let exports = "-k 2 --export-json base.json --json report.json --export-csv base.csv";
    desk.run(&format!("{exports} true")).exits(0);
    let read = || ["base.json", "report.json", "base.csv"].map(|name| desk.read(name));
    let before = read();
    for commands in [
        "ture",
        "true ture",
        "--order grouped true ture",
        "-S ture",
        "--keep-going ture",
        "--setup false true",
    ] {
        desk.run(&format!("{exports} {commands}")).exits(1).says("base.json is left as it was");
        assert_eq!(read(), before, "{commands}");
    }
    desk.run(&format!("{exports} --keep-going true ture")).exits(1);
    assert_eq!(desk.json("report.json")["conditions"][1]["status"], "failed");
    desk.run("--json new.json ture").exits(1);
    assert_eq!(desk.json("new.json")["conditions"][0]["status"], "failed");
}

#[test]
fn names_hold_only_what_tells_rows_apart() {
    let desk = saying();
    let names =
        |line: &str| each(&desk.run(&format!("-k 1 --json - {line}")).exits(0).json()["conditions"], "/name");
    assert_eq!(names("--env 'A=1 B=2' ./say true"), json!(["./say", "true"]));
    assert_eq!(names("--env 'A=1 B=2' --env 'A=1 B=3' ./say ./say"), json!(["B=2 ./say", "B=3 ./say"]));
    assert_eq!(names("-L j 1,2 -L one x --env 'A={one} J={j}' ./say"), json!(["J=1 ./say", "J=2 ./say"]));
    assert_eq!(names("-L j 1,2 --env 'J={j}' './say {j}'"), json!(["./say 1", "./say 2"]));
}

#[test]
fn a_narrower_run_is_still_matched_with_a_wider_one() {
    let desk = desk();
    desk.bare("-k 6 -n k -L n 5,6 --out wide './kernel {n}'").exits(0);
    desk.bare("-k 6 -n k -L n 5 --out narrow './kernel {n}'").exits(0);
    let comparison = &desk.bare("compare wide narrow --json -").exits(0).json()["comparisons"][0];
    assert_eq!((&comparison["baseline"], &comparison["candidate"]), (&json!("k (n=5)"), &json!("k")));
}

#[test]
fn a_command_is_measured_once_for_the_parameters_that_it_uses_and_its_name_is_filled_in() {
    let desk = desk();
    let line = "-k 8 -L level 1,2,3 -L threads 4,5 './kernel {level}00' './kernel {level}{threads}' \
                --export-markdown t.md --export-html t.html --json -";
    let ran = desk.bare(line).exits(0);
    let report = ran.json();
    assert_eq!(report["conditions"].as_array().unwrap().len(), 3 + 6);
    let pairs = report["comparisons"].as_array().unwrap().iter().filter(|it| it["metric"] == "time");
    let pairs: Vec<_> =
        pairs.map(|it| ["baseline", "candidate"].map(|key| it[key].as_str().unwrap())).collect();
    assert_eq!(pairs.len(), 6);
    assert!(
        pairs.iter().all(|[baseline, candidate]| *baseline == format!("{}00", &candidate[..10])),
        "{pairs:?}"
    );
    for text in [ran.err, desk.read("t.md"), desk.read("t.html")] {
        assert!(
            text.contains("kernel 25") && !text.contains("{level}") && !text.contains("{threads}"),
            "{text}"
        );
    }
}

#[test]
fn a_command_without_the_parameter_is_still_checked_against_the_others() {
    let desk = Desk::new();
    let run = |other: &str| desk.run(&format!("-k 1 --check-output -L n 1,2 'echo 1' '{other}'"));
    run("expr {n} / {n}").exits(0);
    run("echo {n}").exits(1).says("echo 2");
}

const EXPORTS: &str = "--json out/report --export-json out/launches --export-csv out/csv --export-markdown out/md \
                       --export-html out/html --export-gobench out/go --export-bencher out/bmf";

/// That `s3cret` is neither on the screen nor in any file of the folder `out`.
#[track_caller]
fn assert_hidden(desk: &Desk, ran: Ran) {
    assert!(!ran.mentions("s3cret"), "{ran:?}");
    for (name, text) in desk.files("out") {
        assert!(!text.contains("s3cret"), "{name}: {text}");
    }
    std::fs::remove_dir_all(desk.path("out")).unwrap();
}

#[test]
fn a_credential_reaches_its_program_and_nothing_that_is_shown_or_stored() {
    let desk = desk();
    desk.script("see", "echo \"$@\" $TOKEN $db_password $DB $GH >>seen");
    desk.write("env.toml", "commands = './see'\nenv = { TOKEN = 's3cret' }");
    desk.write("own.toml", "[[commands]]\nrun = ['./see', '--password', 's3cret']");
    desk.write("matrix.toml", "commands = './see'\nenv.TOKEN = '{t}'\nmatrix.t = ['s3cret1', 's3cret2']");
    for line in [
        "--env TOKEN=s3cret ./see",
        "--env TOKEN=s3cret1 --env TOKEN=s3cret2 ./see ./see",
        r#"--env "db_password=\"it's s3cret\"" --env A=1 ./see ./see"#,
        "--env DB=postgres://me:s3cret@localhost/db ./see",
        "--env GH=s3cret0123456789abcdef ./see",
        "-S 'TOKEN=s3cret ./see'",
        "'./see https://me:s3cret@localhost/'",
        "'./see https://localhost/?q=1&api_key=s3cret'",
        "'./see -u me:s3cret'",
        "-- ./see -H 'Authorization: Bearer s3cret'",
        r#"-- ./see -d '{"password": "s3cret"}'"#,
        "--prepare './see --token=s3cret' 'sh -c :'",
        "suite env.toml",
        "suite own.toml",
        "suite matrix.toml",
    ] {
        let (subcommand, rest) = line.strip_prefix("suite").map_or(("", line), |rest| ("suite", rest));
        assert!(!desk.bare(&format!("{subcommand} --dry-run {rest}")).exits(0).mentions("s3cret"), "{line}");
        desk.write("seen", "");
        assert_hidden(&desk, desk.bare(&format!("{subcommand} -k 1 --out out {EXPORTS} {rest}")).exits(0));
        assert!(desk.read("seen").contains("s3cret"), "{line}");
    }
    assert_hidden(&desk, desk.bare("suite env.toml -k 1 --env A=1 --out out").exits(0));
}

#[test]
fn no_failure_or_refusal_repeats_a_credential() {
    let desk = desk();
    desk.script("deny", "echo \"$TOKEN was denied\" >&2; exit 1").write("s.toml", "env.TOKEN = 's3cret\n");
    for line in ["./deny", "--prepare ./deny 'sh -c :'"] {
        let ran = desk.bare(&format!("--env TOKEN=s3cret --out out {EXPORTS} {line}")).exits(1);
        assert_hidden(&desk, ran.says("<hidden:TOKEN> was denied"));
    }
    for line in
        ["'TOKEN=s3cret ./deny'", "--env 'TOKEN s3cret' ./deny", "-- TOKEN=s3cret ./deny", "suite s.toml"]
    {
        assert!(!desk.bare(line).exits(2).mentions("s3cret"), "{line}");
    }
}

#[test]
fn settings_are_not_taken_for_credentials() {
    let desk = desk();
    let env = "MAX_TOKENS=4096 KEY_TYPE=ed25519 TOKENIZERS_PARALLELISM=false TOKEN_FILE=/run/t MODE=fast";
    desk.bare(&format!("-k 1 --out out --env '{env}' './kernel 5 --key=2,2n --keys 1000 -u 1000:1000'"))
        .exits(0);
    assert!(!desk.read("out/run_config.json").contains("hidden"));
    desk.bare("resume out -k 2").exits(0);
}

#[test]
fn a_resume_asks_for_its_credentials_again() {
    let desk = desk();
    desk.script("see", "echo $TOKEN $1 >>seen");
    desk.write("s.toml", "commands = './see db://me:s3cret2@localhost'\nenv.TOKEN = 's3cret1'");
    desk.bare("suite s.toml -k 1 --out out").exits(0);
    desk.bare("resume out -k 2").exits(2).says("--env 'PASSWORD=... TOKEN=...'");
    desk.bare("resume out -k 2 --env TOKEN=s3cret1").exits(2).says("--env 'PASSWORD=...'");
    desk.bare("resume out -k 2 --env MODE=other").exits(2).says("MODE");
    let given = "--env 'PASSWORD=s3cret2 TOKEN=s3cret1'";
    desk.bare(&format!("resume out -k 2 {given} --json s.toml")).exits(2).says("the suite");
    let ran = desk.bare(&format!("resume out -k 2 {given}")).exits(0);
    assert_eq!(desk.read("seen"), "s3cret1 db://me:s3cret2@localhost\n".repeat(2));
    desk.bare("verify out").exits(0);
    assert_hidden(&desk, ran);
}

#[test]
fn a_variable_that_only_a_shell_would_expand_is_refused_unless_it_is_quoted() {
    let desk = Desk::new();
    desk.script("see", "echo \"$A\" >seen");
    let flag =
        |value: &str| desk.run(&format!("-k 1 -S --env {} ./see", shell_words::quote(&format!("A={value}"))));
    let suite =
        |env: String| desk.write("s.toml", format!("commands = './see'\n{env}")).run("suite s.toml -k 1");
    for value in ["$PWD/slow.so", "${HOME}/x", "~/x", "/lib:~/x", "`pwd`/x", "$(pwd)", "bin:$PATH"] {
        flag(value).exits(2).says("would not be expanded");
        suite(format!("env.A = '{value}'")).exits(2).says("value of A would not be expanded");
        suite(format!("env = \"A='{value}'\"")).exits(0);
        flag(&format!("'{value}'")).exits(0);
        assert_eq!(desk.read("seen").trim(), value);
    }
    flag("\"$PWD/a b\"").exits(2).says("would not be expanded");
    flag("HEAD~2,end$").exits(0);
    for value in ["$ORIGIN/../lib", "pa$$w0rd", "$2b$12$x/y"] {
        suite(format!("env.A = '{value}'")).exits(0);
        assert_eq!(desk.read("seen").trim(), value);
    }
}

#[test]
fn a_programs_source_is_not_overwritten() {
    let desk = saying();
    for (name, text) in [("old.py", "pass"), ("x.c", "int x;"), ("tool", "#!/bin/sh")] {
        desk.write(name, text).run(&format!("--json {name} ./say")).exits(2).says("overwrite a program");
        assert_eq!(desk.read(name), text);
    }
    desk.write("results", "{}").run("-k 1 --json results ./say").exits(0);
    desk.run("-k 1 --output ./x.c ./say").exits(0);
}

#[test]
fn a_range_of_plain_numbers_is_not_handed_over_as_text() {
    let desk = saying();
    for range in ["1024..4096", "1..4", "0,1..=4", "0.1..0.5", "1..9..2", "1k..4k"] {
        desk.run(&format!("-L n {range} './say {{n}}'")).exits(2).says("-P n ");
    }
    desk.run("--order grouped -k 1 -L n HEAD~2..HEAD,..,../1 './say {n}'").exits(0);
    assert_eq!(desk.read("log"), "HEAD~2..HEAD\n..\n../1\n");
}

#[test]
fn counts_and_very_short_values_are_not_credentials() {
    let desk = saying();
    for line in ["-L max_token 100,4000,128000 './say {max_token}'", "--env KEY=a --env KEY=b ./say ./say"] {
        assert!(!desk.run(&format!("-k 1 {line}")).exits(0).mentions("hidden"), "{line}");
    }
    assert!(!desk.run("-k 1 './say --password=739184'").exits(0).mentions("739184"));
}
