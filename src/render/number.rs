//! Numbers in, text for people out: units, significant digits and percentages, for every format.

use crate::analysis::{Interval, MetricInfo};
use crate::record::display_units;

/// A unit to show values in.
#[derive(Clone, Debug, PartialEq)]
pub struct Unit {
    /// Empty for a bare count.
    pub symbol: String,
    /// In base units.
    pub size: f64,
}

impl Unit {
    /// The unit of `base` (`s`, `B`, `count` or a kernel's own) in which `value` reads best.
    pub fn fitting(base: &str, value: f64) -> Self {
        const PREFIXES: &[(&str, f64)] = &[("", 1.0), ("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12)];
        // Minutes, hours and decimal bytes are shown only on request.
        let ladder = match base {
            "s" if value == 0.0 => &display_units(base)[3..4],
            "s" => &display_units(base)[..4],
            "B" => &display_units(base)[..5],
            _ => PREFIXES,
        };
        let fits = |(_, size): &&(&str, f64)| value.abs() >= 0.9995 * size;
        let (symbol, size) = *ladder.iter().rfind(fits).unwrap_or(&ladder[0]);
        let symbol = match base {
            "s" | "B" | "count" => symbol.replace("us", "µs"),
            own => format!("{symbol} {own}").trim().to_owned(),
        };
        Self { symbol, size }
    }

    /// The unit that the user asked for, or else the one that fits `value`.
    pub fn of(metric: &MetricInfo, value: f64) -> Self {
        let asked = |(symbol, _): &&(&str, f64)| Some(*symbol) == metric.display_unit.as_deref();
        match display_units(&metric.unit).iter().find(asked) {
            Some(&("count", size)) => Self { symbol: String::new(), size },
            Some(&(symbol, size)) => Self { symbol: symbol.replace("us", "µs"), size },
            None => Self::fitting(&metric.unit, value),
        }
    }

    /// The decimals that give `value` three significant digits, and up to two more where it takes
    /// them to tell the bounds of its interval apart.
    pub fn decimals(&self, value: f64, interval: Option<Interval>) -> usize {
        let scaled = value / self.size;
        if scaled == 0.0 || (self.size == 1.0 && self.symbol != "s" && scaled.fract() == 0.0) {
            return 0;
        }
        let least = 2 - magnitude(scaled * 1.0005);
        let width = interval.map_or(0.0, |interval| (interval.high - interval.low) / self.size);
        let wanted = if width > 0.0 { -magnitude(width / 2.0) } else { least };
        wanted.clamp(least, least + 2).clamp(0, 15) as usize
    }

    /// `81.7`.
    pub fn bare(&self, value: f64, decimals: usize) -> String {
        format!("{:.decimals$}", value / self.size)
    }

    /// `81.7 ms`.
    pub fn show(&self, value: f64, decimals: usize) -> String {
        format!("{} {}", self.bare(value, decimals), self.symbol).trim_end().to_owned()
    }
}

/// The power of ten of the leading digit.
fn magnitude(value: f64) -> i32 {
    value.abs().log10().floor() as i32
}

/// `81.7 ms`: three significant digits, in the unit of `base` that fits.
pub fn quantity(value: f64, base: &str) -> String {
    let unit = Unit::fitting(base, value);
    unit.show(value, unit.decimals(value, None))
}

/// An estimate and its bounds in one unit and to one precision: `81.7 ms`, and `81.2` with `82.3`.
pub fn estimate(
    metric: &MetricInfo,
    value: f64,
    interval: Option<Interval>,
) -> (String, Option<[String; 2]>) {
    let unit = Unit::of(metric, value);
    let decimals = unit.decimals(value, interval);
    let bounds =
        interval.map(|interval| [interval.low, interval.high].map(|bound| unit.bare(bound, decimals)));
    (unit.show(value, decimals), bounds)
}

/// A ratio and its bounds as changes: `-17.3%`, and `-18.1` with `-16.4`. From three times the
/// baseline up they are factors: `19.4×`, and `19.1` with `19.8`.
pub fn change(ratio: f64, interval: Option<Interval>) -> (String, Option<[String; 2]>) {
    let bounds = interval.map(|interval| [interval.low, interval.high]);
    if ratio >= 3.0 {
        let decimals = (2 - magnitude(ratio)).max(0) as usize;
        return (
            format!("{ratio:.decimals$}×"),
            bounds.map(|both| both.map(|it| format!("{it:.decimals$}"))),
        );
    }
    let narrow =
        (ratio - 1.0).abs() < 0.1 && bounds.is_some_and(|[low, high]| high > low && high - low < 0.004);
    // No ratio above zero may read as -100%.
    let nines = if ratio > 0.0 { (-magnitude(ratio * 100.0)).clamp(1, 9) as usize } else { 1 };
    let decimals = nines.max(if narrow { 2 } else { 1 });
    let signed = |ratio: f64| {
        let text = format!("{:+.decimals$}", (ratio - 1.0) * 100.0);
        if text.bytes().any(|digit| matches!(digit, b'1'..=b'9')) { text } else { text[1..].to_owned() }
    };
    (format!("{}%", signed(ratio)), bounds.map(|both| both.map(signed)))
}

/// `81.2 … 82.3`.
pub fn range([low, high]: &[String; 2]) -> String {
    format!("{low} … {high}")
}

/// A fraction such as a margin or a share, with no needless digits: `5%`, `0.5%`, `37%`.
pub fn percent(fraction: f64) -> String {
    let value = fraction * 100.0;
    let decimals = if value == 0.0 { 0 } else { (1 - magnitude(value)).clamp(0, 9) as usize };
    format!("{}%", trimmed(value, decimals))
}

/// A confidence level: `95%`, `97.5%`, `99.95%`.
pub fn level(level: f64) -> String {
    let decimals = (-magnitude((1.0 - level) * 100.1)).clamp(1, 9) as usize;
    format!("{}%", trimmed(level * 100.0, decimals))
}

fn trimmed(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if decimals == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantities_keep_three_digits_in_the_unit_that_fits() {
        let times = [3e-10, 990e-9, 999.7e-9, 0.099_99, 1.0, 4321.0, 0.0].map(|value| quantity(value, "s"));
        assert_eq!(times, ["0.300 ns", "990 ns", "1.00 µs", "100 ms", "1.00 s", "4321 s", "0 s"]);
        assert_eq!(
            [0.0, 7.0, 2.5, 1.5e9].map(|value| quantity(value, "count")),
            ["0", "7", "2.50", "1.50 G"]
        );
        assert_eq!([quantity(1536.0, "B"), quantity(2e6, "op/s")], ["1.50 KiB", "2.00 M op/s"]);
    }

    #[test]
    fn changes_are_never_minus_zero_or_everything() {
        let changes = [2.2 / 1.8, 1.1 / 0.99, 0.999_99, 1e-5, 19.44].map(|ratio| change(ratio, None).0);
        assert_eq!(changes, ["+22.2%", "+11.1%", "0.0%", "-99.999%", "19.4×"]);
        assert_eq!([0.05, 0.005, 0.374].map(percent), ["5%", "0.5%", "37%"]);
        assert_eq!([0.95, 0.975, 0.9995].map(level), ["95%", "97.5%", "99.95%"]);
    }
}
