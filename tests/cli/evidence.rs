//! The evidence folder: what it holds, that it is never overwritten, and that every change shows.

use crate::campaigns::{PAIR, assert_near, desk, each};
use crate::desk::{Desk, Ran, project};
use benchdrive::record::{FORMAT_VERSION, sha256};
use serde_json::{Value, json};
use std::fs;

const RECORDS: [&str; 4] = ["run_config.json", "raw.jsonl", "sessions.json", "environment.json"];
const DERIVED: [&str; 5] =
    ["environment.txt", "raw_samples.csv", "process_statistics.csv", "condition_statistics.csv", "REPORT.md"];
const MANIFEST: &str = "analysis_manifest.json";

fn measured() -> Desk {
    let desk = desk();
    desk.bare(&format!("-k 7 {PAIR} --out out")).exits(0);
    desk
}

#[test]
fn the_manifest_has_the_hash_of_every_file() {
    let desk = measured();
    let mut files = desk.files("out");
    files.remove(MANIFEST);
    assert!(RECORDS.iter().chain(&DERIVED).all(|name| files.contains_key(*name)), "{:?}", files.keys());
    let hashes: Value = files.into_iter().map(|(name, text)| (name, sha256(text.as_bytes()))).collect();
    assert_eq!(desk.json(&format!("out/{MANIFEST}"))["sha256"], hashes);
}

#[test]
fn a_report_gives_the_runs_figures() {
    let desk = desk();
    for commands in [PAIR, "'sh -c :' 'sh -c true'"] {
        let run = desk.bare(&format!("-k 7 {commands} --out out --json run.json")).exits(0);
        let again = desk.bare("report out --json again.json").exits(0);
        assert_eq!((run.out, desk.read("run.json")), (again.out, desk.read("again.json")));
        fs::remove_dir_all(desk.path("out")).unwrap();
    }
}

#[test]
fn derived_files_come_back_byte_for_byte_for_any_reader() {
    let desk = desk();
    let with_home = |arguments: &str, home: &str| {
        Ran::from(desk.bare_command(arguments).env("HOME", desk.path(home)).output().unwrap()).exits(0)
    };
    with_home(&format!("-k 7 {PAIR} --out out"), "");
    let before = desk.files("out");
    let home = desk.path("").components().as_path().display().to_string();
    assert!(before.values().all(|text| !text.contains(&home)));
    assert_eq!(desk.json("out/run_config.json")["plan"]["directory"], "~");

    fs::rename(desk.path("out"), desk.path("moved")).unwrap();
    for name in before.keys().filter(|name| *name != MANIFEST && !RECORDS.contains(&name.as_str())) {
        fs::remove_file(desk.path("moved").join(name)).unwrap();
    }
    with_home("report moved --margin 50", "tmp");
    assert_eq!(desk.files("moved"), before);
    with_home("verify moved", "tmp");
    with_home("resume moved -k 8", "");
    desk.assert_whole("moved", 8);
}

#[test]
fn ids_are_the_same_in_every_run_of_a_plan() {
    let desk = measured();
    desk.bare(&format!("-k 7 {PAIR} --out again")).exits(0);
    desk.bare(&format!("-k 8 {PAIR} --out other")).exits(0);
    let [first, again, other] = ["out", "again", "other"]
        .map(|it| desk.json(&format!("{it}/run_config.json"))["campaign_id"].clone());
    assert!(first == again && first != other);
    let ids = |folder| {
        desk.measured(folder).iter().map(|it| it["id"].to_string()).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(ids("out"), ids("again"));
}

#[test]
fn an_unlisted_variable_is_not_collected() {
    let desk = desk();
    let mut command = desk.bare_command("-k 1 './kernel 1' --out out");
    Ran::from(command.envs([("TOKEN", "hush-hush"), ("OMP_NUM_THREADS", "37")]).output().unwrap()).exits(0);
    assert!(desk.files("out").values().all(|text| !text.contains("hush-hush")));
    assert_eq!(desk.json("out/environment.json")["software"]["variable OMP_NUM_THREADS"], "37");
}

#[test]
fn out_never_overwrites() {
    let desk = measured();
    let before = desk.write("log", "").write("notes/thesis.txt", "mine").files("out");
    desk.bare(&format!("{PAIR} --out out")).exits(2).says("already holds a campaign");
    desk.bare(&format!("{PAIR} --out notes")).exits(2).says("is not empty");
    desk.bare(&format!("{PAIR} --out notes/thesis.txt")).exits(2).says("notes/thesis.txt");
    desk.bare("report out --json out/raw.jsonl").exits(2).says("would overwrite the evidence");
    assert_eq!(
        (desk.read("log"), desk.read("notes/thesis.txt"), desk.files("out")),
        ("".into(), "mine".into(), before)
    );
}

#[test]
fn a_resume_leaves_no_stale_file_and_removes_nothing_else() {
    let desk = measured();
    let mut manifest = desk.json(&format!("out/{MANIFEST}"));
    for name in ["stale.csv", "../thesis.txt"] {
        desk.write(&format!("out/{name}"), "");
        manifest["sha256"][name] = sha256(b"").into();
    }
    desk.write(&format!("out/{MANIFEST}"), manifest.to_string()).write("out/notes.txt", "");
    desk.bare("verify out").exits(1).says("thesis.txt is missing");
    desk.bare("resume out -k 8").exits(0);
    let present = ["out/stale.csv", "thesis.txt", "out/notes.txt"].map(|name| desk.path(name).exists());
    assert_eq!(present, [false, true, true]);
    desk.assert_whole("out", 8);
}

#[test]
fn a_short_run_leaves_no_folder() {
    let desk = desk();
    desk.bare(&format!("-k 2 {PAIR}")).exits(0);
    assert_eq!(fs::read_dir(desk.path("tmp")).unwrap().count(), 0);
}

#[test]
fn verify_names_any_file_that_was_altered_or_removed() {
    let desk = measured();
    for (name, text) in desk.files("out") {
        let path = format!("out/{name}");
        let digit = text.rfind(|it: char| it.is_ascii_digit()).unwrap();
        let mut altered = text.clone().into_bytes();
        altered[digit] ^= 1;
        // An altered hash cannot be told from an altered file.
        desk.write(&path, altered).bare("verify out").exits(1).says(if name == MANIFEST {
            "out/"
        } else {
            &path
        });
        fs::remove_file(desk.path(&path)).unwrap();
        desk.bare("verify out").exits(1).says(&path);
        desk.write(&path, text);
    }
    desk.bare("verify out").exits(0).says("16 launches are intact");
    desk.bare("verify tmp").exits(2).says("not a campaign's folder");
}

#[test]
fn a_derived_file_cannot_be_forged_with_its_hash() {
    let desk = measured();
    let hash = || sha256(desk.read("out/REPORT.md").as_bytes());
    let honest = hash();
    desk.edit("out/REPORT.md", "slower", "faster").edit(&format!("out/{MANIFEST}"), &honest, &hash());
    desk.bare("report out").exits(0);
    desk.bare("verify out").exits(1).says("REPORT.md is not what the launches give");
}

#[test]
fn a_record_that_was_changed_dropped_repeated_or_moved_is_refused() {
    let desk = measured();
    let raw = desk.read("out/raw.jsonl");
    let changes: [fn(&mut Vec<String>); 4] = [
        |lines| lines[4] = lines[4].replace("[0.", "[1."),
        |lines| drop(lines.remove(4)),
        |lines| lines.insert(4, lines[3].clone()),
        |lines| lines.swap(4, 5),
    ];
    for change in changes {
        let mut lines = raw.split_inclusive('\n').map(String::from).collect();
        change(&mut lines);
        desk.write("out/raw.jsonl", lines.concat());
        for (subcommand, status) in [("report", 2), ("resume", 2), ("verify", 1)] {
            desk.bare(&format!("{subcommand} out"))
                .exits(status)
                .says("raw.jsonl: line 5 fails its checksum");
        }
    }
}

#[test]
fn records_without_their_own_plan_are_refused() {
    let desk = measured();
    desk.bare(&format!("-k 7 {PAIR} --out other")).exits(0);
    desk.write("out/raw.jsonl", desk.read("other/raw.jsonl"));
    desk.bare("resume out").exits(2).says("does not belong with this run_config.json");
    fs::remove_file(desk.path("out/run_config.json")).unwrap();
    for subcommand in ["report", "resume"] {
        desk.bare(&format!("{subcommand} out")).exits(2).says("has no run_config.json");
    }
    desk.bare(&format!("{PAIR} --out out")).exits(2).says("is not empty");
}

#[test]
fn a_folder_that_git_gave_other_line_ends_still_opens() {
    let desk = measured();
    let before = desk.bare("report out").exits(0).out;
    for (name, text) in desk.files("out") {
        desk.write(&format!("out/{name}"), text.replace('\n', "\r\n"));
    }
    assert_eq!(desk.bare("report out").exits(0).out, before);
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let desk = measured();
    desk.write("out/run_config.json", r#"{"format_version": 99, "benchdrive_version": "7.0.0", "plan": 1}"#);
    for arguments in ["report out", "resume out", "verify out", "compare out out", "merge --out new out"] {
        desk.bare(arguments).exits(2).says("evidence format 99, from benchdrive 7.0.0");
    }
}

#[test]
fn the_frozen_folder_of_every_format_opens() {
    for version in 1..=FORMAT_VERSION {
        let desk = desk();
        desk.copy(project(&format!("tests/fixtures/evidence/{version}")), "frozen");
        assert_eq!(desk.json("frozen/run_config.json")["format_version"], version);
        let report = desk.bare("report frozen --json - --export-html page.html").exits(1).json();
        assert_eq!(
            each(&report["conditions"], "/status"),
            json!(["ok", "ok", "failed", "ok", "ok", "failed"])
        );
        assert_eq!(each(&report["conditions"], "/processes"), json!([8, 8, 0, 8, 8, 0]));
        assert_near(&report["conditions"][0]["metrics"]["time"]["median"], 0.010035);
        assert_near(&report["conditions"][4]["metrics"]["rate"]["median"], 50.0);
        assert_near(&report["comparisons"][0]["ratio"], 0.8007);
        assert_eq!(report["comparisons"][0]["verdict"], "faster");

        // As every later release finds it: written by another, whose derived files may differ.
        let mut manifest = desk.json(&format!("frozen/{MANIFEST}"));
        manifest["benchdrive_version"] = "0.0.0".into();
        desk.write(&format!("frozen/{MANIFEST}"), manifest.to_string());
        desk.bare("verify frozen").exits(0).says("hashed but not derived again");
    }
}

#[track_caller]
fn assert_kept(stored: &Value, read: &Value, path: &str) {
    match stored {
        Value::Object(members) => {
            for (key, member) in members
                .iter()
                .filter(|(key, _)| !["/check", "/id"].contains(&format!("{path}/{key}").as_str()))
            {
                assert_kept(member, &read[key], &format!("{path}/{key}"));
            }
        }
        Value::Array(items) => items.iter().enumerate().for_each(|(at, it)| assert_kept(it, &read[at], path)),
        _ => assert_eq!(stored, read, "{path}"),
    }
}

/// Reading passes over an unknown key, so a renamed field would otherwise lose its value unnoticed.
#[test]
fn every_value_of_the_current_frozen_folder_is_read() {
    let folder = project(&format!("tests/fixtures/evidence/{FORMAT_VERSION}"));
    let evidence = benchdrive::evidence::read(&folder).unwrap();
    let launches = evidence.launches.iter().map(|launch| json!(launch)).collect();
    let read = [
        vec![json!(evidence.config)],
        launches,
        vec![json!(evidence.sessions)],
        vec![json!(evidence.environment)],
    ];
    for (name, read) in RECORDS.iter().zip(read) {
        let text = fs::read_to_string(folder.join(name)).unwrap();
        let stored: Vec<Value> =
            serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect();
        assert_eq!(stored.len(), read.len(), "{name}");
        stored.iter().zip(&read).for_each(|(stored, read)| assert_kept(stored, read, ""));
    }
}
