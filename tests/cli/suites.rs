//! `benchdrive suite`, and the analyses over its matrix.

use crate::campaigns::{assert_near, desk, each};
use crate::desk::{BENCHDRIVE, Desk, Ran, project};
use serde_json::{Value, json};
use std::os::unix::fs::symlink;
use std::path::Path;

const BACKENDS: &str = "commands = './kernel {backend} d{size}'\nprocesses = 8\nbaseline = '200'\n\
                        matrix = { backend = [100, 200], size = [1, 2] }\n";

#[test]
fn a_suite_runs_in_its_own_folder_with_its_hooks() {
    let desk = desk();
    let hooks = "setup = 'echo setup {n} >>log'\nprepare = 'echo prepare $A >>log'\n\
                 conclude = 'echo conclude >>log'\ncleanup = 'echo cleanup >>log'\nenv = { A = 'a{n}' }";
    desk.write(
        "in/suite.toml",
        format!("commands = '../kernel {{n}}'\nmatrix.n = [1, 2]\nruns = 5\n{hooks}"),
    );
    desk.bare("suite in/suite.toml -k 1").exits(0);
    let group = |n| format!("setup {n}\nprepare a{n}\n{n} 0\nconclude\ncleanup\n");
    assert_eq!(desk.read("in/log"), group(1) + &group(2));
}

#[test]
fn backends_are_held_against_the_baseline_in_each_dataset() {
    let desk = desk();
    let ran = desk.write("suite.toml", BACKENDS).bare("suite suite.toml --json -").exits(0);
    let report = ran.says("Geometric mean of 2 rows, 100 against 200: -50.0%").json();
    let of_time: Value = report["comparisons"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["metric"] == "time")
        .cloned()
        .collect();
    assert_eq!(each(&of_time, "/baseline"), json!(["./kernel 200 d1", "./kernel 200 d2"]));
    assert_eq!(each(&of_time, "/verdict"), json!(["faster", "faster"]));
}

#[test]
fn a_budget_sets_the_blocks_and_many_comparisons_raise_them() {
    let desk = desk();
    desk.write("pair.toml", "commands = ['./kernel 1000', './kernel 1007']");
    for (budget, blocks, verdict) in
        [("quick", 6, "equivalent"), ("dev", 10, "equivalent"), ("gate", 20, "slower")]
    {
        let report =
            desk.bare(&format!("suite pair.toml --budget {budget} --preset none --json -")).exits(0).json();
        assert_eq!(each(&report["conditions"], "/processes"), json!([blocks, blocks]));
        assert_eq!(report["comparisons"][0]["verdict"], verdict);
    }
    let report = desk.bare("suite pair.toml --budget quick -L n 1,2 --json -").exits(0).json();
    assert_eq!(report["conditions"][0]["processes"], 9);
}

#[test]
fn digests_are_written_once_and_then_required() {
    let desk = desk();
    let suite =
        "commands = './kernel 5 d{size}'\nprocesses = 1\nmatrix = { backend = ['a', 'b'], size = [1, 2] }\n";
    desk.write("suite.toml", suite).bare("suite suite.toml --write-digests digests.toml").exits(0);
    assert_eq!(desk.read("digests.toml"), "\"size=1\" = \"d1\"\n\"size=2\" = \"d2\"\n");
    desk.write("suite.toml", format!("{suite}digests = 'digests.toml'")).bare("suite suite.toml").exits(0);
    desk.edit("digests.toml", "d2", "d3")
        .bare("suite suite.toml")
        .exits(1)
        .says("gave digest d2, but d3 is expected");
    desk.write("suite.toml", format!("{suite}[digests]\n'size=1' = 'd1'"));
    desk.bare("suite suite.toml").exits(1).says("where its dataset is 'size=2'");
}

#[test]
fn a_bad_suite_launches_nothing() {
    let desk = desk();
    desk.write("suite.toml", format!("{BACKENDS}presett = 'none'"));
    let nearest = r#"suite.toml, line 5: unknown key "presett"; the nearest valid key is "preset""#;
    desk.bare("suite suite.toml --out out").exits(2).says(nearest);
    desk.write("suite.toml", format!("{BACKENDS}sources = ['absent.c']"));
    desk.bare("suite suite.toml --out out").exits(2).says("absent.c");
    desk.bare("suite absent.toml").exits(2).says("cannot read absent.toml");
    assert!(!desk.path("log").exists() && !desk.path("out").exists());
}

#[test]
fn files_as_people_save_them_give_the_clean_files_plan() {
    let suite = "# Größe\ncommands = './kernel 5 é'\nprocesses = 1\npreset = 'p.toml'\ndigests = 'd.toml'\n";
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\n\n{}", text.replace('\n', " \t\n\n")).trim_end().into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        let desk = desk();
        desk.write("s.toml", form(suite))
            .write("p.toml", form("seed = 3\n"))
            .write("d.toml", form("'' = 'é'\n"));
        desk.bare("suite s.toml --out out").exits(0);
        let plan = &desk.json("out/run_config.json")["plan"];
        assert_eq!((&plan["seed"], &plan["conditions"][0]["name"]), (&json!(3), &json!("./kernel 5 é")));
    }
}

/// Unpinned, so that it needs no second CPU. `fast` takes 60% of the time of `plain` and scales
/// perfectly, `plain` does not scale, `broken` fails, and spread workers take 25% longer.
fn matrix(desk: &Desk) -> Ran {
    desk.script(
        "timed",
        r#"case $1 in plain) t=1000;; fast) t=$((600 / $2));; *) exit 1;; esac
if [ $3 = spread ]; then t=$((t * 5 / 4)); fi
echo "{\"samples_seconds\":[${t}e-3,${t}e-3],\"work\":{\"amount\":60,\"unit\":\"row\"}}" >&$BENCHDRIVE_FD"#,
    );
    let suite = "commands = './timed {backend} {workers} {placement}'\npreset = 'none'\nprocesses = 8\n\
                 keep_going = true\nsingle_thread_reference = 'plain'\n[matrix]\noperation = 'sum'\n\
                 backend = ['plain', 'fast', 'broken']\nworkers = [1, 2]\nplacement = ['close', 'spread']";
    desk.write("suite.toml", suite).bare("suite suite.toml --out out").exits(1)
}

/// `wanted` is in rising order.
#[track_caller]
fn assert_column(csv: &str, heading: &str, wanted: &[f64]) {
    let mut reader = csv::Reader::from_reader(csv.as_bytes());
    let at = reader.headers().unwrap().iter().position(|it| it == heading).unwrap();
    let mut found: Vec<f64> = reader.records().map(|row| row.unwrap()[at].parse().unwrap()).collect();
    found.sort_by(f64::total_cmp);
    assert_eq!(found.len(), wanted.len(), "{csv}");
    assert!(found.iter().zip(wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-6), "{csv}");
}

#[test]
fn a_sweep_is_tabled_by_work_unit() {
    let desk = desk();
    let record = r#"{\"samples_seconds\":[$(($1 * $1))],\"work\":{\"amount\":$1,\"unit\":\"row\"}}"#;
    desk.script("square", &format!("echo \"{record}\" >&$BENCHDRIVE_FD"));
    desk.bare("-k 6 -L size 2,4,8 --out out './square {size}'").exits(0);
    assert_column(&desk.read("out/sweeps.csv"), "seconds", &[2.0, 4.0, 8.0]);
}

#[test]
fn a_matrix_gives_each_analysis() {
    let desk = desk();
    matrix(&desk)
        .says(
            "operation=sum backend=fast placement=close 1 600 ms 1.00× 100% 2 300 ms 2.00× 2.00 … 2.00 100%",
        )
        .says(
            "operation=sum backend=plain placement=close 1 1.00 s 1.00× 100% 2 1.00 s 1.00× 1.00 … 1.00 50%",
        )
        .says("./timed fast 1 close 40.0% faster")
        .says("operation=sum backend=fast workers=2 25.0% slower")
        .says("operation=sum workers=2 placement=spread fast");
    let report = desk.bare("report out --json -").json();
    assert_near(&report["analyses"]["geometric_means"][0]["ratio"], (0.6f64 * 0.3).sqrt());

    let best = desk.read("out/best_backend.csv");
    assert_eq!(best.lines().filter(|line| line.contains("fast")).count(), 4, "{best}");
    for (file, rows) in
        [("scaling", 8), ("throughput", 8), ("single_thread", 2), ("placement", 4), ("variance", 8)]
    {
        assert_eq!(desk.read(&format!("out/{file}.csv")).lines().count(), 1 + rows, "{file}");
    }

    assert!(desk.read("out/placement.csv").lines().skip(1).all(|line| line.ends_with(",slower,true")));
    for (file, column, wanted) in [
        ("placement", "ratio", &[1.25; 4][..]),
        ("scaling", "speedup", &[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0]),
        ("throughput", "per_second", &[48.0, 48.0, 60.0, 60.0, 80.0, 100.0, 160.0, 200.0]),
        ("geometric_means", "ratio", &[(0.6f64 * 0.3).sqrt()]),
        ("variance", "between_launches", &[0.0; 8]),
    ] {
        assert_column(&desk.read(&format!("out/{file}.csv")), column, wanted);
    }

    // Close and spread of one number of workers share each block.
    let conditions = desk.json("out/run_config.json")["plan"]["conditions"].clone();
    let workers =
        |record: &Value| conditions[record["condition"].as_u64().unwrap() as usize]["workers"].clone();
    for block in desk.measured("out").chunks(4) {
        assert!(
            block.iter().all(|it| (workers(it), &it["block"]) == (workers(&block[0]), &block[0]["block"]))
        );
    }
}

#[test]
fn the_kernels_suite_gives_its_committed_digests() {
    let desk = desk();
    let programs = Path::new(BENCHDRIVE).parent().unwrap();
    assert!(programs.join("ntt").exists(), "ntt is built by cargo test --workspace");
    std::fs::create_dir_all(desk.path("kernels")).unwrap();
    std::fs::create_dir_all(desk.path("target")).unwrap();
    symlink(programs, desk.path("target/release")).unwrap();
    for name in ["suite.toml", "digests.toml", "programs", "rust"] {
        symlink(project("kernels").join(name), desk.path("kernels").join(name)).unwrap();
    }
    let ran = desk.bare("suite kernels/suite.toml -L size 2^8..2^9 -k 2 --samples 2 --json -").exits(0);
    let report = ran.says("inverse size=2^9").json();
    assert_eq!(each(&report["conditions"], "/processes"), json!(vec![2; 8]));
    assert_eq!(report["comparisons"][0]["baseline"], "forward (backend=plain, size=2^8)");
    let committed = std::fs::read_to_string(project("kernels/digests.toml")).unwrap();
    assert_eq!(committed.lines().count(), 2 * (8..=20).count());
}
