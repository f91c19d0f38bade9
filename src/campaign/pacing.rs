//! The orders that size, check and sample a kernel. The libraries hold none of this policy.

use super::process::{Process, Silence};
use crate::launch::Seat;
use crate::protocol::{Batch, Message, Order};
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
    /// Of one sample.
    pub seconds: f64,
    floor_iterations: u64,
}

impl Pace {
    fn seconds_each(self) -> f64 {
        self.seconds / self.iterations as f64
    }

    /// Takes over the count of the peer that is nearest in speed, if that is near at all. Time per
    /// iteration varies with a batch's length, as caches and predictors warm up within it, so counts
    /// that differed by chance would show as a change in every block.
    pub fn matched(self, peers: impl Iterator<Item = Self>) -> Self {
        let apart = |peer: &Self| (peer.seconds_each() / self.seconds_each()).ln().abs();
        // Otherwise a chain of peers could lead ever further from the sample's length.
        let fits =
            |peer: &Self| (peer.iterations as f64 / self.iterations as f64).ln().abs() < (2.0 * ALIKE).ln();
        let near = peers.filter(|peer| apart(peer) < ALIKE.ln() && fits(peer));
        near.min_by(|a, b| apart(a).total_cmp(&apart(b))).map_or(self, |Self { iterations, .. }| Self {
            iterations,
            seconds: self.seconds_each() * iterations as f64,
            ..self
        })
    }

    /// What lockstep adds to a launch: an untimed call before each sample. A warm-up has none.
    pub fn untimed_seconds(self, sampling: &Sampling) -> f64 {
        let samples = f64::from(sampling.samples).min((sampling.launch_seconds / self.seconds).max(1.0));
        samples * self.seconds_each()
    }
}

fn run(iterations: u64) -> Order<'static> {
    Order::Run { iterations, untimed_call: false }
}

impl Process {
    /// Has it build and validate its case.
    pub fn choose_case(&mut self, seat: &mut Seat) -> Result<(), Silence> {
        let case = self.reader.case.clone().expect("it listed its cases");
        match self.ask(Order::Case(&case), seat)? {
            Message::Record => Ok(()),
            _ => Err(Silence::Rejected(format!("did not answer the order for the case {case:?}"))),
        }
    }

    fn ask(&mut self, order: Order, seat: &mut Seat) -> Result<Message, Silence> {
        self.slot.launcher.order(&order.to_string());
        self.message(seat)
    }

    pub fn batch(&mut self, order: Order, seat: &mut Seat) -> Result<Batch, Silence> {
        let (Order::Run { iterations, .. } | Order::Floor(iterations) | Order::Canary(iterations)) = order
        else {
            unreachable!("only these are timed")
        };
        match self.ask(order, seat)? {
            Message::Batch(batch) if batch.iterations == iterations => Ok(batch),
            _ => Err(Silence::Rejected(format!(
                "did not answer `{order}` with a time for {iterations} iterations"
            ))),
        }
    }

    /// Grows a batch until it lasts about `target`. It must do so twice running, since one batch
    /// that was cold or interrupted would leave a count so low that the clock's own cost shows.
    /// `None` where no count is enough.
    pub fn ramp(
        &mut self,
        order: fn(u64) -> Order<'static>,
        (target, too_slow_to_repeat): (f64, f64),
        seat: &mut Seat,
    ) -> Result<Option<(u64, f64)>, Silence> {
        let (mut iterations, mut before) = (1, None::<f64>);
        while iterations < MOST_ITERATIONS {
            let batch = self.batch(order(iterations), seat)?;
            let seconds = batch.seconds();
            if matches!(order(1), Order::Run { .. }) && batch.nanoseconds > 0 {
                self.reader.run.warmup_seconds.push(batch.seconds_each());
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
    pub fn find_pace(&mut self, sampling: &Sampling, seat: &mut Seat) -> Result<Pace, Silence> {
        let flat =
            || Silence::Rejected("has a batch time that does not grow with its iteration count".into());
        let slow = sampling.launch_seconds / 2.0;
        let (iterations, seconds) =
            self.ramp(run, (sampling.sample_seconds, slow), seat)?.ok_or_else(flat)?;
        if seconds < slow / 2.0 && !self.grows(iterations, seconds, seat)? {
            return Err(flat());
        }
        let check = (CHECK_SECONDS, f64::INFINITY);
        // An empty loop that takes no time at all is a floor of zero, not a fault.
        let floor_iterations =
            self.ramp(Order::Floor, check, seat)?.map_or(MOST_ITERATIONS, |(count, _)| count);
        let floor = self.least_time(Order::Floor(floor_iterations), 5, seat)?;
        let canary = match self.ramp(Order::Canary, check, seat)? {
            Some((count, _)) => self.least_time(Order::Canary(count), 5, seat)?,
            None => 0.0,
        };
        if canary < LEAST_CANARY_SECONDS.max(3.0 * floor) {
            return Err(Silence::Rejected(format!(
                "failed the self-check: its canary takes {:.2} ns and its empty loop {:.2} ns, so work is being optimised away",
                canary * 1e9,
                floor * 1e9
            )));
        }
        self.reader.run.floor_seconds = Some(floor);
        Ok(Pace { iterations, seconds, floor_iterations })
    }

    /// Interruptions only ever add time, so the shorter batch is retried before a kernel is refused.
    fn grows(&mut self, iterations: u64, mut seconds: f64, seat: &mut Seat) -> Result<bool, Silence> {
        for _ in 0..8 {
            if self.batch(run(3 * iterations), seat)?.seconds() > 1.5 * seconds {
                return Ok(true);
            }
            seconds = seconds.min(self.batch(run(iterations), seat)?.seconds());
        }
        Ok(false)
    }

    fn least_time(&mut self, order: Order, tries: u32, seat: &mut Seat) -> Result<f64, Silence> {
        (0..tries).try_fold(f64::INFINITY, |least, _| Ok(least.min(self.batch(order, seat)?.seconds_each())))
    }

    /// Warms up a launch whose pace is known, and measures its floor if it is near one.
    pub fn warm_up(&mut self, pace: Pace, sampling: &Sampling, seat: &mut Seat) -> Result<(), Silence> {
        if pace.seconds_each() < NEAR_FLOOR_SECONDS {
            self.reader.run.floor_seconds =
                Some(self.least_time(Order::Floor(pace.floor_iterations), 3, seat)?);
        }
        if pace.seconds < sampling.launch_seconds / 2.0 {
            let batch = self.batch(run(pace.iterations), seat)?;
            self.reader.run.warmup_seconds.push(batch.seconds_each());
        }
        Ok(())
    }

    /// Takes one sample, and says how long it lasted.
    pub fn sample(&mut self, pace: Pace, untimed_call: bool, seat: &mut Seat) -> Result<f64, Silence> {
        let batch = self.batch(Order::Run { iterations: pace.iterations, untimed_call }, seat)?;
        if batch.nanoseconds == 0 {
            return Err(Silence::Rejected("sent a sample of no time at all".into()));
        }
        self.reader.run.iterations = Some(pace.iterations);
        self.reader.run.samples_seconds.push(batch.seconds_each());
        let seconds = batch.seconds();
        self.reader
            .add_metrics(batch.metrics)
            .map_err(|problem| Silence::Rejected(format!("sent a bad answer: {problem}")))?;
        Ok(seconds)
    }

    /// Counters per iteration: a batch twice as long less a plain one, so that set-up and the
    /// protocol cancel. The launch's own totals depend on how many iterations the driver ordered.
    pub fn count_events(&mut self, pace: Pace, seat: &mut Seat) -> Result<(), Silence> {
        let start = self.slot.launcher.counts();
        if start.0.is_empty() {
            return Ok(());
        }
        self.batch(run(pace.iterations), seat)?;
        let middle = self.slot.launcher.counts();
        self.batch(run(2 * pace.iterations), seat)?;
        for (metric, end) in self.slot.launcher.counts().0 {
            if let (Some(start), Some(middle)) = (start.get(metric), middle.get(metric)) {
                let each = ((end - middle) - (middle - start)).max(0.0) / pace.iterations as f64;
                let series =
                    Series { unit: metric.unit().into(), better: Better::Lower, samples: vec![each] };
                self.reader.run.metrics.insert(metric.name().into(), series);
            }
        }
        Ok(())
    }

    /// Orders the end, and waits for it.
    pub fn dismiss(&mut self, seat: &mut Seat) -> Silence {
        self.slot.launcher.order(&Order::End.to_string());
        self.run_out(seat)
    }
}
