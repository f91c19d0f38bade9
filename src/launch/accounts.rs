//! What Linux has recorded of a program that has just ended: how long it and its launcher were kept
//! waiting, and whether it ever had threads or children.
//!
//! This runs in the launcher, whose memory is the floor of every reported peak, so it reads the few
//! numbers that it needs by itself.

use super::wire::{Reply, spawned};
use crate::sys::child::Ended;
use crate::sys::tree;
use nix::sys::resource::{UsageWho, getrusage};
use std::fs::File;
use std::os::unix::fs::FileExt;

/// The files that the launcher reads for every launch.
pub struct Accounts {
    own_schedstat: Option<File>,
    loadavg: Option<File>,
}

impl Accounts {
    pub fn open() -> Self {
        Self {
            own_schedstat: File::open("/proc/self/schedstat").ok(),
            loadavg: File::open("/proc/loadavg").ok(),
        }
    }

    /// How long the launcher has been runnable without a CPU, or 0 where Linux does not count that.
    pub fn own_waits(&self) -> u64 {
        self.own_schedstat.as_ref().and_then(running_and_waiting).map_or(0, |(_, waiting)| waiting)
    }

    /// Whether the program started threads, or children that it waited for.
    pub fn spawned_by(&self, program: &Ended) -> u64 {
        // Ids are handed out in order, so nothing was started if the program's is still the newest.
        let newest = |file| words(file, &mut [0; 96])?.last()?.parse().ok();
        if self.loadavg.as_ref().and_then(newest) == Some(program.pid.as_raw()) {
            return spawned::NOTHING;
        }
        // Where the accounts cannot be read, the answer that leaves it unpinned is the safe one.
        match (had_threads(program), had_children(program)) {
            (Some(true), _) => spawned::THREADS,
            (Some(false), Some(false)) => spawned::NOTHING,
            _ => spawned::CHILDREN,
        }
    }
}

/// How often the launcher has lost its CPU against its will.
pub fn own_preemptions() -> i64 {
    getrusage(UsageWho::RUSAGE_THREAD).map_or(0, |usage| usage.involuntary_context_switches())
}

/// A process's CPU clock also counts its ended threads, while `schedstat` is of its main thread.
fn had_threads(program: &Ended) -> Option<bool> {
    let schedstat = open(program, "schedstat")?;
    loop {
        let (before, _) = running_and_waiting(&schedstat)?;
        let whole = tree::cpu_time(&[program.pid]).as_nanos() as u64;
        // The main thread may still be on its way out, and then the two must be read again.
        if running_and_waiting(&schedstat)?.0 == before {
            return (before > 0).then_some(whole > before);
        }
    }
}

/// Every process faults in some page, and its parent's `cminflt` gains those faults.
fn had_children(program: &Ended) -> Option<bool> {
    let mut buffer = [0; 512];
    let length = open(program, "stat")?.read_at(&mut buffer, 0).ok()?;
    let after_name = buffer[..length].rsplit(|&byte| byte == b')').next()?;
    Some(str::from_utf8(after_name).ok()?.split_ascii_whitespace().nth(8)? != "0")
}

fn open(program: &Ended, name: &str) -> Option<File> {
    File::open(format!("/proc/{}/{name}", program.pid)).ok()
}

fn running_and_waiting(schedstat: &File) -> Option<(u64, u64)> {
    let mut buffer = [0; 64];
    let mut times = words(schedstat, &mut buffer)?.map(|number| number.parse().ok());
    Some((times.next()??, times.next()??))
}

/// A program's name may hold any byte, so words that are not text are skipped.
fn words<'a>(file: &File, buffer: &'a mut [u8]) -> Option<impl Iterator<Item = &'a str> + use<'a>> {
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
    // Where Linux keeps no such account, it gives zeros.
    let (running, waiting) =
        running_and_waiting(&open(ended, "schedstat")?).filter(|&(running, _)| running > 0)?;
    let waiting = waiting.saturating_sub(ended.nanoseconds_before);
    // A launcher that lost the CPU just before it slept was waiting while the program still ran.
    reply.nanoseconds -= late.min(ended.nanoseconds.saturating_sub(running + waiting));
    reply.waiting_nanoseconds = waiting.min(reply.nanoseconds.saturating_sub(running));
    (reply.inspected, reply.running_nanoseconds) = (1, running);
    let migrations = |sched: File| {
        words(&sched, &mut [0; 512])?.skip_while(|word| *word != "se.nr_migrations").nth(2)?.parse().ok()
    };
    reply.migrations = open(ended, "sched").and_then(migrations).unwrap_or(-1);
    Some(())
}
