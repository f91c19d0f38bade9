//! Every statistical constant, with its reason. A share or a change is a fraction, so 0.1 is 10%.

// Intervals

/// The chance that an interval misses, or that any of a table's intervals does. It is the convention.
pub const ALPHA: f64 = 0.05;

/// How far a machine's speed is taken to move between two stretches of measuring. On shared
/// machines, 10% left false verdicts in 3% of unpaired runs, and no allowance left them in 42%.
pub const DRIFT_ALLOWANCE: f64 = 0.10;

/// A change of exactly a threshold is not past it, whichever way its logarithm was rounded.
pub const ROUNDING: f64 = 1e-12;

/// Up to this many pairs, or its square in unpaired differences, the distributions of the rank
/// statistics are counted exactly. Beyond it, the normal curve is off by about one rank.
pub const EXACT_PAIRS: usize = 50;

// Waiting for a CPU

/// A lone thread blocks to exit, and may sleep once. A program that blocks more often is talking to
/// another, whose work on its behalf may be what it was waiting behind.
pub const MOST_VOLUNTARY_SWITCHES: f64 = 2.0;

/// A process uses up to this much CPU time in exiting, after its main thread's account is read.
/// Any more than that belongs to other threads or to children.
pub const EXIT_SECONDS: f64 = 2e-4;

// Shared state

/// The share of runs in which chance alone may withhold a verdict for shared state.
pub const SHARED_STATE_ALPHA: f64 = 0.001;

/// Any program leaves the processor's caches cold for the next. Its effect on a plain command
/// counts as shared state only beyond this many seconds, and beyond [`NOTABLE`].
pub const COLD_CACHE_SECONDS: f64 = 0.001;

/// Shared state spoils a verdict where it could account for this share of the change.
pub const SPOILING_SHARE: f64 = 0.25;

/// Two sets of times are wholly apart where this ratio lies between them. Noise seldom leaves such a gap.
pub const WIDE_GAP: f64 = 1.25;

/// The patterns that shared state is told from: a program that is slow at random half of the time,
/// and one that is slow now and then.
pub const SLOW_SHARES: [f64; 2] = [0.5, 0.15];

// Notes on a row

/// A smaller effect is not worth a reader's attention.
pub const NOTABLE: f64 = 0.1;

/// Tukey's fences for mild and for severe outliers, in interquartile ranges outside the quartiles.
pub const FENCES: [f64; 2] = [1.5, 3.0];

/// How many of their own deviations apart two modes must lie, among `count` values. Halving one
/// hump gives about 3.5, and far more by chance in a small sample. In simulations, this keeps false
/// notes under 1% from 10 values on.
pub fn mode_distance(count: usize) -> f64 {
    5.0 + 90.0 / count as f64
}

/// A mode holds at least this share of the values. Fewer are outliers.
pub const LEAST_MODE_SHARE: f64 = 0.15;

/// How many deviations from zero a rank correlation must lie to confirm a trend. Chance gets that
/// far once in 2,000.
pub const TREND_DEVIATIONS: f64 = 3.5;

/// Loading a program from a cold disk costs up to this many seconds, which is what a warm-up is for.
pub const COLD_START_SECONDS: f64 = 0.025;

/// A launch that is this many times slower or faster than the median did other work than the rest.
/// Cold caches and a busy neighbour seldom account for so much.
pub const OTHER_WORK: f64 = 4.0;

/// Two empty loops can differ by this ratio through their alignment alone.
pub const ALIGNMENT_RATIO: f64 = 1.2;

/// A machine is busy where this share of the time was lost to other processes or to the hypervisor.
/// The background work of an idle machine takes far less.
pub const BUSY_SHARE: f64 = 0.2;
