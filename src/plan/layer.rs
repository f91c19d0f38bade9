//! The settings that one source gives, and how those of several sources combine.
//!
//! Files are checked and read by the same parser as the command line, so the two cannot disagree.

use super::document::{Document, Entry};
use super::settings::Settings;
use super::{Error, built_in_preset};
use crate::record::Control;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use itertools::Itertools;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use strum::VariantArray;
use toml::de::DeValue;

/// Settings that say the same thing in different ways: a layer that gives one replaces them all.
const ALTERNATIVES: [&[&str]; 4] =
    [&["shell", "default_shell", "no_shell"], &["output", "show_output"], &["order", "rounds"], &COUNTS];
const COUNTS: [&str; 5] = ["processes", "min_runs", "max_runs", "time_budget", "precision"];

thread_local! {
    /// Building it costs far more than running it, so it is built once, and only for a user's file.
    static PARSER: RefCell<Command> = {
        let mut parser = Settings::augment_args(Command::new("benchdrive").no_binary_name(true).disable_help_flag(true));
        parser.build();
        RefCell::new(parser)
    };
}

/// What the command line, a suite or a preset sets.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    /// The ids of those settings. A switch that a file sets to `false` is one of them.
    given: BTreeSet<String>,
    matches: ArgMatches,
    /// These three add up across layers instead of replacing each other. They are all that a built-in
    /// preset sets, and are read without the parser.
    pub(super) preset: Option<PathBuf>,
    pub(super) enable: Vec<Control>,
    pub(super) disable: Vec<Control>,
}

impl Layer {
    /// What the user typed, from the matches of a command that holds [`Settings`].
    pub fn from_flags(matches: &ArgMatches) -> Self {
        let typed = matches.ids().map(|id| id.as_str()).filter(|id| has_value(matches, id));
        let layer =
            Self { given: typed.map(String::from).collect(), matches: matches.clone(), ..Self::default() };
        Self {
            preset: layer.values("preset").pop(),
            enable: layer.values("enable"),
            disable: layer.values("disable"),
            ..layer
        }
    }

    fn values<T: Clone + Send + Sync + 'static>(&self, id: &str) -> Vec<T> {
        self.matches.try_get_many(id).ok().flatten().into_iter().flatten().cloned().collect()
    }

    /// The controls that it switches on, by name or through a setting that needs one.
    pub(super) fn controls(&self) -> Vec<Control> {
        let pin = self.given.contains("cpus").then_some(Control::Pin);
        self.values("require").into_iter().chain(self.enable.clone()).chain(pin).collect()
    }

    /// A file's settings. `others` are the keys that the caller reads itself.
    pub(super) fn from_entries(
        document: &Document,
        entries: &[Entry],
        others: &[&str],
    ) -> Result<Self, Error> {
        let (mut layer, mut words) = (Self::default(), Vec::new());
        for entry in entries.iter().filter(|entry| !others.contains(&entry.key)) {
            match entry.key {
                "preset" => layer.preset = Some(preset(document, entry)?),
                "enable" => layer.enable = controls(document, entry)?,
                "disable" => layer.disable = controls(document, entry)?,
                _ => layer.parse(document, entry, others, &mut words)?,
            }
        }
        Ok(layer)
    }

    /// Adds an entry's flags to `words`, and parses them all, so that a complaint can be given a line.
    fn parse(
        &mut self,
        document: &Document,
        entry: &Entry,
        others: &[&str],
        words: &mut Vec<OsString>,
    ) -> Result<(), Error> {
        let arg = setting(entry.key).ok_or_else(|| unknown_key(document, entry, others))?;
        if !self.given.insert(arg.get_id().to_string()) {
            return Err(document.error(entry, format!("{} is set twice", entry.key)));
        }
        let long = arg.get_long().expect("it was found by a long name");
        words.extend(values(document, entry, &arg)?.into_iter().map(|value| match value {
            Some(value) => [format!("--{long}=").into(), value].into_iter().collect(),
            None => OsString::from(format!("--{long}")),
        }));
        let parsed = PARSER.with_borrow_mut(|parser| parser.try_get_matches_from_mut(&*words));
        self.matches = parsed.map_err(|error| document.error(entry, complaint(&error)))?;
        Ok(())
    }
}

fn preset(document: &Document, entry: &Entry) -> Result<PathBuf, Error> {
    let name = document.scalar(entry)?;
    Ok(if built_in_preset(name.as_ref()).is_some() { name.into() } else { document.beside(&name) })
}

fn controls(document: &Document, entry: &Entry) -> Result<Vec<Control>, Error> {
    let unknown = |name: &str| {
        document.error(
            entry,
            format!("there is no control {name:?}; the controls are {}", Control::VARIANTS.iter().join(", ")),
        )
    };
    let lists = document.scalars(entry)?;
    lists
        .iter()
        .flat_map(|list| list.split(','))
        .map(|name| name.parse().map_err(|_| unknown(name)))
        .collect()
}

/// The settings of `layers`, of which the earlier win.
pub fn combine(layers: &[Layer]) -> Result<Settings, Error> {
    let (mut settings, mut settled, mut in_force) = (Settings::default(), BTreeSet::new(), Vec::new());
    let layers = layers.iter().filter(|layer| !layer.given.is_empty()).collect_vec();
    for Layer { given, matches, .. } in &layers {
        let mut kept = matches.clone();
        for id in matches.ids().map(|id| id.as_str()) {
            if settled.contains(id) || !given.contains(id) {
                kept.try_clear_id(id).expect("the id is one of its own");
            } else if has_value(matches, id) {
                in_force.push(id);
            }
        }
        settings.update_from_arg_matches_mut(&mut kept).map_err(|error| Error(complaint(&error)))?;
        settled.extend(given.iter().map(String::as_str));
        let replaced = ALTERNATIVES.iter().filter(|ids| ids.iter().any(|id| given.contains(*id)));
        settled.extend(replaced.copied().flatten());
        // A budget is a count and a margin. Either can be replaced from above, leaving the other.
        if given.contains("budget") {
            settled.extend(COUNTS.into_iter().chain(["margin"]));
        }
    }
    if layers.len() > 1 {
        PARSER.with_borrow(|parser| check_conflicts(parser, &in_force))?;
    }
    Ok(settings)
}

/// The parser sees one layer at a time, so it misses settings of two layers that exclude each other.
fn check_conflicts(parser: &Command, in_force: &[&str]) -> Result<(), Error> {
    let is_in_force = |arg: &&Arg| in_force.contains(&arg.get_id().as_str());
    for arg in parser.get_arguments().filter(is_in_force) {
        if let Some(other) = parser.get_arg_conflicts_with(arg).into_iter().find(is_in_force) {
            return Err(Error(format!("the setting '{arg}' cannot be used with '{other}'")));
        }
    }
    Ok(())
}

fn has_value(matches: &ArgMatches, id: &str) -> bool {
    matches.value_source(id) == Some(ValueSource::CommandLine)
}

/// The long names of a flag that a file can give. `-L` and `-P`, which take several words, have none.
fn names(arg: &Arg) -> Vec<&str> {
    let usable = arg.get_num_args().is_none_or(|count| count.min_values() <= 1);
    arg.get_long_and_visible_aliases().filter(|_| usable).unwrap_or_default()
}

/// The flag that a file's key stands for.
pub fn setting(key: &str) -> Option<Arg> {
    let long = key.replace('_', "-");
    PARSER
        .with_borrow(|parser| parser.get_arguments().find(|arg| names(arg).contains(&long.as_str())).cloned())
}

fn unknown_key(document: &Document, entry: &Entry, others: &[&str]) -> Error {
    if entry.key.starts_with("export") || ["out", "json", "sudo", "as_root"].contains(&entry.key) {
        let flag = entry.key.replace('_', "-");
        return document.error(entry, format!("--{flag} is given only on the command line"));
    }
    let keys: Vec<_> = PARSER.with_borrow(|parser| {
        parser.get_arguments().flat_map(names).map(|long| long.replace('-', "_")).collect()
    });
    document.unknown_key(entry, keys.iter().map(String::as_str).chain(others.iter().copied()))
}

/// An entry as the occurrences of its flag, each with its value if it has one.
fn values(document: &Document, entry: &Entry, arg: &Arg) -> Result<Vec<Option<OsString>>, Error> {
    let optional_value = arg.get_num_args().is_some_and(|count| count.min_values() == 0);
    let texts = match (entry.value, arg.get_action()) {
        (DeValue::Boolean(on), _) if optional_value => return Ok(vec![None; usize::from(*on)]),
        (_, ArgAction::SetTrue) => {
            return Err(document.error(entry, format!("{} is true or false, without quotes", entry.key)));
        }
        (DeValue::Table(_), _) if entry.key == "env" => vec![document.assignments(entry)?],
        (_, ArgAction::Append) => document.scalars(entry)?,
        _ => vec![document.scalars(entry)?.join(",")],
    };
    let is_path = entry.key == "digests";
    Ok(texts
        .into_iter()
        .map(|text| Some(if is_path { document.beside(&text).into() } else { text.into() }))
        .collect())
}

/// Clap's message, without its usage lines.
fn complaint(error: &clap::Error) -> String {
    let text = error.to_string();
    let text =
        text.split("\n\nUsage:").next().unwrap_or_default().split("\n\nFor more").next().unwrap_or_default();
    text.trim_start_matches("error: ").trim_end().into()
}
