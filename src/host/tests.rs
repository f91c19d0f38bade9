//! On trees of plain files, which reach no real process, cgroup, swap area or device.

mod damage;
mod restoring;

use super::controls::{Scope, others};
use super::journal::{self, Journal};
use super::machine::{CPU, Machine};
use super::meter::Meter;
use super::threads::{Thread, Threads};
use super::tuning::Tuning;
use super::*;
use crate::record::Control::{self, *};
use crate::record::{ControlReport, ControlState, Restoration};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::time::Duration;

pub(super) struct Fake {
    _folder: tempfile::TempDir,
    pub machine: Machine,
}

impl Fake {
    /// Two cores of two threads, a policy for each CPU, and starting values that are nobody's default.
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let fake = Self { machine: Machine::fake(folder.path().into()), _folder: folder };
        for cpu in 0..4 {
            fake.put(&format!("{CPU}/cpu{cpu}/topology/thread_siblings_list"), ["0-1", "2-3"][cpu / 2]);
            for (file, value) in [
                ("affected_cpus", cpu.to_string().as_str()),
                ("scaling_governor", "ondemand"),
                ("energy_performance_preference", "balance_power"),
                ("scaling_min_freq", "1100000"),
                ("scaling_max_freq", "4200000"),
            ] {
                fake.put(&policy(cpu, file), value);
            }
        }
        for (path, value) in [
            ("/sys/devices/system/cpu/online", "0-3"),
            ("/sys/devices/virtual/workqueue/cpumask", "e"),
            ("/proc/sys/kernel/random/boot_id", "first"),
            ("/proc/sys/kernel/nmi_watchdog", "1"),
            ("/proc/sys/kernel/perf_event_max_sample_rate", "31000"),
            ("/proc/irq/default_smp_affinity", "f"),
            ("/proc/irq/9/smp_affinity_list", "3"),
            ("/proc/irq/24/smp_affinity_list", "1-2"),
            (NO_TURBO, "0"),
        ] {
            fake.put(path, value);
        }
        fake
    }

    pub fn put(&self, path: &str, value: &str) {
        let path = self.machine.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{value}\n")).unwrap();
    }

    fn snapshot(&self) -> BTreeMap<PathBuf, String> {
        let mut unread = ["/sys", "/proc"].map(|top| self.machine.path(top)).to_vec();
        let mut files = BTreeMap::new();
        while let Some(path) = unread.pop() {
            match path.read_dir() {
                Ok(entries) => unread.extend(entries.map(|entry| entry.unwrap().path())),
                Err(_) => drop(files.insert(path.clone(), fs::read_to_string(path).unwrap())),
            }
        }
        files
    }

    fn apply(&self, controls: &[Control], cpus: &[usize]) -> (Tuning, Vec<ControlReport>) {
        let mut tuning = Tuning::new(self.machine.clone(), 100);
        let reports = tuning.apply(controls.iter().copied().collect(), cpus.to_vec()).unwrap();
        (tuning, reports)
    }
}

const NO_TURBO: &str = "/sys/devices/system/cpu/intel_pstate/no_turbo";
const FILE_CONTROLS: &[Control] =
    &[Governor, Turbo, Smt, Irq, FrequencyFloor, Workqueues, Watchdog, PerfRate];

fn policy(cpu: usize, file: &str) -> String {
    format!("{CPU}/cpufreq/policy{cpu}/{file}")
}

fn states(reports: &[ControlReport]) -> Vec<ControlState> {
    reports.iter().map(|report| report.state).collect()
}

#[test]
fn controls_take_effect_and_the_old_values_come_back() {
    let fake = Fake::new();
    let before = fake.snapshot();
    let (mut tuning, reports) = fake.apply(FILE_CONTROLS, &[3]);
    assert_eq!(states(&reports), [ControlState::Applied; 8], "{reports:?}");
    for (path, value) in [
        (policy(1, "scaling_governor").as_str(), "ondemand"),
        (&policy(2, "scaling_governor"), "performance"),
        (&policy(3, "scaling_min_freq"), "4200000"),
        (NO_TURBO, "1"),
        ("/proc/irq/9/smp_affinity_list", "0-1"),
        ("/proc/irq/24/smp_affinity_list", "1"),
        ("/proc/irq/default_smp_affinity", "3"),
        ("/sys/devices/virtual/workqueue/cpumask", "2"),
    ] {
        assert_eq!(fake.machine.text(path), value, "{path}");
    }
    assert_eq!(tuning.restore(), Some(Restoration { restored: 11, ..Restoration::default() }));
    assert_eq!(fake.snapshot(), before);
    assert!(!fake.machine.has(journal::PATH));
}

#[test]
fn applying_again_moves_the_controls_to_the_new_cpus() {
    let fake = Fake::new();
    let before = fake.snapshot();
    let (mut tuning, _) = fake.apply(FILE_CONTROLS, &[3]);
    let reports = tuning.apply(FILE_CONTROLS.iter().copied().collect(), vec![0]).unwrap();
    assert_eq!(states(&reports), [ControlState::Applied; 8], "{reports:?}");
    let governors = [0, 3].map(|cpu| fake.machine.text(&policy(cpu, "scaling_governor")));
    assert_eq!(governors, ["performance", "ondemand"]);
    assert_eq!(fake.machine.text("/proc/irq/9/smp_affinity_list"), "3");
    assert!(matches!(Journal::lock(&fake.machine, Duration::ZERO), Err(Error::Busy)));
    assert_eq!(tuning.restore().unwrap().left, [""; 0]);
    assert_eq!(fake.snapshot(), before);
}

#[test]
fn a_preview_gives_old_and_new_values_and_changes_nothing() {
    let fake = Fake::new();
    let before = fake.snapshot();
    let previews = preview::preview(&Scope::new(fake.machine.clone(), [Pin, Turbo].into(), vec![3], 100));
    let change = format!("{NO_TURBO}: 0 -> 1");
    assert_eq!(previews.into_iter().map(|preview| preview.changes).collect_vec(), [[change]]);
    assert_eq!(fake.snapshot(), before);
    assert!(!fake.machine.has("/run"));
}

#[test]
fn generic_turbo_switches_have_the_opposite_sense() {
    for switch in [format!("{CPU}/cpufreq/boost"), policy(3, "boost")] {
        let fake = Fake::new();
        fs::remove_file(fake.machine.path(NO_TURBO)).unwrap();
        assert_eq!(states(&fake.apply(&[Turbo], &[3]).1), [ControlState::Unsupported]);
        fake.put(&switch, "1");
        let (tuning, _) = fake.apply(&[Turbo], &[3]);
        assert_eq!(fake.machine.text(&switch), "0");
        drop(tuning);
        assert_eq!(fake.machine.text(&switch), "1");
    }
}

#[test]
fn an_unpinned_run_tunes_every_cpu_and_reserves_none() {
    let fake = Fake::new();
    let (_tuning, reports) = fake.apply(&[Shield, Governor, Smt, Irq], &[]);
    assert_eq!(
        states(&reports),
        [ControlState::Off, ControlState::Applied, ControlState::Off, ControlState::Off]
    );
    assert_eq!(fake.machine.text(&policy(0, "scaling_governor")), "performance");
}

#[test]
fn the_system_always_keeps_a_cpu() {
    let fake = Fake::new();
    assert_eq!(
        states(&fake.apply(&[Shield, Smt], &[1, 3]).1),
        [ControlState::Applied, ControlState::Unsupported]
    );
    assert_eq!(states(&fake.apply(&[Shield], &[0, 1, 2, 3]).1), [ControlState::Unsupported]);
}

#[test]
fn someone_elses_change_is_reported_and_left() {
    let fake = Fake::new();
    let (mut tuning, _) = fake.apply(&[Governor], &[3]);
    fake.put(&policy(3, "scaling_governor"), "schedutil");
    assert_eq!(states(&tuning.read_back()), [ControlState::Denied]);
    let left = tuning.restore().unwrap().left;
    assert!(
        left.len() == 1 && left[0].contains("policy3/scaling_governor was left at schedutil"),
        "{left:?}"
    );
    assert_eq!(fake.machine.text(&policy(3, "scaling_governor")), "schedutil");
    assert_eq!(fake.machine.text(&policy(2, "scaling_governor")), "ondemand");
}

#[test]
fn side_effects_of_a_run_killed_while_applying_are_undone() {
    let fake = Fake::new();
    let before = fake.snapshot();
    fake.apply(&[Governor, Turbo], &[3]).0.abandon();
    // What intel_pstate does, and a journal torn in its last line.
    fake.put(&policy(3, "energy_performance_preference"), "performance");
    fake.put(&policy(0, "scaling_max_freq"), "2800000");
    let written = fake.machine.text(journal::PATH);
    fs::write(fake.machine.path(journal::PATH), &written[..written.len() - 3]).unwrap();
    assert_eq!(
        undo::recover(&fake.machine).unwrap(),
        Some(Restoration { restored: 5, ..Restoration::default() })
    );
    assert_eq!(fake.snapshot(), before);
    assert_eq!(undo::recover(&fake.machine).unwrap(), None);
}

#[test]
fn the_next_run_never_takes_a_dead_runs_values_for_the_originals() {
    let fake = Fake::new();
    let before = fake.snapshot();
    fake.apply(FILE_CONTROLS, &[3]).0.abandon();
    drop(fake.apply(&[Governor], &[3]));
    assert_eq!(fake.snapshot(), before);
}

#[test]
fn a_run_claims_the_machine_before_it_changes_anything() {
    let fake = Fake::new();
    let mut first = Tuning::new(fake.machine.clone(), 100);
    assert_eq!(first.recover(true).unwrap(), Found::Untouched);
    assert!(matches!(Journal::lock(&fake.machine, Duration::ZERO), Err(Error::Busy)));
}

#[test]
fn the_journal_has_one_holder_and_no_other_writer() {
    let fake = Fake::new();
    let lock = || Journal::lock(&fake.machine, Duration::ZERO).map(drop);
    let first = fake.apply(&[Turbo], &[3]);
    assert!(matches!(lock(), Err(Error::Busy)));
    assert_eq!(fake.machine.path(journal::PATH).metadata().unwrap().permissions().mode() & 0o077, 0);
    drop(first);
    fs::set_permissions(fake.machine.path("/run/benchdrive"), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(lock().unwrap_err().to_string().contains("someone other than root"));
}

#[test]
fn nothing_changes_where_no_journal_can_be_kept() {
    let fake = Fake::new();
    fake.put("/run", "a file");
    let (_tuning, reports) = fake.apply(&[Turbo], &[3]);
    assert_eq!(states(&reports), [ControlState::Denied]);
    assert_eq!(fake.machine.text(NO_TURBO), "0");
}

#[test]
fn a_panic_puts_the_machine_back() {
    let fake = Fake::new();
    let before = fake.snapshot();
    let run = || {
        let _tuning = fake.apply(FILE_CONTROLS, &[3]);
        std::panic::resume_unwind(Box::new(()));
    };
    assert!(std::panic::catch_unwind(run).is_err());
    assert_eq!(fake.snapshot(), before);
}

#[test]
fn swap_stays_on_where_its_pages_would_not_fit() {
    let fake = Fake::new();
    fake.put("/proc/swaps", "Filename Type Size Used Priority\n/dev/zram0 partition 8388608 4194304 7");
    fake.put("/proc/meminfo", "MemAvailable:    5242880 kB");
    let (_tuning, reports) = fake.apply(&[Swap], &[3]);
    assert_eq!(reports[0].detail, "4096 MiB are swapped out, and only 5120 MiB are free for them");
}

#[test]
fn masks_come_in_groups_of_32_bits() {
    assert_eq!(setting::mask(&[0, 5, 64]), "1,0,21");
    assert_eq!(setting::parse_mask("01,00000000,00000021"), [0, 5, 64]);
}

#[test]
fn favoured_cores_are_one_kind_and_little_cores_another() {
    let fake = Fake::new();
    for (cpu, kilohertz) in ["5000000", "4800000", "3600000", "3600000"].iter().enumerate() {
        fake.put(&format!("{CPU}/cpu{cpu}/cpufreq/cpuinfo_max_freq"), kilohertz);
    }
    fake.put(&format!("{CPU}/isolated"), "3");
    fake.put("/sys/devices/system/node/node1/cpulist", "2-3");
    let seen = topology::read(&fake.machine, &[0, 1]).cpus;
    let seen = seen.iter().map(|cpu| (cpu.core, cpu.node, cpu.capacity, cpu.allowed)).collect_vec();
    assert_eq!(seen, [(0, 0, 1024, true), (0, 0, 1024, true), (2, 1, 737, false), (2, 1, 737, true)]);
}

#[test]
fn the_meter_gives_changes_on_the_measured_cpus_and_omits_what_is_not_counted() {
    let fake = Fake::new();
    let count = |steal: u32, pages: u32| {
        fake.put(
            "/proc/stat",
            &format!("cpu 0\ncpu2 1 1 1 1 1 1 1 {}\ncpu3 1 1 1 1 1 1 1 {steal}\nintr 5", steal * 9),
        );
        fake.put("/proc/vmstat", &format!("pswpin {pages}\npswpout 4"));
    };
    count(10, 1);
    fake.put(&format!("{CPU}/cpu3/cpufreq/scaling_cur_freq"), "2500000");
    let mut meter = Meter::on(&fake.machine, &[3]);
    count(13, 8);
    let seen = meter.since_last();
    assert_eq!((seen.steal_seconds, seen.swapped_pages), (Some(0.03), Some(7)));
    assert_eq!((seen.throttles, seen.frequency_hz), (None, Some(2.5e9)));
}

#[test]
fn the_tightest_cgroup_limit_bounds_memory() {
    let fake = Fake::new();
    fake.put("/sys/fs/cgroup/cgroup.subtree_control", "memory");
    fake.put("/proc/self/cgroup", "0::/job/step");
    for (file, value) in [("max", "1000"), ("current", "700"), ("stat", "active_file 50\ninactive_file 100")]
    {
        fake.put(&format!("/sys/fs/cgroup/job/memory.{file}"), value);
    }
    fake.put("/sys/fs/cgroup/job/step/memory.max", "max");
    assert_eq!(cgroup::memory_headroom(&fake.machine), Some(450));
}

#[test]
fn the_users_shell_terminal_display_and_pipeline_are_spared() {
    let fake = Fake::new();
    let table = [
        (1, 0, "init"),
        (10, 1, "xterm"),
        (11, 10, "bash"),
        (100, 11, "benchdrive"),
        (101, 100, "launcher"),
        (102, 11, "tee"),
        (103, 11, "writer"),
        (104, 1, "a hook's server"),
        (105, 104, "its worker"),
        (20, 1, "sshd"),
        (30, 1, "compositor"),
        (40, 1, "other terminal"),
        (41, 40, "zsh"),
        (42, 41, "make"),
        (50, 1, "indexer"),
    ];
    let thread = |(id, parent, name): (i32, i32, &str)| {
        let foreground = [41, 42].contains(&id).then_some(41);
        (
            id,
            Thread {
                id,
                started: id as u64,
                process: id,
                parent,
                session: 41,
                foreground,
                name: name.into(),
                ..Thread::default()
            },
        )
    };
    let threads: Threads = table.into_iter().map(thread).collect();
    for (process, target, flags) in [
        (100, "pipe:[7]", "01"),
        (102, "pipe:[7]", "00"),
        (103, "pipe:[7]", "01"),
        (30, "/dev/dri/card0", "02"),
    ] {
        fake.put(&format!("/proc/{process}/fdinfo/1"), &format!("flags:\t{flags}"));
        fs::create_dir(fake.machine.path(&format!("/proc/{process}/fd"))).unwrap();
        symlink(target, fake.machine.path(&format!("/proc/{process}/fd/1"))).unwrap();
    }
    let spared = others::spared(&Scope::new(fake.machine.clone(), BTreeSet::new(), vec![], 100), &threads);
    assert_eq!(threads.keys().filter(|id| !spared.contains(id)).collect_vec(), [&42, &50, &103]);
}

#[test]
fn doctor_names_what_is_noisy() {
    let fake = Fake::new();
    fake.put("/sys/class/power_supply/BAT0/status", "Discharging");
    fake.put("/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc");
    let found = noise::findings_on(&fake.machine, &[(0, 0.9), (1, 0.0)].into());
    let noisy =
        found.iter().filter(|finding| finding.advice.is_some()).map(|finding| finding.name).collect_vec();
    assert_eq!(noisy, ["load", "governor", "turbo", "power"]);
}
