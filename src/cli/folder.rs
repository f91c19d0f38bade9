//! Where a campaign's evidence goes. Without `--out` it stays in memory, until the campaign turns out
//! to be worth keeping.

use crate::evidence::{self, Error, Store};
use crate::record::Evidence;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// A campaign that took longer is too dear to throw away.
const WORTH_KEEPING: Duration = Duration::from_secs(60);

pub struct Folder {
    on_disk: Option<(PathBuf, Store)>,
    /// The empty folder that is held ready for the evidence, and removed unless that is kept.
    spare: Option<TempDir>,
    pub is_named: bool,
    /// When the evidence is due to go to a temporary folder.
    keep_from: Option<Instant>,
}

/// Gives the session the fingerprint that a run without a folder does not take at its start.
pub fn name_the_machine(evidence: &mut Evidence) {
    let unnamed = evidence.sessions.last_mut().filter(|session| session.machine_fingerprint.is_empty());
    unnamed.into_iter().for_each(|session| session.machine_fingerprint = crate::host::machine_fingerprint());
}

impl Folder {
    pub fn named(path: PathBuf, store: Store) -> Self {
        Self { on_disk: Some((path, store)), spare: None, is_named: true, keep_from: None }
    }

    /// The temporary folder is made now, so that a long run does not find out at its end that it cannot be.
    pub fn unnamed() -> std::io::Result<Self> {
        let (spare, keep_from) = (Some(evidence::private_folder()?), Some(Instant::now() + WORTH_KEEPING));
        Ok(Self { on_disk: None, spare, is_named: false, keep_from })
    }

    pub fn path(&self) -> Option<&Path> {
        self.on_disk.as_ref().map(|(path, _)| path.as_path())
    }

    /// Does nothing while the evidence is only in memory.
    pub fn write(&mut self, write: impl FnOnce(&mut Store) -> Result<(), Error>) -> Result<(), Error> {
        self.on_disk.as_mut().map_or(Ok(()), |(_, store)| write(store))
    }

    /// Puts the evidence into a temporary folder, unless it is on disk already.
    pub fn keep(&mut self, evidence: &mut Evidence) -> Result<(), Error> {
        if let Some(folder) = self.spare.take() {
            name_the_machine(evidence);
            let store = Store::create(folder.path(), evidence)?;
            self.on_disk = Some((folder.keep(), store));
        }
        Ok(())
    }

    /// Keeps the evidence of a long campaign, so that even a SIGKILL does not lose it.
    pub fn keep_if_long(&mut self, evidence: &mut Evidence) {
        if self.keep_from.take_if(|from| Instant::now() >= *from).is_some() {
            // Nobody asked for the folder, so the campaign goes on without it.
            let _ = self.keep(evidence);
        }
    }
}
