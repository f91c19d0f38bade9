//! What only a page or an evidence folder has room for: further statistics, the method, the
//! environment, and the limits of what the figures show.

use super::run::settings;
use crate::analysis::{Campaign, MetricInfo, Report};
use crate::record::{ControlState, Environment, Order, cpu_list, gather};
use crate::render::document::{Document, Kind, Table, Tone, cell};
use crate::render::number::{Unit, estimate, percent, quantity};
use crate::render::wording::{plural, row_name, suffix};
use itertools::{Itertools, chain};

pub fn statistics(document: &mut Document, report: &Report) {
    let (shown, others): (Vec<_>, Vec<_>) = report.metrics.iter().partition(|metric| metric.shown);
    shown.into_iter().for_each(|metric| document.table(spread(report, metric).folded()));
    let mut medians =
        Table::new("medians of the other metrics", others.iter().map(|it| (&it.label, Kind::Number)));
    for (at, row) in report.rows.iter().enumerate().filter(|(_, row)| row.processes > 0) {
        let median = |it: &&MetricInfo| Some(cell(&estimate(it, row.estimate(&it.name)?.median, None)[0]));
        medians.row(row_name(report, at), others.iter().map(|it| median(it).unwrap_or_default()));
    }
    document.table(medians.folded());
    let mut rates = Table::new("throughput", [("per second", Kind::Number), ("unit", Kind::Words)]);
    for it in report.matrix.throughput.iter().filter(|it| it.unit != "launch") {
        for &(row, rate) in &it.rates {
            rates.row(row_name(report, row), [cell(quantity(rate, "count")), cell(&it.unit)]);
        }
    }
    document.table(rates.folded());
}

fn spread(report: &Report, metric: &MetricInfo) -> Table {
    let headings = ["launches", "median", "mean", "std. dev.", "MAD", "min", "p95", "max", "outliers"];
    let mut table =
        Table::new(format!("statistics of {}", metric.label), headings.map(|it| (it, Kind::Number)));
    for (at, row) in report.rows.iter().enumerate() {
        for (machine, it) in crate::render::estimates(row).filter(|(_, it)| it.metric == metric.name) {
            let unit = Unit::of(metric, it.median);
            let show = |value: f64| cell(unit.show(value, unit.decimals(it.median, it.interval)));
            let deviation = it.deviation.map(show).unwrap_or_default();
            let outliers = cell(format!("{} mild, {} severe", it.outliers.mild, it.outliers.severe));
            let centre = [cell(it.points.len()), show(it.median), show(it.mean), deviation];
            let cells = chain![centre, [it.mad, it.min, it.p95, it.max].map(show), [outliers]];
            table.row(row_name(report, at) + &suffix(machine), cells);
        }
    }
    table
}

/// Each campaign, with what follows a table's title to tell it from the other.
fn sides(report: &Report) -> impl Iterator<Item = (&Campaign, String)> {
    let names = if report.is_old_against_new() { ["old", "new"] } else { [""; 2] };
    report.campaigns.iter().zip(names.map(suffix))
}

pub fn method(document: &mut Document, report: &Report) {
    for (campaign, side) in sides(report) {
        document.table(Table::facts(format!("campaign{side}"), facts(campaign)));
        document.paragraph(settings(campaign));
        let mut controls =
            Table::new(format!("controls{side}"), [("state", Kind::Words), ("detail", Kind::Words)]);
        for control in campaign.controls.iter().sorted_by_key(|it| it.state) {
            let tone = if control.state == ControlState::Applied { Tone::Good } else { Tone::Quiet };
            controls.row(control.name, [tone.cell(control.state), cell(&control.detail)]);
        }
        document.table(controls.folded());
    }
    let mut commands = Table::new("commands", ["command", "check", "digest"].map(|it| (it, Kind::Words)));
    for (at, row) in report.rows.iter().enumerate() {
        let (check, digest) =
            (if row.verified { "verified" } else { "" }, row.digest.as_deref().unwrap_or_default());
        commands.row(row_name(report, at), [&row.condition.command, check, digest].map(cell));
    }
    document.table(commands.folded());
}

fn facts(campaign: &Campaign) -> Vec<(&'static str, String)> {
    let (config, plan) = (&campaign.config, &campaign.config.plan);
    if let Some(tool) = &config.imported_from {
        return vec![("started", campaign.started.clone()), ("measured by", tool.clone())];
    }
    let order = match plan.order {
        _ if plan.conditions.len() == 1 => String::new(),
        Order::Grouped { rounds } => format!("grouped, in {}", plural(rounds as usize, "round")),
        Order::Interleaved => "random blocks of one launch of each condition".into(),
    };
    let floor = config.schedule.as_ref().and_then(|schedule| schedule.launch_floor_seconds);
    vec![
        ("started", campaign.started.clone()),
        ("warm-up", plural(plan.warmups as usize, "launch")),
        ("order", order),
        ("preset", plan.preset.clone()),
        ("seed", plan.seed.to_string()),
        ("empty program", floor.map(|it| quantity(it, "s")).unwrap_or_default()),
        ("campaign", config.campaign_id.clone()),
        ("benchdrive", config.benchdrive_version.clone()),
    ]
}

pub fn environment(document: &mut Document, report: &Report) {
    for (campaign, side) in sides(report) {
        for (title, facts) in campaign.environment.iter().flat_map(environment_facts) {
            let table = Table::facts(format!("{title}{side}"), facts);
            document.table(if matches!(title, "identity" | "machine") { table } else { table.folded() });
        }
    }
}

/// The environment as titled lists of names and values.
pub fn environment_facts(it: &Environment) -> [(&'static str, Vec<(String, String)>); 6] {
    let commit = it.git.as_ref().map(|git| {
        (
            "git commit",
            format!("{} ({}, {})", git.commit, git.date, if git.dirty { "dirty" } else { "clean" }),
        )
    });
    let machine = ("machine fingerprint", it.machine_fingerprint.clone());
    let identity = chain![[machine, ("software fingerprint", it.software_fingerprint.clone())], commit];
    let cores = it.topology.cpus.iter().map(|cpu| ((cpu.node, cpu.cache, cpu.core), cpu.id)).sorted();
    let topology = gather(cores).into_iter().map(|((node, cache, core), cpus)| {
        (format!("node {node}, cache {cache}, core {core}"), format!("CPU {}", cpu_list(&cpus)))
    });
    [
        ("identity", identity.map(|(name, value)| (name.into(), value)).collect()),
        ("machine", Vec::from_iter(it.machine.clone())),
        ("software", Vec::from_iter(it.software.clone())),
        ("context", Vec::from_iter(it.context.clone())),
        ("suite", Vec::from_iter(it.suite.clone())),
        ("topology", topology.collect()),
    ]
}

pub fn limits(document: &mut Document, report: &Report) {
    let always = "The figures hold for these executables, inputs and machines. Others may rank differently.";
    document.notice(cell(always), report.campaigns.iter().flat_map(|campaign| own_limits(report, campaign)));
    document.paragraph([cell(
        "run_config.json holds the plan, environment.txt the machine and software, and raw.jsonl every \
         launch. Running benchdrive verify on this folder derives each figure from them again.",
    )]);
}

fn own_limits(report: &Report, campaign: &Campaign) -> Vec<String> {
    let git = campaign.environment.as_ref().and_then(|environment| environment.git.as_ref());
    let (compared, margin) = (!report.comparisons.is_empty(), percent(report.judging.margin));
    let lacking = campaign.controls.iter().filter(|it| it.state != ControlState::Applied);
    let lacking = lacking.map(|it| it.name).join(", ");
    let limits = [
        (
            true,
            "Each figure is the median of the launches' medians. Its interval covers how launches differed \
             during this campaign, and no bias that they all shared, such as one build's code layout.",
        ),
        (
            compared,
            &format!(
                "Verdicts are against a margin of {margin}. \"Inconclusive\" does not mean that nothing changed."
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
