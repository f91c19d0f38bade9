//! The shards of one campaign to one body of evidence.

use super::Error;
use super::config::plan_differences;
use crate::record::{Config, Evidence, Phase};
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap};

/// Joins finished shards, each of which comes with the name of its folder. Sessions keep their
/// machines' fingerprints, by which the analysis keeps absolute times apart.
pub fn merge(mut shards: Vec<(String, Evidence)>) -> Result<Evidence, Error> {
    shards.sort_by_key(|(_, shard)| shard.config.plan.shard.map(|shard| shard.index));
    check(&shards).map_err(Error::Unrelated)?;
    let mut merged = Evidence { config: shards[0].1.config.clone(), ..Evidence::default() };
    merged.config.plan.shard = None;
    merged.config.merged = true;
    let mut unmeasured = HashMap::new();
    for (_, shard) in shards {
        for mut launch in shard.launches {
            launch.session += merged.sessions.len();
            // Measured launches are numbered across the whole campaign; each shard numbers the rest from 0.
            if launch.phase != Phase::Measured {
                let next = unmeasured.entry((launch.condition, launch.phase == Phase::Check)).or_insert(0);
                launch.index = std::mem::replace(next, *next + 1);
            }
            merged.launches.push(launch);
        }
        merged.sessions.extend(shard.sessions);
        merged.environment = merged.environment.or(shard.environment);
    }
    Ok(merged)
}

/// Each source file, with its hash.
fn sources(shard: &Evidence) -> BTreeSet<(&String, &String)> {
    let software = shard.environment.iter().flat_map(|environment| &environment.software);
    software.filter(|(name, _)| name.starts_with("source ")).collect()
}

/// The files that the commands name, and that two shards found with different contents.
fn unlike_files<'a>(ours: &'a Config, theirs: &'a Config) -> impl Iterator<Item = String> + 'a {
    // The system's own tools may differ between machines, as their libraries do.
    let is_system = |path: &std::path::Path| path.starts_with("/usr") || path.starts_with("/bin");
    let hashes = [ours, theirs].into_iter().flat_map(|config| &config.files);
    let own =
        hashes.filter(move |file| file.sha256.is_some() && !file.built && !is_system(file.path.as_path()));
    let versions = own.map(|file| (file.condition, file.path.to_string(), &file.sha256)).unique();
    versions.map(|(condition, path, _)| (condition, path)).duplicates().map(|(_, path)| path).unique()
}

fn check(shards: &[(String, Evidence)]) -> Result<(), String> {
    let (first_name, first) = &shards[0];
    let mut by_index = HashMap::new();
    let mut total = 0;
    for (name, evidence) in shards {
        let shard = evidence.config.plan.shard.ok_or(format!("{name} was not run with --shard"))?;
        let mut differences = plan_differences(&first.config.plan, &evidence.config.plan);
        if first.config.plan.shard.is_some_and(|first| first.of != shard.of) {
            differences.push("the number of shards".into());
        }
        let (ours, theirs) = (sources(first), sources(evidence));
        differences.extend(ours.symmetric_difference(&theirs).map(|(name, _)| (*name).clone()).dedup());
        differences.extend(unlike_files(&first.config, &evidence.config));
        if !differences.is_empty() {
            return Err(format!("{first_name} and {name} differ: {}", differences.iter().take(5).join("; ")));
        }
        if let Some(other) = by_index.insert(shard.index, name) {
            return Err(format!("{other} and {name} are both shard {}", shard.index));
        }
        total = shard.of;
    }
    match (1..=total).find(|index| !by_index.contains_key(index)) {
        Some(index) => Err(format!("shard {index} of {total} is missing")),
        None => Ok(()),
    }
}
