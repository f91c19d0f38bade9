//! Draining a program's output in bounded memory.

use sha2::{Digest, Sha256};
use std::io::{self, PipeReader, Read};

/// How much of a failed program's standard error is kept.
pub const TAIL_BYTES: usize = 2048;
/// The most standard output that is kept whole.
pub const MOST_OUTPUT: usize = 64 << 20;

/// What to do with a program's standard output, besides sending it to its sink.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Keep {
    #[default]
    Nothing,
    Digest,
    /// Up to [`MOST_OUTPUT`] bytes and one more, by which an overflow shows.
    Bytes,
}

#[derive(Default)]
pub struct Kept {
    pub keep: Keep,
    pub hasher: Sha256,
    pub bytes: Vec<u8>,
}

impl Kept {
    pub fn add(&mut self, chunk: &[u8]) {
        match self.keep {
            Keep::Nothing => {}
            Keep::Digest => self.hasher.update(chunk),
            Keep::Bytes => self.bytes.extend(chunk.iter().take(MOST_OUTPUT + 1 - self.bytes.len())),
        }
    }

    pub fn digest(&self) -> Option<String> {
        (self.keep == Keep::Digest).then(|| hex::encode(self.hasher.clone().finalize()))
    }
}

/// Keeps the last [`TAIL_BYTES`] of `tail` followed by `chunk`.
pub fn extend_tail(tail: &mut Vec<u8>, chunk: &[u8]) {
    tail.extend_from_slice(&chunk[chunk.len().saturating_sub(TAIL_BYTES)..]);
    tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
}

/// Hands `take` what a non-blocking pipe holds now, and says how much that was. It stops after one
/// pipeful, so that a flood cannot keep the driver from its deadlines.
pub fn drain(mut pipe: &PipeReader, buffer: &mut [u8], mut take: impl FnMut(&[u8])) -> io::Result<usize> {
    let mut total = 0;
    while total < PIPE_BYTES {
        match pipe.read(buffer) {
            Ok(length) => {
                take(&buffer[..length]);
                total += length;
                if length < buffer.len() {
                    break;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
            Err(error) => return Err(error),
        }
    }
    Ok(total)
}

/// The size asked for the pipes that are drained late: the most that any user is granted by default.
pub const PIPE_BYTES: usize = 1 << 20;
