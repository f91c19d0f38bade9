//! A report or a history in, JSON out. Most keys are the fields of the report's own types, as
//! [`published`] gives them. No launch is listed.

use super::{caveat, unit};
use crate::analysis::{Campaign, Caveat, Comparison, Estimate, History, Report, Row, Trend};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

const SCHEMA_VERSION: u32 = 1;
/// The keys under which a number is the position of a row.
const ROW_KEYS: [&str; 5] = ["name", "baseline", "candidate", "best", "tied"];

pub fn json(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let controls = report.campaigns.last().map_or(&[][..], |it| &it.controls);
    let first = json!({"schema_version": SCHEMA_VERSION, "controls": controls});
    let conditions = streamed("conditions", report.rows.iter().map(|row| condition(report, row)));
    let comparisons = streamed("comparisons", report.comparisons.iter().map(|it| comparison(report, it)));
    let thresholds = json!({"thresholds": report.judging.fail_above});
    let mut last = json!({
        "headline": report.headline().name,
        "margin": report.judging.margin,
        "gate": report.gate.as_ref().map(|gate| joined(published(gate, &report.rows), thresholds)),
        "campaigns": Value::from_iter(report.campaigns.iter().map(campaign)),
        "analyses": published(&report.matrix, &report.rows),
    });
    if report.is_old_against_new() {
        let rows = report.unmatched.iter().map(|&row| &report.rows[row]);
        last["unmatched"] = rows.map(|row| json!({"name": row.condition.name, "side": row.label})).collect();
        last["differences"] = json!(report.differences);
    }
    write(&joined(joined(first, conditions), joined(comparisons, last)), out)
}

pub fn json_history(history: &History, out: &mut dyn Write) -> io::Result<()> {
    let trend = |trend: &Trend| {
        let unit = history.metrics.iter().find(|it| it.name == trend.metric).map(|it| &it.unit);
        joined(json!({"name": trend.condition.name, "unit": unit}), published(trend, &[]))
    };
    let trends = Vec::from_iter(history.trends.iter().map(trend));
    write(&json!({"schema_version": SCHEMA_VERSION, "revisions": history.revisions, "trends": trends}), out)
}

pub(super) fn write(document: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut out = BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, document)?;
    writeln!(out)?;
    out.flush()
}

/// An object of one list, whose items are built one at a time, so that a large report is never held twice.
pub(super) fn streamed(key: &str, items: impl Iterator<Item: Serialize> + Clone) -> impl Serialize {
    struct List<I>(I);
    impl<I: Iterator<Item: Serialize> + Clone> Serialize for List<I> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(self.0.clone())
        }
    }
    BTreeMap::from([(key, List(items))])
}

/// What serde makes of `item`, with each row called by its name, and each `interval` given as `low`
/// and `high`. Those are `null` where there is no interval.
pub(super) fn published(item: impl Serialize, rows: &[Row]) -> Value {
    let mut value = json!(item);
    resolve(&mut value, false, rows);
    value
}

fn resolve(value: &mut Value, is_row: bool, rows: &[Row]) {
    match (value.as_u64().filter(|_| is_row).and_then(|row| rows.get(row as usize)), value) {
        (Some(row), value) => *value = json!(row.condition.name),
        (_, Value::Array(items)) => items.iter_mut().for_each(|item| resolve(item, is_row, rows)),
        (_, Value::Object(members)) => {
            members.iter_mut().for_each(|(key, it)| resolve(it, ROW_KEYS.contains(&key.as_str()), rows));
            if let Some(interval) = members.shift_remove("interval") {
                members.extend(["low", "high"].map(|bound| (bound.into(), interval[bound].clone())));
            }
        }
        _ => {}
    }
}

/// The members of two objects. Once it is a [`Value`], the second's stands where both have a key.
pub(super) fn joined(first: impl Serialize, second: impl Serialize) -> impl Serialize {
    #[derive(Serialize)]
    struct Joined<A, B> {
        #[serde(flatten)]
        first: A,
        #[serde(flatten)]
        second: B,
    }
    Joined { first, second }
}

fn caveats(caveats: &[Caveat], unit: &str) -> Value {
    caveats.iter().map(|it| json!(joined(it, json!({"message": caveat(it, unit)})))).collect()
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
        object["machines"] = row.machines.iter().map(machine).collect();
    }
    object
}

fn metrics(report: &Report, estimates: &[Estimate]) -> Map<String, Value> {
    let entry = |it: &Estimate| {
        let unit = unit(report, &it.metric);
        let worded = json!({"unit": unit, "caveats": caveats(&it.caveats, unit)});
        (it.metric.clone(), json!(joined(published(it, &[]), worded)))
    };
    estimates.iter().map(entry).collect()
}

fn comparison(report: &Report, it: &Comparison) -> Value {
    let difference = published(json!({"median": it.difference, "interval": it.difference_interval}), &[]);
    let caveats = caveats(&it.caveats, unit(report, &it.metric));
    json!(joined(published(it, &report.rows), json!({"difference": difference, "caveats": caveats})))
}

fn campaign(it: &Campaign) -> Value {
    let planned = json!({
        "id": it.config.campaign_id,
        "benchdrive_version": it.config.benchdrive_version,
        "imported_from": it.config.imported_from,
        "preset": it.config.plan.preset,
        "seed": it.config.plan.seed,
        "order": it.config.plan.order,
        "schedule": it.config.schedule,
        "git": it.environment.as_ref().and_then(|environment| environment.git.as_ref()),
    });
    json!(joined(planned, it))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::{at_commit, commands, sweep, workers};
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

    /// The path of each key, with nothing for a position in a list.
    fn keys(value: &Value, path: &str) -> Vec<String> {
        match value {
            Value::Object(members) => {
                members.iter().flat_map(|(key, it)| keys(it, &format!("{path}/{key}"))).collect()
            }
            Value::Array(items) => items.iter().flat_map(|it| keys(it, path)).collect(),
            Value::String(_) => vec![format!("{path} (text)")],
            _ => vec![path.into()],
        }
    }

    /// Programs read these keys, and a renamed field would change one unnoticed.
    #[test]
    fn the_keys_stay() {
        let mut gated = sweep();
        gated.config.plan.judging.fail_above.insert("time".into(), 0.03);
        let all = [gated, workers()].map(|it| keys(&serde_json::from_slice(&written(&it)).unwrap(), ""));
        let paths = std::collections::BTreeSet::from_iter(all.concat());
        insta::assert_snapshot!(Vec::from_iter(paths).join("\n"));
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
