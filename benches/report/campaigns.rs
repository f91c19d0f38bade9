//! Evidence folders of any size, with seeded figures and no process launched.

use benchdrive::evidence::{self, Store};
use benchdrive::record::{
    Axis, Condition, Config, Count, Ending, Evidence, FORMAT_VERSION, Figures, KernelRun, Launch, Metric,
    Plan, Schedule, Session, Shard, Work,
};
use benchdrive::{analysis, render};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::path::Path;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    /// Four backends of a kernel, over a sweep of sizes.
    Matrix,
    /// Kernels that are all compared with the first.
    List,
    /// Two plain commands. The count is of blocks.
    Pair,
}

/// What every launch records.
const METRICS: [Metric; 9] = [
    Metric::WallClock,
    Metric::CpuTime,
    Metric::UserTime,
    Metric::SystemTime,
    Metric::PeakResident,
    Metric::MinorFaults,
    Metric::MajorFaults,
    Metric::VoluntarySwitches,
    Metric::InvoluntarySwitches,
];

/// Writes one campaign as `whole`, and again as the shards `first` and `second`.
pub fn write(folder: &Path, shape: Shape, count: usize) {
    let mut whole = campaign(shape, count);
    let save = |name: &str, evidence: &Evidence| {
        let _ = std::fs::remove_dir_all(folder.join(name));
        let (config, sessions) = (evidence.config.clone(), evidence.sessions.clone());
        let mut store =
            Store::create(&folder.join(name), &Evidence { config, sessions, ..Evidence::default() }).unwrap();
        let shard = evidence.config.plan.shard.unwrap_or(Shard { index: 1, of: 1 });
        let blocks = evidence.launches.chunk_by(|a, b| a.block == b.block);
        blocks
            .skip(shard.index as usize - 1)
            .step_by(shard.of as usize)
            .for_each(|it| store.append(it).unwrap());
    };
    save("whole", &whole);
    let report = analysis::analyze(&whole).unwrap();
    evidence::seal(&folder.join("whole"), &|emit| render::derived(&whole, &report, emit)).unwrap();
    for (index, name) in [(1, "first"), (2, "second")] {
        whole.config.plan.shard = Some(Shard { index, of: 2 });
        save(name, &whole);
    }
}

fn campaign(shape: Shape, count: usize) -> Evidence {
    let (conditions, blocks) = if shape == Shape::Pair { (2, count as u32) } else { (count, 10) };
    let plan = Plan {
        conditions: (0..conditions).map(|index| condition(shape, index)).collect(),
        axis: if shape == Shape::Matrix { Axis::Parameter("backend".into()) } else { Axis::All },
        count: Count { least: blocks, most: blocks, ..Count::default() },
        ..Plan::default()
    };
    let (mut random, mut groups) = (ChaCha8Rng::seed_from_u64(1), plan.groups());
    let mut launches = Vec::new();
    for block in 0..blocks {
        for group in &mut groups {
            group.members.shuffle(&mut random);
            launches.extend(group.members.iter().map(|&member| launch(shape, member, block, &mut random)));
        }
    }
    let schedule = Some(Schedule { launches: blocks, ..Schedule::default() });
    Evidence {
        config: Config { format_version: FORMAT_VERSION, plan, schedule, ..Config::default() },
        environment: None,
        sessions: vec![Session { ending: Some(Ending::Complete), ..Session::default() }],
        launches,
    }
}

fn condition(shape: Shape, index: usize) -> Condition {
    let (backend, size) = (format!("b{}", index % 4), (1 + index / 4).to_string());
    let name = format!("./kernel {backend} {size}");
    let (template, parameters) = match shape {
        Shape::Matrix => {
            ("./kernel {backend} {size}".into(), vec![("backend".into(), backend), ("size".into(), size)])
        }
        Shape::List | Shape::Pair => (name.clone(), Vec::new()),
    };
    Condition { command: name.clone(), name, template, parameters, ..Condition::default() }
}

fn launch(shape: Shape, condition: usize, block: u32, random: &mut ChaCha8Rng) -> Launch {
    let size = (1 + condition / 4) as f64;
    let level = 1e-4 * size * (1.0 + 0.05 * (condition % 4) as f64) * random.random_range(1.0..1.02);
    let mut near = |level: f64| level * random.random_range(1.0..1.05);
    let kernel = (shape != Shape::Pair).then(|| KernelRun {
        samples_seconds: (0..100).map(|_| near(level)).collect(),
        verified: true,
        work: Some(Work { amount: size, unit: "row".into() }),
        ..KernelRun::default()
    });
    let figure =
        |metric: Metric| (metric, if metric.unit() == "s" { near(level) } else { near(1e4).round() });
    Launch {
        condition,
        block,
        index: block,
        exit_code: Some(0),
        metrics: Figures(METRICS.map(figure).into()),
        kernel: kernel.map(Box::new),
        ..Launch::default()
    }
}
