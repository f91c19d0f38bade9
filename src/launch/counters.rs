//! Performance counters for one launch.
//!
//! They are opened, disabled, on the launcher. Its child inherits them, the kernel starts them at
//! the child's `execve`, and every descendant's counts are added in. They count user mode only.

use super::Error;
use crate::record::Metric;
use nix::unistd::Pid;
use perf_event::events::{Hardware, Software};
use perf_event::{Builder, Counter, ReadFormat};
use std::io::{self, ErrorKind};

/// The event behind a metric, and its size in the metric's unit.
fn event(metric: Metric) -> Option<(Builder<'static>, f64)> {
    Some(match metric {
        Metric::Cycles => (Builder::new(Hardware::CPU_CYCLES), 1.0),
        Metric::Instructions => (Builder::new(Hardware::INSTRUCTIONS), 1.0),
        Metric::CacheReferences => (Builder::new(Hardware::CACHE_REFERENCES), 1.0),
        Metric::CacheMisses => (Builder::new(Hardware::CACHE_MISSES), 1.0),
        Metric::BranchMisses => (Builder::new(Hardware::BRANCH_MISSES), 1.0),
        Metric::TaskClock => (Builder::new(Software::TASK_CLOCK), 1e-9),
        _ => return None,
    })
}

pub fn is_counter(metric: Metric) -> bool {
    event(metric).is_some()
}

/// Whether this machine lets the driver count `metric`. The error names the cause and the way out.
pub fn probe_counter(metric: Metric) -> Result<(), Error> {
    Counters::open(&[metric], Pid::this()).map(drop)
}

#[derive(Default)]
pub struct Counters(Vec<(Metric, Counter, f64)>);

impl Counters {
    pub fn open(metrics: &[Metric], launcher: Pid) -> Result<Self, Error> {
        let open = |metric: Metric| {
            let (mut builder, size) = event(metric)?;
            builder.observe_pid(launcher.as_raw()).inherit(true).enable_on_exec(true);
            builder.read_format(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING);
            Some(
                builder
                    .build()
                    .map(|counter| (metric, counter, size))
                    .map_err(|error| refusal(metric, &error)),
            )
        };
        metrics.iter().copied().filter_map(open).collect::<Result<_, _>>().map(Self)
    }

    /// The totals so far. A counter that never got onto the hardware is left out.
    pub fn read(&mut self) -> Vec<(Metric, f64)> {
        let read = |(metric, counter, size): &mut (Metric, Counter, f64)| {
            let data = counter.read_count_and_time().ok()?;
            Some((*metric, scaled(data.count, data.time_enabled, data.time_running)? * *size))
        };
        self.0.iter_mut().filter_map(read).collect()
    }
}

/// With more events than registers, the kernel counts each for only part of the time.
fn scaled(count: u64, enabled: u64, running: u64) -> Option<f64> {
    (running > 0).then(|| (count as f64 * (enabled as f64 / running as f64)).round())
}

fn refusal(metric: Metric, error: &io::Error) -> Error {
    let cause = match error.kind() {
        ErrorKind::PermissionDenied => {
            "counters are denied here. Set the sysctl kernel.perf_event_paranoid to 2 or less, and in a \
             container allow perf_event_open"
                .into()
        }
        ErrorKind::NotFound | ErrorKind::Unsupported => {
            "this machine has no such counter, as is usual in virtual machines".into()
        }
        _ => error.to_string(),
    };
    let instead = match metric {
        Metric::Instructions => "--valgrind counts instructions without one",
        _ => "--metrics time_cpu needs none",
    };
    Error::Counter { metric: metric.name(), reason: format!("{cause}; {instead}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_multiplexed_count_is_scaled_and_an_unscheduled_one_is_absent() {
        assert_eq!(scaled(1000, 80, 80), Some(1000.0));
        assert_eq!(scaled(1000, 80, 20), Some(4000.0));
        assert_eq!(scaled(0, 80, 0), None);
    }

    #[test]
    fn a_denied_counter_names_the_cause_and_the_way_out() {
        let message = refusal(Metric::Instructions, &ErrorKind::PermissionDenied.into()).to_string();
        assert!(message.contains("perf_event_paranoid") && message.contains("--valgrind"), "{message}");
    }
}
