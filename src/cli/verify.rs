//! `benchdrive verify`: check every record and hash, and derive every file again.

use super::outputs::to_stdout;
use super::report::derive;
use super::{Error, say};
use crate::{evidence, render};
use clap::Args;
use std::path::PathBuf;

#[derive(Args)]
#[group(skip)]
pub struct Arguments {
    /// An evidence folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub fn run(Arguments { folder }: &Arguments) -> Result<u8, Error> {
    let read = match evidence::read(folder) {
        Err(error) if matches!(error, evidence::Error::Newer { .. }) || !evidence::is_campaign(folder) => {
            return Err(error.into());
        }
        read => read,
    };
    let found =
        evidence::verify(folder, &|emit| read.as_ref().map_or(Ok(()), |evidence| derive(evidence, emit)));
    for (name, problem) in &found.problems {
        say(&format!("error: {} {problem}", folder.join(name).display()));
    }
    let launches = match read {
        Ok(evidence) if found.problems.is_empty() => evidence.launches.len(),
        Ok(_) => return Ok(1),
        Err(error) => {
            say(&format!("error: {error}"));
            return Ok(1);
        }
    };
    let derived = match found.other_version {
        Some(version) => format!(
            "The derived files are benchdrive {version}'s, so they were hashed but not derived again."
        ),
        None => "The derived files are what the launches give.".into(),
    };
    to_stdout(|out| {
        writeln!(out, "{} files and {launches} launches are intact. {}", found.files, render::plain(&derived))
    })?;
    Ok(0)
}
