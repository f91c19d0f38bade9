//! The operations that each harness times. Each takes 1 to 2 ns.

pub fn divide(pair: &[f64; 2]) -> f64 {
    pair[0] / pair[1]
}

/// Each call depends on the last, so its time shows whether the state stays in a register.
pub fn chain() -> impl FnMut() -> u64 {
    let mut state = std::hint::black_box(1_u64);
    move || {
        state = (state ^ (state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        state
    }
}
