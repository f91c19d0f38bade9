//! What the kernels in `src/bin` compute, and how their results are checked.

pub mod amount;
pub mod field;
pub mod modular;
pub mod ntt;
pub mod transform;
