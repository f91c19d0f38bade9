//! From a command line and files to a plan, with nothing read from the disk.

use super::document::read_digests;
use super::*;
use crate::record::{Axis, Control, Order, Placement, Plan};
use clap::{Arg, Args, Command};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use std::ffi::OsString;
use std::path::Path;

/// `line` is the flags and commands. A file named `suite.toml` among `files` is the suite.
fn planned(line: &str, files: &[(&str, &str)]) -> Result<Plan, Error> {
    let parser = Command::new("test").no_binary_name(true).arg(Arg::new("given").num_args(0..));
    let matches = Settings::augment_args(parser).try_get_matches_from(shell_words::split(line).unwrap());
    let matches = matches.map_err(|error| Error(error.to_string()))?;
    let read = |path: &Path| {
        let found = files.iter().find(|(name, _)| path == Path::new(name));
        found.map(|(_, text)| text.to_string()).ok_or(Error(format!("no {}", path.display())))
    };
    let (flags, suite) = (Layer::from_flags(&matches), Path::new("suite.toml"));
    let request = match read(suite) {
        Ok(text) => read_suite(suite, &text, flags)?,
        Err(_) => {
            let given = matches.get_raw("given").into_iter().flatten();
            let commands = given.map(OsString::from).map(Source::line).collect();
            Request { layers: vec![flags], commands, ..Request::default() }
        }
    };
    resolve(request, 7, &read).map(|(plan, _)| plan)
}

fn plan(line: &str) -> Plan {
    planned(line, &[]).unwrap()
}

fn suite(line: &str, text: &str) -> Result<Plan, Error> {
    planned(line, &[("suite.toml", text)])
}

fn names(plan: &Plan) -> Vec<&str> {
    plan.conditions.iter().map(|condition| condition.name.as_str()).collect()
}

#[track_caller]
fn refused(outcome: Result<Plan, Error>, words: &str) {
    let Err(Error(message)) = outcome else { panic!("accepted, instead of: {words}") };
    assert!(message.contains(words), "no {words:?} in: {message}");
}

#[test]
fn a_grid_runs_through_the_commands_and_then_each_parameter() {
    let plan = plan("-L x 1,2 -L y a,b 'p {x}{y}' 'q {x}{y}'");
    assert_eq!(names(&plan), ["p 1a", "q 1a", "p 2a", "q 2a", "p 1b", "q 1b", "p 2b", "q 2b"]);
    assert_eq!(
        plan.groups().iter().map(|group| group.label.as_str()).join("; "),
        "x=1 y=a; x=2 y=a; x=1 y=b; x=2 y=b"
    );
}

#[test]
fn a_value_is_never_searched_for_placeholders() {
    assert_eq!(names(&plan(r"-L x '{y},a\,b' -L y 1 'p {x} {y} {z}'")), ["p {y} 1 {z}", "p a,b 1 {z}"]);
}

#[test]
fn a_scan_counts_in_exact_decimals() {
    assert_eq!(names(&plan("-P x 0.1 0.4 -D 0.1 'p {x}'")), ["p 0.1", "p 0.2", "p 0.3", "p 0.4"]);
    assert_eq!(names(&plan("-P x -1 2 -D 2 'p {x}'")), ["p -1", "p 1"]);
    refused(planned("-P x 0.5 2 p", &[]), "add -D");
    refused(planned("-P x 1 2 -D 0 p", &[]), "must be positive");
    refused(planned("-P x 2 1 p", &[]), "must not be the greater");
}

#[test]
fn a_range_of_powers_stands_for_each() {
    let expected = (8..=22).map(|exponent| format!("p 2^{exponent}")).collect_vec();
    assert_eq!(names(&plan("-L n 2^8..2^22 'p {n}'")), expected);
    assert_eq!(names(&plan("-P n 2^8 2^22 'p {n}'")), expected);
    assert_eq!(names(&suite("", "commands = 'p {n}'\nmatrix.n = '2^8..2^22'").unwrap()), expected);
    refused(planned("-L n 2^8..3^9 p", &[]), "with one base");
    refused(planned("-L n 2^9..2^8 p", &[]), "must rise");
    refused(planned("-L n 2^8..1024 p", &[]), "with one base");
    refused(planned("-L n 2^100..2^300 p", &[]), "2^128 in 2^100..2^300 is too large");
}

#[test]
fn a_grid_past_a_limit_is_refused_before_it_is_built() {
    refused(planned("-P x 1 1000000000000 p", &[]), "100000 conditions");
    refused(planned("-P a 1 999 -P b 1 999 -P c 1 999 -P d 1 999 p", &[]), "100000 conditions");
    refused(planned(&format!("-L n {} p", ["2^0..2^127"; 20_000].join(",")), &[]), "100000 conditions");
    let long = "x".repeat(1 << 20);
    refused(planned(&format!("-P a 1 99999 -L b {long} p"), &[]), "64 MiB");
    refused(planned(&format!("-P a 1 9999 --setup {long} p"), &[]), "64 MiB");
    refused(suite("", &format!("commands = {}", "[".repeat(100_000))), "suite.toml");
}

#[test]
fn the_axis_is_what_a_user_would_compare() {
    let backend = Axis::Parameter("backend".into());
    assert_eq!(plan("p q").axis, Axis::All);
    assert_eq!(plan("-L n 1,2 p q").axis, Axis::Command);
    assert_eq!(plan("-L n 1,2 -L backend a,b p q").axis, backend);
    assert_eq!(plan("-L n 1,2 -L cc gcc,clang p").axis, Axis::Parameter("cc".into()));
    assert_eq!(plan("-L n 2^1..2^4 -L workers 1,2 p").axis, Axis::None);
}

#[test]
fn commands_with_backends_of_their_own_are_different_datasets() {
    let datasets = |plan: Plan| plan.conditions.iter().map(|it| plan.dataset(it)).unique().collect_vec();
    assert_eq!(datasets(plan("-L backend a,b -L n 4 p q")), ["p n=4", "q n=4"]);
    assert_eq!(datasets(plan("-L backend a,b -L n 4 -L workers 1,2 p")), ["n=4"]);
    assert_eq!(datasets(plan("-L n 4,8 p q")), ["n=4", "n=8"]);
}

#[test]
fn flags_win_over_the_suite_and_the_suite_over_its_preset() {
    let files = [
        ("suite.toml", "commands = 'p'\npreset = 'ours.toml'\nsamples = 2\nwarmup = 2\ndisable = ['swap']"),
        ("ours.toml", "preset = 'usable'\nsamples = 3\nwarmup = 3\nseed = 3\ndisable = ['smt']"),
    ];
    let plan = planned("--samples 1 --enable smt", &files).unwrap();
    assert_eq!((plan.sampling.samples, plan.warmups, plan.seed), (1, 2, 3));
    let has = |control| plan.controls.contains(&control);
    assert_eq!([Control::Smt, Control::Swap, Control::Governor].map(has), [true, false, true]);
    assert!(planned("--preset none", &files).unwrap().controls.is_empty());
}

#[test]
fn a_flag_replaces_what_says_the_same_in_another_way() {
    let over = |line, setting| suite(line, &format!("commands = 'p {{n}}'\n{setting}")).unwrap();
    assert_eq!(over("--min-runs 4", "processes = 30").count.least, 4);
    assert_eq!(over("-k 4", "time_budget = '9s'").count.seconds, None);
    assert_eq!(over("--order interleaved", "rounds = 3").order, Order::Interleaved);
    assert!(!over("-N", "shell = 'bash'").conditions[0].through_shell);
    assert_eq!(names(&over("-L n 5", "matrix.n = [1, 2]")), ["p 5"]);
}

#[test]
fn a_file_can_switch_off_its_presets_switch_and_two_layers_can_conflict() {
    let over_preset = |setting: &str| {
        let text = format!("commands = 'p'\npreset = 'ours.toml'\n{setting}");
        planned("", &[("suite.toml", &text), ("ours.toml", "keep_going = true\ncheck_output = true")])
    };
    assert!(over_preset("").unwrap().running.keep_going);
    assert!(!over_preset("keep_going = false").unwrap().running.keep_going);
    refused(over_preset("unlike_results = true"), "cannot be used with '--check-output'");
    assert!(over_preset("unlike_results = true\ncheck_output = false").is_ok());
}

#[test]
fn a_budget_sets_the_count_and_the_margin_with_any_preset() {
    let terms = |plan: Plan| (plan.count.least, plan.count.seconds, plan.judging.margin);
    for preset in ["none", "default", "usable", "all"] {
        let with = |budget| plan(&format!("--preset {preset} --budget {budget} p"));
        assert_eq!(with("gate").controls, plan(&format!("--preset {preset} p")).controls);
        let expected = [(6, None, 0.01), (10, None, 0.01), (20, None, 0.005)];
        assert_eq!(["quick", "dev", "gate"].map(with).map(terms), expected);
    }
    assert_eq!(terms(suite("-k 30", "commands = 'p'\nbudget = 'gate'").unwrap()), (30, None, 0.005));
    let own = "commands = 'p'\nprocesses = 3\nmargin = 4";
    assert_eq!(terms(suite("--budget gate", own).unwrap()), (20, None, 0.005));
}

#[test]
fn a_preset_that_builds_on_itself_is_refused() {
    refused(planned("--preset a.toml p", &[("a.toml", "preset = 'a.toml'")]), "builds on itself");
    refused(planned("--preset usabel p", &[]), "A preset is none, default, usable, all");
}

#[test]
fn a_commands_own_keys_win_over_the_suites() {
    let text = "prepare = 'all {n}'\nenv = { A = 1, B = 'x y' }\nmatrix.n = [3]\n\
                [[commands]]\nrun = ['p', 'a {n}']\nname = 'first'\nprepare = 'own'\nenv.A = 2\ndigest = 'ab'\n\
                [[commands]]\nrun = 'q {n}'";
    let plan = suite("", text).unwrap();
    let [first, second] = &plan.conditions[..] else { panic!("{:?}", names(&plan)) };
    assert_eq!((first.name.as_str(), first.expected_digest.as_deref()), ("first", Some("ab")));
    assert_eq!(first.argv, ["p".into(), "a 3".into()]);
    assert_eq!([first, second].map(|it| it.hooks.prepare.as_deref()), [Some("own"), Some("all 3")]);
    assert_eq!([first, second].map(|it| it.env.values().join("/")), ["2/x y", "1/x y"]);
}

#[test]
fn workers_are_placed_and_placements_take_turns() {
    let text = "commands = 'p'\n[matrix]\nworkers = [2]\nplacement = ['close', 'spread']";
    let placed = suite("", text).unwrap().conditions.into_iter().map(|it| (it.workers, it.placement));
    assert!(placed.eq([Placement::Close, Placement::Spread].map(|it| (Some(2), Some(it)))));
    refused(suite("--setup true", text), "add --order interleaved");
    assert_eq!(suite("-L workers 2^1..2^2", text).unwrap().conditions[1].workers, Some(4));
    refused(suite("-L workers 0", text), "expected 1 or more");
    refused(suite("-L placement far", text), "expected close or spread");
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_line() {
    for (text, words) in [
        (
            "commands = 'p'\n\nwarmpu = 1",
            r#"line 3: unknown key "warmpu"; the nearest valid key is "warmup""#,
        ),
        ("commands = 'p'\n[matirx]", r#"line 2: unknown key "matirx"; the nearest valid key is "matrix""#),
        (
            "[[commands]]\nrun = 'p'\nnmae = 'x'",
            r#"line 3: unknown key "nmae"; the nearest valid key is "name""#,
        ),
        ("commands = 'p'\n[matrix]\nn = [1]\npreset = 'all'", "line 4: preset is for the whole suite"),
        ("[matrix]\nn = [1]\ncommands = 'p'", "line 3: commands is for the whole suite"),
        ("[[commands]]\nrun = 'p'\nbudget = 'gate'", "line 3: budget is for the whole suite"),
        ("commands = 'p'\nbudget = 'slow'", "line 2: invalid value 'slow'"),
        ("commands = 'p'\nenable = ['pin', 'trubo']", r#"line 2: there is no control "trubo""#),
        ("commands = 'p'\nkeep_going = 'yes'", "line 2: keep_going is true or false"),
        ("commands = 'p'\nruns = 1\nprocesses = 2", "line 3: processes is set twice"),
        ("commands = 'p'\nmatrix.n = []", "line 2: the parameter n has no values"),
        ("[[commands]]\nname = 'p'", "line 1: this command has no run key"),
        ("commands = 'p\nseed = 1", "line 1"),
        ("seed = 1", "has no commands"),
        ("commands = 'p {n}'\nbaseline = 'plian'\nmatrix.n = ['fast', 'plain']", r#"the nearest is "plain""#),
    ] {
        refused(suite("", text), words);
    }
    assert_eq!(names(&suite("", "commands = 'p {seed}'\nmatrix.seed = [1]").unwrap()), ["p 1"]);
}

#[test]
fn shell_operators_are_refused_without_a_shell() {
    let run = |flag: &str, line: &str| planned(&format!("{flag} {}", shell_words::quote(line)), &[]);
    for line in [
        "a | b",
        "a|b",
        "a && b",
        "a&&b",
        "a; b",
        "a;b",
        "a > f",
        "a>f",
        "a 'x'>f",
        "a 2>&1",
        "a <f",
        "a <(b)",
        "a &",
        "a&",
        "A=1 a",
        "A='x y' a",
        "a $N",
        "a -j${N}",
        "a $(b)",
        "a $((1+1))",
        "a `b`",
        "a 'x'$N",
        "a $'\\n'",
        "a $$",
        "a ~",
        "~/a",
        "a ~me/f",
        "cd d",
        "(a)",
        "! a",
        "a\nb",
        "é 'é' $N",
    ] {
        refused(run("", line), "Add -S");
        assert_eq!(run("-S", line).unwrap().conditions[0].argv, ["sh".into(), "-c".into(), line.into()]);
        assert!(!run("-N", line).unwrap().conditions[0].through_shell);
    }
    for line in [
        "a '|' b",
        "a 'x | y'",
        r"a \;",
        "a \"x > y\"",
        "a A=1",
        "a '$N'",
        r"a \$N",
        "a \"$N\"",
        "a x$",
        "a HEAD~1",
        "a h://x?y=1&z=2",
        "a {}",
        "a f(1)",
        "a \\\n b",
        "a # b | c",
        "a\n",
    ] {
        assert!(run("", line).is_ok(), "{line}");
    }
}

#[test]
fn shards_agree_on_their_seed_and_count() {
    let (first, second) = (plan("--shard 1/2 p q"), plan("--shard 2/2 p q"));
    assert_eq!((first.seed, first.count.seconds), (0, None));
    assert_eq!(Plan { shard: None, ..first }, Plan { shard: None, ..second });
    refused(planned("--shard 1/2 --precision 1 p", &[]), "must agree on their count");
    refused(planned("--shard 1/2 --setup true p", &[]), "add --rounds");
    refused(planned("--shard 3/2 p", &[]), "I from 1 to N");
}

/// Text that is often nearly right, since wholly random text never gets past the TOML parser.
fn nearly_a_suite() -> impl Strategy<Value = String> {
    let keys = "commands run name matrix matrix.n matrix.workers matrix.placement digests env preset budget \
                processes rounds order shard cpus timeout metrics fail_above baseline axis case shell enable \
                output setup ignore_failure command_name reference samples pause margin";
    let scalar = prop_oneof![
        "'[ -&(-~é€]{0,8}'",
        "'[0-9]{1,3}[-^./,=][0-9]{1,2}(\\.\\.[0-9]\\^[0-9])?'",
        "-?[0-9]{1,22}|[0-9]\\.[0-9]e[0-9]{1,3}|true|false|nan|inf|0x7f|1979-05-27|''|'p \\{n\\}'|'gate'",
    ];
    let value = scalar.prop_recursive(2, 6, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(|items| format!("[{}]", items.join(","))),
            ("run|name|env|A", inner).prop_map(|(key, value)| format!("{{ {key} = {value} }}")),
        ]
    });
    let key = prop::sample::select(keys.split_whitespace().collect_vec());
    (any::<bool>(), prop::collection::btree_map(key, value, 0..4)).prop_map(|(commands, lines)| {
        let opening = if commands && !lines.contains_key("commands") { "commands = 'p {n}'\n" } else { "" };
        opening.to_owned() + &lines.iter().map(|(key, value)| format!("{key} = {value}")).join("\n")
    })
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_file_gives_a_sound_plan_or_a_message(text in prop_oneof![4 => nearly_a_suite(), 1 => "\\PC{0,40}"]) {
        let _ = (read_digests(Path::new("d"), &text), suite_facts(Path::new("s"), &text));
        for outcome in [suite("", &text), planned("--preset p.toml p", &[("p.toml", &text)])] {
            match outcome {
                Ok(plan) => {
                    prop_assert!(!plan.conditions.is_empty() && names(&plan).iter().all_unique());
                    prop_assert!(plan.conditions.iter().all(|condition| !condition.argv.is_empty()));
                    let stored = serde_json::to_string(&plan).unwrap();
                    prop_assert_eq!(serde_json::from_str::<Plan>(&stored).unwrap(), plan);
                }
                Err(Error(message)) => prop_assert!(!message.is_empty()),
            }
        }
    }

    #[test]
    fn any_credential_is_stored_hidden_and_comes_back_whole(value in "z9[ -z|~é]{0,10}q7", other in "[ -z]{0,6}") {
        let env = shell_words::join([format!("TOKEN={value}")]);
        let words = shell_words::join(["-S", "--env", &env, "--env", "A=1", &format!("p {other}{value}"), "q"]);
        let live = planned(&words, &[]).unwrap();
        let mut stored = live.clone();
        stored.conceal_all();
        prop_assert!(stored.conditions.iter().all(|it| !format!("{it:?}").contains("z9")), "{stored:?}");
        let mut read: Plan = serde_json::from_str(&serde_json::to_string(&stored).unwrap()).unwrap();
        prop_assume!(read.reveal(&[("TOKEN".into(), value)].into()).is_ok());
        prop_assert_eq!(read.conditions, live.conditions);
    }

    #[test]
    fn any_command_and_list_give_a_plan_or_a_message(
        line in "[ap{}x '\"\\\\|;<>&=é\t]{0,12}",
        list in "[0-9^.,\\\\a{}]{0,12}",
    ) {
        let words = shell_words::join(["-L", "x", &list, "--", &line]);
        if let Ok(plan) = planned(&words, &[]) {
            prop_assert!(names(&plan).iter().all_unique());
        }
    }
}
