//! Finds the threads and interrupts that came into being during a run and inherited our changes,
//! and gives each a step that leads back to what it would have inherited otherwise.

use super::journal::{Entry, Journal};
use super::machine::Machine;
use super::setting::{Attribute, Kind, Setting, Step};
use super::threads::{self, Identity, Thread, Threads};
use itertools::Itertools;
use std::collections::HashMap;

/// The threads that have been looked at so far.
#[derive(Default)]
pub struct Newcomers(Threads);

type Entries<'a> = HashMap<&'a Setting, &'a Entry>;

impl Newcomers {
    pub fn is_alive(&self, identity: &Identity) -> bool {
        self.0.get(&identity.0).is_some_and(|thread| thread.identity() == *identity)
    }

    /// The steps for whatever has appeared since the last call, and has no entry in the journal.
    pub fn steps(&mut self, machine: &Machine, journal: &Journal, was_cut_short: bool) -> Vec<Step> {
        let known: Entries = journal.open_entries().map(|(_, entry)| (&entry.step.setting, entry)).collect();
        let attributes = known.keys().filter_map(|setting| setting.attribute()).unique().collect_vec();
        let ids =
            if attributes.is_empty() { Vec::new() } else { threads::add_newcomers(machine, &mut self.0) };
        let inherited = attributes.into_iter().filter(|&attribute| attribute != Attribute::Stopped);
        let step = |(attribute, id)| {
            let setting_of = |thread: &Thread| Setting::Thread(attribute, thread.identity());
            let thread: &Thread = &self.0[&id];
            let setting =
                Some(setting_of(thread)).filter(|it| thread.is_movable && !known.contains_key(it))?;
            let new = setting.read(machine).ok()?;
            let elder =
                threads::lineage(&self.0, id).find_map(|up| Some((up.id, *known.get(&setting_of(up))?)));
            let old =
                inheritance(machine, &known, &setting, &new, elder, was_cut_short).unwrap_or(&new).clone();
            Some(Step { setting, old, new, kind: Kind::Volatile })
        };
        inherited.cartesian_product(ids).filter_map(step).chain(interrupts(machine, &known)).collect()
    }
}

/// What a thread's setting would read in place of `value` but for us. `elder` is its nearest
/// ancestor that has an entry.
fn inheritance<'a>(
    machine: &Machine,
    known: &Entries<'a>,
    setting: &Setting,
    value: &str,
    elder: Option<(i32, &'a Entry)>,
    was_cut_short: bool,
) -> Option<&'a String> {
    if let Some((id, entry)) = elder {
        let shares = || entry.step.setting.read(machine).is_ok_and(|theirs| theirs == value);
        if entry.step.changes() && setting.shows(machine, value, &entry.step.new)
            || entry.explains(machine, value, was_cut_short) && shares()
        {
            return Some(&entry.step.old);
        }
        if id != 1 && setting.attribute() == Some(Attribute::Cpus) {
            return None;
        }
    }
    // An orphan's real parent is forgotten. Take what most threads with its value had before.
    let steps = known.values().map(|entry| &entry.step);
    let alike = steps.filter(|step| step.setting.attribute() == setting.attribute() && step.new == value);
    alike.map(|step| &step.old).counts().into_iter().max_by_key(|&(old, n)| (n, old)).map(|(old, _)| old)
}

/// A new interrupt starts with the default mask.
fn interrupts(machine: &Machine, known: &Entries) -> Vec<Step> {
    let Some(Entry { step: default, .. }) = known.get(&Setting::default_interrupt()) else {
        return Vec::new();
    };
    let inherits = |it: &Setting| !known.contains_key(it) && it.other_than(machine, &default.new).is_none();
    let found = Setting::interrupts(machine).into_iter().filter(inherits);
    found.map(|setting| Step { setting, kind: Kind::Volatile, ..default.clone() }).collect()
}
