//! The one table of the metrics that the driver collects, and the units they can be shown in.

use perf_event::events::{self, Hardware, Software};
use serde::{Deserialize, Serialize};

/// The headline: seconds per iteration for a kernel, wall seconds for a plain command.
/// It is derived from a launch, never stored in one.
pub const TIME: &str = "time";

/// Which way a metric improves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Better {
    #[default]
    Lower,
    Higher,
    /// Another tool's file does not say. Such a metric has a ratio, but no verdict and no gate.
    Unknown,
}

/// Where a metric's value comes from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The launcher's own clock.
    Clock,
    /// A figure in each reaped process's `rusage`, and how many of its counts make one unit.
    /// A launch's value is their sum.
    UsageSum(fn(&libc::rusage) -> i64, f64),
    /// The same, but a launch's value is the largest.
    UsageMax(fn(&libc::rusage) -> i64, f64),
    /// One of the generic hardware events of `perf_event_open`.
    Hardware(Hardware),
    /// One of its software events, and the size of one count in the metric's unit.
    Software(Software, f64),
    /// The cgroup that holds the launch.
    Cgroup,
}

/// What a metric's value depends on, besides the program.
#[derive(Clone, Copy, PartialEq)]
enum Nature {
    /// It moves with the machine's speed and load.
    Speed,
    /// It is a size or an amount of work, which does not.
    Amount,
}

macro_rules! metrics {
    ($($variant:ident $name:literal $unit:literal $label:literal $nature:ident $origin:expr,)*) => {
        /// A figure that the driver collects for a whole launch. Lower is better for all.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Metric { $(#[serde(rename = $name)] $variant,)* }

        impl Metric {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in flags and files.
            pub fn name(self) -> &'static str { match self { $(Self::$variant => $name,)* } }

            /// The base unit: `s`, `B` or `count`.
            pub fn unit(self) -> &'static str { match self { $(Self::$variant => $unit,)* } }

            /// A short heading for people.
            pub fn label(self) -> &'static str { match self { $(Self::$variant => $label,)* } }

            /// Whether it moves with the machine's speed and load.
            pub fn drifts(self) -> bool { match self { $(Self::$variant => Nature::$nature == Nature::Speed,)* } }

            pub fn origin(self) -> Origin { use Origin::*; match self { $(Self::$variant => $origin,)* } }
        }
    };
}

metrics! {
    WallClock "time_wall_clock" "s" "wall time" Speed Clock,
    CpuTime "time_cpu" "s" "CPU time" Speed UsageSum(|it| micros(it.ru_utime) + micros(it.ru_stime), 1e6),
    UserTime "time_user" "s" "user time" Speed UsageSum(|it| micros(it.ru_utime), 1e6),
    SystemTime "time_system" "s" "system time" Speed UsageSum(|it| micros(it.ru_stime), 1e6),
    PeakResident "memory_peak_resident" "B" "peak memory (largest process)" Amount UsageMax(|it| it.ru_maxrss * 1024, 1.0),
    PeakTree "memory_peak_tree" "B" "peak memory (whole tree)" Amount Cgroup,
    MinorFaults "faults_minor" "count" "minor faults" Amount UsageSum(|it| it.ru_minflt, 1.0),
    MajorFaults "faults_major" "count" "major faults" Speed UsageSum(|it| it.ru_majflt, 1.0),
    VoluntarySwitches "context_switches_voluntary" "count" "voluntary switches" Speed UsageSum(|it| it.ru_nvcsw, 1.0),
    InvoluntarySwitches "context_switches_involuntary" "count" "involuntary switches" Speed UsageSum(|it| it.ru_nivcsw, 1.0),
    Cycles "cpu_cycles" "count" "cycles" Speed Hardware(events::Hardware::CPU_CYCLES),
    Instructions "instructions" "count" "instructions" Amount Hardware(events::Hardware::INSTRUCTIONS),
    CacheReferences "cache_references" "count" "cache references" Speed Hardware(events::Hardware::CACHE_REFERENCES),
    CacheMisses "cache_misses" "count" "cache misses" Speed Hardware(events::Hardware::CACHE_MISSES),
    BranchMisses "branch_misses" "count" "branch misses" Speed Hardware(events::Hardware::BRANCH_MISSES),
    TaskClock "task_clock" "s" "task clock" Speed Software(events::Software::TASK_CLOCK, 1e-9),
}

fn micros(time: libc::timeval) -> i64 {
    time.tv_sec * 1_000_000 + time.tv_usec
}

impl Metric {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|metric| metric.name() == name)
    }
}

/// What the processes of one launch used, with a place for each metric. It is plain data and never
/// allocates, so the launcher can fill it and send it.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Usage([i64; Metric::ALL.len()]);

impl Usage {
    /// Takes in one reaped process.
    pub fn add(&mut self, usage: &libc::rusage) {
        for (total, metric) in self.0.iter_mut().zip(Metric::ALL) {
            match metric.origin() {
                Origin::UsageSum(read, _) => *total += read(usage),
                Origin::UsageMax(read, _) => *total = read(usage).max(*total),
                _ => {}
            }
        }
    }

    pub fn figures(&self, wall_seconds: f64) -> Figures {
        let figure = |(&metric, total): (&Metric, i64)| match metric.origin() {
            Origin::Clock => Some((metric, wall_seconds)),
            Origin::UsageSum(_, per_unit) | Origin::UsageMax(_, per_unit) => {
                Some((metric, total as f64 / per_unit))
            }
            _ => None,
        };
        Figures(Metric::ALL.iter().zip(self.0).filter_map(figure).collect())
    }
}

/// The units that a base unit can be shown in, each with its size in base units.
pub fn display_units(base: &str) -> &'static [(&'static str, f64)] {
    const KIB: f64 = 1024.0;
    match base {
        "s" => &[("ns", 1e-9), ("us", 1e-6), ("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("h", 3600.0)],
        "B" => &[
            ("B", 1.0),
            ("KiB", KIB),
            ("MiB", KIB * KIB),
            ("GiB", KIB * KIB * KIB),
            ("TiB", KIB * KIB * KIB * KIB),
            ("kB", 1e3),
            ("MB", 1e6),
            ("GB", 1e9),
            ("TB", 1e12),
        ],
        "count" => &[("count", 1.0), ("k", 1e3), ("M", 1e6), ("B", 1e9)],
        _ => &[],
    }
}

/// One launch's value of each metric that was collected. An unavailable one is absent, never zero.
#[serde_with::serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Figures(#[serde_as(as = "serde_with::Map<_, _>")] pub Vec<(Metric, f64)>);

impl Figures {
    pub fn get(&self, metric: Metric) -> Option<f64> {
        self.0.iter().find(|(held, _)| *held == metric).map(|(_, value)| *value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_alone_turns_usage_into_figures() {
        let mut own = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_SELF).unwrap();
        let process: &mut libc::rusage = own.as_mut();
        process.ru_utime = libc::timeval { tv_sec: 1, tv_usec: 500_000 };
        (process.ru_maxrss, process.ru_minflt) = (3, 7);
        let mut usage = Usage::default();
        usage.add(process);
        usage.add(process);
        let wanted =
            [Metric::WallClock, Metric::UserTime, Metric::PeakResident, Metric::MinorFaults, Metric::Cycles];
        let figures = usage.figures(0.25);
        assert_eq!(
            wanted.map(|metric| figures.get(metric)),
            [Some(0.25), Some(3.0), Some(3072.0), Some(14.0), None]
        );
    }
}
