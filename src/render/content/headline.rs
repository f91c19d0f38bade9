//! A report in, what it all comes to out: the title of its page, and a sentence to go under that.

use crate::analysis::{Comparison, Report, Status, Verdict};
use crate::record::TIME;
use crate::render::document::plot::{elide, shorten};
use crate::render::document::{Cell, Tone};
use crate::render::number::{Form, change_of, estimate, interval_name, verdict_word};
use crate::render::plots::changes::baseline_name;
use crate::render::wording::{capital, plural};
use itertools::Itertools;

/// The room for a name in the title.
const NAME: usize = 48;
/// The verdicts, from the one that a reader most needs to see.
const ORDER: [Verdict; 4] = [Verdict::Slower, Verdict::Faster, Verdict::Inconclusive, Verdict::Equivalent];

pub fn headline(report: &Report) -> (Cell, String) {
    let metric = report.headline();
    let compared = report.comparisons.iter().filter(|it| it.metric == metric.name).collect_vec();
    let failed =
        report.rows.iter().filter(|row| matches!(row.status, Status::Failed | Status::TimedOut)).count();
    let total = plural(report.rows.len(), "condition");
    let counts = ORDER.map(|verdict| (verdict, compared.iter().filter(|it| it.verdict == verdict).count()));
    let counts = counts.into_iter().filter(|(_, count)| *count > 0).collect_vec();
    let tally = counts.iter().map(|&(it, count)| format!("{count} {}", verdict_word(it, metric))).join(", ");
    let first = report.rows.iter().find_map(|row| row.estimate(&metric.name));
    let title = match (&report.rows[..], &compared[..], first) {
        ([row], ..) if failed > 0 => Tone::Bad.cell(format!("‘{}’ failed", elide(&row.condition.name, NAME))),
        _ if failed > 0 => Tone::Bad.cell(format!("{failed} of {total} failed")),
        _ if report.campaigns.iter().all(|campaign| campaign.validate_only) => {
            Tone::Quiet.cell(format!("{total} checked, and not timed"))
        }
        (.., None) => Tone::Warning.cell("Nothing was measured"),
        ([row], _, Some(it)) => {
            let [median, _] = estimate(metric, it.median, it.interval);
            let per = if row.kernel && metric.name == TIME { " per iteration" } else { "" };
            let title = Tone::Equivalent.cell(format!("‘{}’: {median}", elide(&row.condition.name, NAME)));
            return (title, format!("The median {}{per}.", metric.label));
        }
        (_, [], _) => Tone::Equivalent.cell(format!("{} of {total}", capital(&metric.label))),
        (_, [only], _) => return duel(report, only),
        _ => {
            let count = plural(compared.len(), "comparison");
            let lead = format!("{count} of {}, against {}.", metric.label, baseline_name(report, &compared));
            return (Tone::from(counts[0].0).cell(tally), lead);
        }
    };
    (title, if tally.is_empty() { tally } else { format!("Of the rest: {tally}.") })
}

/// The headline of a report with one comparison.
fn duel(report: &Report, comparison: &Comparison) -> (Cell, String) {
    let metric = report.headline();
    let names =
        shorten(&[comparison.candidate, comparison.baseline].map(|row| report.rows[row].label.clone()), NAME);
    let (candidate, baseline, word) = (&names[0], &names[1], verdict_word(comparison.verdict, metric));
    let title = match comparison.verdict {
        Verdict::Inconclusive => format!("{}: ‘{candidate}’ against ‘{baseline}’", capital(word)),
        Verdict::Equivalent => format!("‘{candidate}’ is equivalent to ‘{baseline}’"),
        Verdict::Faster | Verdict::Slower => format!("‘{candidate}’ is {word} than ‘{baseline}’"),
    };
    let lead = change_of(comparison).map(|change| {
        let [size, word, bounds] = Form::fitting([change.ratio]).change(metric, change);
        let interval = change.interval.map(|_| format!(", with a {} of {bounds}", interval_name(report)));
        format!("{}: {size} {word}{}.", capital(&metric.label), interval.unwrap_or_default())
    });
    (Tone::from(comparison.verdict).cell(title), lead.unwrap_or_default())
}
