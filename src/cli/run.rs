//! A new campaign, from commands or from a suite.

use super::folder::Folder;
use super::measure::{self, Root};
use super::outputs::OutputArguments;
use super::{CREDENTIALS, Error, cannot, dry_run, read_text, typing};
use crate::evidence::{self, Store};
use crate::launch;
use crate::plan::{self, Layer, Request, Settings, Source};
use crate::programs::{self, Inputs};
use crate::record::{Config, Evidence, FORMAT_VERSION, Metric, Plan};
use crate::sys::signals;
use clap::Args;
use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[group(skip)]
pub struct CommandArguments {
    /// The commands to measure. Each is split into words as a shell would, and run without one
    #[arg(value_name = "COMMAND", required_unless_present = "words")]
    commands: Vec<OsString>,
    /// One program and its arguments, untouched
    #[arg(value_name = "PROGRAM", last = true, conflicts_with = "commands")]
    words: Vec<OsString>,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
#[group(skip)]
pub struct SuiteArguments {
    /// The suite. Its commands run in its folder, and flags win over its settings
    file: PathBuf,
    #[command(flatten)]
    shared: Shared,
}

#[derive(Args)]
#[group(skip)]
struct Shared {
    /// Read through the matches, as a layer over the suite and the preset.
    #[command(flatten)]
    _settings: Settings,
    #[command(flatten, next_help_heading = "Root")]
    root: Root,
    /// Keep the evidence in this new folder
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,
    /// Print the plan, with each value that would change, and run nothing
    #[arg(long, help_heading = "Output")]
    dry_run: bool,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputArguments,
}

pub fn commands(arguments: CommandArguments, flags: Layer) -> Result<u8, Error> {
    let commands = match arguments.words.is_empty() {
        true => arguments.commands.into_iter().map(Source::line).collect(),
        false => vec![Source::words(arguments.words)],
    };
    run(arguments.shared, Path::new("."), || {
        Ok(Request { layers: vec![flags], commands, ..Request::default() })
    })
}

pub fn suite(SuiteArguments { file, shared }: SuiteArguments, flags: Layer) -> Result<u8, Error> {
    run(shared, &file.with_file_name("."), || plan::read_suite(&file, &read_text(&file)?, flags))
}

/// `request` is called only once the driver has the user's rights.
fn run(
    shared: Shared,
    directory: &Path,
    request: impl FnOnce() -> Result<Request, plan::Error>,
) -> Result<u8, Error> {
    let guardian = shared.root.split_off()?;
    // Small enough for every reader of JSON, and to retype.
    let fresh_seed = RandomState::new().hash_one(0) >> 32;
    let (mut plan, settings) = plan::resolve(request()?, fresh_seed, &read_text)?;
    let directory = std::path::absolute(directory).map_err(cannot("find the current folder"))?;
    plan.directory = directory.components().collect::<PathBuf>().into();
    (plan.running.sudo, plan.running.as_root) = (shared.root.sudo, shared.root.as_root);
    check_counters(&mut plan, settings.judging.metrics.is_some_and(|metrics| metrics.where_available))?;
    CREDENTIALS.get_or_init(|| plan.credentials.clone());
    if settings.commands.checks_syntax() {
        typing::check_wildcards(&plan)?;
    }
    programs::check_files(&plan)?;
    if shared.dry_run {
        programs::find_executables(&mut plan);
        plan.conceal_all();
        return dry_run::run(&plan, guardian);
    }
    shared.out.as_deref().map_or(Ok(()), Store::check_vacant)?;
    let outputs = shared.outputs.check(shared.out.as_deref())?;
    // The digests that a run requires may be written again by it.
    let digests = settings.kernels.digests.iter().filter(|_| !outputs.writes_digests());
    let mut read: Vec<_> = settings.machine.preset.iter().chain(digests).cloned().collect();
    read.extend(
        settings
            .commands
            .build
            .iter()
            .flat_map(|script| programs::script_paths(&plan, &plan.conditions[0], script)),
    );
    read.retain(|path| path.exists());
    outputs.targets.spare_plan(&plan, &read, shared.out.as_deref())?;

    let inputs = Inputs::copy(&mut plan)?;
    let guardian = shared.root.take_machine(guardian, &plan)?;
    let caught = signals::catch();
    let checkouts =
        super::revisions::build(&mut plan, &settings.commands.revisions, settings.commands.build.as_deref())?;
    programs::find_executables(&mut plan);
    let config = Config {
        format_version: FORMAT_VERSION,
        benchdrive_version: env!("CARGO_PKG_VERSION").into(),
        campaign_id: evidence::campaign_id(&plan),
        plan,
        ..Config::default()
    };
    let mut evidence = Evidence { config, ..Evidence::default() };
    if shared.out.is_some() || outputs.show_environment() {
        evidence.environment = Some(measure::environment(&evidence.config.plan)?);
    }
    let mut folder = match shared.out {
        Some(path) => Folder::named(path.clone(), Store::create(&path, &evidence)?),
        None => Folder::unnamed().map_err(cannot("create a temporary folder"))?,
    };
    let outcome = measure::measure(&mut evidence, &mut folder, guardian, &outputs);
    drop((checkouts, caught));
    let status = measure::conclude(evidence, folder, outcome, &outputs);
    drop(inputs);
    status
}

fn check_counters(plan: &mut Plan, where_available: bool) -> Result<(), Error> {
    let probe = |name: &str| Metric::named(name).map_or(Ok(()), launch::probe_counter);
    if where_available {
        plan.judging.metrics.retain(|metric| probe(&metric.name).is_ok());
    }
    if !plan.running.valgrind {
        plan.judging.metric_names().try_for_each(probe)?;
    }
    Ok(())
}
