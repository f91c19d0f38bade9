//! The user's commands, at each point of the grid, to conditions.

use super::Error;
use super::grid::{Point, check_size, fill};
use super::settings::Commands;
use crate::record::{Condition, Hooks, OsText, Output};
use itertools::Itertools;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// A command as it was given. What a suite sets here wins over the settings for all commands.
#[derive(Clone, Debug, Default)]
pub struct Source {
    pub text: Text,
    pub name: Option<String>,
    pub setup: Option<String>,
    pub prepare: Option<String>,
    pub conclude: Option<String>,
    pub cleanup: Option<String>,
    pub env: Option<String>,
    pub input: Option<OsString>,
    pub output: Option<OsString>,
    pub digest: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Text {
    /// To be split, or handed to the shell.
    Line(OsString),
    /// Already split.
    Words(Vec<OsString>),
}

impl Default for Text {
    fn default() -> Self {
        Self::Words(Vec::new())
    }
}

impl Source {
    pub fn line(line: OsString) -> Self {
        Self { text: Text::Line(line), ..Self::default() }
    }

    pub fn words(words: Vec<OsString>) -> Self {
        Self { text: Text::Words(words), ..Self::default() }
    }
}

/// The shell of the hooks, and whether the commands go through it too.
pub fn shell(flags: &Commands) -> Result<(Vec<String>, bool), Error> {
    let sh = vec!["sh".to_owned()];
    match flags.shell.as_deref() {
        None => Ok((sh, flags.default_shell)),
        Some("none") => Ok((sh, false)),
        Some("default") => Ok((sh, true)),
        Some(text) => match shell_words::split(text) {
            Ok(words) if !words.is_empty() => Ok((words, true)),
            _ => Err(Error(format!("--shell {text:?} is not a command"))),
        },
    }
}

/// Each source at each point, the sources changing fastest; before them all, `--reference`.
pub fn conditions(sources: &[Source], points: &[Point], flags: &Commands) -> Result<Vec<Condition>, Error> {
    let reference = (flags.reference.clone())
        .map(|line| Source { name: flags.reference_name.clone(), ..Source::line(line) });
    let (extra, total) = (usize::from(reference.is_some()), sources.len() * points.len());
    let names = flags.command_name.len();
    if names > sources.len() && names != total {
        return Err(Error(format!("-n is given {names} times, for {total} commands")));
    }
    let mut conditions = Vec::new();
    if let Some(source) = &reference {
        let place = Place { source: 0, sources: sources.len() + 1, condition: 0, conditions: total + 1 };
        conditions.push(condition(source, &Point::new(), place, flags)?);
    }
    let mut templates = Uniques::default();
    let template_of: Vec<_> = (sources.iter().enumerate())
        .map(|(at, source)| {
            let name = source.name.as_ref().or(flags.command_name.get(at).filter(|_| names <= sources.len()));
            templates.claim(name.cloned().unwrap_or_else(|| command_line(&source.text, &Point::new())))
        })
        .collect();
    let mut bytes = 0;
    for (index, (point, (at, source))) in
        points.iter().cartesian_product(sources.iter().enumerate()).enumerate()
    {
        let place = Place {
            source: at + extra,
            sources: sources.len() + extra,
            condition: index + extra,
            conditions: total + extra,
        };
        let own_name = names == total && names > sources.len();
        let name = source.name.as_ref().or(flags.command_name.get(if own_name { index } else { at }));
        let source = Source { name: name.cloned(), ..source.clone() };
        let mut condition = condition(&source, point, place, flags)?;
        if own_name {
            condition.name = fill_text(name.expect("each has one"), point);
        }
        bytes += text_bytes(&condition);
        check_size(total, bytes)?;
        conditions.push(Condition { template: template_of[at].clone(), ..condition });
    }
    let mut names = Uniques::default();
    conditions
        .iter_mut()
        .for_each(|condition| condition.name = names.claim(std::mem::take(&mut condition.name)));
    Ok(conditions)
}

fn text_bytes(Condition { name, command, env, hooks, .. }: &Condition) -> usize {
    let hooks = [&hooks.setup, &hooks.prepare, &hooks.conclude, &hooks.cleanup].into_iter().flatten();
    [name, command].into_iter().chain(env.values()).chain(hooks).map(String::len).sum()
}

/// Numbers the second and later uses of a name.
#[derive(Default)]
struct Uniques {
    taken: HashSet<String>,
    uses: BTreeMap<String, usize>,
}

impl Uniques {
    fn claim(&mut self, name: String) -> String {
        let uses = self.uses.entry(name.clone()).or_default();
        loop {
            *uses += 1;
            let candidate = if *uses == 1 { name.clone() } else { format!("{name} ({uses})") };
            if self.taken.insert(candidate.clone()) {
                return candidate;
            }
        }
    }
}

/// Which of a repeated flag's values is a condition's.
#[derive(Clone, Copy)]
struct Place {
    source: usize,
    sources: usize,
    condition: usize,
    conditions: usize,
}

impl Place {
    fn pick<'a, T>(self, flag: &str, own: &'a Option<T>, given: &'a [T]) -> Result<Option<&'a T>, Error> {
        let shared = match given.len() {
            0 | 1 => given.first(),
            count if count == self.conditions => given.get(self.condition),
            count if count == self.sources => given.get(self.source),
            count => {
                let commands = self.conditions;
                return Err(Error(format!(
                    "--{flag} is given {count} times; give it once, or once for each of the {commands} commands"
                )));
            }
        };
        Ok(own.as_ref().or(shared))
    }
}

fn condition(source: &Source, point: &Point, place: Place, flags: &Commands) -> Result<Condition, Error> {
    let hook =
        |flag, own, given| Ok(place.pick(flag, own, given)?.map(|text: &String| fill_text(text, point)));
    let mut assignments = place.pick("env", &None, &flags.env)?.cloned().unwrap_or_default();
    assignments.extend(source.env.iter().flat_map(|own| [" ", own]));
    let env = environment(&assignments, point)?;
    let input = place.pick("input", &source.input, &flags.input)?.filter(|input| *input != "null");
    let output = place.pick("output", &source.output, &flags.output)?;
    let (shell, through_shell) = shell(flags)?;
    let command = command_line(&source.text, point);

    let settings = env.iter().map(|(name, value)| format!("{name}={} ", shell_words::quote(value))).join("");
    let (name, searched) = match &source.name {
        Some(name) => (fill_text(name, point), name.clone()),
        None => (settings + &command, command_line(&source.text, &Point::new()) + &assignments),
    };
    let mut unseen = point.iter().filter(|(name, _)| !searched.contains(&format!("{{{name}}}"))).peekable();
    let name = match unseen.peek() {
        Some(_) => format!("{name} ({})", unseen.map(|(name, value)| format!("{name}={value}")).join(", ")),
        None => name,
    };
    let words = if through_shell {
        let script = match &source.text {
            Text::Line(line) => fill_os(line, point),
            Text::Words(words) => {
                narrow(&shell_words::join(words.iter().map(|word| widen(&fill_os(word, point)))))
            }
        };
        shell.into_iter().map(Into::into).chain(["-c".into(), script]).collect()
    } else {
        split(&source.text, point, flags.no_shell || flags.shell.is_some())?
    };
    Ok(Condition {
        template: name.clone(),
        name,
        command,
        parameters: point.clone(),
        argv: words.into_iter().map(OsText::from).collect(),
        through_shell,
        env,
        input: input.map(|path| fill_os(path, point).into()),
        output: if flags.show_output { Output::Inherit } else { sink(output, point)? },
        hooks: Hooks {
            setup: hook("setup", &source.setup, &flags.setup)?,
            prepare: hook("prepare", &source.prepare, &flags.prepare)?,
            conclude: hook("conclude", &source.conclude, &flags.conclude)?,
            cleanup: hook("cleanup", &source.cleanup, &flags.cleanup)?,
        },
        expected_digest: source.digest.clone(),
        ..Condition::default()
    })
}

fn fill_os(template: &OsStr, point: &Point) -> OsString {
    OsString::from_vec(fill(template.as_bytes(), point))
}

fn fill_text(template: &str, point: &Point) -> String {
    fill_os(template.as_ref(), point).display().to_string()
}

fn command_line(text: &Text, point: &Point) -> String {
    let show = |word| fill_os(word, point).display().to_string();
    match text {
        Text::Line(line) => show(line),
        Text::Words(words) => words.iter().map(|word| shell_words::quote(&show(word)).into_owned()).join(" "),
    }
}

/// Each byte as one character, so that the splitter, which takes only text, can split any bytes.
fn widen(bytes: &OsStr) -> String {
    bytes.as_bytes().iter().map(|&byte| char::from(byte)).collect()
}

fn narrow(text: &str) -> OsString {
    OsString::from_vec(text.chars().map(|char| char as u8).collect())
}

fn split(text: &Text, point: &Point, literal: bool) -> Result<Vec<OsString>, Error> {
    let refuse = |problem: String| Error(format!("cannot run {:?}: {problem}", command_line(text, point)));
    let words: Vec<OsString> = match text {
        Text::Words(words) => words.iter().map(|word| fill_os(word, point)).collect(),
        Text::Line(line) => {
            let line = widen(&fill_os(line, point));
            if let Some(word) = shell_syntax(&line).filter(|_| !literal) {
                return Err(refuse(format!(
                    "without a shell, {:?} would be an argument. Add -S to use a shell; --input, --output and \
                     --env need none. -N passes it as it is",
                    narrow(word)
                )));
            }
            let words = shell_words::split(&line).map_err(|error| refuse(error.to_string()))?;
            words.iter().map(|word| narrow(word)).collect()
        }
    };
    if words.is_empty() { Err(refuse("the command is empty".into())) } else { Ok(words) }
}

/// The first unquoted word that only a shell would understand.
fn shell_syntax(line: &str) -> Option<&str> {
    let mut start = 0;
    for piece in line.split_inclusive([' ', '\t', '\n']) {
        let (before, word) = (&line[..start], piece.trim_ascii_end());
        start += piece.len();
        let plain = !word.contains(['\\', '\'', '"']);
        let redirects = word.trim_start_matches(|char: char| char.is_ascii_digit()).starts_with(['<', '>']);
        let joins =
            ["|", "||", "|&", "&", "&&"].contains(&word) || word.starts_with("&>") || word.ends_with(';');
        let assigns =
            before.trim_ascii().is_empty() && word.split_once('=').is_some_and(|(name, _)| is_variable(name));
        let unquoted = || !before.ends_with("\\ ") && shell_words::split(before).is_ok();
        if assigns || (redirects || joins && plain) && unquoted() {
            return Some(word);
        }
    }
    None
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|char| char == '_' || char.is_ascii_alphanumeric())
}

fn environment(assignments: &str, point: &Point) -> Result<BTreeMap<String, String>, Error> {
    let refuse =
        || Error(format!("--env {assignments:?} is not a list of assignments such as 'A=1 B=\"x y\"'"));
    let assignment = |word: &String| {
        let (name, value) = word.split_once('=').filter(|(name, _)| is_variable(name)).ok_or_else(refuse)?;
        Ok((name.to_owned(), fill_text(value, point)))
    };
    shell_words::split(assignments).map_err(|_| refuse())?.iter().map(assignment).collect()
}

fn sink(output: Option<&OsString>, point: &Point) -> Result<Output, Error> {
    let Some(output) = output else { return Ok(Output::Discard) };
    match output.as_bytes() {
        b"discard" => Ok(Output::Discard),
        b"null" => Ok(Output::Null),
        b"pipe" => Ok(Output::Pipe),
        b"inherit" => Ok(Output::Inherit),
        path if path.contains(&b'/') => Ok(Output::File(fill_os(output, point).into())),
        _ => Err(Error(format!(
            "--output is null, pipe, inherit or a path; for a file here, write ./{}",
            output.display()
        ))),
    }
}
