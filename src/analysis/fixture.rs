//! Constructed evidence, for tests that need no machine.

use crate::record::*;
use crate::stats::noise::{Noise, Shape};
use rand::seq::SliceRandom;

/// The launch that is about to be made up.
pub struct Turn<'a> {
    pub condition: usize,
    pub block: u32,
    /// The condition that ran last.
    pub previous: Option<usize>,
    pub noise: &'a mut Noise,
}

impl Turn<'_> {
    /// `level` with normal noise of relative `size`.
    pub fn about(&mut self, level: f64, size: f64) -> f64 {
        level * self.noise.factor(Shape::Normal, size)
    }
}

pub fn plan(names: &[&str]) -> Plan {
    let condition = |name: &&str| Condition {
        name: name.to_string(),
        command: name.to_string(),
        template: name.to_string(),
        ..Condition::default()
    };
    Plan { conditions: names.iter().map(condition).collect(), ..Plan::default() }
}

/// One command at every combination of values, compared along the first parameter.
pub fn grid(parameters: &[(&str, &[&str])]) -> Plan {
    use itertools::Itertools;
    let pairs = parameters
        .iter()
        .rev()
        .map(|(name, values)| values.iter().map(|it| (name.to_string(), it.to_string())).collect_vec());
    let condition = |mut parameters: Vec<(String, String)>| {
        parameters.reverse();
        let name = format!("ntt {}", parameters.iter().map(|(_, value)| value).join(" "));
        Condition { name, template: "ntt".into(), parameters, ..Condition::default() }
    };
    let conditions = pairs.multi_cartesian_product().map(condition).collect();
    Plan { conditions, axis: Axis::Parameter(parameters[0].0.into()), ..Plan::default() }
}

pub fn timed(seconds: f64) -> Launch {
    Launch { metrics: Figures(vec![(Metric::WallClock, seconds)]), exit_code: Some(0), ..Launch::default() }
}

pub fn with(mut launch: Launch, metric: Metric, value: f64) -> Launch {
    launch.metrics.0.push((metric, value));
    launch
}

pub fn sampled(samples_seconds: Vec<f64>, change: impl FnOnce(&mut KernelRun)) -> Launch {
    let mut run = KernelRun { samples_seconds, ..KernelRun::default() };
    change(&mut run);
    Launch { kernel: Some(Box::new(run)), ..timed(0.05) }
}

pub fn failure(reason: &str, stderr: &str) -> Box<Failure> {
    Box::new(Failure { reason: reason.into(), stderr: stderr.into() })
}

/// Each group's blocks in balanced random order: every member takes every place in turn.
pub fn run(plan: Plan, blocks: u32, seed: u64, mut launch: impl FnMut(&mut Turn) -> Launch) -> Evidence {
    let (mut noise, mut groups) = (Noise::new(seed), plan.groups());
    let mut launches: Vec<Launch> = Vec::new();
    for block in 0..blocks {
        for Group { members, .. } in &mut groups {
            if (block as usize).is_multiple_of(members.len()) {
                members.shuffle(&mut noise.0);
            }
            members.rotate_left(1);
            for &condition in &*members {
                let previous = launches.last().map(|launch| launch.condition);
                let made = launch(&mut Turn { condition, block, previous, noise: &mut noise });
                launches.push(Launch { condition, block, index: block, ..made });
            }
        }
    }
    let schedule = Some(Schedule { launches: blocks, ..Schedule::default() });
    Evidence {
        config: Config { plan, schedule, ..Config::default() },
        environment: None,
        sessions: vec![Session { ending: Some(Ending::Complete), ..Session::default() }],
        launches,
    }
}

/// Plain commands with these median times, and noise of relative `size`.
pub fn commands(times: &[(&str, f64)], blocks: u32, size: f64, seed: u64) -> Evidence {
    let names: Vec<&str> = times.iter().map(|(name, _)| *name).collect();
    run(plan(&names), blocks, seed, |turn| timed(turn.about(times[turn.condition].1, size)))
}

/// Two backends over four sizes, per butterfly. `montgomery` starts slower and ends faster.
pub fn sweep() -> Evidence {
    let plan = grid(&[("backend", &["plain", "montgomery"]), ("size", &["2^8", "2^12", "2^16", "2^20"])]);
    run(plan, 10, 1, |turn| {
        let step = turn.condition / 2;
        let amount = f64::from(4 * (step as u32 + 2) * (1 << (4 * step + 7)));
        let each = [[2.0, 2.1, 2.4, 3.1], [2.6, 2.3, 1.9, 2.2]][turn.condition % 2][step] * 1e-9;
        let samples = (0..9).map(|_| turn.about(each * amount, 0.01)).collect();
        sampled(samples, |run| {
            (run.work, run.lockstep) = (Some(Work { amount, unit: "butterfly".into() }), true)
        })
    })
}

/// `rayon` scales at 80% a doubling and is 10% slower when spread; `serial` does not scale.
pub fn workers() -> Evidence {
    let mut plan = grid(&[
        ("backend", &["serial", "rayon"]),
        ("workers", &["1", "4"]),
        ("placement", &["close", "spread"]),
    ]);
    plan.judging.single_thread_reference = Some("serial".into());
    run(plan, 10, 1, |turn| {
        timed(turn.about([1.0, 1.2, 1.0, 0.375, 1.0, 1.2, 1.0, 0.4125][turn.condition], 0.002))
    })
}

/// The same campaign with its odd blocks on a second machine, which is three times slower.
pub fn sharded(mut evidence: Evidence) -> Evidence {
    let on = |machine: &str| Session { machine_fingerprint: machine.into(), ..evidence.sessions[0].clone() };
    evidence.sessions = vec![on("4f1c09aa"), on("b27e5d10")];
    for launch in evidence.launches.iter_mut().filter(|launch| launch.block % 2 == 1) {
        launch.session = 1;
        launch.metrics.0[0].1 *= 3.0;
    }
    evidence.launches.sort_by_key(|launch| launch.session);
    evidence
}

/// A campaign of `ntt` at a commit.
pub fn at_commit(commit: &str, date: &str, seconds: f64) -> (String, Evidence) {
    let git = Some(Git { commit: commit.into(), date: date.into(), dirty: false });
    let environment = Some(Environment { git, ..Environment::default() });
    (
        format!("runs/{commit}"),
        Evidence { environment, ..commands(&[("ntt", seconds)], 10, 0.01, seconds.to_bits()) },
    )
}
