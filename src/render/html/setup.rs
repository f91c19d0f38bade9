//! Campaigns in, tables of how and where they were run out.

use super::page::{Cell, Line, Table};
use super::{row_name, suffix};
use crate::analysis::{Campaign, DisturbanceSummary, Report};
use crate::record::{ControlState, Order, cpu_list};
use crate::render::number::{percent, quantity};
use crate::render::plural;
use itertools::Itertools;

/// Each campaign, with what follows a table's title to tell it from the other.
fn sides(report: &Report) -> impl Iterator<Item = (&Campaign, String)> {
    let names = if report.is_old_against_new() { ["old", "new"] } else { [""; 2] };
    report.campaigns.iter().zip(names.map(suffix))
}

pub fn method(report: &Report) -> Vec<Table> {
    let mut tables = Vec::new();
    let even = report.rows.iter().map(|row| row.processes).all_equal();
    for (campaign, side) in sides(report) {
        tables.push(Table::facts(format!("Campaign{side}"), facts(campaign, even)));
        let (off, asked): (Vec<_>, Vec<_>) =
            campaign.controls.iter().partition(|it| it.state == ControlState::Off);
        let lines = asked.into_iter().sorted_by_key(|it| it.state).map(|control| {
            let tone = match control.state {
                ControlState::Applied => "faster",
                ControlState::Denied => "inconclusive",
                ControlState::Unsupported | ControlState::Off => "quiet",
            };
            Line::new(
                control.name.to_string(),
                [Cell::word(control.state, tone), Cell::text(&control.detail)],
            )
        });
        let off = (!off.is_empty()).then(|| {
            Line::new(
                "the rest",
                [Cell::word("off", "quiet"), Cell::text(off.iter().map(|it| it.name).join(", "))],
            )
        });
        tables.push(Table::new(format!("Controls{side}"), &["Control", "State", "Detail"], lines.chain(off)));
    }
    let commands = report.rows.iter().enumerate().map(|(index, row)| {
        let digest = row.digest.as_ref().map(|digest| format!("digest {digest}"));
        let mut checks = row.verified.then(|| "verified".into()).into_iter().chain(digest);
        (row_name(report, index), Cell { detail: checks.join(", "), ..Cell::text(&row.condition.command) })
    });
    tables.push(Table::new("Commands", &[], commands.map(|(name, cell)| Line::new(name, [cell]))).folded());
    tables
}

/// `even` says that every condition has as many launches.
fn facts(campaign: &Campaign, even: bool) -> Vec<(&'static str, String)> {
    let (config, plan) = (&campaign.config, &campaign.config.plan);
    let schedule = config.schedule.clone().unwrap_or_default();
    let seconds = |value: Option<f64>| value.map(|value| quantity(value, "s")).unwrap_or_default();
    let bound = if even { "" } else { "at most " };
    let mut facts = vec![
        ("Started", campaign.started.clone()),
        ("Launches", format!("{bound}{} measured for each condition", campaign.launches)),
    ];
    if let Some(tool) = &config.imported_from {
        facts.push(("Measured by", tool.clone()));
        return facts;
    }
    let order = match plan.order {
        _ if plan.conditions.len() == 1 => String::new(),
        Order::Grouped { rounds } => format!("grouped, in {}", plural(rounds as usize, "round")),
        Order::Interleaved if campaign.lockstep => "random blocks, in lockstep sample by sample".into(),
        Order::Interleaved => "random blocks of one launch of each condition".into(),
    };
    let redone = (campaign.redone_blocks > 0).then(|| plural(campaign.redone_blocks as usize, "block"));
    let restored = campaign.restoration.as_ref().map(|it| plural(it.restored as usize, "machine setting"));
    facts.extend([
        ("Warm-up", plural(plan.warmups as usize, "launch")),
        ("Order", order),
        ("No lockstep", schedule.no_lockstep.unwrap_or_default()),
        (
            "CPUs",
            schedule.cpus.map_or(schedule.cpu_choice, |cpus| format!("pinned to CPU {}", cpu_list(&cpus))),
        ),
        ("Preset", plan.preset.clone()),
        ("Seed", plan.seed.to_string()),
        ("Counted by", campaign.counting.clone().unwrap_or_default()),
        ("Empty program", seconds(schedule.launch_floor_seconds)),
        ("Shell start-up", seconds(schedule.shell_startup_seconds)),
        ("Programs", campaign.executables.values().join(", ")),
        ("Disturbance", campaign.disturbance.as_ref().map(disturbance).unwrap_or_default()),
        ("Run again", redone.unwrap_or_default()),
        ("Put back", restored.unwrap_or_default()),
        ("Campaign", config.campaign_id.clone()),
        ("benchdrive", config.benchdrive_version.clone()),
    ]);
    facts
}

fn disturbance(summary: &DisturbanceSummary) -> String {
    let count = |count: Option<u64>, noun| count.map(|count| plural(count as usize, noun));
    let parts = [
        summary.waiting.map(|share| format!("{} waiting for a CPU", percent(share))),
        summary.steal.map(|share| format!("{} stolen by the hypervisor", percent(share))),
        count(summary.migrations, "migration"),
        count(summary.throttles, "throttling"),
        count(summary.swapped_pages, "swapped page"),
        summary.frequency_hz.map(|(low, high)| format!("{:.2} … {:.2} GHz", low / 1e9, high / 1e9)),
    ];
    parts.into_iter().flatten().join(", ")
}

pub fn environment(report: &Report) -> Vec<Table> {
    let mut tables = Vec::new();
    for (campaign, side) in sides(report) {
        let Some(environment) = campaign.environment.clone() else { continue };
        let fingerprint = |of: String| ("fingerprint".to_owned(), of);
        let others =
            (campaign.machines.len() > 1).then(|| ("all machines".into(), campaign.machines.join(", ")));
        let machine = environment.machine.into_iter().chain([fingerprint(environment.machine_fingerprint)]);
        let commit = environment.git.map(|git| {
            ("commit".to_owned(), git.commit + if git.dirty { ", with uncommitted changes" } else { "" })
        });
        let software =
            environment.software.into_iter().chain([fingerprint(environment.software_fingerprint)]);
        tables.extend([
            Table::facts(format!("Machine{side}"), machine.chain(others)),
            Table::facts(format!("Software{side}"), commit.into_iter().chain(software)).folded(),
            Table::facts(format!("At the start{side}"), environment.context).folded(),
        ]);
    }
    tables
}
