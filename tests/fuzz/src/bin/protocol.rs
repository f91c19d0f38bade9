//! Any bytes as a kernel's pipe: they are refused, or give samples that can be judged.
#![no_main]

use benchdrive::protocol::Reader;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut reader = Reader::default();
    if bytes.split(|&byte| byte == b'\n').all(|line| reader.read(line).is_ok())
        && let Ok(Some(run)) = reader.finish()
    {
        assert!(run.samples_seconds.iter().all(|sample| sample.is_finite() && *sample > 0.0));
        assert!(run.metrics.values().flat_map(|series| &series.samples).all(|sample| sample.is_finite()));
    }
});
