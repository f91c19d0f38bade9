//! What runs together, in which order, and what is left: pure functions of the plan and the launches.

use super::tally::{Tally, recount};
use crate::record::{Condition, Config, Ending, Evidence, Order, Outcome, Phase, Plan};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use std::collections::HashMap;

/// What a stream of random numbers is for. No two share one.
#[derive(Clone, Copy)]
pub enum Draw {
    Units,
    Members { unit: usize },
    Turns { block: u32 },
    Padding,
}

fn generator(seed: u64, draw: Draw, step: u32) -> ChaCha8Rng {
    let (kind, detail) = match draw {
        Draw::Units => (0, 0),
        Draw::Members { unit } => (1, unit as u64),
        Draw::Turns { block } => (2, block.into()),
        Draw::Padding => (3, 0),
    };
    let words = [seed, kind, detail, step.into()].map(u64::to_le_bytes);
    ChaCha8Rng::from_seed(words.as_flattened().try_into().expect("32 bytes"))
}

/// The order of `count` things at one step. Each run of `count` steps is a Latin square with its
/// rows and labels shuffled, so each thing takes each position once in it. Rows have Williams's
/// pattern, which also evens out what follows what.
pub fn balanced_order(seed: u64, draw: Draw, count: usize, step: u32) -> Vec<usize> {
    if count < 2 {
        return (0..count).collect();
    }
    let mut random = generator(seed, draw, step / count as u32);
    let mut shuffled = || {
        let mut all: Vec<usize> = (0..count).collect();
        all.shuffle(&mut random);
        all
    };
    let (labels, row) = (shuffled(), shuffled()[step as usize % count]);
    let zigzag = |at: usize| if at % 2 == 1 { at.div_ceil(2) } else { count - at / 2 };
    (0..count).map(|at| labels[(zigzag(at) + row) % count]).collect()
}

/// The length of the environment's padding, which moves the stack where ASLR no longer does.
pub fn padding(seed: u64, block: u32) -> usize {
    generator(seed, Draw::Padding, block).next_u32() as usize % 4096
}

/// The conditions that are launched together in a block: each group, joined with those that differ
/// from it only in placement. Where one process prints all its cases, its first stands for them.
pub fn units(plan: &Plan) -> Vec<Vec<usize>> {
    if plan.running.samples_from_output {
        return vec![families(plan).iter().map(|family| family[0]).collect()];
    }
    let groups = if plan.conditions.iter().any(|condition| condition.placement.is_some()) {
        let mut unplaced = plan.clone();
        for condition in &mut unplaced.conditions {
            condition.parameters.retain(|(name, _)| name != "placement");
            condition.name =
                format!("{} {:?} {:?}", condition.template, condition.parameters, condition.case);
        }
        unplaced.groups()
    } else {
        plan.groups()
    };
    groups.into_iter().map(|group| group.members).collect()
}

/// The conditions that are cases of one command, in the plan's order.
pub fn families(plan: &Plan) -> Vec<Vec<usize>> {
    let key = |condition: &Condition| (condition.template.clone(), condition.parameters.clone());
    let by_command: HashMap<_, _> =
        (0..plan.conditions.len()).into_group_map_by(|&at| key(&plan.conditions[at]));
    by_command.into_values().sorted().collect()
}

/// Of the blocks or rounds below `end`, this shard's.
pub fn own_blocks(plan: &Plan, end: u32) -> impl Iterator<Item = u32> + use<> {
    let (first, step) = plan.shard.map_or((0, 1), |shard| (shard.index - 1, shard.of as usize));
    (first..end).step_by(step)
}

/// A condition's measured launches in each block or round. `None` until that is settled.
pub fn quota(config: &Config, condition: usize) -> Option<u32> {
    match config.plan.order {
        Order::Interleaved => Some(1),
        Order::Grouped { .. } => config.schedule.as_ref()?.own_launches.get(&condition).copied(),
    }
}

/// How many blocks or rounds the campaign has. 0 until that is settled.
pub fn blocks(config: &Config) -> u32 {
    match config.plan.order {
        Order::Interleaved => config.schedule.as_ref().map_or(0, |schedule| schedule.launches),
        Order::Grouped { rounds } => rounds,
    }
}

pub fn is_due(config: &Config, tallies: &[Tally], condition: usize, block: u32) -> bool {
    tallies[condition].is_due(block, quota(config, condition).unwrap_or(u32::MAX))
}

/// Whether a resume would have nothing to launch.
pub fn is_finished(evidence: &Evidence) -> bool {
    let (config, tallies) = (&evidence.config, recount(evidence));
    let completed = evidence.sessions.last().is_some_and(|session| session.ending == Some(Ending::Complete));
    if config.plan.checks.validate_only || config.plan.count.precision.is_some() {
        return completed;
    }
    match own_blocks(&config.plan, blocks(config)).last() {
        Some(last) => !(0..tallies.len()).any(|condition| is_due(config, &tallies, condition, last)),
        None => completed,
    }
}

/// How many launches a resume keeps: all but a last block that is incomplete, or whose failure
/// stopped the campaign.
pub fn intact_launches(evidence: &Evidence) -> usize {
    let (config, plan) = (&evidence.config, &evidence.config.plan);
    let stopper =
        evidence.launches.iter().position(|launch| launch.outcome != Outcome::Ok && !plan.running.keep_going);
    let launches = &evidence.launches[..stopper.unwrap_or(evidence.launches.len())];
    let Some(last) =
        launches.last().filter(|last| last.phase == Phase::Measured || plan.order != Order::Interleaved)
    else {
        return launches.len();
    };
    let together = match plan.order {
        // One round pairs nothing, so it can go on from any launch.
        Order::Grouped { rounds: 1 } => return launches.len(),
        Order::Interleaved if !plan.running.samples_from_output => {
            units(plan).into_iter().find(|unit| unit.contains(&last.condition)).expect("each is in a unit")
        }
        _ => (0..plan.conditions.len()).collect(),
    };
    let mut tallies = vec![Tally::default(); plan.conditions.len()];
    launches.iter().for_each(|launch| tallies[launch.condition].count(launch, false));
    if !together.iter().any(|&condition| is_due(config, &tallies, condition, last.block)) {
        return launches.len();
    }
    let together: std::collections::HashSet<_> = together.into_iter().collect();
    let in_block = |launch: &crate::record::Launch| {
        launch.phase == Phase::Measured && launch.block == last.block && together.contains(&launch.condition)
    };
    launches.iter().position(in_block).unwrap_or(launches.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_takes_each_position_once_in_a_square() {
        for count in 1..8 {
            for square in 0..3 {
                let steps = (0..count).map(|row| (square * count + row) as u32);
                let rows: Vec<_> = steps.map(|step| balanced_order(7, Draw::Units, count, step)).collect();
                let all: Vec<_> = (0..count).collect();
                for at in 0..count {
                    assert_eq!(rows[at].iter().copied().sorted().collect_vec(), all);
                    assert_eq!(rows.iter().map(|row| row[at]).sorted().collect_vec(), all);
                }
            }
        }
    }

    #[test]
    fn each_follows_each_other_once_in_an_even_square() {
        let rows = (0..6).map(|step| balanced_order(3, Draw::Units, 6, step));
        let pairs: Vec<_> = rows.flat_map(|row| row.into_iter().tuple_windows::<(_, _)>()).collect();
        assert_eq!(pairs.iter().unique().count(), 30);
    }

    #[test]
    fn the_order_follows_the_seed_and_has_no_fixed_rhythm() {
        let firsts = |seed| (0..200).map(|step| balanced_order(seed, Draw::Units, 2, step)[0]).collect_vec();
        assert_eq!(firsts(1), firsts(1));
        assert_ne!(firsts(1), firsts(2));
        let leads: usize = firsts(1).into_iter().step_by(2).sum();
        assert!((30..=70).contains(&leads), "{leads} of 100");
    }
}
