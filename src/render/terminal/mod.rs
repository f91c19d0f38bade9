//! A report or a history in, the screen out: 80 columns, words before colour.

mod analyses;
mod history;
mod notes;
mod results;
mod run;
mod screen;
mod table;

pub use history::terminal_history;

use crate::analysis::Report;
use screen::Screen;

pub fn terminal(report: &Report, color: bool) -> String {
    let mut screen = Screen::new(color);
    run::heading(&mut screen, report);
    if report.campaigns.iter().all(|campaign| campaign.validate_only) {
        results::checks(&mut screen, report);
    } else {
        results::results(&mut screen, report);
        analyses::analyses(&mut screen, report);
    }
    run::failures(&mut screen, report);
    run::closing(&mut screen, report);
    screen.finish()
}

#[cfg(test)]
mod tests;
