//! One process, from a condition to the record of its launch.

use super::block::Step;
use super::rig::Slot;
use super::{Campaign, Error, agenda, executable};
use crate::launch::{self, End, Event, Exit, Job, Keep, ORDERS_FD, Overlap, SAMPLES_FD, Seat};
use crate::protocol::{Message, Reader};
use crate::record::{Control, Disturbance, Failure, Launch, Metric, Order, Outcome, Phase};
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

/// What all of a condition's launches share.
pub struct Recipe {
    pub executable: PathBuf,
    environment: Vec<u8>,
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

/// A program that has been started.
pub struct Process {
    pub condition: usize,
    pub slot: Slot,
    pub reader: Reader,
    /// While the choice of CPUs is open.
    pub overlap: Option<Overlap>,
}

/// Why a process gave no further message.
pub enum Silence {
    Ended(Box<Exit>),
    /// It broke a rule, and is to be stopped: a clause that follows its name.
    Rejected(String),
    Driver(launch::Error),
}

impl Process {
    pub fn message(&mut self, seat: &mut Seat) -> Result<Message, Silence> {
        loop {
            match self.slot.launcher.next(seat).map_err(Silence::Driver)? {
                Event::Ended(exit) => return Err(Silence::Ended(exit)),
                Event::Line(line) => match self.reader.read(&line) {
                    Ok(Some(message)) => return Ok(message),
                    Ok(None) => {}
                    Err(violation) => return Err(Silence::Rejected(violation.to_string())),
                },
            }
        }
    }

    /// Reads whatever else it sends.
    pub fn run_out(&mut self, seat: &mut Seat) -> Silence {
        loop {
            match self.message(seat) {
                Ok(Message::Batch(_)) => {
                    return Silence::Rejected("answered an order that it was not given".into());
                }
                Ok(_) => {}
                Err(silence) => return silence,
            }
        }
    }
}

/// A launch's record, and its standard output where that was kept.
pub struct Finished {
    pub launch: Launch,
    pub output: Vec<u8>,
}

pub fn failed(launch: Launch, reason: String) -> Launch {
    Launch {
        outcome: Outcome::Failed(Box::new(Failure { reason, stderr: String::new() })),
        kernel: None,
        ..launch
    }
}

impl Campaign<'_, '_> {
    /// The record of a condition's next launch, with nothing measured yet.
    pub(super) fn blank_launch(&self, condition: usize, Step { phase, block }: Step) -> Launch {
        let tally = &self.tallies[condition];
        let index = match (phase, self.plan().order) {
            (Phase::Check, _) => tally.checks,
            (Phase::Warmup, _) => tally.warmups,
            (Phase::Measured, Order::Interleaved) => block,
            (Phase::Measured, Order::Grouped { .. }) => {
                block.saturating_mul(agenda::quota(&self.evidence.config, condition).unwrap_or_default())
                    + tally.launches_in(block)
            }
        };
        Launch { condition, phase, block, index, ..Launch::default() }
    }

    pub(super) fn iteration(&self, condition: usize, step: Step) -> String {
        let index = self.blank_launch(condition, step).index;
        match step.phase {
            Phase::Check => "check".into(),
            Phase::Warmup => format!("warmup-{index}"),
            Phase::Measured => index.to_string(),
        }
    }

    /// The inner error says why the condition cannot be started.
    pub(super) fn recipe(&mut self, index: usize) -> Result<Result<Rc<Recipe>, String>, Error> {
        if let Some(recipe) = &self.recipes[index] {
            return Ok(Ok(recipe.clone()));
        }
        let condition = &self.plan().conditions[index];
        let executable = match executable::find(self.plan(), condition) {
            Ok(path) => path,
            Err(reason) => return Ok(Err(reason)),
        };
        let mut variables = condition.env.clone();
        let directory = condition.directory.as_ref().unwrap_or(&self.plan().directory);
        variables.extend(directory.as_os_str().to_str().map(|path| ("PWD".into(), path.into())));
        variables.insert("BENCHDRIVE_FD".into(), SAMPLES_FD.to_string());
        variables.insert("BENCHDRIVE_ORDERS_FD".into(), ORDERS_FD.to_string());
        variables.extend(condition.case.clone().map(|case| ("BENCHDRIVE_CASE".into(), case)));
        self.note_executable(index, &executable)?;
        let recipe = Rc::new(Recipe { executable, environment: environment(&variables) });
        Ok(Ok(self.recipes[index].insert(recipe).clone()))
    }

    /// Starts a condition's program, under the program and arguments in `wrapper` if there are any.
    pub(super) fn start(
        &mut self,
        index: usize,
        step: Step,
        recipe: &Recipe,
        wrapper: &[&OsStr],
        beside: bool,
    ) -> Result<Process, Error> {
        let cpus = self.cpus_of(index);
        let mut slot = self.rig.take(&cpus)?;
        self.rig.sit(&cpus, beside);
        let plan = self.plan();
        let condition = &plan.conditions[index];
        let mut variables = format!("{ITERATION}={}\0", self.iteration(index, step));
        if self.rig.has(Control::Aslr) {
            let layout = self.blank_launch(index, step).index;
            variables += &format!("BENCHDRIVE_PADDING={}\0", "x".repeat(agenda::padding(plan.seed, layout)));
        }
        let mut argv: Vec<_> = wrapper.iter().map(|word| word.as_bytes()).collect();
        argv.push(if wrapper.is_empty() {
            condition.argv[0].as_bytes()
        } else {
            recipe.executable.as_os_str().as_bytes()
        });
        argv.extend(condition.argv[1..].iter().map(|word| word.as_bytes()));
        let deciding = step.phase == Phase::Warmup && !self.rig.is_applied();
        let overlap = deciding.then(|| Overlap::watch(slot.launcher.pid()));
        slot.launcher.start(&Job {
            executable: wrapper.first().map_or(&recipe.executable, Path::new),
            argv: &argv,
            env: &[&recipe.environment, variables.as_bytes()],
            directory: condition.directory.as_ref().unwrap_or(&plan.directory).as_path(),
            input: condition.input.as_ref().map(|input| input.as_path()),
            output: &condition.output,
            keep: match step.phase {
                _ if plan.running.samples_from_output => Keep::Bytes,
                Phase::Check if plan.checks.output => Keep::Digest,
                _ => Keep::Nothing,
            },
            timeout: plan.running.timeout_seconds.map(Duration::from_secs_f64),
            counters: &self.rig.counters,
            inspect_from: match self.tallies[index].least_wall_seconds {
                _ if step.phase != Phase::Measured => Duration::ZERO,
                Some(wall) if wall < INSPECT_FROM.as_secs_f64() / 4.0 => Duration::MAX,
                _ => INSPECT_FROM,
            },
        })?;
        Ok(Process { condition: index, slot, reader: Reader::new(condition.case.clone()), overlap })
    }

    /// Ends the process if it still runs, and judges how it went.
    pub(super) fn finish(
        &mut self,
        mut process: Process,
        silence: Silence,
        step: Step,
    ) -> Result<Finished, Error> {
        let (exit, rejection) = match silence {
            Silence::Ended(exit) => (*exit, None),
            Silence::Rejected(reason) => (process.slot.launcher.stop(&mut self.rig.seat)?, Some(reason)),
            Silence::Driver(error) => {
                process.slot.launcher.stop(&mut self.rig.seat)?;
                self.rig.give_back(process.slot);
                return Err(error.into());
            }
        };
        let mut launch = Launch {
            metrics: exit.figures,
            strays: exit.strays,
            output_digest: exit.output_digest,
            ..self.blank_launch(process.condition, step)
        };
        launch
            .metrics
            .0
            .extend(self.rig.tree_peak(&process.slot)?.map(|bytes| (Metric::PeakTree, bytes as f64)));
        self.rig.give_back(process.slot);
        launch.disturbance = self.add_machine_counters(&launch, exit.disturbance).map(Box::new);
        let accepted = match exit.end {
            End::Status(status) => {
                launch.exit_code = status.code();
                let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or_default();
                code == 0 || self.plan().running.ignored_codes.contains(&code)
            }
            _ => false,
        };
        let verdict = match rejection {
            Some(reason) => Err(reason),
            None if accepted => self.accept_samples(process.reader, &mut launch),
            None => Err(exit.end.describe()),
        };
        if let Err(reason) = verdict {
            let failure = Box::new(Failure { reason, stderr: exit.stderr });
            launch.outcome =
                if exit.end == End::TimedOut { Outcome::TimedOut(failure) } else { Outcome::Failed(failure) };
        }
        Ok(Finished { launch, output: exit.output })
    }

    fn add_machine_counters(&mut self, launch: &Launch, own: Option<Disturbance>) -> Option<Disturbance> {
        if launch.metrics.get(Metric::WallClock).is_none_or(|wall| wall < METER_FROM_SECONDS) {
            return own;
        }
        let Disturbance { waiting_seconds, running_seconds, migrations, .. } = own.unwrap_or_default();
        Some(Disturbance { waiting_seconds, running_seconds, migrations, ..self.rig.disturbance() })
    }

    /// A program that is a kernel in one launch must be one in all: wall times and samples do not mix.
    fn accept_samples(&self, reader: Reader, launch: &mut Launch) -> Result<(), String> {
        let plan = self.plan();
        if plan.running.samples_from_output {
            let used_pipe = reader.finish() != Ok(None);
            return if used_pipe {
                Err("uses the pipe, so it needs no --samples-from-output".into())
            } else {
                Ok(())
            };
        }
        if let Some(case) = plan.conditions[launch.condition].case.as_ref().filter(|_| !reader.case_confirmed)
        {
            return Err(format!("did not say that it measured the case {case:?}"));
        }
        let kernel = reader.finish().map_err(|violation| violation.to_string())?;
        if launch.phase != Phase::Check && !plan.running.valgrind {
            match (&kernel, self.tallies[launch.condition].sends_samples) {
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
