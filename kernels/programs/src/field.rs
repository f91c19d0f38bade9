//! The Goldilocks and KoalaBear fields: whole numbers go in, and come out again after arithmetic.

use crate::modular;

pub trait Field: Copy {
    const NAME: &str;
    const ORDER: u64;

    /// `value` is below the order.
    fn new(value: u64) -> Self;
    fn value(self) -> u64;
    fn add(self, other: Self) -> Self;
    fn multiply(self, other: Self) -> Self;

    #[inline]
    fn square(self) -> Self {
        self.multiply(self)
    }

    /// Fermat's: the power `ORDER - 2`, by squaring and multiplying. Zero gives zero.
    fn inverse(self) -> Self {
        let exponent = Self::ORDER - 2;
        (0..exponent.ilog2()).rev().fold(self, |power, bit| {
            if exponent >> bit & 1 == 1 { power.square().multiply(self) } else { power.square() }
        })
    }
}

/// Montgomery's trick: one inversion, and three multiplications per element. None may be zero.
pub fn batch_inverse<F: Field>(elements: &[F], inverses: &mut [F]) {
    let mut product = F::new(1);
    for (before, &element) in inverses.iter_mut().zip(elements) {
        *before = product;
        product = product.multiply(element);
    }
    let mut remaining = product.inverse();
    for (inverse, &element) in inverses.iter_mut().zip(elements).rev() {
        *inverse = inverse.multiply(remaining);
        remaining = remaining.multiply(element);
    }
}

/// Modulo 2^64 - 2^32 + 1, always reduced.
#[derive(Clone, Copy)]
pub struct Goldilocks(u64);

/// 2^64 in the Goldilocks field, where 2^96 is -1.
const WRAP: u64 = (1 << 32) - 1;

impl Field for Goldilocks {
    const NAME: &str = "goldilocks";
    const ORDER: u64 = WRAP.wrapping_neg();

    fn new(value: u64) -> Self {
        Self(value)
    }

    fn value(self) -> u64 {
        self.0
    }

    #[inline]
    fn add(self, other: Self) -> Self {
        let (sum, borrowed) = self.0.overflowing_sub(Self::ORDER - other.0);
        Self(sum.wrapping_sub(WRAP * u64::from(borrowed)))
    }

    #[inline]
    fn multiply(self, other: Self) -> Self {
        let product = u128::from(self.0) * u128::from(other.0);
        let (low, middle, high) = (product as u64, (product >> 64) as u64 & WRAP, (product >> 96) as u64);
        let (difference, borrowed) = low.overflowing_sub(high);
        let (sum, carried) = (difference - WRAP * u64::from(borrowed)).overflowing_add(middle * WRAP);
        let sum = sum + WRAP * u64::from(carried);
        Self(sum.checked_sub(Self::ORDER).unwrap_or(sum))
    }
}

/// Modulo 2^31 - 2^24 + 1, in Montgomery form.
#[derive(Clone, Copy)]
pub struct KoalaBear(u32);

const KOALA_BEAR: u32 = 0x7f00_0001;

impl Field for KoalaBear {
    const NAME: &str = "koalabear";
    const ORDER: u64 = KOALA_BEAR as u64;

    fn new(value: u64) -> Self {
        Self(modular::to_montgomery::<KOALA_BEAR>(value as u32))
    }

    fn value(self) -> u64 {
        modular::montgomery_multiply::<KOALA_BEAR>(self.0, 1).into()
    }

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(modular::add::<KOALA_BEAR>(self.0, other.0))
    }

    #[inline]
    fn multiply(self, other: Self) -> Self {
        Self(modular::montgomery_multiply::<KOALA_BEAR>(self.0, other.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Random inputs almost never reach the carries and borrows of a reduction. These do.
    fn agrees_with_wide_integers_at_the_edges<F: Field>() {
        let near = |bits: u32| [(1u64 << bits) - 1, 1 << bits, (1 << bits) + 1].map(|value| value % F::ORDER);
        let edges: Vec<u64> =
            (0..64).flat_map(near).flat_map(|value| [value, F::ORDER - 1 - value]).collect();
        let reduce = |wide: u128| (wide % u128::from(F::ORDER)) as u64;
        for &a in &edges {
            assert_eq!(F::new(a).inverse().multiply(F::new(a)).value(), a.min(1));
            for &b in &edges {
                assert_eq!(F::new(a).add(F::new(b)).value(), reduce(u128::from(a) + u128::from(b)));
                assert_eq!(F::new(a).multiply(F::new(b)).value(), reduce(u128::from(a) * u128::from(b)));
            }
        }
    }

    #[test]
    fn both_fields_agree_with_wide_integers_at_the_edges() {
        agrees_with_wide_integers_at_the_edges::<Goldilocks>();
        agrees_with_wide_integers_at_the_edges::<KoalaBear>();
    }
}
