//! A git repository in; a copy of one commit or of its working tree, with its submodules, out.
//!
//! A copy is a clone that borrows the repository's objects. Unlike `git worktree`, this writes
//! nothing into the user's repository, so not even a SIGKILL leaves a trace there.

use super::{Error, cannot, named};
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// These are set where benchdrive runs in a git hook, and point git at the user's own repository.
pub const GIT_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];

/// The mode of a submodule in git's index.
const SUBMODULE: &str = "160000";

/// The age given to compiled files: older than any source, but not too old for a zip archive.
const YEAR_2000: Duration = Duration::from_secs(946_684_800);

/// Runs git with `options`, split at spaces, and then `operands`. It gives what git printed.
pub fn git(directory: &Path, options: &str, operands: &[&OsStr]) -> Result<OsString, Error> {
    let mut command = crate::sys::identity::without_root("git");
    for name in GIT_VARIABLES {
        command.env_remove(name);
    }
    command.current_dir(directory).args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null"]);
    command.args(options.split(' ')).args(operands).stdin(Stdio::null());
    let mut output = command.output().map_err(cannot("run git, which --revisions needs"))?;
    if !output.status.success() {
        return Err(Error::Git(String::from_utf8_lossy(&output.stderr).trim().into()));
    }
    output.stdout.pop_if(|last| *last == b'\n');
    Ok(OsString::from_vec(output.stdout))
}

/// The items that a git command prints under `-z`.
fn list(directory: &Path, options: &str) -> Result<Vec<PathBuf>, Error> {
    let printed = git(directory, options, &[])?;
    let items = printed.as_bytes().split(|&byte| byte == 0).filter(|item| !item.is_empty());
    Ok(items.map(|item| OsStr::from_bytes(item).into()).collect())
}

/// An entry of git's index.
struct Entry {
    path: PathBuf,
    /// The commit, if this is a submodule.
    commit: Option<OsString>,
    /// Git was told not to look for changes in it, by `--assume-unchanged` or `--skip-worktree`.
    unchecked: bool,
}

fn index(repository: &Path) -> Result<Vec<Entry>, Error> {
    let parse = |line: &PathBuf| {
        let (facts, path) = line.as_os_str().as_bytes().splitn(2, |&byte| byte == b'\t').collect_tuple()?;
        let (tag, mode, object) = str::from_utf8(facts).ok()?.split(' ').next_tuple()?;
        let commit = (mode == SUBMODULE).then(|| object.into());
        Some(Entry { path: OsStr::from_bytes(path).into(), commit, unchecked: tag != "H" })
    };
    Ok(list(repository, "ls-files -z -v --stage")?.iter().filter_map(parse).collect())
}

fn is_repository(folder: &Path) -> bool {
    !folder.is_symlink() && folder.join(".git").exists()
}

fn has_commit(repository: &Path, commit: &OsStr) -> bool {
    git(repository, "cat-file -e", &[commit]).is_ok()
}

fn clone(source: &Path, copy: &Path, commit: &OsStr) -> Result<(), Error> {
    git(source, "clone --quiet --shared --no-checkout --", &[source.as_ref(), copy.as_ref()])?;
    // A shallow repository is copied by its branches, which may not reach this commit.
    if !has_commit(copy, commit) {
        git(copy, "fetch --quiet --update-shallow", &[source.as_ref(), commit])?;
    }
    git(copy, "checkout --quiet --no-recurse-submodules --detach", &[commit]).map(drop)
}

/// Makes `copy` a checkout of a commit of `source`.
pub fn copy_commit(source: &Path, copy: &Path, commit: &OsStr) -> Result<(), Error> {
    clone(source, copy, commit)?;
    for Entry { path, commit, .. } in index(copy)? {
        commit.map_or(Ok(()), |commit| copy_submodule(source, copy, &path, &commit))?;
    }
    Ok(())
}

/// Fills in a submodule from the user's own copy of it. If the user has never fetched the commit,
/// the folder stays empty, and the build may fetch it.
fn copy_submodule(source: &Path, copy: &Path, path: &Path, commit: &OsStr) -> Result<(), Error> {
    // Git keeps a submodule's objects under its name, even after it is moved or removed.
    let stored = || {
        let settings = list(copy, r"config -z --file .gitmodules --get-regexp \.path$").ok()?;
        let ending = format!(".path\n{}", path.display());
        let name =
            settings.iter().find_map(|it| it.to_str()?.strip_prefix("submodule.")?.strip_suffix(&ending))?;
        let folder = git(source, "rev-parse --git-path", &[format!("modules/{name}").as_ref()]).ok()?;
        Some(source.join(folder)).filter(|folder| folder.is_dir())
    };
    // It may also have a new name, as well as a new path.
    let present = index(source)?.into_iter().filter(|entry| entry.commit.is_some()).map(|entry| entry.path);
    let in_place = [path.into()].into_iter().chain(present).map(|path| source.join(path));
    let found = in_place.filter(|it| is_repository(it)).chain(stored()).find(|it| has_commit(it, commit));
    found.map_or(Ok(()), |found| copy_commit(&found, &copy.join(path), commit))
}

/// A submodule that is empty in a checkout, although the user's working tree has it.
pub fn missing_submodule(source: &Path, copy: &Path) -> Result<Option<PathBuf>, Error> {
    for Entry { path, .. } in index(copy)?.into_iter().filter(|entry| entry.commit.is_some()) {
        let (users, own) = (source.join(&path), copy.join(&path));
        if is_repository(&users) && own.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
            return Ok(Some(path));
        }
        if is_repository(&own)
            && let Some(nested) = missing_submodule(&users, &own)?
        {
            return Ok(Some(path.join(nested)));
        }
    }
    Ok(None)
}

/// Makes `copy` like the working tree of `source`: with its changed, deleted and new files, but not
/// ignored ones. `built` holds checkouts of other revisions, after their builds. Whatever those
/// builds created is a product, and a product that lies in the working tree is left behind.
pub fn copy_working_tree(source: &Path, copy: &Path, built: &[PathBuf]) -> Result<(), Error> {
    clone(source, copy, &git(source, "rev-parse --verify HEAD", &[])?)?;
    let mut products = Vec::new();
    for other in built.iter().filter(|other| is_repository(other)) {
        products.extend(list(other, "ls-files -z --others --directory")?);
    }
    let mut new = list(source, "ls-files -z --others --exclude-standard")?;
    // The checkouts themselves are in the working tree if TMPDIR is.
    let is_ours =
        |path: &Path| built.iter().map(PathBuf::as_path).chain([copy]).any(|it| source.join(path) == it);
    new.retain(|path| !is_ours(path) && !products.iter().any(|product| path.starts_with(product)));

    let entries = index(source)?;
    let mut changed = list(source, "diff-index -z --name-only --no-renames HEAD")?;
    let unchecked = entries.iter().filter(|entry| entry.unchecked && source.join(&entry.path).exists());
    changed.extend(unchecked.map(|entry| entry.path.clone()));
    // All removals come first, and a folder before what it holds, so that none goes through a link.
    for path in changed.iter().chain(&new).sorted().map(|path| copy.join(path)) {
        if path.parent().is_some_and(is_real) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
    for (path, is_new) in
        changed.iter().map(|it| (it, false)).chain(new.iter().map(|it| (it, true))).unique_by(|it| it.0)
    {
        let from = source.join(path);
        copy_file(&from, &copy.join(path), is_new).map_err(cannot(format!("copy {}", from.display())))?;
    }

    for entry in index(copy)?.iter().filter(|entry| entry.commit.is_some()) {
        git(copy, "update-index --force-remove --", &[entry.path.as_ref()])?;
    }
    let copy_nested = |path: &Path| {
        let built = built.iter().map(|other| other.join(path)).collect_vec();
        copy_working_tree(&source.join(path), &copy.join(path), &built)
    };
    for Entry { path, commit, .. } in &entries {
        let Some(staged) = commit else { continue };
        let commit = if is_repository(&source.join(path)) {
            copy_nested(path)?;
            git(&copy.join(path), "rev-parse HEAD", &[])?
        } else {
            copy_submodule(source, copy, path, staged)?;
            staged.clone()
        };
        // A build that runs `git submodule update` would otherwise move it back.
        git(copy, "update-index --add --replace --cacheinfo", &[SUBMODULE.as_ref(), &commit, path.as_ref()])?;
    }
    let has_head = |folder: &Path| is_repository(folder) && has_commit(folder, "HEAD".as_ref());
    new.iter().filter(|path| has_head(&source.join(path))).try_for_each(|path| copy_nested(path))
}

/// Whether a folder exists, and no symbolic link leads to it.
fn is_real(folder: &Path) -> bool {
    folder.canonicalize().is_ok_and(|real| real == folder)
}

/// Dates the copy so that a build tool takes no stale file for fresh: a new file keeps its date, and
/// so is older than every tracked one, and a compiled file is older still.
fn copy_file(from: &Path, to: &Path, is_new: bool) -> std::io::Result<()> {
    let Some(file) = from.symlink_metadata().ok().filter(|_| from.parent().is_some_and(is_real)) else {
        return Ok(());
    };
    if !file.is_file() && !file.is_symlink() {
        return Ok(());
    }
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    if file.is_symlink() {
        return std::os::unix::fs::symlink(from.read_link()?, to);
    }
    fs::copy(from, to)?;
    if [b"\x7fELF", b"!<ar"].iter().any(|magic| named::starts_with(to, *magic)) {
        File::open(to)?.set_modified(UNIX_EPOCH + YEAR_2000)
    } else if is_new {
        File::open(to)?.set_modified(file.modified()?.min(SystemTime::now()))
    } else {
        Ok(())
    }
}
