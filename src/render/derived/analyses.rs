//! A CSV file for each analysis across rows.

use super::sheet;
use crate::analysis::{Contrast, Report};
use crate::render::export::sheet::{bounds, fields};
use itertools::Itertools;
use std::io::{self, Write};

fn name(report: &Report, row: usize) -> &str {
    &report.rows[row].condition.name
}

pub fn best(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "dataset,best,metric,unit,median,low,high,tied")?;
    let metric = report.headline();
    for it in &report.matrix.best {
        let row = it.row.map(|row| &report.rows[row]);
        let estimate = row.and_then(|row| row.estimate(&metric.name));
        let (median, [low, high]) =
            (estimate.map(|it| it.median), bounds(estimate.and_then(|it| it.interval)));
        let best = row.map_or("", |row| &row.label);
        let tied = it.tied.iter().map(|&row| &report.rows[row].label).join("; ");
        sheet.row(fields![&it.dataset, best, &metric.name, &metric.unit, median, low, high, tied])?;
    }
    sheet.finish()
}

pub fn sweeps(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "group,curve,parameter,at,per,seconds,low,high")?;
    for sweep in &report.matrix.sweeps {
        let per = sweep.work_unit.as_deref().unwrap_or_default();
        for curve in &sweep.curves {
            for it in &curve.points {
                let [low, high] = bounds(it.interval);
                sheet.row(fields![
                    &sweep.label,
                    &curve.label,
                    &sweep.parameter,
                    it.at,
                    per,
                    it.value,
                    low,
                    high
                ])?;
            }
        }
    }
    sheet.finish()
}

pub fn scaling(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "group,name,workers,reference_workers,seconds,speedup,low,high,efficiency")?;
    for scaling in &report.matrix.scaling {
        for it in &scaling.points {
            let (group, name, reference) = (&scaling.label, name(report, it.row), scaling.points[0].workers);
            let [low, high] = bounds(it.interval);
            sheet.row(fields![
                group,
                name,
                it.workers,
                reference,
                it.seconds,
                it.speedup,
                low,
                high,
                it.efficiency
            ])?;
        }
    }
    sheet.finish()
}

pub fn throughput(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "group,name,workers,unit,per_second")?;
    for it in &report.matrix.throughput {
        for &(row, rate) in &it.rates {
            sheet.row(fields![&it.label, name(report, row), it.workers, &it.unit, rate])?;
        }
    }
    sheet.finish()
}

pub fn contrasts(report: &Report, contrasts: &[Contrast], out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "group,baseline,candidate,ratio,low,high,verdict,paired")?;
    for it in contrasts {
        let [baseline, candidate] = [it.baseline, it.candidate].map(|row| name(report, row));
        let ([low, high], verdict) = (bounds(it.change.interval), it.change.verdict.to_string());
        sheet.row(fields![&it.label, baseline, candidate, it.change.ratio, low, high, verdict, it.paired])?;
    }
    sheet.finish()
}

pub fn geometric_means(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "baseline,candidate,metric,ratio,rows")?;
    for it in &report.matrix.geometric_means {
        sheet.row(fields![&it.baseline, &it.candidate, &report.headline().name, it.ratio, it.rows])?;
    }
    sheet.finish()
}

pub fn variance(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = sheet(out, "name,between_launches,within_launches,launch_share")?;
    for it in &report.matrix.variance {
        sheet.row(fields![name(report, it.row), it.between, it.within, it.launch_share])?;
    }
    sheet.finish()
}
