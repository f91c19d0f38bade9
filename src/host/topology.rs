//! Reads the [`Topology`] from sysfs.

use super::Error;
use super::machine::{CPU, Machine};
use crate::record::{Cpu, Topology};
use crate::sys::scheduling::{self, SELF};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::OnceLock;

/// Cores whose top speeds are this close are one kind: a processor's favoured cores are rated a
/// few percent above their twins.
const SAME_KIND: f64 = 0.88;

/// The online CPUs, and which of them the driver may use. That is read once, since the driver narrows
/// its own CPUs while it measures.
pub fn topology() -> Result<Topology, Error> {
    static MASK: OnceLock<nix::Result<Vec<usize>>> = OnceLock::new();
    let mask = MASK
        .get_or_init(|| scheduling::affinity(SELF))
        .clone()
        .map_err(|errno| Error::Read { path: "this process's CPU affinity".into(), cause: errno.into() })?;
    Ok(read(&Machine::REAL, &mask))
}

/// Where sysfs is hidden, as in some sandboxes, each CPU of `mask` counts as a core of its own.
pub(super) fn read(machine: &Machine, mask: &[usize]) -> Topology {
    let online = Some(machine.online()).filter(|cpus| !cpus.is_empty());
    let online = online.unwrap_or_else(|| mask.to_vec());
    let isolated = machine.cpus(&format!("{CPU}/isolated"));
    let cpuset = if isolated.is_empty() { None } else { super::cgroup::cpuset(machine, "self") };
    let nodes: HashMap<usize, usize> = machine
        .numbered("/sys/devices/system/node", "node")
        .into_iter()
        .flat_map(|node| {
            let cpus = machine.cpus(&format!("/sys/devices/system/node/node{node}/cpulist"));
            cpus.into_iter().map(move |cpu| (cpu, node))
        })
        .collect();
    let cpu = |(&id, capacity)| {
        let lowest = |file: &str| machine.cpus(&format!("{CPU}/cpu{id}/{file}")).first().copied();
        let last_cache = machine.numbered::<usize>(&format!("{CPU}/cpu{id}/cache"), "index").pop();
        let isolated = isolated.contains(&id);
        Cpu {
            id,
            core: lowest("topology/thread_siblings_list").unwrap_or(id),
            cache: last_cache.and_then(|at| lowest(&format!("cache/index{at}/shared_cpu_list"))).unwrap_or(0),
            node: nodes.get(&id).copied().unwrap_or(0),
            capacity,
            isolated,
            allowed: mask.contains(&id)
                || isolated && cpuset.as_ref().is_none_or(|(set, _)| set.contains(&id)),
        }
    };
    Topology { cpus: online.iter().zip(capacities(machine, &online)).map(cpu).collect() }
}

/// Rates each CPU by its kind of core. The fastest kind gets 1024.
fn capacities(machine: &Machine, online: &[usize]) -> Vec<u32> {
    let efficient = machine.cpus("/sys/devices/cpu_atom/cpus");
    if !efficient.is_empty() {
        return online.iter().map(|cpu| if efficient.contains(cpu) { 512 } else { 1024 }).collect();
    }
    let rated = |file: &&str| {
        let rating = |cpu| machine.number::<f64>(&format!("{CPU}/cpu{cpu}/{file}"));
        online.iter().map(rating).collect::<Option<Vec<_>>>().filter(|all| !all.iter().all_equal())
    };
    let Some(ratings) = ["cpu_capacity", "cpufreq/cpuinfo_max_freq"].iter().find_map(rated) else {
        return vec![1024; online.len()];
    };
    let mut kinds = ratings.iter().copied().sorted_by(|a, b| b.total_cmp(a)).collect_vec();
    kinds.dedup_by(|slower, kind| *slower >= *kind * SAME_KIND);
    let kind = |rating| kinds.iter().rev().find(|&kind| kind >= rating).unwrap_or(&kinds[0]);
    ratings.iter().map(|rating| (kind(rating) / kinds[0] * 1024.0) as u32).collect()
}
