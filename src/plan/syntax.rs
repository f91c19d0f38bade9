//! A command line that is to run without a shell in; its words, or what in it needs a shell, out.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

/// Words that only a shell can begin a command with.
#[rustfmt::skip]
const SHELL_WORDS: [&str; 21] = [
    "!", ".", ":", "[[", "{", "alias", "case", "cd", "eval", "exec", "exit", "export", "for", "if", "set",
    "source", "ulimit", "umask", "unset", "until", "while",
];

/// Stands for a quoted or escaped character, which means nothing to a shell.
const QUOTED: char = '\0';

/// Each byte as one character, so that the splitter, which takes only text, can split any bytes.
fn widen(bytes: &OsStr) -> String {
    bytes.as_bytes().iter().map(|&byte| char::from(byte)).collect()
}

fn narrow(text: &str) -> OsString {
    OsString::from_vec(text.chars().map(|char| char as u8).collect())
}

pub fn split(line: &OsStr) -> Result<Vec<OsString>, shell_words::ParseError> {
    Ok(shell_words::split(&widen(line))?.iter().map(|word| narrow(word)).collect())
}

pub fn join(words: &[OsString]) -> OsString {
    narrow(&shell_words::join(words.iter().map(|word| widen(word))))
}

/// A word of a line, as it was typed.
struct Word<'a> {
    typed: &'a str,
    /// The same with [`QUOTED`] for each quote and what it protects.
    bare: String,
    starts_a_line: bool,
}

fn words(line: &str) -> Vec<Word<'_>> {
    let (mut masked, mut quote, mut escaped) = (String::new(), None, false);
    for char in line.chars() {
        let protected = escaped || quote.is_some() || "\\'\"".contains(char);
        match char {
            _ if escaped => escaped = false,
            '\\' if quote != Some('\'') => escaped = true,
            '\'' | '"' if quote.is_none() => quote = Some(char),
            _ => quote = quote.filter(|&open| open != char),
        }
        // The masked line keeps the line's length, so that one range gives a word in both.
        masked.extend(std::iter::repeat_n(
            if protected { QUOTED } else { char },
            if protected { char.len_utf8() } else { 1 },
        ));
    }
    let (mut words, mut start, mut starts_a_line, mut in_comment) = (Vec::new(), 0, true, false);
    for piece in masked.split_inclusive([' ', '\t', '\n']) {
        let bare = piece.trim_end_matches([' ', '\t', '\n']);
        in_comment |= bare.starts_with('#');
        if !bare.is_empty() && !in_comment {
            words.push(Word { typed: &line[start..start + bare.len()], bare: bare.into(), starts_a_line });
            starts_a_line = false;
        }
        if piece.ends_with('\n') {
            (starts_a_line, in_comment) = (true, false);
        }
        start += piece.len();
    }
    words
}

/// Why a line would not do without a shell what it does in one, and how to mend it.
pub fn needs_shell(line: &str) -> Option<String> {
    words(line).iter().enumerate().find_map(|(at, Word { typed, bare, starts_a_line })| {
        let lists =
            |inner: &str| inner.split_once('}').is_some_and(|(it, _)| it.contains(',') || it.contains(".."));
        // An ampersand within a word is nearly always a part of a URL.
        let has_operator = bare.contains(['|', ';', '<', '>'])
            || bare.contains("&&")
            || bare.starts_with('&')
            || bare.ends_with('&');
        let (problem, fix) = match at {
            0 if SHELL_WORDS.contains(&bare.as_str()) || bare.starts_with('(') => {
                ("is no program", "Add -S to use a shell")
            }
            0 if bare.split_once('=').is_some_and(|(name, _)| is_variable(name)) => {
                ("would be taken for the program", "Add -S to use a shell, or give the variable with --env")
            }
            1.. if *starts_a_line => {
                ("would not start a new command", "Add -S to use a shell, or end the line before it with \\")
            }
            _ if has_operator => {
                ("would be an argument", "Add -S to use a shell; --input, --output and --env need none")
            }
            _ if is_substituted(bare) => {
                ("would not be expanded", "Add -S to use a shell, or write out its value")
            }
            _ if bare.split('{').skip(1).any(lists) => {
                ("would not be expanded", "Add --shell bash, or write out each word")
            }
            _ => return None,
        };
        Some(advice(typed, problem, fix))
    })
}

/// Whether a shell would put a variable, a command's output or a home folder into a word.
fn is_substituted(bare: &str) -> bool {
    let expands =
        |after: &str| after.starts_with(|it: char| it.is_ascii_alphanumeric() || "_{(?!#*@-\0".contains(it));
    bare.split('$').skip(1).any(expands)
        || bare.contains("$$")
        || bare.contains('`')
        || bare == "~"
        || bare.starts_with('~') && bare.contains('/')
}

/// Whether a value of a suite's `env` table, which has no quotes to tell by, was plainly written for a
/// shell. The dynamic loader expands three names itself.
pub fn expects_shell(value: &str) -> bool {
    let is_shells = |name: &str| {
        is_variable(name) && name == name.to_uppercase() && !["ORIGIN", "LIB", "PLATFORM"].contains(&name)
    };
    value.split([':', ' ', '=']).any(|path| {
        let name = path.strip_prefix('$').and_then(|rest| rest.split('/').next());
        ["~/", "$(", "`"].iter().any(|start| path.starts_with(start))
            || name.is_some_and(|name| is_shells(name.trim_matches(['{', '}'])))
    })
}

fn advice(word: &str, problem: &str, fix: &str) -> String {
    format!("without a shell, {word:?} {problem}. {fix}. Quotes around it, or -N, pass it as it is")
}

/// The same for the first wildcard that `matches` files. A shell passes on one that matches none.
pub fn needs_wildcards(line: &str, matches: impl Fn(&str) -> bool) -> Option<String> {
    let is_expanded = |word: &&Word| {
        let unquoted = || shell_words::split(word.typed).unwrap_or_default().concat();
        word.bare.contains(['*', '?', '[']) && matches(&unquoted())
    };
    let fix = "Add -S to use a shell, or list the files";
    words(line).iter().find(is_expanded).map(|word| advice(word.typed, "would not be expanded", fix))
}

fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|char| char == '_' || char.is_ascii_alphanumeric())
}

/// Variables in the form that `--env` takes. The error never repeats a value, which may be a credential.
pub fn assignments(text: &str) -> Result<BTreeMap<String, String>, String> {
    let refuse = |problem| format!("--env takes assignments such as 'A=1 B=\"x y\"', but {problem}");
    // A shell expands within double quotes too, and a tilde after each colon.
    if words(&text.replace('"', "")).iter().any(|word| word.bare.split(['=', ':']).any(is_substituted)) {
        return Err(
            "no shell reads --env, so $NAME, ~ and backticks in it would not be expanded. Write out the \
                    value, or let your own shell expand it, as in --env \"A=$PWD/lib\". Single quotes around \
                    a value pass it as it is: --env \"A='\\$ORIGIN'\""
                .into(),
        );
    }
    let assignment = |(word, at): (&String, usize)| {
        let pair = word.split_once('=').filter(|(name, _)| is_variable(name));
        pair.map(|(name, value)| (name.into(), value.into()))
            .ok_or_else(|| refuse(format!("word {at} is none")))
    };
    shell_words::split(text)
        .map_err(|_| refuse("a quote is not closed".into()))?
        .iter()
        .zip(1..)
        .map(assignment)
        .collect()
}
