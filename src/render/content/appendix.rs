//! What only a page or an evidence folder has room for: further statistics, the method, the
//! environment, and the limits of what the figures show.

use super::run::{settings, summary};
use crate::analysis::{Campaign, MetricInfo, Report};
use crate::record::{ControlState, Environment, cpu_list, gather};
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
        for rate in &it.rates {
            rates.row(row_name(report, rate.row), [cell(quantity(rate.per_second, "count")), cell(&it.unit)]);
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
        document.paragraph(chain![[cell(summary(campaign))], settings(campaign)]);
        document.table(Table::facts(format!("campaign{side}"), facts(campaign)));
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

/// What the heading and the settings leave unsaid.
fn facts(Campaign { config, started, .. }: &Campaign) -> Vec<(&'static str, String)> {
    let floor = config.schedule.as_ref().and_then(|schedule| schedule.launch_floor_seconds);
    let own = [
        ("warm-up", plural(config.plan.warmups as usize, "launch")),
        ("preset", config.plan.preset.clone()),
        ("seed", config.plan.seed.to_string()),
        ("empty program", floor.map(|it| quantity(it, "s")).unwrap_or_default()),
        ("campaign", config.campaign_id.clone()),
        ("benchdrive", config.benchdrive_version.clone()),
    ];
    chain![[("started", started.clone())], own.into_iter().filter(|_| config.imported_from.is_none())]
        .collect()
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
    let state = |dirty| if dirty { "dirty" } else { "clean" };
    let commit =
        it.git.iter().map(|it| ("git commit", format!("{} ({}, {})", it.commit, it.date, state(it.dirty))));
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

/// The limits that the summary above them has not stated.
pub fn limits(document: &mut Document, report: &Report) {
    let campaign = &report.campaigns[0];
    let margin = format!("Verdicts are against a margin of {}.", percent(report.judging.margin));
    let lacking = campaign.controls.iter().filter(|it| it.state != ControlState::Applied);
    let lacking = lacking.map(|it| it.name).join(", ");
    let unchecked = report.rows.iter().any(|row| !row.verified && row.digest.is_none());
    let dirty = campaign.environment.iter().flat_map(|it| &it.git).any(|git| git.dirty);
    let limits = [
        (!report.comparisons.is_empty()).then(|| margin + " An inconclusive one does not mean no change."),
        (!lacking.is_empty()).then(|| format!("These noise controls were not applied: {lacking}.")),
        unchecked.then(|| "Some conditions have no correctness check beyond their exit status.".into()),
        dirty.then(|| "The working tree had changes that its commit does not record.".into()),
    ];
    let always = "The figures hold for these executables, inputs and machines. Others may rank differently. Each \
                  is the median of the launches' medians. Its interval covers how launches differed during \
                  this campaign, and no bias that they all shared, such as one build's code layout.";
    let files = "run_config.json holds the plan, environment.txt the machine and software, and raw.jsonl every \
                 launch. Running benchdrive verify on this folder derives each figure from them again.";
    document.notice(cell(always), limits.into_iter().flatten());
    document.paragraph([cell(files)]);
}
