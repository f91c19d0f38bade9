//! Telling that a file was written from its metadata alone.

use nix::time::{ClockId, clock_gettime};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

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
