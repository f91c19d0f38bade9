//! A folder that is being written.
//!
//! A block's records go out in one `write`, so killing the driver loses no finished block. They
//! reach the disk within a few seconds more, always between launches.

use super::checked::Chain;
use super::claim::{self, Claim};
use super::manifest::unseal;
use super::read::read_up_to;
use super::replace::{UNFINISHED, pretty, replace};
use super::{CONFIG, DISCARDED, ENVIRONMENT, Error, RAW, SESSIONS, cannot, config};
use crate::record::{Config, Environment, Evidence, Launch, Plan, Session};
use crate::sys;
use serde::Serialize;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const SYNC_EVERY: Duration = Duration::from_secs(5);
/// A killed driver's lock lives on in any child that it had forked, until that child's `execve`.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

pub struct Store {
    folder: PathBuf,
    /// The open `raw.jsonl`, which also holds the lock on the folder.
    raw: File,
    /// Stands in for the lock where the file system has none.
    _claim: Option<Claim>,
    /// The bytes of `raw` that hold whole blocks.
    length: u64,
    chain: Chain,
    synced: Instant,
    condition_ids: Vec<String>,
}

#[derive(Serialize)]
struct Record<'a> {
    id: String,
    #[serde(flatten)]
    launch: &'a Launch,
}

impl Store {
    /// Writes the evidence so far. It refuses a folder that holds anything but the remains of an earlier attempt to create one.
    pub fn create(folder: &Path, evidence: &Evidence) -> Result<Self, Error> {
        fs::create_dir_all(folder).map_err(cannot("create", folder))?;
        Self::check_vacant(folder)?;
        let mut store = Self::lock(folder, File::options().create(true))?;
        // The check is repeated, now that no other driver can be creating it.
        Self::check_vacant(folder)?;
        store.chain = Chain::of(&evidence.config);
        store.save_config(&evidence.config)?;
        store.save_sessions(&evidence.sessions)?;
        evidence.environment.as_ref().map_or(Ok(()), |environment| store.save_environment(environment))?;
        evidence.launches.chunks(1024).try_for_each(|launches| store.append(launches))?;
        store.sync()?;
        Ok(store)
    }

    pub fn check_vacant(folder: &Path) -> Result<(), Error> {
        if folder.join(CONFIG).exists() {
            return Err(Error::Occupied(folder.into()));
        }
        let is_remnant = |entry: fs::DirEntry| {
            let empty = entry.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
            let is_claim = entry.file_name().to_string_lossy().starts_with(claim::PREFIX);
            is_claim
                || is_unfinished(&entry)
                || entry.file_name() == RAW && empty
                || entry.file_name() == "lost+found"
        };
        let vacant = fs::read_dir(folder).into_iter().flatten().flatten().all(is_remnant);
        if vacant { Ok(()) } else { Err(Error::NotEmpty(folder.into())) }
    }

    /// Locks and reads a folder, and changes nothing in it.
    pub fn reopen(folder: &Path) -> Result<(Self, Evidence), Error> {
        if !folder.join(CONFIG).exists() && folder.is_dir() {
            return Err(Error::NoConfig(folder.into()));
        }
        let mut store = Self::lock(folder, &mut File::options())?;
        let (mut evidence, _) = read_up_to(folder, usize::MAX)?;
        config::expand_home(&mut evidence.config.plan);
        store.identify(&evidence.config.plan);
        Ok((store, evidence))
    }

    fn lock(folder: &Path, options: &mut fs::OpenOptions) -> Result<Self, Error> {
        let path = folder.join(RAW);
        let raw = options.read(true).append(true).open(&path).map_err(cannot("open", &path))?;
        let refusal = |error: io::Error| match (error.kind(), error.get_ref()) {
            (io::ErrorKind::WouldBlock, Some(file)) => Error::Claimed(folder.into(), file.to_string()),
            (io::ErrorKind::WouldBlock, None) => Error::Locked(folder.into()),
            _ => cannot("lock", &path)(error),
        };
        let _claim = match sys::lock_within(&raw, LOCK_PATIENCE) {
            Err(error)
                if matches!(error.raw_os_error(), Some(libc::ENOSYS | libc::ENOLCK | libc::EOPNOTSUPP)) =>
            {
                sys::retry_while_busy(LOCK_PATIENCE, || Claim::take(folder)).map(Some)
            }
            locked => locked.map(|()| None),
        }
        .map_err(refusal)?;
        let (chain, synced) = (Chain::default(), Instant::now());
        Ok(Self { folder: folder.into(), raw, _claim, length: 0, chain, synced, condition_ids: Vec::new() })
    }

    /// Readies a reopened folder for more launches after its first `launches`. The rest, and a torn
    /// last line, move to `discarded.jsonl`.
    pub fn continue_after(&mut self, launches: usize) -> Result<(), Error> {
        let (_, position) = read_up_to(&self.folder, launches)?;
        (self.chain, self.length) = (position.chain, position.bytes);
        let mut discard = || {
            unseal(&self.folder)?;
            let mut stale = fs::read_dir(&self.folder)?.flatten().filter(is_unfinished);
            stale.try_for_each(|entry| fs::remove_file(entry.path()))?;
            if self.raw.metadata()?.len() > position.bytes {
                let mut discarded =
                    File::options().create(true).append(true).open(self.folder.join(DISCARDED))?;
                self.raw.seek(SeekFrom::Start(position.bytes))?;
                io::copy(&mut self.raw, &mut discarded)?;
                discarded.write_all(b"\n")?;
                self.raw.set_len(position.bytes)?;
            }
            Ok(())
        };
        discard().map_err(cannot("recover", &self.folder))
    }

    pub fn append(&mut self, launches: &[Launch]) -> Result<(), Error> {
        let mut lines = Vec::with_capacity(1024);
        for launch in launches {
            let id = format!("{}-{}-{}", self.condition_ids[launch.condition], launch.phase, launch.index);
            let mut object = Vec::with_capacity(512);
            serde_json::to_writer(&mut object, &Record { id, launch }).expect("a launch is JSON");
            self.chain.write(&object, &mut lines);
        }
        if let Err(error) = self.raw.write_all(&lines) {
            // The report will be of whole blocks, and so should the file be. Failing that, a resume sees to it.
            let _ = self.raw.set_len(self.length);
            return Err(cannot("write", &self.folder.join(RAW))(error));
        }
        self.length += lines.len() as u64;
        if self.synced.elapsed() > SYNC_EVERY { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> Result<(), Error> {
        let synced = self.raw.sync_data().and_then(|()| File::open(&self.folder)?.sync_all());
        synced.map_err(cannot("write", &self.folder.join(RAW)))?;
        self.synced = Instant::now();
        Ok(())
    }

    fn identify(&mut self, plan: &Plan) {
        self.condition_ids = plan.conditions.iter().map(|condition| condition.id()).collect();
    }

    pub fn save_config(&mut self, config: &Config) -> Result<(), Error> {
        self.identify(&config.plan);
        self.save(CONFIG, &config::to_bytes(config))
    }

    pub fn save_sessions(&self, sessions: &[Session]) -> Result<(), Error> {
        self.save(SESSIONS, pretty(&sessions).as_bytes())
    }

    pub fn save_environment(&self, environment: &Environment) -> Result<(), Error> {
        self.save(ENVIRONMENT, pretty(environment).as_bytes())
    }

    fn save(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        replace(&path, true, |out| out.write_all(bytes)).map_err(cannot("write", &path))
    }
}

fn is_unfinished(entry: &fs::DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(UNFINISHED.as_bytes())
}
