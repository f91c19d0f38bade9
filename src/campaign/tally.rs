//! What the launches so far say about each condition.

use super::pacing::Pace;
use crate::record::{Evidence, Launch, Metric, Outcome, Phase};

#[derive(Clone, Default)]
pub struct Tally {
    pub failed: bool,
    pub checks: u32,
    pub warmups: u32,
    /// Since its setup, or the start of this session. Caches do not survive either.
    pub fresh_warmups: u32,
    pub measured: u32,
    /// The last block with a measured launch, and how many it has.
    pub latest: Option<(u32, u32)>,
    pub sends_samples: Option<bool>,
    /// The rest is from this session's launches alone.
    pub parallel: bool,
    pub least_wall_seconds: Option<f64>,
    /// For one launch with its hooks.
    pub least_cost_seconds: Option<f64>,
    pub peak_bytes: Option<f64>,
    pub pace: Option<Pace>,
    /// The iterations that Valgrind counts.
    pub counted_iterations: Option<u64>,
    pub executable_checked: bool,
}

pub fn recount(evidence: &Evidence) -> Vec<Tally> {
    let mut tallies = vec![Tally::default(); evidence.config.plan.conditions.len()];
    for launch in &evidence.launches {
        tallies[launch.condition].count(launch, false);
    }
    tallies
}

pub fn keep_least(least: &mut Option<f64>, value: f64) {
    *least = Some(least.map_or(value, |least| least.min(value)));
}

impl Tally {
    pub fn count(&mut self, launch: &Launch, this_session: bool) {
        match launch.phase {
            Phase::Check => self.checks += 1,
            Phase::Warmup => {
                self.warmups += 1;
                self.fresh_warmups += u32::from(this_session);
            }
            Phase::Measured => {
                self.measured += 1;
                self.latest = Some((launch.block, self.launches_in(launch.block) + 1));
            }
        }
        self.failed |= launch.outcome != Outcome::Ok;
        if self.failed || launch.phase == Phase::Check {
            return;
        }
        self.sends_samples = Some(launch.kernel.is_some());
        if let Some(wall) = launch.metrics.get(Metric::WallClock).filter(|_| this_session) {
            keep_least(&mut self.least_wall_seconds, wall);
            self.peak_bytes = launch.metrics.get(Metric::PeakResident);
        }
    }

    pub fn launches_in(&self, block: u32) -> u32 {
        self.latest.filter(|(latest, _)| *latest == block).map_or(0, |(_, count)| count)
    }

    /// Whether it still needs some of its `quota` launches in `block`.
    pub fn is_due(&self, block: u32, quota: u32) -> bool {
        !self.failed
            && self.latest.is_none_or(|(latest, count)| latest < block || latest == block && count < quota)
    }
}
