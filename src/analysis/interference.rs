//! Launches in; the wall times that they would have taken with a CPU to themselves out.
//!
//! Each launch is corrected by how it ran, never by how long it took beside its partner.

use super::metrics::Reading;
use crate::record::Metric;
use crate::stats::constants::{EXIT_SECONDS, MOST_VOLUNTARY_SWITCHES};

/// The readings less their waits for a CPU, if most of those are known. The rest stay as they are.
pub(super) fn without_waits<'a>(readings: &[Reading<'a>]) -> Option<Vec<Reading<'a>>> {
    let known = readings.iter().filter_map(without_wait).count();
    let corrected = readings.iter().map(|it| Reading { value: without_wait(it).unwrap_or(it.value), ..*it });
    (2 * known > readings.len()).then(|| corrected.collect())
}

/// The wall time, less the time for which the launch was runnable while another process had its CPU.
/// It is `None` where the launch has other threads or children, since it may have waited behind those.
fn without_wait(reading: &Reading) -> Option<f64> {
    let launch = reading.launch;
    let disturbance = launch.disturbance.as_deref().filter(|_| reading.samples.is_empty())?;
    let alone = launch.metrics.get(Metric::CpuTime)? - disturbance.running_seconds? < EXIT_SECONDS;
    let self_contained = launch.metrics.get(Metric::VoluntarySwitches)? <= MOST_VOLUNTARY_SWITCHES;
    Some(reading.value - disturbance.waiting_seconds?)
        .filter(|&seconds| alone && self_contained && seconds > 0.0)
}
