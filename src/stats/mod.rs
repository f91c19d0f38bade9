//! Slices of finite numbers in; estimates, intervals and tests of shape out. Nothing here is random.
//!
//! `alpha` is always the two-sided chance that an interval misses. An interval that the data
//! cannot give at that level is `None`.

pub mod constants;
mod describe;
mod means;
mod median;
mod ranks;
mod shape;
mod shift;
mod sums;

pub use describe::{Summary, median, quantile, sorted};
pub use means::ratio_of_means;
pub use median::{bootstrap_interval, median_interval};
pub use ranks::{deviations, least_pairs, least_unpaired, rank_sum_chance};
pub use shape::{Modes, trend, two_modes};
pub use shift::{Shift, paired_shift, unpaired_shift};

#[cfg(test)]
pub(crate) mod noise;
#[cfg(test)]
mod tests;
