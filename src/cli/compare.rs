//! `benchdrive compare`: two sets of results, measured apart.

use super::Error;
use super::outputs::OutputArguments;
use super::report::read_side;
use crate::analysis;
use crate::plan::{self, JudgingSettings};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// An evidence folder, or another tool's result file or folder
    #[arg(
        value_name = "OLD",
        required_unless_present = "old",
        conflicts_with = "old",
        requires = "new_path"
    )]
    old_path: Option<PathBuf>,
    /// The same, for the candidate
    #[arg(value_name = "NEW", conflicts_with = "new")]
    new_path: Option<PathBuf>,
    /// Several files that together are the old side, such as one for each launch
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "new")]
    old: Vec<PathBuf>,
    /// Several files that together are the new side
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "old")]
    new: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Judging")]
    judging: JudgingSettings,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputArguments,
}

pub fn run(mut arguments: Arguments) -> Result<u8, Error> {
    if arguments.judging.axis.is_some() || arguments.judging.baseline.is_some() {
        return Err(Error::Usage(
            "compare holds each row against its old self, so it has no --axis or --baseline".into(),
        ));
    }
    let outputs = arguments.outputs.check(None)?;
    arguments.old.extend(arguments.old_path);
    arguments.new.extend(arguments.new_path);
    outputs.targets.spare_results(&[&arguments.old[..], &arguments.new].concat())?;
    let (old, new) = (read_side(&arguments.old)?, read_side(&arguments.new)?);
    let mut judged = new.config.plan.clone();
    // A gate that the new campaign set among its own rows was not meant for this comparison.
    (judged.judging.fail_above, judged.judging.fail_inconclusive) = Default::default();
    plan::judge(&mut judged, &arguments.judging)?;
    let report = analysis::compare(&old, &new, &judged.judging)?;
    outputs.write(&report)?;
    outputs.write_digests(&new, &report)?;
    Ok(report.exit_status())
}
