//! A radix-2 NTT in place: reduced values in natural order go in and come out, so it can be repeated.
//!
//! Each layer splits a remainder modulo `x^2h - t^2` into those modulo `x^h - t` and `x^h + t`. A block
//! thus has one twiddle `t`, and the results fall in bit-reversed order, which a last pass undoes.

use crate::{
    modular,
    ntt::{Job, P, root_of_unity},
};
use std::marker::PhantomData;

/// Blocks of this many values fit the first-level cache, and are finished layer by layer.
const CACHED: usize = 1 << 12;
/// The bit reversal moves square tiles whose rows are one cache line.
const TILE_BITS: u32 = 4;

/// How a value is multiplied by a constant.
pub trait Backend {
    fn prepare(constant: u32) -> u32;
    fn multiply(value: u32, prepared: u32) -> u32;
}

/// The `%` operator.
pub struct Plain;

impl Backend for Plain {
    fn prepare(constant: u32) -> u32 {
        constant
    }

    #[inline]
    fn multiply(value: u32, prepared: u32) -> u32 {
        modular::multiply::<P>(value, prepared)
    }
}

/// Only the constants are in Montgomery form: the reduction then leaves the values in plain form.
pub struct Montgomery;

impl Backend for Montgomery {
    fn prepare(constant: u32) -> u32 {
        modular::to_montgomery::<P>(constant)
    }

    #[inline]
    fn multiply(value: u32, prepared: u32) -> u32 {
        modular::montgomery_multiply::<P>(value, prepared)
    }
}

pub struct Transform<B> {
    /// Powers of the root in bit-reversed order: block `k` of any layer uses the `k`th.
    twiddles: Vec<u32>,
    scale: Option<u32>,
    backend: PhantomData<B>,
}

impl<B: Backend> Transform<B> {
    pub fn new(job: Job) -> Self {
        let invert = |value| modular::power::<P>(value, P - 2);
        let mut twiddles = vec![B::prepare(1); job.size / 2];
        for known in (0..twiddles.len().ilog2()).map(|bits| 1 << bits) {
            let root = root_of_unity(4 * known);
            let step = B::prepare(if job.inverse { invert(root) } else { root });
            let (old, new) = twiddles.split_at_mut(known);
            new.iter_mut().zip(old).for_each(|(new, old)| *new = B::multiply(*old, step));
        }
        let scale = job.inverse.then(|| B::prepare(invert(job.size as u32)));
        Self { twiddles, scale, backend: PhantomData }
    }

    pub fn apply(&self, values: &mut [u32]) {
        assert_eq!(values.len(), 2 * self.twiddles.len());
        self.split(values, 0);
        reverse_bits(values);
        if let Some(scale) = self.scale {
            values.iter_mut().for_each(|value| *value = B::multiply(*value, scale));
        }
    }

    /// Depth first, so that a block is finished while it is in cache.
    fn split(&self, values: &mut [u32], block: usize) {
        let length = values.len();
        if length > CACHED {
            Self::layer(values, length / 2, &self.twiddles[block..]);
            let (low, high) = values.split_at_mut(length / 2);
            self.split(low, 2 * block);
            return self.split(high, 2 * block + 1);
        }
        for blocks in (0..length.ilog2()).map(|bits| 1 << bits) {
            let twiddles = &self.twiddles[block * blocks..];
            // A constant length lets the compiler unroll the short blocks and vectorise across them.
            match length / blocks / 2 {
                1 => Self::layer(values, 1, twiddles),
                2 => Self::layer(values, 2, twiddles),
                4 => Self::layer(values, 4, twiddles),
                half => Self::layer(values, half, twiddles),
            }
        }
    }

    #[inline(always)]
    fn layer(values: &mut [u32], half: usize, twiddles: &[u32]) {
        for (block, &twiddle) in values.chunks_exact_mut(2 * half).zip(twiddles) {
            let (low, high) = block.split_at_mut(half);
            for (low, high) in low.iter_mut().zip(high) {
                let product = B::multiply(*high, twiddle);
                (*low, *high) = (modular::add::<P>(*low, product), modular::subtract::<P>(*low, product));
            }
        }
    }
}

fn reverse(index: usize, bits: u32) -> usize {
    index.reverse_bits().checked_shr(usize::BITS - bits).unwrap_or(0)
}

/// An index is a row, a tile and a column, from its high bits down. Reversing it reverses each,
/// and exchanges row and column, so the values of one tile all go to one other tile.
fn reverse_bits(values: &mut [u32]) {
    let bits = values.len().ilog2();
    let edge_bits = TILE_BITS.min(bits / 2);
    let (edge, tile_bits, row_shift) = (1 << edge_bits, bits - 2 * edge_bits, bits - edge_bits);
    let reversed: [usize; 1 << TILE_BITS] = std::array::from_fn(|index| reverse(index, edge_bits));
    for tile in 0..1 << tile_bits {
        let partner = reverse(tile, tile_bits);
        for row in 0..if tile <= partner { edge } else { 0 } {
            for (column, partner_row) in reversed[..edge].iter().enumerate() {
                let from = row << row_shift | tile << edge_bits | column;
                let to = partner_row << row_shift | partner << edge_bits | reversed[row];
                if tile < partner || from < to {
                    values.swap(from, to);
                }
            }
        }
    }
}
