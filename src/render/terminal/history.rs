//! A history in, a table of each shown metric by commit out.

use super::results::{change, figure};
use super::screen::{Screen, Tone};
use super::table::{Cell, Kind, Line, Table};
use crate::analysis::{Caveat, DRIFT_ALLOWANCE, History};
use crate::render::{caveat, plural};

pub fn terminal_history(history: &History, color: bool) -> String {
    let mut screen = Screen::new(color);
    let count = plural(history.revisions.len(), "campaign");
    screen.say(&format!("{count}, oldest first, each against the one before"), Tone::Strong);
    let columns = [
        ("median", Kind::Number),
        ("95% interval", Kind::Range),
        ("change", Kind::Number),
        ("95% interval", Kind::Range),
        ("", Kind::Words),
        ("date", Kind::Extra),
    ];
    for metric in history.metrics.iter().filter(|metric| metric.shown) {
        let mut table = Table::new(&metric.label, &columns);
        for trend in history.trends.iter().filter(|trend| trend.metric == metric.name) {
            table.lines.push(Line::Title(trend.condition.name.clone()));
            let mut machine = None;
            for step in &trend.steps {
                let revision = &history.revisions[step.revision];
                let moved =
                    machine.replace(&revision.machine).is_some_and(|before| *before != revision.machine);
                let mut cells = figure(metric, step.median, step.interval).to_vec();
                cells.extend(match step.change {
                    Some(it) => change(metric, it.ratio, it.interval, it.verdict),
                    None if moved => {
                        [Cell::default(), Cell::default(), ("new machine".into(), Tone::Warning)]
                    }
                    None => Default::default(),
                });
                cells.push((format!("{:.10}", revision.date), Tone::Quiet));
                table.lines.push(Line::Row(revision.label.clone(), cells));
            }
        }
        table.print(&mut screen);
    }
    if history.metrics.iter().any(|metric| metric.shown && metric.unit == "s") {
        screen.gap();
        screen.say(&caveat(&Caveat::Unpaired { allowance: DRIFT_ALLOWANCE }, "s"), Tone::Normal);
    }
    screen.finish()
}
