//! The driver's own programs, which are run as a launch would be: an empty one, and a busy loop.

use super::Error;
use super::runner::{Runner, environment};
use crate::launch::{self, Event, Job, Keep, Options};
use crate::record::{Control, ControlState, Metric, Output, Schedule};
use crate::sys::signals;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::time::Duration;

/// Below this, the cost of a launch is a visible share of a time.
const NEAR_FLOOR_SECONDS: f64 = 0.005;
const PREHEAT: Duration = Duration::from_secs(2);

/// Times an empty shell where commands go through one, or else an empty program where they are short.
pub fn measure_floor(runner: &mut Runner, schedule: &mut Schedule) -> Result<(), Error> {
    let plan = runner.plan.clone();
    if plan.warmups == 0 || plan.running.valgrind {
        return Ok(());
    }
    let plain =
        || runner.profiles.iter().zip(&plan.conditions).filter(|(it, _)| it.sends_samples == Some(false));
    let has_shell = plain().any(|(_, condition)| condition.through_shell);
    let is_short =
        plain().any(|(profile, _)| profile.least_wall_seconds.is_some_and(|wall| wall < NEAR_FLOOR_SECONDS));
    if has_shell && schedule.shell_startup_seconds.is_none() {
        let words = [&plan.running.shell[..], &["-c".into(), String::new()]].concat();
        schedule.shell_startup_seconds = median_time(runner, &words)?;
    } else if is_short && !has_shell && schedule.launch_floor_seconds.is_none() {
        schedule.launch_floor_seconds = median_time(runner, &["true".into()])?;
    }
    Ok(())
}

fn median_time(runner: &mut Runner, words: &[String]) -> Result<Option<f64>, Error> {
    let times: Vec<_> = (0..3).map(|_| wall_time(runner, words, Duration::from_secs(10))).try_collect()?;
    Ok(times.into_iter().flatten().sorted_by(f64::total_cmp).nth(1))
}

/// Keeps the measured CPUs busy, so that their clock and temperature have settled.
pub fn preheat(runner: &mut Runner) -> Result<(), Error> {
    let cpus = match runner.schedule.cpus_of(0) {
        [] => runner.pool.driver.original().len(),
        pinned => pinned.len(),
    };
    let script = "while :; do :; done & ".repeat(cpus) + "wait";
    let (state, detail) = match wall_time(runner, &["sh".into(), "-c".into(), script], PREHEAT)? {
        Some(seconds) => (ControlState::Applied, format!("{seconds:.1} s")),
        None => (ControlState::Unsupported, "sh could not be started".into()),
    };
    runner.pool.controls.report(Control::Preheat, state, detail);
    Ok(())
}

fn wall_time(runner: &mut Runner, words: &[String], timeout: Duration) -> Result<Option<f64>, Error> {
    let Ok(executable) = which::which(&words[0]) else { return Ok(None) };
    let mut lease = runner.pool.take_for_launch(runner.schedule.cpus_of(0), true)?;
    lease.launcher.start(&Job {
        executable: &executable,
        argv: &words.iter().map(String::as_bytes).collect_vec(),
        env: &[&environment(&BTreeMap::new())],
        directory: runner.plan.directory.as_path(),
        input: None,
        output: &Output::Discard,
        keep: Keep::Nothing,
        timeout: Some(timeout),
        counters: &[],
        inspect_from: Duration::MAX,
        options: Options::default(),
    })?;
    let exit = loop {
        match lease.launcher.next_event() {
            Ok(Event::Ended(exit)) => break exit,
            Ok(Event::Line(_)) => {}
            Err(launch::Error::Paused) => signals::stop_if_asked(),
            Err(error) => return Err(error.into()),
        }
    };
    runner.pool.give_back(lease);
    Ok(exit.figures.get(Metric::WallClock))
}
