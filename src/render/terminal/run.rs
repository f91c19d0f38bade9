//! A report in; the lines above and below its tables out: how it was run, what failed, the gate.

use super::screen::{Screen, Tone};
use crate::analysis::{Campaign, Caveat, DisturbanceSummary, GateOutcome, Report};
use crate::record::{ControlState, Ending, Order, cpu_list};
use crate::render::number::{percent, quantity};
use crate::render::{caveat, plural};
use itertools::Itertools;

/// Longer lists are cut short, and are whole in the JSON.
const MOST_LISTED: usize = 10;

pub(super) fn heading(screen: &mut Screen, report: &Report) {
    match &report.campaigns[..] {
        [campaign] => {
            screen.say(&summary(campaign), Tone::Strong);
            for line in settings(campaign) {
                screen.say(&line, Tone::Quiet);
            }
        }
        both => {
            for (side, campaign) in ["old: ", "new: "].into_iter().zip(both) {
                screen.say_after(side, &summary(campaign), Tone::Strong);
            }
            let differences =
                report.differences.iter().map(|it| format!("{}: {} → {}", it.name, it.old, it.new));
            if !report.differences.is_empty() {
                screen.say("The two sides were not measured alike:", Tone::Warning);
                list(screen, differences.collect());
            }
        }
    }
    for row in &report.rows {
        let caveats = row.time().into_iter().flat_map(|time| &time.caveats);
        for slow in caveats.filter(|caveat| matches!(caveat, Caveat::SlowWarmup { .. })) {
            screen.gap();
            screen.say(&format!("'{}': {}", row.condition.name, caveat(slow, "s")), Tone::Warning);
        }
    }
}

/// Such as `3 commands, 20 blocks on CPU 3`.
fn summary(campaign: &Campaign) -> String {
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

fn settings(campaign: &Campaign) -> Vec<String> {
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
    lines.into_iter().flatten().filter(|line| !line.is_empty()).collect()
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

pub(super) fn failures(screen: &mut Screen, report: &Report) {
    screen.gap();
    for row in &report.rows {
        let Some(failure) = &row.failure else { continue };
        let side = if report.is_old_against_new() { format!(" ({})", row.label) } else { String::new() };
        screen.say(&format!("'{}'{side} {}", row.condition.name, failure.reason), Tone::Bad);
        quote(screen, &failure.stderr);
    }
    for failure in report.campaigns.iter().flat_map(|campaign| &campaign.hook_failures) {
        let (sentence, stderr) = failure.split_once('\n').unwrap_or((failure, ""));
        screen.say(sentence, Tone::Bad);
        quote(screen, stderr);
    }
}

fn quote(screen: &mut Screen, stderr: &str) {
    for line in stderr.trim_end().lines().tail(2 * MOST_LISTED) {
        screen.say_after("  │ ", &line.replace('\t', "    "), Tone::Normal);
    }
}

pub(super) fn closing(screen: &mut Screen, report: &Report) {
    screen.gap();
    for campaign in &report.campaigns {
        if let Some(cut) = campaign.interruption {
            let cause = match cut.ending {
                Some(Ending::Signal(signal)) => format!("Interrupted by signal {signal}"),
                Some(_) => "Stopped".into(),
                None => "Unfinished".into(),
            };
            match (cut.planned, cut.ending) {
                (Some(planned), _) => {
                    screen.say(&format!("{cause} after {} of {planned} launches.", cut.done), Tone::Warning)
                }
                (None, _) if cut.done > 0 => {
                    screen.say(&format!("{cause} after {}.", plural(cut.done, "launch")), Tone::Warning)
                }
                (None, Some(Ending::Stopped)) => {}
                (None, _) => screen.say(&format!("{cause} before measuring began."), Tone::Warning),
            }
        }
        if campaign.redone_blocks > 0 {
            let blocks = plural(campaign.redone_blocks as usize, "block");
            screen.say(&format!("{blocks} spanned a stop or a suspend, and ran again."), Tone::Normal);
        }
        match campaign.restoration.as_ref().filter(|_| !report.is_old_against_new()) {
            Some(restoration) if restoration.left.is_empty() => {
                screen.say("Machine settings restored.", Tone::Normal)
            }
            Some(restoration) => {
                screen.say("Machine settings restored, except:", Tone::Warning);
                restoration.left.iter().for_each(|left| screen.say_after("  ", left, Tone::Normal));
            }
            None => {}
        }
    }
}

pub(super) fn gate(screen: &mut Screen, report: &Report) {
    if let Some(gate) = &report.gate {
        let tone = match gate.outcome {
            GateOutcome::Passed => Tone::Good,
            GateOutcome::Undecided | GateOutcome::CannotJudge => Tone::Warning,
            GateOutcome::Regression => Tone::Bad,
        };
        let mut limits = report
            .judging
            .fail_above
            .iter()
            .map(|(name, limit)| format!("{name} {}%", (limit * 100.0) as f32));
        screen.gap();
        screen.say(&format!("Gate {} (limit: {}).", gate.outcome, limits.join(", ")), tone);
        list(screen, gate.findings.iter().map(|finding| finding.reason.clone()).collect());
    }
}

fn list(screen: &mut Screen, items: Vec<String>) {
    for item in items.iter().take(MOST_LISTED) {
        screen.say_after("  - ", item, Tone::Normal);
    }
    if items.len() > MOST_LISTED {
        screen.say_after("  ", &format!("and {} more: see --json", items.len() - MOST_LISTED), Tone::Normal);
    }
}
