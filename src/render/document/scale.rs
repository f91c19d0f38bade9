//! Values in, positions along an axis and its labelled ticks out.

use crate::analysis::MetricInfo;
use crate::render::number::{Form, Unit};
use itertools::Itertools;

/// As many labels as fit side by side on a phone.
const MOST_TICKS: usize = 6;
/// Values further apart than this factor crowd one end of a linear axis.
pub const WIDE: f64 = 4.0;

#[derive(Default)]
pub struct Scale {
    /// The two ends, as logarithms on a log axis.
    ends: (f64, f64),
    log: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// Covers `values` with a little to spare, and has no ticks. It is logarithmic only if all are positive.
    pub fn covering(values: impl IntoIterator<Item = f64>, log: bool) -> Self {
        let (low, high) = extent(values);
        let log = log && low > 0.0;
        let (low, high) = if log { (low.ln(), high.ln()) } else { (low, high) };
        let size = if log || high == 0.0 { 1.0 } else { high.abs() };
        let spare = if high - low > size * 1e-9 { high * 0.04 - low * 0.04 } else { size * 0.02 };
        Self { ends: (low - spare, high + spare), log, ticks: Vec::new() }
    }

    /// An axis in a metric's unit: logarithmic on request, or where the values lie far apart.
    pub fn of_metric(metric: &MetricInfo, values: impl IntoIterator<Item = f64>, log: bool) -> Self {
        let (low, high) = extent(values);
        let mut scale = Self::covering([low, high], log || high > low * WIDE * WIDE);
        // A kernel's own unit can be any length, so it goes in the axis's title.
        let unit = |value| match metric.unit.as_str() {
            "s" | "B" | "count" => Unit::of(metric, value),
            _ => Unit::fitting("count", value),
        };
        let common = unit(high.abs().max(low.abs()));
        scale.ticks = match (scale.is_wide(), metric.unit.as_str()) {
            (true, "B") => scale.powers(2.0, &[1.0], |value| short(value, &unit(value))),
            (true, _) => scale.powers(10.0, &[1.0, 2.0, 5.0], |value| short(value, &unit(value))),
            (false, _) => scale.steps(0.0, common.size, |value, decimals| common.show(value, decimals)),
        };
        scale
    }

    /// A log axis that includes 1.
    pub fn of_ratios(ratios: impl IntoIterator<Item = f64>, form: Form) -> Self {
        let mut scale = Self::covering(ratios.into_iter().filter(|ratio| *ratio > 0.0).chain([1.0]), true);
        scale.ticks = match form {
            _ if scale.is_wide() => {
                scale.powers(10.0, &[1.0, 2.0, 5.0], |ratio| format!("{}×", digits(ratio)))
            }
            Form::Factor => scale.steps(0.0, 1.0, |factor, decimals| format!("{factor:.decimals$}×")),
            Form::Percent => scale.steps(1.0, 0.01, |change, decimals| match change == 0.0 {
                true => "0%".into(),
                false => format!("{:+.decimals$}%", change * 100.0),
            }),
        };
        scale
    }

    /// A linear axis of whole numbers from 1 to `last`.
    pub fn of_count(last: usize) -> Self {
        let mut scale = Self::covering([1.0, last as f64], false);
        scale.ticks = scale.steps(0.0, 1.0, |value, _| value.to_string());
        scale.ticks.retain(|(value, _)| value.fract() == 0.0 && (1.0..=last as f64).contains(value));
        scale
    }

    /// An axis through the given values, with as many of their labels as fit.
    /// It is logarithmic on request, but only where the values lie closer to even steps that way.
    pub fn through(mut labelled: Vec<(f64, String)>, log: bool) -> Self {
        labelled.sort_by(|a, b| a.0.total_cmp(&b.0));
        labelled.dedup_by_key(|(value, _)| *value);
        let values = labelled.iter().map(|(value, _)| *value);
        let widest_gap =
            |scale: &Self| extent(values.clone().tuple_windows().map(|(a, b)| scale.at(b) - scale.at(a))).1;
        let [linear, other] = [false, log].map(|log| Self::covering(values.clone(), log));
        let mut scale = if widest_gap(&other) <= widest_gap(&linear) { other } else { linear };
        let longest = labelled.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        // A phone's plot is about 40 characters wide.
        let room = (longest + 2) as f64 / 40.0;
        let mut last = f64::NEG_INFINITY;
        for (value, label) in labelled {
            if scale.at(value) - last >= room {
                last = scale.at(value);
                scale.ticks.push((value, label));
            }
        }
        scale
    }

    /// From 0 at the low end to 1 at the high end. A value off the axis stops at its end.
    pub fn at(&self, value: f64) -> f64 {
        let value = if self.log { value.max(f64::MIN_POSITIVE).ln() } else { value };
        // Halves, so that the span of the largest finite values is finite too.
        let place = (value / 2.0 - self.ends.0 / 2.0) / (self.ends.1 / 2.0 - self.ends.0 / 2.0);
        if place.is_nan() { 0.5 } else { place.clamp(0.0, 1.0) }
    }

    /// `name`, and whether the axis is logarithmic.
    pub fn title(&self, name: &str) -> String {
        if self.log { format!("{name} (log scale)") } else { name.into() }
    }

    /// The inverse of [`Self::at`].
    pub fn value_at(&self, place: f64) -> f64 {
        let value = self.ends.0 * (1.0 - place) + self.ends.1 * place;
        if self.log { value.exp().min(f64::MAX) } else { value }
    }

    fn is_wide(&self) -> bool {
        self.log && self.ends.1 - self.ends.0 > 5f64.ln()
    }

    /// Evenly spaced from `origin`, at a round number of `unit`. `label` gets the offset and its decimals.
    fn steps(&self, origin: f64, unit: f64, label: impl Fn(f64, usize) -> String) -> Vec<(f64, String)> {
        let (low, high) = (self.value_at(0.0), self.value_at(1.0));
        let (low, high) = ((low - origin) / unit, (high - origin) / unit);
        let power = ((high - low) / 10.0).log10().floor() as i32;
        let spaced = |(power, digit): (i32, f64)| {
            let step = digit * 10f64.powi(power);
            let ticks = ((low / step).ceil() as i64..=(high / step).floor() as i64)
                .take(MOST_TICKS + 1)
                .map(|count| count as f64 * step * unit)
                .map(|offset| (origin + offset, label(offset, (-power).clamp(0, 15) as usize)));
            ticks.collect_vec()
        };
        let fits = |ticks: &Vec<(f64, String)>| {
            let letters: usize = ticks.iter().map(|(_, label)| label.chars().count() + 2).sum();
            ticks.len() <= MOST_TICKS && (letters <= 48 || ticks.len() <= 3)
        };
        let power = power.clamp(-330, 310);
        (power..power + 3).cartesian_product([1.0, 2.0, 5.0]).map(spaced).find(fits).unwrap_or_default()
    }

    /// At `digits` times each power of `base`; or, if those are too many, at some of the powers alone.
    fn powers(&self, base: f64, digits: &[f64], label: impl Fn(f64) -> String) -> Vec<(f64, String)> {
        let (low, high) = (self.value_at(0.0), self.value_at(1.0));
        let exponents = (self.ends.0 / base.ln()).floor() as i32..=(self.ends.1 / base.ln()).ceil() as i32;
        let every = |stride: i32, digits: &[f64]| {
            let powers = exponents.clone().filter(|exponent| exponent % stride == 0);
            let values = powers.cartesian_product(digits).map(|(power, digit)| digit * base.powi(power));
            values.filter(|value| (low..=high).contains(value)).collect_vec()
        };
        let sparser = (1..).map(|stride| every(stride, &[1.0]));
        let values = [every(1, digits)].into_iter().chain(sparser).find(|ticks| ticks.len() <= MOST_TICKS);
        values.into_iter().flatten().map(|value| (value, label(value))).collect()
    }
}

/// The lowest and the highest, or 1 for both where there are none.
pub fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    values.into_iter().filter(|value| value.is_finite()).minmax().into_option().unwrap_or((1.0, 1.0))
}

/// A round value, without the error in its last bits.
fn digits(value: f64) -> String {
    if (1e-4..1e7).contains(&value) { (value as f32).to_string() } else { format!("{value:.0e}") }
}

fn short(value: f64, unit: &Unit) -> String {
    format!("{} {}", digits(value / unit.size), unit.symbol).trim_end().into()
}
