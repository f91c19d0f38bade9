//! The job that every NTT backend does: its command line, input, check and digest.
//!
//! The forward transform of `x` is `X[k] = sum of x[j] * w^(j*k)` over the BabyBear field, where `w`
//! is [`root_of_unity`]. Both sides are in natural order, and the inverse divides by the size.

use crate::{amount, modular};
use benchdrive_kernel::Case;

/// BabyBear: 2^31 - 2^27 + 1.
pub const P: u32 = 0x7800_0001;
const GENERATOR: u32 = 31;
const LARGEST_SIZE: u64 = 1 << 27;

#[derive(Clone, Copy, clap::Args)]
pub struct Job {
    /// Points to transform: a power of two from 2 to 2^27, as 1048576 or 2^20
    #[arg(value_parser = parse_size, allow_negative_numbers = true)]
    pub size: usize,
    /// Measure the inverse transform
    #[arg(long)]
    pub inverse: bool,
}

fn parse_size(text: &str) -> Result<usize, &'static str> {
    match amount::parse(text) {
        Ok(size @ 2..=LARGEST_SIZE) if size.is_power_of_two() => Ok(size as usize),
        _ => Err("the size is a power of two from 2 to 2^27, such as 1048576 or 2^20"),
    }
}

/// A primitive root of that order, a power of two. It is the one that Plonky3 uses.
pub fn root_of_unity(order: usize) -> u32 {
    modular::power::<P>(GENERATOR, (P - 1) / order as u32)
}

impl Job {
    pub fn case_name(self) -> &'static str {
        if self.inverse { "inverse" } else { "forward" }
    }

    /// Describes the case, and validates `transform` on its input. Returns the transformed values,
    /// which are as good an input as the first.
    pub fn validate(self, case: &mut Case, transform: impl FnOnce(&mut [u32])) -> Vec<u32> {
        let input: Vec<u32> =
            case.random().take(self.size).map(|bits| (bits % u64::from(P)) as u32).collect();
        let mut output = input.clone();
        transform(&mut output);
        let (coefficients, values) = if self.inverse { (&output, &input) } else { (&input, &output) };
        case.check(output.iter().all(|&value| value < P), "the result is not reduced");
        case.check(is_transform(coefficients, values), "the result is not the transform of the input");
        case.digest(&output);
        case.work(self.size as u64 / 2 * u64::from(self.size.ilog2()), "butterfly");
        case.parameter("field", "babybear");
        case.parameter("size", self.size);
        output
    }
}

/// Checks every value in linear time, with no butterflies. Summing a geometric series gives
/// `sum of X[k] * r^k = (r^n - 1) * sum of x[j] / (r * w^j - 1)`. The generator serves as `r`: no
/// denominator is then zero. One wrong value always shows, and unrelated errors cancel once in `P`.
fn is_transform(coefficients: &[u32], values: &[u32]) -> bool {
    let multiply = modular::multiply::<P>;
    let multiply_add = |a: u32, b: u32, c: u64| ((u64::from(a) * u64::from(b) + c) % u64::from(P)) as u32;
    let root = root_of_unity(values.len());
    let (mut horner, mut numerator, mut denominator, mut point) = (0, 0, 1, GENERATOR);
    for (&coefficient, &value) in coefficients.iter().zip(values.iter().rev()) {
        horner = multiply_add(horner, GENERATOR, value.into());
        numerator = multiply_add(numerator, point - 1, u64::from(coefficient) * u64::from(denominator));
        denominator = multiply(denominator, point - 1);
        point = multiply(point, root);
    }
    let vanishing = modular::power::<P>(GENERATOR, values.len() as u32) - 1;
    multiply(horner, denominator) == multiply(vanishing, numerator)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{Montgomery, Plain, Transform};

    fn by_definition(input: &[u32]) -> Vec<u32> {
        let horner = |point| {
            input.iter().rev().fold(0, |sum, &x| modular::add::<P>(modular::multiply::<P>(sum, point), x))
        };
        (0..input.len() as u32).map(|k| horner(modular::power::<P>(root_of_unity(input.len()), k))).collect()
    }

    fn input(size: usize) -> Vec<u32> {
        (0..size as u32).map(|index| P - modular::power::<P>(index + 1, 77)).collect()
    }

    #[test]
    fn both_backends_compute_the_definition_and_invert_it() {
        for size in (1..=10).map(|bits| 1 << bits) {
            let mut values = input(size);
            for (inverse, wanted) in [(false, by_definition(&values)), (true, input(size))] {
                let mut twin = values.clone();
                Transform::<Plain>::new(Job { size, inverse }).apply(&mut values);
                Transform::<Montgomery>::new(Job { size, inverse }).apply(&mut twin);
                assert_eq!((&values, &twin), (&wanted, &wanted), "size {size}");
            }
        }
    }

    #[test]
    fn the_check_sees_any_wrong_or_misplaced_value() {
        let (coefficients, values) = (input(64), by_definition(&input(64)));
        assert!(is_transform(&coefficients, &values));
        for index in 0..64 {
            let mut wrong = [coefficients.clone(), values.clone(), values.clone()];
            wrong[0][index] ^= 1;
            wrong[1][index] ^= 1;
            wrong[2].swap(index, (index + 1) % 64);
            assert!(!is_transform(&wrong[0], &values));
            assert!(!is_transform(&coefficients, &wrong[1]));
            assert!(!is_transform(&coefficients, &wrong[2]));
        }
    }
}
