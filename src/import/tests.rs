use super::{files, from_output, read};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use std::io::Write;
use std::time::{Duration, Instant};

const FILES: [&str; 9] = [
    "go.txt",
    "google.txt",
    "google_1.json",
    "records.jsonl",
    "hyperfine_1.json",
    "hyperfine_2.json",
    "pyperf.json",
    "jmh.json",
    "criterion/sum/10/new/sample.json",
];
const SPLICES: [&str; 20] = [
    "",
    "\n",
    " ",
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    "-",
    "0",
    "NaN",
    "-Infinity",
    "e999",
    "µ",
    "\u{feff}",
    "\u{1b}[",
    "\nBenchmark",
    "\n--- FAIL: ",
    "\npanic: ",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_mutated_file_is_refused_or_gives_usable_samples(
        name in select(&FILES[..]),
        edits in prop::collection::vec((any::<Index>(), 0..12usize, select(&SPLICES[..])), 1..4),
    ) {
        let mut bytes = std::fs::read(format!("{}/tests/fixtures/imports/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        for (at, length, splice) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + length), splice.bytes());
        }
        for run in from_output(&bytes).into_iter().flatten().filter_map(|(_, run)| run.ok()) {
            prop_assert!(!run.samples_seconds.is_empty());
            prop_assert!(run.samples_seconds.iter().all(|sample| sample.is_finite() && *sample > 0.0));
        }
    }
}

#[test]
fn deep_nesting_is_refused_in_linear_time() {
    let deep = |open: &str, close: &str| format!("{}1{}", open.repeat(100_000), close.repeat(100_000));
    let inside = format!(r#"{{"results":[{{"command":"a","parameters":{{"n":{}}}}}]}}"#, deep("[", "]"));
    for text in [deep("[", "]"), deep("[\n", ""), deep("{\"a\":\n", "}"), deep("{\"a\":\n", ""), inside] {
        let began = Instant::now();
        assert!(from_output(text.as_bytes()).is_err());
        // Quadratic work would take hours.
        assert!(began.elapsed() < Duration::from_secs(30));
    }
}

#[test]
fn the_limit_on_size_holds_for_endless_and_for_packed_input() {
    assert!(read(&["/dev/zero".into()]).unwrap_err().to_string().contains("128 MiB"));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(&[b' '; 100_000]).unwrap();
    let packed = packer.finish().unwrap();
    assert_eq!(files::decode(&packed, &mut 100_000).unwrap().len(), 100_000);
    assert!(files::decode(&packed, &mut 99_999).unwrap_err().contains("after decompression"));
}
