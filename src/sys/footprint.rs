//! Keeping a process's resident memory to the pages that it really uses.
//!
//! A fault on a file's page also maps its neighbours: 64 KiB of them, or the whole of a large folio,
//! which may be 2 MiB. It never reaches past its own mapping, so this cuts the mappings into stripes.
//! A flag that differs from its neighbours' makes a stripe a mapping of its own.

use std::ffi::c_void;

/// Small enough that a few dozen touched stripes stay well under the smallest dynamic program.
const STRIPE_BYTES: usize = 16 << 10;
/// The launcher calls nothing in these libraries.
const UNUSED: [&str; 2] = ["/libm.", "/libgcc_s."];

/// The mappings of code that have yet to be cut.
pub struct Code(Vec<(usize, usize)>);

/// Cuts each mapping of read-only data. The code is best left until after a fork, which would have to
/// copy each of its many stripes.
pub fn stripe_data() -> Code {
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    let mut code = Vec::new();
    for (range, is_code) in String::from_utf8_lossy(&maps).lines().filter_map(read_only_file) {
        if is_code { code.push(range) } else { stripe(range) }
    }
    Code(code)
}

impl Code {
    /// Cuts the code, and forgets the pages of it that were mapped before.
    pub fn stripe(self) {
        self.0.iter().copied().for_each(stripe);
        for (start, end) in self.0 {
            // SAFETY: code is never written to, so each page comes back from its file as it was.
            unsafe { libc::madvise(start as *mut c_void, end - start, libc::MADV_DONTNEED) };
        }
        // This resets the peak of resident memory.
        let _ = std::fs::write("/proc/self/clear_refs", "5");
    }
}

fn stripe((start, end): (usize, usize)) {
    for stripe in (start..end).step_by(2 * STRIPE_BYTES) {
        // SAFETY: this advice changes only what a core dump holds.
        unsafe { libc::madvise(stripe as *mut c_void, STRIPE_BYTES.min(end - stripe), libc::MADV_DONTDUMP) };
    }
}

/// The addresses of a mapping, and whether it is code.
fn read_only_file(line: &str) -> Option<((usize, usize), bool)> {
    let mut fields = line.split_ascii_whitespace();
    let (range, rights, inode) = (fields.next()?, fields.next()?, fields.nth(2)?);
    let is_used = inode != "0" && rights.starts_with("r-") && !UNUSED.iter().any(|name| line.contains(name));
    let (start, end) = range.split_once('-').filter(|_| is_used)?;
    Some((
        (usize::from_str_radix(start, 16).ok()?, usize::from_str_radix(end, 16).ok()?),
        rights.contains('x'),
    ))
}
