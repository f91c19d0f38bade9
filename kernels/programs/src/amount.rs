//! A size as typed, `1048576` or `2^20`, to a number.

pub fn parse(text: &str) -> Result<u64, String> {
    let amount = match text.strip_prefix("2^") {
        Some(exponent) => exponent.parse().ok().and_then(|exponent| 1u64.checked_shl(exponent)),
        None => text.parse().ok(),
    };
    amount
        .filter(|&amount| amount > 0)
        .ok_or_else(|| "expected a positive whole number below 2^64, such as 1048576 or 2^20".into())
}
