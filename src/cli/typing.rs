//! Command lines that parse, but cannot mean what they say. Each is refused with its fix.

use super::Error;
use clap::{ArgMatches, Command};
use std::ffi::OsString;

pub fn check_words(parser: &Command, matches: &ArgMatches) -> Result<(), Error> {
    let commands: Vec<&OsString> = matches.get_many("commands").into_iter().flatten().collect();
    let is_subcommand =
        |word: &&&OsString| parser.find_subcommand(word).is_some() && which::which(word).is_err();
    if let Some(word) = commands.first().filter(is_subcommand) {
        return Err(Error::Usage(format!(
            "{} is a subcommand, so it goes before the options",
            word.display()
        )));
    }
    Ok(())
}
