//! Every statistical constant, with its reason. A share or a change is a fraction, so 0.1 is 10%.

// Intervals

/// The chance that an interval misses, or that any of a table's intervals does. It is the convention.
pub const ALPHA: f64 = 0.05;

/// How far a machine's speed is taken to move between two stretches of measuring. On shared
/// machines, 10% left false verdicts in 3% of unpaired runs, and no allowance left them in 42%.
pub const DRIFT_ALLOWANCE: f64 = 0.10;

/// A 95% interval misses no change in one run of 20. To keep false verdicts under one in a hundred,
/// each side must keep this share of its reach in hand. The margin counts towards that, so only an
/// interval that reaches past two margins is widened. At 0.4, short runs exceeded 1% in simulations.
pub const CHANCE_ROOM: f64 = 0.5;

/// The launches of one campaign share a bias that their spread does not show, from the pages and
/// the CPU that each program was given. This much is added to each side of an interval, in squares.
pub const CAMPAIGN_BIAS: f64 = 0.002;

/// The bias is at most this many times the interval's own reach, so that exact data stays exact and
/// any precision can be reached.
pub const CAMPAIGN_BIAS_REACHES: f64 = 2.0;

/// Two copies of one executable can differ by a few percent through where their pages lie in memory.
/// A larger difference has another cause, such as a program that acts on its own name.
pub const COPY_BIAS: f64 = 0.05;

/// The quantiles of the absolute deviations whose ratio measures the weight of the tails.
pub const CORE_AND_TAIL: [f64; 2] = [0.4, 0.8];

/// That ratio is 2.4 for normal noise and 4.2 for Cauchy's. Beyond this, the plain median gave the
/// narrower interval in recorded runs, at the same coverage.
pub const HEAVY_TAILS: f64 = 6.0;

/// Fewer blocks than this say too little about their tails to choose an estimator by them.
pub const LEAST_TO_ADAPT: usize = 16;

/// The fewest samples on each side from which the Mann-Whitney test gives a 95% interval.
pub const LEAST_SAMPLES: usize = 4;

/// The bootstrap leaves out medians whose chance, times the number of samples, is below this.
/// Together they weigh about a thousandth, which moves no bound.
pub const NEGLIGIBLE: f64 = 1e-3;

/// An interval that would only just do falls short in every second run, so the count to settle a
/// comparison aims at one that is this many times narrower.
pub const SETTLING_SPARE: f64 = 1.3;

/// Nobody would repeat a run at more than this many times its length.
pub const MOST_GROWTH: f64 = 100.0;

/// A change of exactly a threshold is not past it, whichever way its logarithm was rounded.
pub const ROUNDING: f64 = 1e-12;

/// Up to this many pairs, or its square in unpaired differences, the distributions of the rank
/// statistics are counted exactly. Beyond it, the normal curve is off by about one rank.
pub const EXACT_PAIRS: usize = 50;

// The drift of a history

/// With fewer changes than this, one real change would decide their median.
pub const FEWEST_CHANGES: usize = 4;

/// The share of steps that drift alone may move beyond an estimated allowance.
pub const FALSE_STEPS: f64 = 0.01;

// Stopping

/// An interval is narrow once it reaches this share of the margin. Equal programs are then usually
/// shown to be equivalent.
pub const SHARE_OF_MARGIN: f64 = 0.6;

/// It is also narrow at this share of the change, which then has about two correct digits.
pub const SHARE_OF_CHANGE: f64 = 0.05;

/// A default run does not stop on width before it has this many blocks, or has spent
/// [`FLOOR_SECONDS`] on each condition. A few blocks can be narrow by luck, and miss rare stalls.
pub const FLOOR_BLOCKS: u32 = 80;

pub const FLOOR_SECONDS: f64 = 0.4;

/// A suspicion of rare, large costs may stretch a default budget by this factor, since it takes
/// several of them to prove anything.
pub const STRETCH_FOR_RARE_COSTS: f64 = 3.0;

/// No run stops on what it sees before this many blocks. Fewer say little of their own spread.
pub const FIRST_LOOK: u32 = 10;

/// The share of [`ALPHA`] that each look of a gate gets. This is Pocock's group-sequential design:
/// about ten looks, each half as long again as the last, at 1% each come to 5% together.
pub const SEQUENTIAL_SHARE: f64 = 0.2;

/// A gate sees this many launches before it passes a row, unless its budget ends first. A stall in
/// one launch of 25 then goes unseen in under 1% of runs, where 10 launches miss it in 66%.
pub const LAUNCHES_TO_PASS: usize = 120;

// Rare costs

/// The chance that the interval of a mean cost misses. It is a second chance of a false verdict, so
/// it is stricter than [`ALPHA`].
pub const MEAN_ALPHA: f64 = 0.01;

/// Rare costs are suspected where they move the mean this far from the typical change. One launch
/// in 120 must take seven times as long for that, which a quiet machine seldom causes.
pub const LEAST_SURPLUS: f64 = 0.05;

/// They must add up to this many typical launches as well. Otherwise one interruption would raise
/// the suspicion in a short run, as it did in a quarter of 10-block runs of a kernel on a busy machine.
pub const LEAST_SURPLUS_LAUNCHES: f64 = 3.0;

/// And they must weigh this many times more on one side than on the other. A neighbour's bursts
/// even out, so they pass this test ever less often as blocks are added.
pub const ONE_SIDED: f64 = 3.0;

/// A smaller or more even departure of the mean counts where it holds at this level.
pub const BEYOND_DOUBT: f64 = 1e-4;

/// This many stalls show a slowdown where the baseline has none like them, or one, or two. Four is
/// what a stall in one launch of 25 comes to in 100 blocks.
pub const STALLS: [usize; 3] = [4, 12, 20];

/// They must also raise the mean by this factor, which a neighbour's few bursts seldom do.
pub const STALLED_MEAN: f64 = 1.5;

// Waiting for a CPU

/// Waits are left out of times once they make up this share of some row. Smaller ones fall in a
/// few launches, which a median passes over.
pub const LEAST_WAITING: f64 = 0.01;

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
