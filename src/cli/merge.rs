//! `benchdrive merge`: the shards of one campaign to one evidence folder.

use super::outputs::OutputArguments;
use super::{Error, measure};
use crate::evidence::{self, Store};
use crate::record::{Ending, Evidence};
use clap::Args;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// The new folder
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// The folder of each shard
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Output")]
    outputs: OutputArguments,
}

pub fn run(Arguments { out, shards, outputs }: Arguments) -> Result<u8, Error> {
    Store::check_vacant(&out)?;
    let merged = evidence::merge(shards.iter().map(|folder| read_shard(folder)).collect::<Result<_, _>>()?)?;
    let outputs = outputs.check(Some(&out))?;
    outputs.targets.spare_results(&shards)?;
    let _locked = Store::create(&out, &merged)?;
    measure::report(merged, Some(&out), &outputs)
}

fn read_shard(folder: &Path) -> Result<(String, Evidence), Error> {
    let (name, shard) = (folder.display().to_string(), evidence::read(folder)?);
    let ended = shard.sessions.last().is_some_and(|session| session.ending == Some(Ending::Complete));
    if !ended || !crate::schedule::is_finished(&shard) {
        return Err(Error::Usage(format!("{name} is unfinished; run `benchdrive resume` on it first")));
    }
    evidence::check_unaltered(folder)?;
    Ok((name, shard))
}
