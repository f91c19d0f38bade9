//! Where a report goes: the screen, and each file. Paths are checked before anything is measured.

use super::overwrite::Targets;
use super::{Error, cannot, say, typing};
use crate::analysis::{self, History, Report};
use crate::evidence::Replacement;
use crate::record::Evidence;
use crate::render;
use clap::{Args, ValueEnum};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

type Render<T> = fn(&T, &mut dyn Write) -> io::Result<()>;

/// One row for each format: its flag, its help, and what writes a report and a history in it.
macro_rules! formats {
    ($($(#[doc = $help:literal])* $flag:ident => $report:path, $history:expr;)*) => {
        #[derive(Args, Default)]
        #[group(skip)]
        struct Formats {
            $($(#[doc = $help])* #[arg(long, value_name = "FILE")] $flag: Option<PathBuf>,)*
        }

        impl Formats {
            fn given(self) -> Vec<(&'static str, PathBuf, Render<Report>, Option<Render<History>>)> {
                let mut given = Vec::new();
                $(given.extend(self.$flag.map(|path| (stringify!($flag), path, $report as Render<Report>, $history)));)*
                given
            }
        }
    };
}

formats! {
    /// Write the report as JSON. Here and in the exports, - is standard output
    json => render::json, Some(render::json_history as Render<History>);
    /// Write one HTML page that works offline
    export_html => render::html, Some(render::html_history as Render<History>);
    /// Write Markdown, as for a pull request
    export_markdown => render::markdown, None;
    /// Write an AsciiDoc table
    export_asciidoc => render::asciidoc, None;
    /// Write an Org mode table
    export_orgmode => render::orgmode, None;
    /// Write a CSV row for each condition
    export_csv => render::csv, None;
    /// Write every launch in hyperfine 2's JSON
    export_json => render::hyperfine_json, None;
    /// Write Radar's JSON Lines
    export_radar => render::radar, None;
    /// Write the Bencher Metric Format
    export_bencher => render::bencher, None;
    /// Write JSON for github-action-benchmark
    export_github => render::github, None;
    /// Write Go benchmark text, a line for each launch
    export_gobench => render::gobench, None;
    /// Write the best backend for each dataset, as JSON
    export_best => render::best, None;
}

#[derive(Args, Default)]
#[group(skip)]
pub struct OutputArguments {
    #[command(flatten)]
    formats: Formats,
    /// Save each plot as an SVG file in this folder
    #[arg(long, value_name = "DIR")]
    export_svg: Option<PathBuf>,
    /// Write each dataset's digest, for --digests to require later
    #[arg(long, value_name = "FILE")]
    write_digests: Option<PathBuf>,
    /// Colour and the progress bar
    #[arg(long, value_name = "TYPE", default_value = "auto")]
    style: Style,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Style {
    /// Each where there is a terminal
    #[default]
    Auto,
    /// Neither
    Basic,
    /// Both
    Full,
    /// The bar alone
    Nocolor,
    /// Colour alone
    Color,
    /// No output but errors
    None,
}

enum Destination {
    Stdout,
    File(Replacement),
}

impl Destination {
    /// The path, if a file there holds something.
    fn occupied(&self) -> Option<&Path> {
        let Self::File(file) = self else { return None };
        file.target().filter(|path| path.metadata().is_ok_and(|file| file.len() > 0))
    }

    fn write(&self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
        match self {
            Self::Stdout => to_stdout(content),
            Self::File(file) => Ok(file.write(content)?),
        }
    }
}

/// A reader that has seen enough and closed the pipe is no error.
pub fn to_stdout(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    match content(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(cannot("write to standard output")(error))
        }
        _ => Ok(()),
    }
}

struct Export {
    flag: &'static str,
    to: Destination,
    report: Render<Report>,
    history: Option<Render<History>>,
}

pub struct Outputs {
    pub targets: Targets,
    exports: Vec<Export>,
    plots: Option<PathBuf>,
    digests: Option<Destination>,
    style: Style,
}

impl OutputArguments {
    /// `folder` is for evidence, and is created first where an export is to go inside it.
    pub fn check(self, folder: Option<&Path>) -> Result<Outputs, Error> {
        let given = self.formats.given();
        if let Some(folder) =
            folder.filter(|&folder| given.iter().any(|(_, path, ..)| path.starts_with(folder)))
        {
            std::fs::create_dir_all(folder).map_err(cannot(format!("create {}", folder.display())))?;
        }
        let mut targets = Targets::default();
        let mut destination = |flag: &str, path: &Path| {
            if path.as_os_str() == "-" {
                return Ok(Destination::Stdout);
            }
            let flag = flag.replace('_', "-");
            typing::check_export_name(&flag, path)?;
            targets.add(&flag, path, folder)?;
            Ok::<_, Error>(Destination::File(Replacement::check(path)?))
        };
        let export = |(flag, path, report, history): (_, PathBuf, _, _)| {
            Ok(Export { flag, to: destination(flag, &path)?, report, history })
        };
        let exports = given.into_iter().map(export).collect::<Result<Vec<_>, Error>>()?;
        let digests =
            self.write_digests.as_deref().map(|path| destination("write-digests", path)).transpose()?;
        if let Some(plots) = &self.export_svg {
            // Which plots there will be is not known yet, so any picture in the folder may be replaced.
            let files = plots.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
            let mut pictures = files.filter(|path| path.extension().is_some_and(|it| it == "svg"));
            pictures.try_for_each(|path| targets.add("export-svg", &path, folder))?;
            let probe = if plots.exists() { plots.join("plot.svg") } else { plots.components().collect() };
            Replacement::check(&probe)?;
        }
        Ok(Outputs { targets, exports, plots: self.export_svg, digests, style: self.style })
    }
}

impl Outputs {
    pub fn interactive(&self) -> bool {
        match self.style {
            Style::Auto => {
                console::user_attended_stderr() && std::env::var_os("TERM").is_some_and(|term| term != "dumb")
            }
            style => matches!(style, Style::Full | Style::Nocolor),
        }
    }

    pub fn has_files(&self) -> bool {
        !self.exports.is_empty()
    }

    pub fn writes_digests(&self) -> bool {
        self.digests.is_some()
    }

    pub fn show_environment(&self) -> bool {
        self.exports.iter().any(|export| export.flag == "export_html")
    }

    /// Writes every output even if one fails, since the measurements may exist nowhere else.
    pub fn write(&self, report: &Report) -> Result<(), Error> {
        let screen = self.screen(|color| render::terminal(report, color));
        if self.style == Style::None || !self.screen_is_stderr() {
            complaints(report).for_each(|complaint| say(&complaint));
        }
        let aborted = is_aborted(report);
        let exports = self.exports.iter().map(|export| match export.to.occupied().filter(|_| aborted) {
            Some(path) => {
                say(&format!(
                    "{} is left as it was, since the run stopped before each command was measured",
                    path.display()
                ));
                Ok(())
            }
            None => export.to.write(|out| (export.report)(report, out)),
        });
        let plots = || if aborted { Vec::new() } else { render::plots(report) };
        exports.chain([self.write_plots(plots)]).fold(screen, Result::and)
    }

    pub fn write_history(&self, history: &History) -> Result<(), Error> {
        if self.digests.is_some() || self.exports.iter().any(|export| export.history.is_none()) {
            return Err(Error::Usage(
                "a trend over several campaigns can be written only by --json, --export-html and --export-svg".into(),
            ));
        }
        let exports = self.exports.iter().filter_map(|export| Some((&export.to, export.history?)));
        let screen = self.screen(|color| render::terminal_history(history, color));
        exports
            .map(|(to, render)| to.write(|out| render(history, out)))
            .chain([self.write_plots(|| render::history_plots(history))])
            .fold(screen, Result::and)
    }

    /// Nothing is written after a failure, which would replace good digests by fewer.
    pub fn write_digests(&self, evidence: &Evidence, report: &Report) -> Result<(), Error> {
        let cut_short = report.campaigns.iter().any(|campaign| campaign.interruption.is_some());
        let Some(to) = self.digests.as_ref().filter(|_| report.exit_status() != 1 && !cut_short) else {
            return Ok(());
        };
        let digests = analysis::digests(evidence)?;
        if digests.is_empty() {
            return Err(Error::Usage(
                "there are no digests to write: no kernel sent one, and --check-output is not given".into(),
            ));
        }
        to.write(|out| out.write_all(toml::to_string(&digests).map_err(io::Error::other)?.as_bytes()))
    }

    fn write_plots(&self, plots: impl FnOnce() -> Vec<(String, String)>) -> Result<(), Error> {
        let Some(folder) = &self.plots else { return Ok(()) };
        std::fs::create_dir_all(folder).map_err(cannot(format!("create {}", folder.display())))?;
        let save = |(name, svg): (String, String)| {
            Replacement::check(&folder.join(name))?.write(|out| out.write_all(svg.as_bytes()))
        };
        Ok(plots().into_iter().try_for_each(save)?)
    }

    /// Whether an export has taken standard output.
    fn stdout_is_taken(&self) -> bool {
        let mut destinations = self.exports.iter().map(|export| &export.to).chain(&self.digests);
        destinations.any(|to| matches!(to, Destination::Stdout))
    }

    /// Whether whoever reads standard error sees the screen too.
    fn screen_is_stderr(&self) -> bool {
        let identity = |fd: i32| {
            std::fs::metadata(format!("/proc/self/fd/{fd}")).ok().map(|file| (file.dev(), file.ino()))
        };
        // One terminal can be open under two names, as `/dev/tty` is.
        let on_terminal = io::stdout().is_terminal() && io::stderr().is_terminal();
        self.stdout_is_taken() || on_terminal || identity(1) == identity(2)
    }

    fn screen(&self, text: impl Fn(bool) -> String) -> Result<(), Error> {
        let color = |detected: bool| {
            matches!(self.style, Style::Full | Style::Color) || self.style == Style::Auto && detected
        };
        match self.style {
            Style::None => Ok(()),
            _ if self.stdout_is_taken() => {
                let _ = io::stderr().write_all(text(color(console::colors_enabled_stderr())).as_bytes());
                Ok(())
            }
            _ => to_stdout(|out| out.write_all(text(color(console::colors_enabled())).as_bytes())),
        }
    }
}

/// Whether a run ended before it had anything that should replace earlier results: nothing was
/// measured, or a command never worked and so stopped the others.
fn is_aborted(report: &Report) -> bool {
    let [campaign] = &report.campaigns[..] else { return false };
    let never_worked = report.rows.iter().any(|row| row.processes == 0 && row.failure.is_some());
    match report.rows.iter().any(|row| row.processes > 0) {
        true => {
            never_worked
                && campaign.config.imported_from.is_none()
                && !campaign.config.plan.running.keep_going
        }
        false => never_worked || campaign.interruption.is_some() || report.exit_status() == 1,
    }
}

/// Why the exit status is not 0, and which rows were set aside.
fn complaints(report: &Report) -> impl Iterator<Item = String> {
    let failures = report.rows.iter().filter_map(|row| {
        let failure = row.failure.as_ref()?;
        let label = if row.status == crate::analysis::Status::SetAside { "set aside" } else { "error" };
        Some(format!("{label}: {} {}\n{}", row.condition.name, failure.reason, failure.stderr))
    });
    let hooks = report
        .campaigns
        .iter()
        .flat_map(|campaign| &campaign.hook_failures)
        .map(|sentence| format!("error: {sentence}"));
    let findings =
        report.gate.iter().flat_map(|gate| &gate.findings).map(|finding| format!("gate: {}", finding.reason));
    failures.chain(hooks).chain(findings)
}
