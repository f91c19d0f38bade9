//! Interleaved launches in; the comparisons in which one side's daemon may serve the other out.

use super::{Caveat, Report};
use crate::record::{Condition, Launch};
use itertools::Itertools;

/// Withholds a verdict where a row found a daemon that another version of its program had started.
pub(super) fn withhold(report: &mut Report, launches: &[Launch]) {
    let starts = launches.iter().filter(|it| it.daemons > 0).map(|it| (it.session, it.condition));
    let starts = starts.unique().collect_vec();
    if starts.is_empty() {
        return;
    }
    let programs = report.rows.iter().map(|row| Program::of(&row.condition)).collect_vec();
    let lender = |row: usize| {
        let has_own = |session| starts.iter().any(|&(at, it)| at == session && programs[it] == programs[row]);
        starts.iter().find(|&&(at, it)| programs[it].name() == programs[row].name() && !has_own(at))
    };
    for comparison in
        report.comparisons.iter_mut().filter(|it| programs[it.baseline] != programs[it.candidate])
    {
        if let Some(&(_, row)) = lender(comparison.candidate).or_else(|| lender(comparison.baseline)) {
            comparison.withhold(Caveat::SharedDaemon { started_by: report.rows[row].condition.name.clone() });
        }
    }
}

/// What a row runs, apart from its arguments.
#[derive(PartialEq)]
struct Program<'a> {
    /// The command up to its program, which may follow variables that are set for it.
    words: Vec<String>,
    commit: Option<&'a String>,
    sha256: Option<&'a String>,
    env: &'a std::collections::BTreeMap<String, String>,
}

impl<'a> Program<'a> {
    fn of(condition: &'a Condition) -> Self {
        let words = shell_words::split(&condition.command).unwrap_or_default().into_iter();
        Self {
            words: words.take_while_inclusive(|word| word == "env" || word.contains('=')).collect(),
            commit: condition.commit.as_ref(),
            sha256: condition.executable.as_ref().and_then(|it| it.sha256.as_ref()),
            env: &condition.env,
        }
    }

    fn name(&self) -> Option<&str> {
        self.words.last()?.rsplit('/').next()
    }
}
