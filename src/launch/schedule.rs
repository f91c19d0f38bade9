//! The scheduler's accounts of a program and of its launcher, to the time that each was kept waiting.

use super::wire::Reply;
use crate::sys::child::Ended;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// How long this process has been runnable without a CPU.
pub struct OwnWaits(Option<File>);

impl OwnWaits {
    pub fn open() -> Self {
        Self(File::open("/proc/self/schedstat").ok())
    }

    /// 0 where the kernel keeps no such account.
    pub fn nanoseconds(&self) -> u64 {
        self.0.as_ref().and_then(running_and_waiting).map_or(0, |(_, waiting)| waiting)
    }
}

fn running_and_waiting(schedstat: &File) -> Option<(u64, u64)> {
    let mut buffer = [0; 64];
    let mut times = words(schedstat, &mut buffer)?.map(|number| number.parse().ok());
    Some((times.next()??, times.next()??))
}

/// A program's name may hold any byte, so words that are not text are skipped.
fn words<'a>(file: &File, buffer: &'a mut [u8]) -> Option<impl Iterator<Item = &'a str>> {
    let length = file.read_at(buffer, 0).ok()?;
    Some(
        buffer[..length]
            .split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty())
            .flat_map(str::from_utf8),
    )
}

/// Fills in the account of the program's main thread, and takes off its time the `late`
/// nanoseconds for which a busy CPU kept the launcher from seeing its exit.
pub fn inspect(ended: &Ended, late: u64, reply: &mut Reply) -> Option<()> {
    let open = |name: &str| File::open(format!("/proc/{}/{name}", ended.pid)).ok();
    // A kernel that keeps no such account gives zeros.
    let (running, waiting) = running_and_waiting(&open("schedstat")?).filter(|&(running, _)| running > 0)?;
    let waiting = waiting.saturating_sub(ended.nanoseconds_before);
    // A launcher that lost the CPU just before it slept was waiting while the program still ran.
    reply.nanoseconds -= late.min(ended.nanoseconds.saturating_sub(running + waiting));
    reply.waiting_nanoseconds = waiting.min(reply.nanoseconds.saturating_sub(running));
    (reply.inspected, reply.running_nanoseconds) = (1, running);
    let migrations = |sched: File| {
        words(&sched, &mut [0; 512])?.skip_while(|word| *word != "se.nr_migrations").nth(2)?.parse().ok()
    };
    reply.migrations = open("sched").and_then(migrations).unwrap_or(-1);
    Some(())
}
