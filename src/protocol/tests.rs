use super::*;
use crate::record::KernelRun;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn read_all(text: &str) -> Result<Option<KernelRun>, Violation> {
    let mut reader = Reader::default();
    text.lines().try_for_each(|line| reader.read(line.as_bytes()).map(drop))?;
    reader.finish()
}

#[track_caller]
fn refuses(text: &str, reason: &str) {
    let message = read_all(text).unwrap_err().to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn lines_add_up_and_warm_ups_stay_apart() {
    let text = ".5\r\n\n{\"samples_seconds\":[9],\"warmup\":true}\n{\"samples_seconds\":[1,2],\"other\":0}";
    let run = read_all(text).unwrap().unwrap();
    assert_eq!((run.samples_seconds, run.warmup_seconds), (vec![0.5, 1.0, 2.0], vec![9.0]));
    assert_eq!(read_all("\n"), Ok(None));
}

#[test]
fn each_broken_rule_is_named() {
    refuses("1\n0,5", "line 2");
    refuses("1e999", "finite");
    refuses(r#"{"hello":2}"#, "version 2");
    refuses("1\n{\"hello\":1}", "must come first");
    refuses(r#"{"hello":1,"cases":["a","a"]}"#, "twice");
    refuses(r#"{"hello":1,"cases":["a\nend"]}"#, "control characters");
    refuses("{\"end\":true}\n1", "follows the end mark");
    refuses("{\"digest\":\"a\"}\n{\"digest\":\"b\"}", "differs");
    refuses("{\"method\":\"a\"}\n{\"method\":\"b\"}", "one thing");
    refuses(r#"{"work":{"amount":0,"unit":"key"}}"#, "positive");
    refuses(&format!("{{\"work\":{}", "[".repeat(1_000_000)), "line 1");
}

#[test]
fn the_driver_speaks_its_side_of_each_transcript() {
    let transcripts = [
        include_str!("../../kernels/transcripts/sum.txt"),
        include_str!("../../kernels/transcripts/count.txt"),
        include_str!("../../kernels/transcripts/close.txt"),
    ];
    for transcript in transcripts {
        let (mut reader, mut lines) = (Reader::default(), transcript.lines().map(|line| &line[2..]));
        let greeting = reader.read(lines.next().unwrap().as_bytes());
        assert!(matches!(greeting, Ok(Some(Message::Hello { orders: true, .. }))));
        while let (Some(sent), Some(answer)) = (lines.next(), lines.next()) {
            let orders = match reader.read(answer.as_bytes()).unwrap().unwrap() {
                Message::Record => vec![Order::Case(reader.case.as_deref().unwrap())],
                Message::End => vec![Order::End],
                Message::Batch(Batch { iterations, .. }) => {
                    let run = |untimed_call| Order::Run { iterations, untimed_call };
                    vec![run(false), run(true), Order::Floor(iterations), Order::Canary(iterations)]
                }
                Message::Hello { .. } => vec![],
            };
            assert!(orders.iter().any(|order| order.to_string() == sent), "{sent}: {answer}");
        }
        assert!(reader.finish().unwrap().is_some());
    }
    let broken =
        include_str!("../../kernels/transcripts/broken.txt").lines().filter_map(|it| it.strip_prefix("< "));
    refuses(&broken.collect::<Vec<_>>().join("\n"), "value 0 is 5, not 6");
}

fn piece() -> impl Strategy<Value = String> {
    let keys = "hello|cases|end|case|samples_seconds|sample_count|seconds|warmup|digest|work|parameters|metrics|iterations|nanoseconds";
    let values = r#"0|1|-1|1e308|1e-320|true|null|"a"|""|\[\]|\[1,2\]|\[0\]|\["a"\]|\{\}|\{"a":\{"unit":"x","samples":\[1\]\}\}"#;
    let field = format!("\"({keys})\":({values})");
    prop_oneof![
        proptest::string::string_regex(&format!("\\{{{field}(,{field}){{0,3}}\\}}")).unwrap(),
        ".{0,12}",
        "[-0-9.e]{1,6}"
    ]
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn lines_do_not_depend_on_how_the_stream_is_cut(stream in "[a\n]{0,40}", size in 1..9_usize) {
        let (mut lines, mut found) = (Lines::default(), Vec::new());
        for chunk in stream.as_bytes().chunks(size) {
            lines.feed(chunk);
            found.extend(std::iter::from_fn(|| lines.next_line(false).unwrap()));
        }
        found.extend(lines.next_line(true).unwrap());
        prop_assert_eq!(found, stream.lines().map(Vec::from).collect::<Vec<_>>());
    }

    #[test]
    fn whatever_is_accepted_has_only_positive_finite_samples(lines in prop::collection::vec(piece(), 1..4)) {
        if let Ok(Some(run)) = read_all(&lines.join("\n")) {
            prop_assert!(run.samples_seconds.iter().all(|sample| sample.is_finite() && *sample > 0.0));
        }
    }
}
