//! Whatever happens to a journal, recovery writes the old values or nothing.

use super::*;
use proptest::prelude::*;
use proptest::sample::{Index, subsequence};
use proptest::test_runner::RngSeed;

type Files = BTreeMap<PathBuf, String>;

/// Controls that change something, and a CPU.
fn crashed() -> impl Strategy<Value = (Vec<Control>, usize)> {
    let others = subsequence(&FILE_CONTROLS[1..], 0..FILE_CONTROLS.len());
    (others.prop_map(|others| [&FILE_CONTROLS[..1], &others].concat()), 0..4_usize)
}

/// The machine of a run that was killed, how it was before that run, and the run's journal.
fn crash((controls, cpu): (Vec<Control>, usize)) -> (Fake, Files, Vec<u8>) {
    let fake = Fake::new();
    let before = fake.snapshot();
    fake.apply(&controls, &[cpu]).0.abandon();
    let journal = fs::read(fake.machine.path(journal::PATH)).unwrap();
    (fake, before, journal)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_torn_journal_undoes_each_whole_line_and_no_more(run in crashed(), at: Index) {
        let (fake, before, bytes) = crash(run);
        let tuned = fake.snapshot();
        let torn = &bytes[..at.index(bytes.len())];
        fs::write(fake.machine.path(journal::PATH), torn).unwrap();
        undo::recover(&fake.machine).unwrap();
        let text = str::from_utf8(torn).unwrap();
        let whole = text.rsplit_once('\n').map_or("", |(whole, _)| whole);
        let root = fake.machine.path("/");
        for (path, value) in fake.snapshot() {
            let name = format!("/{}\"", path.strip_prefix(&root).unwrap().display());
            let is_kept = whole.contains(&name);
            prop_assert_eq!(&value, if is_kept { &before[&path] } else { &tuned[&path] }, "{}", name);
        }
        prop_assert!(!fake.machine.has(journal::PATH));
    }

    #[test]
    fn a_corrupt_journal_is_refused_and_kept(run in crashed(), at: Index, flip in 1..=u8::MAX) {
        let (fake, _, mut bytes) = crash(run);
        let tuned = fake.snapshot();
        // Without its last newline it would be torn.
        let at = at.index(bytes.len() - 1);
        bytes[at] ^= flip;
        fs::write(fake.machine.path(journal::PATH), &bytes).unwrap();
        prop_assert!(undo::recover(&fake.machine).unwrap_err().to_string().contains("damaged"));
        prop_assert!(Tuning::new(fake.machine.clone(), 100).recover(true).is_err());
        prop_assert_eq!(fake.snapshot(), tuned);
        prop_assert_eq!(fs::read(fake.machine.path(journal::PATH)).unwrap(), bytes);
    }

    #[test]
    fn another_boots_journal_is_dropped_unread(run in crashed(), tail: Vec<u8>) {
        let (fake, _, bytes) = crash(run);
        fs::write(fake.machine.path(journal::PATH), [bytes, tail].concat()).unwrap();
        fake.put("/proc/sys/kernel/random/boot_id", "second");
        let rebooted = fake.snapshot();
        prop_assert_eq!(undo::recover(&fake.machine).unwrap(), None);
        prop_assert_eq!(fake.snapshot(), rebooted);
        prop_assert!(!fake.machine.has(journal::PATH));
    }
}
