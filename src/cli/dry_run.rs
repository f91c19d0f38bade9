//! `--dry-run`: the plan, and each value that its controls would change.

use super::outputs::to_stdout;
use super::{Error, restore, say};
use crate::campaign::pinning;
use crate::host::{self, Guardian};
use crate::record::{Control, ControlState, Count, Order, Plan, cpu_list};
use crate::render::{plain, plural};
use itertools::Itertools;

pub fn run(plan: &Plan, guardian: Option<Guardian>) -> Result<u8, Error> {
    if host::is_changed() {
        say(restore::CHANGED);
    }
    let schedule = pinning::choose(plan, &[])?;
    let cpus = schedule.all_cpus();
    let mut lines = conditions(plan);
    lines.extend([String::new(), launches(plan)]);
    lines.push(match plan.cpus.is_some() || !schedule.worker_cpus.is_empty() {
        _ if cpus.is_empty() => schedule.cpu_choice,
        true => format!("on CPU {}: {}", cpu_list(&cpus), schedule.cpu_choice),
        false => {
            format!("on CPU {} or one as quiet, unless a program starts threads or children", cpu_list(&cpus))
        }
    });
    let (machine_wide, own): (Vec<Control>, Vec<Control>) =
        plan.controls.iter().partition(|control| control.is_machine_wide());
    lines.push(format!(
        "preset {}; for its own processes: {}",
        plan.preset,
        if own.is_empty() { "nothing".into() } else { own.iter().join(", ") }
    ));
    if !machine_wide.is_empty() {
        let mut guardian = guardian.map_or_else(|| Guardian::start(plan.running.sudo), Ok)?;
        for preview in guardian.preview(&machine_wide.into_iter().collect(), &cpus)? {
            let state = match preview.report.state {
                ControlState::Applied => "would be applied".into(),
                state => state.to_string(),
            };
            lines.push(format!("{}: {state} ({})", preview.report.name, preview.report.detail));
            lines.extend(preview.changes.iter().map(|change| format!("    {change}")));
        }
    }
    to_stdout(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line))))?;
    Ok(0)
}

fn conditions(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for group in plan.groups() {
        for &member in &group.members {
            let condition = &plan.conditions[member];
            let baseline = group.members.len() > 1 && member == group.members[0];
            lines.push(format!("{}{}", condition.name, if baseline { "  (baseline)" } else { "" }));
            let program =
                condition.executable.as_ref().map_or(&condition.argv[0], |executable| &executable.path);
            let words = [program].into_iter().chain(&condition.argv[1..]).map(ToString::to_string);
            lines.push(format!("    runs: {}", shell_words::join(words)));
            let hooks = &condition.hooks;
            let named = [
                ("setup", &hooks.setup),
                ("prepare", &hooks.prepare),
                ("conclude", &hooks.conclude),
                ("cleanup", &hooks.cleanup),
            ];
            lines.extend(
                named.iter().filter_map(|(name, script)| Some(format!("    {name}: {}", script.as_ref()?))),
            );
        }
    }
    lines
}

fn launches(plan: &Plan) -> String {
    let Count { least, most, seconds, .. } = plan.count;
    let count = match seconds {
        Some(seconds) if plan.count.until_answered => {
            format!("{least} to {most} launches, until the answer is known or {seconds:.1} s are spent")
        }
        Some(seconds) => format!("{least} to {most} launches, as fit in {seconds:.1} s"),
        None => format!("{least} measured"),
    };
    let order = match plan.order {
        Order::Interleaved => "interleaved".into(),
        Order::Grouped { rounds } => format!("grouped, in {}", plural(rounds as usize, "round")),
    };
    format!("for each: {} warm-up, then {count}; {order}", plan.warmups)
}
