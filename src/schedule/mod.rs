//! What comes next: a plan and the launches so far go in, and the next steps come out.
//!
//! It is pure. Fixed counts, time budgets, `--precision`, the sequential gate, resuming and shards
//! are all [`Scheduler::next`], so the simulations in the tests run the rules that real campaigns do.

mod scheduler;
mod stopping;
mod tally;
#[cfg(test)]
mod tests;
mod units;

pub use scheduler::{Scheduler, intact_launches, is_finished};
pub use stopping::fixed_count;
pub use units::families;
