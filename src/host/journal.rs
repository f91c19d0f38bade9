//! The one file that says how to put this machine back, even after a crash.
//!
//! Each line is a checksum and JSON, appended before the change that it describes. A torn last line
//! belongs to a change that was never made. Nothing is written from a journal with any other damage.
//! It lives in `/run`, which only root can write, and is void after a reboot.

use super::Error;
use super::container::{self, View};
use super::machine::Machine;
use super::setting::{Attribute, Kind, Setting, Step};
use crate::record::short_hash;
use crate::sys;
use nix::unistd::geteuid;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::Duration;

const FOLDER: &str = "/run/benchdrive";
pub const PATH: &str = "/run/benchdrive/journal";

/// How long to wait for the lock: a killed run's guardian is done within this.
pub const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Boot(String),
    Steps(View, Vec<Step>),
    /// The steps so far are written. These ones, by position, read as something else than their new value.
    Settled(BTreeMap<usize, String>),
    Undoing,
    /// The steps so far need no more undoing.
    Undone,
}

impl Line {
    fn encode(&self) -> io::Result<String> {
        let json = serde_json::to_string(self)? + "\n";
        Ok(format!("{} {json}", short_hash(json.as_bytes())))
    }

    fn decode(bytes: &[u8]) -> io::Result<Self> {
        let parts = str::from_utf8(bytes).ok().and_then(|text| text.split_once(' '));
        let intact = parts.filter(|(checksum, json)| *checksum == short_hash(json.as_bytes()));
        intact.and_then(|(_, json)| serde_json::from_str(json).ok()).ok_or_else(|| {
            io::Error::other(format!(
                "it is damaged, or another version's; restore with that version, or remove {PATH} and reboot"
            ))
        })
    }
}

/// Whether some run, alive or dead, has changes in force. Only root can tell of a container's run.
pub fn is_changed() -> bool {
    exists(&Machine::REAL)
}

pub fn exists(machine: &Machine) -> bool {
    machine.has(PATH) || !container::read_copy(machine).is_empty()
}

/// The journal of this machine. Holding one is holding the machine's lock.
pub struct Journal {
    machine: Machine,
    view: View,
    /// The file's content.
    bytes: Vec<u8>,
    /// How many of those bytes are in the copy that outlives a container, if there is one.
    copied: Option<usize>,
    pub entries: Vec<Entry>,
    /// The last writer died or stopped between two steps, so that side effects are unrecorded.
    pub is_cut_short: bool,
    _locks: (File, Option<File>),
}

pub struct Entry {
    pub step: Step,
    /// What the setting read as once all steps were written.
    pub settled: Option<String>,
    /// It still needs undoing, and this process can see what it names.
    pub is_open: bool,
}

impl Entry {
    /// Whether the setting reads `now` because of our writes, and not someone else's.
    pub fn explains(&self, machine: &Machine, now: &str, was_cut_short: bool) -> bool {
        let Step { setting, new, kind, .. } = &self.step;
        let has_side_effects = *kind == Kind::SideEffect || setting.attribute() == Some(Attribute::Cpus);
        self.settled.as_deref() == Some(now)
            || was_cut_short && has_side_effects
            || setting.shows(machine, now, new)
    }
}

impl Journal {
    /// Takes the lock. Any entries that it then has are a dead run's.
    pub fn lock(machine: &Machine, patience: Duration) -> Result<Self, Error> {
        let folder = machine.path(FOLDER);
        let failed = |cause: io::Error| match cause.kind() {
            io::ErrorKind::WouldBlock => Error::Busy,
            _ => Error::Journal { path: folder.clone(), cause },
        };
        make_private(&folder).map_err(failed)?;
        // The lock is on a file of its own, which no one else can open and so hold.
        let lock = open(&folder.join("lock")).map_err(failed)?;
        sys::lock_within(&lock, patience).map_err(failed)?;
        let (presence, is_alone) = container::announce(machine);
        let mut journal = Self {
            machine: machine.clone(),
            view: View::of(machine),
            bytes: Vec::new(),
            copied: None,
            entries: Vec::new(),
            is_cut_short: false,
            _locks: (lock, presence),
        };
        journal.load(is_alone).map_err(failed)?;
        Ok(journal)
    }

    fn boot(&self) -> String {
        self.machine.text("/proc/sys/kernel/random/boot_id")
    }

    /// Reads the file, or else takes over the copy of a container that has died.
    fn load(&mut self, is_alone: bool) -> io::Result<()> {
        let path = self.machine.path(PATH);
        let own = if path.try_exists()? { fs::read(&path)? } else { Vec::new() };
        let copy = container::read_copy(&self.machine);
        let is_foreign = !own.starts_with(&copy);
        if is_foreign && !is_alone {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        let copied = Some(copy.len()).filter(|&length| length > 0);
        let mut bytes = if is_foreign { copy } else { own };
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        self.copied = copied.map(|length| length.min(bytes.len()));
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').map(Line::decode);
        if matches!(lines.next().transpose()?, Some(Line::Boot(boot)) if boot == self.boot()) {
            lines.try_for_each(|line| line.map(|line| self.note(line)))?;
        }
        if self.open_entries().next().is_none() {
            return self.clear();
        }
        let mut file = open(&path)?;
        file.set_len(if is_foreign { 0 } else { bytes.len() as u64 })?;
        self.bytes = bytes;
        if is_foreign { file.write_all(&self.bytes) } else { Ok(()) }
    }

    fn note(&mut self, line: Line) {
        self.is_cut_short = matches!(line, Line::Steps(..) | Line::Undoing);
        match line {
            Line::Boot(_) | Line::Undoing => {}
            Line::Steps(view, steps) => {
                let entry = |step: Step| Entry {
                    is_open: self.view.shares(&view, &step.setting),
                    settled: None,
                    step,
                };
                self.entries.extend(steps.into_iter().map(entry));
            }
            Line::Settled(mut values) => {
                for (at, entry) in self.entries.iter_mut().enumerate() {
                    entry.settled.get_or_insert_with(|| values.remove(&at).unwrap_or(entry.step.new.clone()));
                }
            }
            Line::Undone => self.entries.iter_mut().for_each(|entry| entry.is_open = false),
        }
    }

    pub fn open_entries(&self) -> impl DoubleEndedIterator<Item = (usize, &Entry)> {
        self.entries.iter().enumerate().filter(|(_, entry)| entry.is_open)
    }

    /// The lines are kept in memory even if the write fails, so that an undo can go on regardless.
    fn append(&mut self, lines: Vec<Line>) -> Result<(), Error> {
        let boot = self.bytes.is_empty().then(|| Line::Boot(self.boot()));
        let text: io::Result<String> = boot.iter().chain(&lines).map(Line::encode).collect();
        lines.into_iter().for_each(|line| self.note(line));
        let written = text.and_then(|text| self.write(&text));
        written.map_err(|cause| Error::Journal { path: self.machine.path(PATH), cause })
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        let mut file = open(&self.machine.path(PATH))?;
        // A part of a line would spoil the next one.
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(self.bytes.len() as u64)))?;
        self.bytes.extend(text.as_bytes());
        file.sync_data()?;
        let outlives = |(_, it): (_, &Entry)| it.step.changes() && self.view.is_outlived_by(&it.step.setting);
        if self.copied.is_some() || self.open_entries().any(outlives) {
            container::extend_copy(&self.machine, &self.bytes, self.copied)?;
            self.copied = Some(self.bytes.len());
        }
        Ok(())
    }

    /// Stores steps before they are written. The first old value of a file stands, since a later one
    /// may be our own doing.
    pub fn record(&mut self, steps: &[Step]) -> Result<(), Error> {
        let mut steps = steps.to_vec();
        for step in steps.iter_mut().filter(|step| matches!(step.setting, Setting::File(_))) {
            if let Some((_, first)) = self.open_entries().find(|(_, it)| it.step.setting == step.setting) {
                step.old.clone_from(&first.step.old);
            }
        }
        self.append(vec![Line::Steps(self.view.clone(), steps)])
    }

    /// Notes how the latest steps read now, so that a later change can be told from ours.
    pub fn settle(&mut self) -> Result<(), Error> {
        if !self.is_cut_short {
            return Ok(());
        }
        let read = |(at, Entry { step, .. }): (usize, &Entry)| {
            Some((at, step.setting.read(&self.machine).ok().filter(|value| *value != step.new)?))
        };
        let values = self.open_entries().filter(|(_, it)| it.settled.is_none()).filter_map(read).collect();
        self.append(vec![Line::Settled(values)])
    }

    pub fn begin_undo(&mut self) -> Result<(), Error> {
        self.append(vec![Line::Undoing])
    }

    /// Keeps only these steps, which could not be undone, for another try.
    pub fn keep_only(&mut self, steps: Vec<Step>) -> Result<(), Error> {
        self.append(vec![Line::Undone, Line::Steps(self.view.clone(), steps)])?;
        self.settle()
    }

    pub fn clear(&mut self) -> io::Result<()> {
        (self.bytes, self.entries, self.is_cut_short) = (Vec::new(), Vec::new(), false);
        self.copied.take().map_or(Ok(()), |_| container::remove_copy(&self.machine))?;
        if self.machine.has(PATH) { fs::remove_file(self.machine.path(PATH)) } else { Ok(()) }
    }
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW).open(path)
}

/// Whoever can write the journal can make root write any file.
fn make_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o755).create(folder)?;
    let found = folder.symlink_metadata()?;
    if found.is_dir() && found.uid() == geteuid().as_raw() && found.mode() & 0o022 == 0 {
        return Ok(());
    }
    Err(io::Error::other("someone other than root can write there; remove that folder"))
}
