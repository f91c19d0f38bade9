//! The types that are written to disk, and that the other modules exchange. No I/O.
//!
//! Changing how one of them is serialized changes the evidence format: see [`FORMAT_VERSION`].

mod condition;
mod control;
mod cpu_list;
mod credentials;
mod environment;
mod evidence;
mod grouping;
mod groups;
mod label;
mod launch;
mod metric;
mod order;
mod plan;
mod role;
mod samples;
mod text;

pub use condition::*;
pub use control::*;
pub use cpu_list::*;
pub use credentials::*;
pub use environment::*;
pub use evidence::*;
pub use grouping::gather;
pub use groups::Group;
pub use label::*;
pub use launch::*;
pub use metric::*;
pub use order::*;
pub use plan::*;
pub use role::*;
pub use samples::*;
pub use text::*;

use sha2::{Digest, Sha256};

/// The SHA-256 of `bytes` in hexadecimal.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The first 64 bits of the SHA-256 of `bytes`: the form of every id and fingerprint.
pub fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..8])
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
