//! A name to a stream of numbers, and a result to a digest. The C and Python libraries compute the
//! same values, and committed digests depend on them, so neither function may change.

const GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;

/// SplitMix64's output function, a bijection.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

pub(crate) fn absorb(digest: u64, values: impl IntoIterator<Item: Integer>) -> u64 {
    values.into_iter().fold(digest, |digest, value| mix(digest.wrapping_add(GAMMA) ^ value.widen()))
}

/// An endless SplitMix64 stream, seeded with the digest of a case's name.
#[derive(Clone, Debug)]
pub struct Random(u64);

impl Random {
    pub(crate) fn named(name: &str) -> Self {
        Self(absorb(0, name.bytes()))
    }
}

impl Iterator for Random {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        self.0 = self.0.wrapping_add(GAMMA);
        Some(mix(self.0))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}

/// What a digest is made of. Only the value counts, not the type's width or byte order.
pub trait Integer {
    /// The value modulo 2^64.
    fn widen(&self) -> u64;
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Integer for $type {
            #[inline]
            fn widen(&self) -> u64 { *self as u64 }
        }
    )*};
}

integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

impl<T: Integer> Integer for &T {
    fn widen(&self) -> u64 {
        T::widen(self)
    }
}
