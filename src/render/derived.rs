//! The files that an evidence folder holds besides its records. The same evidence gives the same bytes.

use crate::analysis::Report;
use crate::record::Evidence;
use std::io::{self, Write};

type Content<'a> = &'a dyn Fn(&mut dyn Write) -> io::Result<()>;

/// Hands `emit` each file's name, and what writes it.
pub fn derived(
    _evidence: &Evidence,
    report: &Report,
    emit: &mut dyn FnMut(&str, Content) -> io::Result<()>,
) -> io::Result<()> {
    emit("report.json", &|out| super::json(report, out))
}
