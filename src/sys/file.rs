//! Hashing a file, and locking one.

use sha2::{Digest, Sha256};
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::time::{Duration, Instant};

/// The SHA-256 of a regular file, in hexadecimal. A pipe or a device is refused, since reading it
/// could hang or use up its content.
pub fn file_sha256(path: &Path) -> io::Result<String> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// Takes the exclusive lock on a file, which lasts until the file is closed.
pub fn lock_within(file: &File, patience: Duration) -> io::Result<()> {
    retry_while_busy(patience, || file.try_lock().map_err(TryLockError::into))
}

/// Repeats an attempt while it fails with `WouldBlock`, until `patience` runs out.
pub fn retry_while_busy<T>(patience: Duration, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let deadline = Instant::now() + patience;
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock && Instant::now() < deadline => {
                // The pause differs between processes, so that two rivals do not keep meeting.
                std::thread::sleep(Duration::from_millis(2 + u64::from(std::process::id() % 8)));
            }
            outcome => return outcome,
        }
    }
}
