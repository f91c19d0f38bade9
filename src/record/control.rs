//! The controls that can be asked for, what became of each, and the CPUs they act on.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

/// One thing done to the process or the machine to reduce noise.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Control {
    Pin,
    Aslr,
    Nice,
    Shield,
    Governor,
    Turbo,
    Smt,
    Swap,
    Sync,
    Irq,
    FrequencyFloor,
    Idle,
    Workqueues,
    Watchdog,
    PerfRate,
    ReniceOthers,
    StopOthers,
    DropCaches,
    Preheat,
    /// Version 0.1 read executables anew between blocks. Its evidence names this control.
    Reload,
}

impl Control {
    /// Whether it acts on the machine, rather than on what is measured.
    pub fn is_machine_wide(self) -> bool {
        !matches!(self, Self::Pin | Self::Aslr | Self::Nice | Self::Preheat | Self::Reload)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ControlState {
    /// In force, as read back.
    Applied,
    Unsupported,
    Denied,
    Off,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ControlReport {
    pub name: Control,
    pub state: ControlState,
    pub detail: String,
}

/// What putting the machine back came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Restoration {
    /// How many values were put back.
    pub restored: u32,
    /// Each value that was left, and why: someone else changed it, or the write failed.
    pub left: Vec<String>,
    /// Some value could not be put back, and the journal still holds it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub failed: bool,
}

impl Restoration {
    /// The sentence that sums it up. The lines of `left` follow it.
    pub fn headline(&self) -> &'static str {
        match (self.failed, self.left.is_empty()) {
            (true, _) => "Some machine settings could not be put back:",
            (false, false) => "Machine settings put back, except:",
            (false, true) => "Machine settings restored.",
        }
    }
}

/// Where several workers go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Display, EnumString)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Placement {
    /// Separate cores that share as much as they can: one NUMA node, one last-level cache.
    #[default]
    Close,
    /// Separate cores that share as little as they can.
    Spread,
}

/// The online CPUs, in order of their numbers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    pub cpus: Vec<Cpu>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    pub id: usize,
    /// The lowest CPU number on the same physical core.
    pub core: usize,
    /// The lowest CPU number that shares its last-level cache.
    pub cache: usize,
    pub node: usize,
    /// Equal for cores of one kind, and higher for a faster kind.
    pub capacity: u32,
    /// Named in `isolcpus`.
    pub isolated: bool,
    /// The driver may run here: it is in the driver's affinity mask, or isolated.
    pub allowed: bool,
}
