//! What a run and a resume share: root, the folder, the block loop, and the report at the end.

use super::folder::{Folder, name_the_machine};
use super::outputs::Outputs;
use super::progress::Bar;
use super::{Error, become_invoker, read_text, restore, say, signalled};
use crate::evidence;
use crate::host::{self, Found, Guardian};
use crate::record::{Control, Ending, Environment, Evidence, Metric, Phase, Plan};
use crate::sys::identity;
use crate::{analysis, plan, programs, render};
use clap::Args;
use itertools::Itertools;
use std::path::Path;

#[derive(Args, Default)]
#[group(skip)]
pub struct Root {
    /// Ask sudo for root, for the controls alone. Commands keep your PATH and environment
    #[arg(long)]
    pub sudo: bool,
    /// Under sudo, run the commands and hooks as root instead of as you
    #[arg(long, conflicts_with = "sudo")]
    pub as_root: bool,
}

impl Root {
    /// Under sudo, leaves root to a guardian and goes on as the user.
    pub fn split_off(&self) -> Result<Option<Guardian>, Error> {
        if self.as_root && !nix::unistd::geteuid().is_root() {
            return Err(Error::Usage("--as-root needs benchdrive itself to be run under sudo".into()));
        }
        let guardian = identity::invoker().map(|_| Guardian::start(false)).transpose()?;
        become_invoker(self.as_root)?;
        Ok(guardian)
    }

    /// Undoes what a dead run left, and gives the guardian if the plan has work for one. Call it
    /// before the topology or the environment is read, which would show that run's controls.
    pub fn take_machine(&self, started: Option<Guardian>, plan: &Plan) -> Result<Option<Guardian>, Error> {
        let changes = plan.controls.iter().any(|control| control.is_machine_wide())
            || plan.judging.metric_names().any(|name| name == Metric::PeakTree.name());
        let has_root = self.sudo || started.is_some();
        let needed = changes || has_root && plan.controls.contains(&Control::Nice);
        if !needed && !host::is_changed() {
            return Ok(None);
        }
        let mut guardian = started.map_or_else(|| Guardian::start(self.sudo), Ok)?;
        match guardian.recover(changes)? {
            Found::Untouched => {}
            Found::Restored(done) => say(&format!("An earlier run was killed. {}", restore::outcome(&done))),
            Found::Changed => say(restore::CHANGED),
        }
        Ok(needed.then_some(guardian))
    }
}

/// The machine, the software and the suite as they are now.
pub fn environment(plan: &Plan) -> Result<Environment, Error> {
    let directory = plan.directory.as_path();
    // What hooks build is recorded with its condition, once they have built it.
    let built = plan.conditions.iter().filter(|it| !it.hook_may_build());
    let executables =
        built.filter_map(|it| Some(it.executable.as_ref()?.path.as_path().into())).unique().collect_vec();
    let sources = plan.sources.iter().map(|source| directory.join(source.as_path())).collect_vec();
    let mut environment = host::environment(directory, &executables, &sources)?;
    if let Some(suite) = &plan.suite {
        let path = directory.join(suite.as_path());
        environment.suite = plan::suite_facts(&path, &read_text(&path)?)?;
        plan::conceal_suite(&mut environment.suite, &plan.credentials);
    }
    Ok(environment)
}

pub fn measure(
    evidence: &mut Evidence,
    folder: &mut Folder,
    guardian: Option<Guardian>,
    outputs: &Outputs,
) -> Result<(), Error> {
    let bar = Bar::new(outputs.interactive() && !shows_output(&evidence.config.plan));
    super::session::run(evidence, folder, guardian, &bar)
}

fn shows_output(plan: &Plan) -> bool {
    plan.conditions.iter().any(|condition| condition.output == crate::record::Output::Inherit)
}

/// Judges what was measured, however the campaign ended, and settles what becomes of its folder.
pub fn conclude(
    mut evidence: Evidence,
    mut folder: Folder,
    outcome: Result<(), Error>,
    outputs: &Outputs,
) -> Result<u8, Error> {
    let ending = evidence.sessions.last().and_then(|session| session.ending);
    let measured = evidence.launches.iter().any(|launch| launch.phase == Phase::Measured);
    let signal = match ending {
        Some(Ending::Signal(signal)) => Some(signal),
        _ => None,
    };
    let cut_short = ending != Some(Ending::Complete) && (measured || signal.is_some());
    if cut_short && let Err(error) = folder.keep(&mut evidence) {
        say(&format!("The evidence could not be kept: {error}"));
    }
    if !folder.is_named {
        // A resume wants what a short run is spared, but the launches are worth keeping without it.
        let _ = folder.write(|store| {
            programs::hash_large_files(&mut evidence.config);
            store.save_config(&evidence.config)?;
            evidence.environment =
                evidence.environment.take().or_else(|| environment(&evidence.config.plan).ok());
            evidence.environment.as_ref().map_or(Ok(()), |environment| store.save_environment(environment))
        });
    }
    if outputs.has_files() {
        name_the_machine(&mut evidence);
    }
    let (kept, named) = (folder.path(), folder.is_named);
    let status = match outcome {
        Err(error) if !measured => Err(error),
        outcome => {
            let reported = report(evidence, kept.filter(|_| named), outputs);
            outcome.and(reported)
        }
    };
    if let Some(path) = kept.filter(|_| cut_short || !named) {
        let path = path.display().to_string();
        let next =
            if cut_short { "Go on with: benchdrive resume" } else { "See it again with: benchdrive report" };
        say(&format!("The evidence is in {path}\n{next} {}", shell_words::quote(&path)));
    }
    let Some(signal) = signal else { return status };
    if let Err(error) = status {
        say(&format!("error: {error}"));
    }
    Ok(signalled(signal))
}

/// `folder` gets the derived files.
pub fn report(mut evidence: Evidence, folder: Option<&Path>, outputs: &Outputs) -> Result<u8, Error> {
    // As `report` will read them, so that every later analysis gives the same bytes.
    evidence::make_public(&mut evidence.config.plan);
    let report = analysis::analyze(&evidence)?;
    let sealed = folder
        .map_or(Ok(()), |folder| evidence::seal(folder, &|emit| render::derived(&evidence, &report, emit)));
    outputs.write(&report)?;
    outputs.write_digests(&evidence, &report)?;
    sealed?;
    Ok(report.exit_status())
}
