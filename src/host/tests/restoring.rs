//! What a write changes besides its own file, what is left when one fails, and what containers may do.

use super::*;

const GOVERNOR: &str = "/sys/devices/system/cpu/cpufreq/policy3/scaling_governor";

#[test]
fn what_linux_changes_along_with_a_write_comes_back() {
    let fake = Fake::new();
    let changes = [
        (format!("{CPU}/cpufreq/ondemand/up_threshold"), "61", "95"),
        (policy(3, "ondemand/sampling_rate"), "123000", "8000"),
        (format!("{CPU}/intel_pstate/min_perf_pct"), "90", "70"),
        ("/proc/sys/kernel/watchdog".to_owned(), "1", "0"),
    ];
    changes.iter().for_each(|(path, old, _)| fake.put(path, old));
    let before = fake.snapshot();
    fake.apply(&[Governor, Turbo, Watchdog], &[]).0.abandon();
    changes.iter().for_each(|(path, _, new)| fake.put(path, new));
    // The run was killed before it noted what these read as.
    let written = fake.machine.text(journal::PATH);
    fake.put(journal::PATH, written.rsplit_once('\n').unwrap().0);
    assert_eq!(undo::recover(&fake.machine).unwrap().unwrap().left, [""; 0]);
    assert_eq!(fake.snapshot(), before);
}

#[test]
fn an_interrupt_that_appears_during_the_run_gets_the_old_default() {
    let fake = Fake::new();
    let (tuning, _) = fake.apply(&[Irq], &[3]);
    fake.put("/proc/irq/40/smp_affinity_list", "0-2");
    fake.put("/proc/irq/41/smp_affinity_list", "1");
    drop(tuning);
    let masks = [40, 41].map(|irq| fake.machine.text(&format!("/proc/irq/{irq}/smp_affinity_list")));
    assert_eq!(masks, ["0-3", "1"]);
}

#[test]
fn a_value_that_does_not_read_back_is_named_and_stays_in_the_journal() {
    let fake = Fake::new();
    let before = fake.snapshot();
    let (mut tuning, _) = fake.apply(&[Governor, Turbo], &[3]);
    // A folder can be neither read nor written, even by root.
    let path = fake.machine.path(GOVERNOR);
    fs::remove_file(&path).and_then(|()| fs::create_dir(&path)).unwrap();
    let outcome = tuning.restore().unwrap();
    assert!(outcome.failed && outcome.left[0].starts_with(GOVERNOR), "{outcome:?}");
    assert!(undo::recover(&fake.machine).unwrap().unwrap().failed);

    // What did go back is no longer ours to write.
    fake.put(NO_TURBO, "1");
    fs::remove_dir(&path).unwrap();
    fake.put(GOVERNOR, "performance");
    assert_eq!(
        undo::recover(&fake.machine).unwrap(),
        Some(Restoration { restored: 1, ..Restoration::default() })
    );
    assert_eq!(fake.machine.text(NO_TURBO), "1");
    fake.put(NO_TURBO, "0");
    assert_eq!(fake.snapshot(), before);
    assert!(!fake.machine.has(journal::PATH));
}

#[test]
fn a_container_that_can_leave_no_journal_changes_nothing_that_outlives_it() {
    let fake = Fake::new();
    fs::create_dir_all(fake.machine.path("/proc/self/ns")).unwrap();
    symlink("pid:[4026532200]", fake.machine.path("/proc/self/ns/pid")).unwrap();
    let (_tuning, reports) = fake.apply(&[Governor], &[3]);
    assert!(reports[0].detail.contains("outlive this container"), "{reports:?}");
    assert_eq!(fake.machine.text(GOVERNOR), "ondemand");
}

#[test]
fn a_lapse_is_given_once_and_the_swap_limit_is_renewed() {
    const LIMIT: &str = "/sys/fs/cgroup/job.service/memory.swap.max";
    let fake = Fake::new();
    fake.put("/proc/swaps", "Filename Type Size Used Priority\n/dev/zram0 partition 1024 0 7");
    fake.put("/sys/fs/cgroup/cgroup.subtree_control", "memory");
    fake.put("/proc/100/cgroup", "0::/job.service");
    fake.put(LIMIT, "4096");
    let (mut tuning, _) = fake.apply(&[Governor, Swap], &[3]);
    assert_eq!(tuning.lapsed().unwrap(), []);
    fake.put(LIMIT, "4096");
    fake.put(GOVERNOR, "powersave");
    assert_eq!(states(&tuning.lapsed().unwrap()), [ControlState::Denied, ControlState::Applied]);
    assert_eq!([LIMIT, GOVERNOR].map(|path| fake.machine.text(path)), ["0", "powersave"]);
    assert_eq!(tuning.lapsed().unwrap(), []);
    tuning.restore();
    assert_eq!([LIMIT, GOVERNOR].map(|path| fake.machine.text(path)), ["4096", "powersave"]);
}
