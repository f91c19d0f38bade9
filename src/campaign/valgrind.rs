//! Instruction counts from Valgrind, for machines that are too noisy to time or have no counters.
//!
//! A kernel that takes orders runs twice, with N and 2N iterations. All else is the same in both,
//! so the difference is N iterations and nothing more. Any other program is counted whole.

use super::runner::{Runner, Started};
use super::{Error, pacing};
use crate::launch::Counting;
use crate::record::{Better, Figures, Launch, Metric, Outcome, PlannedLaunch, Series};

/// Under Valgrind this is some ten million instructions, beside which the few that differ with the
/// digits of a time do not show.
const BATCH_SECONDS: f64 = 0.05;

pub fn count(runner: &mut Runner, planned: PlannedLaunch) -> Result<Started, Error> {
    let mut runs: Vec<Launch> = Vec::new();
    while runs.len() < 2 {
        let sized = runner.profiles[planned.condition].counted_iterations;
        let mut iterations = sized.map(|iterations| iterations << runs.len());
        match count_once(runner, planned, &mut iterations)? {
            Started::Finished(finished) if iterations.is_some() && finished.launch.outcome == Outcome::Ok => {
                match sized {
                    Some(_) => runs.push(finished.launch),
                    None => runner.profiles[planned.condition].counted_iterations = iterations,
                }
            }
            other => return Ok(other),
        }
    }
    let iterations = runner.profiles[planned.condition].counted_iterations.expect("it was sized");
    let [short, long] = [0, 1].map(|at| runs[at].metrics.get(Metric::Instructions).expect("it was counted"));
    let mut launch = Launch { metrics: Figures::default(), ..runs.swap_remove(0) };
    if long <= short {
        launch = launch.failed("has an instruction count that does not grow with its iteration count".into());
    }
    if let Some(run) = &mut launch.kernel {
        let series = Series {
            unit: "count".into(),
            better: Better::Lower,
            samples: vec![(long - short) / iterations as f64],
        };
        run.iterations = Some(iterations);
        run.metrics.insert(Metric::Instructions.name().into(), series);
    }
    Ok(launch.into())
}

/// With no `iterations`, a kernel is sized instead, and they are set to the size.
fn count_once(
    runner: &mut Runner,
    planned: PlannedLaunch,
    iterations: &mut Option<u64>,
) -> Result<Started, Error> {
    let counting = Counting::new()?;
    let mut launch = match runner.start(planned, &counting.wrapper(), false)? {
        listed @ Started::Listed(_) => return Ok(listed),
        Started::Finished(finished) => finished.launch,
        Started::Ready(mut process) => {
            let ordered = match *iterations {
                Some(iterations) => process.batch(pacing::run(iterations)).map(|_| iterations),
                None => pacing::ramp(&mut process, pacing::run, (BATCH_SECONDS, f64::INFINITY))
                    .map(|sized| sized.map_or(1, |(iterations, _)| iterations.next_power_of_two())),
            };
            *iterations = ordered.as_ref().ok().copied();
            let end = ordered.err().unwrap_or_else(|| process.dismiss());
            runner.finish(*process, end)?.launch
        }
    };
    // Times under Valgrind say nothing about the program.
    (launch.metrics, launch.disturbance) = (Figures::default(), None);
    if let Some(run) = &mut launch.kernel {
        (run.samples_seconds, run.warmup_seconds, run.metrics) = Default::default();
    }
    match counting.instructions() {
        Ok(count) => launch.metrics.0.push((Metric::Instructions, count as f64)),
        Err(reason) if launch.outcome == Outcome::Ok => launch = launch.failed(reason),
        Err(_) => {}
    }
    Ok(launch.into())
}
