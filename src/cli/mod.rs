//! The command line: flags in, an exit status out. A file per subcommand does the wiring.

mod arguments;
mod compare;
mod doctor;
mod dry_run;
mod folder;
mod measure;
mod merge;
mod outputs;
mod overwrite;
mod printed;
mod progress;
mod report;
mod restore;
mod resume;
mod revisions;
mod run;
mod session;
mod typing;
mod verify;

pub use arguments::command;

use crate::record::Credentials;
use crate::sys::identity;
use crate::{analysis, campaign, evidence, host, import, launch, plan, render};
use arguments::{Arguments, Subcommand};
use clap::{CommandFactory, FromArgMatches, Subcommand as _};
use std::io::Write;
use std::path::Path;
use std::sync::OnceLock;

/// Those of the plan that is being run. No message may show them.
static CREDENTIALS: OnceLock<Credentials> = OnceLock::new();

/// What stops the driver. A command's failure is not one: it is data, and is in the report.
#[derive(Debug, thiserror::Error)]
enum Error {
    /// It may quote a command or a line of a file, whose credentials are not known yet.
    #[error("{}", plan::conceal(&.0.0))]
    Plan(#[from] plan::Error),
    #[error(transparent)]
    Campaign(#[from] campaign::Error),
    #[error(transparent)]
    Launch(#[from] launch::Error),
    #[error(transparent)]
    Host(#[from] host::Error),
    #[error(transparent)]
    Evidence(#[from] evidence::Error),
    #[error(transparent)]
    Import(#[from] import::Error),
    #[error(transparent)]
    Analysis(#[from] analysis::Error),
    #[error(transparent)]
    Programs(#[from] crate::programs::Error),
    #[error("cannot {action}: {source}")]
    Io { action: String, source: std::io::Error },
    #[error("{0}")]
    Usage(String),
    /// The user's build of a revision.
    #[error("{0}")]
    Build(String),
}

impl Error {
    fn exit_status(&self) -> u8 {
        match self {
            Self::Launch(launch::Error::Signal(signal)) => signalled(*signal),
            Self::Build(_) => 1,
            _ => 2,
        }
    }
}

fn signalled(signal: i32) -> u8 {
    128 + signal as u8
}

fn cannot(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Error {
    |source| Error::Io { action: action.into(), source }
}

pub fn main() -> u8 {
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    if first == host::GUARDIAN_ARGUMENT {
        return exit_status(host::serve().map(|()| 0).map_err(Error::from));
    }
    if first == launch::HELPER_ARGUMENT {
        return launch::serve(arguments.filter_map(|argument| argument.into_string().ok()));
    }
    if first == "-h" {
        return exit_status(outputs::to_stdout(|out| write!(out, "{}", arguments::short_help())).map(|()| 0));
    }
    if std::env::args_os().len() == 1 {
        say(&arguments::short_help());
        return 2;
    }
    // Under sudo, a keeper must wait until the driver has become the user.
    let measures_commands =
        !first.to_str().is_some_and(Subcommand::has_subcommand) && identity::invoker().is_none();
    let _early_keeper = measures_commands.then(launch::fork_early_keeper);
    crate::sys::signals::survive_file_limit();
    if let Err(error) = typing::check_attached_shell() {
        return exit_status(Err(error));
    }
    let mut parser = Arguments::command();
    let matches = match parser.try_get_matches_from_mut(std::env::args_os()) {
        Ok(matches) => matches,
        Err(error) => {
            // A closed pipe is no reason to change the status.
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let flags = || plan::Layer::from_flags(matches.subcommand().map_or(&matches, |(_, matches)| matches));
    let outcome = match arguments.subcommand {
        None => typing::check_words(&parser, &matches).and_then(|()| run::commands(arguments.run, flags())),
        Some(Subcommand::Suite(arguments)) => run::suite(*arguments, flags()),
        Some(Subcommand::Resume(arguments)) => resume::run(arguments),
        Some(Subcommand::Report(arguments)) => become_invoker(false).and_then(|()| report::run(arguments)),
        Some(Subcommand::Compare(arguments)) => become_invoker(false).and_then(|()| compare::run(arguments)),
        Some(Subcommand::Verify(arguments)) => become_invoker(false).and_then(|()| verify::run(&arguments)),
        Some(Subcommand::Merge(arguments)) => become_invoker(false).and_then(|()| merge::run(arguments)),
        Some(Subcommand::Doctor) => doctor::run().map_err(Error::from),
        Some(Subcommand::Restore) => restore::run().map_err(Error::from),
        Some(Subcommand::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "benchdrive", &mut script);
            outputs::to_stdout(|out| out.write_all(&script)).map(|()| 0)
        }
    };
    // Freeing the parser piece by piece would only delay the exit.
    std::mem::forget((parser, matches));
    exit_status(outcome)
}

fn exit_status(outcome: Result<u8, Error>) -> u8 {
    outcome.unwrap_or_else(|error| {
        say(&crate::sys::with_limit(format!("error: {error}")));
        error.exit_status()
    })
}

/// Writes to standard error. Users' text in `message` cannot drive the terminal.
fn say(message: &str) {
    let message = CREDENTIALS.get().map_or(message.into(), |credentials| credentials.conceal(message));
    let lines: Vec<_> = message.lines().map(render::plain).collect();
    // There is nowhere left to report a failure to.
    let _ = writeln!(std::io::stderr(), "{}", lines.join("\n"));
}

/// Under sudo, gives up root before any of the user's paths is touched.
fn become_invoker(keep_root: bool) -> Result<(), Error> {
    let changed = identity::invoker().map_or(Ok(()), |invoker| identity::become_invoker(invoker, keep_root));
    changed.map_err(|errno| cannot("become the user who ran sudo")(errno.into()))
}

/// A suite, preset or digest file.
fn read_text(path: &Path) -> Result<String, plan::Error> {
    import::text(path).map_err(|error| plan::Error(format!("cannot read {}: {error}", path.display())))
}
