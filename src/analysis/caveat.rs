//! What a reader must know about a number. Each is stored on the estimate or comparison that it
//! qualifies, and is put into words by `render::caveat`.

use serde::Serialize;

/// Values are in the base unit of the metric that is qualified.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Caveat {
    /// The launches, or the samples of most launches, gather around two values, `high_share` of them around the higher.
    TwoModes { low: f64, high: f64, high_share: f64 },
    /// The last third of the launches is this fraction above the first third.
    Trend { change: f64 },
    /// In most launches, the last third of the samples is this fraction above the first third.
    TrendWithinLaunches { change: f64 },
    /// The first measured launch took this many times the median.
    SlowFirstLaunch { times: f64 },
    /// The warm-up took this long, far longer than the launches. It belongs in the headline.
    SlowWarmup { seconds: f64, times: f64 },
    /// An empty program takes `floor`.
    NearLaunchFloor { floor: f64 },
    /// An empty program, or an empty shell, took no less.
    AtLaunchFloor,
    /// This many launches took about `seconds`, far less than the rest.
    NoWork { launches: usize, seconds: f64 },
    /// The time includes the shell's start-up.
    ShellStartup { seconds: f64 },
    /// An empty body takes `floor`, which leaves `net`.
    NearLoopFloor { floor: f64, net: f64 },
    /// It cannot be told from an empty body.
    OptimisedAway { floor: f64 },
    /// There is one launch.
    Unreplicated,
    /// An interval takes `needed` repeats.
    TooFew { needed: usize, of: Repeats },
    /// About `needed` repeats would give a verdict, or decide the gate where there is a `limit`.
    WouldSettle { needed: usize, of: Repeats, limit: Option<f64> },
    /// No practical count would decide the gate at this limit.
    AtLimit { limit: f64 },
    /// The run ended with an interval that reaches further than `--precision` asked.
    PrecisionMissed { asked: f64, reached: f64 },
    /// No practical count would give a verdict at this margin.
    AtMargin { margin: f64 },
    /// The time of `name` moves by this fraction when it follows `after`. There is no verdict.
    DependsOnPredecessor { name: String, after: String, change: f64 },
    /// One side may have been served by the daemon of another version of its program. There is no verdict.
    SharedDaemon { started_by: String },
    /// The interval is widened by this fraction for drift.
    Unpaired { allowance: f64 },
    /// There are too few launches, so the interval is from the samples within them.
    FromSamples,
    /// The two sides run copies of one file, so the interval is widened to include no change.
    Copies,
    /// The mean cost has this ratio, unlike the typical launch. Unless `sure`, chance may be the cause.
    RareCosts { ratio: f64, sure: bool },
    /// The two sides' launches ended with different exit codes. There is no verdict.
    UnlikeExits,
    /// The figure is for a whole launch of a kernel whose iterations the driver chose. It is not compared.
    WholeLaunch,
    /// This many launches left processes behind.
    Strays { launches: usize },
    /// Its unmeasured launches detached this many processes, which lived until the campaign ended.
    Daemons { processes: u32 },
    /// The body was too slow for the planned samples: a launch took as few as this.
    CutShort { samples: usize },
    /// This share of the time was spent waiting for a CPU, or stolen by the hypervisor.
    Disturbed { share: f64 },
    /// The group's times, and so its changes, leave out the waits for a CPU.
    WithoutWaits,
    /// The CPUs were throttled during this many launches.
    Throttled { launches: usize },
    /// The two sides' digests differ, and nothing required them to agree.
    UnlikeResults,
    /// This many launches failed, and `--ignore-failure` counted them.
    IgnoredFailures { launches: usize },
    /// The two sides had different numbers of workers.
    UnequalWorkers { baseline: usize, candidate: usize },
    /// Unlike machines measured it, and this is the figure of one.
    OneMachine { machines: usize },
    /// Counts from different machines or methods. There is no ratio.
    UnlikeCounts,
    /// Zero or negative values leave no ratio. The verdict is from the difference.
    NoRatio,
}

/// What a reader would need more of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Repeats {
    Launches,
    Rounds,
    /// Launches under another tool, which no flag of ours adds.
    ImportedLaunches,
}

impl Caveat {
    /// Whether the number may mean something other than it seems to, rather than being imprecise.
    pub fn is_grave(&self) -> bool {
        matches!(
            self,
            Self::SlowWarmup { .. }
                | Self::OptimisedAway { .. }
                | Self::NoWork { .. }
                | Self::UnlikeExits
                | Self::SharedDaemon { .. }
                | Self::DependsOnPredecessor { .. }
        )
    }
}
