//! Evidence in, a [`Report`] out: estimates, verdicts and caveats. Pure, and the same evidence
//! always gives the same report.

mod caveat;
mod report;
mod tables;

pub use caveat::*;
pub use report::*;
pub use tables::*;
