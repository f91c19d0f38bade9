//! JSON objects that carry a checksum of their own bytes.
//!
//! The checksum of a launch's record also covers that of the record before it, and the first covers
//! the campaign's id and seed. So a record that is altered, dropped, repeated, moved or from another
//! campaign shows.

use crate::record::{Config, short_hash};

const OPENING: &[u8] = b"{\"check\":\"";
const DIGITS: usize = 16;

/// The checksum of the latest record, which the next one must cover.
#[derive(Clone, Default)]
pub struct Chain(String);

impl Chain {
    pub fn of(config: &Config) -> Self {
        Self(format!("{} {}", config.campaign_id, config.plan.seed))
    }

    fn next(&self, members: &[u8]) -> String {
        short_hash(&[self.0.as_bytes(), members].concat())
    }

    /// Appends `object`, with its checksum as its first member and a newline after it.
    pub fn write(&mut self, object: &[u8], out: &mut Vec<u8>) {
        let members = &object[1..];
        self.0 = self.next(members);
        for part in [OPENING, self.0.as_bytes(), b"\",", members, b"\n"] {
            out.extend_from_slice(part);
        }
    }

    /// Whether `written` is what comes next. If so, the chain moves past it.
    pub fn accept(&mut self, written: &[u8]) -> bool {
        let parts =
            written.trim_ascii_end().strip_prefix(OPENING).and_then(|rest| rest.split_at_checked(DIGITS));
        let Some((check, [b'"', b',', members @ ..])) = parts else { return false };
        // Git and editors may change line ends, which are no part of what was measured.
        let members: Vec<u8> = members.iter().copied().filter(|&byte| byte != b'\r').collect();
        let next = self.next(&members);
        let intact = next.as_bytes() == check;
        if intact {
            self.0 = next;
        }
        intact
    }
}
