//! The operation that both harnesses time.

/// Each call depends on the last, so its time is a latency of 1 to 2 ns whatever the loop around it.
pub fn hashing_step() -> impl FnMut() -> u64 {
    let mut state = std::hint::black_box(1_u64);
    move || {
        state = (state ^ (state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        state
    }
}
