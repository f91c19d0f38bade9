//! Chunks of bytes to lines, in time linear in their length however they are cut.

use super::{MOST_LINE_BYTES, Violation};

#[derive(Default)]
pub struct Lines {
    bytes: Vec<u8>,
    /// Where the next line starts.
    start: usize,
    /// Up to here, no newline follows `start`.
    searched: usize,
}

impl Lines {
    pub fn feed(&mut self, chunk: &[u8]) {
        self.bytes.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        self.bytes.extend_from_slice(chunk);
    }

    /// At the stream's end, a last line needs no newline.
    pub fn next_line(&mut self, at_end: bool) -> Result<Option<Vec<u8>>, Violation> {
        let newline = memchr::memchr(b'\n', &self.bytes[self.searched..]).map(|at| self.searched + at);
        let end = newline.unwrap_or(self.bytes.len());
        if end - self.start > MOST_LINE_BYTES {
            return Err(Violation::LongLine);
        }
        self.searched = (end + 1).min(self.bytes.len());
        if newline.is_none() && (!at_end || end == self.start) {
            return Ok(None);
        }
        let start = std::mem::replace(&mut self.start, self.searched);
        Ok(Some(self.bytes[start..end].to_vec()))
    }
}
