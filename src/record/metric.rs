//! The one table of the metrics that the driver collects, and the units they can be shown in.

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

macro_rules! metrics {
    ($($variant:ident $name:literal $unit:literal $label:literal,)*) => {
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
        }
    };
}

metrics! {
    WallClock "time_wall_clock" "s" "wall time",
    CpuTime "time_cpu" "s" "CPU time",
    UserTime "time_user" "s" "user time",
    SystemTime "time_system" "s" "system time",
    PeakResident "memory_peak_resident" "B" "peak memory (largest process)",
    PeakTree "memory_peak_tree" "B" "peak memory (whole tree)",
    MinorFaults "faults_minor" "count" "minor faults",
    MajorFaults "faults_major" "count" "major faults",
    VoluntarySwitches "context_switches_voluntary" "count" "voluntary switches",
    InvoluntarySwitches "context_switches_involuntary" "count" "involuntary switches",
    Cycles "cpu_cycles" "count" "cycles",
    Instructions "instructions" "count" "instructions",
    CacheReferences "cache_references" "count" "cache references",
    CacheMisses "cache_misses" "count" "cache misses",
    BranchMisses "branch_misses" "count" "branch misses",
    TaskClock "task_clock" "s" "task clock",
}

impl Metric {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|metric| metric.name() == name)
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
