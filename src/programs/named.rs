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

/// The value that a condition's command will find in a variable.
pub fn variable(condition: &Condition, name: &str) -> Option<OsString> {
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
    reader.read_words(condition.argv.iter().map(|word| word.as_os_str()), 1);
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
    reader.read_script(script, true);
    reader.finish()
}

struct Reader<'a> {
    condition: &'a Condition,
    /// Each folder that a relative path may start from: the command's own, and those of its `cd`s.
    folders: Vec<PathBuf>,
    paths: Vec<PathBuf>,
}

impl<'a> Reader<'a> {
    fn new(plan: &Plan, condition: &'a Condition) -> Self {
        Self { condition, folders: vec![directory(plan, condition).into()], paths: Vec::new() }
    }

    fn finish(self) -> Vec<PathBuf> {
        self.paths.iter().map(|path| path.components().collect()).unique().collect()
    }

    /// The first `known` words only tell what the others are given to.
    fn read_words<'w>(&mut self, words: impl IntoIterator<Item = &'w OsStr>, known: usize) {
        let (mut previous, mut has_shell) = ("", false);
        for (at, word) in words.into_iter().enumerate() {
            let text = word.to_str().unwrap_or_default();
            match previous {
                _ if at < known => {}
                // What follows it is written, not read.
                ">" => {}
                "cd" | "-C" => self.enter(word),
                // An interpreter is given a script with -c, or with several flags at once, as in -ec.
                flag if flag.starts_with('-') && flag.ends_with('c') => self.read_script(text, has_shell),
                "-m" => self.add_path(format!("{}.py", text.replace('.', "/")).as_ref()),
                _ => {}
            }
            if at >= known && previous != ">" {
                self.add(word);
            }
            has_shell |= text.ends_with("sh");
            previous = text;
        }
    }

    fn read_script(&mut self, script: &str, is_shell: bool) {
        let spaced = script.replace(OPERATORS, " ").replace('>', " > ");
        // An operator may be a part of a quoted name, so the script is also read as it stands.
        let quoted = script.contains(['\'', '"', '\\']).then_some(script);
        for text in [spaced.as_str()].into_iter().chain(quoted) {
            let words = shell_words::split(text)
                .unwrap_or_else(|_| text.split([' ', '\t', '\n', '\'', '"']).map(String::from).collect());
            let words = words.iter().map(|word| self.expand_variables(word)).collect_vec();
            self.read_words(words.iter().map(OsStr::new), 0);
            for word in words.iter().filter(|_| is_shell) {
                self.add_matches(word, script);
            }
        }
    }

    /// What a shell makes of `~` and of variables in a word.
    fn expand_variables(&self, word: &str) -> String {
        let word = word.strip_prefix("~/").map_or(word.into(), |rest| format!("$HOME/{rest}"));
        let mut pieces = word.split('$');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces.map(|piece| piece.trim_start_matches('{')) {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
            let (name, rest) = piece.split_at(end);
            let value = if name == "PWD" {
                Some(self.folders[0].clone().into())
            } else {
                variable(self.condition, name)
            };
            // What a variable holds is not expanded again.
            expanded += &value.unwrap_or_default().to_string_lossy().replace('$', "");
            expanded += rest.trim_start_matches('}');
        }
        expanded
    }

    /// Adds the files that a word of `script` matches. A wildcard in a folder's name is not followed,
    /// since that could take minutes.
    fn add_matches(&mut self, word: &str, script: &str) {
        let (folder, name) = word.rsplit_once('/').unwrap_or((".", word));
        let is_wildcard = |(at, _)| {
            let (before, after) = (&script[..at], &script[at + name.len()..]);
            let is_quoted = before.ends_with(['\\', '$']) || shell_words::split(before).is_err();
            let is_arithmetic = before.matches("((").count() > before.matches("))").count();
            !(is_quoted || is_arithmetic || after.starts_with(')') && after.contains("esac"))
        };
        if name.contains(['*', '?', '['])
            && script.match_indices(name).any(is_wildcard)
            && let Ok(pattern) = glob::Pattern::new(name)
        {
            let entries =
                self.folders.iter().flat_map(|start| start.join(folder).read_dir()).flatten().flatten();
            let matches = entries.filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()));
            self.paths.extend(matches.map(|entry| entry.path()).sorted());
        }
    }

    fn enter(&mut self, folder: &OsStr) {
        let found = self.folders.iter().flat_map(|start| start.join(folder).canonicalize());
        self.folders = self.folders.iter().cloned().chain(found.filter(|it| it.is_dir())).unique().collect();
    }

    fn add(&mut self, word: &OsStr) {
        self.add_path(word);
        let text = word.to_str().unwrap_or_default();
        // A file may be joined to its option, as in --file=NAME, if=NAME, -fNAME and @NAME.
        let joined = text.split_once(['=', '@']).map(|(_, name)| name);
        if let Some(name) = joined.or_else(|| text.strip_prefix('-')?.get(1..)) {
            self.add_path(name.as_ref());
        } else if text.contains(char::is_alphabetic) && !text.contains(['/', ' ']) {
            // It may be a program that `env`, `xargs` or a shell runs.
            self.paths.extend(search_path(self.condition, &self.folders[0], word));
        }
    }

    fn add_path(&mut self, word: &OsStr) {
        self.paths.extend(self.folders.iter().map(|folder| folder.join(word)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The files that a command names, of `a.c`, `b c`, `one/p` and `two/p`.
    fn named(line: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["a.c", "b c", "one/p", "two/p"].map(|name| root.join(name)) {
            std::fs::create_dir_all(name.parent().unwrap()).unwrap();
            std::fs::write(name, "").unwrap();
        }
        let argv = shell_words::split(line).unwrap().into_iter().map(Into::into).collect();
        let condition = Condition { argv, ..Condition::default() };
        let paths = command_paths(&Plan { directory: root.clone().into(), ..Plan::default() }, &condition);
        let files =
            paths.iter().filter(|path| path.is_file()).filter_map(|path| path.strip_prefix(&root).ok());
        files.map(|path| path.display()).join(",")
    }

    #[test]
    fn a_file_is_found_however_it_is_written() {
        assert_eq!(named("tool if=a.c '@b c' -fone/p"), "a.c,b c,one/p");
        assert_eq!(named(r#"bash -ec 'one/p<a.c|cat "b c"'"#), "one/p,a.c,b c");
        assert_eq!(named("sh -c '(cd one; ./p); (cd two && ./p)'"), "one/p,two/p");
        assert_eq!(named(r#"sh -c 'cat "$PWD"/*.c ${PWD}/one/p'"#), "one/p,a.c");
        assert_eq!(named("sh -c 'echo $(cat *)'"), "a.c,b c");
    }

    #[test]
    fn what_a_shell_would_not_read_is_not_named() {
        for line in [
            "sh -c 'echo $((2 * 3)) $* >a.c'",
            r#"sh -c 'find . -name "*.c"; expr 2 \* 3'"#,
            "sh -c 'case x in *) ;; esac'",
            "python3 -c 'x = 2 * 3'",
            "ls *.c",
        ] {
            assert_eq!(named(line), "", "{line}");
        }
    }
}
