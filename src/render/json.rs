//! A report or a history in, JSON out. Rows are named, and no launch is listed.

use super::{caveat, unit};
use crate::analysis::{
    Campaign, Caveat, Change, Comparison, Contrast, Estimate, History, Interval, Report, Row, Sweep, Trend,
};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value, json};
use std::io::{self, BufWriter, Write};

const SCHEMA_VERSION: u32 = 1;

pub fn json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    write(&Document(report), out)
}

pub fn json_history(history: &History, out: &mut dyn Write) -> io::Result<()> {
    let trend = |trend: &Trend| {
        let steps = trend.steps.iter().map(|step| {
            let own =
                json!({"revision": step.revision, "median": step.median, "change": step.change.map(change)});
            bounded(own, step.interval)
        });
        let unit = history.metrics.iter().find(|it| it.name == trend.metric).map(|it| &it.unit);
        json!({"name": trend.condition.name, "metric": trend.metric, "unit": unit, "steps": list(steps),
            "drift": trend.drift, "drift_is_estimated": trend.drift_is_estimated})
    };
    let trends = list(history.trends.iter().map(trend));
    write(&json!({"schema_version": SCHEMA_VERSION, "revisions": history.revisions, "trends": trends}), out)
}

pub(super) fn write(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

struct Document<'a>(&'a Report);

/// A list whose items are built one at a time, so that a large report is never held twice.
pub(super) struct Streamed<I>(pub I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Streamed<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.clone())
    }
}

impl Serialize for Document<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = self.0;
        let name = |row: usize| &report.rows[row].condition.name;
        let gate = report.gate.as_ref().map(|gate| {
            let findings = gate.findings.iter().map(
                |it| json!({"outcome": it.outcome, "fails": it.fails, "name": it.row.map(name), "metric": it.metric, "reason": it.reason}),
            );
            json!({"outcome": gate.outcome, "thresholds": report.judging.fail_above, "findings": list(findings)})
        });
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("schema_version", &SCHEMA_VERSION)?;
        map.serialize_entry("controls", report.campaigns.last().map_or(&[][..], |it| &it.controls))?;
        map.serialize_entry("conditions", &Streamed(report.rows.iter().map(|row| condition(report, row))))?;
        map.serialize_entry(
            "comparisons",
            &Streamed(report.comparisons.iter().map(|it| comparison(report, it))),
        )?;
        map.serialize_entry("headline", &report.headline().name)?;
        map.serialize_entry("margin", &report.judging.margin)?;
        map.serialize_entry("gate", &gate)?;
        map.serialize_entry("campaigns", &Streamed(report.campaigns.iter().map(campaign)))?;
        if report.is_old_against_new() {
            let unmatched = report
                .unmatched
                .iter()
                .map(|&row| json!({"name": name(row), "side": report.rows[row].label}));
            map.serialize_entry("unmatched", &Streamed(unmatched))?;
            map.serialize_entry("differences", &report.differences)?;
        }
        map.serialize_entry("analyses", &analyses(report))?;
        map.end()
    }
}

fn list<T: Into<Value>>(items: impl Iterator<Item = T>) -> Value {
    items.collect()
}

/// An object with `low` and `high` added, each `null` where there is no interval.
pub(super) fn bounded(mut object: Value, interval: Option<Interval>) -> Value {
    object["low"] = interval.map(|interval| interval.low).into();
    object["high"] = interval.map(|interval| interval.high).into();
    object
}

fn change(change: Change) -> Value {
    bounded(json!({"ratio": change.ratio, "verdict": change.verdict}), change.interval)
}

fn caveats(caveats: &[Caveat], unit: &str) -> Value {
    list(caveats.iter().map(|it| {
        let mut object = json!(it);
        object["message"] = caveat(it, unit).into();
        object
    }))
}

pub(super) fn parameters(row: &Row) -> Map<String, Value> {
    row.condition.parameters.iter().map(|(name, value)| (name.clone(), json!(value))).collect()
}

fn condition(report: &Report, row: &Row) -> Value {
    let mut object = json!({
        "name": row.condition.name,
        "status": row.status,
        "processes": row.processes,
        "metrics": metrics(report, &row.estimates),
        "id": row.condition.id(),
        "command": row.condition.command,
        "parameters": parameters(row),
        "case": row.condition.case,
        "failure": row.failure,
        "kernel": row.kernel,
        "verified": row.verified,
        "digest": row.digest,
        "work": row.work,
    });
    if report.is_old_against_new() {
        object["side"] = json!(row.label);
    }
    if !row.machines.is_empty() {
        let machine = |(name, own): &(_, Vec<_>)| json!({"machine": name, "metrics": metrics(report, own)});
        object["machines"] = list(row.machines.iter().map(machine));
    }
    object
}

fn metrics(report: &Report, estimates: &[Estimate]) -> Map<String, Value> {
    let entry = |it: &Estimate| {
        let unit = unit(report, &it.metric);
        let object = json!({
            "unit": unit,
            "median": it.median,
            "low": it.interval.map(|interval| interval.low),
            "high": it.interval.map(|interval| interval.high),
            "mean": it.mean,
            "deviation": it.deviation,
            "mad": it.mad,
            "min": it.min,
            "max": it.max,
            "p95": it.p95,
            "outliers": it.outliers,
            "caveats": caveats(&it.caveats, unit),
        });
        (it.metric.clone(), object)
    };
    estimates.iter().map(entry).collect()
}

fn comparison(report: &Report, it: &Comparison) -> Value {
    json!({
        "baseline": report.rows[it.baseline].condition.name,
        "candidate": report.rows[it.candidate].condition.name,
        "metric": it.metric,
        "ratio": it.ratio,
        "low": it.interval.map(|interval| interval.low),
        "high": it.interval.map(|interval| interval.high),
        "verdict": it.verdict,
        "mean": it.mean.map(change),
        "level": it.level,
        "paired": it.paired,
        "blocks": it.blocks,
        "difference": bounded(json!({"median": it.difference}), it.difference_interval),
        "caveats": caveats(&it.caveats, unit(report, &it.metric)),
    })
}

fn campaign(it: &Campaign) -> Value {
    let (config, plan) = (&it.config, &it.config.plan);
    json!({
        "id": config.campaign_id,
        "benchdrive_version": config.benchdrive_version,
        "imported_from": config.imported_from,
        "started": it.started,
        "preset": plan.preset,
        "seed": plan.seed,
        "order": plan.order,
        "schedule": config.schedule,
        "paired": it.paired,
        "lockstep": it.lockstep,
        "validate_only": it.validate_only,
        "machines": it.machines,
        "git": it.environment.as_ref().and_then(|environment| environment.git.as_ref()),
        "executables": it.executables,
        "counting": it.counting,
        "interruption": it.interruption,
        "redone_blocks": it.redone_blocks,
        "hook_failures": it.hook_failures,
        "restoration": it.restoration,
        "disturbance": it.disturbance,
    })
}

fn analyses(report: &Report) -> Value {
    let matrix = &report.matrix;
    let name = |row: usize| report.rows[row].condition.name.as_str();
    let contrast = |it: &Contrast| json!({"baseline": name(it.baseline), "candidate": name(it.candidate), "paired": it.paired, "change": change(it.change)});
    let best = matrix.best.iter().map(
        |it| json!({"dataset": it.dataset, "best": it.row.map(name), "tied": list(it.tied.iter().copied().map(name))}),
    );
    let scaling = matrix.scaling.iter().map(|scaling| {
        let points = scaling.points.iter().map(|it| {
            let own = json!({"name": name(it.row), "workers": it.workers, "efficiency": it.efficiency, "speedup": it.speedup});
            bounded(own, it.interval)
        });
        json!({"label": scaling.label, "points": list(points)})
    });
    let throughput = matrix.throughput.iter().map(|it| {
        let rates = it.rates.iter().map(|&(row, rate)| json!({"name": name(row), "per_second": rate}));
        json!({"label": it.label, "workers": it.workers, "unit": it.unit, "rates": list(rates)})
    });
    let variance = matrix.variance.iter().map(
        |it| json!({"name": name(it.row), "between": it.between, "within": it.within, "launch_share": it.launch_share}),
    );
    json!({
        "sweeps": list(matrix.sweeps.iter().map(sweep)),
        "best": list(best),
        "scaling": list(scaling),
        "throughput": list(throughput),
        "single_thread": list(matrix.single_thread.iter().map(contrast)),
        "placement": list(matrix.placement.iter().map(contrast)),
        "geometric_means": list(matrix.geometric_means.iter().map(|it| bounded(json!(it), it.interval))),
        "variance": list(variance),
    })
}

fn sweep(sweep: &Sweep) -> Value {
    let curves = sweep.curves.iter().map(|curve| {
        let points =
            curve.points.iter().map(|it| bounded(json!({"at": it.at, "seconds": it.value}), it.interval));
        json!({"label": curve.label, "points": list(points)})
    });
    json!({
        "parameter": sweep.parameter,
        "label": sweep.label,
        "work_unit": sweep.work_unit,
        "curves": list(curves),
        "crossovers": sweep.crossovers,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::{at_commit, commands, sweep};
    use crate::analysis::{analyze, history};
    use crate::record::{Evidence, Judging};

    fn written(evidence: &Evidence) -> Vec<u8> {
        let mut bytes = Vec::new();
        json(&analyze(evidence).unwrap(), &mut bytes).unwrap();
        bytes
    }

    #[test]
    fn the_fixed_fields_are_there_and_open_bounds_are_null() {
        for (blocks, bound, verdict) in [(6, json!(2.0), "slower"), (5, Value::Null, "inconclusive")] {
            let bytes = written(&commands(&[("a", 1.0), ("b", 2.0)], blocks, 0.0, 1));
            let document: Value = serde_json::from_slice(&bytes).unwrap();
            let holds = |object: &Value, wanted: Value| {
                for (key, value) in wanted.as_object().unwrap() {
                    assert_eq!(object.get(key), Some(value), "{key}");
                }
            };
            holds(&document, json!({"schema_version": 1, "controls": []}));
            let (condition, comparison) = (&document["conditions"][1], &document["comparisons"][0]);
            holds(condition, json!({"name": "b", "status": "ok", "processes": blocks}));
            holds(
                &condition["metrics"]["time"],
                json!({"unit": "s", "median": 2.0, "low": bound, "high": bound}),
            );
            holds(
                comparison,
                json!({"baseline": "a", "candidate": "b", "metric": "time", "verdict": verdict}),
            );
            holds(comparison, json!({"ratio": 2.0, "low": bound, "high": bound}));
        }
    }

    #[test]
    fn the_same_evidence_gives_the_same_bytes() {
        assert_eq!(written(&sweep()), written(&sweep()));
    }

    #[test]
    fn a_history_lists_each_step() {
        let campaigns =
            [at_commit("a", "2026-01-01T00:00:00Z", 1.0), at_commit("b", "2026-01-02T00:00:00Z", 2.0)];
        let mut bytes = Vec::new();
        json_history(&history(&campaigns, &Judging::default()).unwrap(), &mut bytes).unwrap();
        let document: Value = serde_json::from_slice(&bytes).unwrap();
        assert_eq!(document["revisions"][1]["commit"], "b");
        assert_eq!(document["trends"][0]["steps"][1]["change"]["verdict"], "slower");
    }
}
