//! Error rates of the whole analysis, on seeded data.

use super::*;
use crate::stats::noise::Shape;

fn share(runs: u64, happens: impl Fn(u64) -> bool) -> f64 {
    (0..runs).filter(|&seed| happens(seed)).count() as f64 / runs as f64
}

fn covers(interval: Option<Interval>, truth: f64) -> bool {
    interval.is_some_and(|it| it.low <= truth * (1.0 + 1e-12) && truth <= it.high * (1.0 + 1e-12))
}

/// Launches that carry no figure but their time, which keeps a simulation quick.
fn bare(samples: Vec<f64>) -> Launch {
    Launch { metrics: Figures::default(), ..sampled(samples, |_| {}) }
}

#[test]
fn a_kernel_is_covered_though_its_launches_differ() {
    for (shape, launches) in itertools::iproduct!(Shape::ALL, [7, 13]) {
        let coverage = share(300, |seed| {
            let evidence = run(plan(&["a"]), launches, seed, |turn| {
                let level = turn.noise.factor(shape, 0.02);
                bare((0..5).map(|_| turn.about(level, 0.002)).collect())
            });
            covers(analyze(&evidence).unwrap().rows[0].time().unwrap().interval, 1.0)
        });
        println!("{shape:?}, {launches}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn a_table_is_covered_as_a_whole_in_balanced_order_on_a_restless_machine() {
    for (names, blocks) in [(&["a", "b"][..], 10), (&["a", "b", "c", "d", "e"], 12)] {
        let coverage = share(800, |seed| {
            let mut wander = 0.0;
            let evidence = run(plan(names), blocks, seed, |turn| {
                wander = 0.8 * wander + 0.03 * turn.noise.normal() + 0.002 * f64::from(turn.block);
                bare(vec![f64::exp(wander) * turn.noise.factor(Shape::Skewed, 0.01)])
            });
            analyze(&evidence).unwrap().comparisons.iter().all(|it| covers(it.interval, 1.0))
        });
        println!("{names:?}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn identical_programs_get_a_verdict_once_in_a_hundred_while_noise_is_near_the_margin() {
    // The estimate's own deviation is about 1% here.
    let rate = share(4000, |seed| {
        let evidence =
            run(plan(&["a", "b"]), 18, seed, |turn| bare(vec![turn.noise.factor(Shape::Normal, 0.03)]));
        matches!(judged(&evidence).verdict, Verdict::Faster | Verdict::Slower)
    });
    println!("{rate}");
    assert!(rate <= 0.014, "{rate}");
}

#[test]
fn one_wild_block_does_not_hide_a_change_that_is_clear_of_the_margin() {
    let evidence = run(plan(&["a", "b"]), 12, 1, |turn| {
        let wild = turn.block == 3 && turn.condition == 0;
        timed(turn.about(if wild { 9.0 } else { [1.0, 1.1][turn.condition] }, 0.002))
    });
    assert_eq!(judged(&evidence).verdict, Verdict::Slower);
}

#[test]
fn unpaired_data_is_covered_while_drift_is_within_the_allowance() {
    let coverage = share(500, |seed| {
        let drift = (1.0 + DRIFT_ALLOWANCE).powf(seed as f64 / 250.0 - 1.0);
        let (old, new) =
            (commands(&[("a", 1.0)], 10, 0.02, seed), commands(&[("a", drift)], 10, 0.02, !seed));
        covers(compare(&old, &new, &Judging::default()).unwrap().comparisons[0].interval, 1.0)
    });
    println!("{coverage}");
    assert!(coverage >= 0.95);
}

#[test]
fn stopping_on_width_keeps_coverage() {
    let coverage = share(2400, |seed| {
        // These stop after about 11 to 30 blocks, where a width that is small by chance does most harm.
        let (shape, precision) =
            ([Shape::Normal, Shape::Skewed][seed as usize % 2], [0.012, 0.015, 0.02][seed as usize % 3]);
        let time = |turn: &mut Turn| [1.0, 1.05][turn.condition] * turn.noise.factor(shape, 0.02);
        let mut evidence = run(plan(&["a", "b"]), 40, seed, |turn| bare(vec![time(turn)]));
        let width = |blocks: usize| widest_interval(&evidence.config.plan, &evidence.launches[..2 * blocks]);
        let blocks = (10..40).step_by(2).find(|&blocks| width(blocks).unwrap() <= precision).unwrap_or(40);
        evidence.launches.truncate(2 * blocks);
        covers(judged(&evidence).interval, 1.05)
    });
    println!("stopping on width: coverage {coverage}");
    assert!(coverage >= 0.93);
}

#[test]
fn the_width_is_that_of_the_report() {
    let width = |evidence: &Evidence| widest_interval(&evidence.config.plan, &evidence.launches);
    assert_eq!(width(&commands(&[("a", 1.0), ("b", 2.0)], 5, 0.01, 1)), None);
    let pair = commands(&[("a", 1.0), ("b", 2.0)], 12, 0.01, 1);
    let Comparison { ratio: Some(ratio), interval: Some(it), .. } = judged(&pair) else { panic!() };
    assert!(near(width(&pair), (it.high / ratio - 1.0).max(1.0 - it.low / ratio), 1e-9));
    let alone =
        run(plan(&["a"]), 6, 1, |turn| timed([8.0, 9.0, 10.0, 10.0, 10.5, 11.0][turn.block as usize]));
    assert_eq!(width(&alone), Some(0.2));
}

#[test]
fn the_count_to_settle_usually_does() {
    let evidence = |blocks, seed| commands(&[("a", 1.0), ("b", 1.03)], blocks, 0.04, seed);
    let advised = (0..150).filter_map(|seed| match judged(&evidence(10, seed)).caveats[..] {
        [Caveat::WouldSettle { needed, .. }] => Some(judged(&evidence(needed as u32, !seed)).verdict),
        _ => None,
    });
    let verdicts: Vec<Verdict> = advised.collect();
    let settled = verdicts.iter().filter(|&&verdict| verdict == Verdict::Slower).count();
    println!("settled {settled} of {}", verdicts.len());
    assert!(verdicts.len() > 50 && settled * 3 > verdicts.len() * 2, "{settled} of {}", verdicts.len());
}

#[test]
fn chance_rarely_warns_and_hardly_ever_withholds() {
    let (mut runs, mut withheld) = (0, 0);
    for (shape, blocks) in itertools::iproduct!([Shape::Normal, Shape::Skewed, Shape::TwoModes], [6, 10, 30])
    {
        let mut warned = 0;
        for seed in 0..600 {
            let evidence =
                run(plan(&["a", "b"]), blocks, seed, |turn| bare(vec![turn.noise.factor(shape, 0.1)]));
            let report = analyze(&evidence).unwrap();
            runs += 1;
            withheld += usize::from(report.comparisons[0].caveats.iter().any(Caveat::is_grave));
            warned += report.rows.iter().filter(|row| !row.time().unwrap().caveats.is_empty()).count();
        }
        println!("{shape:?} {blocks}: warned {warned} of 1200, withheld {withheld} of {runs}");
        assert!(
            matches!(shape, Shape::TwoModes) || warned <= 12,
            "{shape:?}, {blocks}: {warned} rows of 1,200"
        );
    }
    assert!(withheld * 1000 <= runs, "{withheld} of {runs}");
}

#[test]
fn shared_state_is_found_in_ten_blocks() {
    for spoiled in [[true, true], [true, false]] {
        let found = share(100, |seed| {
            let mut evidence = run(plan(&["a", "b"]), 10, seed, |turn| {
                let rebuilds = spoiled[turn.condition] && turn.previous != Some(turn.condition);
                timed(turn.about(if rebuilds { 0.05 } else { 0.01 }, 0.03))
            });
            let condition = 1 - evidence.launches[0].condition;
            evidence.launches.insert(0, Launch { condition, phase: Phase::Warmup, ..timed(0.05) });
            let comparison = judged(&evidence);
            comparison.verdict == Verdict::Inconclusive && comparison.caveats.iter().any(Caveat::is_grave)
        });
        println!("shared {spoiled:?}: {found}");
        assert!(found >= 0.9);
    }
}
