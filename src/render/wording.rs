//! The sentences that every format shares, and users' text made safe to print.

use super::number::{percent, quantity};
use crate::analysis::{Caveat, Crossover, Repeats, Report, Row, Sweep};

/// A caveat in whole sentences. `unit` is the base unit of the metric that it qualifies.
pub fn caveat(caveat: &Caveat, unit: &str) -> String {
    let value = |value: &f64| quantity(*value, unit);
    let count = |needed: &usize, of: &Repeats| match of {
        Repeats::ImportedLaunches => {
            (format!("{needed} launches"), "rerun the tool, and give all its files.".into())
        }
        Repeats::Rounds => (format!("{needed} rounds"), format!("--rounds {needed}")),
        Repeats::Launches => (format!("{needed} launches"), format!("-k {needed}")),
    };
    match caveat {
        Caveat::TwoModes { low, high, high_share } => format!(
            "Two modes: {} of the times are near {}, the rest near {}.",
            percent(*high_share),
            value(high),
            value(low)
        ),
        Caveat::Trend { change } => format!(
            "It {} by {} from the first launches to the last.",
            if *change > 0.0 { "rose" } else { "fell" },
            percent(change.abs())
        ),
        Caveat::TrendWithinLaunches { change } if *change < 0.0 => {
            format!(
                "Samples fall by {} within a launch: the kernel's warm-up is unfinished.",
                percent(-change)
            )
        }
        Caveat::TrendWithinLaunches { change } => {
            format!("Samples rise by {} within a launch: state may be building up.", percent(*change))
        }
        Caveat::SlowFirstLaunch { times } => format!(
            "The first launch took {times:.1} times the median. Warm caches with --warmup, or clear them \
             with --prepare."
        ),
        Caveat::SlowWarmup { seconds, times } => format!(
            "The warm-up took {}, {times:.0} times the median. If only it did the real work, reset that \
             work before each launch with --prepare.",
            value(seconds)
        ),
        Caveat::NearLaunchFloor { floor } => {
            format!("Much of this is the launch itself: an empty program takes {}.", value(floor))
        }
        Caveat::ShellStartup { seconds } => format!("Includes the shell's start-up, {}.", value(seconds)),
        Caveat::NearLoopFloor { floor, net } => {
            format!("Near the loop's floor of {}. Less that floor, it takes {}.", value(floor), value(net))
        }
        Caveat::OptimisedAway { floor } => format!(
            "Probably optimised away: it cannot be told from an empty body ({}). Pass its result to the sink.",
            value(floor)
        ),
        Caveat::Unreplicated => "Unreplicated: one launch says nothing of how launches differ.".into(),
        Caveat::TooFew { needed, of } => {
            let (count, flag) = count(needed, of);
            format!("An interval or a verdict takes {count}: {flag}")
        }
        Caveat::WouldSettle { needed, of, limit } => {
            let (count, flag) = count(needed, of);
            let against =
                limit.map(|it| format!(" against the limit of {}", percent(it))).unwrap_or_default();
            format!("About {count} would settle it{against}: {flag}")
        }
        Caveat::AtLimit { limit } => {
            format!("It is too near the limit of {}, for its noise, to settle in practice.", percent(*limit))
        }
        Caveat::PrecisionMissed { asked, reached } => format!(
            "The precision of {} was not reached: the interval reaches {}. Raise --time-budget or --max-runs.",
            percent(*asked),
            percent(*reached)
        ),
        Caveat::AtLaunchFloor => "This is the launch itself: an empty program takes as long.".into(),
        Caveat::NoWork { launches, seconds } => format!(
            "{} took only about {}, and may have done no work.",
            plural(*launches, "launch"),
            value(seconds)
        ),
        Caveat::FromSamples => "The interval is from samples within a process, since there are too few \
             launches. It does not show how much processes differ."
            .into(),
        Caveat::Copies => {
            "Both run copies of one file, which can differ by where they lie in memory, so the \
             interval is widened to include no change."
                .into()
        }
        Caveat::RareCosts { ratio, sure } => format!(
            "Rare, large costs that medians leave out make the mean {ratio:.2} times the baseline's.{}",
            if *sure { "" } else { " They may be the machine's doing." }
        ),
        Caveat::UnlikeExits => {
            "No verdict: it does not exit as the baseline does, so they may not do the same work.".into()
        }
        Caveat::WholeLaunch => {
            "This is for a whole launch, which does as many iterations as fill its time, so \
             it is not compared."
                .into()
        }
        Caveat::AtMargin { margin } => {
            format!(
                "The noise is too large to settle a {} margin in practice: see --margin.",
                percent(*margin)
            )
        }
        Caveat::DependsOnPredecessor { name, after, change } => format!(
            "No verdict: '{name}' takes {} {} when it follows '{after}', so they share some state. Use \
             --order grouped.",
            percent(change.abs()),
            if *change > 0.0 { "longer" } else { "less" }
        ),
        Caveat::SharedDaemon { started_by } => format!(
            "No verdict: the daemon that '{started_by}' started may have served another version of its \
             program too. Use --order grouped or --rounds."
        ),
        Caveat::Unpaired { allowance: 0.0 } => {
            "Unpaired, with no allowance for the machine's drift (--drift 0).".into()
        }
        Caveat::Unpaired { allowance } => unpaired(&percent(*allowance)),
        Caveat::Daemons { .. } => "The warm-up started a daemon, which was kept until the campaign ended. \
            Its CPU time and memory are not counted."
            .into(),
        Caveat::Strays { launches } => format!(
            "{} left processes running. They were ended, and the rest of their work is not timed.",
            plural(*launches, "launch")
        ),
        Caveat::CutShort { samples } => {
            format!("Too slow for the planned samples: a launch took only {}.", plural(*samples, "sample"))
        }
        Caveat::Disturbed { share } => {
            format!("The machine was busy: {} of the time went in waiting for a CPU.", percent(*share))
        }
        Caveat::WithoutWaits => {
            "Times and changes are wall time less the waits for a CPU behind other processes.".into()
        }
        Caveat::Throttled { launches } => {
            format!("The CPU was throttled during {}.", plural(*launches, "launch"))
        }
        Caveat::UnlikeResults => {
            "Its result differs from the baseline's: they solve different problems.".into()
        }
        Caveat::IgnoredFailures { launches } => {
            format!("{} did not exit with 0, and may not have done the work.", plural(*launches, "launch"))
        }
        Caveat::UnequalWorkers { baseline, candidate } => {
            format!("Unequal resources: {} against the baseline's {baseline}.", plural(*candidate, "worker"))
        }
        Caveat::OneMachine { machines } => {
            format!("From the first of {machines} unlike machines: their ratios combine, their times do not.")
        }
        Caveat::UnlikeCounts => {
            "No ratio: counts compare only within one machine and counting method.".into()
        }
        Caveat::NoRatio => "Zero or negative values leave no ratio, so the difference is judged.".into(),
    }
}

pub fn unpaired(allowance: &str) -> String {
    let reason = "Unpaired: a change cannot be told from the machine's drift";
    format!("{reason}, so intervals are widened by {allowance}. --drift sets that allowance.")
}

/// What tells a row from every other in the report.
pub fn row_name(report: &Report, row: usize) -> String {
    let Row { condition, label, .. } = &report.rows[row];
    if report.is_old_against_new() { format!("{} ({label})", condition.name) } else { condition.name.clone() }
}

/// Such as `time per butterfly by size: forward`.
pub fn sweep_title(sweep: &Sweep) -> String {
    let per = sweep.work_unit.as_ref().map(|unit| format!(" per {unit}")).unwrap_or_default();
    format!("time{per} by {}{}", sweep.parameter, suffix(&sweep.label))
}

pub fn crossover(
    sweep: &Sweep,
    Crossover { faster_below, faster_above, from, to, .. }: &Crossover,
) -> String {
    format!("Crossover: {faster_below} is faster at {}={from}, {faster_above} at {to}.", sweep.parameter)
}

/// `: label`, or nothing for an empty one.
pub fn suffix(label: &str) -> String {
    if label.is_empty() { String::new() } else { format!(": {label}") }
}

pub fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}

/// `1 launch`, `2 launches`.
pub fn plural(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{count} {noun}{ending}")
}

/// Users' text on one line, with each character that could steer a terminal or reorder the text
/// around it written as an escape.
pub fn plain(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}
