//! The shape of the command line, from which help, the man page and completions all come.

use super::{compare, merge, report, resume, run, verify};
use clap::{Arg, Command, CommandFactory, Parser};

const EXAMPLES: &str = "\
Examples:
  benchdrive 'gzip -1 -c big' 'gzip -9 -c big'        compare; the first is the baseline
  benchdrive -L n 1,2,4 -p 'make clean' 'make -j {n}' vary a parameter
  benchdrive --fail-above 3 ./old ./new               exit 3 on a regression
  sudo benchdrive --preset usable -- ./ntt 2^20       quiet the machine, then put it back";

const STATUSES: &str = "\
Exit status:
  0  done
  1  a command, hook or correctness check failed
  2  bad usage or bad input, or the driver could not go on
  3  the gate found a regression
  4  the gate could not judge
  128 + N  stopped by signal N";

/// What `-h` has room for.
const EVERYDAY: [&str; 8] =
    ["processes", "warmup", "prepare", "default_shell", "preset", "fail_above", "out", "json"];

/// A whole-program benchmark driver for Linux whose answers can be trusted.
#[derive(Parser)]
#[command(
    name = "benchdrive",
    version,
    override_usage = "benchdrive [OPTIONS] 'COMMAND'...\n       benchdrive [OPTIONS] -- PROGRAM [ARG]...\n       benchdrive SUBCOMMAND ...",
    before_help = EXAMPLES,
    after_help = "--help lists every option.",
    after_long_help = STATUSES,
    subcommand_help_heading = "Subcommands",
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    disable_help_subcommand = true,
    max_term_width = 100
)]
pub struct Arguments {
    #[command(subcommand)]
    pub subcommand: Option<Subcommand>,
    #[command(flatten)]
    pub run: run::CommandArguments,
}

#[derive(clap::Subcommand)]
pub enum Subcommand {
    /// Run the campaign in a TOML file
    Suite(Box<run::SuiteArguments>),
    /// Finish a campaign that was cut short, or extend one
    Resume(resume::Arguments),
    /// Judge an evidence folder or another tool's results; show the trend over several folders
    Report(report::Arguments),
    /// Judge new results against old ones
    Compare(compare::Arguments),
    /// Check that an evidence folder is whole and unaltered
    Verify(verify::Arguments),
    /// Join the shards of one campaign
    Merge(merge::Arguments),
    /// Say what this machine permits, what makes it noisy, and what helps
    Doctor,
    /// Put back the machine settings of a run that was killed with its guardian
    Restore,
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

pub fn command() -> Command {
    let shorten = |arg: Arg| {
        let rare = !EVERYDAY.contains(&arg.get_id().as_str());
        arg.hide_short_help(rare)
    };
    Arguments::command().mut_args(shorten)
}
