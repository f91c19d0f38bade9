//! Makes the pages in `man/` from the parser and the docs, and fails where one is stale.
//! `UPDATE=1 cargo test --test manual` rewrites them.

use clap::{Arg, Args, Command};
use itertools::Itertools;
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use std::fmt::Write;
use std::path::{Path, PathBuf};

/// The day on which the pages last changed in substance.
const DATE: &str = "2027-01-02";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Text that roff takes as text, even at the start of a line.
fn escape(text: &str) -> String {
    let character = |character: char| match character {
        '\\' => "\\e".into(),
        '-' => "\\-".into(),
        '\'' => "\\(aq".into(),
        '.' => "\\&.".into(),
        '\0'..='~' => character.to_string(),
        _ => format!("\\[u{:04X}]", u32::from(character)),
    };
    text.chars().map(character).collect()
}

/// Short lines, which is all that roff's checkers ask of a paragraph.
fn fill(text: &str) -> String {
    let options =
        textwrap::Options::new(72).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    format!("{}\n", textwrap::fill(text.trim(), options))
}

fn verbatim(text: &str) -> String {
    format!(".nf\n{}\n.fi\n", escape(text.trim_end()))
}

fn page(name: &str, section: u8, summary: &str, body: &str) -> String {
    let others = ["benchdrive (1)", "benchdrive-suite (5)", "benchdrive-protocol (7)"];
    let mut others =
        others.iter().filter(|other| !other.starts_with(&format!("{name} "))).map(|it| format!(".BR {it}"));
    let (title, version) = (name.to_uppercase(), env!("CARGO_PKG_VERSION"));
    let head =
        format!(".TH {title} {section} {DATE} \"benchdrive {version}\"\n.SH NAME\n{name} \\- {summary}\n");
    format!("{head}{body}.SH SEE ALSO\n{}\n", others.join(",\n"))
}

fn entry(term: &str, arg: &Arg) -> String {
    let mut help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let values = arg.get_possible_values();
    if arg.get_action().takes_values() && !values.is_empty() && !arg.is_hide_possible_values_set() {
        let value = |it: &clap::builder::PossibleValue| {
            it.get_help().map_or(it.get_name().into(), |help| format!("{} ({help})", it.get_name()))
        };
        help = format!("{}. Values: {}", help.trim_end_matches('.'), values.iter().map(value).join(", "));
    }
    format!(".TP\n\\fB{}\\fR\n{}", escape(term), fill(&escape(&help)))
}

fn option(arg: &Arg) -> String {
    let shorts = arg.get_short_and_visible_aliases().into_iter().flatten().map(|short| format!("-{short}"));
    let longs = arg.get_long_and_visible_aliases().into_iter().flatten().map(|long| format!("--{long}"));
    let values = arg
        .get_value_names()
        .filter(|_| arg.get_action().takes_values())
        .unwrap_or_default()
        .iter()
        .join(" ");
    let between = if arg.is_require_equals_set() { "=" } else { " " };
    entry([shorts.chain(longs).join(", "), values].join(between).trim(), arg)
}

fn command_page() -> String {
    let mut command = benchdrive::cli::command();
    command.build();
    let usage = |command: &Command| {
        command.clone().render_usage().to_string().lines().map(|line| line[7..].to_owned()).join("\n")
    };
    let mut body = format!(".SH SYNOPSIS\n{}", verbatim(&usage(&command)));
    body += &format!(".SH DESCRIPTION\n{}", fill(&escape(&command.get_long_about().unwrap().to_string())));
    body += ".SH OPTIONS\n";
    let by_heading = command.get_arguments().into_group_map_by(|arg| arg.get_help_heading());
    for heading in [None].into_iter().chain(command.get_arguments().map(Arg::get_help_heading)).unique() {
        body.extend(heading.map(|heading| format!(".SS {heading}\n")));
        body.extend(by_heading[&heading].iter().map(|arg| option(arg)));
    }
    body += ".SH SUBCOMMANDS\n";
    for sub in command.get_subcommands() {
        let is_shared = |arg: &&Arg| {
            command
                .get_arguments()
                .any(|own| own.get_id() == arg.get_id() && own.get_help() == arg.get_help())
        };
        let headings =
            sub.get_arguments().filter(is_shared).filter_map(Arg::get_help_heading).unique().join(", ");
        let also =
            if headings.is_empty() { headings } else { format!(" It takes options from: {headings}.") };
        write!(
            body,
            ".SS {}\n{}",
            escape(&usage(sub)),
            fill(&escape(&format!("{}.{also}", sub.get_about().unwrap())))
        )
        .unwrap();
        body.extend(sub.get_arguments().filter(|arg| !is_shared(arg) && arg.get_id() != "help").map(option));
    }
    for text in [command.get_after_long_help(), command.get_before_help()] {
        let text = text.unwrap().to_string();
        let (title, lines) = text.split_once(":\n").unwrap();
        write!(body, ".SH {}\n{}", title.to_uppercase(), verbatim(&textwrap::dedent(lines))).unwrap();
    }
    page("benchdrive", 1, "benchmark whole programs, with intervals that can be trusted", &body)
}

/// A page of the docs. A table's row becomes an entry under its first cell.
fn from_markdown(name: &str) -> String {
    let text = std::fs::read_to_string(project(name)).unwrap();
    let (mut roff, mut run, mut cells, mut heads) = (String::new(), String::new(), Vec::new(), Vec::new());
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) => run += &escape(&text),
            Event::Code(code) => write!(run, "\\fB{}\\fR", escape(&code)).unwrap(),
            Event::SoftBreak => run.push(' '),
            Event::Start(Tag::Item) => roff += ".IP \\(bu 2\n",
            Event::End(TagEnd::TableCell) => cells.push(std::mem::take(&mut run)),
            Event::End(TagEnd::TableHead) => heads = std::mem::take(&mut cells),
            Event::End(TagEnd::TableRow) => {
                let label = |(head, cell): (&String, &String)| {
                    if heads.len() > 2 { format!("{head}: {cell}") } else { cell.clone() }
                };
                let mut rest = heads
                    .iter()
                    .zip(&cells)
                    .skip(1)
                    .filter(|(_, cell)| !cell.is_empty())
                    .map(|pair| fill(&label(pair)));
                write!(roff, ".TP\n{}\n{}", cells[0], rest.join(".br\n")).unwrap();
                cells.clear();
            }
            Event::End(end @ (TagEnd::Heading(_) | TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock)) => {
                let text = std::mem::take(&mut run);
                let opens_section =
                    roff.lines().last().is_some_and(|line| line.starts_with(".S") || line.starts_with(".IP"));
                let gap = if opens_section { "" } else { ".PP\n" };
                roff += &match end {
                    TagEnd::Heading(HeadingLevel::H1) => ".SH DESCRIPTION\n".into(),
                    TagEnd::Heading(_) => format!(".SS {text}\n"),
                    TagEnd::CodeBlock => format!("{gap}.RS 4\n.nf\n{text}.fi\n.RE\n"),
                    TagEnd::Item if text.is_empty() => text,
                    TagEnd::Item => fill(&text),
                    _ => format!("{gap}{}", fill(&text)),
                };
            }
            _ => {}
        }
    }
    roff
}

fn suite_page() -> String {
    let mut settings =
        benchdrive::plan::Settings::augment_args(Command::new("suite")).disable_help_flag(true);
    settings.build();
    let keys = settings
        .get_arguments()
        .filter_map(|arg| Some(entry(&arg.get_long()?.replace('-', "_"), arg)))
        .join("");
    page(
        "benchdrive-suite",
        5,
        "a benchmark campaign in a TOML file",
        &format!("{}.SH SETTINGS\n{keys}", from_markdown("docs/suites.md")),
    )
}

#[test]
fn the_man_pages_are_up_to_date() {
    let protocol = page(
        "benchdrive-protocol",
        7,
        "how a program sends its own timings",
        &from_markdown("docs/protocol.md"),
    );
    for (name, text) in [
        ("benchdrive.1", command_page()),
        ("benchdrive-suite.5", suite_page()),
        ("benchdrive-protocol.7", protocol),
    ] {
        let path = project("man").join(name);
        if std::env::var_os("UPDATE").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).unwrap() == text,
            "man/{name} is stale: UPDATE=1 cargo test --test manual"
        );
    }
}
