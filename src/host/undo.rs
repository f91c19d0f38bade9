//! Puts the machine back from a journal, and reads every value back. This can be cut short at any
//! point and run again.

use super::Error;
use super::journal::{self, Entry, Journal};
use super::machine::Machine;
use super::newcomers::Newcomers;
use super::setting::{Attribute, Kind, OFF, Setting, Step};
use super::threads::PASSES;
use crate::record::Restoration;
use itertools::Itertools;

/// Undoes what a dead run left. Gives `None` where there is nothing to undo.
pub fn restore() -> Result<Option<Restoration>, Error> {
    recover(&Machine::REAL)
}

pub(super) fn recover(machine: &Machine) -> Result<Option<Restoration>, Error> {
    match (journal::exists(machine), machine.is_privileged()) {
        (false, _) => Ok(None),
        (true, false) => Err(Error::NeedsRoot),
        (true, true) => Ok(undo(machine, &mut Journal::lock(machine, journal::PATIENCE)?)),
    }
}

/// Carries on past every error. Afterwards the journal holds only what could not be put back.
pub(super) fn undo(machine: &Machine, journal: &mut Journal) -> Option<Restoration> {
    journal.open_entries().next()?;
    let (newcomers, outcome, met_others_change, stuck) = Default::default();
    let mut undo =
        Undo { machine, was_cut_short: journal.is_cut_short, newcomers, outcome, met_others_change, stuck };
    let mut done = 0;
    for _ in 0..PASSES {
        let inherited = undo.newcomers.steps(machine, journal, undo.was_cut_short);
        // A journal that cannot be written is no reason to leave the machine changed.
        let _ = if inherited.is_empty() { Ok(()) } else { journal.record(&inherited) };
        if done == journal.entries.len() {
            break;
        }
        // Every step is judged before any is written, since one write may change other values.
        let due = undo.judge(journal.open_entries().filter(|&(at, _)| at >= done));
        let _ = journal.begin_undo();
        undo.write_back(due);
        done = journal.entries.len();
    }
    Some(undo.conclude(journal))
}

struct Undo<'a> {
    machine: &'a Machine,
    was_cut_short: bool,
    newcomers: Newcomers,
    outcome: Restoration,
    met_others_change: bool,
    /// The steps that could not be undone.
    stuck: Vec<Step>,
}

impl Undo<'_> {
    /// The steps that need undoing, in order. The `old` of each is the value to end with.
    fn judge<'e>(&mut self, entries: impl DoubleEndedIterator<Item = (usize, &'e Entry)>) -> Vec<Step> {
        // A thread that was moved twice goes back to where its owner last put it.
        let latest = entries.rev().unique_by(|(at, entry)| match entry.step.setting {
            Setting::Thread(attribute, identity) => Ok((attribute, identity)),
            _ => Err(*at),
        });
        let ordered = latest.sorted_by_key(|&(at, entry)| rank(&entry.step.setting, at));
        ordered
            .filter_map(|(_, entry)| Some(Step { old: self.target(entry)?, ..entry.step.clone() }))
            .collect()
    }

    /// The value that a step's setting should end with, where there is one to write.
    fn target(&mut self, entry: &Entry) -> Option<String> {
        let Step { setting, old, kind, .. } = &entry.step;
        match setting {
            Setting::CgroupFile(_) => return None,
            Setting::Thread(_, identity) if !self.newcomers.is_alive(identity) => return None,
            Setting::Thread(Attribute::Stopped, _) => return Some(OFF.to_owned()),
            _ => {}
        }
        // What cannot be read now may be there again once earlier steps are undone.
        let Ok(now) = setting.read(self.machine) else { return Some(old.clone()) };
        if now == *old
            || entry.explains(self.machine, &now, self.was_cut_short)
            || setting.shows(self.machine, &now, old)
        {
            return Some(old.clone());
        }
        if entry.step.changes() && *kind != Kind::Volatile || *kind == Kind::SideEffect {
            self.met_others_change |= setting.attribute().is_none();
            self.leave(format!("{setting} was left at {now}, as someone else set it; it was {old} before"));
        }
        // Removing a partition resets every thread's CPUs on older kernels, so theirs is set again.
        matches!(setting, Setting::Thread(..)).then_some(now)
    }

    /// Writes the values, and goes on writing those that do not read back. Some take effect late,
    /// some are accepted only after a later one, and some are spoilt by a reader between two writes.
    fn write_back(&mut self, due: Vec<Step>) {
        let machine = self.machine;
        let mut wrong = due.into_iter().map(|step| (step, None)).collect_vec();
        let mut written = Vec::new();
        machine.wait_until(|| {
            for (step, error) in &mut wrong {
                // A stop that is still pending does not show.
                let is_stop = matches!(step.setting, Setting::Thread(Attribute::Stopped, _));
                if is_stop || !step.setting.read(machine).is_ok_and(|now| now == step.old) {
                    *error = step.setting.write(machine, &step.old).err();
                    written.extend(error.is_none().then(|| step.clone()));
                }
            }
            wrong
                .retain(|(step, _)| step.kind != Kind::Volatile && !step.setting.is_back(machine, &step.old));
            wrong.is_empty()
        });
        if written.iter().any(|step| step.setting.lost_offline_cpus(machine, &step.old)) {
            self.leave(
                "this kernel took the offline CPUs out of threads' affinity; should you bring them online, \
                 give them back with taskset"
                    .to_owned(),
            );
        }
        let is_right = |setting: &&Setting| wrong.iter().all(|(step, _)| step.setting != **setting);
        self.outcome.restored +=
            written.iter().map(|step| &step.setting).unique().filter(is_right).count() as u32;
        for (step, error) in wrong {
            let Step { setting, old, .. } = &step;
            let reads = || format!("it reads {}", setting.other_than(machine, old).unwrap_or_default());
            let why = error.map_or_else(reads, |error| error.to_string());
            self.leave(format!("{setting} could not be set back to {old}: {why}"));
            self.stuck.push(step);
        }
    }

    fn leave(&mut self, why: String) {
        if !self.outcome.left.contains(&why) {
            self.outcome.left.push(why);
        }
    }

    fn conclude(mut self, journal: &mut Journal) -> Restoration {
        // Under a governor that someone else chose, the old governor's tunables have no place.
        let is_excused = |step: &Step| self.met_others_change && step.kind == Kind::SideEffect;
        if !self.stuck.iter().all(is_excused) {
            self.outcome.failed = true;
            let _ = journal.keep_only(self.stuck);
            self.outcome.left.push("Run `sudo benchdrive restore` to try again.".to_owned());
        } else if let Err(error) = journal.clear() {
            self.leave(format!("{} was not removed: {error}", journal::PATH));
        }
        self.outcome
    }
}

/// Undoing is not applying in reverse. The cgroup goes before threads get their CPUs back. Files go
/// forwards: the governor before its preference, turbo before the limits. Swap areas go backwards,
/// since default priorities follow the order of activation.
fn rank(setting: &Setting, at: usize) -> (u8, isize) {
    let at = at as isize;
    match setting {
        Setting::Thread(Attribute::Stopped, _) => (0, at),
        Setting::Cgroup(_) | Setting::CgroupFile(_) => (1, at),
        Setting::Controller { .. } => (2, at),
        Setting::Thread(..) => (3, at),
        Setting::File(_) | Setting::Mask(_) => (4, at),
        Setting::Swap(_) => (5, -at),
    }
}
