//! The seeded, balanced orders in which things take their turns.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// What a stream of random numbers is for. No two share one.
#[derive(Clone, Copy)]
pub enum Draw {
    Units,
    Members { unit: usize },
    Turns { block: u32 },
    Padding,
    Exits { block: u32 },
}

fn generator(seed: u64, draw: Draw, step: u32) -> ChaCha8Rng {
    let (kind, detail) = match draw {
        Draw::Units => (0, 0),
        Draw::Members { unit } => (1, unit as u64),
        Draw::Turns { block } => (2, block.into()),
        Draw::Padding => (3, 0),
        Draw::Exits { block } => (4, block.into()),
    };
    let words = [seed, kind, detail, step.into()].map(u64::to_le_bytes);
    ChaCha8Rng::from_seed(words.as_flattened().try_into().expect("32 bytes"))
}

/// The order of `count` things at one step. Each run of `count` steps is a Latin square with its
/// rows and labels shuffled, so each thing takes each position once in it. Rows have Williams's
/// pattern, which also evens out what follows what.
pub fn balanced_order(seed: u64, draw: Draw, count: usize, step: u32) -> Vec<usize> {
    if count < 2 {
        return (0..count).collect();
    }
    let mut random = generator(seed, draw, step / count as u32);
    let mut shuffled = || {
        let mut all: Vec<usize> = (0..count).collect();
        all.shuffle(&mut random);
        all
    };
    let (labels, row) = (shuffled(), shuffled()[step as usize % count]);
    let zigzag = |at: usize| if at % 2 == 1 { at.div_ceil(2) } else { count - at / 2 };
    (0..count).map(|at| labels[(zigzag(at) + row) % count]).collect()
}

/// The length of the environment's padding, which moves the stack where ASLR no longer does.
pub fn padding(seed: u64, block: u32) -> usize {
    generator(seed, Draw::Padding, block).next_u32() as usize % 4096
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn each_takes_each_position_once_in_a_square() {
        for count in 1..8 {
            for square in 0..3 {
                let steps = (0..count).map(|row| (square * count + row) as u32);
                let rows: Vec<_> = steps.map(|step| balanced_order(7, Draw::Units, count, step)).collect();
                let all: Vec<_> = (0..count).collect();
                for at in 0..count {
                    assert_eq!(rows[at].iter().copied().sorted().collect_vec(), all);
                    assert_eq!(rows.iter().map(|row| row[at]).sorted().collect_vec(), all);
                }
            }
        }
    }

    #[test]
    fn each_follows_each_other_once_in_an_even_square() {
        let rows = (0..6).map(|step| balanced_order(3, Draw::Units, 6, step));
        let pairs: Vec<_> = rows.flat_map(|row| row.into_iter().tuple_windows::<(_, _)>()).collect();
        assert_eq!(pairs.iter().unique().count(), 30);
    }

    #[test]
    fn the_order_follows_the_seed_and_has_no_fixed_rhythm() {
        let firsts = |seed| (0..200).map(|step| balanced_order(seed, Draw::Units, 2, step)[0]).collect_vec();
        assert_eq!(firsts(1), firsts(1));
        assert_ne!(firsts(1), firsts(2));
        let leads: usize = firsts(1).into_iter().step_by(2).sum();
        assert!((30..=70).contains(&leads), "{leads} of 100");
    }
}
