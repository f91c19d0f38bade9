//! A condition in; its executable and the other files that its command line names out.
//!
//! No shell is run to find them. Every word that could be a path is tried as one, since taking a
//! word for a file that the command never opens costs next to nothing.

use crate::record::{Condition, Plan};
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// What ends a word in a shell line, besides a space.
const OPERATORS: [char; 7] = ['|', '&', ';', '(', ')', '<', '`'];

/// The endings of programs that an interpreter or a loader runs, and that need not be executable.
const PROGRAM_EXTENSIONS: [&str; 15] =
    ["cjs", "class", "dll", "jar", "jl", "js", "lua", "mjs", "php", "pl", "py", "rb", "sh", "so", "wasm"];

/// Where a condition's command and hooks start.
pub fn directory<'a>(plan: &'a Plan, condition: &'a Condition) -> &'a Path {
    condition.directory.as_ref().unwrap_or(&plan.directory).as_path()
}

/// Searches the PATH that the command will have. The error is a clause that follows its name.
pub fn find_executable(plan: &Plan, condition: &Condition) -> Result<PathBuf, String> {
    let (program, directory) = (&condition.argv[0], directory(plan, condition));
    if program.as_bytes().contains(&b'/') {
        // It is left for `execve` to judge, whose error says more than "not found".
        return Ok(directory.join(program.as_path()).components().collect());
    }
    search_path(condition, directory, program.as_os_str()).ok_or_else(|| {
        let hint = match directory.join(program.as_path()).is_file() {
            true => format!("for the one in this folder, write ./{program}"),
            false => "a shell's own commands need -S".into(),
        };
        format!("could not start: {program} was not found on the PATH ({hint})")
    })
}

fn search_path(condition: &Condition, directory: &Path, name: &OsStr) -> Option<PathBuf> {
    which::which_in(name, variable(condition, "PATH").or(Some("/usr/bin:/bin".into())), directory).ok()
}

fn variable(condition: &Condition, name: &str) -> Option<OsString> {
    condition.env.get(name).map(OsString::from).or_else(|| std::env::var_os(name))
}

/// Reaches a file with the rights of the commands, which are root's under `--as-root`.
pub fn as_command<T>(reach: impl FnOnce() -> std::io::Result<T>) -> std::io::Result<T> {
    crate::sys::identity::as_real_user(|| Ok(reach()))?
}

/// Whether a file holds code, as opposed to data.
pub fn is_program(path: &Path) -> bool {
    let extension = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    path.metadata().is_ok_and(|file| {
        file.is_file() && (file.permissions().mode() & 0o111 != 0 || PROGRAM_EXTENSIONS.contains(&extension))
    })
}

/// Whether a regular file begins with these bytes.
pub fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == magic
}

/// Every path that a condition's command may name, whether or not a file is there.
pub fn command_paths(plan: &Plan, condition: &Condition) -> Vec<PathBuf> {
    let mut reader = Reader::new(plan, condition);
    reader.paths.extend(find_executable(plan, condition));
    reader.read_words(condition.argv[1..].iter().map(|word| word.as_os_str()));
    // A variable may name code, as LD_PRELOAD does. It may also name a key, whose hash is private.
    let values = condition.env.values().flat_map(|value| value.split([':', ' ']));
    reader
        .paths
        .extend(values.map(|value| directory(plan, condition).join(value)).filter(|it| is_program(it)));
    reader.finish()
}

/// Every path that some lines of shell may name, if they run as the condition's command does.
pub fn script_paths(plan: &Plan, condition: &Condition, script: &str) -> Vec<PathBuf> {
    let mut reader = Reader::new(plan, condition);
    reader.read_script(script);
    reader.finish()
}

struct Reader<'a> {
    condition: &'a Condition,
    /// The folder that relative paths start from. A `cd` moves it.
    folder: PathBuf,
    /// The folder that the command starts in, to which a subshell's end returns.
    start: &'a Path,
    paths: Vec<PathBuf>,
}

impl<'a> Reader<'a> {
    fn new(plan: &'a Plan, condition: &'a Condition) -> Self {
        let start = directory(plan, condition);
        Self { condition, folder: start.into(), start, paths: Vec::new() }
    }

    fn finish(self) -> Vec<PathBuf> {
        self.paths.iter().map(|path| path.components().collect()).unique().collect()
    }

    fn read_words<'w>(&mut self, words: impl IntoIterator<Item = &'w OsStr>) {
        let mut previous = "";
        for word in words {
            let text = word.to_str().unwrap_or_default();
            match previous {
                // What follows it is written, not read.
                ">" => {}
                "cd" => self.folder.push(word),
                // A shell is given a line with -c, or with several flags at once, as in -ec.
                flag if flag.starts_with('-') && flag.ends_with('c') => {
                    self.add(word);
                    self.read_script(text);
                }
                "-m" => {
                    self.add(word);
                    self.add(format!("{}.py", text.replace('.', "/")).as_ref());
                }
                _ => self.add(word),
            }
            // A file may be joined to its option, as in --file=NAME, if=NAME, -fNAME and @NAME.
            let joined = text.split_once(['=', '@']).map(|(_, name)| name);
            if let Some(name) = joined.or_else(|| text.strip_prefix('-')?.get(1..)) {
                self.add_path(name.as_ref());
            }
            previous = text;
        }
    }

    fn read_script(&mut self, script: &str) {
        let spaced = script.replace(OPERATORS, " ").replace('>', " > ");
        // An operator may be a part of a quoted name, so the script is also read as it stands.
        let quoted = script.contains(['\'', '"', '\\']).then_some(script);
        let folder = self.folder.clone();
        for text in [spaced.as_str()].into_iter().chain(quoted) {
            let words = shell_words::split(text)
                .unwrap_or_else(|_| text.split([' ', '\t', '\n', '\'', '"']).map(String::from).collect());
            let words = words.iter().flat_map(|word| self.expand(word)).collect_vec();
            self.read_words(words.iter().map(OsString::as_os_str));
            self.folder.clone_from(&folder);
        }
    }

    /// What a shell makes of `~`, variables and wildcards in a word.
    fn expand(&self, word: &str) -> Vec<OsString> {
        let word = word.strip_prefix("~/").map_or(word.into(), |rest| format!("$HOME/{rest}"));
        let mut pieces = word.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces.map(|piece| piece.trim_start_matches('{')) {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (name, rest) = piece.split_at(end);
            let value = if name == "PWD" { Some(self.start.into()) } else { variable(self.condition, name) };
            // What a variable holds is not expanded again.
            expanded += &value.unwrap_or_default().to_string_lossy().replace('$', "");
            expanded += rest.trim_start_matches('}');
        }
        // A wildcard in a folder's name could take minutes to follow.
        let (folder, name) = expanded.rsplit_once('/').unwrap_or((".", &expanded));
        let pattern = name.contains(['*', '?', '[']).then(|| glob::Pattern::new(name).ok()).flatten();
        let matches = pattern.into_iter().flat_map(|pattern| {
            let entries = std::fs::read_dir(self.folder.join(folder)).into_iter().flatten().flatten();
            entries.filter(move |entry| pattern.matches(&entry.file_name().to_string_lossy()))
        });
        let matches = matches.map(|entry| entry.path().into_os_string()).sorted().collect_vec();
        if matches.is_empty() { vec![expanded.into()] } else { matches }
    }

    /// Adds a word as a path, and as a program on the PATH, since `env` or `xargs` may run it.
    fn add(&mut self, word: &OsStr) {
        self.add_path(word);
        let bytes = word.as_encoded_bytes();
        if bytes.first().is_some_and(u8::is_ascii_alphabetic) && !bytes.contains(&b'/') {
            self.paths.extend(search_path(self.condition, self.start, word));
        }
    }

    fn add_path(&mut self, word: &OsStr) {
        self.paths.extend([self.start.join(word), self.folder.join(word)]);
    }
}
