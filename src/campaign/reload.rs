//! Executables in; the same bytes, cached in other pages of memory, out.
//!
//! Every launch of a file maps the same physical pages, and two copies of one program can differ by
//! percents through where theirs lie. Read anew, the files trade pages, and that cancels.

use super::Campaign;
use crate::record::{Control, ControlState, Order};
use itertools::Itertools;
use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};
use nix::sys::resource::{UsageWho, getrusage};
use std::fs::File;
use std::io::{self, BufReader};
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// The wait for the disk lets the CPUs fall asleep, which very short launches would feel.
const LEAST_REST: Duration = Duration::from_millis(40);
/// Measuring goes on for this many times as long as a reload took.
const REST_PER_COST: u32 = 6;

pub struct Reloads {
    paths: Vec<PathBuf>,
    due: Instant,
}

impl Reloads {
    /// A file that has gone is its launch's failure to report.
    fn open(&self) -> impl DoubleEndedIterator<Item = File> {
        self.paths.iter().filter_map(|path| File::open(path).ok())
    }

    fn reload(&mut self) {
        let began = Instant::now();
        for file in self.open().rev() {
            let _ = posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED);
        }
        // The pages freed last are handed out first, so each file now gets those of the next.
        self.paths.rotate_right(1);
        for file in self.open() {
            let _ = io::copy(&mut BufReader::with_capacity(1 << 16, file), &mut io::sink());
        }
        self.due = Instant::now() + (began.elapsed() * REST_PER_COST).max(LEAST_REST);
    }

    pub fn between_blocks(&mut self) {
        if Instant::now() >= self.due {
            self.reload();
        }
    }
}

impl Campaign<'_, '_> {
    /// Tries a first reload, where interleaved conditions run different files.
    pub(super) fn start_reloads(&mut self) {
        let plan = self.plan();
        let executables = plan.conditions.iter().flat_map(|condition| &condition.executable);
        let readable = executables.filter(|executable| executable.sha256.is_some());
        let paths = readable.map(|executable| executable.path.as_path().to_owned()).unique().collect_vec();
        if paths.len() < 2 || plan.order != Order::Interleaved {
            return self.rig.report(Control::Reload, ControlState::Off, "no two executables are interleaved");
        }
        let mut reloads = Reloads { paths, due: Instant::now() };
        // The kernel keeps pages that it has yet to write, such as those of a new build.
        reloads.open().for_each(|file| drop(file.sync_data()));
        let blocks_read = || getrusage(UsageWho::RUSAGE_SELF).map_or(0, |usage| usage.block_reads());
        let before = blocks_read();
        reloads.reload();
        if blocks_read() > before {
            self.rig.report(
                Control::Reload,
                ControlState::Applied,
                "executables are read anew between blocks",
            );
            self.reloads = Some(reloads);
        } else {
            let detail = "the executables stay in memory: they are in use, or on tmpfs";
            self.rig.report(Control::Reload, ControlState::Unsupported, detail);
        }
    }
}
