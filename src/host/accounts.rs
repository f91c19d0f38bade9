//! `memory_peak_tree`: a fresh cgroup for each launch, whose peak is that of the launch's whole tree.

use super::journal::Journal;
use super::machine::Machine;
use super::setting::{Kind, Step};
use super::{Error, cgroup};
use std::collections::HashMap;
use std::{fs, io};

pub struct Accounts {
    parent: String,
    peak_file: &'static str,
    /// The cgroup that each launcher is in.
    open: HashMap<i32, String>,
    made: u64,
}

fn failed(cause: io::Error) -> Error {
    Error::TreeMemory(format!("no cgroup could be made for the launch ({cause})"))
}

impl Accounts {
    pub fn open(machine: &Machine, driver: i32, journal: &mut Journal) -> Result<Self, Error> {
        let (parent, steps) = Step::own_cgroup(machine, driver, "memory", &[], Kind::Required)
            .ok_or_else(|| Error::TreeMemory("this machine offers no memory cgroup".into()))?;
        journal.record(&steps)?;
        steps.iter().try_for_each(|step| step.setting.write(machine, &step.new)).map_err(failed)?;
        let peak_file =
            if cgroup::is_version_2(machine) { "memory.peak" } else { "memory.max_usage_in_bytes" };
        if !machine.has(&format!("{parent}/{peak_file}")) {
            return Err(Error::TreeMemory("a cgroup's peak is kept only from Linux 5.19 on".into()));
        }
        let made = machine.numbered(&parent, "").pop().unwrap_or(0);
        if cgroup::is_version_2(machine) {
            cgroup::set_enabled(machine, &parent, "memory", true).map_err(failed)?;
        }
        Ok(Self { parent, peak_file, open: HashMap::new(), made })
    }

    /// The launcher's own pages stay charged to where it was, so the count starts from nothing.
    pub fn renew(&mut self, machine: &Machine, launcher: i32) -> Result<(), Error> {
        self.made += 1;
        let path = format!("{}/{}", self.parent, self.made);
        fs::create_dir(machine.path(&path))
            .and_then(|()| cgroup::join(machine, &path, launcher))
            .map_err(failed)?;
        if let Some(used) = self.open.insert(launcher, path) {
            // One that still holds a process or a cgroup is removed with its parent.
            let _ = fs::remove_dir(machine.path(&used));
        }
        Ok(())
    }

    pub fn peak(&self, machine: &Machine, launcher: i32) -> Option<u64> {
        machine.number(&format!("{}/{}", self.open.get(&launcher)?, self.peak_file))
    }
}
