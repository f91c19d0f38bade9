//! The three libraries behave alike.

use crate::program::{Language, Language::*, Program, assert_refused, mutate, path, read};
use serde_json::{Value, json};
use std::{fs, sync::LazyLock};

fn example(language: Language) -> String {
    read(match language {
        Rust => "rust/examples/example.rs",
        C | Cpp => "c/example.c",
        Python => "python/example.py",
    })
}

static EXAMPLES: LazyLock<[Program; 4]> =
    LazyLock::new(|| [Rust, C, Cpp, Python].map(|language| Program::build(language, &example(language))));

/// Cases that test a library's edges, the same in each language. `sum` is the example's, moved.
static EDGES: LazyLock<[Program; 3]> = LazyLock::new(|| {
    [(Rust, "rs"), (C, "c"), (Python, "py")].map(|(language, extension)| {
        Program::build(language, &read(&format!("programs/tests/edges/edges.{extension}")))
    })
});

/// Times become one value, and `1` equals `1.0`.
fn shape(value: &Value) -> Value {
    match value {
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => items.iter().map(shape).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| {
                (key, if key == "nanoseconds" { json!(value.is_u64()) } else { shape(value) })
            })
            .collect(),
        other => other.clone(),
    }
}

#[test]
fn each_library_follows_each_transcript() {
    let files: Vec<_> =
        fs::read_dir(path("transcripts")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    for file in files {
        let text = fs::read_to_string(&file).unwrap();
        let side = |mark| text.lines().filter_map(move |line| line.strip_prefix(mark));
        let orders: String = side("> ").flat_map(|order| [order, "\n"]).collect();
        let wanted: Value = side("< ").map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        for program in &*EXAMPLES {
            assert_eq!(shape(&program.answers("", &orders).into()), shape(&wanted), "{}", file.display());
        }
    }
}

#[test]
fn bad_orders_end_a_kernel_without_an_end_mark() {
    for program in &*EXAMPLES {
        let refused = |orders: &str, cause| {
            let output = program.order("", orders);
            assert_refused(&output, cause);
            assert!(!String::from_utf8_lossy(&output.stdout).contains("\"end\""));
        };
        refused("", "stopped before \"end\"");
        refused("case sum\nrun 1 0", "stopped before \"end\"");
        refused("run 1 0\nend\n", "a case is chosen first");
        refused("case product\nend\n", "choose from sum, count, close, broken");
        for order in ["", "case sum", "run 1", "run 1 2", "run -1 0", "floor", "floor 1 0", "canary x"] {
            refused(&format!("case sum\n{order}\nend\n"), "unknown order");
        }
        assert_eq!(program.answers("", "end\n")[1], json!({"end": true}));
    }
}

#[test]
fn alone_a_kernel_summarises_each_case_and_fails_with_a_broken_one() {
    for program in &*EXAMPLES {
        let output = program.alone("");
        let text = String::from_utf8(output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(1));
        for part in
            ["per value, verified\n  digest: 649af4d21254f7b4", "broken: FAILED: value 0", "unreplicated"]
        {
            assert!(text.contains(part), "{part:?} is not in {text}");
        }
    }
}

/// The least of many short batches, which a busy machine does not lift.
fn nanoseconds(program: &Program, verb: &str) -> f64 {
    let answers = program.answers("", &format!("case sum\n{}end\n", format!("{verb} 2000\n").repeat(30)));
    answers.iter().filter_map(|answer| answer["nanoseconds"].as_u64()).min().unwrap() as f64 / 2000.0
}

/// 64 multiplications take longer than this on any processor.
const LEAST_CANARY_NANOSECONDS: f64 = 5.0;

#[test]
fn the_canary_survives_the_optimiser() {
    for program in &*EXAMPLES {
        let (floor, canary) = (nanoseconds(program, "floor"), nanoseconds(program, "canary"));
        assert!(canary > LEAST_CANARY_NANOSECONDS.max(5.0 * floor), "canary {canary}, floor {floor}");
    }
}

#[test]
fn the_canary_vanishes_with_the_sink() {
    let sinks =
        [(Rust, "black_box(body(state))", "body(state)"), (C, "BD_KEEP(&bd_output_)", "(void)bd_output_")];
    for (language, sink, hole) in sinks {
        let program = Program::build_with(language, &example(language), |text| text.replace(sink, hole));
        let canary = nanoseconds(&program, "canary");
        assert!(canary < LEAST_CANARY_NANOSECONDS, "{language:?}: {canary}");
    }
}

#[test]
fn adding_and_reordering_cases_changes_no_digest() {
    let digest = &EXAMPLES[0].describe("", "sum")["digest"];
    for program in &*EDGES {
        assert_eq!(&program.describe("", "sum")["digest"], digest);
    }
}

#[test]
fn the_name_seeds_the_input() {
    let renamed = Program::build(Python, &mutate(&example(Python), "\"sum\"", "\"sun\""));
    assert_ne!(renamed.describe("", "sun")["digest"], EXAMPLES[0].describe("", "sum")["digest"]);
}

#[test]
fn a_wrong_floating_point_result_is_not_close() {
    for program in &*EDGES {
        for case in ["far", "nan", "infinite"] {
            assert_eq!(program.describe("", case)["verified"], false, "{case}");
        }
    }
}

#[test]
fn a_case_measures_once_and_last() {
    for program in &*EDGES {
        assert_refused(&program.order("", "case idle\nend\n"), "measured nothing");
        assert_refused(&program.order("", "case late\nend\n"), "measure once, last");
    }
}

#[test]
fn children_neither_see_nor_disturb_the_pipe() {
    for program in &*EDGES {
        let answers = program.answers("", "case parent\nrun 2 1\nrun 1 0\nend\n");
        assert_eq!((answers.len(), &answers[1]["verified"]), (5, &json!(true)));
    }
}
