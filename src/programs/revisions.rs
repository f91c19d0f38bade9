//! `--revisions`: a plan and revisions in; a built checkout of each, where its conditions run, out.

use super::checkout::{GIT_VARIABLES, copy_commit, copy_working_tree, git, missing_submodule};
use super::sharing::{self, Writes};
use super::{Error, cannot, stamp};
use crate::record::{Plan, REVISION};
use crate::sys::identity;
use itertools::Itertools;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use tempfile::TempDir;

const WORKING_TREE: &str = ".";

/// Cargo's settings for where it builds. The first is where it leaves the programs.
const CARGO_FOLDERS: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];
const OWN_TARGET: &str = "target";

/// One run of the user's build command.
pub struct Build<'a> {
    /// The revision, in words for the screen.
    pub revision: &'a str,
    pub script: &'a str,
    pub directory: &'a Path,
    pub env: Vec<(&'a str, &'a str)>,
}

/// The checkouts are removed when this is dropped.
pub struct Checkouts(#[expect(dead_code, reason = "it is held for its drop")] TempDir);

impl Checkouts {
    /// Checks out each revision in `folder`, has `run_build` run `script` there, and points the
    /// revision's conditions at it.
    pub fn build<E: From<Error>>(
        plan: &mut Plan,
        revisions: &[String],
        script: Option<&str>,
        folder: TempDir,
        mut run_build: impl FnMut(Build) -> Result<(), E>,
    ) -> Result<Self, E> {
        let here = plan.directory.as_path().to_owned();
        let top = PathBuf::from(git(&here, "rev-parse --show-toplevel", &[])?);
        let inside = git(&here, "rev-parse --show-prefix", &[])?;
        let commits: Vec<_> = revisions.iter().map(|revision| commit(&here, revision)).try_collect()?;
        let root = folder.path().canonicalize().map_err(cannot("find the temporary folder"))?;
        let (mut built, mut writes) = (Vec::new(), Writes::new(&root));
        // The working tree comes last, since the other builds show which of its files are products.
        let sides = revisions.iter().zip(commits).sorted_by_key(|(revision, _)| *revision == WORKING_TREE);
        for (revision, mut commit) in sides {
            // The paths have one length, since a program's own path moves its stack.
            let checkout = root.join(format!("{:04}", built.len()));
            if revision == WORKING_TREE {
                copy_working_tree(&top, &checkout, &built)?;
                commit.push("+");
            } else {
                copy_commit(&top, &checkout, &commit)?;
            }
            let directory = checkout.join(&inside);
            // A build that names the shared folder itself needs its programs to be there.
            let shared_target = shared_cargo_target(&directory)
                .filter(|target| !script.unwrap_or_default().contains(&*target.to_string_lossy()));
            let env =
                shared_target.iter().flat_map(|_| CARGO_FOLDERS.map(|name| (name, OWN_TARGET))).collect_vec();
            for condition in plan.conditions.iter_mut().filter(|it| it.parameter(REVISION) == Some(revision))
            {
                condition.directory = Some(directory.as_path().into());
                condition.commit = Some(commit.display().to_string());
                condition.env.extend(env.iter().map(|&(name, value)| (name.into(), value.into())));
                // Data is often kept out of the repository.
                condition.input = condition.input.as_ref().map(|input| here.join(input.as_path()).into());
            }
            if let Some(script) = script {
                let began = SystemTime::now();
                stamp::wait_past(began);
                let name = if revision == WORKING_TREE { "the working tree" } else { revision };
                let script = &format!("{}{script}", leave_git_hook());
                run_build(Build { revision: name, script, directory: &directory, env })?;
                let mut counterparts = vec![(top.clone(), checkout.clone())];
                counterparts.extend(shared_target.map(|target| (target, directory.join(OWN_TARGET))));
                writes.note_build(plan, revision, began, &counterparts)?;
            }
            if revision != WORKING_TREE {
                sharing::refuse_users_modules(plan, revision, &top, &checkout)?;
            }
            // A build that does without it would make another program than the other sides'.
            if let Some(path) = missing_submodule(&top, &checkout)? {
                let path = path.display();
                return Err(E::from(Error::Refused(format!(
                    "{revision} needs a commit of the submodule {path} that you have not fetched. Fetch it \
                     there, or have --build run git submodule update --init --recursive"
                ))));
            }
            built.push(checkout);
        }
        writes.refuse_shared()?;
        sharing::link_identical(plan, &root);
        Ok(Self(folder))
    }
}

/// In a git hook, the build's own git commands would otherwise work on the user's repository.
fn leave_git_hook() -> String {
    let set = GIT_VARIABLES.iter().filter(|name| std::env::var_os(name).is_some());
    set.map(|name| format!("unset {name}; ")).collect()
}

fn commit(here: &Path, revision: &str) -> Result<OsString, Error> {
    let name = if revision == WORKING_TREE { "HEAD" } else { revision };
    let found = match name.strip_prefix("merge-base:") {
        Some(other) => git(here, "merge-base --end-of-options HEAD", &[other.as_ref()]),
        None => git(here, "rev-parse --verify --end-of-options", &[format!("{name}^{{commit}}").as_ref()]),
    };
    found.map_err(|error| {
        Error::Refused(format!("cannot find the revision {revision} (a shallow clone may lack it): {error}"))
    })
}

/// The folder in which Cargo would build every checkout, if it is set to use one.
fn shared_cargo_target(directory: &Path) -> Option<PathBuf> {
    let is_shared = |target: &PathBuf| target.is_absolute() || target.starts_with("..");
    if let Some(target) = std::env::var_os(CARGO_FOLDERS[0]) {
        return Some(PathBuf::from(target).components().collect()).filter(is_shared);
    }
    directory.ancestors().find(|folder| folder.join("Cargo.toml").exists())?;
    let mut cargo = identity::without_root("cargo");
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(directory);
    let facts: serde_json::Value = serde_json::from_slice(&cargo.output().ok()?.stdout).ok()?;
    let workspace = facts["workspace_root"].as_str()?;
    let folders = ["target_directory", "build_directory"].into_iter().filter_map(|key| facts[key].as_str());
    folders.map(PathBuf::from).find(|folder| !folder.starts_with(workspace))
}
