//! Numbers in, text for people out: units, significant digits and percentages, for every format.

use crate::analysis::{Change, Comparison, Interval, MetricInfo, Report, Verdict};
use crate::record::{Better, display_units};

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
        match asked_unit(metric) {
            Some(("count", size)) => Self { symbol: String::new(), size },
            Some((symbol, size)) => Self { symbol: symbol.replace("us", "µs"), size },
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

/// The symbol and the size of the unit that the user asked to see a metric in.
pub fn asked_unit(metric: &MetricInfo) -> Option<(&str, f64)> {
    display_units(&metric.unit).iter().copied().find(|it| Some(it.0) == metric.display_unit.as_deref())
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

/// An estimate and its interval in one unit and to one precision: `81.7 ms` and `81.2 … 82.3`.
pub fn estimate(metric: &MetricInfo, value: f64, interval: Option<Interval>) -> [String; 2] {
    // Zero fits any unit, so there the bounds choose it.
    let size = interval.filter(|_| value == 0.0).map_or(value, |it| it.low.abs().max(it.high.abs()));
    let unit = Unit::of(metric, size);
    let decimals = unit.decimals(size, interval);
    [unit.show(value, decimals), range(interval, |bound| unit.bare(bound, decimals))]
}

/// `81.2 … 82.3`, or nothing where there is no interval.
pub fn range(interval: Option<Interval>, show: impl Fn(f64) -> String) -> String {
    interval.map(|it| format!("{} … {}", show(it.low), show(it.high))).unwrap_or_default()
}

/// How ratios are written. All those of one column or plot take the same form.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Percent,
    Factor,
}

impl Form {
    /// Percentages, unless one of the ratios is too far from 1 to read well as one.
    pub fn fitting(ratios: impl IntoIterator<Item = f64>) -> Self {
        let is_far = |ratio: f64| ratio > 0.0 && ratio.max(ratio.recip()) >= 3.0;
        if ratios.into_iter().any(is_far) { Self::Factor } else { Self::Percent }
    }

    /// A change's size, its verdict and its interval, to be read in that order. Where the verdict
    /// gives the direction, the figures do not: `30.5%`, `faster`, `29.8 … 31.2`.
    pub fn change(self, metric: &MetricInfo, Change { ratio, interval, verdict }: Change) -> [String; 3] {
        let fell = (verdict == Verdict::Faster) == (metric.better == Better::Lower);
        let directed = matches!(verdict, Verdict::Faster | Verdict::Slower)
            && interval.is_some_and(|it| if fell { it.high < 1.0 } else { it.low > 1.0 });
        let mirrored = directed && fell && (self == Self::Percent || interval.is_some_and(|it| it.low > 0.0));
        let narrow = (ratio - 1.0).abs() < 0.1
            && interval.is_some_and(|it| (1e-9..0.004).contains(&(it.high - it.low)));
        let size = |ratio: f64| match (self, mirrored) {
            (Self::Percent, false) => (ratio - 1.0) * 100.0,
            (Self::Percent, true) => (1.0 - ratio) * 100.0,
            (Self::Factor, false) => ratio,
            (Self::Factor, true) => ratio.recip(),
        };
        let (decimals, symbol) = match self {
            Self::Percent => (1 + usize::from(narrow), '%'),
            Self::Factor if (ratio - 1.0).abs() < 0.1 => (3, '×'),
            Self::Factor => ((2 - magnitude(size(ratio).max(1e-4))).max(0) as usize, '×'),
        };
        let show = |ratio| {
            let text = format!("{:+.decimals$}", size(ratio));
            let is_zero = !text.contains(|digit| matches!(digit, '1'..='9'));
            if self == Self::Factor || directed || is_zero { text[1..].to_owned() } else { text }
        };
        let bounds = interval.map(|it| if mirrored { Interval { low: it.high, high: it.low } } else { it });
        [format!("{}{symbol}", show(ratio)), verdict_word(verdict, metric).into(), range(bounds, show)]
    }
}

/// A comparison's ratio with its interval and verdict, where it has a ratio.
pub fn change_of(comparison: &Comparison) -> Option<Change> {
    Some(Change { ratio: comparison.ratio?, interval: comparison.interval, verdict: comparison.verdict })
}

/// A metric that is not known to be better either way has no verdict.
pub fn verdict_word(verdict: Verdict, metric: &MetricInfo) -> &'static str {
    if metric.better == Better::Unknown { "no direction" } else { verdict.word(metric) }
}

/// What the intervals of the changes in the shown metrics are called, on screen and in plots alike.
pub fn interval_name(report: &Report) -> String {
    let shown = report.comparisons.iter().filter(|it| report.metric(&it.metric).is_some_and(|it| it.shown));
    interval_at(shown.map(|it| it.level).reduce(f64::min).unwrap_or(0.95))
}

/// Such as `97.5% interval`.
pub fn interval_at(level: f64) -> String {
    let decimals = (-magnitude((1.0 - level) * 100.1)).clamp(1, 9) as usize;
    format!("{}% interval", trimmed(level * 100.0, decimals))
}

/// A fraction such as a margin or a share, with no needless digits: `5%`, `0.5%`, `37%`.
pub fn percent(fraction: f64) -> String {
    let value = fraction * 100.0;
    let decimals = if value == 0.0 { 0 } else { (1 - magnitude(value)).clamp(0, 9) as usize };
    format!("{}%", trimmed(value, decimals))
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
    fn the_bounds_of_a_zero_do_not_round_to_zero() {
        let time = MetricInfo { unit: "s".into(), ..MetricInfo::default() };
        let shown = estimate(&time, 0.0, Some(Interval { low: 0.0, high: 0.0041 }));
        assert_eq!(shown, ["0.00 ms", "0.00 … 4.10"]);
    }

    #[test]
    fn a_change_gives_its_direction_once() {
        let time = MetricInfo { unit: "s".into(), ..MetricInfo::default() };
        let said = |form: Form, [low, ratio, high]: [f64; 3], verdict| {
            form.change(&time, Change { ratio, interval: Some(Interval { low, high }), verdict }).join(" ")
        };
        assert_eq!(said(Form::Percent, [0.688, 0.695, 0.702], Verdict::Faster), "30.5% faster 29.8 … 31.2");
        assert_eq!(said(Form::Percent, [1.2, 1.222, 1.3], Verdict::Slower), "22.2% slower 20.0 … 30.0");
        assert_eq!(
            said(Form::Percent, [0.9, 0.999_99, 1.1], Verdict::Inconclusive),
            "0.0% inconclusive -10.0 … +10.0"
        );
        assert_eq!(said(Form::Percent, [0.9, 0.95, 1.1], Verdict::Slower), "-5.0% slower -10.0 … +10.0");
        assert_eq!(said(Form::Factor, [0.001, 0.002, 0.004], Verdict::Faster), "500× faster 250 … 1000");
        assert_eq!(said(Form::Factor, [2.6, 2.69, 2.7], Verdict::Slower), "2.69× slower 2.60 … 2.70");
        assert!(Form::fitting([2.69, 12.0]) == Form::Factor && Form::fitting([0.0, 2.69]) == Form::Percent);
        assert_eq!([0.05, 0.005, 0.374].map(percent), ["5%", "0.5%", "37%"]);
    }
}
