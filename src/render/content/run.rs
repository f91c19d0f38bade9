//! What stands above and below the tables: how the campaign was run, what went wrong, and the gate.

use crate::analysis::{Campaign, Caveat, DisturbanceSummary, GateOutcome, Report, Status};
use crate::record::{ControlState, Ending, Order, cpu_list};
use crate::render::document::{Block, Cell, Document, MOST_LISTED, Notice, Tone, cell};
use crate::render::number::{percent, quantity};
use crate::render::wording::{caveat, plural, row_name};
use itertools::{Itertools, chain};

/// The most lines of a failed program's standard error that are quoted.
const MOST_QUOTED: usize = 20;

pub fn heading(document: &mut Document, report: &Report, with_settings: bool) {
    if let [campaign] = &report.campaigns[..] {
        let settings = if with_settings { settings(campaign) } else { Vec::new() };
        return document.paragraph(chain![[Tone::Strong.cell(summary(campaign))], settings]);
    }
    let sides = ["old", "new"].into_iter().zip(&report.campaigns);
    document.paragraph(sides.map(|(side, it)| Tone::Strong.cell(format!("{side}: {}", summary(it)))));
    if !report.differences.is_empty() {
        let differences = report.differences.iter().map(|it| format!("{}: {} → {}", it.name, it.old, it.new));
        document.notice(Tone::Warning.cell("The two sides were not measured alike:"), differences);
    }
}

/// Such as `3 commands, 20 blocks on CPU 3`.
pub fn summary(campaign: &Campaign) -> String {
    let (config, plan) = (&campaign.config, &campaign.config.plan);
    let commands = plan.conditions.iter().all(|it| it.case.is_none() && it.parameters.is_empty());
    let noun = if commands && config.imported_from.is_none() { "command" } else { "condition" };
    let launches = plural(campaign.launches, "launch");
    let count = match plan.order {
        _ if campaign.validate_only => "checked and not timed".into(),
        _ if campaign.launches == 0 => "no measured launch".into(),
        _ if plan.conditions.len() == 1 => launches,
        _ if config.imported_from.is_some() => format!("up to {launches} each"),
        Order::Grouped { rounds } => format!("{launches} each in {}", plural(rounds as usize, "round")),
        Order::Interleaved if campaign.lockstep => {
            format!("{} in lockstep", plural(campaign.launches, "block"))
        }
        Order::Interleaved => plural(campaign.launches, "block"),
    };
    let place = match (&config.imported_from, config.schedule.as_ref().and_then(|it| it.cpus.as_deref())) {
        (Some(tool), _) => format!(", measured by {tool}"),
        _ if campaign.machines.len() > 1 => format!(" on {} unlike machines", campaign.machines.len()),
        (None, Some([cpu])) => format!(" on CPU {cpu}"),
        (None, Some(cpus)) => format!(" on CPUs {}", cpu_list(cpus)),
        (None, None) => String::new(),
    };
    format!("{}, {count}{place}", plural(plan.conditions.len(), noun))
}

pub fn settings(campaign: &Campaign) -> Vec<Cell> {
    let controls = [ControlState::Applied, ControlState::Unsupported, ControlState::Denied].map(|state| {
        let names = campaign.controls.iter().filter(|it| it.state == state).map(|it| it.name).join(", ");
        (!names.is_empty()).then(|| format!("{state}: {names}"))
    });
    let schedule = campaign.config.schedule.clone().unwrap_or_default();
    let mut found = campaign.executables.iter().map(|(name, path)| {
        if path.ends_with(&format!("/{name}")) { path.clone() } else { format!("{path} ({name})") }
    });
    let lines = [
        Some(controls.into_iter().flatten().join("    ")),
        // For one CPU, the summary has said all. Several may come with a warning.
        schedule.cpus.is_none_or(|cpus| cpus.len() > 1).then_some(schedule.cpu_choice),
        is_one_round(campaign)
            .then(|| "more precise: --rounds 10, or --order interleaved if no setup undoes another".into()),
        schedule.no_lockstep.map(|why| format!("no lockstep: {why}")),
        (!campaign.executables.is_empty()).then(|| format!("running: {}", found.join(", "))),
        schedule.shell_startup_seconds.map(|it| format!("shell start-up, included: {}", quantity(it, "s"))),
        campaign.counting.as_ref().map(|method| format!("counted by: {method}")),
        campaign.disturbance.as_ref().and_then(disturbance),
    ];
    lines.into_iter().flatten().map(|line| Tone::Quiet.cell(line)).collect()
}

fn is_one_round(Campaign { config, .. }: &Campaign) -> bool {
    let own_and_compared = config.imported_from.is_none() && config.plan.conditions.len() > 1;
    own_and_compared && config.plan.order == Order::Grouped { rounds: 1 }
}

/// Only what could show in a figure.
fn disturbance(summary: &DisturbanceSummary) -> Option<String> {
    let share =
        |share: Option<f64>, what| share.filter(|it| *it >= 0.01).map(|it| format!("{} {what}", percent(it)));
    let count = |count: Option<u64>, what| count.filter(|it| *it > 0).map(|it| plural(it as usize, what));
    let frequency = summary.frequency_hz.filter(|(low, high)| *high > 1.05 * low);
    let parts = [
        share(summary.waiting, "waiting for a CPU"),
        share(summary.steal, "stolen"),
        count(summary.throttles, "throttling"),
        count(summary.swapped_pages, "swapped page"),
        frequency.map(|(low, high)| format!("{:.1} … {:.1} GHz", low / 1e9, high / 1e9)),
    ];
    let parts = parts.into_iter().flatten().join(", ");
    (!parts.is_empty()).then(|| format!("disturbance: {parts}"))
}

/// Says the caveats that `is_urgent` picks before any figure is read.
pub fn doubts(document: &mut Document, report: &Report, is_urgent: fn(&Caveat) -> bool) {
    let mut doubts = Vec::new();
    for (row, metric) in (0..report.rows.len()).cartesian_product(report.metrics.iter().filter(|it| it.shown))
    {
        let urgent = super::notes::caveats(report, row, metric).into_iter().filter(|it| is_urgent(it));
        doubts.extend(urgent.map(|it| format!("'{}': {}", row_name(report, row), caveat(it, &metric.unit))));
    }
    if !doubts.is_empty() {
        document.notice(Tone::Warning.cell("These figures may mislead:"), doubts.into_iter().unique());
    }
}

pub fn failures(document: &mut Document, report: &Report) {
    let rows = report.rows.iter().enumerate().filter_map(|(at, row)| {
        let (failure, name) = (row.failure.as_ref()?, &row.condition.name);
        let side = &row_name(report, at)[name.len()..];
        let tone = if row.status == Status::SetAside { Tone::Warning } else { Tone::Bad };
        Some((tone.cell(format!("'{name}'{side} {}", failure.reason)), &*failure.stderr))
    });
    let hooks = report.campaigns.iter().flat_map(|campaign| &campaign.hook_failures).map(|failure| {
        let (sentence, stderr) = failure.split_once('\n').unwrap_or((failure, ""));
        (Tone::Bad.cell(sentence), stderr)
    });
    let mut all = hooks.chain(rows);
    for (title, stderr) in all.by_ref().take(MOST_LISTED) {
        let output = stderr.trim_end().lines().tail(MOST_QUOTED).map(|it| it.replace('\t', "    ")).collect();
        document.blocks.push(Block::Notice(Notice { title, output, ..Notice::default() }));
    }
    let rest = all.map(|(title, _)| title.text).collect_vec();
    if !rest.is_empty() {
        document.notice(Tone::Warning.cell(format!("And {} more:", rest.len())), rest);
    }
}

/// What a campaign left undone or did twice, and the state in which it left the machine.
pub fn ending(document: &mut Document, report: &Report) {
    for campaign in &report.campaigns {
        if let Some(cut) = campaign.interruption {
            let cause = match cut.ending {
                Some(Ending::Signal(signal)) => format!("Interrupted by signal {signal}"),
                Some(_) => "Stopped".into(),
                None => "Unfinished".into(),
            };
            let extent = match cut.planned {
                Some(planned) => Some(format!("after {} of {planned} launches", cut.done)),
                None if cut.done > 0 => Some(format!("after {}", plural(cut.done, "launch"))),
                None => (cut.ending != Some(Ending::Stopped)).then(|| "before measuring began".into()),
            };
            if let Some(extent) = extent {
                document.notice(Tone::Warning.cell(format!("{cause} {extent}.")), []);
            }
        }
        if campaign.redone_blocks > 0 {
            let blocks = plural(campaign.redone_blocks as usize, "block");
            document.paragraph([cell(format!("{blocks} spanned a stop or a suspend, and ran again."))]);
        }
        if let Some(restoration) = campaign.restoration.as_ref().filter(|_| !report.is_old_against_new()) {
            let complete = restoration.left.is_empty() && !restoration.failed;
            let title = if complete { Tone::Normal } else { Tone::Warning }.cell(restoration.headline());
            // Each is something that the user may have to mend, so none is folded away.
            let items = restoration.left.clone();
            document.blocks.push(Block::Notice(Notice { title, items, ..Notice::default() }));
        }
    }
}

pub fn gate(document: &mut Document, report: &Report) {
    let Some(gate) = &report.gate else { return };
    let tone = match gate.outcome {
        GateOutcome::Passed => Tone::Good,
        GateOutcome::Regression => Tone::Bad,
        _ => Tone::Warning,
    };
    let mut limits =
        report.judging.fail_above.iter().map(|(name, it)| format!("{name} {}%", (it * 100.0) as f32));
    let title = tone.cell(format!("Gate {} (limit: {}).", gate.outcome, limits.join(", ")));
    document.notice(title, gate.findings.iter().map(|finding| finding.reason.clone()));
}
