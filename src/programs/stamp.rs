//! Telling that a file was written from its metadata alone.

use super::named;
use nix::time::{ClockId, clock_gettime};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// What `stat` says of a regular file. It differs after any write or replacement.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Stamp {
    device: u64,
    inode: u64,
    pub bytes: u64,
    pub changed_at: SystemTime,
}

impl Stamp {
    /// It is `None` where there is no regular file.
    pub fn of(path: &Path) -> Option<Self> {
        let file = named::as_command(|| path.metadata()).ok().filter(Metadata::is_file)?;
        Some(Self { device: file.dev(), inode: file.ino(), bytes: file.len(), changed_at: changed_at(&file) })
    }

    /// The time of its last change, as the evidence stores it.
    pub fn nanoseconds(self) -> u64 {
        self.changed_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
    }
}

/// When the file was last written or replaced. Unlike the modification time, no program can set it.
pub fn changed_at(file: &Metadata) -> SystemTime {
    UNIX_EPOCH + Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32)
}

/// Waits until a write would get a later time than `time`. Linux dates writes by a clock that ticks
/// only every few milliseconds, so two writes in one tick look like one.
pub fn wait_past(time: SystemTime) {
    // A file server's clock may be far ahead of ours.
    let time = time.min(SystemTime::now());
    while clock_gettime(ClockId::CLOCK_REALTIME_COARSE).is_ok_and(|now| UNIX_EPOCH + now.into() <= time) {
        std::thread::sleep(Duration::from_micros(500));
    }
}
