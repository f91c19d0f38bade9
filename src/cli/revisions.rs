//! Running the user's build of each of `--revisions`.

use super::{Error, cannot, say};
use crate::launch::{Hook, HookRunner};
use crate::programs::{Build, Checkouts};
use crate::record::Plan;

/// The checkouts last until the result is dropped.
pub fn build(
    plan: &mut Plan,
    revisions: &[String],
    script: Option<&str>,
) -> Result<Option<Checkouts>, Error> {
    if revisions.is_empty() {
        return Ok(None);
    }
    let folder = crate::evidence::private_folder().map_err(cannot("create a temporary folder"))?;
    let running = plan.running.clone();
    let run_build = |Build { revision, script, directory, env }: Build| {
        say(&format!("building {revision}"));
        let hook = Hook {
            shell: &running.shell,
            script,
            directory,
            env,
            show_output: false,
            as_root: running.as_root,
        };
        HookRunner::new()?.run(&hook)?.map_err(|failure| {
            Error::Build(format!("the build of {revision} {}\n{}", failure.reason, failure.stderr))
        })
    };
    Checkouts::build(plan, revisions, script, folder, run_build).map(Some)
}
