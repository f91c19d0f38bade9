//! Rows in, from any number of files; one side's [`Evidence`] out, or one launch's cases.

use super::Case;
use super::row::{Row, Run, Tool};
use crate::record::{
    Axis, Condition, Config, Count, Ending, Environment, Evidence, FORMAT_VERSION, Facts, Failure, Judging,
    KernelRun, Launch, Order, Outcome, Plan, Session, ShownMetric, TIME, short_hash,
};
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

pub const MAX_LAUNCHES: usize = 1_000_000;
pub const MAX_CONDITIONS: usize = 100_000;
pub const MAX_METRICS: usize = 100;

/// The distinct benchmarks met so far, in order.
#[derive(Default)]
struct Roll {
    positions: HashMap<(String, String), usize>,
    entries: Vec<(Condition, String)>,
}

impl Roll {
    fn position(&mut self, row: &Row) -> usize {
        *self.positions.entry((row.condition.identity(), row.scope.clone())).or_insert_with(|| {
            self.entries.push((row.condition.clone(), row.scope.clone()));
            self.entries.len() - 1
        })
    }

    /// Benchmarks that share a name are told apart by their scope and parameters.
    fn into_conditions(self) -> Vec<Condition> {
        let uses = self.entries.iter().map(|(condition, _)| condition.name.clone()).counts();
        let mut taken: HashSet<String> = uses.keys().cloned().collect();
        let rename = |(mut condition, scope): (Condition, String)| {
            if uses[&condition.name] > 1 {
                let words: HashSet<_> = condition.name.split(' ').collect();
                let parameters = condition.parameters.iter().map(|(name, value)| format!("{name}={value}"));
                let marks = [scope].into_iter().chain(parameters);
                let marks = marks.filter(|mark| !mark.is_empty() && !words.contains(mark.as_str())).join(" ");
                if !marks.is_empty() {
                    condition.name += &format!(" ({marks})");
                    while !taken.insert(condition.name.clone()) {
                        condition.name.push('\'');
                    }
                }
            }
            condition
        };
        self.entries.into_iter().map(rename).collect()
    }
}

#[derive(Default)]
pub struct Side {
    roll: Roll,
    launches: Vec<Launch>,
    counts: HashMap<usize, u32>,
    /// The session of each distinct machine.
    machines: HashMap<Facts, usize>,
    tools: Vec<Tool>,
    headlines: Vec<String>,
    /// The unit of every other metric.
    units: HashMap<String, String>,
}

impl Side {
    pub fn add(&mut self, rows: Vec<Row>) -> Result<(), String> {
        for row in rows {
            let name = &row.condition.name;
            if name.contains(char::REPLACEMENT_CHARACTER) {
                return Err(format!("the name {name:?} is not valid UTF-8; save the file as UTF-8"));
            }
            if row.runs.is_empty() {
                return Err(format!("{name:?} has no measured values"));
            }
            let condition = self.roll.position(&row);
            if condition >= MAX_CONDITIONS || self.launches.len() + row.runs.len() > MAX_LAUNCHES {
                return Err(format!(
                    "one side may hold {MAX_CONDITIONS} benchmarks and {MAX_LAUNCHES} launches; report on fewer"
                ));
            }
            let next_session = self.machines.len();
            let session = *self.machines.entry(row.machine).or_insert(next_session);
            for (number, mut run) in row.runs.into_iter().enumerate() {
                run.check(&row.headline).and_then(|()| self.note_metrics(&run)).map_err(|cause| {
                    let place =
                        run.line.map_or(format!("launch {}", number + 1), |line| format!("line {line}"));
                    format!("{name:?}, {place}: {cause}")
                })?;
                self.push(condition, session, run);
            }
            if !self.tools.contains(&row.tool) {
                self.tools.push(row.tool);
            }
            if !self.headlines.contains(&row.headline) {
                self.headlines.push(row.headline);
            }
        }
        Ok(())
    }

    fn note_metrics(&mut self, run: &Run) -> Result<(), String> {
        let Some(kernel) = &run.kernel else { return Ok(()) };
        for (name, series) in &kernel.metrics {
            let unit = self.units.entry(name.clone()).or_insert_with(|| series.unit.clone());
            if *unit != series.unit {
                return Err(format!("{name:?} is in {:?} here and in {unit:?} earlier", series.unit));
            }
        }
        if self.units.len() > MAX_METRICS {
            return Err(format!("one side may hold {MAX_METRICS} metrics; report on fewer benchmarks"));
        }
        Ok(())
    }

    fn push(&mut self, condition: usize, session: usize, run: Run) {
        let count = self.counts.entry(condition).or_default();
        let failed = |reason| Outcome::Failed(Box::new(Failure { reason, stderr: String::new() }));
        self.launches.push(Launch {
            condition,
            index: *count,
            session,
            outcome: run.failure.map_or(Outcome::Ok, failed),
            exit_code: run.exit_code,
            metrics: run.figures,
            kernel: run.kernel,
            ..Launch::default()
        });
        *count += 1;
    }

    pub fn into_evidence(mut self) -> Evidence {
        // Where the rows disagree, time leads: it is the one that all of them are likeliest to have.
        self.headlines.sort_by_key(|name| name != TIME);
        let metrics = self.headlines.into_iter().map(|name| ShownMetric { name, unit: None }).collect();
        let (least, most) = self.counts.into_values().minmax().into_option().unwrap_or_default();
        let plan = Plan {
            conditions: self.roll.into_conditions(),
            axis: match self.tools[..] {
                [Tool::Hyperfine] => Axis::All,
                [Tool::Records] => Axis::Parameter("method".into()),
                _ => Axis::None,
            },
            order: Order::Grouped { rounds: 1 },
            count: Count { least, most, ..Count::default() },
            judging: Judging { metrics, ..Judging::default() },
            ..Plan::default()
        };
        let machines = self.machines.into_iter().sorted_by_key(|(_, session)| *session);
        let machines: Vec<_> = machines.map(|(facts, _)| environment(facts)).collect();
        let session = |machine: &Option<Environment>| Session {
            machine_fingerprint: machine
                .as_ref()
                .map(|it| it.machine_fingerprint.clone())
                .unwrap_or_default(),
            ending: Some(Ending::Complete),
            ..Session::default()
        };
        Evidence {
            config: Config {
                merged: false,
                format_version: FORMAT_VERSION,
                benchdrive_version: env!("CARGO_PKG_VERSION").into(),
                campaign_id: short_hash(
                    plan.conditions.iter().map(Condition::identity).join("\n").as_bytes(),
                ),
                imported_from: Some(self.tools.iter().join(", ")),
                plan,
                schedule: None,
            },
            sessions: machines.iter().map(session).collect(),
            environment: machines.into_iter().next().flatten(),
            launches: self.launches,
        }
    }
}

fn environment(machine: Facts) -> Option<Environment> {
    let machine_fingerprint = short_hash(serde_json::json!(machine).to_string().as_bytes());
    (!machine.is_empty()).then(|| Environment { machine, machine_fingerprint, ..Environment::default() })
}

/// Pools each benchmark's runs into one launch. Bad data fails its own case and no other.
pub fn cases(rows: Vec<Row>) -> Vec<Case> {
    let mut roll = Roll::default();
    let mut results: Vec<Result<KernelRun, String>> = Vec::new();
    for row in rows {
        let position = roll.position(&row);
        results.resize_with(roll.entries.len(), || Ok(KernelRun::default()));
        if let Ok(pooled) = &mut results[position]
            && let Err(reason) = pool(pooled, row.runs)
        {
            results[position] = Err(reason);
        }
    }
    let name = |condition: Condition| condition.name.replace(char::is_control, " ");
    roll.into_conditions().into_iter().map(name).zip(results).collect()
}

fn pool(pooled: &mut KernelRun, runs: Vec<Run>) -> Result<(), String> {
    if runs.is_empty() {
        return Err("printed no measured values".into());
    }
    for mut run in runs {
        run.check(TIME).map_err(|cause| format!("printed an unusable {cause}"))?;
        if let Some(reason) = run.failure {
            return Err(reason);
        }
        pooled.samples_seconds.extend(run.samples(TIME));
        let Some(kernel) = run.kernel else { continue };
        pooled.warmup_seconds.extend(kernel.warmup_seconds);
        pooled.verified |= kernel.verified;
        pooled.digest = kernel.digest;
        pooled.work = kernel.work;
        for (name, series) in kernel.metrics {
            pooled
                .metrics
                .entry(name)
                .and_modify(|held| held.samples.extend(&series.samples))
                .or_insert(series);
        }
    }
    Ok(())
}
