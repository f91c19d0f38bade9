use super::{history_plots, html, markdown, plots, terminal, terminal_history};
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

fn written(write: fn(&Report, &mut dyn std::io::Write) -> std::io::Result<()>, report: &Report) -> String {
    let mut bytes = Vec::new();
    write(report, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The values of an attribute in the first layer of an SVG that has this class.
fn attribute(svg: &str, class: &str, name: &str) -> Vec<f64> {
    let layer =
        svg.split_once(&format!("<g class=\"{class}\">")).expect(class).1.split("</g>").next().unwrap();
    let number = |rest: &str| rest.split(['%', '"']).next().unwrap().parse().unwrap();
    layer.split(&format!(" {name}=\"")).skip(1).map(number).collect()
}

#[test]
fn every_format_words_a_change_and_its_interval_alike() {
    let report = analyze(&commands(&[("a", 1.0), ("b", 0.695), ("c", 1.5)], 20, 0.0, 1)).unwrap();
    let plot = &plots(&report)[0].1;
    for text in [&shown(&report), &written(markdown, &report), &written(html, &report), plot] {
        assert!(
            text.contains("97.5% interval") && text.contains("30.5%") && !text.contains("-30.5"),
            "{text}"
        );
    }
    assert!(plot.contains(">30.5% faster<") && plot.contains("Change in time against ‘a’"), "{plot}");
}

#[test]
fn the_plot_of_changes_names_each_baseline() {
    let campaign = |seed| commands(&[("a", 1.0), ("b", 2.0)], 10, 0.01, seed);
    let mut report = compare(&campaign(1), &campaign(2), &Judging::default()).unwrap();
    assert!(plots(&report)[0].1.contains("against ‘old’"));
    report.rows[1].label = "older".into();
    assert!(plots(&report)[0].1.contains("‘old’, ‘older’"));
}

#[test]
fn a_column_of_changes_has_one_form() {
    let report = analyze(&commands(&[("a", 1.0), ("b", 2.69), ("c", 12.0)], 20, 0.0, 1)).unwrap();
    for text in [&shown(&report), &plots(&report)[0].1] {
        assert!(text.contains("2.69×") && text.contains("12.0×") && !text.contains("169"), "{text}");
    }
}

/// Two kernels with these rates, which improve in the direction `better`.
fn rates(rates: [f64; 2], better: Better) -> Evidence {
    let mut evidence = run(plan(&["a", "b"]), 10, 1, |turn| {
        let series = Series { unit: "op/s".into(), better, samples: vec![rates[turn.condition]] };
        sampled(vec![1.0], |run| run.metrics = [("rate".into(), series)].into())
    });
    evidence.config.plan.judging.metrics = vec![ShownMetric { name: "rate".into(), unit: None }];
    evidence
}

#[test]
fn a_gate_on_a_rate_is_drawn_where_it_is_applied() {
    let mut evidence = rates([100.0, 50.0], Better::Higher);
    evidence.config.plan.judging.fail_above.insert("rate".into(), 0.5);
    let plot = &plots(&analyze(&evidence).unwrap())[0].1;
    assert_eq!(attribute(plot, "bad dashed", "x1"), attribute(plot, "bad point", "x"));
}

#[test]
fn a_metric_with_no_direction_gets_no_verdict() {
    let report = analyze(&rates([100.0, 50.0], Better::Unknown)).unwrap();
    for text in [shown(&report), written(html, &report)] {
        assert!(text.contains("no direction") && text.contains("-50.0%"), "{text}");
    }
}

#[test]
fn rare_costs() {
    let evidence = run(plan(&["steady", "stalls"]), 300, 1, |turn| {
        let level = if turn.condition == 1 && turn.block % 25 == 7 { 1.0 } else { 0.01 };
        timed(turn.about(level, 0.002))
    });
    assert!(plots(&analyze(&evidence).unwrap())[0].1.contains(">stalls (mean)<"));
    assert_snapshot!(screen(&evidence));
}

#[test]
fn a_gate_shows_no_table_of_the_best() {
    let mut evidence = sweep();
    assert!(screen(&evidence).contains("dataset"));
    evidence.config.plan.judging.fail_above.insert(TIME.into(), 0.03);
    assert!(!screen(&evidence).contains("dataset"));
}

#[test]
fn one_command_on_several_metrics() {
    let mut evidence = run(plan(&["make"]), 10, 1, |turn| {
        with(with(timed(turn.about(0.0123, 0.02)), Metric::UserTime, 0.0101), Metric::PeakResident, 3.4e6)
    });
    let metrics =
        ["time_user", "memory_peak_resident"].map(|name| ShownMetric { name: name.into(), unit: None });
    evidence.config.plan.judging.metrics.extend(metrics);
    assert_snapshot!(screen(&evidence));
}

#[test]
fn a_table_that_is_too_wide_goes_on_below() {
    let backends = ["a", "b", "c", "d", "e"].map(|letter| letter.repeat(25));
    let plan = grid(&[("backend", &backends.each_ref().map(String::as_str)), ("size", &["1", "2", "3"])]);
    let text = screen(&run(plan, 6, 1, |turn| {
        sampled(vec![turn.about(1e-3, 0.01)], |run| run.work = Some(Work { amount: 2.0, unit: "x".into() }))
    }));
    let headings: Vec<_> = text.lines().filter(|line| line.starts_with("time per x by size")).collect();
    assert!(headings.len() > 1 && backends.iter().all(|it| headings.concat().contains(it)), "{text}");
}

#[test]
fn a_sweep_s_axis_is_logarithmic_only_where_that_spaces_its_values_evenly() {
    let is_logarithmic = |levels: &[&str]| {
        let evidence = run(grid(&[("backend", &["a", "b"]), ("level", levels)]), 6, 1, |_| timed(1.0));
        plots(&analyze(&evidence).unwrap()).iter().any(|(_, svg)| svg.contains("level (log scale)"))
    };
    assert!(!is_logarithmic(&["1", "6", "9"]) && is_logarithmic(&["1", "4", "16"]));
}

#[test]
fn a_history_s_bars_reach_the_median_before_unless_the_step_is_a_change() {
    for (seconds, is_change) in [(1.06, false), (1.3, true)] {
        let campaigns =
            [at_commit("a", "2026-03-01T10:00:00Z", 1.0), at_commit("b", "2026-03-02T10:00:00Z", seconds)];
        let history = history(&campaigns, &Judging::default()).unwrap();
        let plot = &history_plots(&history)[0].1;
        // Heights are counted downwards.
        let clears = attribute(plot, "s0 box", "y1")[0] < attribute(plot, "s0 point", "y")[0];
        assert_eq!((clears, terminal_history(&history, false).contains("slower")), (is_change, is_change));
    }
}
