//! Command lines that parse, but cannot mean what they say. Each is refused with its fix.

use super::{Error, overwrite};
use crate::plan;
use crate::record::Plan;
use clap::{ArgMatches, Command};
use itertools::Itertools;
use std::path::Path;

/// Programs that people name as their shell. Started alone, each reads an empty input and exits.
#[rustfmt::skip]
const SHELLS: [&str; 19] = [
    "ash", "bash", "csh", "dash", "default", "elvish", "fish", "ksh", "mksh", "none", "nu", "osh", "pwsh",
    "python", "sh", "tcsh", "xonsh", "yash", "zsh",
];

/// Refuses `-Sbash` and `-S=bash`, which the parser would read as more short flags.
pub fn check_attached_shell() -> Result<(), Error> {
    let shell = |word: String| Some(word.strip_prefix("-S")?.trim_start_matches('=').to_owned());
    match arguments().take_while(|word| word != "--").filter_map(shell).find(|shell| is_bare_shell(shell)) {
        Some(shell) => Err(Error::Usage(shell_advice(&shell))),
        None => Ok(()),
    }
}

fn shell_advice(shell: &str) -> String {
    format!(
        "-S takes no value, and always means sh. To choose the shell, write --shell {}",
        shell_words::quote(shell)
    )
}

pub fn check_words(parser: &Command, matches: &ArgMatches) -> Result<(), Error> {
    let typed = |id| {
        matches.get_raw(id).into_iter().flatten().map(|it| it.to_string_lossy().into_owned()).collect_vec()
    };
    let commands = typed("commands");
    let builds = ["setup", "prepare", "build"].iter().any(|id| matches.contains_id(id));
    let mistake = misplaced_subcommand(parser, &commands)
        .or_else(|| detached_value(&commands))
        .or_else(|| unsplit_program(&typed("words"), builds));
    mistake.map_or(Ok(()), |mistake| Err(Error::Usage(plan::conceal(&mistake))))
}

fn is_program(word: &str) -> bool {
    which::which(word).is_ok()
}

fn first_word(line: &str) -> &str {
    line.split_whitespace().next().unwrap_or_default()
}

fn arguments() -> impl Iterator<Item = String> {
    std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned())
}

fn misplaced_subcommand(parser: &Command, commands: &[String]) -> Option<String> {
    let word = commands.first().filter(|word| parser.find_subcommand(word).is_some() && !is_program(word))?;
    Some(format!("{word} is a subcommand, so it goes before the options"))
}

/// A word that was meant as the value of the flag before it, and would be measured instead.
fn detached_value(commands: &[String]) -> Option<String> {
    let is_flag =
        |word: &str, short| word.starts_with('-') && !word.starts_with("--") && word.ends_with(short);
    arguments().tuple_windows().filter(|(_, word)| commands.len() > 1 && commands.contains(word)).find_map(|(flag, word)| {
        let lists_codes = word == "all-non-zero" || word.split(',').all(|code| code.parse::<u8>().is_ok());
        if is_flag(&flag, 'S') && is_bare_shell(&word) {
            Some(shell_advice(&word))
        } else if (is_flag(&flag, 'i') || flag == "--ignore-failure") && lists_codes {
            Some(format!("{word} would be measured as a command. To accept these exit codes, write --ignore-failure={word}"))
        } else {
            None
        }
    })
}

/// Whether a command is a shell and its options, with nothing for it to run.
fn is_bare_shell(line: &str) -> bool {
    let name = first_word(line).rsplit('/').next().unwrap_or_default();
    let is_option =
        |word: &str| word.starts_with(['-', '+']) && !["--version", "--help", "-V"].contains(&word);
    // An option's name may follow -o, as in `bash -eo pipefail`.
    let mut pairs = line.split_whitespace().tuple_windows();
    SHELLS.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
        && pairs.all(|(before, word)| is_option(word) || is_option(before) && before.ends_with(['o', 'O']))
}

/// Whole commands after `--`, where one program and its separate arguments belong.
fn unsplit_program(words: &[String], builds: bool) -> Option<String> {
    let (program, rest) = words.split_first()?;
    let assigns = program.contains('=') && plan::assignments(first_word(program)).is_ok();
    let is_line = program.contains(' ') && (!builds || is_program(first_word(program)));
    if !assigns && !is_line || Path::new(program).exists() || is_program(program) {
        return None;
    }
    let options = arguments().take_while(|word| word != "--").collect_vec();
    let are_commands = is_line && rest.iter().all(|word| is_program(first_word(word)) || word.contains(' '));
    let commands = match are_commands {
        true => words.to_vec(),
        false if is_line => vec![format!("{program} {}", shell_words::join(rest))],
        false => vec![words.iter().map(|word| quote_value(word)).join(" ")],
    };
    let has_shell = options.iter().any(|word| word == "-S" || word.starts_with("--shell"));
    let shell =
        (!has_shell && commands.iter().any(|line| plan::needs_shell(line).is_some())).then(|| "-S".into());
    let line = shell_words::join(options.into_iter().chain(shell).chain(commands));
    Some(format!(
        "after --, the first word is the program, and there is no program {program:?}. Leave out --, and quote each command:\n  benchdrive {line}"
    ))
}

/// Quotes a word so that it is still an assignment if it was one.
fn quote_value(word: &str) -> String {
    word.splitn(2, '=').map(shell_words::quote).join("=")
}

/// Refuses a command that was taken for the name of an export, as in `--json 'sleep 1' 'sleep 2'`.
pub fn check_export_name(flag: &str, path: &Path) -> Result<(), Error> {
    let text = path.to_string_lossy();
    if text.contains(' ') && !overwrite::is_result(path) && is_program(first_word(&text)) {
        return Err(Error::Usage(plan::conceal(&format!(
            "--{flag} takes the name of a file to write, but {text:?} is a command. Give a file's name before the commands"
        ))));
    }
    Ok(())
}

/// Refuses a wildcard that a shell would have replaced by the names of files.
pub fn check_wildcards(plan: &Plan) -> Result<(), Error> {
    let folder = glob::Pattern::escape(&plan.directory.to_string());
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    for condition in plan.conditions.iter().unique_by(|condition| &condition.command) {
        let matches = |pattern: &str| {
            // To a shell, two stars are no more than one.
            let whole = Path::new(&folder).join(pattern.replace("**", "*"));
            let found =
                glob::glob_with(&whole.to_string_lossy(), options).is_ok_and(|mut it| it.next().is_some());
            // A hook may yet create files such as `*.o` or `out/*`.
            found || condition.hook_may_build() && (pattern.starts_with("*.") || pattern.contains("/*"))
        };
        if let Some(problem) = plan::needs_wildcards(&condition.command, matches) {
            return Err(Error::Usage(format!("cannot run {:?}: {problem}", condition.command)));
        }
    }
    Ok(())
}
