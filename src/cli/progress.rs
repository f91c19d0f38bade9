//! The progress bar. It is drawn only when the loop reports, which is never during a launch.

use crate::campaign::Progress;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::time::{Duration, Instant};

const REDRAW_EVERY: Duration = Duration::from_millis(100);

pub struct Bar {
    bar: Option<ProgressBar>,
    drawn: Option<(Instant, &'static str)>,
    counting: bool,
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("a fixed template").progress_chars("█▌ ")
}

impl Bar {
    pub fn new(visible: bool) -> Self {
        let target = || ProgressDrawTarget::term_like(Box::new(console::Term::stderr()));
        let bar = visible
            .then(|| ProgressBar::with_draw_target(None, target()).with_style(style("{prefix} {wide_msg}")));
        Self { bar, drawn: None, counting: false }
    }

    pub fn show(&mut self, progress: &Progress) {
        let Some(bar) = &self.bar else { return };
        // A new activity may be a long one, so it is shown at once.
        if self
            .drawn
            .is_some_and(|(at, activity)| at.elapsed() < REDRAW_EVERY && activity == progress.activity)
        {
            return;
        }
        self.drawn = Some((Instant::now(), progress.activity));
        if progress.planned > 0 {
            bar.set_length(progress.planned);
        }
        bar.set_position(progress.done);
        if progress.planned > 0 && !std::mem::replace(&mut self.counting, true) {
            bar.reset_eta();
            bar.set_style(style("{prefix} ▕{bar:24}▏ {pos}/{len}, {eta} left  {wide_msg}"));
        }
        bar.set_prefix(progress.activity);
        bar.set_message(crate::render::plain(progress.condition).to_string());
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
