//! `benchdrive resume`: go on with a campaign, if it would still be the same experiment.

use super::folder::Folder;
use super::measure::{self, Root};
use super::outputs::OutputArguments;
use super::{CREDENTIALS, Error};
use crate::evidence::Store;
use crate::plan::{self, MOST_LAUNCHES};
use crate::programs::{self, Inputs};
use crate::record::{Config, Count, Ending, Environment, Evidence, Facts, Order};
use crate::sys::signals;
use crate::{host, schedule};
use clap::{Args, value_parser};
use itertools::Itertools;
use std::path::PathBuf;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// An evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Raise the measured launches per condition to this
    #[arg(short = 'k', long, visible_short_alias = 'r', visible_alias = "runs", value_name = "N",
          value_parser = value_parser!(u32).range(1..=i64::from(MOST_LAUNCHES)))]
    processes: Option<u32>,
    /// The credentials that the evidence hides, as 'TOKEN=... PASSWORD=...'
    #[arg(long, value_name = "ASSIGNMENTS")]
    env: Vec<String>,
    #[command(flatten, next_help_heading = "Root")]
    root: Root,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputArguments,
}

pub fn run(Arguments { folder, processes, env, root, outputs }: Arguments) -> Result<u8, Error> {
    let guardian = root.split_off()?;
    let (mut store, mut evidence) = Store::reopen(&folder)?;
    let outputs = outputs.check(None)?;
    let refuse = |reason: String| Error::Usage(format!("cannot resume {}: {reason}", folder.display()));
    if evidence.config.merged {
        return Err(refuse("it was merged from shards; resume those, and merge them again".into()));
    }
    // Root is granted by this command line, never by a file.
    if evidence.config.plan.running.as_root != root.as_root {
        return Err(refuse("--as-root must be given exactly if the campaign was begun with it".into()));
    }
    reveal(&mut evidence, &env).map_err(refuse)?;
    outputs.targets.spare_plan(&evidence.config.plan, &[], None)?;
    processes.map_or(Ok(()), |launches| raise(&mut evidence, launches)).map_err(refuse)?;
    let _inputs = Inputs::copy(&mut evidence.config.plan).map_err(|error| refuse(error.to_string()))?;
    let guardian = root.take_machine(guardian, &evidence.config.plan)?;
    let now = measure::environment(&evidence.config.plan)?;
    let changes = changes(&evidence, &now);
    if !changes.is_empty() {
        return Err(refuse(format!(
            "it would not be the same experiment.\n  {}",
            changes.iter().take(20).join("\n  ")
        )));
    }
    crate::evidence::check_unaltered(&folder)?;

    let caught = signals::catch();
    let intact = schedule::intact_launches(&evidence);
    evidence.launches.truncate(intact);
    store.continue_after(intact)?;
    evidence.config.plan.running.sudo = root.sudo;
    store.save_config(&evidence.config)?;
    if evidence.environment.is_none() {
        store.save_environment(evidence.environment.insert(now))?;
    }
    let mut folder = Folder::named(folder, store);
    let outcome = if schedule::is_finished(&evidence) {
        // The driver may have been killed between its last launch and saying so.
        evidence.sessions.last_mut().into_iter().for_each(|session| session.ending = Some(Ending::Complete));
        folder.write(|store| store.save_sessions(&evidence.sessions)).map_err(Error::from)
    } else {
        measure::measure(&mut evidence, &mut folder, guardian, &outputs)
    };
    drop(caught);
    measure::conclude(evidence, folder, outcome, &outputs)
}

/// Gives the plan back the credentials that it was stored without.
fn reveal(evidence: &mut Evidence, assignments: &[String]) -> Result<(), String> {
    let plan = &mut evidence.config.plan;
    let given = plan::assignments(&assignments.join(" "))?;
    if let Some(name) = given.keys().find(|name| !plan.credentials.has(name)) {
        return Err(format!(
            "it hides no credential named {name}, and its other variables cannot be changed"
        ));
    }
    plan.reveal(&given).map_err(|missing| {
        let wanted = missing.iter().map(|name| format!("{name}=...")).join(" ");
        format!("evidence holds no credentials, so give them again: add --env '{wanted}'")
    })?;
    CREDENTIALS.get_or_init(|| plan.credentials.clone());
    // Older evidence has a suite's values as they were typed.
    evidence.environment.iter_mut().for_each(|then| plan::conceal_suite(&mut then.suite, &plan.credentials));
    Ok(())
}

fn raise(evidence: &mut Evidence, launches: u32) -> Result<(), String> {
    let fixed = schedule::fixed_count(&evidence.config);
    let Config { plan, schedule, .. } = &mut evidence.config;
    let done = evidence.launches.iter().filter(|launch| launch.phase == crate::record::Phase::Measured);
    let most_done =
        || done.counts_by(|launch| launch.condition).into_values().max().unwrap_or_default() as u32;
    let planned = fixed.unwrap_or_else(|| most_done().max(plan.count.least));
    if launches < planned {
        return Err(format!(
            "it has {planned} launches per condition, and -k may raise that count but not lower it"
        ));
    }
    if matches!(plan.order, Order::Grouped { rounds: 2.. }) {
        return (launches == planned)
            .then_some(())
            .ok_or("launches cannot be added to rounds that are over".into());
    }
    plan.count = Count::exactly(launches);
    if let Some(schedule) = schedule {
        schedule.launches = launches;
        schedule.own_launches.clear();
    }
    Ok(())
}

/// Each way in which the machine, the software or the suite is not what it was.
fn changes(evidence: &Evidence, now: &Environment) -> Vec<String> {
    let files = programs::changed_files(&evidence.config).into_iter();
    let mut changes = files.map(|path| format!("{path} has changed, or is gone")).collect_vec();
    match &evidence.environment {
        Some(then) => {
            let kinds =
                [(&then.suite, &now.suite), (&then.machine, &now.machine), (&then.software, &now.software)];
            changes.extend(kinds.into_iter().flat_map(|(then, now)| changed_facts(then, now)));
            changes.extend(
                (then.machine == now.machine && then.machine_fingerprint != now.machine_fingerprint)
                    .then(|| "the machine fingerprint differs".into()),
            );
            changes.extend(
                (then.software == now.software && then.software_fingerprint != now.software_fingerprint)
                    .then(|| "the software fingerprint differs".into()),
            );
        }
        None if evidence
            .sessions
            .iter()
            .any(|session| session.machine_fingerprint != host::machine_fingerprint()) =>
        {
            changes.push("the machine fingerprint differs".into());
        }
        None => {}
    }
    changes
}

fn changed_facts(then: &Facts, now: &Facts) -> Vec<String> {
    let show = |value: Option<&String>| value.map_or("absent".into(), |value| format!("{value:?}"));
    let changed = then.keys().merge(now.keys()).dedup().filter(|&name| then.get(name) != now.get(name));
    changed
        .map(|name| format!("{name} was {} and is now {}", show(then.get(name)), show(now.get(name))))
        .collect()
}
