//! Switching swap areas off and on.

use nix::NixPath;
use nix::errno::Errno;

const SWAP_FLAG_PREFER: i32 = 0x8000;

pub fn off(path: &str) -> nix::Result<()> {
    // SAFETY: the path is a C string that outlives the call.
    Errno::result(path.with_nix_path(|path| unsafe { libc::swapoff(path.as_ptr()) })?).map(drop)
}

/// A negative priority cannot be asked for: the kernel gives the next lower one.
pub fn on(path: &str, priority: i32) -> nix::Result<()> {
    let flags = if priority < 0 { 0 } else { SWAP_FLAG_PREFER | priority };
    // SAFETY: the path is a C string that outlives the call.
    Errno::result(path.with_nix_path(|path| unsafe { libc::swapon(path.as_ptr(), flags) })?).map(drop)
}
