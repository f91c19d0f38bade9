//! The orders that size, check and sample a kernel. The libraries hold none of this policy.

use super::process::{NoMessage, Process};
use crate::protocol::Order;
use crate::record::{Better, Sampling, Series};

/// More iterations than any loop does in a sample. A kernel that gets here is not looping.
const MOST_ITERATIONS: u64 = 1 << 40;
/// The length of a batch that measures the floor or the canary.
const CHECK_SECONDS: f64 = 50e-6;
/// 64 dependent multiplications take at least three cycles each: 32 ns at 6 GHz.
const LEAST_CANARY_SECONDS: f64 = 8e-9;
/// Slower bodies are too far from any floor for it to be worth measuring again.
const NEAR_FLOOR_SECONDS: f64 = 2e-6;
/// Kernels whose speeds differ by less than this factor get the same iterations in a sample.
const ALIKE: f64 = 4.0;

/// What a condition's first launch found out, which its later launches reuse.
#[derive(Clone, Copy)]
pub struct Pace {
    pub iterations: u64,
    /// The length of one sample.
    pub seconds: f64,
    floor_iterations: u64,
}

impl Pace {
    fn seconds_each(self) -> f64 {
        self.seconds / self.iterations as f64
    }

    /// Takes over the count of the first peer, such as the baseline, that is near in speed. Time per
    /// iteration varies with a batch's length, as caches and predictors warm up within it, so counts
    /// that differed by chance would show as a change in every block.
    pub fn matched(self, peers: impl Iterator<Item = Self>) -> Self {
        let apart = |peer: &Self| (peer.seconds_each() / self.seconds_each()).ln().abs();
        // Otherwise a chain of peers could lead ever further from the sample's length.
        let fits =
            |peer: &Self| (peer.iterations as f64 / self.iterations as f64).ln().abs() < (2.0 * ALIKE).ln();
        let mut near = peers.filter(|peer| apart(peer) < ALIKE.ln() && fits(peer));
        near.next().map_or(self, |Self { iterations, .. }| Self {
            iterations,
            seconds: self.seconds_each() * iterations as f64,
            ..self
        })
    }
}

pub fn run(iterations: u64) -> Order<'static> {
    Order::Run { iterations, untimed_call: false }
}

/// Grows a batch until it lasts about `target`. It must do so twice running, since one batch
/// that was cold or interrupted would leave a count so low that the clock's own cost shows.
/// `None` where no count is enough.
pub fn ramp(
    process: &mut Process,
    order: fn(u64) -> Order<'static>,
    (target, too_slow_to_repeat): (f64, f64),
) -> Result<Option<(u64, f64)>, NoMessage> {
    let (mut iterations, mut before) = (1, None::<f64>);
    while iterations < MOST_ITERATIONS {
        let batch = process.batch(order(iterations))?;
        let seconds = batch.seconds();
        if matches!(order(1), Order::Run { .. }) && batch.nanoseconds > 0 {
            process.reader.run.warmup_seconds.push(batch.seconds_each());
        }
        if seconds < 0.7 * target {
            let growth = (target / seconds).min(16.0);
            (iterations, before) = ((iterations as f64 * growth).ceil() as u64, None);
        } else if before.is_some() || iterations == 1 && seconds > too_slow_to_repeat {
            return Ok(Some((iterations, before.map_or(seconds, |before| before.min(seconds)))));
        } else {
            before = Some(seconds);
        }
    }
    Ok(None)
}

/// Sizes the sample, and checks that the kernel's loop measures something.
pub fn find_pace(process: &mut Process, sampling: &Sampling) -> Result<Pace, NoMessage> {
    let flat = || NoMessage::Rejected("has a batch time that does not grow with its iteration count".into());
    let slow = sampling.launch_seconds / 2.0;
    let (iterations, seconds) = ramp(process, run, (sampling.sample_seconds, slow))?.ok_or_else(flat)?;
    if seconds < slow / 2.0 && !grows(process, iterations, seconds)? {
        return Err(flat());
    }
    let check = (CHECK_SECONDS, f64::INFINITY);
    // An empty loop that takes no time at all is a floor of zero, not a fault.
    let floor_iterations = ramp(process, Order::Floor, check)?.map_or(MOST_ITERATIONS, |(count, _)| count);
    let floor = least_time(process, Order::Floor(floor_iterations), 5)?;
    let canary = match ramp(process, Order::Canary, check)? {
        Some((count, _)) => least_time(process, Order::Canary(count), 5)?,
        None => 0.0,
    };
    if canary < LEAST_CANARY_SECONDS.max(3.0 * floor) {
        return Err(NoMessage::Rejected(format!(
            "failed the self-check: its canary takes {:.2} ns and its empty loop {:.2} ns, so work is being optimised away",
            canary * 1e9,
            floor * 1e9
        )));
    }
    process.reader.run.floor_seconds = Some(floor);
    Ok(Pace { iterations, seconds, floor_iterations })
}

/// Interruptions only ever add time, so the shorter batch is retried before a kernel is refused.
fn grows(process: &mut Process, iterations: u64, mut seconds: f64) -> Result<bool, NoMessage> {
    for _ in 0..8 {
        if process.batch(run(3 * iterations))?.seconds() > 1.5 * seconds {
            return Ok(true);
        }
        seconds = seconds.min(process.batch(run(iterations))?.seconds());
    }
    Ok(false)
}

fn least_time(process: &mut Process, order: Order, tries: u32) -> Result<f64, NoMessage> {
    (0..tries).try_fold(f64::INFINITY, |least, _| Ok(least.min(process.batch(order)?.seconds_each())))
}

/// Warms up a launch whose pace is known, and measures its floor if it is near one.
pub fn warm_up(process: &mut Process, pace: Pace, sampling: &Sampling) -> Result<(), NoMessage> {
    if pace.seconds_each() < NEAR_FLOOR_SECONDS {
        process.reader.run.floor_seconds = Some(least_time(process, Order::Floor(pace.floor_iterations), 3)?);
    }
    if pace.seconds < sampling.launch_seconds / 2.0 {
        let batch = process.batch(run(pace.iterations))?;
        process.reader.run.warmup_seconds.push(batch.seconds_each());
    }
    Ok(())
}

/// Takes one sample, and says how long it lasted.
pub fn sample(process: &mut Process, pace: Pace, untimed_call: bool) -> Result<f64, NoMessage> {
    let batch = process.batch(Order::Run { iterations: pace.iterations, untimed_call })?;
    if batch.nanoseconds == 0 {
        return Err(NoMessage::Rejected("sent a sample of no time at all".into()));
    }
    process.reader.run.iterations = Some(pace.iterations);
    process.reader.run.samples_seconds.push(batch.seconds_each());
    let seconds = batch.seconds();
    process
        .reader
        .add_metrics(batch.metrics)
        .map_err(|problem| NoMessage::Rejected(format!("sent a bad answer: {problem}")))?;
    Ok(seconds)
}

/// Counters per iteration: a batch twice as long less a plain one, so that set-up and the
/// protocol cancel. The launch's own totals depend on how many iterations the driver ordered.
pub fn count_events(process: &mut Process, pace: Pace) -> Result<(), NoMessage> {
    let start = process.lease.launcher.counts();
    if start.0.is_empty() {
        return Ok(());
    }
    process.batch(run(pace.iterations))?;
    let middle = process.lease.launcher.counts();
    process.batch(run(2 * pace.iterations))?;
    for (metric, end) in process.lease.launcher.counts().0 {
        if let (Some(start), Some(middle)) = (start.get(metric), middle.get(metric)) {
            let each = ((end - middle) - (middle - start)).max(0.0) / pace.iterations as f64;
            let series = Series { unit: metric.unit().into(), better: Better::Lower, samples: vec![each] };
            process.reader.run.metrics.insert(metric.name().into(), series);
        }
    }
    Ok(())
}
