//! What the launches so far add up to, for one condition.

use crate::record::{Launch, Metric, Outcome, Phase};

#[derive(Clone, Default)]
pub struct Tally {
    pub failed: bool,
    pub checks: u32,
    pub warmups: u32,
    /// The warm-ups since its setup and the start of this session. Caches survive neither.
    pub fresh_warmups: u32,
    pub measured: u32,
    /// The time that its measured launches took.
    pub spent_seconds: f64,
    pub latest: Option<InBlock>,
}

/// A condition's measured launches in one block or round.
#[derive(Clone, Copy, Default)]
pub struct InBlock {
    pub block: u32,
    pub launches: u32,
    pub spent_seconds: f64,
}

/// Evidence of version 0.1 has only the wall time.
pub fn spent_on(launch: &Launch) -> f64 {
    match launch.spent_seconds {
        0.0 => launch.metrics.get(Metric::WallClock).unwrap_or_default(),
        spent => spent,
    }
}

impl Tally {
    pub fn count(&mut self, launch: &Launch, is_this_session: bool) {
        self.failed |= launch.outcome != Outcome::Ok;
        match launch.phase {
            Phase::Check => self.checks += 1,
            Phase::Warmup => {
                self.warmups += 1;
                self.fresh_warmups += u32::from(is_this_session);
            }
            Phase::Measured => {
                let (before, spent) = (self.in_block(launch.block), spent_on(launch));
                self.measured += 1;
                self.spent_seconds += spent;
                self.latest = Some(InBlock {
                    block: launch.block,
                    launches: before.launches + 1,
                    spent_seconds: before.spent_seconds + spent,
                });
            }
        }
    }

    /// It knows only the latest block, and gives nothing for any other.
    pub fn in_block(&self, block: u32) -> InBlock {
        self.latest.filter(|latest| latest.block == block).unwrap_or_default()
    }
}
