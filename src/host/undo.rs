//! Puts the machine back from a journal. This can be cut short at any point and run again.

use super::Error;
use super::journal::{self, Journal};
use super::machine::Machine;
use super::setting::{Attribute, Kind, OFF, Setting, Step};
use super::threads::{self, PASSES, Thread, Threads};
use crate::record::Restoration;
use itertools::Itertools;
use std::collections::{HashMap, HashSet};

/// Undoes what a dead run left. `None` where there is nothing to undo.
pub fn restore() -> Result<Option<Restoration>, Error> {
    recover(&Machine::REAL)
}

pub(super) fn recover(machine: &Machine) -> Result<Option<Restoration>, Error> {
    match (machine.has(journal::PATH), machine.is_privileged()) {
        (false, _) => Ok(None),
        (true, false) => Err(Error::NeedsRoot),
        (true, true) => Ok(undo(machine, &mut Journal::lock(machine, journal::PATIENCE)?)),
    }
}

/// Carries on past every error, and empties the journal.
pub(super) fn undo(machine: &Machine, journal: &mut Journal) -> Option<Restoration> {
    if journal.steps.is_empty() {
        return None;
    }
    let mut undo = Undo {
        machine,
        was_cut_short: journal.settled.is_none() || journal.undoing,
        journal,
        threads: Threads::new(),
        outcome: Restoration::default(),
    };
    let mut done = 0;
    for _ in 0..PASSES {
        undo.adopt_newcomers();
        if done == undo.journal.steps.len() {
            break;
        }
        undo.pass(done);
        done = undo.journal.steps.len();
    }
    let mut outcome = undo.outcome;
    if let Err(error) = journal.clear() {
        outcome.left.push(format!("{} was not removed: {error}", journal::PATH));
    }
    Some(outcome)
}

struct Undo<'a> {
    machine: &'a Machine,
    journal: &'a mut Journal,
    /// The last writer died between two steps, where the kernel's side effects are unrecorded.
    was_cut_short: bool,
    threads: Threads,
    outcome: Restoration,
}

impl Undo<'_> {
    /// Judges every step from `first` on before writing any, since one write may change other values.
    fn pass(&mut self, first: usize) {
        let steps = &self.journal.steps;
        let order = (first..steps.len()).sorted_by_key(|&at| rank(&steps[at].setting, at)).collect_vec();
        let targets = order.into_iter().filter_map(|at| Some((at, self.target(at)?))).collect_vec();
        // A journal that cannot be written is no reason to leave the machine changed.
        let _ = self.journal.begin_undo();
        for (at, target) in targets {
            let step = &self.journal.steps[at];
            let is_stop = matches!(step.setting, Setting::Thread(Attribute::Stopped, _));
            // A stop that is still pending does not show.
            if !is_stop && step.setting.read(self.machine).is_ok_and(|value| value == target) {
                continue;
            }
            match step.setting.write(self.machine, &target) {
                Ok(()) if step.setting.lost_offline_cpus(self.machine, &target) => self.leave(
                    "this kernel took the offline CPUs out of threads' affinity; should you bring them \
                     online, give them back with taskset"
                        .to_owned(),
                ),
                Ok(()) => self.outcome.restored += u32::from(target == step.old),
                Err(error) if step.setting.is_gone(&error) || step.kind == Kind::Volatile => {}
                Err(error) => {
                    self.leave(format!("{} could not be set back to {target}: {error}", step.setting))
                }
            }
        }
    }

    /// The value that a step's setting should end with, where there is one to write.
    fn target(&mut self, at: usize) -> Option<String> {
        let step = &self.journal.steps[at];
        match &step.setting {
            Setting::CgroupFile(_) => return None,
            Setting::Thread(_, identity) if self.threads.get(&identity.0)?.identity() != *identity => {
                return None;
            }
            Setting::Thread(Attribute::Stopped, _) => return Some(OFF.to_owned()),
            _ => {}
        }
        let now = match step.setting.read(self.machine) {
            Err(error) if step.setting.is_gone(&error) => return None,
            Err(_) => return Some(step.old.clone()),
            Ok(now) => now,
        };
        if now == step.old || self.is_ours(at, &now) {
            return Some(step.old.clone());
        }
        // Removing a partition resets every thread's CPUs on older kernels, so theirs is set again.
        let kept = matches!(step.setting, Setting::Thread(..)).then(|| now.clone());
        if step.changes() && step.kind != Kind::Volatile || step.kind == Kind::SideEffect {
            let Step { setting, old, .. } = step;
            self.leave(format!("{setting} was left at {now}, as someone else set it; it was {old} before"));
        }
        kept
    }

    fn is_ours(&self, at: usize, value: &str) -> bool {
        let step = &self.journal.steps[at];
        let has_side_effects =
            step.kind == Kind::SideEffect || matches!(step.setting, Setting::Thread(Attribute::Cpus, _));
        self.was_written(at, value) || self.was_cut_short && has_side_effects
    }

    fn was_written(&self, at: usize, value: &str) -> bool {
        let settled = self.journal.settled.as_ref().and_then(|settled| settled.get(&at));
        self.journal.steps[at].new == value || settled.is_some_and(|settled| settled == value)
    }

    fn leave(&mut self, why: String) {
        if !self.outcome.left.contains(&why) {
            self.outcome.left.push(why);
        }
    }

    /// Gives a step to each thread that was born since its parent was changed, and inherited that.
    fn adopt_newcomers(&mut self) {
        let of_thread = |(at, step): (usize, &Step)| match step.setting {
            Setting::Thread(attribute, identity) => Some(((attribute, identity), at)),
            _ => None,
        };
        let known: HashMap<_, _> = self.journal.steps.iter().enumerate().filter_map(of_thread).collect();
        if known.is_empty() {
            return;
        }
        let newcomers = threads::add_newcomers(self.machine, &mut self.threads);
        let inherited: HashSet<_> =
            known.keys().map(|key| key.0).filter(|&of| of != Attribute::Stopped).collect();
        let mut steps = Vec::new();
        for (attribute, id) in inherited.into_iter().cartesian_product(newcomers) {
            let thread = &self.threads[&id];
            if !thread.is_movable || known.contains_key(&(attribute, thread.identity())) {
                continue;
            }
            let Ok(new) = attribute.read(self.machine, id) else { continue };
            let step_of = |elder: &Thread| Some((elder.id, *known.get(&(attribute, elder.identity()))?));
            let elder = threads::lineage(&self.threads, id).find_map(step_of);
            let old = self.inheritance(attribute, elder, &new).unwrap_or(&new).clone();
            let setting = Setting::Thread(attribute, thread.identity());
            steps.push(Step { setting, old, new, kind: Kind::Volatile });
        }
        if !steps.is_empty() {
            let _ = self.journal.record(&steps);
        }
    }

    /// What a newcomer would have had but for us, given its nearest elder's id and step.
    fn inheritance(&self, attribute: Attribute, elder: Option<(i32, usize)>, value: &str) -> Option<&String> {
        let steps = &self.journal.steps;
        if let Some((id, at)) = elder {
            let shares = || attribute.read(self.machine, id).is_ok_and(|theirs| theirs == value);
            if self.was_written(at, value) || self.is_ours(at, value) && shares() {
                return Some(&steps[at].old);
            }
            if id != 1 && attribute == Attribute::Cpus {
                return None;
            }
        }
        // An orphan's real parent is forgotten. Take what most threads with its value had before.
        let alike = steps.iter().filter(|step| {
            matches!(step.setting, Setting::Thread(of, _) if of == attribute) && step.new == value
        });
        alike.map(|step| &step.old).counts().into_iter().max_by_key(|&(old, n)| (n, old)).map(|(old, _)| old)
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
        Setting::Controller(_) => (2, at),
        Setting::Thread(..) => (3, at),
        Setting::File(_) | Setting::Mask(_) => (4, at),
        Setting::Swap(_) => (5, -at),
    }
}
