//! `/proc` to a table of every thread in sight.

use super::machine::Machine;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

const PF_KTHREAD: u64 = 0x0020_0000;
const PF_NO_SETAFFINITY: u64 = 0x0400_0000;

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
    /// A per-CPU kernel thread is not.
    pub is_movable: bool,
}

pub type Threads = BTreeMap<i32, Thread>;

impl Thread {
    pub fn read(machine: &Machine, process: i32, id: i32) -> Option<Self> {
        let mut buffer = [0; 1024];
        let mut file = File::open(machine.path(&format!("/proc/{process}/task/{id}/stat"))).ok()?;
        let length = file.read(&mut buffer).ok()?;
        let stat = String::from_utf8_lossy(&buffer[..length]);
        // The name may hold any byte, parentheses too.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
        let fields: Vec<&str> = rest.split_ascii_whitespace().collect();
        // By its number in proc_pid_stat(5).
        let number = |field: usize| fields.get(field - 3)?.parse::<i64>().ok();
        let flags = number(9)? as u64;
        Some(Self {
            id,
            started: number(22)? as u64,
            process,
            parent: number(4)? as i32,
            session: number(6)? as i32,
            foreground: (number(7)? != 0).then_some(number(8)? as i32),
            name: name.to_owned(),
            state: fields[0].chars().next()?,
            cpu: number(39)? as usize,
            is_kernel: flags & PF_KTHREAD != 0,
            is_movable: flags & PF_NO_SETAFFINITY == 0,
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
