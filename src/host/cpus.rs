//! A topology, a count and how busy each CPU is, to the CPUs to measure on.

use crate::record::{Cpu, Placement, Topology};
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// The percentage of busy time below which a core counts as idle, so that jitter moves no choice.
const IDLE_BELOW: u32 = 10;
/// CPU 0 takes timers and interrupts that cannot be moved. It ranks as a core this busy.
const CPU_ZERO_COST: u32 = 30;

/// One allowed CPU that stands for its physical core.
#[derive(Clone, Copy)]
struct Core<'a> {
    cpu: &'a Cpu,
    cost: u32,
}

/// `count` allowed CPUs in ascending order, or `None` where there are too few.
///
/// What is given up first comes last: separate cores, one kind of core, the fastest kind, the
/// placement, idle cores, and leaving CPU 0's core to the system.
pub fn choose_cpus(
    topology: &Topology,
    count: usize,
    placement: Placement,
    busy: &BTreeMap<usize, f64>,
) -> Option<Vec<usize>> {
    let allowed = topology.cpus.iter().filter(|cpu| cpu.allowed).collect_vec();
    let (isolated, ordinary): (Vec<&Cpu>, Vec<&Cpu>) = allowed.iter().partition(|cpu| cpu.isolated);
    // The kernel does not spread threads over `isolcpus` CPUs, so they suit one worker best.
    let pools = if count == 1 { [isolated, ordinary, allowed] } else { [ordinary, isolated, allowed] };
    let pool = pools.into_iter().find(|pool| pool.len() >= count).filter(|_| count > 0)?;

    let cores = ranked_cores(topology, &pool, busy);
    let kinds = cores.chunk_by(|a, b| a.cpu.capacity == b.cpu.capacity).collect_vec();
    let mut chosen = match (kinds.into_iter().find(|kind| kind.len() >= count), placement) {
        (Some(kind), Placement::Close) => close(kind, count),
        (Some(kind), Placement::Spread) => spread(kind, count),
        (None, _) => cores.iter().take(count).map(|core| core.cpu.id).collect(),
    };
    let siblings = cores
        .iter()
        .flat_map(|core| pool.iter().filter(|cpu| cpu.core == core.cpu.core && cpu.id != core.cpu.id));
    chosen.extend(siblings.map(|cpu| cpu.id).take(count - chosen.len()));
    chosen.sort_unstable();
    Some(chosen)
}

/// The pool's cores: the fastest kind first, and within a kind the quietest, then the last.
fn ranked_cores<'a>(topology: &Topology, pool: &[&'a Cpu], busy: &BTreeMap<usize, f64>) -> Vec<Core<'a>> {
    let own_cost = |cpu: &Cpu| {
        let percent = busy.get(&cpu.id).map_or(0, |share| (share * 100.0) as u32);
        percent / IDLE_BELOW * IDLE_BELOW + if cpu.id == 0 { CPU_ZERO_COST } else { 0 }
    };
    // A busy sibling slows the whole core, whether or not the driver may run on it.
    let costs = topology.cpus.iter().map(|cpu| (cpu.core, own_cost(cpu))).into_grouping_map().sum();
    pool.iter()
        .map(|&cpu| Core { cpu, cost: costs[&cpu.core] })
        .sorted_by_key(|&Core { cpu, cost }| {
            (Reverse(cpu.capacity), cost, Reverse(cpu.core), own_cost(cpu), Reverse(cpu.id))
        })
        .unique_by(|core| core.cpu.core)
        .collect()
}

/// The quietest cores within one cache, or else one node, or else as few nodes as will do.
fn close(cores: &[Core], count: usize) -> Vec<usize> {
    let within = |domain: fn(&Cpu) -> usize| {
        let domains = cores.iter().map(|core| domain(core.cpu)).unique();
        domains
            .map(|id| cores.iter().filter(|core| domain(core.cpu) == id).take(count).collect_vec())
            .filter(|members| members.len() == count)
            .min_by_key(|members| members.iter().map(|core| core.cost).sum::<u32>())
    };
    let chosen = within(|cpu| cpu.cache).or_else(|| within(|cpu| cpu.node)).unwrap_or_else(|| {
        let sizes = cores.iter().counts_by(|core| core.cpu.node);
        cores.iter().sorted_by_key(|core| Reverse((sizes[&core.cpu.node], core.cpu.node))).collect()
    });
    chosen.iter().take(count).map(|core| core.cpu.id).collect()
}

/// Each next core from the node, and then the cache, that holds the fewest so far.
fn spread(cores: &[Core], count: usize) -> Vec<usize> {
    let mut left = cores.iter().map(|core| core.cpu).collect_vec();
    let (mut nodes, mut caches) = (BTreeMap::<_, usize>::new(), BTreeMap::<_, usize>::new());
    let next = || {
        let at = left.iter().position_min_by_key(|cpu| (nodes.get(&cpu.node), caches.get(&cpu.cache)))?;
        let cpu = left.remove(at);
        *nodes.entry(cpu.node).or_default() += 1;
        *caches.entry(cpu.cache).or_default() += 1;
        Some(cpu.id)
    };
    std::iter::from_fn(next).take(count).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use Placement::{Close, Spread};

    /// Numbered as x86 does: every core's first thread, then every core's second.
    fn machine(cores: usize, threads: usize, per_cache: usize, per_node: usize) -> Topology {
        let cpu = |id| {
            let core = id % cores;
            let cache = core / per_cache * per_cache;
            Cpu { id, core, cache, node: core / per_node, capacity: 1024, isolated: false, allowed: true }
        };
        Topology { cpus: (0..cores * threads).map(cpu).collect() }
    }

    fn idle(topology: &Topology, count: usize, placement: Placement) -> Vec<usize> {
        choose_cpus(topology, count, placement, &BTreeMap::new()).unwrap()
    }

    #[test]
    fn cores_are_separate_until_there_are_no_more() {
        let laptop = machine(4, 2, 4, 4);
        assert_eq!(idle(&laptop, 3, Close), [5, 6, 7]);
        assert_eq!(idle(&laptop, 4, Close), [4, 5, 6, 7]);
        assert_eq!(idle(&laptop, 7, Close), [1, 2, 3, 4, 5, 6, 7]);
        assert_eq!(idle(&laptop, 8, Spread).len(), 8);
        assert_eq!(choose_cpus(&laptop, 9, Close, &BTreeMap::new()), None);
    }

    #[test]
    fn cores_are_of_one_kind_and_the_fastest_that_suffices() {
        let mut hybrid = machine(11, 1, 11, 11);
        hybrid.cpus[3..].iter_mut().for_each(|cpu| cpu.capacity = 600);
        assert_eq!(idle(&hybrid, 1, Close), [2]);
        assert_eq!(idle(&hybrid, 4, Close), [7, 8, 9, 10]);
        assert_eq!(idle(&hybrid, 9, Close), [0, 1, 2, 5, 6, 7, 8, 9, 10]);
    }

    #[test]
    fn close_shares_a_cache_and_spread_does_not() {
        let server = machine(16, 1, 4, 8);
        assert_eq!(idle(&server, 4, Close), [12, 13, 14, 15]);
        assert_eq!(idle(&server, 6, Close), [10, 11, 12, 13, 14, 15]);
        assert_eq!(idle(&server, 4, Spread), [3, 7, 11, 15]);
    }

    #[test]
    fn a_busy_core_is_worse_than_cpu_zero() {
        let pair = machine(2, 2, 2, 2);
        assert_eq!(choose_cpus(&pair, 1, Close, &[(1, 0.04)].into()), Some(vec![3]));
        assert_eq!(choose_cpus(&pair, 1, Close, &[(1, 1.0)].into()), Some(vec![2]));
    }

    #[test]
    fn isolated_cpus_come_first_for_one_worker_and_last_for_several() {
        let mut runner = machine(6, 1, 6, 6);
        runner.cpus[1..4].iter_mut().for_each(|cpu| cpu.isolated = true);
        assert_eq!(idle(&runner, 1, Close), [3]);
        assert_eq!(idle(&runner, 2, Close), [4, 5]);
        runner.cpus[5].allowed = false;
        assert_eq!(idle(&runner, 3, Close), [1, 2, 3]);
    }
}
