//! One campaign's evidence in, its [`Report`] out; and the steps that `compare` shares with that.

use super::campaign::campaign;
use super::comparison::{Column, Pairing};
use super::estimate::{by_machine, estimate};
use super::metrics::{Source, catalogue};
use super::subject::Subject;
use super::{
    ALPHA, Caveat, Error, Report, Row, RowGroup, Status, correctness, daemons, gate, gather, geomean, level,
    matrix, predecessor, sweep, warnings,
};
use crate::record::{Evidence, Order, Plan, Sort};

/// Judges a campaign as its own plan says.
pub fn analyze(evidence: &Evidence) -> Result<Report, Error> {
    let plan = &evidence.config.plan;
    let mut subjects = Subject::all(evidence)?;
    let campaign = campaign(evidence, &subjects);
    let pairing = if campaign.paired { Pairing::Group } else { Pairing::Unpaired };
    let alternated = campaign.paired && plan.order == Order::Interleaved && !campaign.lockstep;
    let (rows, groups) = outline(plan, &mut subjects);
    let mut report = Report {
        campaigns: vec![campaign],
        judging: plan.judging.clone(),
        rows,
        groups,
        ..Report::default()
    };
    let sources = catalogue(&subjects, &plan.judging)?;
    let columns = fill(&mut report, &subjects, &sources, pairing)?;
    if plan.order == Order::Interleaved {
        daemons::withhold(&mut report, &evidence.launches);
    }
    if let Some(time) = columns.iter().find(|column| column.source.is_time()) {
        if alternated {
            predecessor::withhold(&mut report, time, &evidence.launches);
        }
        report.matrix = matrix::of_time(&report, plan, time);
        report.matrix.sweeps = sweep::sweeps(&report, plan, time);
    }
    report.matrix.best = matrix::best(&report, plan, &columns[0]);
    if let Some(asked) = plan.count.precision {
        check_precision(&mut report, asked);
    }
    Ok(conclude(report))
}

/// Rows without their figures, grouped as the plan says.
pub(super) fn outline(plan: &Plan, subjects: &mut [Subject]) -> (Vec<Row>, Vec<RowGroup>) {
    let mut rows = correctness::rows(plan, subjects);
    let mut groups = Vec::new();
    for group in plan.groups() {
        let baseline = (group.members.len() > 1).then(|| group.members[0]);
        for &member in &group.members {
            let (row, condition) = (&mut rows[member], &plan.conditions[member]);
            row.group = groups.len();
            if baseline.is_some() {
                row.label = plan.row_label(condition);
            }
        }
        groups.push(RowGroup { label: group.label, baseline, rows: group.members });
    }
    (rows, groups)
}

/// Each baseline and candidate that are both valid and measured.
fn pairs(rows: &[Row], groups: &[RowGroup]) -> Vec<[usize; 2]> {
    let valid = |&row: &usize| rows[row].status == Status::Ok && rows[row].processes > 0;
    let pair = |(candidate, row): (usize, &Row)| Some([groups[row.group].baseline?, candidate]);
    rows.iter()
        .enumerate()
        .filter_map(pair)
        .filter(|pair| pair[0] != pair[1] && pair.iter().all(valid))
        .collect()
}

/// Adds every estimate and comparison. Returns the headline's readings, and those of time.
pub(super) fn fill<'s, 'a>(
    report: &mut Report,
    subjects: &'s [Subject<'a>],
    sources: &'s [Source],
    pairing: Pairing,
) -> Result<Vec<Column<'s, 'a>>, Error> {
    let mut kept = Vec::new();
    for (at, source) in sources.iter().enumerate() {
        let column = compare_rows(report, subjects, source, at == 0, pairing)?;
        for (index, row) in report.rows.iter_mut().enumerate() {
            describe(row, &column, index);
        }
        if at == 0 || source.is_time() {
            kept.push(column);
        }
    }
    for comparison in report.comparisons.iter_mut().filter(|it| it.metric == sources[0].info.name) {
        let [old, new] =
            [comparison.baseline, comparison.candidate].map(|row| report.rows[row].digest.as_ref());
        comparison
            .caveats
            .extend(old.zip(new).filter(|(old, new)| old != new).map(|_| Caveat::UnlikeResults));
    }
    for comparison in report.comparisons.iter().filter(|it| it.caveats.contains(&Caveat::FromSamples)) {
        for row in [comparison.baseline, comparison.candidate] {
            for estimate in report.rows[row].estimates.iter_mut().filter(|it| it.metric == comparison.metric)
            {
                estimate.caveats.retain(|it| !matches!(it, Caveat::TooFew { .. } | Caveat::Unreplicated));
            }
        }
    }
    Ok(kept)
}

/// Adds one metric to the report, with each row's comparison on it, and returns its readings.
pub(super) fn compare_rows<'s, 'a>(
    report: &mut Report,
    subjects: &'s [Subject<'a>],
    source: &'s Source,
    is_headline: bool,
    pairing: Pairing,
) -> Result<Column<'s, 'a>, Error> {
    let mut column = Column::read(source, subjects, &report.judging)?;
    let mut pairs = pairs(&report.rows, &report.groups);
    pairs.retain(|pair| pair.iter().all(|&row| !column.readings[row].is_empty()));
    // Bonferroni's correction makes a table that decides something hold as a whole.
    let decisive = is_headline || report.judging.fail_above.contains_key(&source.info.name);
    let alpha = if decisive { table_alpha(report) / pairs.len().max(1) as f64 } else { ALPHA };
    if source.is_time() && pairing == Pairing::Group {
        for (baseline, candidates) in gather(pairs.iter().map(|&pair| pair.into())) {
            column.leave_out_waits(&[vec![baseline], candidates].concat(), alpha);
        }
    }
    report.comparisons.extend(pairs.iter().filter_map(|&pair| column.compare(pair, pairing, alpha)));
    report.comparisons.sort_by_key(|comparison| comparison.candidate);
    report.metrics.push(source.info.clone());
    Ok(column)
}

fn table_alpha(report: &Report) -> f64 {
    if report.is_old_against_new() { ALPHA } else { level::table_alpha(&report.campaigns[0].config.plan) }
}

/// Notes each headline interval that reaches further than `--precision` asked.
fn check_precision(report: &mut Report, asked: f64) {
    let missed = |reach: Option<f64>| {
        reach.filter(|&it| it > asked).map(|reached| Caveat::PrecisionMissed { asked, reached })
    };
    let headline = &report.metrics[0].name;
    for comparison in report.comparisons.iter_mut().filter(|it| it.metric == *headline) {
        let judged = comparison.judged;
        comparison.caveats.extend(missed(judged.measured.and_then(|it| it.reach(judged.ratio))));
    }
    for row in report.rows.iter_mut().filter(|row| report.groups[row.group].baseline.is_none()) {
        for estimate in row.estimates.iter_mut().filter(|it| it.metric == *headline) {
            estimate.caveats.extend(missed(estimate.interval.and_then(|it| it.reach(estimate.median))));
        }
    }
}

fn describe(row: &mut Row, column: &Column, index: usize) {
    let (source, subject) = (column.source, &column.subjects[index]);
    let machines = by_machine(subject, &column.readings[index]);
    for (at, (machine, readings)) in machines.iter().enumerate() {
        let mut estimate = estimate(&source.info.name, readings);
        if source.info.shown {
            estimate.caveats = warnings::caveats(subject, source, readings, &estimate);
            estimate.caveats.extend(column.leaves_out_waits(index).then_some(Caveat::WithoutWaits));
        }
        if machines.len() > 1 {
            match row.machines.iter_mut().find(|(known, _)| known == machine) {
                Some((_, estimates)) => estimates.push(estimate.clone()),
                None => row.machines.push((machine.to_string(), vec![estimate.clone()])),
            }
            estimate
                .caveats
                .extend(source.info.shown.then_some(Caveat::OneMachine { machines: machines.len() }));
        }
        if at == 0 {
            row.estimates.push(estimate);
        }
    }
}

/// The steps that need every verdict to be final.
pub(super) fn conclude(mut report: Report) -> Report {
    if report.judging.sort == Sort::Time {
        let time = |row: &usize| report.rows[*row].time().map_or(f64::INFINITY, |time| time.median);
        for group in &mut report.groups {
            group.rows.sort_by(|a, b| time(a).total_cmp(&time(b)));
        }
    }
    report.matrix.geometric_means = geomean::geometric_means(&report, table_alpha(&report));
    report.gate = gate::gate(&report);
    report
}
