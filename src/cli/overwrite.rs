//! The files that a run would write in; a refusal out, if one of them is a file that the user needs.

use super::Error;
use crate::record::{Condition, Output, Plan};
use crate::{evidence, programs};
use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The endings of results. Some file systems call every file executable, but these are no programs.
const RESULT_EXTENSIONS: [&str; 10] =
    ["adoc", "csv", "html", "json", "jsonl", "md", "org", "svg", "toml", "txt"];
/// The endings of sources that must be compiled, or that are seldom run by themselves.
#[rustfmt::skip]
const SOURCE_EXTENSIONS: [&str; 25] = [
    "R", "bash", "c", "cc", "cpp", "cs", "cu", "cxx", "f90", "go", "h", "hpp", "hs", "java", "kt", "lean", "ml",
    "r", "rs", "s", "scala", "sql", "swift", "ts", "zig",
];
/// Linux itself follows no more symbolic links than this.
const MOST_LINKS: usize = 40;

/// The same for every path to one file: its device and inode, or those of its folder and its name
/// if it does not exist yet.
type FileId = (u64, u64, Option<OsString>);

/// Devices and pipes have none, since writing to them loses nothing.
fn file_id(path: &Path) -> Option<FileId> {
    if let Ok(file) = path.metadata() {
        return file.is_file().then(|| (file.dev(), file.ino(), None));
    }
    let follow = |link: &PathBuf| Some(link.with_file_name(link.read_link().ok()?));
    let path = std::iter::successors(std::path::absolute(path).ok(), follow).take(MOST_LINKS).last()?;
    let folder = path.parent()?.metadata().ok()?;
    Some((folder.dev(), folder.ino(), Some(path.file_name()?.into())))
}

pub fn is_result(path: &Path) -> bool {
    path.extension().is_some_and(|extension| RESULT_EXTENSIONS.iter().any(|known| extension == *known))
}

/// The files that will be written, each with the flag and value that name it.
#[derive(Default)]
pub struct Targets(HashMap<FileId, String>);

impl Targets {
    /// Refuses a program, a part of the evidence, and a file that is a target already. `folder` is
    /// where new evidence will go.
    pub fn add(&mut self, flag: &str, path: &Path, folder: Option<&Path>) -> Result<(), Error> {
        let named = format!("--{flag} {}", path.display());
        let is_source = programs::is_program(path) && !is_result(path)
            || programs::starts_with(path, b"#!")
            || path.extension().is_some_and(|extension| SOURCE_EXTENSIONS.iter().any(|it| extension == *it));
        // A code generator's output is a source, which its next run or a resume must be free to replace.
        let is_code = |mode: u32| is_source && (flag != "output" || mode & 0o111 != 0);
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0 && is_code(file.mode())) {
            return Err(Error::Usage(format!(
                "{named} would overwrite a program. --{flag} takes the name of a file to write, before the commands"
            )));
        }
        let real =
            |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
        let file = real(path);
        let parent = file.parent().unwrap_or(&file);
        let is_new_folder = folder.is_some_and(|folder| real(folder) == real(parent));
        if evidence::is_own_file(&file) && (is_new_folder || evidence::is_campaign(parent)) {
            return Err(Error::Usage(format!("{named} would overwrite the evidence; name another file")));
        }
        match file_id(path).and_then(|id| self.0.insert(id, named.clone())) {
            Some(other) => {
                Err(Error::Usage(format!("{other} and {named} would both be written to one file; name two")))
            }
            None => Ok(()),
        }
    }

    /// Refuses if one of `paths` is a target. `what` says what they are, as in `the suite`.
    pub fn spare(&self, what: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<(), Error> {
        let mut paths = paths.into_iter().take_while(|_| !self.0.is_empty());
        match paths.find_map(|path| self.0.get(&file_id(path.as_ref())?)) {
            Some(named) => Err(Error::Usage(format!(
                "{named} would overwrite a file that is also {what}; name another file"
            ))),
            None => Ok(()),
        }
    }

    /// Spares the results that `report`, `compare` or `merge` reads.
    pub fn spare_results(&self, paths: &[PathBuf]) -> Result<(), Error> {
        let entries = paths.iter().flat_map(walkdir::WalkDir::new).flatten();
        let read = entries.filter(|it| {
            it.depth() == 0 || it.file_name() == "sample.json" || evidence::is_own_file(it.path())
        });
        self.spare("being read", read.map(walkdir::DirEntry::into_path))
    }

    /// Spares whatever a plan reads or writes, from these targets and from its own `--output` files.
    /// `others` are files that it needs but does not name, such as its preset.
    pub fn spare_plan(&self, plan: &Plan, others: &[PathBuf], folder: Option<&Path>) -> Result<(), Error> {
        let inside = |condition: &Condition, path: &Path| programs::directory(plan, condition).join(path);
        let mut outputs = Self::default();
        for condition in &plan.conditions {
            if let Output::File(path) = &condition.output {
                let path = inside(condition, path.as_path()).components().collect::<PathBuf>();
                // Several commands may share one.
                let mut own = Self::default();
                own.add("output", &path, folder)?;
                outputs.0.extend(own.0);
                self.spare("an --output", [path])?;
            }
        }
        let here = plan.directory.as_path();
        for (targets, hooks_count) in
            [(self, true), (&outputs, false)].into_iter().filter(|it| !it.0.0.is_empty())
        {
            targets.spare("the suite", plan.suite.iter().map(|suite| here.join(suite.as_path())))?;
            targets.spare("read by this run", others)?;
            targets
                .spare("one of the --sources", plan.sources.iter().map(|path| here.join(path.as_path())))?;
            for condition in &plan.conditions {
                targets.spare(
                    "an --input",
                    condition.input.iter().map(|path| inside(condition, path.as_path())),
                )?;
                let what = format!("named by {:?}", condition.command);
                targets.spare(&what, programs::find_executable(plan, condition))?;
                let redirected = condition.through_shell.then(|| condition.command.replace('>', " "));
                let paths =
                    redirected.iter().flat_map(|script| programs::script_paths(plan, condition, script));
                targets.spare(
                    &what,
                    paths.chain(programs::command_paths(plan, condition)).filter(|it| is_file_name(it)),
                )?;
                // A hook may well check or remove what its command wrote.
                let hooks = condition.hooks.scripts().filter(|_| hooks_count);
                let paths = hooks.flat_map(|script| programs::script_paths(plan, condition, script));
                targets.spare("named by a hook", paths.filter(|path| path.exists()))?;
            }
        }
        Ok(())
    }
}

/// Whether a command's word is more than an ordinary word that a file could be named.
fn is_file_name(path: &Path) -> bool {
    path.extension().is_some() || path.exists()
}
