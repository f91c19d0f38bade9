//! Layers of settings and the user's commands to a plan, with every default filled in.

use super::command::Grid;
use super::count::order_and_count;
use super::document::read_digests;
use super::grid::{self, Parameter};
use super::judging::judge_new;
use super::layer::{Layer, combine};
use super::settings::{Kernels, Settings};
use super::source::Source;
use super::{Error, ReadFile, preset, secrets, values};
use crate::record::{Axis, Checks, Condition, Control, OsText, Plan, Role, Running, Sampling};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

/// What the user asked for.
#[derive(Default)]
pub struct Request {
    /// From the top down: the flags, then the suite's settings.
    pub layers: Vec<Layer>,
    pub commands: Vec<Source>,
    pub matrix: Vec<Parameter>,
    pub digests: Option<BTreeMap<String, String>>,
    pub suite: Option<OsText>,
}

/// The plan, and the settings that it came from. `fresh_seed` is used where none is set.
pub fn resolve(request: Request, fresh_seed: u64, read: ReadFile) -> Result<(Plan, Settings), Error> {
    let mut layers = request.layers;
    let named_preset = layers.iter().find_map(|layer| layer.preset.clone());
    let preset = named_preset.clone().unwrap_or_else(|| "default".into());
    layers.extend(preset::layers(&preset, read)?);
    let mut settings = combine(&layers)?;
    settings.machine.preset = named_preset.clone();
    let Settings { counting, commands, machine, kernels, .. } = &settings;
    if commands.revisions.is_empty() && commands.build.is_some() {
        return Err(Error(
            "--build builds each of --revisions, which is not given; --setup runs a command first".into(),
        ));
    }

    let mut parameters = grid::parameters(request.matrix, commands)?;
    let conditions = conditions(&request.commands, &mut parameters, &settings, request.suite.is_some())?;
    let first_point = &conditions[usize::from(commands.reference.is_some())..][..request.commands.len()];
    let grouped_by = shared_parameters(first_point, &parameters, settings.judging.baseline.as_ref());
    let (order, count) = order_and_count(&settings, &conditions)?;
    let file_digests = kernels.digests.as_deref().map(|path| read_digests(path, &read(path)?)).transpose()?;
    let mut plan = Plan {
        axis: match commands.reference {
            Some(_) => Axis::All,
            None => grid::likely_axis(&parameters, request.commands.len()),
        },
        conditions,
        grouped_by,
        order,
        // Shards that are started apart must agree on it.
        seed: counting.seed.unwrap_or(if counting.shard.is_some() { 0 } else { fresh_seed }),
        warmups: counting.warmup.unwrap_or((counting.processes != Some(1)).into()),
        count,
        preset: preset.file_name().unwrap_or_default().display().to_string(),
        controls: controls(&layers, &settings)?,
        required: machine.require.iter().copied().collect(),
        placement: machine.placement.unwrap_or_default(),
        cpus: machine.cpus.clone(),
        pin_unseen: named_preset.is_some_and(|name| name.as_os_str() != "default"),
        running: running(&settings)?,
        sampling: sampling(kernels),
        checks: Checks {
            output: kernels.check_output,
            validate_only: kernels.validate_only,
            unlike_results: kernels.unlike_results,
            digests: file_digests.or(request.digests),
        },
        sources: commands.sources.iter().map(Into::into).collect(),
        suite: request.suite,
        shard: counting.shard,
        ..Plan::default()
    };
    let programs: BTreeSet<_> = plan.conditions.iter().map(|it| it.argv[0].as_bytes()).collect();
    plan.rival_numbers = kernels.check_output
        || programs.len() > request.commands.len()
        || matches!(&plan.axis, Axis::Parameter(name) if Role::of(name) == Role::Rival);
    if !kernels.case.is_empty() {
        (0..plan.conditions.len()).for_each(|index| plan.split_into_cases(index, &kernels.case));
    }
    judge_new(&mut plan, &settings)?;
    plan.credentials = secrets::of_plan(&plan, commands.build.as_deref());
    plan.conceal_names();
    Ok((plan, settings))
}

/// Workers are pinned in a suite, and wherever a placement is named.
fn conditions(
    sources: &[Source],
    parameters: &mut [Parameter],
    settings: &Settings,
    is_suite: bool,
) -> Result<Vec<Condition>, Error> {
    let has_placement = parameters.iter().any(|it| Role::of(&it.name) == Role::PLACEMENT);
    let places_workers = is_suite || has_placement || settings.machine.placement.is_some();
    parameters.iter_mut().for_each(|it| it.implied |= places_workers && Role::of(&it.name) == Role::WORKERS);
    let grid = Grid { sources, parameters, flags: &settings.commands };
    let mut conditions = grid.conditions(settings.kernels.case.len().max(1))?;
    conditions.iter_mut().filter(|_| places_workers).try_for_each(place_workers)?;
    Ok(conditions)
}

/// Where commands have different parameters, those that the baseline shares with another command.
fn shared_parameters(
    commands: &[Condition],
    parameters: &[Parameter],
    baseline: Option<&String>,
) -> Option<Vec<(String, String)>> {
    let baseline = commands
        .iter()
        .find_or_first(|it| baseline.is_some_and(|name| [&it.template, &it.name].contains(&name)))?;
    let is_shared =
        |(name, _): &&(String, String)| commands.iter().filter_map(|it| it.parameter(name)).count() > 1;
    let differ = commands.iter().any(|it| it.parameters.len() < parameters.len());
    differ.then(|| baseline.parameters.iter().filter(is_shared).cloned().collect())
}

/// Each layer adds to and takes from the one below it.
fn controls(layers: &[Layer], settings: &Settings) -> Result<BTreeSet<Control>, Error> {
    let mut controls = BTreeSet::new();
    for layer in layers.iter().rev() {
        controls.extend(layer.controls());
        controls.retain(|control| !layer.disable.contains(control));
    }
    controls.retain(|control| !(settings.machine.process_only && control.is_machine_wide()));
    match settings.machine.require.iter().find(|control| !controls.contains(control)) {
        Some(control) => {
            Err(Error(format!("{control} is required, but --disable or --process-only switches it off")))
        }
        None => Ok(controls),
    }
}

fn place_workers(condition: &mut Condition) -> Result<(), Error> {
    let refuse = |role: Role, value: &str, problem: String| {
        Error(format!("the parameter {} is {value:?}: {problem}", role.names().join("")))
    };
    if let Some(value) = condition.value_for(Role::WORKERS) {
        condition.workers = Some(
            condition
                .worker_count()
                .ok_or_else(|| refuse(Role::WORKERS, value, "expected 1 or more".into()))?,
        );
    }
    if let Some(value) = condition.value_for(Role::PLACEMENT).filter(|_| condition.workers.is_some()) {
        condition.placement =
            Some(values::placement(value).map_err(|problem| refuse(Role::PLACEMENT, value, problem))?);
    }
    Ok(())
}

fn running(settings: &Settings) -> Result<Running, Error> {
    let Settings { commands, machine, kernels, .. } = settings;
    Ok(Running {
        timeout_seconds: commands.timeout,
        keep_going: commands.keep_going,
        ignored_codes: commands.ignore_failure.clone().map(|codes| codes.0).unwrap_or_default(),
        shell: commands.shell()?.0,
        pause_seconds: machine.pause.unwrap_or_default(),
        valgrind: kernels.valgrind,
        samples_from_output: kernels.samples_from_output,
        ..Running::default()
    })
}

/// Most noise lies between launches, so each is kept short and there are more of them.
fn sampling(kernels: &Kernels) -> Sampling {
    let (samples, sample_seconds) = (kernels.samples.unwrap_or(12), kernels.sample_time.unwrap_or(5e-4));
    Sampling {
        samples,
        sample_seconds: sample_seconds.min(kernels.sample_ceiling.unwrap_or(sample_seconds)),
        launch_seconds: kernels
            .sample_ceiling
            .unwrap_or((10.0 * f64::from(samples) * sample_seconds).max(0.3)),
        lockstep: !kernels.no_lockstep,
    }
}
