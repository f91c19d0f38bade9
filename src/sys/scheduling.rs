//! CPU sets of any size, priority, and address-space randomisation.

use nix::errno::Errno;
use nix::sys::personality::{self, Persona};
use nix::unistd::Pid;
use std::ffi::c_ulong;

/// The kernel's largest `NR_CPUS`. The C library's fixed set holds only 1,024.
const MOST_CPUS: usize = 8192;
const BITS: usize = c_ulong::BITS as usize;

/// The calling thread.
pub const SELF: Pid = Pid::from_raw(0);

pub fn affinity(thread: Pid) -> nix::Result<Vec<usize>> {
    let mut mask: [c_ulong; MOST_CPUS / BITS] = [0; _];
    // SAFETY: the size is that of the buffer.
    Errno::result(unsafe {
        libc::sched_getaffinity(thread.as_raw(), size_of_val(&mask), mask.as_mut_ptr().cast())
    })?;
    let words = mask.iter().enumerate().filter(|(_, word)| **word != 0);
    Ok(words
        .flat_map(|(at, word)| {
            (0..BITS).filter(move |bit| word >> bit & 1 == 1).map(move |bit| at * BITS + bit)
        })
        .collect())
}

/// The kernel silently cuts the set down to the thread's cpuset: read it back.
pub fn set_affinity(thread: Pid, cpus: &[usize]) -> nix::Result<()> {
    let mut mask: [c_ulong; MOST_CPUS / BITS] = [0; _];
    for &cpu in cpus {
        *mask.get_mut(cpu / BITS).ok_or(Errno::EINVAL)? |= 1 << (cpu % BITS);
    }
    // SAFETY: the size is that of the buffer.
    Errno::result(unsafe {
        libc::sched_setaffinity(thread.as_raw(), size_of_val(&mask), mask.as_ptr().cast())
    })
    .map(drop)
}

pub fn nice(thread: Pid) -> nix::Result<i32> {
    // SAFETY: no pointers. The raw call gives 20 - nice, so unlike the C library's it is never -1.
    let raw = unsafe { libc::syscall(libc::SYS_getpriority, libc::PRIO_PROCESS, thread.as_raw()) };
    Errno::result(raw).map(|raw| 20 - raw as i32)
}

pub fn set_nice(thread: Pid, nice: i32) -> nix::Result<()> {
    // SAFETY: no pointers.
    Errno::result(unsafe { libc::setpriority(libc::PRIO_PROCESS, thread.as_raw() as libc::id_t, nice) })
        .map(drop)
}

/// Switches ASLR off for the programs that this process and its children execute.
pub fn freeze_layout() -> nix::Result<()> {
    personality::set(personality::get()? | Persona::ADDR_NO_RANDOMIZE)?;
    if personality::get()?.contains(Persona::ADDR_NO_RANDOMIZE) { Ok(()) } else { Err(Errno::ENOSYS) }
}
