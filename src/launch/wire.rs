//! The messages between the driver and a launcher. Both ends are one executable, so they are plain
//! structs; a parser would add to the launcher's memory, which is the floor of every reported peak.

use crate::record::Usage;
use bytemuck::{Pod, Zeroable};

/// Followed by `bytes` of NUL-terminated strings: the directory, the input file, the output file,
/// the executable, `arguments` arguments, and then the environment. A file that is not used is empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    pub bytes: u64,
    pub arguments: u64,
    pub sink: u64,
    /// Whether standard error is discarded as standard output is by default.
    pub discard_errors: u64,
    /// Whether the program starts a session of its own, and so has no terminal.
    pub leave_terminal: u64,
    /// Read the scheduler's figures for a launch that lasts at least this long.
    pub inspect_from_nanoseconds: u64,
}

pub mod sink {
    pub const FILE: u64 = 0;
    pub const PIPE: u64 = 1;
    pub const INHERIT: u64 = 2;
    pub const NULL: u64 = 3;
    pub const ZERO: u64 = 4;
}

pub mod spawned {
    pub const NOTHING: u64 = 0;
    pub const CHILDREN: u64 = 1;
    pub const THREADS: u64 = 2;
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Reply {
    pub kind: u64,
    /// The launcher's id for `READY`, and the program's once it has ended.
    pub pid: i64,
    /// The signal for `STOPPED`, and the program's wait status once it has ended.
    pub status: i64,
    /// Why ASLR stayed on for `READY`; why the program did not start for the `NO_` kinds.
    pub errno: i64,
    pub nanoseconds: u64,
    /// Over every process that was reaped.
    pub usage: Usage,
    /// Whether the next three were read.
    pub inspected: u64,
    pub running_nanoseconds: u64,
    pub waiting_nanoseconds: u64,
    /// Negative where the kernel does not count them.
    pub migrations: i64,
    pub strays: u64,
    pub spawned: u64,
}

pub mod kind {
    pub const READY: u64 = 0;
    pub const STOPPED: u64 = 1;
    pub const CONTINUED: u64 = 2;
    /// The program has ended with these figures, and left descendants for the driver to deal with.
    pub const STRAYS: u64 = 3;
    /// It and all its descendants are gone.
    pub const ENDED: u64 = 4;
    pub const NO_DIRECTORY: u64 = 5;
    pub const NO_INPUT: u64 = 6;
    pub const NO_OUTPUT: u64 = 7;
    pub const NO_EXEC: u64 = 8;
}
