use super::{terminal, terminal_history};
use crate::analysis::fixture::*;
use crate::analysis::{Report, analyze, compare, history};
use crate::record::*;
use insta::assert_snapshot;

/// The screen without colour, which fits, and which colour only decorates.
fn shown(report: &Report) -> String {
    let text = terminal(report, false);
    assert!(text.lines().all(|line| console::measure_text_width(line) <= 80), "{text}");
    assert!(!text.contains(|it: char| it.is_control() && it != '\n'));
    assert_eq!(console::strip_ansi_codes(&terminal(report, true)), text);
    text
}

fn screen(evidence: &Evidence) -> String {
    shown(&analyze(evidence).unwrap())
}

#[test]
fn three_commands() {
    let mut evidence = commands(&[("base", 0.0817), ("simd", 0.0676), ("arena", 0.0826)], 20, 0.02, 3);
    let control = |name, state| ControlReport { name, state, detail: String::new() };
    evidence.sessions[0].controls = vec![
        control(Control::Pin, ControlState::Applied),
        control(Control::Aslr, ControlState::Applied),
        control(Control::Turbo, ControlState::Unsupported),
        control(Control::Idle, ControlState::Off),
    ];
    evidence.sessions[0].restoration = Some(Restoration::default());
    evidence.config.schedule.as_mut().unwrap().cpus = Some(vec![3]);
    evidence.config.plan.judging.fail_above.insert(TIME.into(), 0.03);
    assert_snapshot!(screen(&evidence));
}

#[test]
fn one_command() {
    let mut evidence = run(plan(&["make -C build"]), 30, 1, |turn| {
        let launch = with(timed(turn.about(0.0123, 0.02)), Metric::UserTime, 0.0101);
        with(with(launch, Metric::SystemTime, 0.0019), Metric::PeakResident, 3.4e6)
    });
    evidence.config.plan.conditions[0].argv = vec!["/usr/bin/make".into()];
    evidence.config.schedule.as_mut().unwrap().cpu_choice = "not pinned: it uses several CPUs".into();
    evidence.launches.insert(0, Launch { phase: Phase::Warmup, ..timed(4.2) });
    assert_snapshot!(screen(&evidence));
}

#[test]
fn one_kernel() {
    assert_snapshot!(screen(&run(plan(&["./field mul"]), 10, 1, |turn| {
        let level = turn.about(1.8e-9, 0.004);
        sampled((0..40).map(|_| turn.about(level, 0.01)).collect(), |run| {
            (run.floor_seconds, run.work) = (Some(3e-10), Some(Work { amount: 2.0, unit: "product".into() }));
        })
    })));
}

#[test]
fn long_and_hostile_names() {
    let long = "./target/release/encode --input corpus/silesia.tar --threads 1 --window 27 --level";
    let (first, second) = (format!("{long} 1"), format!("{long} 19"));
    let times = [(&*first, 0.31), (&*second, 6.2), ("日本語 \u{1b}[2J\nnext \u{202e}", 0.0004)];
    assert_snapshot!(screen(&commands(&times, 10, 0.01, 1)));
}

#[test]
fn few_launches_on_two_metrics() {
    let mut evidence = run(plan(&["sleep 0.01", "sleep 0.2"]), 3, 1, |turn| {
        with(timed(turn.about([0.01, 0.2][turn.condition], 0.01)), Metric::PeakResident, 2e6)
    });
    let metrics = [("memory_peak_resident", Some("kB".into())), ("instructions", None)];
    evidence
        .config
        .plan
        .judging
        .metrics
        .extend(metrics.map(|(name, unit)| ShownMetric { name: name.into(), unit }));
    assert_snapshot!(screen(&evidence));
}

#[test]
fn failures() {
    let mut evidence = commands(&[("sleep 0.1", 0.1), ("false", 1.0), ("sleep 60", 1.0)], 10, 0.01, 1);
    evidence.launches.retain(|launch| launch.condition == 0 && launch.block < 7);
    let outcomes = [
        Outcome::Failed(failure("exited with status 1", "no such\tfile\n\u{1b}[31mgiving up\n")),
        Outcome::TimedOut(failure("timed out after 1 s", "")),
    ];
    evidence.launches.extend((1..).zip(outcomes).map(|(condition, outcome)| Launch {
        condition,
        outcome,
        ..timed(1.0)
    }));
    evidence.sessions[0].ending = Some(Ending::Signal(2));
    evidence.sessions[0].hook_failures =
        vec!["The cleanup hook 'rm x' exited with status 1:\nrm: x: not found".into()];
    evidence.sessions[0].restoration =
        Some(Restoration { restored: 3, left: vec!["the governor of CPU 3".into()], failed: false });
    assert_snapshot!(screen(&evidence));
}

#[test]
fn validate_only() {
    let mut evidence = run(plan(&["plain", "montgomery", "broken"]), 1, 1, |turn| Launch {
        phase: Phase::Check,
        ..sampled(Vec::new(), |run| {
            (run.verified, run.digest) = (true, Some(["9f2c", "9f2c", "07aa"][turn.condition].into()))
        })
    });
    evidence.config.plan.checks.validate_only = true;
    assert_snapshot!(screen(&evidence));
}

#[test]
fn a_sweep() {
    assert_snapshot!(screen(&sweep()));
}

#[test]
fn a_matrix() {
    assert_snapshot!(screen(&workers()));
}

#[test]
fn shards() {
    assert_snapshot!(screen(&sharded(commands(&[("old", 1.0), ("new", 0.9)], 12, 0.01, 1))));
}

#[test]
fn old_against_new() {
    let old = commands(&[("parse", 1.7e-6), ("encode", 3e-6), ("legacy", 1e-3)], 10, 0.01, 1);
    let mut new = commands(&[("parse", 1.4e-6), ("encode", 3.9e-6)], 10, 0.01, 2);
    new.config.plan.warmups = 3;
    let judging = Judging { fail_above: [(TIME.into(), 0.03)].into(), ..Judging::default() };
    assert_snapshot!(shown(&compare(&old, &new, &judging).unwrap()));
}

#[test]
fn a_history() {
    let campaigns = [("4f1c09aa7", "01", 0.0123), ("b27e5d103", "02", 0.0124), ("90d3e6c2f", "05", 0.0098)]
        .map(|(commit, day, seconds)| at_commit(commit, &format!("2026-03-{day}T10:00:00Z"), seconds));
    assert_snapshot!(terminal_history(&history(&campaigns, &Judging::default()).unwrap(), false));
}
