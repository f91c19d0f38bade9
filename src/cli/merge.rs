//! `benchdrive merge`: the shards of one campaign to one evidence folder.

use super::outputs::OutputArguments;
use super::{Error, measure};
use crate::evidence::{self, Store};
use clap::Args;
use std::path::PathBuf;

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
    let read = |folder: &PathBuf| Ok((folder.display().to_string(), evidence::read(folder)?));
    let read = shards.iter().map(read).collect::<Result<_, Error>>()?;
    let merged = evidence::merge(read, crate::campaign::is_finished)?;
    shards.iter().try_for_each(|shard| evidence::check_unaltered(shard))?;
    let outputs = outputs.check(Some(&out))?;
    let mut store = Store::create(&out, &merged.config, true)?;
    store.save_sessions(&merged.sessions)?;
    merged.environment.as_ref().map_or(Ok(()), |environment| store.save_environment(environment))?;
    merged.launches.chunks(1024).try_for_each(|launches| store.append(launches))?;
    store.sync()?;
    measure::report(merged, Some(&out), &outputs)
}
