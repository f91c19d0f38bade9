//! Handing descriptors to a child by number.

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Keeps `fds` open, under the same numbers, in the program that `command` starts.
pub fn pass_on(command: &mut Command, fds: Vec<RawFd>) {
    // SAFETY: the closure makes only fcntl calls, which are async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            fds.iter().try_for_each(|&fd| Ok(Errno::result(libc::fcntl(fd, libc::F_SETFD, 0)).map(drop)?))
        });
    }
}

/// Fails where a value in this process may own the number. Everything that the process opens is
/// closed on exec, so a descriptor without that flag came from its parent, and has no owner.
fn check_unowned(fd: RawFd) -> nix::Result<()> {
    // SAFETY: this reads a flag, and fails harmlessly for a closed number.
    let flags = unsafe { libc::fcntl(fd, libc::F_GETFD) };
    let is_owned = fd <= libc::STDERR_FILENO || flags >= 0 && flags & libc::FD_CLOEXEC != 0;
    if is_owned { Err(Errno::EBUSY) } else { Ok(()) }
}

/// Takes over a descriptor from [`pass_on`], and has it closed on exec.
pub fn inherit(fd: RawFd) -> nix::Result<OwnedFd> {
    check_unowned(fd)?;
    // SAFETY: the call fails unless the descriptor is open, and nothing else owns it.
    unsafe {
        Errno::result(libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC)).map(|_| OwnedFd::from_raw_fd(fd))
    }
}

/// Moves a descriptor above the numbers that a shell can name.
pub fn move_up(fd: OwnedFd) -> nix::Result<OwnedFd> {
    match fcntl(&fd, FcntlArg::F_DUPFD_CLOEXEC(32)) {
        // SAFETY: the duplicate is new, so this is its only owner.
        Ok(moved) => Ok(unsafe { OwnedFd::from_raw_fd(moved) }),
        // The limit on open files is below that number.
        Err(Errno::EINVAL) => Err(Errno::EMFILE),
        Err(errno) => Err(errno),
    }
}

/// Leaves a copy of `fd` open as `number` for every later child.
pub fn offer(fd: &OwnedFd, number: RawFd) -> nix::Result<()> {
    check_unowned(number)?;
    // SAFETY: nothing owns the number that is replaced.
    Errno::result(unsafe { libc::dup2(fd.as_raw_fd(), number) }).map(drop)
}
