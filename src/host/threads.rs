//! Reads a table of every visible thread from `/proc`.

use super::machine::Machine;
use procfs::FromRead;
use procfs::process::{Stat, StatFlags};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

/// How often to look again for threads that were born during a pass over all of them.
pub const PASSES: usize = 4;

/// Ids are reused; an id with its start time is not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity(pub i32, pub u64);

#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub id: i32,
    pub started: u64,
    /// The id of its process's first thread.
    pub process: i32,
    pub parent: i32,
    pub session: i32,
    /// The foreground process group of its terminal, where it has one.
    pub foreground: Option<i32>,
    pub name: String,
    pub state: char,
    pub cpu: usize,
    pub is_kernel: bool,
    /// Whether its CPUs can be set. Those of a per-CPU kernel thread cannot.
    pub is_movable: bool,
}

pub type Threads = BTreeMap<i32, Thread>;

impl Thread {
    pub fn read(machine: &Machine, process: i32, id: i32) -> Option<Self> {
        let stat = Stat::from_file(machine.path(&format!("/proc/{process}/task/{id}/stat"))).ok()?;
        Some(Self {
            id,
            started: stat.starttime,
            process,
            parent: stat.ppid,
            session: stat.session,
            foreground: (stat.tty_nr != 0).then_some(stat.tpgid),
            state: stat.state,
            cpu: stat.processor? as usize,
            is_kernel: stat.flags & StatFlags::PF_KTHREAD.bits() != 0,
            is_movable: stat.flags & StatFlags::PF_NO_SETAFFINITY.bits() == 0,
            name: stat.comm,
        })
    }

    pub fn identity(&self) -> Identity {
        Identity(self.id, self.started)
    }

    pub fn is_dead(&self) -> bool {
        matches!(self.state, 'Z' | 'X')
    }

    /// Whom it inherited its CPUs and priority from, as far as the kernel remembers.
    pub fn origin(&self) -> i32 {
        if self.id == self.process { self.parent } else { self.process }
    }
}

pub fn own_id() -> i32 {
    nix::unistd::getpid().as_raw()
}

/// Each thread's process and id. Far cheaper than reading each.
pub fn ids(machine: &Machine) -> impl Iterator<Item = (i32, i32)> {
    machine.numbered::<i32>("/proc", "").into_iter().flat_map(|process| {
        let folder = format!("/proc/{process}/task");
        // The folder has two links and one for each thread.
        let is_alone = machine.path(&folder).metadata().is_ok_and(|folder| folder.nlink() == 3);
        let ids = if is_alone { vec![process] } else { machine.numbered(&folder, "") };
        ids.into_iter().map(move |id| (process, id))
    })
}

pub fn all(machine: &Machine) -> Threads {
    let mut threads = Threads::new();
    add_newcomers(machine, &mut threads);
    threads
}

/// Adds the threads that the table lacks, and gives their ids.
pub fn add_newcomers(machine: &Machine, threads: &mut Threads) -> Vec<i32> {
    let unknown = ids(machine).filter(|(_, id)| !threads.contains_key(id));
    let found: Threads = unknown.filter_map(|(of, id)| Some((id, Thread::read(machine, of, id)?))).collect();
    let ids = found.keys().copied().collect();
    threads.extend(found);
    ids
}

/// A thread, its process, its parent and so on up to init.
pub fn lineage(threads: &Threads, id: i32) -> impl Iterator<Item = &Thread> {
    // The table is no snapshot, so a reused id could close a loop.
    std::iter::successors(threads.get(&id), |thread| threads.get(&thread.origin())).take(threads.len())
}

/// Whether a process is `ancestor` or below it now.
pub fn descends_from(machine: &Machine, process: i32, ancestor: i32) -> bool {
    let parent = |&process: &i32| Thread::read(machine, process, process).map(|thread| thread.parent);
    std::iter::successors(Some(process), parent).any(|process| process == ancestor)
}
