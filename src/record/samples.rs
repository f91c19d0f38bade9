//! The one check that a list of samples must pass, whether it came over the pipe or from a file.

/// Checks that there are samples, that each is positive and finite, and that they agree with the
/// count and the median that their sender stated. The error is a clause that names the value.
pub fn check_samples(
    samples: &[f64],
    stated_count: Option<u64>,
    stated_median: Option<f64>,
) -> Result<(), String> {
    if samples.is_empty() {
        return Err("there are no samples".into());
    }
    if let Some(at) = samples.iter().position(|sample| !(sample.is_finite() && *sample > 0.0)) {
        return Err(format!("sample {} is {:?}, and must be positive and finite", at + 1, samples[at]));
    }
    if let Some(count) = stated_count.filter(|&count| count != samples.len() as u64) {
        return Err(format!("sample_count is {count}, but there are {} samples", samples.len()));
    }
    if let Some(stated) = stated_median {
        let mut sorted = samples.to_vec();
        sorted.sort_by(f64::total_cmp);
        let median = sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2]);
        let agrees = (stated - median).abs() <= (2e-9 * median).max(1e-12);
        if !agrees {
            return Err(format!("seconds is {stated:?}, but the median of the samples is {median:?}"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::check_samples;

    #[test]
    fn samples_are_positive_and_finite() {
        assert_eq!(check_samples(&[], None, None).unwrap_err(), "there are no samples");
        for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert!(check_samples(&[1.0, bad], None, None).unwrap_err().starts_with("sample 2 is"));
        }
    }

    #[test]
    fn stated_figures_must_agree() {
        let samples = [4.0, 1.0, 2.0, 3.0];
        assert_eq!(check_samples(&samples, Some(4), Some(2.5 + 4e-9)), Ok(()));
        assert!(check_samples(&samples, Some(3), None).is_err());
        assert!(check_samples(&samples, None, Some(2.5 + 6e-9)).is_err());
        assert!(check_samples(&samples, None, Some(f64::NAN)).is_err());
        assert_eq!(check_samples(&[1e-9], None, Some(1.0009e-9)), Ok(()));
        assert!(check_samples(&[1e-9], None, Some(1.0011e-9)).is_err());
    }
}
