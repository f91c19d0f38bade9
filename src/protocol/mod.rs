//! The bytes of a kernel's pipe to messages, within limits. Pure. `docs/protocol.md` is the
//! specification.

mod lines;
mod reader;
#[cfg(test)]
mod tests;

pub use lines::Lines;
pub use reader::{Batch, Message, Reader};

use std::fmt;

pub const VERSION: u64 = 1;
pub const MOST_LINE_BYTES: usize = 16 << 20;
pub const MOST_VALUES: usize = 1_000_000;
pub const MOST_METRICS: usize = 100;
pub const MOST_CASES: usize = 1000;

/// A broken rule, as a clause that follows the condition's name.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Violation {
    #[error("sent a line of more than {} MiB", MOST_LINE_BYTES >> 20)]
    LongLine,
    #[error("sent a bad line {number}, {excerpt:?}: {reason}")]
    BadLine { number: usize, excerpt: String, reason: String },
    #[error("failed its own check{}", .0.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default())]
    Unverified(Option<String>),
    #[error("greeted the driver but sent no end mark, so its samples may be cut off")]
    NoEndMark,
}

/// What the driver tells a kernel that takes orders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order<'a> {
    Case(&'a str),
    Run { iterations: u64, untimed_call: bool },
    Floor(u64),
    Canary(u64),
    End,
}

impl fmt::Display for Order<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Case(name) => write!(f, "case {name}"),
            Self::Run { iterations, untimed_call } => {
                write!(f, "run {iterations} {}", u8::from(untimed_call))
            }
            Self::Floor(iterations) => write!(f, "floor {iterations}"),
            Self::Canary(iterations) => write!(f, "canary {iterations}"),
            Self::End => f.write_str("end"),
        }
    }
}
