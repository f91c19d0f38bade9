//! `benchdrive report`: judge what was measured before, here or by another tool.

use super::outputs::OutputArguments;
use super::{Error, say};
use crate::plan::{self, JudgingSettings};
use crate::record::Evidence;
use crate::{analysis, evidence, import, render};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// An evidence folder; several, for their trend; or another tool's result files, which add up
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// Take each of another tool's files as one point of a trend
    #[arg(long)]
    history: bool,
    #[command(flatten, next_help_heading = "Judging")]
    judging: JudgingSettings,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputArguments,
}

/// One evidence folder, or any number of other tools' files.
pub fn read_side(paths: &[PathBuf]) -> Result<Evidence, Error> {
    match (paths, paths.iter().find(|path| evidence::is_campaign(path))) {
        ([folder], Some(_)) => {
            if let Err(error) = evidence::check_unaltered(folder) {
                say(&format!("warning: {error}"));
            }
            Ok(evidence::read(folder)?)
        }
        (_, Some(folder)) => Err(Error::Usage(format!(
            "{} is a campaign, which must be a side by itself; `benchdrive merge` joins shards",
            folder.display()
        ))),
        (_, None) => Ok(import::read(paths)?),
    }
}

/// Judges the evidence, and hands each of its folder's derived files to `emit`.
pub fn derive(evidence: &Evidence, emit: evidence::Emit) -> std::io::Result<()> {
    render::derived(evidence, &analysis::analyze(evidence).map_err(std::io::Error::other)?, emit)
}

pub fn run(Arguments { paths, history, judging, outputs }: Arguments) -> Result<u8, Error> {
    let outputs = outputs.check(None)?;
    outputs.targets.spare_results(&paths)?;
    if history || paths.len() > 1 && paths.iter().any(|path| evidence::is_campaign(path)) {
        if !judging.fail_above.is_empty() {
            return Err(Error::Usage("a trend has no gate; `benchdrive compare` has".into()));
        }
        let read = |path: &PathBuf| Ok((path.display().to_string(), read_side(std::slice::from_ref(path))?));
        let campaigns = paths.iter().map(read).collect::<Result<Vec<_>, Error>>()?;
        let mut newest = campaigns[campaigns.len() - 1].1.config.plan.clone();
        plan::judge(&mut newest, &judging)?;
        return outputs.write_history(&analysis::history(&campaigns, &newest.judging)?).map(|()| 0);
    }
    let mut evidence = read_side(&paths)?;
    if evidence.config.imported_from.is_none() {
        // A folder that cannot be written to can still be read.
        if let Err(error) = evidence::restore_derived(&paths[0], &|emit| derive(&evidence, emit)) {
            say(&format!("warning: {error}"));
        }
    }
    plan::judge(&mut evidence.config.plan, &judging)?;
    let report = analysis::analyze(&evidence)?;
    outputs.write(&report)?;
    outputs.write_digests(&evidence, &report)?;
    Ok(report.exit_status())
}
