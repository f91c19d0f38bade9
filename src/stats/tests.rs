use super::noise::{Noise, Shape};
use super::ranks::{rank_sum_rank, sign_rank, signed_rank};
use super::sums::Sums;
use super::*;
use proptest::prelude::*;
use statrs::distribution::{Binomial, DiscreteCDF};

const LAUNCHES: [usize; 6] = [6, 7, 10, 13, 20, 50];

/// The share of `runs` in which `happens`.
fn rate(runs: usize, mut happens: impl FnMut() -> bool) -> f64 {
    (0..runs).filter(|_| happens()).count() as f64 / runs as f64
}

fn covers(interval: Option<(f64, f64)>, truth: f64) -> bool {
    interval.is_some_and(|(low, high)| low <= truth + 1e-12 && truth - 1e-12 <= high)
}

#[test]
fn critical_values_are_those_of_the_published_tables() {
    assert_eq!([5, 6, 9, 20, 100].map(|n| sign_rank(n, 0.05)), [None, Some(0), Some(1), Some(5), Some(39)]);
    assert_eq!(
        [5, 6, 10, 20, 50].map(|n| signed_rank(n, 0.05)),
        [None, Some(0), Some(8), Some(52), Some(434)]
    );
    assert_eq!([7, 8, 20].map(|n| signed_rank(n, 0.01)), [None, Some(0), Some(37)]);
    assert_eq!(signed_rank(100, 0.05), Some(1954), "the exact value is 1955");
    let sizes = [(3, 3), (4, 4), (10, 10), (20, 8), (20, 20)];
    assert_eq!(sizes.map(|(a, b)| rank_sum_rank(a, b, 0.05)), [None, Some(0), Some(23), Some(41), Some(127)]);
}

#[test]
fn the_least_counts_are_the_first_with_an_interval() {
    for comparisons in [1, 2, 3, 10, 1000] {
        let alpha = 0.05 / f64::from(comparisons);
        let (pairs, each) = (least_pairs(alpha), least_unpaired(alpha));
        assert!(signed_rank(pairs, alpha).is_some() && signed_rank(pairs - 1, alpha).is_none());
        assert!(
            rank_sum_rank(each, each, alpha).is_some() && rank_sum_rank(each - 1, each - 1, alpha).is_none()
        );
    }
}

#[test]
fn a_summary_matches_numpy() {
    let values = [1.0, 2.0, 4.0, 8.0, 16.0, 100.0];
    let summary = Summary::of(&values);
    assert_eq!((summary.median, summary.mad), (6.0, 4.5));
    assert_eq!((summary.lower_quartile, summary.upper_quartile), (2.5, 14.0));
    assert!(
        (summary.mean - 131.0 / 6.0).abs() < 1e-12 && (summary.deviation.unwrap() - 38.680_313).abs() < 1e-4
    );
    assert_eq!(quantile(&values, 0.95), 79.0);
    assert!(summary.is_past_fence(32.0, 1.5) && !summary.is_past_fence(32.0, 3.0));
    assert!(!Summary::of(&[1.0, 1.0, 1.0, 1.0, 9.0]).is_past_fence(9.0, 1.5));
}

#[test]
fn the_exact_interval_contains_the_bootstrap_of_single_samples() {
    for count in (7..400).step_by(2) {
        // A resample's median is at most the value of some rank when most of its draws are.
        let at_most =
            |rank: u64| Binomial::new((rank + 1) as f64 / count as f64, count).unwrap().sf(count / 2);
        let rank = sign_rank(count as usize, 0.05).unwrap() as u64;
        assert!(rank == 0 || at_most(rank - 1) < 0.025, "{count}");
    }
}

#[test]
fn the_bootstrap_agrees_with_drawing_resamples() {
    for count in [4, 12, 15] {
        let mut noise = Noise::new(1);
        let mut launch = |level: f64| sorted((0..count).map(|_| level + noise.normal()));
        let launches: Vec<_> = (0..9).map(|at| launch(f64::from(at) / 10.0)).collect();
        let mut pick = |count: usize| (noise.uniform() * count as f64) as usize;
        let mut resample = || {
            let samples = &launches[pick(9)];
            median((0..count).map(|_| samples[pick(count)]))
        };
        let drawn = sorted((0..4000).map(|_| median((0..9).map(|_| resample()))));
        let (low, high) = bootstrap_interval(&launches, 0.05);
        assert!((quantile(&drawn, 0.015)..=quantile(&drawn, 0.035)).contains(&low));
        assert!((quantile(&drawn, 0.965)..=quantile(&drawn, 0.985)).contains(&high));
    }
}

#[test]
fn a_ratio_of_means_is_bounded_where_the_t_test_rejects() {
    let pairs = [[1.0, 2.1], [1.2, 2.2], [0.9, 2.0], [1.1, 2.5], [1.0, 1.9], [1.3, 2.4]];
    let mean = ratio_of_means(&pairs, 0.01);
    assert!((mean.estimate - 13.1 / 6.5).abs() < 1e-12);
    for bound in <[f64; 2]>::from(mean.interval.unwrap()) {
        let residuals = Summary::of(&sorted(pairs.map(|[first, second]| second - bound * first)));
        let t = residuals.mean / residuals.deviation.unwrap() * 6f64.sqrt();
        assert!((t.abs() - 4.032).abs() < 1e-3, "the tables give 4.032 for 5 degrees of freedom, not {t}");
    }
}

#[test]
fn a_median_is_covered() {
    let mut noise = Noise::new(2);
    for (shape, count) in itertools::iproduct!(Shape::ALL, LAUNCHES) {
        let mut launches = || sorted((0..count).map(|_| noise.factor(shape, 0.02)));
        let coverage = rate(1500, || covers(median_interval(&launches(), 0.05), 1.0));
        println!("{shape:?}, {count}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn a_paired_ratio_is_covered_under_drift_and_autocorrelation() {
    let mut noise = Noise::new(3);
    for (shape, count, restless) in itertools::iproduct!(Shape::ALL, LAUNCHES, [0.0, 1.0]) {
        let coverage = rate(1000, || {
            let (mut wander, mut drift) = (0.0, 0.0);
            let block = |_| {
                let sign = if noise.uniform() < 0.5 { 1.0 } else { -1.0 };
                let [first, second] = [(); 2].map(|()| {
                    (wander, drift) = (0.8 * wander + 0.03 * noise.normal(), drift + 0.01);
                    restless * (wander + drift) + noise.factor(shape, 0.02).ln()
                });
                0.05 + sign * (second - first)
            };
            covers(paired_shift((0..count).map(block), 0.05).interval, 0.05)
        });
        println!("{shape:?}, {count}, {restless}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn quiet_blocks_among_wild_ones_give_a_narrow_interval_that_still_covers() {
    let mut noise = Noise::new(8);
    for (count, quiet) in itertools::iproduct!([16, 24, 54], [0.3, 0.55, 0.8]) {
        let mut block = |_| noise.normal() * if noise.uniform() < quiet { 0.002 } else { 0.2 };
        let intervals: Vec<_> =
            (0..1500).map(|_| paired_shift((0..count).map(&mut block), 0.05).interval).collect();
        let coverage = intervals.iter().filter(|it| covers(**it, 0.0)).count() as f64 / 1500.0;
        let width = median(intervals.iter().flatten().map(|(low, high)| high - low));
        println!("{count}, {quiet}: {coverage}, {width}");
        assert!(coverage >= 0.93 && (count < 54 || quiet < 0.5 || width < 0.005));
    }
}

#[test]
fn an_unpaired_shift_is_covered() {
    let mut noise = Noise::new(4);
    for (shape, (left, right)) in itertools::iproduct!(Shape::ALL, [(6, 6), (10, 10), (7, 20), (55, 50)]) {
        let mut side = |count, level: f64| {
            (0..count).map(|_| (level * noise.factor(shape, 0.02)).ln()).collect::<Vec<_>>()
        };
        let coverage = rate(1000, || {
            covers(unpaired_shift(&side(left, 1.0), &side(right, 1.1), 0.05).interval, 1.1f64.ln())
        });
        println!("{shape:?}, {left} and {right}: {coverage}");
        assert!(coverage >= 0.93);
    }
}

#[test]
fn shapes_are_rarely_seen_in_clean_data() {
    let mut noise = Noise::new(5);
    for (shape, count) in itertools::iproduct!([Shape::Normal, Shape::Skewed], [10, 13, 20, 50]) {
        let mut launches = || (0..count).map(|_| noise.factor(shape, 0.15)).collect::<Vec<_>>();
        let modes = rate(2000, || two_modes(&sorted(launches())).is_some());
        let trends = rate(2000, || trend(&launches()).is_some());
        assert!(modes <= 0.01 && trends <= 0.005, "{shape:?}, {count}: {modes}, {trends}");
    }
}

#[test]
fn shapes_are_seen_where_they_are() {
    let mut noise = Noise::new(6);
    let mut launches = |count| sorted((0..count).map(|_| noise.factor(Shape::TwoModes, 0.02)));
    assert!(rate(200, || two_modes(&launches(40)).is_some()) > 0.95);
    let modes = two_modes(&launches(2000)).unwrap();
    assert!((modes.high - modes.low - 0.4).abs() < 0.01 && (modes.high_share - 0.3).abs() < 0.03);
    let mut rising = || {
        (0..20).map(|at| (1.0 + 0.02 * f64::from(at)) * noise.factor(Shape::Normal, 0.03)).collect::<Vec<_>>()
    };
    assert!(rate(200, || trend(&rising()).is_some_and(|change| change > 0.15)) > 0.95);
}

#[test]
fn a_hundred_thousand_blocks_need_no_list_of_averages() {
    let mut noise = Noise::new(7);
    let shift = paired_shift((0..100_000).map(|_| 0.5 + noise.normal()), 0.05);
    let (low, high) = shift.interval.unwrap();
    // The estimator's deviation on normal data is the square root of pi / 3n.
    assert!((high - low - 2.0 * 1.96 * 0.003_236).abs() < 2e-4 && (shift.estimate - 0.5).abs() < 0.01);
}

/// Lists with ties, with far outliers, and with neither.
fn values() -> impl Strategy<Value = Vec<f64>> {
    let tied = || (-2..3).prop_map(f64::from);
    let wild = prop_oneof![tied(), -1e-9..1e-9, -1e30..1e30];
    let lists = |value: BoxedStrategy<f64>| prop::collection::vec(value, 1..30);
    prop_oneof![lists(tied().boxed()), lists((-1.0..1.0).boxed()), lists(wild.boxed())].prop_map(sorted)
}

proptest! {
    #[test]
    fn selected_sums_are_those_of_the_full_list(rows in values(), columns in values(), stride in 1..9usize) {
        let within = rows.iter().enumerate().flat_map(|(at, a)| rows[at..].iter().map(move |b| a + b));
        let between = itertools::iproduct!(&rows, &columns).map(|(a, b)| a + b);
        for (all, mut sums) in [(sorted(within), Sums::within(&rows)), (sorted(between), Sums::between(&rows, &columns))] {
            prop_assert_eq!(sums.count(), all.len());
            for rank in (0..all.len()).step_by(stride * stride) {
                prop_assert_eq!(sums.select(rank), all[rank]);
            }
        }
    }

    #[test]
    fn swapping_the_sides_mirrors_a_shift(values in values()) {
        let (shift, mirror) = (paired_shift(values.clone(), 0.05), paired_shift(values.iter().map(|it| -it), 0.05));
        prop_assert_eq!(shift.estimate, -mirror.estimate);
        prop_assert_eq!(shift.interval, mirror.interval.map(|(low, high)| (-high, -low)));
        prop_assert!(shift.interval.is_none_or(|(low, high)| low <= shift.estimate && shift.estimate <= high));
    }

    #[test]
    fn selection_and_sorting_give_one_median(values in values()) {
        prop_assert_eq!(median(values.iter().rev().copied()), quantile(&values, 0.5));
    }
}
