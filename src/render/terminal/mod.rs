//! A report or a history in, the screen out: 80 columns, words before colour.

mod analyses;
mod history;
mod notes;
mod results;
mod run;
mod screen;
mod table;

pub use history::terminal_history;
pub(super) use screen::{Piece, Tone};
pub(super) use table::{Kind, Line, Table};

use crate::analysis::Report;
use screen::Screen;

pub fn terminal(report: &Report, color: bool) -> String {
    let mut screen = Screen::new(color);
    account(&mut screen, report);
    run::gate(&mut screen, report);
    screen.finish()
}

/// What the screen says, for a document to lay out. A document is read from the top, so the gate leads.
pub(super) fn pieces(report: &Report) -> Vec<Piece> {
    let mut screen = Screen::new(false);
    screen.pieces = Some(Vec::new());
    run::gate(&mut screen, report);
    account(&mut screen, report);
    screen.pieces.unwrap_or_default()
}

fn account(screen: &mut Screen, report: &Report) {
    run::heading(screen, report);
    if report.campaigns.iter().all(|campaign| campaign.validate_only) {
        results::checks(screen, report);
    } else {
        results::results(screen, report);
        analyses::analyses(screen, report);
    }
    run::failures(screen, report);
    run::closing(screen, report);
}

#[cfg(test)]
mod tests;
