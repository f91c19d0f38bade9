//! One metric of every row in; the comparison of any two rows, with its verdict and caveats, out.

use super::blocks::{self, Block, level};
use super::estimate::by_machine;
use super::interference::without_waits;
use super::measure::{self, Measure, all_positive};
use super::metrics::{Reading, Source};
use super::rule::Rule;
use super::subject::Subject;
use super::{ALPHA, Caveat, Change, Comparison, Interval, Judged, Repeats, Verdict, rare_costs};
use crate::record::Judging;
use crate::stats::constants::{COPY_BIAS, DRIFT_ALLOWANCE, LEAST_WAITING, NOTABLE};
use crate::stats::{self, Shift};
use itertools::Itertools;
use std::collections::BTreeMap;

/// One metric of every row, and how to judge it.
pub(super) struct Column<'s, 'a> {
    pub source: &'s Source,
    pub subjects: &'s [Subject<'a>],
    /// Each row's readings, in launch order.
    pub readings: Vec<Vec<Reading<'a>>>,
    /// How far the machine's speed may have moved between unpaired rows, as a fraction. It starts
    /// as `--drift` or its default, and a caller that has measured the drift can replace it.
    pub drift: f64,
    /// The plain wall times of each row whose `readings` leave out waits for a CPU.
    plain: BTreeMap<usize, Vec<Reading<'a>>>,
    rule: Rule,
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

impl<'s, 'a> Column<'s, 'a> {
    pub fn read(
        source: &'s Source,
        subjects: &'s [Subject<'a>],
        judging: &Judging,
    ) -> Result<Self, super::Error> {
        Ok(Self {
            source,
            subjects,
            readings: subjects.iter().map(|subject| source.read(subject)).try_collect()?,
            drift: judging.drift.unwrap_or(DRIFT_ALLOWANCE),
            plain: BTreeMap::new(),
            rule: Rule {
                margin: judging.margin,
                limit: judging.fail_above.get(&source.info.name).copied(),
                better: source.info.better,
                drifts: source.drifts(),
            },
        })
    }

    /// Takes the waits for a CPU out of the times of a group, whose baseline comes first. It does
    /// so for all of its rows or for none, so that their times and their changes have one basis.
    pub fn leave_out_waits(&mut self, rows: &[usize], alpha: f64) {
        let plain = rows.iter().map(|&row| self.readings[row].as_slice()).collect_vec();
        let Some(corrected) = plain.iter().map(|it| without_waits(it)).collect::<Option<Vec<_>>>() else {
            return;
        };
        let total = |readings: &[Reading]| readings.iter().map(|reading| reading.value).sum::<f64>();
        let waited = |at: usize| total(&corrected[at]) < (1.0 - LEAST_WAITING) * total(plain[at]);
        // A program can bring waits on itself, as by lowering its priority. The plain times then
        // rule out the ratio of the corrected ones.
        let hides = |at: usize| {
            let blocks = blocks::complete(plain[0], plain[at]);
            if blocks.len() < stats::least_pairs(alpha) {
                return true;
            }
            let ratio = |blocks: &[Block]| measure::paired_ratio(blocks, true, self.rule, alpha);
            let claimed = ratio(&blocks::complete(&corrected[0], &corrected[at])).estimate;
            let costs = rare_costs::costs(&blocks);
            ratio(&blocks).rules_out(claimed, self.rule.margin)
                || (rare_costs::is_one_sided(&costs, claimed)
                    && stats::ratio_of_means(&costs, ALPHA).rules_out(claimed, NOTABLE))
        };
        if (0..rows.len()).any(waited) && !(1..rows.len()).any(hides) {
            for (&row, readings) in rows.iter().zip(corrected) {
                self.plain.insert(row, std::mem::replace(&mut self.readings[row], readings));
            }
        }
    }

    pub fn leaves_out_waits(&self, row: usize) -> bool {
        self.plain.contains_key(&row)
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

    /// The result is `None` where the two rows have nothing to compare.
    pub fn compare(&self, rows: [usize; 2], pairing: Pairing, alpha: f64) -> Option<Comparison> {
        // Only the rows of one group were checked against each other before their waits were left out.
        let sides = rows.map(|row| {
            self.plain
                .get(&row)
                .filter(|_| pairing != Pairing::Group)
                .unwrap_or(&self.readings[row])
                .as_slice()
        });
        if !self.source.can_compare(sides[0].first()?, sides[1].first()?) {
            return None;
        }
        let paired = pairing != Pairing::Unpaired;
        let measure = match paired {
            true => self.paired(rows, sides, pairing, alpha),
            false => self.unpaired(rows, sides, alpha),
        }?;
        let (shown, allowance) = self.allow(rows, measure.ratio, paired);
        let judged = Judged {
            ratio: shown.estimate,
            interval: shown.interval.map(Interval::from),
            measured: measure.ratio.interval.map(Interval::from),
        };
        let signed = sides.iter().copied().flatten().any(|reading| reading.value < 0.0);
        let from_zero = level(sides[0]) == 0.0;
        let stated = |ratio: f64| (!signed && (!from_zero || ratio == 1.0)).then_some(ratio.max(0.0));
        let mut comparison = Comparison {
            baseline: rows[0],
            candidate: rows[1],
            metric: self.source.info.name.clone(),
            ratio: stated(shown.estimate),
            interval: shown.interval.and_then(|it| stated(it.0).zip(stated(it.1))).map(Interval::from),
            level: 1.0 - alpha,
            verdict: self.rule.verdict(judged.interval),
            mean: measure.mean.map(|mean| {
                let interval = mean.interval.map(Interval::from);
                Change { ratio: mean.estimate, interval, verdict: self.rule.verdict(interval) }
            }),
            paired,
            blocks: measure.blocks,
            difference: measure.difference,
            difference_interval: measure.difference_interval,
            caveats: Vec::new(),
            judged,
            stalls: measure.mean.is_some_and(|mean| rare_costs::stalls(sides, shown.estimate, mean.estimate)),
        };
        if self.source.info.shown {
            comparison.caveats = self.caveats(&comparison, &measure, alpha);
            comparison.caveats.extend(allowance);
        }
        self.withhold(&mut comparison);
        Some(comparison)
    }

    pub fn change(&self, rows: [usize; 2], pairing: Pairing, alpha: f64) -> Option<Change> {
        let Comparison { ratio, interval, verdict, .. } = self.compare(rows, pairing, alpha)?;
        Some(Change { ratio: ratio?, interval, verdict })
    }

    fn paired(
        &self,
        rows: [usize; 2],
        sides: [&[Reading<'a>]; 2],
        pairing: Pairing,
        alpha: f64,
    ) -> Option<Measure> {
        let blocks = blocks::complete(sides[0], sides[1]);
        let machine = |block: &Block| self.subjects[rows[0]].machine(block.baseline[0].launch);
        let first = machine(blocks.first()?);
        let on_first = blocks.iter().filter(|block| machine(block) == first);
        let differences = stats::sorted(on_first.map(Block::difference));
        let ratio = measure::paired_ratio(&blocks, pairing == Pairing::Group, self.rule, alpha);
        let mean = || rare_costs::paired(&blocks, ratio.estimate, self.rule.margin, alpha);
        Some(Measure {
            ratio,
            mean: self.has_mean(sides).then(mean).flatten(),
            from_samples: false,
            blocks: blocks.len(),
            difference: stats::quantile(&differences, 0.5),
            difference_interval: stats::median_interval(&differences, ALPHA).map(Interval::from),
        })
    }

    fn unpaired(&self, rows: [usize; 2], sides: [&[Reading<'a>]; 2], alpha: f64) -> Option<Measure> {
        let [old, new] = [0, 1].map(|at| by_machine(&self.subjects[rows[at]], sides[at]));
        let shared = old.iter().cartesian_product(&new).find(|(old, new)| old.0 == new.0);
        let ((_, baseline), (_, candidate)) = shared.or(old.first().zip(new.first()))?;
        let measure = measure::unpaired([baseline, candidate], self.source.is_time(), alpha);
        let mean = || rare_costs::unpaired(baseline, candidate, measure.ratio.estimate);
        Some(Measure { mean: self.has_mean(sides).then(mean).flatten(), ..measure })
    }

    fn has_mean(&self, sides: [&[Reading]; 2]) -> bool {
        self.source.info.shown && self.source.is_cost() && sides.into_iter().all(all_positive)
    }

    /// Widens an interval for what no number of launches can show: the machine's drift between
    /// unpaired rows, or the pages that two copies of one file were given. The caveat says which.
    fn allow(&self, rows: [usize; 2], ratio: Shift, paired: bool) -> (Shift, Option<Caveat>) {
        let Some((low, high)) = ratio.interval.filter(|_| self.rule.drifts) else { return (ratio, None) };
        if !paired {
            let drifted = (low / (1.0 + self.drift), high * (1.0 + self.drift));
            return (ratio.spanning(Some(drifted)), Some(Caveat::Unpaired { allowance: self.drift }));
        }
        let copies = self.subjects[rows[0]].runs_a_copy_of(&self.subjects[rows[1]]);
        if copies && (ratio.estimate - 1.0).abs() < COPY_BIAS && ratio.rules_out(1.0, 0.0) {
            return (ratio.spanning(Some((1.0, 1.0))), Some(Caveat::Copies));
        }
        (ratio, None)
    }

    /// Takes back a verdict that the interval gives, where something else speaks against it.
    fn withhold(&self, comparison: &mut Comparison) {
        let [old, new] = [comparison.baseline, comparison.candidate].map(|row| &self.subjects[row]);
        let contradicts = |mean: Change| match comparison.verdict {
            Verdict::Equivalent => mean.verdict != Verdict::Equivalent,
            Verdict::Inconclusive => false,
            verdict => ![verdict, Verdict::Inconclusive].contains(&mean.verdict),
        };
        if comparison.mean.is_some_and(contradicts) {
            comparison.verdict = Verdict::Inconclusive;
        }
        if self.source.is_counter() && old.counted_by() != new.counted_by() {
            (comparison.ratio, comparison.interval, comparison.mean) = (None, None, None);
            comparison.caveats.clear();
            comparison.withhold(Caveat::UnlikeCounts);
        } else if old.exit_codes().zip(new.exit_codes()).is_some_and(|(old, new)| old != new) {
            comparison.withhold(Caveat::UnlikeExits);
        }
    }

    fn caveats(&self, comparison: &Comparison, measure: &Measure, alpha: f64) -> Vec<Caveat> {
        let [old, new] = [comparison.baseline, comparison.candidate].map(|row| &self.subjects[row]);
        let of = if comparison.paired && new.in_rounds { Repeats::Rounds } else { new.repeats() };
        let Judged { ratio, interval, measured } = comparison.judged;
        let mut caveats = Vec::new();
        match measured.zip(interval) {
            None => {
                let unpaired = || stats::least_unpaired(alpha).max(stats::least_pairs(ALPHA));
                let needed = if comparison.paired { stats::least_pairs(alpha) } else { unpaired() };
                caveats.push(Caveat::TooFew { needed, of });
            }
            Some(_) if measure.from_samples => caveats.push(Caveat::FromSamples),
            Some(_) if comparison.interval.is_none() => caveats.push(Caveat::NoRatio),
            Some(both) if comparison.verdict == Verdict::Inconclusive || self.rule.limit.is_some() => {
                caveats.extend(self.rule.to_settle(ratio, both.into(), (measure.blocks, of)));
            }
            Some(_) => {}
        }
        if let Some(mean) = comparison.mean {
            caveats
                .push(Caveat::RareCosts { ratio: mean.ratio, sure: mean.verdict != Verdict::Inconclusive });
        }
        caveats.extend(self.leaves_out_waits(comparison.candidate).then_some(Caveat::WithoutWaits));
        if let Some((baseline, candidate)) = old.condition.worker_count().zip(new.condition.worker_count())
            && baseline != candidate
        {
            caveats.push(Caveat::UnequalWorkers { baseline, candidate });
        }
        caveats
    }
}
