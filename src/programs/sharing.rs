//! What the sides of `--revisions` have in common.
//!
//! A build may write outside its checkout, as `make install` does. If two sides then ran that file,
//! one version would be compared with itself, so this is refused.

use super::{Error, named, stamp};
use crate::record::{Condition, Plan, REVISION};
use crate::sys::{file_sha256, identity};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A longer script is a program in its own right, and not a wrapper around another.
const LONGEST_WRAPPER: u64 = 1 << 16;

/// The variables that list where an interpreter looks for modules.
const MODULE_PATHS: [&str; 6] = ["PYTHONPATH", "NODE_PATH", "PERL5LIB", "PERLLIB", "RUBYLIB", "CLASSPATH"];

/// Prints where Python would find each module that a checkout holds, and imports none. Its arguments
/// are the checkout and the command's first argument, which decides the folder that is searched first.
const FIND_MODULES: &str = "
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.util, os
_, checkout, first = sys.argv
if first == '-m' or first.endswith('.py') and not os.path.isabs(first):
    sys.path.insert(0, os.path.abspath(os.path.dirname(first)))
names = {name.split('.')[0] for _, folders, files in os.walk(checkout) for name in folders + files}
for name in sorted(names):
    try:
        spec = importlib.util.find_spec(name)
        print(next(iter(spec.submodule_search_locations or [spec.origin])))
    except Exception:
        pass
";

/// A path outside the checkouts that a command uses.
#[derive(Default)]
struct Outside {
    revisions: BTreeSet<String>,
    /// Its hash, as the first build left it.
    first_hash: Option<String>,
    /// It holds what one revision's build made.
    is_product: bool,
}

/// What the builds so far wrote, of the files that the commands use.
pub struct Writes<'a> {
    /// The folder of all checkouts.
    root: &'a Path,
    builds: usize,
    outside: BTreeMap<PathBuf, Outside>,
}

impl<'a> Writes<'a> {
    pub fn new(root: &'a Path) -> Self {
        Self { root, builds: 0, outside: BTreeMap::new() }
    }

    /// Looks at the files of a revision whose build has just ended. `counterparts` pairs each of the
    /// user's own folders with the folder that stands for it in this revision.
    pub fn note_build(
        &mut self,
        plan: &Plan,
        revision: &str,
        began: SystemTime,
        counterparts: &[(PathBuf, PathBuf)],
    ) -> Result<(), Error> {
        // A link that now leads to an older file has been written too.
        let was_written = |path: &Path| {
            [path.metadata(), path.symlink_metadata()]
                .iter()
                .flatten()
                .any(|it| stamp::changed_at(it) > began)
        };
        let conditions = plan.conditions.iter().filter(|it| it.parameter(REVISION) == Some(revision));
        for path in conditions.flat_map(|condition| used_paths(plan, condition)).unique() {
            let real = path.canonicalize().unwrap_or(path.clone());
            let path = if path.starts_with(self.root) && !real.starts_with(&counterparts[0].1) {
                real.clone()
            } else {
                path
            };
            if path.starts_with(&counterparts[0].1) {
                continue;
            }
            for ((users, own), path) in counterparts.iter().cartesian_product([&path, &real]) {
                let Ok(rest) = path.strip_prefix(users) else { continue };
                if named::is_program(&own.join(rest)) && was_written(&own.join(rest)) {
                    let own = relative(&own.join(rest), plan, revision);
                    return Err(Error::Refused(format!(
                        "every revision would run {}, which none of them built. Write {} instead: the \
                         command runs in each revision's own checkout",
                        path.display(),
                        own.display()
                    )));
                }
            }
            let written = was_written(&path);
            let file = self.outside.entry(path.clone()).or_default();
            file.revisions.insert(revision.into());
            if written && named::is_program(&path) {
                file.is_product = true;
            } else if written && self.builds == 0 {
                // Data that every build makes alike, or that only the first one fetches, may be shared.
                file.first_hash = file_sha256(&path).ok();
            } else if written {
                file.is_product |= file.first_hash.is_none() || file.first_hash != file_sha256(&path).ok();
            }
        }
        self.builds += 1;
        Ok(())
    }

    pub fn refuse_shared(&self) -> Result<(), Error> {
        match self.outside.iter().find(|(_, file)| file.is_product && file.revisions.len() > 1) {
            None => Ok(()),
            Some((path, file)) => Err(Error::Refused(format!(
                "the build wrote {}, which the revisions {} would share, so one version would be compared \
                 with itself. Have --build write inside the folder that it runs in (as with make install \
                 PREFIX=$PWD/local, or a virtual environment there), and name the program by a relative path",
                path.display(),
                file.revisions.iter().join(" and ")
            ))),
        }
    }
}

/// Refuses a revision whose commands would load modules from `top`, the user's own working tree, in
/// place of those in its `checkout`.
pub fn refuse_users_modules(plan: &Plan, revision: &str, top: &Path, checkout: &Path) -> Result<(), Error> {
    let conditions = plan.conditions.iter().filter(|it| it.parameter(REVISION) == Some(revision));
    let mut asked = BTreeSet::new();
    for condition in conditions {
        let mut found = Vec::new();
        for name in MODULE_PATHS {
            let list = named::variable(condition, name).unwrap_or_default();
            // A class path may end in a wildcard.
            found.extend(
                list.to_string_lossy().split(':').map(|it| (name, PathBuf::from(it.trim_end_matches('*')))),
            );
        }
        let first = condition.argv.get(1).map_or(Path::new(""), |word| word.as_path());
        for python in used_paths(plan, condition).into_iter().filter(|it| is_python(it)) {
            if asked.insert((python.clone(), first, &condition.env)) {
                let arguments = ["-Bc".as_ref(), FIND_MODULES.as_ref(), checkout, first];
                let listing = ask(plan, condition, &python, &arguments);
                let folders = listing.lines().map(Path::new).filter(|it| it.is_absolute());
                let is_listed = |path: &&Path| own_copy(path, top, checkout).is_some();
                found.extend(
                    folders.filter(is_listed).flat_map(Path::parent).map(|it| ("PYTHONPATH", it.into())),
                );
            }
        }
        for (name, path) in found.iter().filter(|(_, path)| path.is_absolute()) {
            let Some(own) = own_copy(path, top, checkout) else { continue };
            return Err(Error::Refused(format!(
                "every revision would load modules from {}, in your working tree, so one version would be \
                 compared with itself. Give that as a relative path, as in --env {name}={}: the command \
                 runs in each revision's own checkout",
                path.display(),
                relative(&own, plan, revision).components().as_path().display()
            )));
        }
    }
    Ok(())
}

/// What a checkout has in place of a path of the user's working tree.
fn own_copy(path: &Path, top: &Path, checkout: &Path) -> Option<PathBuf> {
    Some(checkout.join(path.canonicalize().ok()?.strip_prefix(top).ok()?)).filter(|own| own.exists())
}

/// A path in a revision's checkout, as its command would write it.
fn relative(path: &Path, plan: &Plan, revision: &str) -> PathBuf {
    let condition = plan.conditions.iter().find(|it| it.parameter(REVISION) == Some(revision));
    let start = condition.map_or(Path::new("/"), |condition| named::directory(plan, condition));
    let mut steps = start.ancestors().enumerate();
    match steps.find_map(|(up, folder)| Some((up, path.strip_prefix(folder).ok()?))) {
        Some((0, rest)) => Path::new(".").join(rest),
        Some((up, rest)) => Path::new(&"../".repeat(up)).join(rest),
        None => path.into(),
    }
}

/// What a command names, what the scripts among those name, and the code that all of them load.
fn used_paths(plan: &Plan, condition: &Condition) -> Vec<PathBuf> {
    let mut paths = named::command_paths(plan, condition);
    let is_wrapper = |path: &&PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LONGEST_WRAPPER)
            && (named::starts_with(path, b"#!") || path.extension().is_some_and(|it| it == "sh"))
    };
    let scripts =
        paths.iter().filter(is_wrapper).filter_map(|path| fs::read_to_string(path).ok()).collect_vec();
    paths.extend(
        scripts.iter().flat_map(|it| named::script_paths(plan, condition, it.trim_start_matches("#!"))),
    );
    // A folder such as /tmp changes for many reasons, and a device holds no build.
    paths.retain(|path| path.is_file() || !path.exists());
    let programs = paths.iter().unique().filter(|path| named::is_program(path));
    let loaded = programs.flat_map(|program| loaded_paths(plan, condition, program)).collect_vec();
    [paths, loaded].concat()
}

/// A program's shared libraries and, for Python, the folders into which pip installs.
fn loaded_paths(plan: &Plan, condition: &Condition, program: &Path) -> Vec<PathBuf> {
    let directory = named::directory(plan, condition);
    let ask = |tool: &Path, arguments: &[&Path]| ask(plan, condition, tool, arguments);
    let mut paths = Vec::new();
    if named::starts_with(program, b"\x7fELF") {
        let listing = ask("ldd".as_ref(), &[program]);
        let library = |line: &str| Some(directory.join(line.split_once(" => ")?.1.rsplit_once(" (0x")?.0));
        paths.extend(listing.lines().filter_map(library));
    }
    if is_python(program) {
        let listing = ask(program, &["-Bc".as_ref(), "import sys; print('\\n'.join(sys.path))".as_ref()]);
        paths.extend(listing.lines().filter(|line| line.ends_with("-packages")).map(PathBuf::from));
    }
    paths
}

fn is_python(program: &Path) -> bool {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    ["python", "pypy"].contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// What a tool prints where a condition's command would run.
fn ask(plan: &Plan, condition: &Condition, tool: &Path, arguments: &[&Path]) -> String {
    let mut command = identity::without_root(tool);
    command.args(arguments).current_dir(named::directory(plan, condition)).envs(condition.env.iter());
    command.output().map(|it| String::from_utf8_lossy(&it.stdout).into_owned()).unwrap_or_default()
}

/// Makes executables and libraries with identical bytes one file. Two copies lie in different pages
/// of memory, which alone can make one of them some percent slower.
pub fn link_identical(plan: &Plan, root: &Path) {
    // A hook that wrote to one side's file would write to the other's.
    if plan.conditions.iter().any(|condition| condition.hooks != Default::default()) {
        return;
    }
    let paths = plan.conditions.iter().flat_map(|condition| used_paths(plan, condition));
    let own = paths.filter_map(|path| path.canonicalize().ok()).filter(|path| path.starts_with(root));
    let mut firsts = HashMap::new();
    for path in own.unique().filter(|path| named::starts_with(path, b"\x7fELF")) {
        let (Ok(file), Ok(hash)) = (path.metadata(), file_sha256(&path)) else { continue };
        // Two files of one checkout stay apart, since the command may write to one of them.
        let place: PathBuf = path.iter().skip(root.iter().count() + 1).collect();
        let first = firsts.entry((place, hash, file.mode())).or_insert(path.clone());
        let link = root.join("link");
        // Where the file system has no hard links, the copies are still the right programs.
        if *first != path && fs::hard_link(first, &link).is_ok() {
            let _ = fs::rename(&link, &path);
            let _ = fs::remove_file(&link);
        }
    }
}
