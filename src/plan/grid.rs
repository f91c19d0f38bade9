//! Parameters, their values, and the grid of all their combinations.

use super::settings::Commands;
use super::{Error, MOST_CONDITIONS, MOST_TEXT_BYTES};
use crate::record::{Axis, REVISION, Role, fill, numeric};
use itertools::Itertools;
use rust_decimal::Decimal;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub values: Vec<Value>,
    /// It acts on every command, even on one that has no placeholder for it.
    pub implied: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// What people read, such as `2^10`.
    pub label: String,
    /// What programs get where that differs, such as `1024`.
    number: Option<String>,
}

impl From<String> for Value {
    fn from(label: String) -> Self {
        Self { label, number: None }
    }
}

/// One value of each parameter.
#[derive(Clone, Default)]
pub struct Point<'a>(Vec<(&'a str, &'a Value)>);

impl Point<'_> {
    /// `template` as a program gets it.
    pub fn fill(&self, template: &OsStr) -> OsString {
        self.fill_by(template, |value| value.number.as_ref().unwrap_or(&value.label))
    }

    /// `template` as people read it.
    pub fn fill_labels(&self, template: &OsStr) -> OsString {
        self.fill_by(template, |value| &value.label)
    }

    fn fill_by(&self, template: &OsStr, spell: fn(&Value) -> &String) -> OsString {
        let value_of =
            |wanted: &str| self.0.iter().find(|(name, _)| *name == wanted).map(|(_, value)| spell(value));
        OsString::from_vec(fill(template.as_bytes(), value_of))
    }

    pub fn labels(&self) -> Vec<(String, String)> {
        self.0.iter().map(|(name, value)| (name.to_string(), value.label.clone())).collect()
    }

    /// The point without the parameters that are not `used`. Of the points that differ only in
    /// those, all but the first give `None`.
    pub fn narrowed(&self, parameters: &[Parameter], used: impl Fn(usize, &str) -> bool) -> Option<Self> {
        let (kept, dropped): (Vec<_>, Vec<_>) =
            self.0.iter().enumerate().partition(|(at, (name, _))| used(*at, name));
        let is_first =
            dropped.iter().all(|(at, (_, value))| std::ptr::eq(*value, &parameters[*at].values[0]));
        is_first.then(|| Self(kept.into_iter().map(|(_, pair)| *pair).collect()))
    }
}

impl Parameter {
    fn new(name: &str, values: impl IntoIterator<Item = impl Into<Value>>) -> Self {
        let implied = name == REVISION || Role::of(name) == Role::PLACEMENT;
        Self { name: name.into(), values: values.into_iter().map_into().collect(), implied }
    }

    pub fn listed(name: &str, items: Vec<String>) -> Result<Self, Error> {
        let mut values = Vec::new();
        for item in items {
            match item.split_once("..").map(|(low, high)| [low, high].map(power)) {
                Some(_) if item.split("..").all(is_number) => {
                    return Err(Error(format!(
                        "{item} would be passed as that text. List the values, or scan them with -P {name} MIN \
                         MAX; only powers make a range, as in 2^8..2^12. If you mean the text, write the dots \
                         in the command"
                    )));
                }
                None | Some([None, None]) => values.push(item.into()),
                Some([Some((base, low)), Some((other, high))])
                    if base == other && base > 1 && low <= high =>
                {
                    for exponent in low..=high {
                        let label = format!("{base}^{exponent}");
                        let number = base
                            .checked_pow(exponent)
                            .ok_or_else(|| Error(format!("{label} in {item} is too large")))?;
                        values.push(Value { label, number: Some(number.to_string()) });
                    }
                }
                Some(_) => {
                    return Err(Error(format!("the range {item} must rise, with one base, as in 2^8..2^22")));
                }
            }
            check_size(values.len(), 0)?;
        }
        if values.is_empty() {
            return Err(Error(format!("the parameter {name} has no values")));
        }
        Ok(Self::new(name, values))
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
        Ok(Self::new(name, values.map(|value| value.to_string())))
    }
}

/// Whether a text could be one end of a range of plain numbers, as in `1..=4` or `1k..4k`.
fn is_number(text: &str) -> bool {
    text.trim_matches([' ', '=', 'k', 'K', 'M', 'G']).parse::<f64>().is_ok_and(f64::is_finite)
}

fn power(text: &str) -> Option<(u128, u32)> {
    let (base, exponent) = text.trim().split_once('^')?;
    Some((base.parse().ok()?, exponent.parse().ok()?))
}

/// `matrix`, where flags of the same names replace its parameters and the others follow it.
pub fn parameters(mut matrix: Vec<Parameter>, flags: &Commands) -> Result<Vec<Parameter>, Error> {
    let step = flags.parameter_step_size.as_deref();
    if step.is_some() && flags.parameter_scan.is_empty() {
        return Err(Error("-D is the step of -P, which is not given".into()));
    }
    let revisions =
        (!flags.revisions.is_empty()).then(|| Ok(Parameter::new(REVISION, flags.revisions.clone())));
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
pub fn points(parameters: &[Parameter], per_point: usize) -> Result<Vec<Point<'_>>, Error> {
    let size =
        parameters.iter().fold(per_point, |size, parameter| size.saturating_mul(parameter.values.len()));
    let held = |parameter: &Parameter| {
        let longest = parameter.values.iter().map(|value| value.label.len()).max().unwrap_or_default();
        size_of::<(String, String)>() + parameter.name.len() + longest
    };
    check_size(size, size.saturating_mul(parameters.iter().map(held).sum()))?;
    let mut points = vec![Point::default()];
    for Parameter { name, values, .. } in parameters {
        let pairs = values.iter().map(|value| (name.as_str(), value)).cartesian_product(&points);
        points = pairs.map(|(pair, point)| Point([&point.0[..], &[pair]].concat())).collect();
    }
    Ok(points)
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
    let is_numeric =
        |parameter: &Parameter| parameter.values.iter().all(|value| numeric(&value.label).is_some());
    // A range of powers gives sizes, which nobody means to rank.
    let is_range = |parameter: &Parameter| parameter.values.iter().any(|value| value.number.is_some());
    varied()
        .filter(|parameter| !is_range(parameter) && Role::of(&parameter.name) == Role::Open)
        .min_by_key(|parameter| is_numeric(parameter))
        .map_or(Axis::None, choice)
}
