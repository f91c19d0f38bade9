//! Makes the pages in `man/` from the parser and the docs, and fails where one is stale.
//! `UPDATE=1 cargo test --test manual` rewrites them.

use clap::{Arg, Args, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Inline, Roff, bold, line_break, roman};
use itertools::{Itertools, chain};
use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use std::io::{self, Write};
use std::mem::take;
use std::path::{Path, PathBuf};

/// The day on which the pages last changed in substance.
const DATE: &str = "2027-01-02";

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn section(man: &Man, render: fn(&Man, &mut dyn Write) -> io::Result<()>) -> String {
    let mut bytes = Vec::new();
    render(man, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn page(name: &'static str, number: &str, summary: &'static str, body: &str) -> String {
    let man = Man::new(Command::new(name).about(summary))
        .title(name.to_uppercase())
        .section(number)
        .date(DATE)
        .source(concat!("benchdrive ", env!("CARGO_PKG_VERSION")));
    let others = ["benchdrive(1)", "benchdrive-suite(5)", "benchdrive-protocol(7)"];
    let others = others.iter().filter(|other| !other.starts_with(&format!("{name}("))).join(", ");
    let end = Roff::new().control("SH", ["SEE ALSO"]).text([roman(others)]).render();
    let parts = [&section(&man, Man::render_title), &section(&man, Man::render_name_section), body, &end];
    // Each part opens with the same definitions, which the page needs only once.
    let definitions = Roff::new().render();
    format!("{definitions}{}", parts.concat().replace(&definitions, ""))
}

fn verbatim(text: &str) -> String {
    Roff::new().control("nf", []).text([roman(text.trim_end())]).control("fi", []).render()
}

/// The options of `command`, with their other spellings, which clap_mangen leaves out.
fn options(command: Command) -> String {
    let with_aliases = |arg: Arg| {
        let shorts = arg.get_visible_short_aliases().into_iter().flatten().map(|it| format!("-{it}"));
        let longs = arg.get_visible_aliases().into_iter().flatten().map(|it| format!("--{it}"));
        let (aliases, help) = (chain![shorts, longs].join(", "), help(&arg));
        if aliases.is_empty() { arg } else { arg.long_help(format!("{help} (also {aliases})")) }
    };
    let roff = section(&Man::new(command.mut_args(with_aliases)), Man::render_options_section);
    // The gap before a list of values is written in a way that mandoc warns of.
    roff.replace("\n.br\n\n.br\n", "\n.sp\n")
}

fn help(arg: &Arg) -> String {
    arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default()
}

fn command_page() -> String {
    let mut command = benchdrive::cli::command();
    command.build();
    let usage = |command: &Command| {
        command.clone().render_usage().to_string().lines().map(|line| line[7..].to_owned()).join("\n")
    };
    let heading = |level, text: &str| Roff::new().control(level, [text]).render();
    let mut body = heading("SH", "SYNOPSIS") + &verbatim(&usage(&command));
    body += &section(&Man::new(command.clone()), Man::render_description_section);
    body += &(options(benchdrive::cli::command()) + &heading("SH", "SUBCOMMANDS"));
    let is_shared = |arg: &&Arg| {
        command.get_arguments().any(|own| own.get_id() == arg.get_id() && own.get_help() == arg.get_help())
    };
    for sub in command.get_subcommands() {
        let (shared, own): (Vec<_>, Vec<_>) = sub.get_arguments().partition(is_shared);
        let headings = shared.into_iter().filter_map(Arg::get_help_heading).unique().join(", ");
        let also =
            if headings.is_empty() { headings } else { format!(" It takes options from: {headings}.") };
        body += &heading("SS", &usage(sub).replace('\n', " | "));
        body += &Roff::new().text([roman(format!("{}.{also}", sub.get_about().unwrap()))]).render();
        let own = own.into_iter().map(Arg::get_id).filter(|id| *id != "help").collect_vec();
        let only_own =
            |arg: Arg| if own.contains(&arg.get_id()) { arg.help_heading(None) } else { arg.hide(true) };
        body += &options(sub.clone().mut_args(only_own)).replace(".SH OPTIONS\n", "");
    }
    for text in [command.get_after_long_help(), command.get_before_help()] {
        let text = text.unwrap().to_string();
        let (title, lines) = text.split_once(":\n").unwrap();
        body += &(heading("SH", &title.to_uppercase()) + &verbatim(&textwrap::dedent(lines)));
    }
    page("benchdrive", "1", "benchmark whole programs, with intervals that can be trusted", &body)
}

/// A page of the docs. A table's row becomes an entry under its first cell.
fn from_markdown(name: &str) -> String {
    let text = std::fs::read_to_string(project(name)).unwrap();
    let (mut roff, mut run, mut cells, mut heads) = (Roff::new(), Vec::new(), Vec::new(), Vec::new());
    // The first paragraph after a heading or a bullet needs no break before it.
    let mut opening = false;
    for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
        match event {
            Event::Text(text) => run.push(roman(&*text)),
            Event::Code(code) => run.push(bold(&*code)),
            Event::SoftBreak => run.push(roman(" ")),
            Event::Start(Tag::Item) => {
                roff.control("IP", ["\\(bu", "2"]);
                opening = true;
            }
            Event::End(TagEnd::TableCell) => cells.push(take(&mut run)),
            Event::End(TagEnd::TableHead) => heads = take(&mut cells),
            Event::End(TagEnd::TableRow) => {
                let term = cells.remove(0);
                let filled = heads[1..].iter().zip(cells.drain(..)).filter(|(_, cell)| !cell.is_empty());
                let lines = filled.map(|(head, cell)| match heads.len() {
                    2 => cell,
                    _ => chain![head.clone(), [roman(": ")], cell].collect(),
                });
                let lines: Vec<Inline> = Itertools::intersperse(lines, vec![line_break()]).concat();
                roff.control("TP", []).text(term).text(lines);
                opening = false;
            }
            Event::End(TagEnd::Heading(level)) => {
                match (level, take(&mut run)) {
                    (HeadingLevel::H1, _) => roff.control("SH", ["DESCRIPTION"]),
                    (_, words) => roff.control("SS", []).text(words),
                };
                opening = true;
            }
            Event::End(end @ (TagEnd::Paragraph | TagEnd::Item | TagEnd::CodeBlock)) if !run.is_empty() => {
                if !take(&mut opening) {
                    roff.control("PP", []);
                }
                match end {
                    TagEnd::CodeBlock => roff
                        .control("RS", ["4"])
                        .control("nf", [])
                        .text(take(&mut run))
                        .control("fi", [])
                        .control("RE", []),
                    _ => roff.text(take(&mut run)),
                };
            }
            _ => {}
        }
    }
    roff.render().replace("\n\n.fi", "\n.fi")
}

fn suite_page() -> String {
    let mut keys = Roff::new();
    keys.control("SH", ["SETTINGS"]);
    for arg in benchdrive::plan::Settings::augment_args(Command::new("suite")).get_arguments() {
        let Some(key) = arg.get_long() else { continue };
        let takes_words = arg.get_action().takes_values() && !arg.is_hide_possible_values_set();
        let values =
            arg.get_possible_values().iter().filter(|_| takes_words).map(|it| it.get_name()).join(", ");
        let values = if values.is_empty() { values } else { format!(" (one of: {values})") };
        keys.control("TP", []).text([bold(key.replace('-', "_"))]).text([roman(help(arg) + &values)]);
    }
    let body = from_markdown("docs/suites.md") + &keys.render();
    page("benchdrive-suite", "5", "a benchmark campaign in a TOML file", &body)
}

#[test]
fn the_man_pages_are_up_to_date() {
    let protocol = from_markdown("docs/protocol.md");
    let protocol = page("benchdrive-protocol", "7", "how a program sends its own timings", &protocol);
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
