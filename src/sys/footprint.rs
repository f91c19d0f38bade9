//! Keeping a process's resident memory to the pages that it really uses.

use std::ffi::c_void;

/// Small enough that a few dozen touched stripes stay well under the smallest dynamic program.
const STRIPE_BYTES: usize = 16 << 10;

/// Cuts each read-only file mapping into stripes.
///
/// A fault on a file's page also maps its neighbours: 64 KiB of them, or the whole of a large folio,
/// which may be 2 MiB. It never reaches past its own mapping, and a flag that differs from the
/// neighbours' makes a stripe a mapping of its own.
pub fn stripe_file_mappings() {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    for (start, end) in String::from_utf8_lossy(&maps).lines().filter_map(read_only_file) {
        for stripe in (start..end).step_by(2 * STRIPE_BYTES) {
            // SAFETY: this advice changes only what a core dump holds.
            unsafe {
                libc::madvise(stripe as *mut c_void, STRIPE_BYTES.min(end - stripe), libc::MADV_DONTDUMP)
            };
        }
    }
}

fn read_only_file(line: &str) -> Option<(usize, usize)> {
    let mut fields = line.split_ascii_whitespace();
    let (range, rights, inode) = (fields.next()?, fields.next()?, fields.nth(2)?);
    let (start, end) = range.split_once('-').filter(|_| inode != "0" && rights.starts_with("r-"))?;
    Some((usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?))
}
