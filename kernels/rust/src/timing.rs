//! A body and a count to nanoseconds: the one timed loop, its sink, and the two bodies that check them.

use std::{hint::black_box, mem::MaybeUninit, time::Instant};

/// One batch of calls to time.
#[derive(Clone, Copy)]
pub struct Batch {
    pub body: Body,
    pub iterations: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Body {
    Case { untimed_call: bool },
    Floor,
    Canary,
}

/// Each body gets its own copy, with the body inlined, and the untimed call runs that same copy.
#[inline(never)]
pub fn time<State, Output>(
    calls: u64,
    state: &mut State,
    body: &mut impl FnMut(&mut State) -> Output,
) -> u64 {
    // Once these have escaped, the sink might change anything that they reach, so no part of one
    // call can be computed ahead of the loop.
    let (state, body) = black_box((state, body));
    let start = Instant::now();
    let mut left = calls;
    // The compiler unrolls the inner loop around a small body, which spares it three in four taken
    // branches. The body still appears once, so that it is inlined whatever its size.
    'timed: loop {
        for _ in 0..4 {
            if left == 0 {
                break 'timed;
            }
            left -= 1;
            black_box(body(state));
        }
    }
    start.elapsed().as_nanos() as u64
}

/// Feeds the sink a value with the size and layout of the case's own, which needs no dropping.
pub fn floor<Output>(calls: u64) -> u64 {
    time(calls, &mut (), &mut |_| MaybeUninit::<Output>::zeroed())
}

/// The floor plus a pure function of an input that never changes: only the loop and the sink stand
/// between it and the optimiser. The shifts keep the multiplications from being folded into one.
pub fn canary<Output>(calls: u64) -> u64 {
    let step = |bits: u64, _| (bits ^ (bits >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    time(calls, &mut 1, &mut |seed| (MaybeUninit::<Output>::zeroed(), (0..64).fold(*seed, step)))
}
