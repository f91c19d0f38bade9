//! The progress bar. It is drawn only when the executor announces something, never during a launch.

use crate::campaign::Activity;
use crate::record::Phase;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::cell::Cell;
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

pub struct Bar {
    bar: Option<ProgressBar>,
    drawn: Cell<Option<(Instant, Activity)>>,
    /// The measured launches so far, and those that are expected in all.
    counts: Cell<(u64, Option<u64>)>,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a fixed template").progress_chars("█▌ ")
}

impl Bar {
    pub fn new(is_visible: bool) -> Self {
        let target = || ProgressDrawTarget::term_like(Box::new(console::Term::stderr()));
        let bar = is_visible
            .then(|| ProgressBar::with_draw_target(None, target()).with_style(style("{prefix} {wide_msg}")));
        Self { bar, drawn: Cell::default(), counts: Cell::default() }
    }

    pub fn count(&self, done: u64, expected: Option<u64>) {
        self.counts.set((done, expected));
    }

    pub fn show(&self, activity: Activity, condition: &str) {
        let Some(bar) = &self.bar else { return };
        let (done, expected) = self.counts.get();
        self.count(done + u64::from(activity == Activity::Launching(Phase::Measured)), expected);
        // A new activity may be a long one, so it is shown at once.
        if self.drawn.get().is_some_and(|(at, shown)| at.elapsed() < REDRAW_EVERY && shown == activity) {
            return;
        }
        self.drawn.set(Some((Instant::now(), activity)));
        bar.set_position(done);
        if let Some(expected) = expected.filter(|_| activity == Activity::Launching(Phase::Measured)) {
            if bar.length().is_none() {
                bar.reset_eta();
                bar.set_style(style("{prefix} ▕{bar:24}▏ {pos}/{len}, {eta} left  {wide_msg}"));
            }
            bar.set_length(expected);
        }
        bar.set_prefix(match activity {
            Activity::SettingUp => "setting up",
            Activity::Launching(Phase::Check) => "checking",
            Activity::Launching(Phase::Warmup) => "warming up",
            Activity::Launching(Phase::Measured) => "measuring",
            Activity::CleaningUp => "cleaning up",
        });
        bar.set_message(crate::render::plain(condition).to_string());
        // From the line's end, the terminal's echo of Ctrl-C would wrap, and strand the bar above it.
        let _ = console::Term::stderr().write_str("\r");
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
