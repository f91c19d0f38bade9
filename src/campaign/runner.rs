//! One process, from a planned launch to its record.

use super::Error;
use super::pacing::Pace;
use super::pool::Pool;
use super::process::{NoMessage, Process};
use crate::host::Guardian;
use crate::launch::{self, End, Exit, Job, Keep, ORDERS_FD, Options, SAMPLES_FD};
use crate::protocol::{Message, Reader};
use crate::record::{
    Control, Disturbance, Failure, Launch, Metric, Outcome, Phase, Plan, PlannedLaunch, Schedule, padding,
};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

pub const ITERATION: &str = "HYPERFINE_ITERATION";
const OWN_VARIABLES: [&str; 5] =
    [ITERATION, "BENCHDRIVE_FD", "BENCHDRIVE_ORDERS_FD", "BENCHDRIVE_CASE", "BENCHDRIVE_PADDING"];
/// Shorter launches skip the scheduler's figures, which would cost a visible share of their time.
const INSPECT_FROM: Duration = Duration::from_micros(500);
/// The machine's counters move in ticks, so they say nothing of shorter launches.
const METER_FROM_SECONDS: f64 = 0.004;
/// A write to a pipe costs about a microsecond more than a discarded one. At this many bytes of
/// standard error in a second, in short lines, keeping them would add a quarter of a percent.
const CHATTY_BYTES_PER_SECOND: f64 = 30_000.0;
/// Less than this is a few messages, however short the launch.
const CHATTY_FROM_BYTES: usize = 1024;

/// What a condition's launches in this session have shown, and its later ones go by.
#[derive(Clone, Default)]
pub struct Profile {
    /// It is looked up at the first launch after a setup, which may have built another.
    pub command: Option<Rc<Command>>,
    pub sends_samples: Option<bool>,
    pub least_wall_seconds: Option<f64>,
    pub peak_bytes: f64,
    pub pace: Option<Pace>,
    /// The iterations that Valgrind counts.
    pub counted_iterations: Option<u64>,
    /// It writes so much to standard error that keeping that would slow it.
    pub is_chatty: bool,
    /// It was stopped for using the terminal, and so runs without one.
    pub leaves_terminal: bool,
}

/// A condition's executable, and its environment as NUL-ended entries.
pub struct Command {
    executable: PathBuf,
    environment: Vec<u8>,
}

/// The cases that a command was found to have, where the plan has yet to tell them apart.
pub struct Listing {
    pub condition: usize,
    pub cases: Vec<String>,
}

/// A launch's record, and its standard output where that was kept.
pub struct Finished {
    pub launch: Launch,
    pub output: Vec<u8>,
}

impl From<Launch> for Finished {
    fn from(launch: Launch) -> Self {
        Self { launch, output: Vec::new() }
    }
}

/// How far a process got by itself.
pub enum Started {
    Finished(Box<Finished>),
    /// It takes orders, and its case is ready.
    Ready(Box<Process>),
    /// It has several cases, and was stopped.
    Listed(Listing),
}

impl From<Launch> for Started {
    fn from(launch: Launch) -> Self {
        Self::Finished(Box::new(launch.into()))
    }
}

pub struct Runner {
    pub plan: Rc<Plan>,
    /// Its CPUs are those of the launches, once the controls are applied.
    pub schedule: Schedule,
    pub pool: Pool,
    pub profiles: Vec<Profile>,
    pub counters: Vec<Metric>,
}

/// The driver's environment with `overrides`, as NUL-ended entries.
pub fn environment(overrides: &BTreeMap<String, String>) -> Vec<u8> {
    let replaced = |name: &OsStr| {
        name.to_str().is_some_and(|name| overrides.contains_key(name) || OWN_VARIABLES.contains(&name))
    };
    let inherited = std::env::vars_os().filter(|(name, _)| !replaced(name));
    let entries = inherited.chain(overrides.iter().map(|(name, value)| (name.into(), value.into())));
    entries.flat_map(|(name, value)| [name.as_bytes(), b"=", value.as_bytes(), b"\0"].concat()).collect()
}

impl Runner {
    pub fn new(plan: &Plan, guardian: Option<Guardian>) -> Self {
        let metrics = plan.judging.metric_names().filter_map(Metric::named).unique();
        Self {
            plan: Rc::new(plan.clone()),
            schedule: Schedule::default(),
            pool: Pool::new(plan, guardian),
            profiles: vec![Profile::default(); plan.conditions.len()],
            counters: metrics
                .filter(|&metric| launch::is_counter(metric) && !plan.running.valgrind)
                .collect(),
        }
    }

    /// Where the pin is only a guess, a warm-up runs unpinned, to show what the program does then.
    pub fn cpus_of(&self, planned: PlannedLaunch) -> Vec<usize> {
        let is_pinned = planned.phase == Phase::Measured || !self.schedule.pin_is_guess;
        if is_pinned { self.schedule.cpus_of(planned.condition).to_vec() } else { Vec::new() }
    }

    /// The error says why the condition cannot be started.
    fn command(&mut self, index: usize) -> Result<Rc<Command>, String> {
        if let Some(command) = &self.profiles[index].command {
            return Ok(command.clone());
        }
        let condition = &self.plan.conditions[index];
        let executable = crate::programs::find_executable(&self.plan, condition)?;
        let mut variables = condition.env.clone();
        let directory = condition.directory.as_ref().unwrap_or(&self.plan.directory);
        variables.extend(directory.as_os_str().to_str().map(|path| ("PWD".into(), path.into())));
        variables.insert("BENCHDRIVE_FD".into(), SAMPLES_FD.to_string());
        variables.insert("BENCHDRIVE_ORDERS_FD".into(), ORDERS_FD.to_string());
        variables.extend(condition.case.clone().map(|case| ("BENCHDRIVE_CASE".into(), case)));
        let command = Rc::new(Command { executable, environment: environment(&variables) });
        Ok(self.profiles[index].command.insert(command).clone())
    }

    /// Starts a program, under the program and arguments in `wrapper` if there are any, and follows it
    /// until it ends or is ready for timing orders.
    pub fn start(
        &mut self,
        planned: PlannedLaunch,
        wrapper: &[&OsStr],
        is_short: bool,
    ) -> Result<Started, Error> {
        let command = match self.command(planned.condition) {
            Ok(command) => command,
            Err(reason) => return Ok(planned.blank().failed(reason).into()),
        };
        let mut lease = self.pool.take_for_launch(&self.cpus_of(planned), is_short)?;
        let (plan, profile) = (&self.plan, &self.profiles[planned.condition]);
        let condition = &plan.conditions[planned.condition];
        let mut variables = format!("{ITERATION}={}\0", planned.iteration());
        if self.pool.controls.has(Control::Aslr) {
            variables += &format!("BENCHDRIVE_PADDING={}\0", "x".repeat(padding(plan.seed, planned.index)));
        }
        let program =
            if wrapper.is_empty() { condition.argv[0].as_os_str() } else { command.executable.as_os_str() };
        let words = wrapper
            .iter()
            .copied()
            .chain([program])
            .chain(condition.argv[1..].iter().map(|word| word.as_os_str()));
        let is_measured = planned.phase == Phase::Measured;
        lease.launcher.start(&Job {
            executable: wrapper.first().map_or(&command.executable, Path::new),
            argv: &words.map(OsStr::as_bytes).collect_vec(),
            env: &[&command.environment, variables.as_bytes()],
            directory: condition.directory.as_ref().unwrap_or(&plan.directory).as_path(),
            input: condition.input_path(),
            output: &condition.output,
            keep: match planned.phase {
                _ if plan.running.samples_from_output => Keep::Bytes,
                Phase::Check if plan.checks.output => Keep::Digest,
                _ => Keep::Nothing,
            },
            timeout: plan.running.timeout_seconds.map(Duration::from_secs_f64),
            counters: &self.counters,
            inspect_from: match profile.least_wall_seconds {
                _ if !is_measured => Duration::ZERO,
                Some(wall) if wall < INSPECT_FROM.as_secs_f64() / 4.0 => Duration::MAX,
                _ => INSPECT_FROM,
            },
            options: Options {
                discard_errors: profile.is_chatty,
                leave_terminal: profile.leaves_terminal,
                spare_daemons: !is_measured,
                watch_children: self.schedule.pin_is_guess && plan.warmups == 0,
            },
        })?;
        self.follow(Process { planned, lease, reader: Reader::new(condition.case.clone()) })
    }

    fn follow(&mut self, mut process: Process) -> Result<Started, Error> {
        let end = match process.message() {
            Ok(Message::Hello { cases, orders }) => {
                let index = process.planned.condition;
                let asked = self.plan.conditions[index].case.as_ref();
                if asked.map_or(cases.len() > 1, |asked| !cases.is_empty() && !cases.contains(asked)) {
                    process.lease.launcher.stop()?;
                    self.pool.give_back(process.lease);
                    let Some(asked) = asked else {
                        return Ok(Started::Listed(Listing { condition: index, cases }));
                    };
                    let (command, cases) = (&self.plan.conditions[index].command, cases.join(", "));
                    return Err(Error::Refused(format!(
                        "{command} has no case {asked:?}; its cases are {cases}"
                    )));
                }
                match orders.then(|| process.choose_case()) {
                    Some(Ok(())) => return Ok(Started::Ready(Box::new(process))),
                    Some(Err(end)) => end,
                    None => process.read_to_end(),
                }
            }
            Ok(_) => process.read_to_end(),
            Err(end) => end,
        };
        Ok(Started::Finished(Box::new(self.finish(process, end)?)))
    }

    /// Ends the process if it still runs, and judges how it went.
    pub fn finish(&mut self, mut process: Process, end: NoMessage) -> Result<Finished, Error> {
        let (mut exit, rejection) = match end {
            NoMessage::Ended(exit) => (*exit, None),
            NoMessage::Rejected(reason) => (process.lease.launcher.stop()?, Some(reason)),
            NoMessage::Error(error) => {
                process.lease.launcher.stop()?;
                self.pool.give_back(process.lease);
                return Err(error.into());
            }
        };
        let mut launch = Launch {
            metrics: std::mem::take(&mut exit.figures),
            strays: exit.strays,
            daemons: exit.daemons,
            spawned: exit.spawned,
            lapsed: self.pool.lapsed(&process.lease)?,
            output_digest: exit.output_digest.take(),
            ..process.planned.blank()
        };
        if !process.lease.launcher.dead {
            let peak = self.pool.controls.tree_peak(process.lease.launcher.pid())?;
            launch.metrics.0.extend(peak.map(|bytes| (Metric::PeakTree, bytes as f64)));
        }
        self.pool.give_back(process.lease);
        launch.disturbance = self.add_machine_counters(&launch, exit.disturbance.take()).map(Box::new);
        let is_accepted = match exit.end {
            End::Status(status) => {
                launch.exit_code = status.code();
                let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
                code == 0 || self.plan.running.ignored_codes.contains(&code)
            }
            _ => false,
        };
        let verdict = match rejection {
            Some(reason) => Err(reason),
            None if is_accepted => self.accept_samples(process.reader, &mut launch),
            None if exit.end.is_kill() && self.pool.controls.ran_out_of_memory() => {
                Err("ran out of memory, and Linux killed it".into())
            }
            None => Err(exit.end.describe()),
        };
        self.profiles[launch.condition].leaves_terminal |= exit.end == End::WantedTerminal;
        match verdict {
            Ok(()) => self.learn(&launch, &exit),
            Err(reason) => {
                let failure = Box::new(Failure { reason, stderr: exit.stderr });
                launch.outcome = if exit.end == End::TimedOut {
                    Outcome::TimedOut(failure)
                } else {
                    Outcome::Failed(failure)
                };
            }
        }
        Ok(Finished { launch, output: exit.output })
    }

    fn learn(&mut self, launch: &Launch, exit: &Exit) {
        let profile = &mut self.profiles[launch.condition];
        let wall = launch.metrics.get(Metric::WallClock).unwrap_or_default();
        profile.is_chatty |= exit.stderr_bytes >= CHATTY_FROM_BYTES
            && exit.stderr_bytes as f64 > CHATTY_BYTES_PER_SECOND * wall;
        if launch.phase != Phase::Check {
            profile.sends_samples = Some(launch.kernel.is_some() || self.plan.running.samples_from_output);
            profile.least_wall_seconds =
                Some(profile.least_wall_seconds.map_or(wall, |least| least.min(wall)));
            profile.peak_bytes = launch.metrics.get(Metric::PeakResident).unwrap_or_default();
        }
    }

    fn add_machine_counters(&mut self, launch: &Launch, own: Option<Disturbance>) -> Option<Disturbance> {
        if launch.metrics.get(Metric::WallClock).is_none_or(|wall| wall < METER_FROM_SECONDS) {
            return own;
        }
        let Disturbance { waiting_seconds, running_seconds, migrations, .. } = own.unwrap_or_default();
        Some(Disturbance { waiting_seconds, running_seconds, migrations, ..self.pool.controls.disturbance() })
    }

    /// A program that is a kernel in one launch must be one in all: wall times and samples do not mix.
    fn accept_samples(&self, reader: Reader, launch: &mut Launch) -> Result<(), String> {
        if self.plan.running.samples_from_output {
            let used_pipe = reader.finish() != Ok(None);
            return if used_pipe {
                Err("uses the pipe, so it needs no --samples-from-output".into())
            } else {
                Ok(())
            };
        }
        if let Some(case) =
            self.plan.conditions[launch.condition].case.as_ref().filter(|_| !reader.case_confirmed)
        {
            return Err(format!("did not say that it measured the case {case:?}"));
        }
        let kernel = reader.finish().map_err(|violation| violation.to_string())?;
        if launch.phase != Phase::Check && !self.plan.running.valgrind {
            match (&kernel, self.profiles[launch.condition].sends_samples) {
                (Some(run), _) if run.samples_seconds.is_empty() => {
                    return Err("wrote to its pipe, but its samples are missing".into());
                }
                (Some(_), Some(false)) => {
                    return Err("sent samples, which were missing from its earlier launches".into());
                }
                (None, Some(true)) => return Err("sent no samples, unlike its earlier launches".into()),
                _ => {}
            }
        }
        launch.kernel = kernel.map(Box::new);
        Ok(())
    }
}
