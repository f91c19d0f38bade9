//! A suite file to a [`Request`].

use super::document::{Document, Entry};
use super::grid::Parameter;
use super::layer::{self, Layer};
use super::resolve::Request;
use super::source::Source;
use super::{Error, syntax};
use crate::record::{Facts, Hooks, Role};
use std::collections::BTreeMap;
use std::path::Path;
use toml::de::DeValue;

const COMMAND_KEYS: [&str; 10] =
    ["run", "name", "setup", "prepare", "conclude", "cleanup", "env", "input", "output", "digest"];

/// The suite's commands, matrix and settings, under the user's `flags`.
pub fn read_suite(path: &Path, text: &str, flags: Layer) -> Result<Request, Error> {
    let document = Document::parse(path, text)?;
    let entries = document.entries();
    let find = |key| entries.iter().find(|entry| entry.key == key);
    let digest_table = find("digests").filter(|entry| matches!(entry.value, DeValue::Table(_)));
    let mut own_keys = vec!["commands", "matrix"];
    own_keys.extend(digest_table.map(|entry| entry.key));
    let layer = Layer::from_entries(&document, &entries, &own_keys)?;

    let matrix = find("matrix").map(|entry| document.table(entry)).transpose()?.unwrap_or_default();
    // A setting's name that no placeholder uses was meant as the setting. Placement needs no placeholder.
    let unused = |entry: &&Entry| {
        Role::of(entry.key) != Role::PLACEMENT && !text.contains(&format!("{{{}}}", entry.key))
    };
    matrix.iter().filter(unused).try_for_each(|entry| refuse_setting(&document, entry))?;

    let listed = find("commands").map(|entry| document.items(entry)).unwrap_or_default();
    let commands: Vec<_> = listed.iter().map(|entry| command(&document, entry)).collect::<Result<_, _>>()?;
    if commands.is_empty() {
        let example = "commands = [\"./a\", \"./b\"], or a [[commands]] table with a run key";
        return Err(Error(format!("{} has no commands; add {example}", path.display())));
    }
    let parameter = |entry: &Entry| {
        Parameter::listed(entry.key, document.scalars(entry)?).map_err(|error| document.error(entry, error))
    };
    let digests = digest_table.map(|entry| document.pairs(&document.table(entry)?)).transpose()?;
    Ok(Request {
        layers: vec![flags, layer],
        commands,
        matrix: matrix.iter().map(parameter).collect::<Result<_, _>>()?,
        digests: digests.map(BTreeMap::from_iter),
        suite: path.file_name().map(Into::into),
    })
}

/// TOML gives a table every key down to the next table, so a setting added at the end lands in one.
fn refuse_setting(document: &Document, entry: &Entry) -> Result<(), Error> {
    if entry.key != "commands" && layer::setting(entry.key).is_none() {
        return Ok(());
    }
    Err(document.error(entry, format!("{} is for the whole suite; move it above the first table", entry.key)))
}

fn command(document: &Document, entry: &Entry) -> Result<Source, Error> {
    if !matches!(entry.value, DeValue::Table(_)) {
        return Ok(Source::line(document.scalar(entry)?.into()));
    }
    let fields = document.table(entry)?;
    if let Some(unknown) = fields.iter().find(|field| !COMMAND_KEYS.contains(&field.key)) {
        refuse_setting(document, unknown)?;
        return Err(document.unknown_key(unknown, COMMAND_KEYS.into_iter()));
    }
    let find = |key| fields.iter().find(|field| field.key == key);
    let text = |key| find(key).map(|field| document.scalar(field)).transpose();
    let run = find("run").ok_or_else(|| document.error(entry, "this command has no run key"))?;
    let source = match run.value {
        DeValue::Array(_) => Source::words(document.scalars(run)?.into_iter().map(Into::into).collect()),
        _ => Source::line(document.scalar(run)?.into()),
    };
    let env =
        |field| syntax::assignments(&document.assignments(field)?).map_err(|it| document.error(field, it));
    Ok(Source {
        name: text("name")?,
        hooks: Hooks {
            setup: text("setup")?,
            prepare: text("prepare")?,
            conclude: text("conclude")?,
            cleanup: text("cleanup")?,
        },
        env: find("env").map(env).transpose()?.unwrap_or_default(),
        input: text("input")?.map(Into::into),
        output: text("output")?.map(Into::into),
        digest: text("digest")?,
        ..source
    })
}

/// Each of the suite's values as a fact, so that a resume can name the one that changed.
pub fn suite_facts(path: &Path, text: &str) -> Result<Facts, Error> {
    let values = Document::parse(path, text)?.flatten();
    Ok(values.into_iter().map(|(key, value)| (format!("suite {key}"), value)).collect())
}
