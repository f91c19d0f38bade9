//! Benchmarks in, from any number of files; their [`Evidence`] out, or one launch's cases.

use super::benchmark::{Benchmark, samples};
use super::{Case, hyperfine, records};
use crate::record::{
    Axis, Condition, Config, Count, Ending, Environment, Evidence, FORMAT_VERSION, Facts, Judging, KernelRun,
    Launch, Order, Outcome, Plan, Session, ShownMetric, TIME, gather, short_hash,
};
use indexmap::IndexSet;
use itertools::Itertools;

const MAX_LAUNCHES: usize = 1_000_000;
const MAX_CONDITIONS: usize = 100_000;
const MAX_METRICS: usize = 100;

/// Each distinct benchmark's condition, with every appearance of it. Those that share a name get
/// the context and parameters that tell them apart added to it.
fn distinct(benchmarks: Vec<Benchmark>) -> Vec<(Condition, Vec<Benchmark>)> {
    let key = |benchmark: &Benchmark| (benchmark.condition.identity(), benchmark.context.clone());
    let groups = gather(benchmarks.into_iter().map(|benchmark| (key(&benchmark), benchmark)));
    let firsts = || groups.values().map(|group| &group[0]);
    let namesakes = firsts().counts_by(|first| first.condition.name.clone());
    let sharing = firsts().flat_map(|it| marks(it).map(|mark| (it.condition.name.clone(), mark))).counts();
    let named = |group: Vec<Benchmark>| {
        let mut condition = group[0].condition.clone();
        let name = &group[0].condition.name;
        let own = marks(&group[0])
            .filter(|mark| sharing[&(name.clone(), mark.clone())] < namesakes[name])
            .join(" ");
        if !own.is_empty() {
            condition.name += &format!(" ({own})");
        }
        (condition, group)
    };
    groups.into_values().map(named).collect()
}

fn marks(benchmark: &Benchmark) -> impl Iterator<Item = String> {
    let parameters = benchmark.condition.parameters.iter().map(|(key, value)| (key, value));
    let mark = |(key, value): (&String, &String)| {
        if key == "pkg" { value.clone() } else { format!("{key}={value}") }
    };
    benchmark.context.iter().chain(parameters).map(mark)
}

/// The benchmarks must have been checked.
pub fn evidence(benchmarks: Vec<Benchmark>) -> Result<Evidence, String> {
    require_a_result(&benchmarks)?;
    let tools = benchmarks.iter().map(|benchmark| benchmark.tool).unique().collect_vec();
    let mut plan = Plan {
        axis: match tools[..] {
            [hyperfine::TOOL] => Axis::All,
            [records::TOOL] => Axis::Parameter("method".into()),
            _ => Axis::None,
        },
        order: Order::Grouped { rounds: 1 },
        judging: Judging { metrics: shown_metrics(&benchmarks), ..Judging::default() },
        ..Plan::default()
    };
    let (mut launches, mut machines) = (Vec::new(), IndexSet::new());
    for (condition, (described, group)) in distinct(benchmarks).into_iter().enumerate() {
        plan.conditions.push(described);
        // A row is set aside whole, since its other launches would be a biased sample. Failures come first.
        let partly_usable = group.iter().any(|benchmark| why_set_aside(benchmark).is_some());
        let own = group.into_iter().flat_map(|benchmark| {
            let (session, _) = machines.insert_full(benchmark.machine);
            benchmark.launches.into_iter().map(move |launch| Launch { condition, session, ..launch })
        });
        let own = own.filter(|launch| !partly_usable || launch.outcome != Outcome::Ok);
        let own = own.sorted_by_key(|launch| matches!(launch.outcome, Outcome::SetAside(_)));
        launches.extend(own.zip(0..).map(|(launch, index)| Launch { index, ..launch }));
    }
    let metrics = launches.iter().flat_map(|it| &it.kernel).flat_map(|it| it.metrics.keys()).unique().count();
    if plan.conditions.len() > MAX_CONDITIONS || launches.len() > MAX_LAUNCHES || metrics > MAX_METRICS {
        return Err(format!(
            "one side may hold {MAX_CONDITIONS} benchmarks, {MAX_LAUNCHES} launches and {MAX_METRICS} \
             metrics; report on fewer"
        ));
    }
    let counts = launches.iter().counts_by(|launch| launch.condition).into_values();
    let (least, most) = counts.map(|count| count as u32).minmax().into_option().unwrap_or_default();
    plan.count = Count { least, most, ..Count::default() };
    let config = Config {
        format_version: FORMAT_VERSION,
        benchdrive_version: env!("CARGO_PKG_VERSION").into(),
        campaign_id: short_hash(plan.conditions.iter().map(Condition::identity).join("\n").as_bytes()),
        imported_from: Some(tools.join(", ")),
        plan,
        ..Config::default()
    };
    let sessions = machines.iter().map(session).collect_vec();
    let environment = machines.into_iter().next().filter(|facts| !facts.is_empty()).map(|machine| {
        Environment { machine_fingerprint: fingerprint(&machine), machine, ..Environment::default() }
    });
    Ok(Evidence { config, environment, sessions, launches })
}

/// Setting every benchmark aside would leave nothing to report, so that is an error.
fn require_a_result(benchmarks: &[Benchmark]) -> Result<(), String> {
    let reasons: Option<Vec<_>> = benchmarks.iter().map(why_set_aside).collect();
    let first = benchmarks.iter().zip(reasons.unwrap_or_default()).next();
    first.map_or(Ok(()), |(benchmark, reason)| Err(format!("{:?} {reason}", benchmark.condition.name)))
}

fn why_set_aside(benchmark: &Benchmark) -> Option<&str> {
    benchmark.launches.iter().find_map(|launch| match &launch.outcome {
        Outcome::SetAside(why) => Some(why.reason.as_str()),
        _ => None,
    })
}

/// Each benchmark is shown once. Where they lead with different metrics, as JMH's modes do, time
/// stands for all that have one.
fn shown_metrics(benchmarks: &[Benchmark]) -> Vec<ShownMetric> {
    let measured =
        benchmarks.iter().filter(|it| it.launches.iter().any(|launch| launch.outcome == Outcome::Ok));
    let agree = measured.clone().map(|benchmark| &benchmark.headline).all_equal();
    let is_timed = |benchmark: &Benchmark| benchmark.launches.iter().any(|it| !samples(it, TIME).is_empty());
    let names = measured.map(|it| if !agree && is_timed(it) { TIME } else { &it.headline });
    let names = names.unique().sorted_by_key(|name| *name != TIME).pad_using(1, |_| TIME);
    names.map(|name| ShownMetric { name: name.into(), unit: None }).collect()
}

fn session(machine: &Facts) -> Session {
    Session {
        machine_fingerprint: fingerprint(machine),
        ending: Some(Ending::Complete),
        ..Session::default()
    }
}

fn fingerprint(machine: &Facts) -> String {
    if machine.is_empty() {
        String::new()
    } else {
        short_hash(serde_json::json!(machine).to_string().as_bytes())
    }
}

/// Pools each benchmark's launches into one. Bad data fails its own case and no other.
pub fn cases(mut benchmarks: Vec<Benchmark>) -> Result<Vec<Case>, String> {
    for benchmark in &mut benchmarks {
        benchmark.headline = TIME.into();
        if let Err(reason) = benchmark.check() {
            benchmark.fail(reason);
        }
    }
    require_a_result(&benchmarks)?;
    let case =
        |(condition, group): (Condition, _)| (condition.name.replace(char::is_control, " "), pool(group));
    Ok(distinct(benchmarks).into_iter().map(case).collect())
}

fn pool(group: Vec<Benchmark>) -> Result<KernelRun, Outcome> {
    let mut pooled = KernelRun::default();
    let launches = group.into_iter().flat_map(|benchmark| benchmark.launches);
    for launch in launches.sorted_by_key(|launch| !launch.outcome.is_failure()) {
        if launch.outcome != Outcome::Ok {
            return Err(launch.outcome);
        }
        pooled.samples_seconds.extend(samples(&launch, TIME));
        let Some(kernel) = launch.kernel else { continue };
        pooled.warmup_seconds.extend(kernel.warmup_seconds);
        pooled.verified |= kernel.verified;
        pooled.digest = kernel.digest;
        pooled.work = kernel.work;
        for (name, series) in kernel.metrics {
            let held = pooled.metrics.entry(name);
            held.and_modify(|held| held.samples.extend(&series.samples)).or_insert(series);
        }
    }
    Ok(pooled)
}
