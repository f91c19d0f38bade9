//! One writer for a folder on a file system that has no `flock`, as Lustre may be mounted.
//!
//! A writer creates a file that names its process, and then looks for others. Of two that start at
//! once, at least one sees the other and steps back.

use crate::record::short_hash;
use procfs::process::Process;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub const PREFIX: &str = ".writer-";

/// Dropping it gives the folder up.
pub struct Claim(PathBuf);

impl Claim {
    /// Fails with `WouldBlock`, and names the other writer's file, where there is one.
    pub fn take(folder: &Path) -> io::Result<Self> {
        // A process id means something only within one boot and one PID namespace.
        let scope = (fs::read("/proc/sys/kernel/random/boot_id")?, fs::read_link("/proc/self/ns/pid").ok());
        let here = format!("{PREFIX}{}-", short_hash(format!("{scope:?}").as_bytes()));
        let name_of = |pid: i32| {
            let stat = Process::new(pid).and_then(|process| process.stat()).ok()?;
            (stat.state != 'Z').then(|| format!("{here}{pid}-{}", stat.starttime))
        };
        let own = name_of(nix::unistd::getpid().as_raw()).ok_or(io::ErrorKind::Unsupported)?;
        File::create_new(folder.join(&own))?;
        let claim = Self(folder.join(&own));
        for entry in fs::read_dir(folder)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let pid = name.strip_prefix(&here).and_then(|rest| rest.split_once('-')?.0.parse().ok());
            if pid.is_some_and(|pid| name_of(pid).as_ref() != Some(&name)) {
                // Its writer is dead. Another may be removing it too.
                let _ = fs::remove_file(folder.join(name));
            } else if name.starts_with(PREFIX) && name != own {
                return Err(io::Error::new(io::ErrorKind::WouldBlock, name));
            }
        }
        Ok(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_writers_claim_is_taken_over_and_a_live_or_distant_one_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let own = Claim::take(folder.path()).unwrap().0.display().to_string();
        let here = own.rsplitn(3, '-').last().unwrap();
        let init = Process::new(1).unwrap().stat().unwrap().starttime;
        let distant = format!("{}/{PREFIX}elsewhere-7-7", folder.path().display());
        for (other, is_taken) in
            [(format!("{here}-1-{init}"), false), (distant, false), (format!("{here}-1-{}", init + 1), true)]
        {
            fs::write(&other, "").unwrap();
            assert_eq!(Claim::take(folder.path()).is_ok(), is_taken, "{other}");
            assert_eq!(fs::remove_file(&other).is_err(), is_taken);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}
