//! Handing descriptors to a child by number.

use nix::errno::Errno;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Keeps `fds` open, under the same numbers, in the program that `command` starts.
pub fn bequeath(command: &mut Command, fds: Vec<RawFd>) {
    // SAFETY: the closure makes only fcntl calls, which are async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            fds.iter().try_for_each(|&fd| Ok(Errno::result(libc::fcntl(fd, libc::F_SETFD, 0)).map(drop)?))
        });
    }
}

/// Takes over a descriptor from [`bequeath`], which nothing else in this process owns. It moves
/// above the numbers that a shell can name, and is closed on exec.
pub fn inherit(fd: RawFd) -> nix::Result<OwnedFd> {
    // SAFETY: the duplicate is new, so this is its only owner.
    unsafe {
        let moved = Errno::result(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 32))?;
        libc::close(fd);
        Ok(OwnedFd::from_raw_fd(moved))
    }
}

/// Leaves a copy of `fd` open as `number` for every later child. Nothing in this process owns `number`.
pub fn offer(fd: &OwnedFd, number: RawFd) -> nix::Result<()> {
    // SAFETY: no Rust value refers to `number`, so none is invalidated.
    Errno::result(unsafe { libc::dup2(fd.as_raw_fd(), number) }).map(drop)
}
