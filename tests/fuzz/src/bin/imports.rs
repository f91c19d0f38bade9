//! Any bytes as another tool's file: they are refused, or judged and written in every format.
#![no_main]

use benchdrive::{analysis, import, render};
use std::io::sink;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(evidence) = import::read(&[file.path().into()]) else { return };
    let judged = [analysis::analyze(&evidence), analysis::compare(&evidence, &evidence, &Default::default())];
    for report in judged.into_iter().flatten() {
        render::terminal(&report, false);
        for write in [
            render::json,
            render::html,
            render::markdown,
            render::csv,
            render::hyperfine_json,
            render::radar,
            render::bencher,
            render::github,
            render::gobench,
        ] {
            // A format may refuse a report, but not panic on it.
            let _ = write(&report, &mut sink());
        }
    }
});
