//! The credentials in a plan, and how text is rid of them.
//!
//! A running plan holds them only in what it launches. Whatever is shown or stored has a marker such
//! as `<hidden:TOKEN>` in their place, and a resume puts them back.

use super::{Facts, Outcome};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// How each marker begins.
pub const HIDDEN: &str = "<hidden:";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Credentials {
    names: BTreeSet<String>,
    /// The name of each value. Not even a hash is stored, since a password can be guessed from one.
    #[serde(skip)]
    by_value: BTreeMap<String, String>,
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.names.fmt(f)
    }
}

pub(super) fn marker(name: &str) -> String {
    format!("{HIDDEN}{name}>")
}

impl Credentials {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Adds a value. Where another has its name, it becomes `NAME_2`, `NAME_3` and so on.
    pub fn add(&mut self, name: &str, value: &str) {
        if !self.by_value.contains_key(value) {
            let numbered = (self.names.len() + 1..).map(|number| format!("{name}_{number}"));
            let mut names = std::iter::once(name.to_owned()).chain(numbered);
            let name = names.find(|name| self.names.insert(name.clone())).expect("numbers do not run out");
            self.by_value.insert(value.into(), name);
        }
    }

    /// `text` with a marker for each credential. Concealing it again changes nothing.
    pub fn conceal(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.conceal_bytes(text.as_bytes())).into_owned()
    }

    pub(super) fn conceal_bytes(&self, text: &[u8]) -> Vec<u8> {
        let (mut concealed, mut at) = (Vec::new(), 0);
        // A value that holds a quote is spelled differently once it is quoted for a shell.
        let spellings: Vec<_> = (self.by_value.iter())
            .flat_map(|(value, name)| [(value.clone(), name), (value.replace('\'', r"'\''"), name)])
            .collect();
        while at < text.len() {
            let (before, rest) = text.split_at(at);
            let found = spellings.iter().filter(|(value, _)| stands_at(value, before, rest));
            let length = match found.max_by_key(|(value, _)| value.len()) {
                Some((value, name)) => {
                    concealed.extend(marker(name).bytes());
                    value.len()
                }
                None => {
                    let end = rest.starts_with(HIDDEN.as_bytes()).then(|| memchr::memchr(b'>', rest));
                    let length = end.flatten().unwrap_or_default() + 1;
                    concealed.extend(&rest[..length]);
                    length
                }
            };
            at += length;
        }
        concealed
    }

    /// A program that fails may well repeat the credential that it was given.
    pub fn conceal_outcome(&self, outcome: &mut Outcome) {
        if let Outcome::Failed(failure) | Outcome::TimedOut(failure) = outcome {
            (failure.reason, failure.stderr) = (self.conceal(&failure.reason), self.conceal(&failure.stderr));
        }
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.names.iter().cloned().collect()
    }

    /// `text` with `value` for each marker of `name`, which it is known by from now on.
    pub(super) fn reveal(&mut self, text: &[u8], name: &str, value: &str) -> Vec<u8> {
        self.by_value.insert(value.into(), name.into());
        let (marker, mut revealed, mut from) = (marker(name), Vec::new(), 0);
        for at in memchr::memmem::find_iter(text, &marker) {
            revealed.extend([&text[from..at], value.as_bytes()].concat());
            from = at + marker.len();
        }
        [&revealed, &text[from..]].concat()
    }

    pub fn conceal_facts(&self, facts: &mut Facts) {
        facts.values_mut().for_each(|value| *value = self.conceal(value));
    }
}

/// Whether `rest` begins with `value`, and not by chance. An ordinary word or number must stand by
/// itself, and a very short one must be assigned to something.
fn stands_at(value: &str, before: &[u8], rest: &[u8]) -> bool {
    let Some(after) = rest.strip_prefix(value.as_bytes()) else { return false };
    let alone = ![before.last(), after.first()].into_iter().flatten().any(u8::is_ascii_alphanumeric);
    let ordinary =
        value.bytes().all(|it| it.is_ascii_alphabetic()) || value.bytes().all(|it| it.is_ascii_digit());
    match value.len() {
        ..4 => alone && before.last().map_or(after.is_empty(), |last| b"=:".contains(last)),
        4..12 if ordinary => alone,
        _ => true,
    }
}
