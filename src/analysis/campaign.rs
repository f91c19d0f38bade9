//! Evidence in; how the campaign was run out.

use super::subject::Subject;
use super::{Campaign, DisturbanceSummary, Interruption, gather};
use crate::record::{
    Condition, Config, ControlReport, ControlState, Disturbance, Ending, Evidence, Launch, Metric, Order,
    Outcome, Phase, Restoration, Session,
};
use itertools::Itertools;
use std::path::Path;

pub(super) fn campaign(evidence: &Evidence, subjects: &[Subject]) -> Campaign {
    let Evidence { config, sessions, launches, .. } = evidence;
    let measured = || subjects.iter().flat_map(|subject| &subject.measured).map(|(_, launch)| *launch);
    let restorations = sessions.iter().filter_map(|session| session.restoration.clone());
    Campaign {
        config: config.clone(),
        environment: evidence.environment.clone(),
        started: sessions.first().map(|session| session.started.clone()).unwrap_or_default(),
        machines: sessions.iter().map(|session| session.machine_fingerprint.clone()).unique().collect(),
        controls: controls(evidence),
        counting: sessions.iter().find_map(|session| session.counting.clone()),
        executables: config.plan.conditions.iter().filter_map(executable).collect(),
        launches: subjects.iter().map(|subject| subject.measured.len()).max().unwrap_or(0),
        paired: subjects.iter().all(|subject| subject.paired),
        lockstep: measured().any(|launch| launch.kernel.as_ref().is_some_and(|run| run.lockstep)),
        validate_only: config.plan.checks.validate_only
            && launches.iter().all(|it| it.phase != Phase::Measured),
        interruption: interruption(evidence),
        redone_blocks: sessions.iter().map(|session| session.redone_blocks).sum(),
        hook_failures: hook_failures(sessions),
        restoration: restorations.reduce(|all, next| Restoration {
            restored: all.restored + next.restored,
            left: [all.left, next.left].concat(),
            failed: all.failed || next.failed,
        }),
        disturbance: disturbance(measured()),
    }
}

/// A resume has made good the failure that stopped an earlier session.
fn hook_failures(sessions: &[Session]) -> Vec<String> {
    let stands = |&(at, session): &(usize, &Session)| {
        at + 1 == sessions.len() || session.ending == Some(Ending::Complete)
    };
    sessions.iter().enumerate().filter(stands).flat_map(|(_, it)| it.hook_failures.clone()).collect()
}

/// Each control's weakest state in the sessions that gave a figure, or else in the last.
fn controls(evidence: &Evidence) -> Vec<ControlReport> {
    let measured = evidence.launches.iter().filter(|launch| launch.phase == Phase::Measured);
    let mut sessions =
        measured.map(|it| it.session).dedup().filter_map(|at| evidence.sessions.get(at)).collect_vec();
    if sessions.is_empty() {
        sessions.extend(evidence.sessions.last());
    }
    let reports = sessions.into_iter().flat_map(|session| &session.controls);
    let weakest = |(_, reports): (_, Vec<&ControlReport>)| {
        ControlReport::clone(
            reports.iter().find(|report| report.state != ControlState::Applied).unwrap_or(&reports[0]),
        )
    };
    gather(reports.map(|report| (report.name.to_string(), report))).into_iter().map(weakest).collect()
}

fn executable(condition: &Condition) -> Option<(String, String)> {
    let path = condition.executable.as_ref().map(|it| &it.path).or(condition.argv.first())?.to_string();
    let typed = shell_words::split(&condition.command).ok()?.into_iter().next()?;
    let looked_up = !condition.through_shell && !typed.contains('/') && path != typed;
    (looked_up && Path::new(&path).is_absolute()).then_some((typed, path))
}

fn interruption(evidence: &Evidence) -> Option<Interruption> {
    let Evidence { config, sessions, launches, .. } = evidence;
    if config.imported_from.is_some() {
        return None;
    }
    let done = launches.iter().filter(|launch| launch.phase == Phase::Measured).count();
    let planned = planned(config);
    match sessions.last().and_then(|session| session.ending) {
        // Only a failure excuses a missing launch. Otherwise the count was raised since, or the
        // records were cut short.
        Some(Ending::Complete) => {
            let excused = launches.iter().any(|launch| launch.outcome != Outcome::Ok)
                || sessions.iter().any(|session| !session.hook_failures.is_empty());
            (!excused && done < planned?).then_some(Interruption { ending: None, done, planned })
        }
        ending => planned.is_none_or(|all| done < all).then_some(Interruption { ending, done, planned }),
    }
}

/// This shard's measured launches. `None` while some count is open, as it always is with a precision.
fn planned(Config { plan, schedule, .. }: &Config) -> Option<usize> {
    let counted = plan.count.precision.is_none() && !plan.checks.validate_only;
    let schedule = schedule.as_ref().filter(|it| it.launches > 0 && counted)?;
    let (blocks, each) = match plan.order {
        Order::Interleaved => (schedule.launches, plan.conditions.len()),
        Order::Grouped { rounds } => {
            let common = plan.count.seconds.is_none().then_some(&schedule.launches);
            let quota = |at| Some(*schedule.own_launches.get(&at).or(common)? as usize);
            (rounds, (0..plan.conditions.len()).map(quota).sum::<Option<_>>()?)
        }
    };
    let own = plan.shard.map_or(blocks, |it| blocks.saturating_sub(it.index - 1).div_ceil(it.of));
    Some(own as usize * each)
}

pub(super) fn disturbance<'a>(launches: impl Iterator<Item = &'a Launch>) -> Option<DisturbanceSummary> {
    let with_wall = |launch: &'a Launch| {
        let (it, wall) = (launch.disturbance.as_deref()?, launch.metrics.get(Metric::WallClock)?);
        // The main thread may have been waiting behind the program's other threads and children.
        let own = launch
            .metrics
            .get(Metric::CpuTime)
            .zip(it.running_seconds)
            .map_or(0.0, |(all, main)| (all - main).max(0.0));
        // In lockstep it waits behind the driver and the other kernels, between its samples.
        let lockstep = launch.kernel.as_ref().is_some_and(|run| run.lockstep);
        let waiting = it.waiting_seconds.filter(|_| !lockstep).map(|waiting| (waiting - own).max(0.0));
        Some((Disturbance { waiting_seconds: waiting, ..*it }, wall))
    };
    let seen: Vec<(Disturbance, f64)> = launches.filter_map(with_wall).collect();
    let share = |seconds: fn(&Disturbance) -> Option<f64>| {
        // Steal is summed over CPUs and counted in whole ticks, but a launch cannot lose more than it took.
        let counted = seen.iter().filter_map(|(it, wall)| Some((seconds(it)?.min(*wall), *wall)));
        let (lost, wall) = counted.reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1))?;
        (wall > 0.0).then(|| lost / wall)
    };
    let total = |count: fn(&Disturbance) -> Option<u64>| {
        seen.iter().filter_map(|it| count(&it.0)).reduce(u64::saturating_add)
    };
    (!seen.is_empty()).then(|| DisturbanceSummary {
        steal: share(|it| it.steal_seconds),
        waiting: share(|it| it.waiting_seconds),
        migrations: total(|it| it.migrations),
        throttles: total(|it| it.throttles),
        swapped_pages: total(|it| it.swapped_pages),
        frequency_hz: seen.iter().filter_map(|it| it.0.frequency_hz).minmax().into_option(),
    })
}
