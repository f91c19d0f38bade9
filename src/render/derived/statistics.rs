//! CSV at each level: samples, launches, conditions and comparisons.

use crate::analysis::{Caveat, Report, Status};
use crate::record::{Condition, Evidence, Launch, Metric, Outcome, TIME};
use crate::render::sheet::{Sheet, bounds};
use crate::render::{caveat, estimates, unit};
use itertools::{Itertools, chain};
use serde_json::json;
use std::io::{self, Write};

/// Every sample in the order taken, those of warm-ups and failed launches included and marked.
pub fn samples(evidence: &Evidence, out: &mut dyn Write) -> io::Result<()> {
    let headings = "condition_id,name,phase,block,launch,outcome,metric,unit,sample,value";
    let mut sheet = Sheet::new(out, headings.split(','))?;
    let conditions = &evidence.config.plan.conditions;
    let ids = conditions.iter().map(Condition::id).collect_vec();
    for launch in &evidence.launches {
        let outcome = match launch.outcome {
            Outcome::Ok => Status::Ok,
            Outcome::Failed(_) => Status::Failed,
            Outcome::TimedOut(_) => Status::TimedOut,
            Outcome::SetAside(_) => Status::SetAside,
        };
        let condition = (&ids[launch.condition], &conditions[launch.condition].name);
        let wall = launch.metrics.get(Metric::WallClock);
        for (metric, unit, samples) in series(launch, wall.as_slice()) {
            // There may be millions of samples, so one row is filled in again for each.
            let mut row =
                json!([condition, launch.phase, launch.block, launch.index, outcome, metric, unit, 0, 0]);
            for (at, &value) in samples.iter().enumerate() {
                (row[7], row[8]) = (at.into(), value.into());
                sheet.row(&row)?;
            }
        }
    }
    sheet.finish([])
}

/// Each list of samples, after its metric and unit.
fn series<'a>(launch: &'a Launch, wall: &'a [f64]) -> Vec<(&'a str, &'a str, &'a [f64])> {
    let Some(kernel) = &launch.kernel else { return vec![(TIME, "s", wall)] };
    let time = if kernel.samples_seconds.is_empty() { wall } else { &kernel.samples_seconds };
    let own = kernel.metrics.iter().map(|(name, it)| (&**name, &*it.unit, &*it.samples));
    chain![[("warmup_time", "s", &*kernel.warmup_seconds), (TIME, "s", time)], own].collect()
}

fn sentences(caveats: &[Caveat], unit: &str) -> String {
    caveats.iter().map(|it| caveat(it, unit)).join(" ")
}

/// Each metric of each launch that entered a figure.
pub fn processes(evidence: &Evidence, report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let headings = "condition_id,name,machine,metric,unit,block,launch,median,outlier,samples,min,\
                    lower_quartile,upper_quartile,max";
    let mut sheet = Sheet::new(out, headings.split(','))?;
    for row in report.rows.iter().filter(|row| row.status == Status::Ok) {
        for (machine, estimate) in estimates(row) {
            let lead = (row.condition.id(), &row.condition.name, machine, &estimate.metric);
            let unit = unit(report, &estimate.metric);
            for (at, it) in estimate.points.iter().enumerate() {
                let (index, outlier) =
                    (evidence.launches[it.position as usize].index, it.outlier.map(|it| it.to_string()));
                let spread = estimate.spreads.get(at).map_or(json!([1, null, null, null, null]), |it| {
                    json!([it.samples, it.min, it.lower_quartile, it.upper_quartile, it.max])
                });
                sheet.row(&json!([lead, unit, it.block, index, it.value, outlier, spread]))?;
            }
        }
    }
    sheet.finish([])
}

/// Each metric of each condition. One with no figures has one line, with its status.
pub fn conditions(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let figures = "machine,metric,unit,launches,median,low,high,mean,deviation,mad,min,p95,max,\
                   mild_outliers,severe_outliers,caveats";
    let mut sheet = Sheet::new(out, format!("condition_id,name,status,{figures}").split(','))?;
    for row in &report.rows {
        let lead = (row.condition.id(), &row.condition.name, row.status);
        if row.status != Status::Ok || row.estimates.is_empty() {
            sheet.row(&json!([lead, figures.split(',').map(|_| "").collect_vec()]))?;
            continue;
        }
        for (machine, it) in estimates(row) {
            let (unit, centre) = (unit(report, &it.metric), (it.median, bounds(it.interval), it.mean));
            let spread = (it.deviation, it.mad, it.min, it.p95, it.max, it.outliers.mild, it.outliers.severe);
            let caveats = sentences(&it.caveats, unit);
            sheet.row(&json!([lead, machine, it.metric, unit, it.points.len(), centre, spread, caveats]))?;
        }
    }
    sheet.finish([])
}

pub fn comparisons(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let headings = "baseline,candidate,metric,ratio,low,high,level,verdict,paired,blocks,unit,difference,\
                    difference_low,difference_high,caveats";
    let rows = report.comparisons.iter().map(|it| {
        let names = [it.baseline, it.candidate].map(|row| &report.rows[row].condition.name);
        let (change, unit) =
            ((it.ratio, bounds(it.interval), it.level, it.verdict), unit(report, &it.metric));
        let difference = (unit, it.difference, bounds(it.difference_interval));
        json!([names, it.metric, change, it.paired, it.blocks, difference, sentences(&it.caveats, unit)])
    });
    Sheet::new(out, headings.split(','))?.finish(rows)
}
