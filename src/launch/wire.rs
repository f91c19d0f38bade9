//! The messages between the driver and a launcher. Both ends are one executable, so they are plain
//! structs; a parser would add to the launcher's memory, which is the floor of every reported peak.

use bytemuck::{Pod, Zeroable};

/// Followed by `bytes` of NUL-terminated strings: the directory, the input file, the output file,
/// the executable, `arguments` arguments, and then the environment. A file that is not used is empty.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    pub bytes: u64,
    pub arguments: u64,
    pub sink: u64,
    /// Read the scheduler's figures for a launch that lasts at least this long.
    pub inspect_from_nanoseconds: u64,
}

pub mod sink {
    pub const FILE: u64 = 0;
    pub const PIPE: u64 = 1;
    pub const INHERIT: u64 = 2;
    pub const NULL: u64 = 3;
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Reply {
    pub kind: u64,
    /// The launcher's id for `READY`, a wait status for `ENDED`, and for the rest nothing.
    pub value: i64,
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
}

pub mod kind {
    pub const READY: u64 = 0;
    pub const STOPPED: u64 = 1;
    pub const CONTINUED: u64 = 2;
    /// The program has ended, and left descendants for the driver to end.
    pub const STRAYS: u64 = 3;
    /// It and all its descendants are gone.
    pub const ENDED: u64 = 4;
    pub const NO_DIRECTORY: u64 = 5;
    pub const NO_INPUT: u64 = 6;
    pub const NO_OUTPUT: u64 = 7;
    pub const NO_EXEC: u64 = 8;
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Usage {
    pub user_microseconds: u64,
    pub system_microseconds: u64,
    /// Of the largest process.
    pub peak_kibibytes: u64,
    pub minor_faults: u64,
    pub major_faults: u64,
    pub voluntary_switches: u64,
    pub involuntary_switches: u64,
}

impl Usage {
    pub fn add(&mut self, usage: &libc::rusage) {
        let microseconds = |time: libc::timeval| time.tv_sec as u64 * 1_000_000 + time.tv_usec as u64;
        self.user_microseconds += microseconds(usage.ru_utime);
        self.system_microseconds += microseconds(usage.ru_stime);
        self.peak_kibibytes = self.peak_kibibytes.max(usage.ru_maxrss as u64);
        self.minor_faults += usage.ru_minflt as u64;
        self.major_faults += usage.ru_majflt as u64;
        self.voluntary_switches += usage.ru_nvcsw as u64;
        self.involuntary_switches += usage.ru_nivcsw as u64;
    }
}
