//! A user's TOML file as entries that remember their lines.

use super::Error;
use itertools::Itertools;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::de::{DeTable, DeValue};

pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    table: DeTable<'a>,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: &'a str,
    pub value: &'a DeValue<'a>,
    offset: usize,
}

/// A table's entries, in the file's order.
fn entries<'a>(table: &'a DeTable<'a>) -> Vec<Entry<'a>> {
    let entry = |(key, value): (&'a toml::Spanned<std::borrow::Cow<str>>, &'a toml::Spanned<DeValue<'a>>)| {
        Entry { key: key.get_ref(), value: value.get_ref(), offset: key.span().start }
    };
    table.iter().map(entry).sorted_by_key(|entry| entry.offset).collect()
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a Path, text: &'a str) -> Result<Self, Error> {
        let table = DeTable::parse(text)
            .map_err(|error| Error(format!("{}: {}", path.display(), error.to_string().trim_end())))?;
        Ok(Self { path, text, table: table.into_inner() })
    }

    pub fn entries(&self) -> Vec<Entry<'_>> {
        entries(&self.table)
    }

    /// A path that the file gives, which starts at the file's own folder.
    pub fn beside(&self, path: &str) -> PathBuf {
        self.path.with_file_name(path)
    }

    pub fn error(&self, entry: &Entry, problem: impl std::fmt::Display) -> Error {
        let line = self.text[..entry.offset].matches('\n').count() + 1;
        Error(format!("{}, line {line}: {problem}", self.path.display()))
    }

    pub fn unknown_key<'k>(&self, entry: &Entry, known: impl Iterator<Item = &'k str>) -> Error {
        let nearest = super::nearest(entry.key, known);
        self.error(entry, format!("unknown key {:?}; the nearest valid key is {nearest:?}", entry.key))
    }

    pub fn table<'e>(&self, entry: &Entry<'e>) -> Result<Vec<Entry<'e>>, Error> {
        match entry.value {
            DeValue::Table(table) => Ok(entries(table)),
            _ => Err(self.error(entry, format!("{} must be a table", entry.key))),
        }
    }

    /// The items of a list, or a lone value, each under the entry's key.
    pub fn items<'e>(&self, entry: &Entry<'e>) -> Vec<Entry<'e>> {
        match entry.value {
            DeValue::Array(items) => items
                .iter()
                .map(|item| Entry { value: item.get_ref(), offset: item.span().start, ..*entry })
                .collect(),
            _ => vec![*entry],
        }
    }

    pub fn scalar(&self, entry: &Entry) -> Result<String, Error> {
        let text = match entry.value {
            DeValue::String(text) => Some(text.to_string()),
            DeValue::Integer(number) => {
                i128::from_str_radix(number.as_str(), number.radix()).ok().map(|n| n.to_string())
            }
            DeValue::Float(number) => Some(number.as_str().into()),
            DeValue::Boolean(value) => Some(value.to_string()),
            _ => None,
        };
        let text = text.filter(|text| !text.contains('\0'));
        text.ok_or_else(|| self.error(entry, format!("{} must be a string or a number", entry.key)))
    }

    pub fn scalars(&self, entry: &Entry) -> Result<Vec<String>, Error> {
        self.items(entry).iter().map(|item| self.scalar(item)).collect()
    }

    /// The keys and values of a table of strings.
    pub fn pairs(&self, entries: &[Entry]) -> Result<Vec<(String, String)>, Error> {
        entries.iter().map(|entry| Ok((entry.key.into(), self.scalar(entry)?))).collect()
    }

    /// Variables, from a table or as `--env` takes them, in the form that `--env` takes.
    pub fn assignments(&self, entry: &Entry) -> Result<String, Error> {
        if !matches!(entry.value, DeValue::Table(_)) {
            return self.scalar(entry);
        }
        let pairs = self.pairs(&self.table(entry)?)?;
        if let Some((name, _)) = pairs.iter().find(|(_, value)| super::syntax::expects_shell(value)) {
            return Err(self.error(entry, format!(
                "no shell reads env, so the value of {name} would not be expanded. Write it out, or use a \
                 relative path. To pass it as it is, write env = \"{name}='...'\""
            )));
        }
        Ok(shell_words::join(pairs.iter().map(|(name, value)| format!("{name}={value}"))))
    }

    /// Every value by its dotted path, to say what changed between two versions of the file.
    pub fn flatten(&self) -> Vec<(String, String)> {
        let mut flat = Vec::new();
        let mut pending: Vec<_> =
            self.entries().into_iter().map(|entry| (entry.key.to_owned(), entry)).collect();
        while let Some((path, entry)) = pending.pop() {
            if let Ok(values) = self.scalars(&entry) {
                flat.push((path, values.join(", ")));
            } else if let Ok(table) = self.table(&entry) {
                pending.extend(table.into_iter().map(|inner| (format!("{path}.{}", inner.key), inner)));
            } else if matches!(entry.value, DeValue::Array(_)) {
                pending
                    .extend((1..).zip(self.items(&entry)).map(|(at, item)| (format!("{path}[{at}]"), item)));
            }
        }
        flat
    }
}

/// Reads a file of digests by dataset.
pub fn read_digests(path: &Path, text: &str) -> Result<BTreeMap<String, String>, Error> {
    let document = Document::parse(path, text)?;
    Ok(document.pairs(&document.entries())?.into_iter().collect())
}
