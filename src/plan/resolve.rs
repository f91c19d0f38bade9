//! Layers of settings and the user's commands to a plan, with every default filled in.

use super::command::Grid;
use super::document::read_digests;
use super::grid::{self, Parameter};
use super::judging::judge;
use super::layer::{Layer, combine};
use super::settings::{Counting, Kernels, MOST_LAUNCHES, OrderName, Settings};
use super::source::Source;
use super::{Error, ReadFile, preset, secrets, values};
use crate::record::{
    Axis, Checks, Condition, Control, Count, Metric, Order, OsText, Plan, Role, Running, Sampling,
    ShownMetric,
};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};

/// Past this, more launches narrow an interval by less than anyone can use.
const MOST_BY_DEFAULT: u32 = 10_000;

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
    let places_workers = machine.placement.is_some()
        || request.suite.is_some()
        || parameters.iter().any(|it| Role::of(&it.name) == Role::PLACEMENT);
    parameters.iter_mut().for_each(|it| it.implied |= places_workers && Role::of(&it.name) == Role::WORKERS);
    let grid = Grid { sources: &request.commands, parameters: &parameters, flags: commands };
    let mut conditions = grid.conditions(kernels.case.len().max(1))?;
    if places_workers {
        conditions.iter_mut().try_for_each(place_workers)?;
    }
    let first_point = &conditions[usize::from(commands.reference.is_some())..][..request.commands.len()];
    let grouped_by = shared_parameters(first_point, &parameters, settings.judging.baseline.as_ref());
    let gated = !settings.judging.fail_above.is_empty();
    let rounds = in_rounds(counting).filter(|_| gated && has_setup_or_cleanup(&conditions));
    let each_round = rounds.as_ref().unwrap_or(counting);
    let order = order(each_round, &conditions)?;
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
        count: count(each_round, order, kernels.valgrind, !settings.judging.fail_above.is_empty())?,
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
    plan.judging.margin = counting.budget.map_or(plan.judging.margin, |budget| budget.blocks_and_margin().1);
    if kernels.valgrind {
        plan.judging.metrics = vec![ShownMetric { name: Metric::Instructions.name().into(), unit: None }];
    }
    judge(&mut plan, &settings.judging)?;
    if kernels.valgrind && plan.judging.metric_names().any(|name| name != Metric::Instructions.name()) {
        return Err(Error(
            "--valgrind measures only instructions; other metrics need a run of their own".into(),
        ));
    }
    plan.credentials = secrets::of_plan(&plan, commands.build.as_deref());
    plan.conceal_names();
    Ok((plan, settings))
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
        condition.workers =
            Some(condition.worker_count().ok_or_else(|| refuse(Role::WORKERS, value, "expected 1 or more".into()))?);
    }
    if let Some(value) = condition.value_for(Role::PLACEMENT).filter(|_| condition.workers.is_some()) {
        condition.placement =
            Some(values::placement(value).map_err(|problem| refuse(Role::PLACEMENT, value, problem))?);
    }
    Ok(())
}

fn has_setup_or_cleanup(conditions: &[Condition]) -> bool {
    conditions.iter().any(|it| it.hooks.setup.is_some() || it.hooks.cleanup.is_some())
}

/// A gate needs pairs, so where it cannot interleave launches it shares them out over rounds,
/// unless the user chose an order. The rounds divide a stated count, which therefore stays exact.
fn in_rounds(counting: &Counting) -> Option<Counting> {
    /// These give an interval to each of a hundred comparisons.
    const ROUNDS: u32 = 12;
    if counting.order.is_some() || counting.rounds.is_some() {
        return None;
    }
    let most = counting.processes.or(counting.max_runs);
    let rounds =
        most.map_or(ROUNDS, |most| (ROUNDS..most).find(|&it| most.is_multiple_of(it)).unwrap_or(most));
    let [processes, min_runs, max_runs] =
        [counting.processes, counting.min_runs, counting.max_runs].map(|count| Some(count?.div_ceil(rounds)));
    Some(Counting { rounds: Some(rounds), processes, min_runs, max_runs, ..*counting })
}

/// Interleaving would run every setup first, and then measure whatever the last one left.
fn order(counting: &Counting, conditions: &[Condition]) -> Result<Order, Error> {
    let order = match (counting.order, counting.rounds) {
        (Some(OrderName::Interleaved), Some(_)) => {
            return Err(Error("--rounds repeats grouped order, so it cannot be interleaved".into()));
        }
        (_, Some(rounds)) => Order::Grouped { rounds },
        (Some(OrderName::Grouped), None) => Order::Grouped { rounds: 1 },
        (None, None) if has_setup_or_cleanup(conditions) => Order::Grouped { rounds: 1 },
        _ => Order::Interleaved,
    };
    if order == (Order::Grouped { rounds: 1 }) && counting.shard.is_some() {
        return Err(Error("--shard takes whole blocks, and one grouped round has none; add --rounds".into()));
    }
    let mut placements = conditions.iter().filter_map(|condition| condition.placement);
    if order == (Order::Grouped { rounds: 1 }) && !placements.all_equal() {
        return Err(Error(
            "placements are compared only in turns; add --order interleaved, or --rounds".into(),
        ));
    }
    if order != Order::Interleaved && counting.precision.is_some() && conditions.len() > 1 {
        return Err(Error(
            "--precision needs --order interleaved: more grouped launches do not narrow a change".into(),
        ));
    }
    Ok(order)
}

fn count(counting: &Counting, order: Order, exact_counts: bool, is_gated: bool) -> Result<Count, Error> {
    let Counting { processes, min_runs, max_runs, time_budget, precision, budget, shard, .. } = *counting;
    let open = min_runs.is_some() || max_runs.is_some() || time_budget.is_some() || precision.is_some();
    if let Some(launches) = processes {
        if open {
            return Err(Error(
                "-k fixes the count, so it excludes --min-runs, --max-runs, --time-budget and --precision"
                    .into(),
            ));
        }
        return Ok(Count::exactly(launches));
    }
    if shard.is_some() && (time_budget.is_some() || precision.is_some()) {
        return Err(Error(
            "shards must agree on their count: use -k or --budget, not a time or a precision".into(),
        ));
    }
    let rounds = match order {
        Order::Interleaved => 1,
        Order::Grouped { rounds } => rounds,
    };
    let usual = budget.map_or(10, |budget| budget.blocks_and_margin().0).div_ceil(rounds).max(3);
    let least = min_runs.unwrap_or(usual.min(max_runs.unwrap_or(usual)));
    let asked_for_more = time_budget.is_some() || precision.is_some();
    let most = max_runs.unwrap_or(if asked_for_more { MOST_LAUNCHES } else { MOST_BY_DEFAULT.max(least) });
    if least > most {
        return Err(Error(format!("--min-runs {least} is more than --max-runs {most}")));
    }
    let fixed = budget.is_some() || shard.is_some() || exact_counts;
    let seconds =
        time_budget.or(precision.map(|_| 30.0)).or((!fixed).then_some(if is_gated { 15.0 } else { 3.0 }));
    let until_answered = seconds.is_some() && (time_budget.is_none() || is_gated || precision.is_some());
    Ok(Count {
        least,
        most,
        seconds: seconds.map(|seconds| seconds / f64::from(rounds)),
        precision,
        until_answered,
    })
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
