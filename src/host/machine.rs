//! The kernel's files, by their usual paths. Tests put a tree of plain files in their place.

use crate::record::parse_cpu_list;
use itertools::Itertools;
use nix::unistd::{AccessFlags, eaccess, geteuid};
use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::{Duration, Instant};

pub const CPU: &str = "/sys/devices/system/cpu";

#[derive(Clone)]
pub struct Machine {
    /// The real machine has none. It is the only one whose processes and swap areas may be touched.
    fake_root: Option<PathBuf>,
}

/// A line of `/proc/swaps`.
pub struct SwapArea {
    pub path: String,
    pub used_kib: u64,
    pub priority: i32,
}

impl Machine {
    pub const REAL: Self = Self { fake_root: None };

    #[cfg(test)]
    pub fn fake(root: PathBuf) -> Self {
        Self { fake_root: Some(root) }
    }

    /// Guards each system call that no path confines.
    pub fn require_real(&self) -> io::Result<()> {
        if self.fake_root.is_none() { Ok(()) } else { Err(io::ErrorKind::Unsupported.into()) }
    }

    pub fn is_privileged(&self) -> bool {
        self.fake_root.is_some() || geteuid().is_root()
    }

    /// Whether this process holds `CAP_SYS_ADMIN`, which root in an ordinary container lacks.
    pub fn may_administer(&self) -> bool {
        const CAP_SYS_ADMIN: u32 = 21;
        let status = self.text("/proc/self/status");
        let held = field(&status, "CapEff").and_then(|bits| u64::from_str_radix(bits, 16).ok());
        held.is_some_and(|held| held >> CAP_SYS_ADMIN & 1 == 1)
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.fake_root.as_ref().map_or_else(|| path.into(), |root| root.join(path.trim_start_matches('/')))
    }

    pub fn has(&self, path: &str) -> bool {
        self.path(path).exists()
    }

    /// Gives a file's text without the space around it.
    pub fn read(&self, path: &str) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.path(path))?).trim().to_owned())
    }

    /// Gives a file's text, or nothing where the file is missing.
    pub fn text(&self, path: &str) -> String {
        self.read(path).unwrap_or_default()
    }

    pub fn number<T: FromStr>(&self, path: &str) -> Option<T> {
        self.text(path).parse().ok()
    }

    /// Gives the CPUs that a file lists, with commas or, as cpufreq does, with spaces.
    pub fn cpus(&self, path: &str) -> Vec<usize> {
        parse_cpu_list(&self.text(path).replace(' ', ",")).unwrap_or_default()
    }

    pub fn online(&self) -> Vec<usize> {
        self.cpus(&format!("{CPU}/online"))
    }

    /// The CPUs that are there, and switched off.
    pub fn offline(&self) -> Vec<usize> {
        let online = self.online();
        self.cpus(&format!("{CPU}/present")).into_iter().filter(|cpu| !online.contains(cpu)).collect()
    }

    /// Writes the value in one call, as Linux expects. It never creates a file.
    pub fn write(&self, path: &str, value: &str) -> io::Result<()> {
        let mut file = OpenOptions::new().write(true).truncate(true).open(self.path(path))?;
        file.write_all(format!("{value}\n").as_bytes())
    }

    pub fn may_write(&self, path: &str) -> io::Result<()> {
        Ok(eaccess(&self.path(path), AccessFlags::W_OK)?)
    }

    /// The numbers of a folder's entries that are named `prefix` and a number, ascending.
    pub fn numbered<T: FromStr + Ord>(&self, folder: &str, prefix: &str) -> Vec<T> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut numbers: Vec<T> = entries
            .filter_map(|entry| entry.file_name().to_str()?.strip_prefix(prefix)?.parse().ok())
            .collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn swap_areas(&self) -> Vec<SwapArea> {
        let area = |line: &str| {
            let (path, _kind, _size, used, priority) = line.split_ascii_whitespace().collect_tuple()?;
            let path = path
                .replace("\\040", " ")
                .replace("\\011", "\t")
                .replace("\\012", "\n")
                .replace("\\134", "\\");
            Some(SwapArea { path, used_kib: used.parse().ok()?, priority: priority.parse().ok()? })
        };
        self.text("/proc/swaps").lines().filter_map(area).collect()
    }

    /// Gives the kernel a moment: cpufreq, for one, applies a limit some time after the write returns.
    pub fn wait_until(&self, mut has_happened: impl FnMut() -> bool) {
        // A try can itself be slow, so the tries are counted too.
        let mut tries = 0;
        let deadline = Instant::now() + Duration::from_millis(250);
        while !has_happened() && (tries < 2 || Instant::now() < deadline) {
            tries += 1;
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// The cpufreq policies that govern any of these online CPUs, or all active ones for none.
    pub fn policies(&self, cpus: &[usize]) -> Vec<String> {
        let numbers = self.numbered::<usize>(&format!("{CPU}/cpufreq"), "policy");
        let folders = numbers.into_iter().map(|number| format!("{CPU}/cpufreq/policy{number}"));
        let governs = |folder: &String| {
            let affected = self.cpus(&format!("{folder}/affected_cpus"));
            affected.iter().any(|cpu| cpus.is_empty() || cpus.contains(cpu))
        };
        folders.filter(governs).collect()
    }
}

/// What follows `key` on its line, in files of `key value`, `key: value` or `key=value` lines.
pub fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let rest = line.strip_prefix(key)?;
        let value = rest.trim_start().strip_prefix([':', '=']);
        value.or_else(|| rest.strip_prefix(' ').filter(|rest| !rest.contains(':'))).map(str::trim)
    })
}

/// A field's leading number.
pub fn count(text: &str, key: &str) -> Option<u64> {
    field(text, key)?.split(' ').next()?.parse().ok()
}
