//! The files of `docs/examples`, run against a scratch repository.

use crate::desk::{Desk, Ran, project};

fn repository() -> Desk {
    let desk = Desk::new();
    let script = "mkdir clone; cd clone; cp \"$0\"/* .; git init -q; git add .
        git -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm Start
        git update-ref refs/remotes/origin/main HEAD";
    Ran::from(
        desk.program("sh").args(["-ec", script]).arg(project("tests/fixtures/examples")).output().unwrap(),
    )
    .exits(0);
    desk
}

/// Runs the step of this name in `folder`, with what a runner sets.
fn step(desk: &Desk, workflow: &str, name: &str, folder: &str) -> Ran {
    let text = std::fs::read_to_string(project("docs/examples").join(workflow)).unwrap();
    let (_, step) = text.split_once(&format!("- name: {name}\n")).unwrap();
    let (_, script) = step.split_once("run: |\n").unwrap();
    let script: Vec<_> = script.lines().map_while(|line| line.strip_prefix("          ")).collect();
    let mut shell = desk.program("bash");
    shell.args(["-ec", &script.join("\n")]).current_dir(desk.path(folder));
    shell.env("GITHUB_STEP_SUMMARY", desk.path("summary")).env("RUNNER_TEMP", desk.path("tmp"));
    shell.env("SHARD", folder).env("SHARDS", "3").output().unwrap().into()
}

#[test]
fn the_radar_script_writes_the_file_that_it_is_given() {
    let desk = repository();
    Ran::from(
        desk.program(project("docs/examples/radar-bench.sh")).args(["clone", "out.jsonl"]).output().unwrap(),
    )
    .exits(0);
    assert_eq!(
        desk.read("out.jsonl").lines().next(),
        Some(r#"{"metric":"program//time","value":1.0,"unit":"s"}"#)
    );
}

#[test]
fn the_pull_request_workflow_fails_a_regression_and_only_that() {
    for (seconds, status, summary) in [("1.02", 0, "**Gate passed"), ("1.05", 3, "**Gate failed")] {
        let desk = repository();
        desk.write(
            "clone/program.sh",
            desk.read("clone/program.sh").replace("=1\n", &format!("={seconds}\n")),
        );
        step(&desk, "pull-request.yml", "Compare with the merge base", "clone").exits(status);
        assert!(desk.read("summary").starts_with(summary), "{}", desk.read("summary"));
    }
}

#[test]
fn the_shard_workflow_merges_every_block() {
    let desk = repository();
    step(&desk, "shards.yml", "Build", "clone").exits(0);
    desk.shell("mkdir -p last/built; mv clone/built.tar last/built").exits(0);
    for shard in ["1", "2", "3"] {
        // Every runner works at the same path.
        desk.shell(&format!("mkdir work; ln -s work {shard}; ln last/built/built.tar work")).exits(0);
        step(&desk, "shards.yml", "Measure", shard).exits(0);
        desk.shell("mv work/shard-* last; rm -r work").exits(0);
    }
    step(&desk, "shards.yml", "Merge", "last").exits(0);
    let summary = desk.read("summary");
    assert!(summary.contains("9 blocks") && summary.contains("**slower**"), "{summary}");
}
