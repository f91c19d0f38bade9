//! A report in, the top of its page out: the verdicts, the gate, and whatever went wrong.

use super::page::{Notice, Page};
use super::plot::{Style, elide, shorten};
use super::{capital, row_name, shown};
use crate::analysis::{Campaign, Comparison, Gate, GateOutcome, Report, Status, Verdict};
use crate::record::Ending;
use crate::render::number::{change, estimate, level, percent, range};
use crate::render::{caveat, plain, plural};
use itertools::Itertools;

/// The most failures that are quoted, and the most lines in a notice.
const MOST_LISTED: usize = 10;
/// The room for a name in the headline.
const NAME: usize = 48;

pub fn page(report: &Report) -> Page {
    let (headline, tone, lead) = headline(report);
    let notices = (report.gate.iter().map(|gate| self::gate(report, gate)))
        .chain(failures(report))
        .chain(doubts(report))
        .chain(report.campaigns.iter().flat_map(shortfalls));
    Page { headline, tone, lead, about: about(report), notices: notices.collect(), sections: Vec::new() }
}

fn about(report: &Report) -> Vec<String> {
    let mut about = vec![plural(report.rows.len(), "condition")];
    match &report.campaigns[..] {
        [campaign] => {
            let launches = report.rows.iter().map(|row| row.processes).sum();
            about.push(plural(launches, "measured launch"));
            about.extend(campaign.config.imported_from.iter().map(|tool| format!("read from {tool}")));
            about.extend(campaign.started.get(..10).map(String::from));
        }
        _ => about.push("old against new".into()),
    }
    about
}

/// The headline, its tone, and the sentences under it.
fn headline(report: &Report) -> (String, &'static str, Vec<String>) {
    let metric = report.headline();
    let compared = report.comparisons.iter().filter(|it| it.metric == metric.name).collect_vec();
    let failed = report.rows.iter().filter(|row| row.status != Status::Ok).count();
    let measured =
        report.rows.iter().filter_map(|row| Some((row, row.estimate(&metric.name)?))).collect_vec();
    let total = plural(report.rows.len(), "condition");
    match (&compared[..], &measured[..]) {
        ([], _) if failed == 1 && report.rows.len() == 1 => {
            (format!("‘{}’ failed", elide(&row_name(report, 0), NAME)), "slower", Vec::new())
        }
        _ if failed > 0 => {
            let rest = (!compared.is_empty()).then(|| format!("Of the rest: {}.", tally(report, &compared)));
            (format!("{failed} of {total} failed"), "slower", rest.into_iter().collect())
        }
        _ if report.campaigns.iter().all(|campaign| campaign.validate_only) => {
            (format!("{total} checked, and not timed"), "quiet", Vec::new())
        }
        (_, []) => ("Nothing was measured".into(), "inconclusive", Vec::new()),
        ([], [(row, own)]) if report.rows.len() == 1 => {
            let (median, bounds) = estimate(metric, own.median, own.interval);
            let interval = bounds.map_or(String::new(), |it| format!("; 95% interval {}", range(&it)));
            let per = if row.kernel && metric.name == crate::record::TIME { " per iteration" } else { "" };
            let launches = plural(own.points.len(), "launch");
            let lead = format!("The median {}{per} over {launches}{interval}.", metric.label);
            (format!("‘{}’: {median}", elide(&row.condition.name, NAME)), "equivalent", vec![lead])
        }
        ([], _) => (format!("{} of {total}", capital(&metric.label)), "equivalent", Vec::new()),
        ([only], _) => duel(report, only),
        _ => {
            let worst = ORDER.into_iter().find(|&verdict| compared.iter().any(|it| it.verdict == verdict));
            let baselines = compared.iter().map(|it| &report.rows[it.baseline].label).all_equal_value();
            let against =
                baselines.map_or("each group’s baseline".into(), |it| format!("‘{}’", elide(it, NAME)));
            let lead =
                format!("{} of {}, against {against}.", plural(compared.len(), "comparison"), metric.label);
            (tally(report, &compared), Style::of(worst.unwrap_or_default()).class, vec![lead])
        }
    }
}

/// The verdicts, from the one that a reader most needs to see.
const ORDER: [Verdict; 4] = [Verdict::Slower, Verdict::Faster, Verdict::Inconclusive, Verdict::Equivalent];

/// `1 slower, 2 faster`.
fn tally(report: &Report, compared: &[&Comparison]) -> String {
    let counts = ORDER.map(|verdict| (compared.iter().filter(|it| it.verdict == verdict).count(), verdict));
    let given = counts.into_iter().filter(|(count, _)| *count > 0);
    given.map(|(count, verdict)| format!("{count} {}", verdict.word(report.headline()))).join(", ")
}

/// The headline of a report with one comparison.
fn duel(report: &Report, comparison: &Comparison) -> (String, &'static str, Vec<String>) {
    let metric = report.headline();
    let names = [comparison.candidate, comparison.baseline].map(|row| report.rows[row].label.clone());
    let names = shorten(&names, NAME);
    let (candidate, baseline) = (&names[0], &names[1]);
    let headline = match comparison.verdict {
        Verdict::Inconclusive => format!("Inconclusive: ‘{candidate}’ against ‘{baseline}’"),
        Verdict::Equivalent => format!("‘{candidate}’ is equivalent to ‘{baseline}’"),
        verdict => format!("‘{candidate}’ is {} than ‘{baseline}’", verdict.word(metric)),
    };
    let lead = comparison.ratio.map(|ratio| {
        let (figure, bounds) = change(ratio, comparison.interval);
        let interval =
            bounds.map(|it| format!(", with a {} interval of {}", level(comparison.level), range(&it)));
        format!("{}: {figure}{}.", capital(&metric.label), interval.unwrap_or_default())
    });
    (headline, Style::of(comparison.verdict).class, lead.into_iter().collect())
}

fn notice(tone: &'static str, title: impl Into<String>, lines: impl IntoIterator<Item = String>) -> Notice {
    let mut lines = lines.into_iter().collect_vec();
    let more = lines.split_off(lines.len().min(MOST_LISTED));
    Notice { tone, title: title.into(), lines, more, output: String::new() }
}

fn gate(report: &Report, gate: &Gate) -> Notice {
    let tone = match gate.outcome {
        GateOutcome::Passed => "faster",
        GateOutcome::Undecided | GateOutcome::CannotJudge => "inconclusive",
        GateOutcome::Regression => "slower",
    };
    let limit = |(name, limit): (&String, &f64)| {
        format!("{} {}", report.metric(name).map_or(name, |metric| &metric.label), percent(*limit))
    };
    let limits = report.judging.fail_above.iter().map(limit).join(", ");
    let worst_first = gate.findings.iter().sorted_by_key(|finding| std::cmp::Reverse(finding.outcome));
    notice(tone, format!("Gate {} (limit: {limits})", gate.outcome), worst_first.map(|it| it.reason.clone()))
}

fn failures(report: &Report) -> Vec<Notice> {
    let rows = report.rows.iter().enumerate().filter_map(|(index, row)| {
        let failure = row.failure.as_ref()?;
        Some((format!("‘{}’ {}", plain(&row_name(report, index)), failure.reason), failure.stderr.as_str()))
    });
    let hooks = report.campaigns.iter().flat_map(|campaign| &campaign.hook_failures).map(|failure| {
        let (sentence, stderr) = failure.split_once('\n').unwrap_or((failure, ""));
        (sentence.to_owned(), stderr)
    });
    let mut all = hooks.chain(rows);
    let quoted = |(title, stderr): (String, &str)| Notice {
        output: stderr.trim_end().lines().tail(2 * MOST_LISTED).join("\n"),
        ..notice("slower", title, [])
    };
    let mut notices = all.by_ref().take(MOST_LISTED).map(quoted).collect_vec();
    let rest = all.map(|(title, _)| title).collect_vec();
    notices.extend((!rest.is_empty()).then(|| notice("slower", plural(rest.len(), "more failure"), rest)));
    notices
}

/// What may make a figure mean something other than it seems to.
fn doubts(report: &Report) -> impl Iterator<Item = Notice> {
    let mut grave = Vec::new();
    for (metric, (index, row)) in
        shown(&report.metrics).flat_map(|it| std::iter::repeat(it).zip(report.rows.iter().enumerate()))
    {
        let own = row.estimate(&metric.name).into_iter().flat_map(|it| &it.caveats);
        let compared = report.comparison(index, &metric.name).into_iter().flat_map(|it| &it.caveats);
        let said =
            |it| format!("‘{}’: {}", elide(&row_name(report, index), 2 * NAME), caveat(it, &metric.unit));
        grave.extend(own.chain(compared).filter(|it| it.is_grave()).map(said));
    }
    let differences = report.differences.iter().map(|it| format!("{}: {} → {}", it.name, it.old, it.new));
    let unmatched = report.unmatched.iter().map(|&row| plain(&row_name(report, row)));
    let notices = [
        notice("inconclusive", "These figures may mislead", grave.into_iter().unique()),
        notice("inconclusive", "The two sides were not measured alike", differences),
        notice("inconclusive", "On one side only", unmatched),
    ];
    notices.into_iter().filter(|notice| !notice.lines.is_empty())
}

/// What a campaign left undone.
fn shortfalls(campaign: &Campaign) -> impl Iterator<Item = Notice> {
    let cut = campaign.interruption.map(|cut| {
        let title = match cut.ending {
            Some(Ending::Signal(signal)) => format!("The campaign was interrupted by signal {signal}"),
            Some(_) => "The campaign stopped early".into(),
            None => "The campaign is unfinished".into(),
        };
        let extent = match cut.planned {
            Some(planned) => format!("It has {} of the {planned} launches that were planned.", cut.done),
            None if cut.done > 0 => format!("It has {}.", plural(cut.done, "measured launch")),
            None => "Measuring had not begun.".into(),
        };
        notice("inconclusive", title, [extent])
    });
    let left = campaign.restoration.as_ref().filter(|restoration| !restoration.left.is_empty());
    cut.into_iter()
        .chain(left.map(|it| notice("inconclusive", "Machine settings not put back", it.left.clone())))
}
