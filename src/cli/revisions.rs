//! `--revisions`: a built checkout of each revision, for one campaign.
//!
//! Each is a clone in a temporary folder that borrows the repository's objects. Unlike `git worktree`
//! this writes nothing into the user's repository, so not even a SIGKILL leaves a trace there.

use super::{Error, cannot, say};
use crate::launch::{Hook, HookRunner};
use crate::plan::REVISION;
use crate::record::Plan;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tempfile::TempDir;

const WORKING_TREE: &str = ".";

/// The checkouts are removed when this is dropped.
pub struct Checkouts(#[expect(dead_code, reason = "held for its drop")] Option<TempDir>);

impl Checkouts {
    /// Builds each revision, and has its conditions run in the same folder of its checkout.
    pub fn build(plan: &mut Plan, revisions: &[String], build: Option<&str>) -> Result<Self, Error> {
        if revisions.is_empty() {
            return Ok(Self(None));
        }
        let here = plan.directory.as_path().to_owned();
        let top = PathBuf::from(git(&here, ["rev-parse", "--show-toplevel"])?);
        let inside = git(&here, ["rev-parse", "--show-prefix"])?;
        let commits =
            revisions.iter().map(|revision| commit(&here, revision)).collect::<Result<Vec<_>, _>>()?;
        let folder = crate::evidence::private_folder().map_err(cannot("create a temporary folder"))?;
        for (at, (revision, commit)) in revisions.iter().zip(commits).enumerate() {
            // Paths of one length, since a program's own path moves its stack.
            let checkout = folder.path().join(format!("{at:04}"));
            check_out(&top, &checkout, &commit, revision == WORKING_TREE)?;
            let directory = checkout.join(&inside);
            build.map_or(Ok(()), |script| run_build(plan, revision, script, &directory))?;
            for condition in plan.conditions.iter_mut().filter(|it| it.parameter(REVISION) == Some(revision))
            {
                condition.directory = Some(directory.as_path().into());
                condition.commit =
                    Some(format!("{}{}", commit.display(), if revision == WORKING_TREE { "+" } else { "" }));
                // Data is often kept out of the repository.
                condition.input = condition.input.as_ref().map(|input| here.join(input.as_path()).into());
            }
        }
        Ok(Self(Some(folder)))
    }
}

fn commit(here: &Path, revision: &str) -> Result<OsString, Error> {
    let name = if revision == WORKING_TREE { "HEAD" } else { revision };
    let found = match name.strip_prefix("merge-base:") {
        Some(other) => git(here, ["merge-base", "--end-of-options", "HEAD", other]),
        None => git(here, ["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]),
    };
    found.map_err(|error| {
        Error::Usage(format!("cannot find the revision {revision} (a shallow clone may lack it): {error}"))
    })
}

fn check_out(top: &Path, checkout: &Path, commit: &OsStr, with_changes: bool) -> Result<(), Error> {
    let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"].map(OsStr::new);
    git(top, clone.into_iter().chain([top.as_os_str(), checkout.as_os_str()]))?;
    // A shallow repository is copied by its branches, which may not reach this commit.
    if git(checkout, ["cat-file".as_ref(), "-e".as_ref(), commit]).is_err() {
        git(
            checkout,
            ["fetch".as_ref(), "--quiet".as_ref(), "--update-shallow".as_ref(), top.as_os_str(), commit],
        )?;
    }
    git(checkout, ["checkout".as_ref(), "--quiet".as_ref(), "--detach".as_ref(), commit])?;
    if with_changes {
        copy_changes(top, checkout)?;
    }
    Ok(())
}

/// Makes a checkout of HEAD like the working tree: changed, deleted and new files, but not ignored ones.
fn copy_changes(top: &Path, checkout: &Path) -> Result<(), Error> {
    let changed = git(top, ["diff-index", "-z", "--name-only", "--no-renames", "HEAD"])?.into_vec();
    let new = git(top, ["ls-files", "-z", "--others", "--exclude-standard"])?.into_vec();
    for name in [changed, new].concat().split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let name = PathBuf::from(OsString::from_vec(name.to_vec()));
        let (from, to) = (top.join(&name), checkout.join(&name));
        let _ = std::fs::remove_file(&to);
        if from.is_symlink() || from.is_file() {
            let copied = std::fs::create_dir_all(to.parent().unwrap_or(checkout)).and_then(|()| {
                match from.read_link() {
                    Ok(target) => std::os::unix::fs::symlink(target, &to),
                    Err(_) => std::fs::copy(&from, &to).map(drop),
                }
            });
            copied.map_err(cannot(format!("copy {}", from.display())))?;
        }
    }
    Ok(())
}

fn run_build(plan: &Plan, revision: &str, script: &str, directory: &Path) -> Result<(), Error> {
    say(&format!("building {}", if revision == WORKING_TREE { "the working tree" } else { revision }));
    let hook = Hook {
        shell: &plan.running.shell,
        script,
        directory,
        env: Vec::new(),
        show_output: false,
        as_root: plan.running.as_root,
    };
    HookRunner::new()?.run(&hook)?.map_err(|failure| {
        Error::Build(format!("the build of {revision} {}\n{}", failure.reason, failure.stderr))
    })
}

fn git(directory: &Path, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<OsString, Error> {
    let mut command = crate::sys::identity::without_root("git");
    // Set where benchdrive runs in a git hook, and would point every checkout at the user's own.
    command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    command
        .current_dir(directory)
        .args(["--no-optional-locks", "-c", "core.hooksPath=/dev/null"])
        .args(arguments);
    let mut output =
        command.stdin(Stdio::null()).output().map_err(cannot("run git, which --revisions needs"))?;
    if !output.status.success() {
        return Err(Error::Usage(format!("git failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    output.stdout.pop_if(|last| *last == b'\n');
    Ok(OsString::from_vec(output.stdout))
}
