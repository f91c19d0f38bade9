//! Two rows' readings of one metric in; their ratio, its interval and the verdict out.

use super::blocks::{self, level};
use super::campaign::disturbance;
use super::estimate::by_machine;
use super::interference::undisturbed;
use super::metrics::{Reading, Source};
use super::subject::Subject;
use super::{ALPHA, Caveat, Change, Comparison, Interval, ROUNDING, Repeats, Verdict};
use crate::record::{Better, Judging};
use crate::stats::constants::DRIFT_ALLOWANCE;
use crate::stats::{self, Shift};
use itertools::Itertools;
use std::borrow::Cow;

/// A change whose interval reaches into the margin must hold at a level this many times stricter.
const CONFIRMING: f64 = 5.0;
/// How much wider that makes a 95% interval.
const CONFIRMING_WIDTH: f64 = 1.32;

/// One metric of every row, and how to judge it.
pub(super) struct Column<'s, 'a> {
    pub source: &'s Source,
    pub subjects: &'s [Subject<'a>],
    /// By row, in launch order.
    pub readings: Vec<Vec<Reading<'a>>>,
    pub judging: Judging,
    /// How far the machine's speed may have moved between unpaired rows, as a fraction. It starts
    /// as `--drift` or its default, and a caller that has measured the drift can replace it.
    pub drift: f64,
}

/// How two rows' launches stand to each other.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pairing {
    /// They were launched together in each block.
    Group,
    /// They are of different groups, whose blocks alternated.
    Alternating,
    Unpaired,
}

/// A comparison before it is judged. The ratio is infinite where the baseline is zero.
struct Measure {
    ratio: Shift,
    /// The drift allowance that the interval includes.
    allowance: f64,
    /// Whether waits for a CPU were taken off the times.
    without_waits: bool,
    blocks: usize,
    difference: f64,
    difference_interval: Option<(f64, f64)>,
}

impl<'s, 'a> Column<'s, 'a> {
    pub fn read(
        source: &'s Source,
        subjects: &'s [Subject<'a>],
        judging: &Judging,
    ) -> Result<Self, super::Error> {
        let readings = subjects.iter().map(|subject| source.read(subject)).try_collect()?;
        Ok(Self {
            source,
            subjects,
            readings,
            judging: judging.clone(),
            drift: judging.drift.unwrap_or(DRIFT_ALLOWANCE),
        })
    }

    /// How two rows of one campaign were launched.
    pub fn pairing(&self, rows: [usize; 2], one_group: bool) -> Pairing {
        let [first, second] = rows.map(|row| &self.subjects[row]);
        let launches = first.measured.iter().merge_by(&second.measured, |a, b| a.0 < b.0);
        match first.paired {
            true if one_group => Pairing::Group,
            true if launches
                .tuple_windows()
                .all(|((_, a), (_, b))| a.session != b.session || a.block <= b.block) =>
            {
                Pairing::Alternating
            }
            _ => Pairing::Unpaired,
        }
    }

    /// `None` where the two rows have nothing to compare.
    pub fn compare(&self, rows: [usize; 2], pairing: Pairing, alpha: f64) -> Option<Comparison> {
        let paired = pairing != Pairing::Unpaired;
        let measure = if paired { self.paired(rows, pairing, alpha) } else { self.unpaired(rows, alpha) }?;
        let signed = rows.iter().flat_map(|&row| &self.readings[row]).any(|reading| reading.value < 0.0);
        let stated = |ratio: f64| (ratio.is_finite() && !signed).then_some(ratio.max(0.0));
        let mut comparison = Comparison {
            baseline: rows[0],
            candidate: rows[1],
            metric: self.source.info.name.clone(),
            ratio: stated(measure.ratio.estimate),
            interval: measure
                .ratio
                .interval
                .and_then(|(low, high)| stated(low).zip(stated(high)))
                .map(Interval::from),
            level: 1.0 - alpha,
            verdict: self.confirmed_verdict(&measure, rows, pairing, alpha)?,
            paired,
            blocks: measure.blocks,
            difference: measure.difference,
            difference_interval: measure.difference_interval.map(Interval::from),
            caveats: Vec::new(),
        };
        let [old, new] = rows.map(|row| &self.subjects[row]);
        if self.source.is_counter() && old.counted_by() != new.counted_by() {
            (comparison.ratio, comparison.interval, comparison.verdict) = (None, None, Verdict::Inconclusive);
            comparison.caveats.push(Caveat::UnlikeCounts);
        } else if self.source.info.shown {
            comparison.caveats = self.caveats(&comparison, &measure, alpha);
        }
        Some(comparison)
    }

    pub fn change(&self, rows: [usize; 2], pairing: Pairing, alpha: f64) -> Option<Change> {
        let Comparison { ratio, interval, verdict, .. } = self.compare(rows, pairing, alpha)?;
        Some(Change { ratio: ratio?, interval, verdict })
    }

    /// Chance alone moves a 95% interval off no change in one run of 20, but seldom far. Unpaired
    /// intervals have the drift allowance against that.
    fn confirmed_verdict(
        &self,
        measure: &Measure,
        rows: [usize; 2],
        pairing: Pairing,
        alpha: f64,
    ) -> Option<Verdict> {
        let judge = |ratio| verdict(ratio, self.judging.margin, self.source.info.better);
        let first = judge(measure.ratio);
        let clear = |(low, high)| low > 1.0 + self.judging.margin || high < 1.0 - self.judging.margin;
        if pairing == Pairing::Unpaired
            || !matches!(first, Verdict::Faster | Verdict::Slower)
            || measure.ratio.interval.is_some_and(clear)
        {
            return Some(first);
        }
        let strictest_possible = (1.0 - measure.blocks as f64).exp2();
        Some(judge(self.paired(rows, pairing, (alpha / CONFIRMING).max(strictest_possible))?.ratio))
    }

    fn paired(&self, rows: [usize; 2], pairing: Pairing, alpha: f64) -> Option<Measure> {
        let [baseline, candidate] = rows.map(|row| in_block_order(&self.readings[row]));
        let blocks = blocks::complete(&baseline, &candidate);
        let machine = |block: &blocks::Block| self.subjects[rows[0]].machine(block.baseline[0].launch);
        let first = machine(blocks.first()?);
        let mut without_waits = None;
        let ratio = if all_positive(&baseline) && all_positive(&candidate) {
            let values = blocks.iter().map(|block| block.log_ratio(pairing == Pairing::Group)).collect_vec();
            if self.source.is_time() {
                without_waits = undisturbed_shift(&blocks, &values, alpha);
            }
            without_waits.unwrap_or_else(|| stats::paired_shift(values, alpha)).map(f64::exp)
        } else {
            relative(stats::paired_shift(blocks.iter().map(blocks::Block::difference), alpha), &baseline)
        };
        let on_first = blocks.iter().filter(|block| machine(block) == first);
        let differences = stats::sorted(on_first.map(blocks::Block::difference));
        Some(Measure {
            ratio,
            allowance: 0.0,
            without_waits: without_waits.is_some(),
            blocks: blocks.len(),
            difference: stats::quantile(&differences, 0.5),
            difference_interval: stats::median_interval(&differences, ALPHA),
        })
    }

    fn unpaired(&self, rows: [usize; 2], alpha: f64) -> Option<Measure> {
        let [old, new] = rows.map(|row| by_machine(&self.subjects[row], &self.readings[row]));
        let shared = old.iter().cartesian_product(&new).find(|(old, new)| old.0 == new.0);
        let ((_, baseline), (_, candidate)) = shared.or(old.first().zip(new.first()))?;
        let shift = |scale: fn(f64) -> f64| {
            let [old, new] =
                [baseline, candidate].map(|side| side.iter().map(|it| scale(it.value)).collect_vec());
            stats::unpaired_shift(&old, &new, alpha)
        };
        let mut ratio = match all_positive(baseline) && all_positive(candidate) {
            true => shift(f64::ln).map(f64::exp),
            false => relative(shift(|value| value), baseline),
        };
        // With no pairs to check it against, taking out the waits for a CPU can only add doubt.
        if let Some(sides) =
            self.source.is_time().then(|| undisturbed(baseline).zip(undisturbed(candidate))).flatten()
        {
            let [old, new] = [sides.0, sides.1].map(|side| side.into_iter().map(f64::ln).collect_vec());
            let other = stats::unpaired_shift(&old, &new, alpha).map(f64::exp).interval;
            ratio.interval = ratio.interval.zip(other).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        }
        let allowance = if self.source.drifts() { self.drift } else { 0.0 };
        let blocks = baseline.len().min(candidate.len());
        // Many launches on one side cannot make up for too few on the other.
        let enough = ratio.interval.filter(|_| blocks >= stats::least_pairs(ALPHA));
        ratio.interval =
            enough.map(|(low, high)| (low.min(low / (1.0 + allowance)), high.max(high * (1.0 + allowance))));
        let difference = level(candidate) - level(baseline);
        Some(Measure {
            ratio,
            allowance,
            without_waits: false,
            blocks,
            difference,
            difference_interval: None,
        })
    }

    fn caveats(&self, comparison: &Comparison, measure: &Measure, alpha: f64) -> Vec<Caveat> {
        let [old, new] = [comparison.baseline, comparison.candidate].map(|row| &self.subjects[row]);
        let of = if comparison.paired && new.in_rounds { Repeats::Rounds } else { new.repeats() };
        let mut caveats = Vec::new();
        if measure.ratio.interval.is_none() {
            let unpaired = || stats::least_unpaired(alpha).max(stats::least_pairs(ALPHA));
            let needed = if comparison.paired { stats::least_pairs(alpha) } else { unpaired() };
            caveats.push(Caveat::TooFew { needed, of });
        } else if comparison.interval.is_none() {
            caveats.push(Caveat::NoRatio);
        } else if comparison.verdict == Verdict::Inconclusive {
            caveats.extend(to_settle(measure, self.judging.margin, of));
        }
        let waited = |row: usize| {
            let summary = disturbance(self.readings[row].iter().map(|reading| reading.launch));
            summary.and_then(|summary| summary.waiting).is_some_and(|share| share >= 0.01)
        };
        if measure.without_waits && (waited(comparison.baseline) || waited(comparison.candidate)) {
            caveats.push(Caveat::WithoutWaits);
        }
        if measure.allowance > 0.0 {
            caveats.push(Caveat::Unpaired { allowance: measure.allowance });
        }
        if let Some((baseline, candidate)) = old.condition.worker_count().zip(new.condition.worker_count())
            && baseline != candidate
        {
            caveats.push(Caveat::UnequalWorkers { baseline, candidate });
        }
        caveats
    }
}

/// The shift once other processes' turns on the CPU are taken out. `None` where few blocks allow
/// that, or the plain `log_ratios` rule the result out: the waits are then part of what differs.
fn undisturbed_shift(blocks: &[blocks::Block], log_ratios: &[f64], alpha: f64) -> Option<Shift> {
    const BEYOND_CHANCE: f64 = 1e-4;
    let corrected = blocks.iter().map(blocks::Block::undisturbed_log_ratio).collect_vec();
    if 2 * corrected.iter().flatten().count() <= blocks.len() {
        return None;
    }
    let shift = stats::paired_shift(
        corrected.iter().zip(log_ratios).map(|(own, plain)| own.unwrap_or(*plain)),
        alpha,
    );
    let plain = stats::sorted(log_ratios.iter().copied());
    let (low, high) =
        stats::median_interval(&plain, BEYOND_CHANCE).unwrap_or((plain[0], plain[plain.len() - 1]));
    (low..=high).contains(&shift.estimate).then_some(shift)
}

/// Merged shards hold their blocks out of order.
fn in_block_order<'r, 'a>(readings: &'r [Reading<'a>]) -> Cow<'r, [Reading<'a>]> {
    let mut readings = Cow::from(readings);
    if !readings.is_sorted_by_key(|reading| reading.launch.block) {
        readings.to_mut().sort_by_key(|reading| reading.launch.block);
    }
    readings
}

fn all_positive(readings: &[Reading]) -> bool {
    readings.iter().all(|reading| reading.value > 0.0 && reading.samples.iter().all(|sample| *sample > 0.0))
}

/// Zero has no logarithm, so such data is compared by difference, as a share of the baseline.
fn relative(difference: Shift, baseline: &[Reading]) -> Shift {
    let scale = level(baseline).abs();
    difference.map(|difference| if difference == 0.0 { 1.0 } else { 1.0 + difference / scale })
}

fn verdict(ratio: Shift, margin: f64, better: Better) -> Verdict {
    let Some((low, high)) = ratio.interval else { return Verdict::Inconclusive };
    let margin = margin + ROUNDING;
    let (rise, fall) = match better {
        Better::Lower => (Verdict::Slower, Verdict::Faster),
        Better::Higher => (Verdict::Faster, Verdict::Slower),
        Better::Unknown => return Verdict::Inconclusive,
    };
    if low > 1.0 && ratio.estimate > 1.0 + margin {
        rise
    } else if high < 1.0 && ratio.estimate < 1.0 - margin {
        fall
    } else if low >= 1.0 - margin && high <= 1.0 + margin {
        Verdict::Equivalent
    } else {
        Verdict::Inconclusive
    }
}

/// The count at which the interval would give a verdict, if the estimate stayed where it is and
/// the width fell with the square root of the count. `None` where drift alone leaves no room.
fn to_settle(measure: &Measure, margin: f64, of: Repeats) -> Option<Caveat> {
    let (low, high) = measure.ratio.interval?;
    let change = (measure.ratio.estimate - 1.0).abs();
    let room = match change > margin {
        true if measure.allowance > 0.0 => change,
        true => (change / CONFIRMING_WIDTH).max(change - margin),
        false => margin - change,
    } - measure.allowance;
    if room <= 0.0 && measure.allowance > 0.0 {
        return None;
    }
    // An interval that would only just do falls short in every second run.
    let factor = (1.2 * ((high - low) / 2.0 - measure.allowance) / room).powi(2).max(1.5);
    if factor > 100.0 {
        return Some(Caveat::AtMargin { margin });
    }
    let needed = (measure.blocks as f64 * factor).ceil() as usize;
    let step = 10usize.pow(needed.ilog10().saturating_sub(1).max(1));
    Some(Caveat::WouldSettle { needed: needed.next_multiple_of(step), of })
}
