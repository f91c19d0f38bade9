//! Error rates of the whole analysis, on seeded data.

use super::*;
use crate::stats::noise::{Noise, Shape};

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
fn identical_programs_get_a_verdict_at_most_once_in_a_hundred_whatever_the_noise() {
    let shapes = [Shape::Normal, Shape::Skewed, Shape::TwoModes];
    for (blocks, size) in itertools::iproduct!([6, 10, 24], [0.03, 0.3]) {
        let rate = share(3000, |seed| {
            let shape = shapes[seed as usize % 3];
            let evidence =
                run(plan(&["a", "b"]), blocks, seed, |turn| bare(vec![turn.noise.factor(shape, size).abs()]));
            matches!(judged(&evidence).verdict, Verdict::Faster | Verdict::Slower)
        });
        println!("{blocks} blocks, noise of {size}: {rate}");
        assert!(rate <= 0.01);
    }
}

#[test]
fn a_bias_that_a_whole_campaign_shares_is_covered() {
    let coverage = share(400, |seed| {
        let bias = Noise::new(!seed).factor(Shape::Normal, 0.001);
        covers(judged(&commands(&[("a", 1.0), ("b", bias)], 50, 0.005, seed)).interval, 1.0)
    });
    println!("{coverage}");
    assert!(coverage >= 0.93);
}

#[test]
fn a_geometric_mean_is_covered() {
    let coverage = share(400, |seed| {
        let plan = grid(&[("backend", &["old", "new"]), ("input", &["a", "b", "c", "d"])]);
        let evidence = run(plan, 12, seed, |turn| {
            let time = [1.0, 1.1][turn.condition % 2];
            bare(vec![turn.about(time, 0.002 * (1 + turn.condition) as f64)])
        });
        covers(analyze(&evidence).unwrap().matrix.geometric_means[0].interval, 1.1)
    });
    println!("{coverage}");
    assert!((0.93..1.0).contains(&coverage));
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
fn the_default_allowance_covers_the_drift_of_a_shared_machine() {
    // Each stretch of measuring has a speed of its own, which varies by 3%.
    let coverage = |drift| {
        share(500, |seed| {
            let mut speeds = Noise::new(seed);
            let [old, new] = [1, 2].map(|side| {
                commands(&[("a", speeds.factor(Shape::Normal, 0.03))], 10, 0.02, 1000 * side + seed)
            });
            let judging = Judging { drift, ..Judging::default() };
            covers(compare(&old, &new, &judging).unwrap().comparisons[0].interval, 1.0)
        })
    };
    let (usual, none) = (coverage(None), coverage(Some(0.0)));
    println!("{usual}, and {none} with no allowance");
    assert!(usual >= 0.97 && none < 0.5);
}

#[test]
fn the_width_is_that_of_the_report() {
    let width = |evidence: &Evidence| standings(&evidence.config.plan, &evidence.launches)[0].reach;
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
