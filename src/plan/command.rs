//! The user's commands and parameters in; each condition, under a name of its own, out.

use super::grid::{Parameter, Point, check_size, points};
use super::settings::Commands;
use super::source::Source;
use super::{Error, syntax};
use crate::record::{Condition, Hooks, mentions, with_parameters};
use itertools::Itertools;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::os::unix::ffi::OsStrExt;

pub struct Grid<'a> {
    pub sources: &'a [Source],
    pub parameters: &'a [Parameter],
    pub flags: &'a Commands,
}

impl Grid<'_> {
    /// `--reference`, and then each command at each point, the commands changing fastest. A command
    /// is not repeated for a parameter that only other commands use.
    pub fn conditions(&self, cases: usize) -> Result<Vec<Condition>, Error> {
        let Self { sources, parameters, flags } = *self;
        let points = points(parameters, sources.len() * cases)?;
        let reference = (flags.reference.clone())
            .map(|line| Source { name: flags.reference_name.clone(), ..Source::line(line) });
        let extra = usize::from(reference.is_some());
        let (commands, total) = (extra + sources.len(), extra + sources.len() * points.len());
        let names = &flags.command_name;
        if names.len() > sources.len() && names.len() != total - extra {
            return Err(Error(format!("-n is given {} times, for {} commands", names.len(), total - extra)));
        }
        let names_each_condition = names.len() > sources.len();
        // `at` counts the commands, and `index` the conditions of the whole grid.
        let completed = |at: usize, index: usize| {
            let source = at
                .checked_sub(extra)
                .map_or(reference.as_ref(), |at| sources.get(at))
                .expect("it counts them");
            let name = (if names_each_condition { index } else { at })
                .checked_sub(extra)
                .and_then(|at| names.get(at));
            Place { at, commands, index, total }.complete(source, name, flags)
        };
        let firsts: Vec<Source> = (0..commands).map(|at| completed(at, at)).try_collect()?;
        let counts =
            [&flags.setup, &flags.prepare, &flags.conclude, &flags.cleanup, &flags.env].map(Vec::len);
        let set_one_by_one = names_each_condition
            || counts
                .into_iter()
                .chain([flags.input.len(), flags.output.len()])
                .any(|count| count > commands);
        let unused = |parameter: &Parameter| !firsts[extra..].iter().any(|it| it.uses(&parameter.name));
        if !set_one_by_one {
            parameters
                .iter()
                .filter(|it| unused(it) && !it.implied)
                .try_for_each(|it| self.check_spelling(it, &firsts))?;
        }
        let always = parameters.iter().map(|it| set_one_by_one || it.implied || unused(it)).collect_vec();

        let origin = Point::default();
        let grid = points.iter().cartesian_product(extra..commands);
        let (mut rows, mut bytes) = (Vec::new(), 0);
        for (index, (point, at)) in (0..extra).map(|at| (&origin, at)).chain(grid).enumerate() {
            let Some(point) =
                point.narrowed(parameters, |which, name| always[which] || firsts[at].uses(name))
            else {
                continue;
            };
            let source = completed(at, index)?;
            let condition = source.condition(&point, flags)?;
            let texts = condition.env.values().chain(condition.hooks.scripts()).chain(&source.name);
            bytes += 2 * condition.command.len() + texts.map(String::len).sum::<usize>();
            check_size(total, bytes)?;
            rows.push((at, source, point, condition));
        }

        let naming = Naming::new(parameters, rows.iter().map(|(_, source, ..)| source));
        let (templates, mut taken) = (naming.templates(&firsts, !names_each_condition), Numbering::default());
        let named = |(at, source, point, condition): (usize, Source, Point, Condition)| {
            let name = naming.name(&source, &point, names_each_condition);
            Condition { name: taken.claim(name), template: templates[at].clone(), ..condition }
        };
        Ok(rows.into_iter().map(named).collect())
    }

    /// A parameter that nothing uses only repeats the commands. That is a mistake where one of them
    /// has a placeholder that nothing fills, or reads the parameter as a shell's variable.
    fn check_spelling(&self, Parameter { name, .. }: &Parameter, sources: &[Source]) -> Result<(), Error> {
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        for source in sources {
            let line = source.line.to_string_lossy();
            let braced = line.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0));
            let mut unknown =
                braced.filter(|word| !word.is_empty() && self.parameters.iter().all(|it| it.name != *word));
            let is_near = |word: &&str| {
                word.eq_ignore_ascii_case(name)
                    || strsim::osa_distance(word.trim(), name) <= 1 + name.len() / 4
            };
            let mut variables =
                line.split('$').skip(1).filter_map(|piece| piece.split(|it| !is_word(it)).next());
            let misspelled = unknown.find(is_near).map(|word| format!("{{{word}}}"));
            if let Some(typed) = misspelled.or(variables.contains(&name.as_str()).then(|| format!("${name}")))
            {
                return Err(Error(format!(
                    "no command uses the parameter {name}. Write {{{name}}} for {typed} in {line:?}"
                )));
            }
        }
        Ok(())
    }
}

/// Where a condition stands, and so which of a repeated flag's values it gets.
struct Place {
    at: usize,
    commands: usize,
    index: usize,
    total: usize,
}

impl Place {
    fn pick<T: Clone>(&self, flag: &str, own: &Option<T>, given: &[T]) -> Result<Option<T>, Error> {
        let shared = match given.len() {
            0 | 1 => given.first(),
            count if count == self.total => given.get(self.index),
            count if count == self.commands => given.get(self.at),
            count => {
                let total = self.total;
                return Err(Error(format!(
                    "--{flag} is given {count} times; give it once, or once for each of the {total} commands"
                )));
            }
        };
        Ok(own.as_ref().or(shared).cloned())
    }

    /// `source`, with the flags' values for whatever it does not set itself.
    fn complete(&self, source: &Source, name: Option<&String>, flags: &Commands) -> Result<Source, Error> {
        let mut env =
            syntax::assignments(&self.pick("env", &None, &flags.env)?.unwrap_or_default()).map_err(Error)?;
        env.extend(source.env.clone());
        Ok(Source {
            name: source.name.as_ref().or(name).cloned(),
            hooks: Hooks {
                setup: self.pick("setup", &source.hooks.setup, &flags.setup)?,
                prepare: self.pick("prepare", &source.hooks.prepare, &flags.prepare)?,
                conclude: self.pick("conclude", &source.hooks.conclude, &flags.conclude)?,
                cleanup: self.pick("cleanup", &source.hooks.cleanup, &flags.cleanup)?,
            },
            env,
            input: self.pick("input", &source.input, &flags.input)?,
            output: self.pick("output", &source.output, &flags.output)?,
            ..source.clone()
        })
    }
}

/// What differs between the rows. Nothing else goes into their names.
struct Naming<'a> {
    parameters: Vec<&'a str>,
    variables: BTreeSet<String>,
}

impl<'a> Naming<'a> {
    fn new<'s>(parameters: &'a [Parameter], sources: impl Iterator<Item = &'s Source> + Clone) -> Self {
        let variables = sources.clone().flat_map(|source| source.env.keys()).unique();
        let differs = |name: &&String| !sources.clone().map(|source| source.env.get(*name)).all_equal();
        Self {
            parameters: parameters
                .iter()
                .filter(|it| it.values.len() > 1)
                .map(|it| it.name.as_str())
                .collect(),
            variables: variables.filter(differs).cloned().collect(),
        }
    }

    /// The variables that differ between commands, or that show a parameter which the command does not.
    fn variables<'s>(&self, source: &'s Source) -> Vec<(&'s String, &'s String)> {
        let shows =
            |value: &str, name: &str| mentions(value, name) && !mentions(source.line.as_bytes(), name);
        let tells = |(name, value): &(&String, &String)| {
            self.variables.contains(*name) || self.parameters.iter().any(|parameter| shows(value, parameter))
        };
        source.env.iter().filter(tells).collect()
    }

    fn command(&self, source: &Source, point: &Point) -> String {
        let assignment = |(name, value): (&String, &String)| {
            format!("{name}={} ", shell_words::quote(&point.fill_labels(value.as_ref()).to_string_lossy()))
        };
        let command = source.command(|text| point.fill_labels(text));
        format!("{}{}", self.variables(source).into_iter().map(assignment).join(""), command.display())
    }

    /// A name that the user gave to this very condition is `whole`, and gets no parameters added.
    fn name(&self, source: &Source, point: &Point, whole: bool) -> String {
        let (text, templates) = match &source.name {
            Some(name) => (point.fill_labels(name.as_ref()).display().to_string(), vec![name.as_bytes()]),
            None => {
                let values = self.variables(source).into_iter().map(|(_, value)| value.as_bytes());
                (self.command(source, point), values.chain([source.line.as_bytes()]).collect())
            }
        };
        let is_unseen =
            |name: &str| self.parameters.contains(&name) && !templates.iter().any(|it| mentions(it, name));
        with_parameters(text, point.labels().iter().filter(|(name, _)| !whole && is_unseen(name)))
    }

    /// What each command is called before its parameters are filled in.
    fn templates(&self, sources: &[Source], named: bool) -> Vec<String> {
        let (lines, mut taken) = (sources.iter().counts_by(|source| &source.line), Numbering::default());
        let template = |source: &Source| match source.name.as_ref().filter(|_| named) {
            Some(name) => name.clone(),
            None if lines[&source.line] > 1 => self.command(source, &Point::default()),
            None => source.line.display().to_string(),
        };
        sources.iter().map(|source| taken.claim(template(source))).collect()
    }
}

/// Numbers the second and later uses of a name.
#[derive(Default)]
struct Numbering {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl Numbering {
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
