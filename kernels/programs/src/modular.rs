//! Arithmetic modulo an odd prime `P` below 2^31. Reduced values go in and come out.
//!
//! Corrections use a sign mask: it has no branch to mispredict, and vectorises with SSE2 alone.

#[inline]
fn correct<const P: u32>(difference: u32) -> u32 {
    difference.wrapping_add(P & (difference.cast_signed() >> 31).cast_unsigned())
}

#[inline]
pub fn add<const P: u32>(a: u32, b: u32) -> u32 {
    correct::<P>((a + b).wrapping_sub(P))
}

#[inline]
pub fn subtract<const P: u32>(a: u32, b: u32) -> u32 {
    correct::<P>(a.wrapping_sub(b))
}

#[inline]
pub fn multiply<const P: u32>(a: u32, b: u32) -> u32 {
    (u64::from(a) * u64::from(b) % u64::from(P)) as u32
}

pub fn power<const P: u32>(base: u32, exponent: u32) -> u32 {
    (0..u32::BITS).rev().fold(1, |result, bit| {
        multiply::<P>(multiply::<P>(result, result), if exponent >> bit & 1 == 1 { base } else { 1 })
    })
}

/// `a * 2^32`.
pub fn to_montgomery<const P: u32>(a: u32) -> u32 {
    ((u64::from(a) << 32) % u64::from(P)) as u32
}

/// `a * b / 2^32`.
#[inline]
pub fn montgomery_multiply<const P: u32>(a: u32, b: u32) -> u32 {
    // The units modulo 2^32 have order dividing 2^31.
    let inverse = const { P.wrapping_pow((1 << 31) - 1) };
    let high = |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32;
    // The two products have equal low halves, so only the high ones need subtracting.
    subtract::<P>(high(a, b), high(a.wrapping_mul(b.wrapping_mul(inverse)), P))
}
