//! Whether a program's processes and threads want several CPUs at once, or only one after another,
//! as a compiler's passes do. It costs CPU time, so it is for warm-ups alone.

use crate::sys::tree;
use nix::unistd::Pid;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const BETWEEN_LOOKS: Duration = Duration::from_micros(200);
/// Fewer looks at a working program could miss its parallel part.
const FEWEST_LOOKS: u32 = 12;
/// A parent and its child are both runnable for a moment at each fork.
const MOST_OVERLAP: f64 = 0.03;
/// More new ids between two looks than this are not worth following.
const MOST_NEW_IDS: i32 = 2000;

/// A thread that counts the runnable descendants of a launcher, again and again.
pub struct Overlap {
    over: Arc<AtomicBool>,
    watcher: Option<JoinHandle<Option<Looks>>>,
}

#[derive(Default)]
struct Looks {
    working: u32,
    working_seconds: f64,
    /// Of every runnable thread but the first: what one CPU would add.
    overlap_seconds: f64,
}

impl Overlap {
    /// Call it before the program is started.
    pub fn watch(launcher: Pid) -> Self {
        let over = Arc::new(AtomicBool::new(false));
        let (told, first) = (over.clone(), tree::newest_id());
        let watcher = std::thread::Builder::new().spawn(move || look(launcher, first?, &told)).ok();
        Self { over, watcher }
    }

    /// Whether one CPU was seen to be enough.
    pub fn was_sequential(mut self) -> bool {
        self.end().is_some_and(|looks| {
            looks.working >= FEWEST_LOOKS && looks.overlap_seconds <= MOST_OVERLAP * looks.working_seconds
        })
    }

    fn end(&mut self) -> Option<Looks> {
        self.over.store(true, Relaxed);
        self.watcher.take()?.join().ok()?
    }
}

impl Drop for Overlap {
    fn drop(&mut self) {
        self.end();
    }
}

/// Ids are handed out in order, so only those since the last look can be new descendants.
fn look(launcher: Pid, mut newest: i32, over: &AtomicBool) -> Option<Looks> {
    let mut family = BTreeSet::from([launcher.as_raw()]);
    let (mut looks, mut then, mut runnable_then) = (Looks::default(), Instant::now(), 0_u32);
    let mut unborn = Vec::new();
    while !over.load(Relaxed) {
        std::thread::sleep(BETWEEN_LOOKS);
        let latest = tree::newest_id().filter(|latest| (0..MOST_NEW_IDS).contains(&(latest - newest)))?;
        // An id is taken a moment before its task can be seen, so an absent one gets a second look.
        for id in std::mem::take(&mut unborn).into_iter().chain(newest + 1..=latest) {
            match tree::state_and_parent(id) {
                // A thread's parent is its process's.
                Some((_, parent)) => family.extend(family.contains(&parent).then_some(id)),
                None => unborn.extend((id > newest - 8).then_some(id)),
            }
        }
        newest = latest;
        let mut runnable = 0;
        family.retain(|&id| {
            let state = tree::state_and_parent(id).map(|(state, _)| state);
            runnable += u32::from(state == Some(b'R') && id != launcher.as_raw());
            state.is_some()
        });
        // A look that came late may have been kept waiting by the very threads that it missed.
        let (seconds, most) = (then.elapsed().as_secs_f64(), runnable.max(runnable_then));
        looks.working += u32::from(runnable > 0);
        looks.working_seconds += seconds * f64::from(most.min(1));
        looks.overlap_seconds += seconds * f64::from(most.saturating_sub(1));
        (then, runnable_then) = (Instant::now(), runnable);
    }
    Some(looks)
}
