//! CSV at each level: samples, launches, conditions and comparisons.

use super::sheet;
use crate::analysis::{Caveat, Report, Spread, Status};
use crate::record::{Condition, Evidence, Launch, Metric, Outcome, TIME};
use crate::render::export::sheet::{Field, bounds, fields};
use crate::render::{caveat, estimates};
use itertools::{Itertools, chain};
use std::io::{self, Write};

/// Every sample in the order taken, those of warm-ups and failed launches included and marked.
pub fn samples(evidence: &Evidence, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "condition_id,name,phase,block,launch,outcome,metric,unit,sample,value")?;
    let conditions = &evidence.config.plan.conditions;
    let ids = conditions.iter().map(Condition::id).collect_vec();
    for launch in &evidence.launches {
        let (id, name) = (&ids[launch.condition], &conditions[launch.condition].name);
        let phase = launch.phase.to_string();
        let outcome = match launch.outcome {
            Outcome::Ok => "ok",
            Outcome::Failed(_) => "failed",
            Outcome::TimedOut(_) => "timed_out",
            Outcome::SetAside(_) => "set_aside",
        };
        let lead = fields![id, name, &phase, launch.block, launch.index, outcome];
        let wall = launch.metrics.get(Metric::WallClock);
        for (metric, unit, samples) in series(launch, wall.as_slice()) {
            for (at, &value) in samples.iter().enumerate() {
                sheet.row(chain![lead.clone(), fields![metric, unit, at, value]])?;
            }
        }
    }
    sheet.finish()
}

/// Each list of samples, after its metric and unit.
fn series<'a>(launch: &'a Launch, wall: &'a [f64]) -> Vec<(&'a str, &'a str, &'a [f64])> {
    let Some(kernel) = &launch.kernel else { return vec![(TIME, "s", wall)] };
    let time = if kernel.samples_seconds.is_empty() { wall } else { &kernel.samples_seconds };
    let own = kernel.metrics.iter().map(|(name, it)| (&**name, &*it.unit, &*it.samples));
    chain![[("warmup_time", "s", &*kernel.warmup_seconds), (TIME, "s", time)], own].collect()
}

fn unit<'a>(report: &'a Report, metric: &str) -> &'a str {
    report.metric(metric).map_or("", |metric| &metric.unit)
}

fn sentences(caveats: &[Caveat], unit: &str) -> String {
    caveats.iter().map(|it| caveat(it, unit)).join(" ")
}

/// Each metric of each launch that entered a figure.
pub fn processes(evidence: &Evidence, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(
        out,
        "condition_id,name,machine,metric,unit,block,launch,median,outlier,samples,min,lower_quartile,\
         upper_quartile,max",
    )?;
    for row in report.rows.iter().filter(|row| row.status == Status::Ok) {
        let id = row.condition.id();
        for (machine, estimate) in estimates(row) {
            let lead =
                fields![&id, &row.condition.name, machine, &estimate.metric, unit(report, &estimate.metric)];
            for (at, point) in estimate.points.iter().enumerate() {
                let index = evidence.launches[point.position as usize].index;
                let outlier = point.outlier.map(|it| it.to_string()).unwrap_or_default();
                let spread = estimate.spreads.get(at);
                let quartiles =
                    |it: &Spread| [it.min, it.lower_quartile, it.upper_quartile, it.max].map(Some);
                sheet.row(chain![
                    lead.clone(),
                    fields![point.block, index, point.value, outlier, spread.map_or(1, |it| it.samples)],
                    spread.map(quartiles).unwrap_or_default().map(Field::from),
                ])?;
            }
        }
    }
    sheet.finish()
}

/// Each metric of each condition. One with no figures has one line, with its status.
pub fn conditions(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    const FIGURES: &str = "machine,metric,unit,launches,median,low,high,mean,deviation,mad,min,p95,max,\
                           mild_outliers,severe_outliers,caveats";
    let mut sheet = sheet(out, &format!("condition_id,name,status,{FIGURES}"))?;
    for row in &report.rows {
        let lead = fields![row.condition.id(), &row.condition.name, row.status.to_string()];
        if row.status != Status::Ok || row.estimates.is_empty() {
            sheet.row(chain![lead, FIGURES.split(',').map(|_| "".into())])?;
            continue;
        }
        for (machine, it) in estimates(row) {
            let (unit, [low, high]) = (unit(report, &it.metric), bounds(it.interval));
            sheet.row(chain![
                lead.clone(),
                fields![machine, &it.metric, unit, it.points.len(), it.median, low, high],
                fields![it.mean, it.deviation, it.mad, it.min, it.p95, it.max],
                fields![it.outliers.mild, it.outliers.severe, sentences(&it.caveats, unit)],
            ])?;
        }
    }
    sheet.finish()
}

pub fn comparisons(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(
        out,
        "baseline,candidate,metric,ratio,low,high,level,verdict,paired,blocks,unit,difference,\
         difference_low,difference_high,caveats",
    )?;
    for it in &report.comparisons {
        let [baseline, candidate] = [it.baseline, it.candidate].map(|row| &report.rows[row].condition.name);
        let ([low, high], unit) = (bounds(it.interval), unit(report, &it.metric));
        sheet.row(chain![
            fields![baseline, candidate, &it.metric, it.ratio, low, high, it.level, it.verdict.to_string()],
            fields![it.paired, it.blocks, unit, it.difference],
            bounds(it.difference_interval).map(Field::from),
            fields![sentences(&it.caveats, unit)],
        ])?;
    }
    sheet.finish()
}
