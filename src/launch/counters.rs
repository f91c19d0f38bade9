//! Performance counters for one launch.
//!
//! They are opened, disabled, on the launcher. Its child inherits them, the kernel starts them at
//! the child's `execve`, and every descendant's counts are added in. They count user mode only.
//!
//! A hybrid CPU has separate counters for each kind of core, each of which runs only while the
//! program is on that kind. There a metric is the sum of one event for each.

use super::Error;
use crate::record::{Metric, Origin};
use itertools::Itertools;
use nix::unistd::Pid;
use perf_event::{Builder, CountAndTime, Counter, ReadFormat};
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static KINDS_OF_CORE: LazyLock<Vec<u64>> =
    LazyLock::new(|| kinds_of_core(Path::new("/sys/bus/event_source/devices")));

/// The event behind a metric, and its size in the metric's unit.
fn event(metric: Metric) -> Option<(Builder<'static>, f64)> {
    match metric.origin() {
        Origin::Hardware(event) => Some((Builder::new(event), 1.0)),
        Origin::Software(event, size) => Some((Builder::new(event), size)),
        _ => None,
    }
}

/// The type numbers of the counting units that each serve some of the CPUs, if there are several.
fn kinds_of_core(devices: &Path) -> Vec<u64> {
    let units = fs::read_dir(devices).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_cpus =
        |unit: &PathBuf| fs::read_to_string(unit.join("cpus")).is_ok_and(|cpus| !cpus.trim().is_empty());
    let number = |unit: PathBuf| fs::read_to_string(unit.join("type")).ok()?.trim().parse().ok();
    let kinds = units.filter(has_cpus).filter_map(number).sorted().collect_vec();
    if kinds.len() > 1 { kinds } else { Vec::new() }
}

/// A hardware event names its kind of core in the upper half of its configuration.
fn on_each_kind(event: Builder<'static>, kinds: &[u64]) -> Vec<Builder<'static>> {
    const PERF_TYPE_HARDWARE: u32 = 0;
    if kinds.is_empty() || event.attrs().type_ != PERF_TYPE_HARDWARE {
        return vec![event];
    }
    let on = |kind: &u64| {
        let mut event = event.clone();
        event.attrs_mut().config |= kind << 32;
        event
    };
    kinds.iter().map(on).collect()
}

pub fn is_counter(metric: Metric) -> bool {
    event(metric).is_some()
}

/// Whether this machine lets the driver count `metric`. The error names the cause and the way out.
pub fn probe_counter(metric: Metric) -> Result<(), Error> {
    Counters::open(&[metric], Pid::this()).map(drop)
}

#[derive(Default)]
pub struct Counters(Vec<(Metric, Vec<Counter>, f64)>);

impl Counters {
    pub fn open(metrics: &[Metric], launcher: Pid) -> Result<Self, Error> {
        let open = |metric: Metric| {
            let (event, size) = event(metric)?;
            let build = |mut event: Builder| {
                event.observe_pid(launcher.as_raw()).inherit(true).enable_on_exec(true);
                event.read_format(ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING).build()
            };
            let counters = on_each_kind(event, &KINDS_OF_CORE).into_iter().map(build).try_collect();
            Some(counters.map(|counters| (metric, counters, size)).map_err(|error| refusal(metric, &error)))
        };
        metrics.iter().copied().filter_map(open).collect::<Result<_, _>>().map(Self)
    }

    /// The totals so far. A counter that never got onto the hardware is left out.
    pub fn read(&mut self) -> Vec<(Metric, f64)> {
        let read = |(metric, counters, size): &mut (Metric, Vec<Counter>, f64)| {
            let parts: Vec<_> = counters.iter_mut().map(Counter::read_count_and_time).try_collect().ok()?;
            Some((*metric, total(&parts)? * *size))
        };
        self.0.iter_mut().filter_map(read).collect()
    }
}

/// With more events than registers, Linux counts each for only part of the time, and the count is
/// scaled up. Time on another kind of core is not lost time: that kind's event was running.
fn total(parts: &[CountAndTime]) -> Option<f64> {
    let sum = |of: fn(&CountAndTime) -> u64| parts.iter().map(of).sum::<u64>() as f64;
    let enabled = parts.iter().map(|part| part.time_enabled).max()? as f64;
    let running = sum(|part| part.time_running);
    (running > 0.0).then(|| (sum(|part| part.count) * (enabled / running).max(1.0)).round())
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

    fn part(count: u64, time_running: u64) -> CountAndTime {
        CountAndTime { count, time_enabled: 80, time_running }
    }

    #[test]
    fn a_multiplexed_count_is_scaled_and_an_unscheduled_one_is_absent() {
        assert_eq!(total(&[part(1000, 80)]), Some(1000.0));
        assert_eq!(total(&[part(1000, 20)]), Some(4000.0));
        assert_eq!(total(&[part(0, 0)]), None);
    }

    #[test]
    fn the_kinds_of_core_are_summed_and_not_scaled() {
        assert_eq!(total(&[part(1000, 20), part(500, 60)]), Some(1500.0));
        assert_eq!(total(&[part(0, 0), part(500, 80)]), Some(500.0));
    }

    #[test]
    fn a_hybrid_cpu_gets_a_hardware_event_for_each_kind_of_core() {
        let devices = tempfile::tempdir().unwrap();
        let add = |unit: &str, number: &str, cpus_file: &str| {
            let unit = devices.path().join(unit);
            fs::create_dir(&unit).unwrap();
            fs::write(unit.join("type"), number)
                .and_then(|()| fs::write(unit.join(cpus_file), "0\n"))
                .unwrap();
        };
        let configurations = |metric| {
            let events = on_each_kind(event(metric).unwrap().0, &kinds_of_core(devices.path()));
            events.iter().map(|event| event.attrs().config).collect_vec()
        };
        add("cpu_core", "4\n", "cpus");
        add("uncore_imc", "17\n", "cpumask");
        assert_eq!(configurations(Metric::Instructions), [1]);
        add("cpu_atom", "8\n", "cpus");
        assert_eq!(configurations(Metric::Instructions), [0x4_0000_0001, 0x8_0000_0001]);
        assert_eq!(configurations(Metric::TaskClock), [1]);
    }

    #[test]
    fn a_denied_counter_names_the_cause_and_the_way_out() {
        let message = refusal(Metric::Instructions, &ErrorKind::PermissionDenied.into()).to_string();
        assert!(message.contains("perf_event_paranoid") && message.contains("--valgrind"), "{message}");
    }
}
