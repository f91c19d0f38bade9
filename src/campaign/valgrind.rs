//! Instruction counts from Valgrind, for machines that are too noisy to time or have no counters.
//!
//! A kernel that takes orders runs twice, with N and 2N iterations. All else is the same in both,
//! so the difference is N iterations and nothing more. Any other program is counted whole.

use super::block::{Opening, Step};
use super::process::{Recipe, failed};
use super::{Campaign, Error};
use crate::protocol::Order;
use crate::record::{Better, Figures, Launch, Metric, Outcome, Series};
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// Under Valgrind this is some ten million instructions, beside which the few that differ with the
/// digits of a time do not show.
const BATCH_SECONDS: f64 = 0.05;

/// One process's record, and the iterations that it was ordered to do.
enum Counted {
    Launch(Launch, Option<u64>),
    Split,
}

impl Campaign<'_, '_> {
    pub(super) fn count_with_valgrind(
        &mut self,
        member: usize,
        step: Step,
        recipe: &Recipe,
    ) -> Result<Opening, Error> {
        let mut runs: Vec<Launch> = Vec::new();
        while runs.len() < 2 {
            let sized = self.tallies[member].counted_iterations;
            match self.count_once(member, step, recipe, sized.map(|iterations| iterations << runs.len()))? {
                Counted::Split => return Ok(Opening::Split),
                Counted::Launch(launch, iterations)
                    if iterations.is_none() || launch.outcome != Outcome::Ok =>
                {
                    return Ok(Opening::Finished(vec![launch]));
                }
                Counted::Launch(launch, _) if sized.is_some() => runs.push(launch),
                Counted::Launch(_, iterations) => self.tallies[member].counted_iterations = iterations,
            }
        }
        let iterations = self.tallies[member].counted_iterations.expect("it was sized");
        let [short, long] =
            [0, 1].map(|at| runs[at].metrics.get(Metric::Instructions).expect("it was counted"));
        let mut launch = Launch { metrics: Figures::default(), ..runs.swap_remove(0) };
        if long <= short {
            launch =
                failed(launch, "has an instruction count that does not grow with its iteration count".into());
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
        Ok(Opening::Finished(vec![launch]))
    }

    /// With no `iterations`, a kernel is sized instead.
    fn count_once(
        &mut self,
        member: usize,
        step: Step,
        recipe: &Recipe,
        mut iterations: Option<u64>,
    ) -> Result<Counted, Error> {
        let refuse = |problem: &dyn std::fmt::Display| {
            Error::Refused(format!("cannot count with Valgrind: {problem}"))
        };
        let valgrind = which::which("valgrind").map_err(|_| refuse(&"it is not on the PATH; install it"))?;
        let folder = crate::evidence::private_folder().map_err(|error| refuse(&error))?;
        let out: OsString =
            ["--cachegrind-out-file=".as_ref(), folder.path().join("%p").as_os_str()].into_iter().collect();
        let options = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", "--vgdb=no", "--quiet"]
            .map(OsStr::new);
        let wrapper: Vec<_> = [valgrind.as_os_str(), &out].into_iter().chain(options).collect();
        let process = self.start(member, step, recipe, &wrapper, false)?;
        let mut launch = match self.follow(process, step)? {
            Opening::Split => return Ok(Counted::Split),
            Opening::Finished(mut launches) => launches.remove(0),
            Opening::Ready(mut process) => {
                let (run, seat) =
                    (|iterations| Order::Run { iterations, untimed_call: false }, &mut self.rig.seat);
                let ordered = match iterations {
                    Some(iterations) => process.batch(run(iterations), seat).map(|_| iterations),
                    None => (process.ramp(run, (BATCH_SECONDS, f64::INFINITY), seat))
                        .map(|sized| sized.map_or(1, |(iterations, _)| iterations.next_power_of_two())),
                };
                iterations = ordered.as_ref().ok().copied();
                let silence = ordered.err().unwrap_or_else(|| process.dismiss(seat));
                self.conclude(*process, silence, step)?.launch
            }
        };
        // Times under Valgrind say nothing about the program.
        (launch.metrics, launch.disturbance) = (Figures::default(), None);
        if let Some(run) = &mut launch.kernel {
            (run.samples_seconds, run.warmup_seconds, run.metrics) = Default::default();
        }
        match instructions(folder.path()) {
            Some(count) => launch.metrics.0.push((Metric::Instructions, count as f64)),
            None if launch.outcome == Outcome::Ok => {
                launch = failed(launch, "left Valgrind with no count".into())
            }
            None => {}
        }
        Ok(Counted::Launch(launch, iterations))
    }
}

/// The sum over the files that a tree of processes left.
fn instructions(folder: &Path) -> Option<u64> {
    let count = |file: std::fs::DirEntry| {
        let bytes = std::fs::read(file.path()).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        text.lines()
            .rev()
            .find_map(|line| line.strip_prefix("summary:")?.split_whitespace().next()?.parse::<u64>().ok())
    };
    std::fs::read_dir(folder).ok()?.flatten().map(count).sum::<Option<u64>>().filter(|&total| total > 0)
}
