//! `benchdrive __guardian`: the hidden process that changes the machine and puts it back.

use crate::host;

/// Call it before any thread is started, and with the rights that the process was given.
pub fn run() -> Result<u8, host::Error> {
    host::serve().map(|()| 0)
}
