//! Launches in; the wall times that they would have taken with a CPU to themselves out.
//!
//! The rule looks at how a launch ran, never at how long it took beside its partner.

use super::metrics::Reading;
use crate::record::Metric;
use crate::stats::constants::{EXIT_SECONDS, MOST_VOLUNTARY_SWITCHES};

/// `None` unless most of them are known. The rest keep their plain times.
pub(super) fn undisturbed(readings: &[Reading]) -> Option<Vec<f64>> {
    let known = readings.iter().filter_map(without_wait).count();
    let times = readings.iter().map(|reading| without_wait(reading).unwrap_or(reading.value));
    (2 * known > readings.len()).then(|| times.collect())
}

/// Its wall time, less the time for which it was runnable while another process had its CPU.
/// Where it has other threads or children, that may have been one of its own.
fn without_wait(reading: &Reading) -> Option<f64> {
    let launch = reading.launch;
    let disturbance = launch.disturbance.as_deref().filter(|_| reading.samples.is_empty())?;
    let alone = launch.metrics.get(Metric::CpuTime)? - disturbance.running_seconds? < EXIT_SECONDS;
    let self_contained = launch.metrics.get(Metric::VoluntarySwitches)? <= MOST_VOLUNTARY_SWITCHES;
    Some(reading.value - disturbance.waiting_seconds?)
        .filter(|&seconds| alone && self_contained && seconds > 0.0)
}
