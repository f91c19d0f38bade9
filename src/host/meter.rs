//! Reads the kernel's counters of what disturbs a launch, and gives the change since the last reading.

use super::machine::{CPU, Machine, count};
use super::{cgroup, load};
use crate::record::Disturbance;
use std::fs::File;
use std::os::unix::fs::FileExt;

/// `USER_HZ`, which is part of the kernel's interface.
const TICKS_PER_SECOND: f64 = 100.0;

/// The counters' files, which stay open between readings. Reading them needs no rights.
pub struct Meter {
    cpus: Vec<usize>,
    stat: Option<File>,
    vmstat: Option<File>,
    thermal: Vec<File>,
    quotas: Vec<File>,
    frequencies: Vec<File>,
    buffer: Vec<u8>,
    /// The last reading of steal ticks, throttling events and swapped pages.
    last: [Option<u64>; 3],
}

impl Meter {
    /// `cpus` is empty for launches that may run anywhere.
    pub fn new(cpus: &[usize]) -> Self {
        Self::on(&Machine::REAL, cpus)
    }

    pub(super) fn on(machine: &Machine, cpus: &[usize]) -> Self {
        let open = |path: &str| File::open(machine.path(path)).ok();
        let per_cpu = |cpus: &[usize], file: &str| -> Vec<File> {
            cpus.iter().filter_map(|cpu| open(&format!("{CPU}/cpu{cpu}/{file}"))).collect()
        };
        let online = machine.online();
        let watched = if cpus.is_empty() { &online } else { cpus };
        // One CPU's package counter stands for the rest: reading hundreds would itself disturb.
        let mut thermal = per_cpu(cpus, "thermal_throttle/core_throttle_count");
        thermal.extend(per_cpu(&watched[..watched.len().min(1)], "thermal_throttle/package_throttle_count"));
        let mut meter = Self {
            cpus: watched.to_vec(),
            stat: open("/proc/stat"),
            vmstat: open("/proc/vmstat"),
            thermal,
            quotas: cgroup::with_cpu_quota(machine)
                .filter_map(|at| open(&format!("{at}/cpu.stat")))
                .collect(),
            frequencies: per_cpu(cpus, "cpufreq/scaling_cur_freq"),
            buffer: vec![0; 16_384 + 128 * online.len()],
            last: [None; 3],
        };
        meter.since_last();
        meter
    }

    pub fn since_last(&mut self) -> Disturbance {
        let buffer = &mut self.buffer;
        let steal = |text: &str| {
            let measured = load::ticks(text).filter(|(cpu, _)| self.cpus.contains(cpu));
            measured.map(|(_, ticks)| ticks.steal).reduce(|a, b| a + b)
        };
        let number = |text: &str| text.trim().parse().ok();
        let thermal = sum(&self.thermal, buffer, number);
        let quota = sum(&self.quotas, buffer, |text| count(text, "nr_throttled"));
        let now = [
            sum(self.stat.as_slice(), buffer, steal),
            thermal.into_iter().chain(quota).reduce(|a, b| a + b),
            sum(self.vmstat.as_slice(), buffer, |text| {
                Some(count(text, "pswpin")? + count(text, "pswpout")?)
            }),
        ];
        let last = std::mem::replace(&mut self.last, now);
        let [steal, throttles, swapped_pages] = std::array::from_fn(|at| now[at]?.checked_sub(last[at]?));
        let kilohertz = sum(&self.frequencies, buffer, number).filter(|&total| total > 0);
        Disturbance {
            steal_seconds: steal.map(|ticks| ticks as f64 / TICKS_PER_SECOND),
            throttles,
            swapped_pages,
            frequency_hz: kilohertz.map(|total| total as f64 * 1e3 / self.frequencies.len() as f64),
            ..Disturbance::default()
        }
    }
}

/// Adds up the files' numbers, provided that there are files and each gives one.
fn sum(files: &[File], buffer: &mut [u8], parse: impl Fn(&str) -> Option<u64>) -> Option<u64> {
    let read = |file: &File| {
        let length = file.read_at(buffer, 0).ok()?;
        parse(str::from_utf8(&buffer[..length]).ok()?)
    };
    files.iter().map(read).reduce(|a, b| Some(a? + b?))?
}
