//! Seeded noise of several shapes, for simulations.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub struct Noise(pub ChaCha8Rng);

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Normal,
    Skewed,
    TwoModes,
    Tied,
}

impl Shape {
    pub const ALL: [Self; 4] = [Self::Normal, Self::Skewed, Self::TwoModes, Self::Tied];
}

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    pub fn uniform(&mut self) -> f64 {
        self.0.random()
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform()).ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// A factor whose median is 1, and which varies by about `size`.
    pub fn factor(&mut self, shape: Shape, size: f64) -> f64 {
        let deviations = match shape {
            Shape::Normal => self.normal(),
            Shape::Skewed => self.normal().exp() - 1.0,
            // 70% lie in the lower mode, so the median is at 5/7 of it, 0.566 deviations up.
            Shape::TwoModes => self.normal() - 0.565_948_8 + if self.uniform() < 0.3 { 20.0 } else { 0.0 },
            Shape::Tied => self.normal().round(),
        };
        1.0 + size * deviations
    }
}
