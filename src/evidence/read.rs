//! A folder to [`Evidence`], with every record checked.

use super::checked::Chain;
use super::{CONFIG, ENVIRONMENT, Error, MANIFEST, PRIMARY, RAW, SESSIONS, cannot, config, damaged};
use crate::record::{Evidence, Launch, Session};
use serde::de::{DeserializeOwned, IgnoredAny};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;

/// Room for the most values that a launch may send, in their longest spelling.
const MOST_RECORD_BYTES: u64 = 64 << 20;

pub fn is_campaign(path: &Path) -> bool {
    [CONFIG, RAW].iter().any(|name| path.join(name).exists())
}

/// A last line that a crash cut short is passed over.
pub fn read(folder: &Path) -> Result<Evidence, Error> {
    read_up_to(folder, usize::MAX).map(|(evidence, _)| evidence)
}

/// The state of `raw.jsonl` after the records that were read.
pub struct Position {
    pub bytes: u64,
    pub chain: Chain,
}

pub fn read_up_to(folder: &Path, launches: usize) -> Result<(Evidence, Position), Error> {
    let path = folder.join(CONFIG);
    let bytes = fs::read(&path).map_err(|error| match error.kind() {
        ErrorKind::NotFound if folder.is_dir() => Error::NoConfig(folder.into()),
        _ => cannot("read", &path)(error),
    })?;
    let mut evidence = Evidence {
        config: config::from_bytes(&path, &bytes)?,
        environment: optional(&folder.join(ENVIRONMENT))?,
        sessions: optional::<Vec<Session>>(&folder.join(SESSIONS))?.unwrap_or_default(),
        launches: Vec::new(),
    };
    let position = read_launches(&folder.join(RAW), &mut evidence, launches)?;
    Ok((evidence, position))
}

pub fn optional<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Error> {
    match fs::read(path) {
        Ok(bytes) => serde_json::from_slice(&bytes).map_err(|error| damaged(path, error)),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(cannot("read", path)(error)),
    }
}

fn read_launches(path: &Path, evidence: &mut Evidence, most: usize) -> Result<Position, Error> {
    let unreadable = cannot("read", path);
    let mut file = BufReader::with_capacity(1 << 16, File::open(path).map_err(&unreadable)?);
    let mut position = Position { bytes: 0, chain: Chain::of(&evidence.config) };
    let mut line = Vec::new();
    while evidence.launches.len() < most {
        line.clear();
        file.by_ref().take(MOST_RECORD_BYTES).read_until(b'\n', &mut line).map_err(&unreadable)?;
        let last = file.fill_buf().map_err(&unreadable)?.is_empty();
        if last && (!line.ends_with(b"\n") || serde_json::from_slice::<IgnoredAny>(&line).is_err()) {
            break;
        }
        let bad = |problem: &str| damaged(path, format!("line {} {problem}", evidence.launches.len() + 1));
        if !position.chain.accept(&line) {
            return Err(bad(&format!(
                "fails its checksum: it was altered, a line before it is missing, or it does not belong with this {CONFIG}"
            )));
        }
        let mut launch: Launch =
            serde_json::from_slice(&line).map_err(|error| bad(&format!("is no record: {error}")))?;
        if launch.condition >= evidence.config.plan.conditions.len()
            || launch.session >= evidence.sessions.len()
        {
            return Err(bad(&format!(
                "names a condition or a session that {CONFIG} and {SESSIONS} do not have"
            )));
        }
        launch.metrics.0.shrink_to_fit();
        launch.kernel.iter_mut().for_each(|kernel| kernel.samples_seconds.shrink_to_fit());
        evidence.launches.push(launch);
        position.bytes += line.len() as u64;
    }
    Ok(position)
}

/// Whether this is the name of a file that cannot be derived again.
pub fn is_own_file(path: &Path) -> bool {
    PRIMARY.iter().chain([&MANIFEST]).any(|name| path.ends_with(name))
}
