//! Keeps a container's changes from outliving their record.
//!
//! A container's `/run` ends with the container, but what it wrote to `/sys` stays. So a guardian
//! in a container keeps a copy of its journal in extended attributes of `/sys/kernel`. Linux holds
//! those in memory until the next boot, and shows them in every mount of sysfs, the host's included.

use super::cgroup;
use super::machine::Machine;
use super::setting::Setting;
use rustix::fs::{XattrFlags, getxattr, removexattr, setxattr};
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;

const HOLDER: &str = "/sys/kernel";
/// The copy is cut into pieces, since one attribute holds at most 64 KiB.
const PIECE_BYTES: usize = 32 << 10;
/// Linux gives the host's PID namespace this number at every boot.
const HOSTS_PROCESSES: &str = "pid:[4026531836]";

/// Which processes and cgroups a guardian sees. Ids and cgroup paths mean nothing in another view.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    processes: Option<String>,
    /// The inode of the topmost cgroup in sight, where that is not the machine's root.
    cgroups: Option<u64>,
    is_contained: bool,
}

impl View {
    pub fn of(machine: &Machine) -> Self {
        let namespace = |path| Some(machine.path(path).read_link().ok()?.to_string_lossy().into_owned());
        let processes = namespace("/proc/self/ns/pid").filter(|it| it != HOSTS_PROCESSES);
        let is_contained =
            processes.is_some() || namespace("/proc/self/ns/mnt") != namespace("/proc/1/ns/mnt");
        let cgroups =
            machine.path(&format!("{}/cgroup.type", cgroup::ROOT)).metadata().ok().map(|it| it.ino());
        Self { processes, cgroups, is_contained }
    }

    pub fn sees_all_processes(&self) -> bool {
        self.processes.is_none()
    }

    /// Whether a change of this setting would still be there when `/run` is gone.
    pub fn is_outlived_by(&self, setting: &Setting) -> bool {
        self.is_contained
            && match setting {
                Setting::Thread(..) => self.processes.is_none(),
                _ => !setting.is_of_cgroup() || self.cgroups.is_none(),
            }
    }

    /// Whether a setting that was journaled in the other view names the same thing in this one.
    pub fn shares(&self, other: &Self, setting: &Setting) -> bool {
        match setting {
            Setting::Thread(..) => self.processes == other.processes,
            _ => !setting.is_of_cgroup() || self.cgroups == other.cgroups,
        }
    }
}

fn piece_name(number: usize) -> String {
    format!("trusted.benchdrive.journal.{number}")
}

pub fn can_keep_copy(machine: &Machine) -> bool {
    machine.may_write(HOLDER).is_ok() && machine.may_administer()
}

/// The copy, which is empty where there is none. Only root can read it.
pub fn read_copy(machine: &Machine) -> Vec<u8> {
    let (mut copy, mut piece) = (Vec::new(), vec![0; PIECE_BYTES]);
    for number in 0.. {
        let length = getxattr(machine.path(HOLDER), piece_name(number), &mut piece[..]).unwrap_or(0);
        copy.extend(&piece[..length]);
        if length < PIECE_BYTES {
            break;
        }
    }
    copy
}

/// Makes the copy equal to `journal`, whose first `copied` bytes it holds already. With `None` it
/// starts a copy, and fails if another run has one.
pub fn extend_copy(machine: &Machine, journal: &[u8], copied: Option<usize>) -> io::Result<()> {
    for (number, piece) in journal.chunks(PIECE_BYTES).enumerate().skip(copied.unwrap_or(0) / PIECE_BYTES) {
        let flags = if copied.is_none() && number == 0 { XattrFlags::CREATE } else { XattrFlags::empty() };
        setxattr(machine.path(HOLDER), piece_name(number), piece, flags)?;
    }
    Ok(())
}

pub fn remove_copy(machine: &Machine) -> io::Result<()> {
    removexattr(machine.path(HOLDER), piece_name(0))?;
    (1..).find(|&number| removexattr(machine.path(HOLDER), piece_name(number)).is_err());
    Ok(())
}

/// Tells guardians in other containers that this one is alive, for as long as the file stays open.
/// Also gives whether it is the only one. The user namespace is a file that they all share.
pub fn announce(machine: &Machine) -> (Option<File>, bool) {
    let file = File::open(machine.path("/proc/self/ns/user")).ok().filter(|_| machine.may_administer());
    let is_alone = file.as_ref().is_none_or(|file| file.try_lock().is_ok());
    (file.filter(|file| file.try_lock_shared().is_ok()), is_alone)
}
