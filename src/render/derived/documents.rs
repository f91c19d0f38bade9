//! The derived files for people: `REPORT.md` and `environment.txt`.

use crate::analysis::{Campaign, Report};
use crate::record::{ControlState, Environment, cpu_list};
use crate::render::number::percent;
use crate::render::{markdown, plain};
use itertools::Itertools;
use std::io::{self, Write};

pub fn report(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# Benchmark report\n")?;
    markdown(report, out)?;
    writeln!(out, "\n## Limits of what this shows\n")?;
    for limit in report.campaigns.iter().flat_map(|campaign| limits(report, campaign)) {
        writeln!(out, "- {limit}")?;
    }
    writeln!(
        out,
        "\n`run_config.json` holds the plan, `environment.txt` the machine and software, and `raw.jsonl` \
         every launch. `benchdrive verify` on this folder derives each figure from them again."
    )
}

fn limits(report: &Report, campaign: &Campaign) -> Vec<String> {
    let git = campaign.environment.as_ref().and_then(|environment| environment.git.as_ref());
    let (compared, margin) = (!report.comparisons.is_empty(), percent(report.judging.margin));
    let lacking = campaign.controls.iter().filter(|it| it.state != ControlState::Applied);
    let lacking = lacking.map(|it| it.name).join(", ");
    let limits = [
        (true, "The figures hold for these executables, inputs and machines. Others may rank differently."),
        (
            true,
            "Each figure is the median of the launches' medians. Its interval covers how launches differed \
             during this campaign, and no bias that they all shared, such as one build's code layout.",
        ),
        (
            compared,
            &format!(
                "Verdicts are against a margin of {margin}. `inconclusive` does not mean that nothing changed."
            ),
        ),
        (
            compared && !campaign.paired,
            "The launches were not paired, so a change cannot be told from the machine's drift.",
        ),
        (!lacking.is_empty(), &format!("These noise controls were not applied: {lacking}.")),
        (
            report.rows.iter().any(|row| !row.verified && row.digest.is_none()),
            "Some conditions have no correctness check beyond their exit status.",
        ),
        (
            campaign.machines.len() > 1,
            "Unlike machines measured it: their ratios combine, their times do not.",
        ),
        (campaign.interruption.is_some(), "The campaign ended before all its planned launches."),
        (git.is_some_and(|git| git.dirty), "The working tree had changes that its commit does not record."),
    ];
    limits.into_iter().filter(|(holds, _)| *holds).map(|(_, limit)| limit.to_owned()).collect()
}

pub fn environment(environment: &Environment, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "machine fingerprint: {}", plain(&environment.machine_fingerprint))?;
    writeln!(out, "software fingerprint: {}", plain(&environment.software_fingerprint))?;
    if let Some(git) = &environment.git {
        let state = if git.dirty { "dirty" } else { "clean" };
        writeln!(out, "git commit: {} ({}, {state})", plain(&git.commit), plain(&git.date))?;
    }
    let sections = [
        ("machine", &environment.machine),
        ("software", &environment.software),
        ("context", &environment.context),
        ("suite", &environment.suite),
    ];
    for (title, facts) in sections.into_iter().filter(|(_, facts)| !facts.is_empty()) {
        writeln!(out, "\n[{title}]")?;
        for (name, value) in facts {
            writeln!(out, "{}: {}", plain(name), plain(value))?;
        }
    }
    writeln!(out, "\n[topology]")?;
    let cores = environment.topology.cpus.iter().into_group_map_by(|cpu| (cpu.node, cpu.cache, cpu.core));
    for ((node, cache, core), cpus) in cores.into_iter().sorted_by_key(|(place, _)| *place) {
        let cpus = cpu_list(&cpus.iter().map(|cpu| cpu.id).collect_vec());
        writeln!(out, "node {node}, cache {cache}, core {core}: CPU {cpus}")?;
    }
    Ok(())
}
