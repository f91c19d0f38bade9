//! A case to a line for people, when there is no driver to size the samples and judge them.

use crate::{
    case::Description,
    timing::{Batch, Body},
};
use std::io::{self, Write};

const SAMPLE_NANOSECONDS: u64 = 1_000_000;
const BUDGET_NANOSECONDS: u64 = 200_000_000;
const MOST_SAMPLES: u64 = 31;
/// Ends the ramp of a body that the optimiser has removed together with its loop.
const MOST_ITERATIONS: u64 = 1 << 32;

pub fn show(case: &Description, time: &mut dyn FnMut(Batch) -> u64) {
    if let Some(reason) = case.failure() {
        return print(&format!("{}: FAILED: {reason}", case.name));
    }
    let mut sample = |iterations| time(Batch { body: Body::Case { untimed_call: false }, iterations });
    let (mut iterations, mut nanoseconds) = (1, sample(1));
    while nanoseconds < SAMPLE_NANOSECONDS && iterations < MOST_ITERATIONS {
        iterations *= 2;
        nanoseconds = sample(iterations);
    }
    let count = (BUDGET_NANOSECONDS / nanoseconds.max(1)).min(MOST_SAMPLES) | 1;
    let mut samples: Vec<u64> = (0..count).map(|_| sample(iterations)).collect();
    samples.sort_unstable();
    let median = samples[samples.len() / 2] as f64 / iterations as f64;

    let mut facts = vec![format!("{} per iteration", duration(median))];
    facts.extend(case.work.iter().map(|(amount, unit)| format!("{} per {unit}", duration(median / amount))));
    facts.extend(case.verdict.iter().map(|_| "verified".into()));
    print(&format!("{}: {}", case.name, facts.join(", ")));
    for metric in &case.metrics {
        print(&format!("  {}: {:.2} {}", metric.name, metric.mean(iterations), metric.unit));
    }
    if let Some(digest) = case.digest {
        print(&format!("  digest: {digest:016x}"));
    }
}

pub fn close() {
    print("Medians from one unreplicated process. Run it under benchdrive for intervals.");
}

fn duration(nanoseconds: f64) -> String {
    let units = [("s", 1e9), ("ms", 1e6), ("us", 1e3)];
    let (unit, size) = units.into_iter().find(|(_, size)| nanoseconds >= *size).unwrap_or(("ns", 1.0));
    format!("{:.2} {unit}", nanoseconds / size)
}

/// A reader that has gone, such as `head`, is no reason to panic.
fn print(line: &str) {
    let _ = writeln!(io::stdout(), "{line}");
}
