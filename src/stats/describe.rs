//! One non-empty sample in; its centre, spread and fences out.

pub fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    // The order of `f64::total_cmp`, with each key worked out once instead of at every comparison.
    let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
    let mut keys: Vec<i64> = values.into_iter().map(|value| flip(value.to_bits().cast_signed())).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| f64::from_bits(flip(key).cast_unsigned())).collect()
}

/// The median of values in any order, found in linear time.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let count = values.len();
    let (below, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    if count % 2 == 1 { upper } else { below.iter().copied().fold(f64::MIN, f64::max).midpoint(upper) }
}

/// The quantile is interpolated between neighbours, as R and NumPy do by default.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let at = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[at as usize], sorted[at.ceil() as usize]);
    if at.fract() == 0.5 { below.midpoint(above) } else { below + at.fract() * (above - below) }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    pub mean: f64,
    /// `None` for one value.
    pub deviation: Option<f64>,
    /// The median absolute deviation, unscaled.
    pub mad: f64,
    pub lower_quartile: f64,
    pub upper_quartile: f64,
}

impl Summary {
    pub fn of(sorted: &[f64]) -> Self {
        let count = sorted.len() as f64;
        let centre = quantile(sorted, 0.5);
        // Summing about the median keeps equal values exact.
        let mean = centre + sorted.iter().map(|value| value - centre).sum::<f64>() / count;
        let squares: f64 = sorted.iter().map(|value| (value - mean).powi(2)).sum();
        Self {
            median: centre,
            mean,
            deviation: (sorted.len() > 1).then(|| (squares / (count - 1.0)).sqrt()),
            mad: median(sorted.iter().map(|value| (value - centre).abs())),
            lower_quartile: quantile(sorted, 0.25),
            upper_quartile: quantile(sorted, 0.75),
        }
    }

    /// Whether `value` is more than `reach` interquartile ranges outside the quartiles. Nothing is,
    /// where that range is zero.
    pub fn is_past_fence(&self, value: f64, reach: f64) -> bool {
        let range = self.upper_quartile - self.lower_quartile;
        range > 0.0 && (self.lower_quartile - value).max(value - self.upper_quartile) > reach * range
    }
}
