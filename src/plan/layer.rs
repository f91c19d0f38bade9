//! The settings that one source gives, as the flags that would give them.
//!
//! Files are checked and read by the same parser as the command line, so the two cannot disagree.

use super::document::{Document, Entry};
use super::{Error, Settings};
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use std::collections::BTreeMap;
use std::ffi::OsString;
use toml::de::DeValue;

/// Settings that say the same thing in different ways: a layer that gives one replaces them all.
const ALTERNATIVES: [&[&str]; 4] =
    [&["shell", "default_shell", "no_shell"], &["output", "show_output"], &["order", "rounds"], &COUNTS];
const COUNTS: [&str; 5] = ["processes", "min_runs", "max_runs", "time_budget", "precision"];

/// By setting, its words on a command line.
#[derive(Clone, Debug, Default)]
pub struct Layer(BTreeMap<String, Vec<OsString>>);

fn parser() -> Command {
    let mut parser =
        Settings::augment_args(Command::new("benchdrive").no_binary_name(true).disable_help_flag(true));
    parser.build();
    parser
}

/// The settings that a file can give, by each of their keys.
fn keys(parser: &Command) -> Vec<(String, Arg)> {
    let usable = |arg: &&Arg| arg.get_num_args().is_none_or(|count| count.min_values() <= 1);
    let named = |arg: &Arg| {
        let longs = arg.get_long_and_visible_aliases().into_iter().flatten();
        longs.map(|long| (long.replace('-', "_"), arg.clone())).collect::<Vec<_>>()
    };
    parser.get_arguments().filter(usable).flat_map(named).collect()
}

fn words(arg: &Arg, values: &[OsString]) -> Vec<OsString> {
    let flag = match arg.get_long() {
        Some(long) => format!("--{long}"),
        None => format!("-{}", arg.get_short().expect("every setting is a flag")),
    };
    match values {
        [value] => vec![[flag.as_ref(), "=".as_ref(), value.as_os_str()].into_iter().collect()],
        _ => [flag.into()].into_iter().chain(values.iter().cloned()).collect(),
    }
}

/// Clap's message, without its usage lines.
fn complaint(error: &clap::Error) -> String {
    let text = error.to_string();
    let text =
        text.split("\n\nUsage:").next().unwrap_or_default().split("\n\nFor more").next().unwrap_or_default();
    text.trim_start_matches("error: ").trim_end().into()
}

impl Layer {
    /// What the user typed, from the matches of a command that holds [`Settings`].
    pub fn from_flags(matches: &ArgMatches) -> Self {
        let mut layer = Self::default();
        for arg in parser().get_arguments() {
            let id = arg.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let occurrences = matches.get_raw_occurrences(id).into_iter().flatten();
                let mut all = Vec::new();
                for values in occurrences.map(|values| values.map(OsString::from).collect::<Vec<_>>()) {
                    match (arg.get_action(), arg.get_value_delimiter()) {
                        (ArgAction::SetTrue, _) => all.extend(words(arg, &[])),
                        (_, Some(_)) => all.extend(values.chunks(1).flat_map(|value| words(arg, value))),
                        _ => all.extend(words(arg, &values)),
                    }
                }
                layer.0.insert(id.into(), all);
            }
        }
        layer
    }

    /// A file's settings. `others` are the keys that the caller reads itself.
    pub fn from_entries(document: &Document, entries: &[Entry], others: &[&str]) -> Result<Self, Error> {
        let mut parser = parser();
        let keys = keys(&parser);
        let mut layer = Self::default();
        for entry in entries.iter().filter(|entry| !others.contains(&entry.key)) {
            let Some((_, arg)) = keys.iter().find(|(key, _)| *key == entry.key.replace('-', "_")) else {
                if entry.key.starts_with("export") || ["out", "json", "sudo", "as_root"].contains(&entry.key)
                {
                    let flag = entry.key.replace('_', "-");
                    return Err(document.error(entry, format!("--{flag} is given only on the command line")));
                }
                let known = keys.iter().map(|(key, _)| key.as_str()).chain(others.iter().copied());
                return Err(document.unknown_key(entry, known));
            };
            let given = file_words(document, entry, arg)?;
            let refusal = parser.try_get_matches_from_mut(&given).err();
            if let Some(error) = refusal {
                return Err(document.error(entry, complaint(&error)));
            }
            if layer.0.insert(arg.get_id().to_string(), given).is_some() {
                return Err(document.error(entry, format!("{} is set twice", entry.key)));
            }
        }
        Ok(layer)
    }

    pub fn is_setting(key: &str) -> bool {
        keys(&parser()).iter().any(|(known, _)| *known == key.replace('-', "_"))
    }

    /// This layer, with `below` for whatever it does not set.
    pub fn over(mut self, mut below: Self) -> Self {
        for alternatives in ALTERNATIVES {
            if alternatives.iter().any(|id| self.0.contains_key(*id)) {
                below.0.retain(|id, _| !alternatives.contains(&id.as_str()));
            }
        }
        // A budget is a count and a margin. Either can be replaced from above, leaving the other.
        if self.0.contains_key("budget") {
            below.0.retain(|id, _| id != "margin" && !COUNTS.contains(&id.as_str()));
        }
        below.0.append(&mut self.0);
        below
    }

    pub fn settings(&self) -> Result<Settings, Error> {
        let matches = parser().try_get_matches_from(self.0.values().flatten());
        matches
            .and_then(|matches| Settings::from_arg_matches(&matches))
            .map_err(|error| Error(complaint(&error)))
    }
}

fn file_words(document: &Document, entry: &Entry, arg: &Arg) -> Result<Vec<OsString>, Error> {
    let optional_value = arg.get_num_args().is_some_and(|count| count.min_values() == 0);
    match entry.value {
        DeValue::Boolean(on) if optional_value => return Ok(if *on { words(arg, &[]) } else { Vec::new() }),
        _ if matches!(arg.get_action(), ArgAction::SetTrue) => {
            return Err(document.error(entry, format!("{} is true or false, without quotes", entry.key)));
        }
        _ => {}
    }
    let mut values = match (entry.key, entry.value) {
        ("env", DeValue::Table(_)) => vec![document.assignments(entry)?],
        _ => document.scalars(entry)?,
    };
    if !matches!(arg.get_action(), ArgAction::Append) {
        values = vec![values.join(",")];
    }
    let value_of = |text: String| match entry.key {
        "digests" => document.beside(&text).into(),
        "preset" if super::preset::built_in(text.as_ref()).is_none() => document.beside(&text).into(),
        _ => OsString::from(text),
    };
    Ok(values.into_iter().flat_map(|text| words(arg, &[value_of(text)])).collect())
}
