//! One setting's text to its value. Each error says what was expected.

use crate::record::{Metric, Placement, Shard, ShownMetric, TIME, display_units};
use itertools::Itertools;
use std::collections::BTreeSet;

const YEAR: f64 = 365.0 * 86400.0;

pub fn seconds(text: &str) -> Result<f64, String> {
    let seconds = text.parse().ok().or_else(|| Some(humantime::parse_duration(text).ok()?.as_secs_f64()));
    seconds
        .filter(|seconds| (0.0..=YEAR).contains(seconds))
        .ok_or_else(|| "expected a duration of at most a year, such as 500ms, 1.5s or 2m".into())
}

pub fn positive_seconds(text: &str) -> Result<f64, String> {
    positive(seconds(text)?)
}

/// `5` or `5%`, as a fraction.
pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.strip_suffix('%').unwrap_or(text).trim().parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    Ok(number.ok_or("expected a percentage of 0 or more, such as 2.5")? / 100.0)
}

pub fn positive_percent(text: &str) -> Result<f64, String> {
    positive(percent(text)?)
}

fn positive(value: f64) -> Result<f64, String> {
    if value > 0.0 { Ok(value) } else { Err("it must be more than 0".into()) }
}

pub fn placement(text: &str) -> Result<Placement, String> {
    text.parse().map_err(|_| "expected close or spread".into())
}

pub fn shard(text: &str) -> Result<Shard, String> {
    let shard = text
        .split_once('/')
        .and_then(|(index, of)| Some(Shard { index: index.parse().ok()?, of: of.parse().ok()? }));
    shard
        .filter(|shard| (1..=shard.of).contains(&shard.index))
        .ok_or_else(|| "expected I/N with I from 1 to N, such as 2/4".into())
}

#[derive(Clone, Debug)]
pub struct IgnoredCodes(pub BTreeSet<i32>);

/// A death by signal N counts as code 128 + N, as in a shell.
pub fn ignored_codes(text: &str) -> Result<IgnoredCodes, String> {
    if ["all-non-zero", ""].contains(&text) {
        return Ok(IgnoredCodes((1..=255).collect()));
    }
    let codes =
        text.split(',').map(|code| code.trim().parse::<u8>().map(i32::from)).collect::<Result<_, _>>();
    codes.map(IgnoredCodes).map_err(|_| "expected all-non-zero, or exit codes such as 1,2".into())
}

pub fn time_unit(text: &str) -> Result<String, String> {
    let unit = match text.strip_suffix("seconds").or(text.strip_suffix("second")) {
        Some("nano") => "ns",
        Some("micro") => "us",
        Some("milli") => "ms",
        Some("") => "s",
        _ => text,
    };
    check_unit("s", unit)
}

fn check_unit(base: &str, unit: &str) -> Result<String, String> {
    let unit = if unit == "µs" { "us" } else { unit };
    let mut known = display_units(base).iter().map(|(name, _)| *name);
    if known.clone().contains(&unit) {
        Ok(unit.into())
    } else {
        Err(format!("{unit:?} is not one of the units {}", known.join(", ")))
    }
}

#[derive(Clone, Debug)]
pub struct MetricList {
    pub shown: Vec<ShownMetric>,
    /// From `all`, which leaves out what this machine cannot collect.
    pub where_available: bool,
}

pub fn metrics(text: &str) -> Result<MetricList, String> {
    let every = Metric::ALL.iter().filter(|metric| !matches!(metric, Metric::PeakTree | Metric::TaskClock));
    let list = match text {
        "default" => format!("{TIME},memory_peak_resident"),
        "time" => format!("{TIME},time_cpu,time_user,time_system"),
        "all" => format!("{TIME},{}", every.skip(1).map(|metric| metric.name()).join(",")),
        _ => text.into(),
    };
    let shown: Vec<_> = list.split(',').map(|item| shown_metric(item.trim())).try_collect()?;
    if let Some(name) = shown.iter().map(|metric| &metric.name).duplicates().next() {
        return Err(format!("{name} is listed twice"));
    }
    Ok(MetricList { shown, where_available: text == "all" })
}

fn shown_metric(text: &str) -> Result<ShownMetric, String> {
    let (name, unit) = text.split_once(':').map_or((text, None), |(name, unit)| (name, Some(unit)));
    let name = metric_name(name)?;
    let base = if name == TIME { Some("s") } else { Metric::named(&name).map(Metric::unit) };
    let unit = match (base, unit) {
        (Some(base), Some(unit)) => Some(check_unit(base, unit)?),
        _ => unit.map(String::from),
    };
    Ok(ShownMetric { name, unit })
}

/// A kernel may define any name, so only a slip of the keyboard is refused this early.
fn metric_name(name: &str) -> Result<String, String> {
    let slip =
        Metric::ALL.iter().map(|metric| metric.name()).find(|known| strsim::levenshtein(known, name) <= 2);
    match slip {
        Some(known) if Metric::named(name).is_none() => {
            Err(format!("there is no metric {name:?}; did you mean {known}?"))
        }
        _ if ["", "all", "default"].contains(&name) => {
            Err("expected metrics' names, or one preset alone".into())
        }
        _ => Ok(name.into()),
    }
}

/// A threshold, for the headline metric unless it names another.
#[derive(Clone, Debug)]
pub struct Gate {
    pub metric: Option<String>,
    pub threshold: f64,
}

pub fn gate(text: &str) -> Result<Gate, String> {
    Ok(match text.rsplit_once('=') {
        Some((metric, threshold)) => {
            Gate { metric: Some(metric_name(metric)?), threshold: percent(threshold)? }
        }
        None => Gate { metric: None, threshold: percent(text)? },
    })
}
