//! The shape of the command line, from which help, the man page and completions all come.

use super::{compare, merge, report, resume, run, verify};
use clap::{Arg, Command, CommandFactory, Parser};
use itertools::Itertools;

const EXAMPLES: &str = "\
Examples:
  benchdrive 'gzip -1 -c big' 'gzip -9 -c big'    the first is the baseline
  benchdrive -L j 1,2,4 -p 'make clean' 'make -j{j}'      vary a parameter
  benchdrive --fail-above 3 ./old ./new           exit 3 on a regression
  sudo benchdrive --preset usable -- ./ntt 2^20   quiet the machine meanwhile";

const USAGE: &str = "\
benchdrive [OPTIONS] 'COMMAND'...
       benchdrive [OPTIONS] -- PROGRAM [ARG]...
       benchdrive SUBCOMMAND ...";

const STATUSES: &str = "\
Exit status:
  0  done
  1  a command, hook or correctness check failed
  2  bad usage or bad input, or the driver could not go on
  3  the gate found a regression
  4  the gate could not judge
  128 + N  stopped by signal N";

/// What `-h` has room for, in fewer words.
const EVERYDAY: [(&str, &str); 8] = [
    ("processes", "Measured launches of each [default: 10 or more]"),
    ("warmup", "Unmeasured launches first [default: 1]"),
    ("prepare", "A shell command to run before each launch"),
    ("default_shell", "Run commands through sh"),
    ("preset", "none, default, usable, all, or a TOML file"),
    ("fail_above", "Exit 3 if a change is surely worse than this"),
    ("out", "Keep the evidence in this new folder"),
    ("json", "Write the report as JSON; - is standard output"),
];

/// A whole-program benchmark driver for Linux whose answers can be trusted.
///
/// It launches each command many times, in interleaved blocks of random order, and reports the median
/// of the launches with a 95% interval. Each command is compared with the first, block by block, so
/// that the machine's drift cancels. A program that writes timings to the descriptor in BENCHDRIVE_FD
/// is a kernel, and is judged by those instead of its wall time. Whatever a preset changes on the
/// machine is put back.
#[derive(Parser)]
#[command(
    name = "benchdrive",
    version,
    override_usage = USAGE,
    before_help = EXAMPLES,
    after_long_help = STATUSES,
    subcommand_help_heading = "Subcommands",
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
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
#[command(defer = true)]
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
    Completions {
        /// The shell that will read it
        shell: clap_complete::Shell,
    },
}

/// The whole parser. A run builds only the subcommand that it uses.
pub fn command() -> Command {
    let mut command = Arguments::command();
    command.build();
    command
}

/// One screen of 24 lines.
pub fn short_help() -> String {
    let shorten = |arg: Arg| match EVERYDAY.iter().find(|(id, _)| arg.get_id() == id) {
        Some(&(_, help)) => arg.help(help).visible_alias(None).visible_short_alias(None),
        None => arg.hide(true),
    };
    let subcommands = Arguments::command().get_subcommands().map(Command::get_name).join(" ");
    let short = Arguments::command().mut_args(shorten).disable_help_flag(true).disable_version_flag(true);
    let options = short.term_width(80).help_template("{options}").render_help();
    format!(
        "{EXAMPLES}\n\nUsage: {USAGE}\n\n{options}\nSubcommands:\n  {subcommands}\n\n--help lists every option.\n"
    )
}
