//! The environment in, `environment.txt` out.

use crate::record::{Environment, cpu_list};
use crate::render::content::environment_facts;
use crate::render::plain;
use itertools::Itertools;
use std::io::{self, Write};

pub fn environment(environment: &Environment, out: &mut dyn Write) -> io::Result<()> {
    for (title, facts) in environment_facts(environment).iter().filter(|(_, facts)| !facts.is_empty()) {
        writeln!(out, "[{title}]")?;
        facts.iter().try_for_each(|(name, value)| writeln!(out, "{}: {}", plain(name), plain(value)))?;
        writeln!(out)?;
    }
    writeln!(out, "[topology]")?;
    let cores = environment.topology.cpus.iter().into_group_map_by(|cpu| (cpu.node, cpu.cache, cpu.core));
    for ((node, cache, core), cpus) in cores.into_iter().sorted_by_key(|(place, _)| *place) {
        let cpus = cpu_list(&cpus.iter().map(|cpu| cpu.id).collect_vec());
        writeln!(out, "node {node}, cache {cache}, core {core}: CPU {cpus}")?;
    }
    Ok(())
}
