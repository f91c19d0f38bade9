//! One campaign on many machines.

use crate::campaigns::{PAIR, assert_near, desk, each};
use crate::desk::Desk;
use serde_json::json;
use std::fs;

fn shards(desk: &Desk, arguments: &str, of: u32) {
    for index in 1..=of {
        desk.bare(&format!("{arguments} --shard {index}/{of} --out s{index}")).exits(0);
    }
}

#[test]
fn shards_take_whole_blocks_and_merge_into_the_unsharded_campaign() {
    for (counts, launches, second) in
        [("-k 8", 8, json!([1, 1, 4, 4, 7, 7])), ("-k 1 --rounds 7", 7, json!([1, 1, 4, 4]))]
    {
        let desk = desk();
        shards(&desk, &format!("{counts} {PAIR}"), 3);
        assert_eq!(each(&desk.measured("s2").into(), "/block"), second);
        assert!(!desk.bare("report s2").exits(0).mentions("Unfinished"));
        let merged = desk.bare("merge --out all s3 s1 s2 --json -").exits(0).json();
        desk.assert_whole("all", launches);
        let whole = desk.bare(&format!("{counts} {PAIR} --json -")).exits(0).json();
        assert_eq!(merged["comparisons"][0], whole["comparisons"][0]);
        let medians = [&merged, &whole].map(|report| each(&report["conditions"], "/metrics/time/median"));
        assert_eq!(medians[0], medians[1]);
        desk.bare("resume all").exits(2).says("merged from shards");
    }
}

#[test]
fn there_may_be_more_shards_than_blocks() {
    let desk = desk();
    shards(&desk, &format!("-k 2 {PAIR}"), 3);
    desk.bare("merge --out all s1 s2 s3").exits(0);
    desk.assert_whole("all", 2);
}

#[test]
fn shards_that_do_not_belong_together_are_refused() {
    let desk = desk();
    let common = format!("{PAIR} --sources source.c");
    shards(desk.write("source.c", "int a;"), &format!("-k 6 {common}"), 2);
    let refused = |arguments: &str, words: &str| {
        desk.bare(&format!("{arguments} {common} --out other")).exits(0);
        desk.bare("merge --out all s1 other").exits(2).says(words);
        fs::remove_dir_all(desk.path("other")).unwrap();
    };
    refused("-k 6 --shard 1/2", "s1 and other are both shard 1");
    refused("-k 6 --shard 2/3", "the number of shards");
    refused("-k 6 --shard 2/2 --seed 4", "seed is 0 and 4");
    refused("-k 8 --shard 2/2", "count.least is 6 and 8");
    refused("-k 6 --shard 2/2 './kernel 300'", "conditions has 2 and 3 entries");
    refused("-k 6", "other was not run with --shard");
    desk.write("source.c", "int b;");
    refused("-k 6 --shard 2/2", "source ./source.c");
    desk.write("source.c", "int a;").edit("kernel", "exit 9", "exit 8");
    refused("-k 6 --shard 2/2", "executable.sha256");
    desk.bare("merge --out all s2").exits(2).says("shard 1 of 2 is missing");
    desk.bare("merge --out s1 s1 s2").exits(2).says("already holds a campaign");
    assert!(!desk.path("all").exists());
}

#[test]
fn an_unfinished_shard_is_resumed_first() {
    let desk = desk();
    shards(&desk, &format!("-k 6 {PAIR}"), 2);
    let raw = desk.read("s2/raw.jsonl");
    desk.write("s2/raw.jsonl", &raw[..raw.len() - 9]);
    desk.bare("report s2").says("5 of 6 launches");
    desk.bare("merge --out all s1 s2").exits(2).says("s2 is unfinished");
    desk.bare("resume s2").exits(0);
    desk.bare("merge --out all s1 s2").exits(0);
    desk.assert_whole("all", 6);
}

#[test]
fn unlike_machines_give_one_ratio_and_their_own_times() {
    let desk = desk();
    desk.script("timed", "read speed <speed; echo $(($1 * speed))e-3 >&$BENCHDRIVE_FD");
    for (index, speed) in [(1, "1\n"), (2, "10\n")] {
        let arguments = format!("-k 12 './timed 100' './timed 150' --shard {index}/2 --out s{index}");
        desk.write("speed", speed).bare(&arguments).exits(0);
    }
    let ours = desk.json("s2/sessions.json")[0]["machine_fingerprint"].clone();
    desk.edit("s2/sessions.json", ours.as_str().unwrap(), "0123456789abcdef");
    std::fs::remove_file(desk.path("s2/analysis_manifest.json")).unwrap();
    let merged = desk.bare("merge --out all s1 s2 --json -").exits(0).says("2 unlike machines").json();
    assert_near(&merged["comparisons"][0]["ratio"], 1.5);
    assert_eq!(
        (&merged["comparisons"][0]["blocks"], &merged["comparisons"][0]["verdict"]),
        (&json!(12), &json!("slower"))
    );
    let time = &merged["conditions"][0]["metrics"]["time"];
    ["median", "low", "high"].iter().for_each(|figure| assert_near(&time[figure], 0.1));
}
