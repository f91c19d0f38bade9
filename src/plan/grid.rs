//! Parameters, their values, and the grid of all their combinations.

use super::settings::Commands;
use super::{Error, MOST_CONDITIONS, MOST_TEXT_BYTES};
use crate::record::{Axis, REVISION, Role, numeric};
use itertools::Itertools;
use rust_decimal::Decimal;

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub values: Vec<String>,
    /// Its values came from a range of powers: they are sizes, which nobody means to rank.
    sweep: bool,
}

/// One value of each parameter.
pub type Point = Vec<(String, String)>;

impl Parameter {
    pub fn listed(name: &str, items: Vec<String>) -> Result<Self, Error> {
        let mut parameter = Self { name: name.into(), values: Vec::new(), sweep: false };
        for item in items {
            match item.split_once("..").and_then(|(low, high)| Some((power(low)?, power(high)?))) {
                Some(((base, low), (other, high))) if base == other && low <= high => {
                    parameter.values.extend((low..=high).map(|exponent| format!("{base}^{exponent}")));
                    parameter.sweep = true;
                }
                Some(_) => {
                    return Err(Error(format!("the sweep {item} must rise, with one base, as in 2^8..2^22")));
                }
                None => parameter.values.push(item),
            }
            check_size(parameter.values.len(), 0)?;
        }
        if parameter.values.is_empty() {
            return Err(Error(format!("the parameter {name} has no values")));
        }
        Ok(parameter)
    }

    fn scanned(name: &str, low: &str, high: &str, step: Option<&str>) -> Result<Self, Error> {
        if step.is_none() && power(low).is_some() && power(high).is_some() {
            return Self::listed(name, vec![format!("{low}..{high}")]);
        }
        let refuse = |problem: &str| Error(format!("cannot scan {name} from {low} to {high}: {problem}"));
        let number = |text: &str| {
            Decimal::from_str_exact(text).map_err(|_| refuse(&format!("{text} is not a number")))
        };
        let (first, last, by) = (number(low)?, number(high)?, number(step.unwrap_or("1"))?);
        if by <= Decimal::ZERO {
            return Err(refuse("the step (-D) must be positive"));
        }
        if first > last {
            return Err(refuse("the first number must not be the greater"));
        }
        if step.is_none() && first.scale() + last.scale() > 0 {
            return Err(refuse("decimals need a step: add -D"));
        }
        let values = std::iter::successors(Some(first), |value| value.checked_add(by));
        let values = values.take_while(|value| *value <= last).take(MOST_CONDITIONS + 1);
        Ok(Self { name: name.into(), values: values.map(|value| value.to_string()).collect(), sweep: false })
    }
}

fn power(text: &str) -> Option<(u32, u8)> {
    let (base, exponent) = text.split_once('^')?;
    Some((base.parse().ok()?, exponent.parse().ok()?))
}

/// `matrix`, where flags of the same names replace its parameters and the others follow it.
pub fn parameters(mut matrix: Vec<Parameter>, flags: &Commands) -> Result<Vec<Parameter>, Error> {
    let step = flags.parameter_step_size.as_deref();
    if step.is_some() && flags.parameter_scan.is_empty() {
        return Err(Error("-D is the step of -P, which is not given".into()));
    }
    let revisions = (!flags.revisions.is_empty())
        .then(|| Ok(Parameter { name: REVISION.into(), values: flags.revisions.clone(), sweep: false }));
    let lists =
        flags.parameter_list.iter().tuples().map(|(name, list)| Parameter::listed(name, split_list(list)));
    let scans = flags
        .parameter_scan
        .iter()
        .tuples()
        .map(|(name, low, high)| Parameter::scanned(name, low, high, step));
    let given: Vec<_> = revisions.into_iter().chain(lists).chain(scans).try_collect()?;
    if let Some(name) = given.iter().map(|parameter| &parameter.name).duplicates().next() {
        return Err(Error(format!("the parameter {name} is given twice")));
    }
    for parameter in given {
        match matrix.iter_mut().find(|held| held.name == parameter.name) {
            Some(held) => *held = parameter,
            None => matrix.push(parameter),
        }
    }
    Ok(matrix)
}

/// A backslash protects a comma or another backslash.
fn split_list(list: &str) -> Vec<String> {
    let mut items = vec![String::new()];
    let mut chars = list.chars().peekable();
    while let Some(char) = chars.next() {
        let escaped = if char == '\\' { chars.next_if(|next| [',', '\\'].contains(next)) } else { None };
        match (char, items.last_mut()) {
            (',', _) | (_, None) => items.push(String::new()),
            (_, Some(item)) => item.push(escaped.unwrap_or(char)),
        }
    }
    items
}

/// Refuses a grid before it has taken much memory. `bytes` is its conditions' text together.
pub fn check_size(conditions: usize, bytes: usize) -> Result<(), Error> {
    let limit = match (conditions > MOST_CONDITIONS, bytes > MOST_TEXT_BYTES) {
        (true, _) => format!("{MOST_CONDITIONS} conditions"),
        (_, true) => format!("{} MiB of commands and parameters", MOST_TEXT_BYTES >> 20),
        _ => return Ok(()),
    };
    Err(Error(format!("this makes more than {limit}, which is the limit")))
}

/// Every combination, with the first parameter changing fastest, as hyperfine orders them.
pub fn points(parameters: &[Parameter], per_point: usize) -> Result<Vec<Point>, Error> {
    let size =
        parameters.iter().fold(per_point, |size, parameter| size.saturating_mul(parameter.values.len()));
    let held = |parameter: &Parameter| {
        let longest = parameter.values.iter().map(String::len).max().unwrap_or_default();
        size_of::<(String, String)>() + parameter.name.len() + longest
    };
    check_size(size, size.saturating_mul(parameters.iter().map(held).sum()))?;
    let extend = |points: Vec<Point>, parameter: &Parameter| {
        let pairs = parameter.values.iter().map(|value| (parameter.name.clone(), value.clone()));
        pairs
            .cartesian_product(&points)
            .map(|(pair, point)| point.iter().cloned().chain([pair]).collect())
            .collect()
    };
    Ok(parameters.iter().fold(vec![Point::new()], extend))
}

/// What a user most likely means to compare: revisions or backends, else the commands, else the
/// first parameter that is not a size.
pub fn likely_axis(parameters: &[Parameter], commands: usize) -> Axis {
    let varied = || parameters.iter().filter(|parameter| parameter.values.len() > 1);
    let choice = |parameter: &Parameter| Axis::Parameter(parameter.name.clone());
    let named = |name: &str| varied().find(|parameter| parameter.name == name);
    if let Some(rivals) = Role::Rival.names().find_map(named) {
        return choice(rivals);
    }
    if parameters.is_empty() {
        return Axis::All;
    }
    if commands > 1 {
        return Axis::Command;
    }
    let is_numeric = |parameter: &Parameter| parameter.values.iter().all(|value| numeric(value).is_some());
    varied()
        .filter(|parameter| !parameter.sweep && Role::of(&parameter.name) == Role::Open)
        .min_by_key(|parameter| is_numeric(parameter))
        .map_or(Axis::None, choice)
}

/// Replaces each `{name}` once, so that a value is never searched for placeholders.
pub fn fill(template: &[u8], point: &[(String, String)]) -> Vec<u8> {
    let mut filled = Vec::with_capacity(template.len());
    let mut rest = template;
    while let Some(at) = memchr::memchr(b'{', rest) {
        let (before, after) = (&rest[..at], &rest[at + 1..]);
        let placeholder = point.iter().find_map(|(name, value)| {
            Some((value.as_str(), after.strip_prefix(name.as_bytes())?.strip_prefix(b"}")?))
        });
        let (text, after) = placeholder.unwrap_or(("{", after));
        filled.extend_from_slice(before);
        filled.extend_from_slice(text.as_bytes());
        rest = after;
    }
    filled.extend_from_slice(rest);
    filled
}
