//! A command as the user gave it, and the condition that it becomes at one point of the grid.

use super::grid::Point;
use super::settings::Commands;
use super::{Error, syntax};
use crate::record::{Condition, Hooks, OsText, Output, mentions};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// What a suite sets here wins over the settings for all commands.
#[derive(Clone, Debug, Default)]
pub struct Source {
    /// The command as a line, which is split or handed to the shell.
    pub(super) line: OsString,
    /// Its words, where the user has split it already.
    pub(super) words: Option<Vec<OsString>>,
    pub(super) name: Option<String>,
    pub(super) hooks: Hooks,
    pub(super) env: BTreeMap<String, String>,
    pub(super) input: Option<OsString>,
    pub(super) output: Option<OsString>,
    pub(super) digest: Option<String>,
}

impl Source {
    pub fn line(line: OsString) -> Self {
        Self { line, ..Self::default() }
    }

    pub fn words(words: Vec<OsString>) -> Self {
        Self { line: syntax::join(&words), words: Some(words), ..Self::default() }
    }

    /// Each text in which placeholders are filled.
    pub(super) fn texts(&self) -> impl Iterator<Item = &[u8]> {
        let texts = self.name.iter().chain(self.hooks.scripts()).chain(self.env.values());
        let paths = [&self.line].into_iter().chain(&self.input).chain(&self.output);
        texts.map(String::as_bytes).chain(paths.map(|path| path.as_bytes()))
    }

    pub(super) fn uses(&self, parameter: &str) -> bool {
        self.texts().any(|text| mentions(text, parameter))
    }

    /// The command as the user would type it, with each word passed through `fill`.
    pub(super) fn command(&self, fill: impl Fn(&OsStr) -> OsString) -> OsString {
        match &self.words {
            Some(words) => syntax::join(&words.iter().map(|word| fill(word)).collect::<Vec<_>>()),
            None => fill(&self.line),
        }
    }

    /// Its condition at `point`, as yet without a name.
    pub(super) fn condition(&self, point: &Point, flags: &Commands) -> Result<Condition, Error> {
        let fill = |text: &String| point.fill(text.as_ref()).display().to_string();
        let line = self.command(|text| point.fill(text));
        let command = line.display().to_string();
        let refuse = |problem: String| Error(format!("cannot run {command:?}: {problem}"));
        let (shell, through_shell) = flags.shell()?;
        if let Some(problem) =
            (flags.checks_syntax() && self.words.is_none()).then(|| syntax::needs_shell(&command)).flatten()
        {
            return Err(refuse(problem));
        }
        let words = match through_shell {
            true => shell.into_iter().map(Into::into).chain(["-c".into(), line]).collect(),
            false => syntax::split(&line).map_err(|error| refuse(error.to_string()))?,
        };
        if words.is_empty() {
            return Err(refuse("the command is empty".into()));
        }
        let Hooks { setup, prepare, conclude, cleanup } = &self.hooks;
        let [setup, prepare, conclude, cleanup] =
            [setup, prepare, conclude, cleanup].map(|it| it.as_ref().map(fill));
        Ok(Condition {
            command,
            parameters: point.labels(),
            argv: words.into_iter().map(OsText::from).collect(),
            through_shell,
            env: self.env.iter().map(|(name, value)| (name.clone(), fill(value))).collect(),
            input: self.input.as_ref().filter(|path| *path != "null").map(|path| point.fill(path).into()),
            output: if flags.show_output { Output::Inherit } else { sink(self.output.as_ref(), point)? },
            hooks: Hooks { setup, prepare, conclude, cleanup },
            expected_digest: self.digest.clone(),
            ..Condition::default()
        })
    }
}

fn sink(output: Option<&OsString>, point: &Point) -> Result<Output, Error> {
    let Some(output) = output else { return Ok(Output::Discard) };
    match output.as_bytes() {
        b"discard" => Ok(Output::Discard),
        b"null" => Ok(Output::Null),
        b"pipe" => Ok(Output::Pipe),
        b"inherit" => Ok(Output::Inherit),
        path if path.contains(&b'/') => Ok(Output::File(point.fill(output).into())),
        _ => Err(Error(format!(
            "--output is discard, null, pipe, inherit or a path; for a file here, write ./{}",
            output.display()
        ))),
    }
}
