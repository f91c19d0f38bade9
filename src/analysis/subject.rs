//! A campaign's launches in; each condition's own launches out.

use super::{Error, Repeats};
use crate::record::{Condition, Evidence, KernelRun, Launch, Order, Outcome, Phase, Plan, Schedule, Session};
use std::collections::BTreeSet;

/// A condition, with what is needed to judge it.
pub(super) struct Subject<'a> {
    pub condition: &'a Condition,
    /// Of every phase and outcome.
    pub launches: Vec<&'a Launch>,
    /// The measured launches that succeeded, each with its position in the campaign.
    pub measured: Vec<(usize, &'a Launch)>,
    /// Whether its blocks pair it with the others of its group.
    pub paired: bool,
    /// Whether a block is a round of several launches.
    pub in_rounds: bool,
    pub imported: bool,
    pub sessions: &'a [Session],
    pub schedule: Option<&'a Schedule>,
}

impl<'a> Subject<'a> {
    pub fn all(evidence: &'a Evidence) -> Result<Vec<Self>, Error> {
        let mut subjects = Self::of_plan(&evidence.config.plan, &evidence.launches)?;
        for subject in &mut subjects {
            subject.imported = evidence.config.imported_from.is_some();
            subject.paired &= !subject.imported;
            subject.sessions = &evidence.sessions;
            subject.schedule = evidence.config.schedule.as_ref();
        }
        Ok(subjects)
    }

    /// For a campaign that is still running, on one machine.
    pub fn of_plan(plan: &'a Plan, launches: &'a [Launch]) -> Result<Vec<Self>, Error> {
        let new = |condition| Self {
            condition,
            launches: Vec::new(),
            measured: Vec::new(),
            paired: !matches!(plan.order, Order::Grouped { rounds: ..=1 }),
            in_rounds: matches!(plan.order, Order::Grouped { rounds: 2.. }),
            imported: false,
            sessions: &[],
            schedule: None,
        };
        let mut subjects: Vec<Self> = plan.conditions.iter().map(new).collect();
        for (position, launch) in launches.iter().enumerate() {
            let Some(subject) = subjects.get_mut(launch.condition) else {
                return Err(Error::UnknownCondition { launch: position + 1, condition: launch.condition });
            };
            subject.launches.push(launch);
            if launch.phase == Phase::Measured && launch.outcome == Outcome::Ok {
                subject.measured.push((position, launch));
            }
        }
        Ok(subjects)
    }

    pub fn repeats(&self) -> Repeats {
        if self.imported { Repeats::ImportedLaunches } else { Repeats::Launches }
    }

    /// The fingerprint of the machine that ran `launch`. Empty where it is not known.
    pub fn machine(&self, launch: &Launch) -> &'a str {
        self.sessions.get(launch.session).map_or("", |session| &session.machine_fingerprint)
    }

    /// The machine and method of its first measured launch. Counts compare only where these agree.
    pub fn counted_by(&self) -> Option<(&'a str, Option<&'a str>)> {
        let (_, launch) = self.measured.first()?;
        let method = self.sessions.get(launch.session).and_then(|session| session.counting.as_deref());
        Some((self.machine(launch), method))
    }

    /// The ways in which its measured launches ended. Another tool's file may not say.
    pub fn exit_codes(&self) -> Option<BTreeSet<Option<i32>>> {
        let codes: BTreeSet<_> = self.measured.iter().map(|(_, launch)| launch.exit_code).collect();
        (!self.imported || !codes.contains(&None)).then_some(codes)
    }

    /// Whether the two run the same bytes from different paths, and differ in nothing else.
    pub fn runs_a_copy_of(&self, other: &Self) -> bool {
        let (own, other) = (self.condition, other.condition);
        let Some((file, copy)) = own.executable.as_ref().zip(other.executable.as_ref()) else { return false };
        let setting = |it: &'a Condition| {
            let surroundings = (&it.env, &it.directory, &it.input, &it.output, &it.hooks);
            (it.argv.get(1..), &it.case, it.workers, it.placement, &it.commit, surroundings)
        };
        let same_bytes = file.sha256.is_some() && file.sha256 == copy.sha256;
        same_bytes && file.path != copy.path && own.commit.is_none() && setting(own) == setting(other)
    }

    /// What it sent in the launches that succeeded, in any phase.
    pub fn kernel_runs(&self) -> impl Iterator<Item = &'a KernelRun> {
        let succeeded = self.launches.iter().filter(|launch| launch.outcome == Outcome::Ok);
        succeeded.filter_map(|launch| launch.kernel.as_deref())
    }
}
