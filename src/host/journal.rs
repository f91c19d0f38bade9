//! The one file that says how to put this machine back, even after a crash.
//!
//! Each line is a checksum and JSON, appended before the change that it describes. A torn last line
//! belongs to a change that was never made. Nothing is written from a journal with any other damage.
//! It lives in `/run`, which only root can write, and is void after a reboot.

use super::Error;
use super::machine::Machine;
use super::setting::{Setting, Step};
use crate::record::short_hash;
use crate::sys;
use nix::unistd::geteuid;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

const FOLDER: &str = "/run/benchdrive";
pub const PATH: &str = "/run/benchdrive/journal";

/// How long to wait for the lock: a killed run's guardian is done within this.
pub const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Line {
    Boot(String),
    Steps(Vec<Step>),
    Settled(BTreeMap<usize, String>),
    Undoing,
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

/// Whether some run, alive or dead, has changes in force. Needs no rights.
pub fn is_changed() -> bool {
    Machine::REAL.has(PATH)
}

/// Holding one is holding the machine's lock.
pub struct Journal {
    path: PathBuf,
    boot: String,
    file: Option<File>,
    pub steps: Vec<Step>,
    /// Once all was applied: what the kernel made of each step, where that is not its new value.
    pub settled: Option<BTreeMap<usize, String>>,
    /// An undo was begun.
    pub undoing: bool,
    _lock: File,
}

impl Journal {
    /// Any steps in it are a dead run's.
    pub fn lock(machine: &Machine, patience: Duration) -> Result<Self, Error> {
        let folder = machine.path(FOLDER);
        let failed = |cause| Error::Journal { path: folder.clone(), cause };
        make_private(&folder).map_err(failed)?;
        // A file of its own, which no one else can open and so hold.
        let lock = open(&folder.join("lock")).map_err(failed)?;
        sys::lock_within(&lock, patience).map_err(|cause| {
            if cause.kind() == io::ErrorKind::WouldBlock { Error::Busy } else { failed(cause) }
        })?;
        let mut journal = Self {
            path: machine.path(PATH),
            boot: machine.text("/proc/sys/kernel/random/boot_id"),
            file: None,
            steps: Vec::new(),
            settled: None,
            undoing: false,
            _lock: lock,
        };
        journal.load().map_err(failed)?;
        Ok(journal)
    }

    fn load(&mut self) -> io::Result<()> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            read => read?,
        };
        let whole = bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let mut lines = bytes[..whole].split_inclusive(|&byte| byte == b'\n').map(Line::decode);
        if matches!(lines.next().transpose()?, Some(Line::Boot(boot)) if boot == self.boot) {
            lines.try_for_each(|line| line.map(|line| self.note(line)))?;
        }
        if self.steps.is_empty() {
            return self.clear();
        }
        self.file.insert(open(&self.path)?).set_len(whole as u64)
    }

    fn note(&mut self, line: Line) {
        match line {
            Line::Boot(_) => {}
            Line::Steps(steps) => self.steps.extend(steps),
            Line::Settled(values) => self.settled = Some(values),
            Line::Undoing => self.undoing = true,
        }
    }

    /// The line is kept in memory even if the write fails, so that an undo can go on regardless.
    fn append(&mut self, line: Line) -> Result<(), Error> {
        let written = self.write(&line);
        self.note(line);
        written.map_err(|cause| Error::Journal { path: self.path.clone(), cause })
    }

    fn write(&mut self, line: &Line) -> io::Result<()> {
        let mut text = line.encode()?;
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                text.insert_str(0, &Line::Boot(self.boot.clone()).encode()?);
                self.file.insert(open(&self.path)?)
            }
        };
        let length = file.metadata()?.len();
        // A part of a line would spoil the next one.
        file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(length)))?;
        file.sync_data()
    }

    /// Durable on return. The first old value of a file stands: a later one may be our own doing.
    pub fn record(&mut self, steps: &[Step]) -> Result<(), Error> {
        let mut steps = steps.to_vec();
        for step in steps.iter_mut().filter(|step| matches!(step.setting, Setting::File(_))) {
            if let Some(first) = self.steps.iter().find(|earlier| earlier.setting == step.setting) {
                step.old.clone_from(&first.old);
            }
        }
        self.append(Line::Steps(steps))
    }

    /// Notes how the machine reads now, so that a later change can be told from ours.
    pub fn settle(&mut self, machine: &Machine) -> Result<(), Error> {
        let read = |(at, step): (usize, &Step)| {
            Some((at, step.setting.read(machine).ok().filter(|value| *value != step.new)?))
        };
        self.append(Line::Settled(self.steps.iter().enumerate().filter_map(read).collect()))
    }

    pub fn begin_undo(&mut self) -> Result<(), Error> {
        self.append(Line::Undoing)
    }

    pub fn clear(&mut self) -> io::Result<()> {
        (self.file, self.steps, self.settled, self.undoing) = (None, Vec::new(), None, false);
        fs::remove_file(&self.path)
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
