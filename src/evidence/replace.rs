//! Replacing a file so that a reader, or a crash, sees the old one or the new one.

use super::{Error, cannot};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// The start of the name of a file that is still being written.
pub const UNFINISHED: &str = ".benchdrive-";

/// A path that has been shown to be writable, with nothing there touched yet.
pub struct Replacement {
    named: PathBuf,
    /// `None` for a device or a pipe, which is written to, not replaced.
    file: Option<PathBuf>,
}

impl Replacement {
    pub fn check(path: &Path) -> Result<Self, Error> {
        let probe = || {
            let file = match fs::metadata(path) {
                Ok(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
                Ok(found) if !found.is_file() || path.starts_with("/dev") && path.is_symlink() => {
                    return Ok(None);
                }
                Ok(_) => File::options().append(true).open(path).and_then(|_| fs::canonicalize(path))?,
                Err(_) if path.as_os_str().as_encoded_bytes().ends_with(b"/") => {
                    return Err(io::ErrorKind::IsADirectory.into());
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => std::path::absolute(path)?,
                Err(error) => return Err(error),
            };
            beside(&file).map(|_| Some(file))
        };
        Ok(Self { named: path.into(), file: probe().map_err(cannot("write", path))? })
    }

    /// The file that would be replaced.
    pub fn target(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        match &self.file {
            Some(file) => replace(file, false, content),
            None => File::options().append(true).open(&self.named).and_then(|file| fill(&file, content)),
        }
        .map_err(cannot("write", &self.named))
    }
}

fn beside(path: &Path) -> io::Result<NamedTempFile> {
    let create = |name: &Path| File::create_new(name);
    // `make_in` leaves the temporary name out of an error, and the mode to the umask.
    tempfile::Builder::new().prefix(UNFINISHED).make_in(path.parent().unwrap_or(path), create)
}

fn fill(file: &File, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, file);
    content(&mut out)?;
    out.flush()
}

/// With `durable`, the new file is on the disk before it takes the old one's place.
pub fn replace(
    path: &Path,
    durable: bool,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let new = beside(path)?;
    if let Ok(old) = fs::metadata(path) {
        new.as_file().set_permissions(Permissions::from_mode(old.permissions().mode() & 0o777))?;
    }
    fill(new.as_file(), content)?;
    if durable {
        new.as_file().sync_data()?;
    }
    new.persist(path).map(drop).map_err(|error| error.error)
}

/// Indented JSON with a final newline, which is how the small records are stored.
pub fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).expect("records are JSON") + "\n"
}
