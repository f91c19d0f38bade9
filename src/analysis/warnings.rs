//! One row's launches in; the caveats on its estimate out.

use super::campaign::disturbance;
use super::metrics::{Reading, Source};
use super::subject::Subject;
use super::{ALPHA, Caveat, Estimate};
use crate::record::{Launch, Metric, Outcome, Phase};
use crate::stats::constants::{ALIGNMENT_RATIO, BUSY_SHARE, COLD_START_SECONDS, OTHER_WORK};
use crate::stats::{self, Modes};

pub(super) fn caveats(
    subject: &Subject,
    source: &Source,
    readings: &[Reading],
    estimate: &Estimate,
) -> Vec<Caveat> {
    let mut caveats = Vec::new();
    if source.is_time() {
        if readings[0].samples.is_empty() {
            caveats.extend(slow_warmup(subject, estimate));
            caveats.extend(overhead(subject, stats::median(readings.iter().map(with_waits))));
        } else {
            caveats.extend(loop_floor(readings, estimate.median));
            caveats.extend(within_launches(readings));
        }
        caveats.extend(across_launches(readings, estimate.median));
        caveats.extend(incidents(readings));
        let processes = subject.launches.iter().map(|launch| launch.daemons).sum();
        caveats.extend((processes > 0).then_some(Caveat::Daemons { processes }));
    }
    caveats.extend(source.is_paced_total(&readings[0]).then_some(Caveat::WholeLaunch));
    // Another tool's file may not say how a launch ended.
    let ignored =
        readings.iter().filter(|it| it.launch.exit_code.map_or(subject.schedule.is_some(), |code| code != 0));
    caveats.extend(
        Some(ignored.count()).filter(|&count| count > 0).map(|launches| Caveat::IgnoredFailures { launches }),
    );
    if readings.len() == 1 {
        caveats.push(Caveat::Unreplicated);
    }
    if estimate.interval.is_none() {
        caveats.push(Caveat::TooFew { needed: stats::least_pairs(ALPHA), of: subject.repeats() });
    }
    caveats
}

/// A reading's time before any waits for a CPU were taken out.
fn with_waits(reading: &Reading) -> f64 {
    let wall = reading.launch.metrics.get(Metric::WallClock);
    wall.filter(|_| reading.samples.is_empty()).unwrap_or(reading.value)
}

fn slow_warmup(subject: &Subject, estimate: &Estimate) -> Option<Caveat> {
    // The untimed check comes first where there is one, and then it does the real work.
    let unmeasured =
        subject.launches.iter().filter(|it| it.phase != Phase::Measured && it.outcome == Outcome::Ok);
    // Waiting for a CPU is no work, and the median may leave it out.
    let waits =
        |launch: &Launch| launch.disturbance.as_ref().and_then(|it| it.waiting_seconds).unwrap_or(0.0);
    let seconds =
        unmeasured.filter_map(|it| Some(it.metrics.get(Metric::WallClock)? - waits(it))).reduce(f64::max)?;
    let times = seconds / estimate.median;
    let far_slower =
        times >= OTHER_WORK && seconds > estimate.median + COLD_START_SECONDS && seconds > 2.0 * estimate.p95;
    (far_slower && subject.condition.hooks.prepare.is_none()).then_some(Caveat::SlowWarmup { seconds, times })
}

/// What a plain command's time holds besides its own work.
fn overhead(subject: &Subject, median: f64) -> Option<Caveat> {
    let schedule = subject.schedule?;
    let shell = schedule.shell_startup_seconds.filter(|_| subject.condition.through_shell);
    if shell.or(schedule.launch_floor_seconds).is_some_and(|floor| floor >= median) {
        return Some(Caveat::AtLaunchFloor);
    }
    let shell =
        shell.filter(|seconds| median < 10.0 * seconds).map(|seconds| Caveat::ShellStartup { seconds });
    let floor = schedule.launch_floor_seconds.filter(|floor| median < 5.0 * floor);
    shell.or(floor.map(|floor| Caveat::NearLaunchFloor { floor }))
}

fn loop_floor(readings: &[Reading], median: f64) -> Option<Caveat> {
    let floor =
        |reading: &Reading| reading.launch.kernel.as_ref()?.floor_seconds.filter(|floor| *floor > 0.0);
    let ratios = stats::sorted(readings.iter().filter_map(|reading| Some(reading.value / floor(reading)?)));
    if ratios.is_empty() {
        return None;
    }
    let floor = stats::median(readings.iter().filter_map(floor));
    if median >= 10.0 * floor {
        return None;
    }
    let ratio = stats::quantile(&ratios, 0.5);
    let overlaps = ratio < 2.0 && stats::median_interval(&ratios, ALPHA).is_some_and(|(low, _)| low <= 1.0);
    Some(if ratio < ALIGNMENT_RATIO || overlaps || median <= floor {
        Caveat::OptimisedAway { floor }
    } else {
        Caveat::NearLoopFloor { floor, net: median - floor }
    })
}

/// What the samples of most launches show, and their medians hide.
fn within_launches(readings: &[Reading]) -> Option<Caveat> {
    let most = |count: usize| 3 * count > 2 * readings.len();
    let trends = readings.iter().filter_map(|reading| stats::trend(reading.samples));
    let (falls, rises): (Vec<f64>, Vec<f64>) = trends.partition(|change| *change < 0.0);
    if let Some(changes) = [falls, rises].into_iter().find(|changes| most(changes.len())) {
        return Some(Caveat::TrendWithinLaunches { change: stats::median(changes) });
    }
    let of_launch = |reading: &Reading| stats::two_modes(&stats::sorted(reading.samples.iter().copied()));
    let modes: Vec<Modes> = readings.iter().filter_map(of_launch).collect();
    let typical = |part: fn(&Modes) -> f64| stats::median(modes.iter().map(part));
    most(modes.len()).then(|| Caveat::TwoModes {
        low: typical(|modes| modes.low),
        high: typical(|modes| modes.high),
        high_share: typical(|modes| modes.high_share),
    })
}

/// At most one, since a step in time looks like two modes as well.
fn across_launches(readings: &[Reading], median: f64) -> Option<Caveat> {
    let values: Vec<f64> = readings.iter().map(|reading| reading.value).collect();
    // The cut lies in a gap, so that the low end of one wide spread is not taken for such launches.
    let (short, rest): (Vec<f64>, Vec<f64>) =
        readings.iter().map(with_waits).partition(|&value| value * OTHER_WORK < median);
    let longest = short.iter().copied().reduce(f64::max);
    if longest.is_some_and(|longest| rest.iter().all(|value| *value > 2.0 * longest)) {
        return Some(Caveat::NoWork { launches: short.len(), seconds: stats::median(short) });
    }
    if let Some(change) = stats::trend(&values) {
        return Some(Caveat::Trend { change });
    }
    if let Some(Modes { low, high, high_share }) = stats::two_modes(&stats::sorted(values.iter().copied())) {
        return Some(Caveat::TwoModes { low, high, high_share });
    }
    let (least, most) = values[1..].iter().fold((f64::MAX, 0.0), |(a, b), &it| (it.min(a), it.max(b)));
    let times = values[0] / median;
    let clear_of_the_rest = times > 1.5 && values[0] - most > 5.0 * (most - least);
    let far_above = times > 3.0 && values[0] > 1.5 * most;
    (values.len() >= 3 && (clear_of_the_rest || far_above)).then_some(Caveat::SlowFirstLaunch { times })
}

fn incidents(readings: &[Reading]) -> impl Iterator<Item = Caveat> {
    let launches = || readings.iter().map(|reading| reading.launch);
    let strays = launches().filter(|launch| launch.strays > 0).count();
    let throttled =
        launches().filter(|it| it.disturbance.as_ref().is_some_and(|it| it.throttles > Some(0))).count();
    let cut_short = launches().filter_map(|launch| launch.kernel.as_deref()).filter(|run| run.cut_short);
    let lost = disturbance(launches()).map_or(0.0, |it| it.steal.unwrap_or(0.0) + it.waiting.unwrap_or(0.0));
    [
        (strays > 0).then_some(Caveat::Strays { launches: strays }),
        cut_short.map(|run| run.samples_seconds.len()).min().map(|samples| Caveat::CutShort { samples }),
        (lost > BUSY_SHARE).then_some(Caveat::Disturbed { share: lost.min(1.0) }),
        (throttled * 10 > readings.len()).then_some(Caveat::Throttled { launches: throttled }),
    ]
    .into_iter()
    .flatten()
}
