//! The manual's examples. A fence that names a file writes it, and any other `sh` fence is run.
//! Those of one page share a folder.

use crate::desk::{Desk, project};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let files = std::fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// Each fence's heading and text.
fn fences(page: &Path) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(page).unwrap();
    let events: Vec<_> = pulldown_cmark::TextMergeStream::new(Parser::new(&text)).collect();
    let fence = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(heading))), Event::Text(text)] => {
            Some((heading.to_string(), text.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(fence).collect()
}

/// How many scripts it ran.
fn follow(page: &Path) -> usize {
    let (desk, mut scripts) = (Desk::new(), 0);
    for (heading, text) in fences(page) {
        if let Some((_, file)) = heading.split_once(' ') {
            desk.write(file, text);
        } else if heading == "sh" {
            let mut bash = desk.program("bash");
            bash.args(["-ec", &text]).env("BENCHDRIVE_SRC", project("")).env_remove("CARGO_TARGET_DIR");
            let output = bash.output().unwrap();
            assert!(
                output.status.success(),
                "{}:\n{text}\n{}",
                page.display(),
                String::from_utf8_lossy(&output.stderr)
            );
            scripts += 1;
        }
    }
    scripts
}

#[test]
fn every_example_runs() {
    let followed =
        pages().into_iter().map(|page| std::thread::spawn(move || follow(&page))).collect::<Vec<_>>();
    assert!(followed.into_iter().map(|thread| thread.join().unwrap()).sum::<usize>() > 10);
}

#[test]
fn a_first_kernel_takes_under_ten_lines() {
    let fences = fences(&project("docs/kernels.md"));
    for language in ["rust ", "c ", "cpp ", "python "] {
        let (_, first) = fences.iter().find(|(heading, _)| heading.starts_with(language)).unwrap();
        assert!(first.lines().count() < 10, "{first}");
    }
}

#[test]
fn every_link_leads_to_a_file() {
    for page in pages().into_iter().chain([project("README.md")]) {
        for event in Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            let Event::Start(Tag::Link { dest_url, .. }) = event else { continue };
            let file = dest_url.split('#').next().unwrap();
            assert!(
                file.contains("://") || page.parent().unwrap().join(file).exists(),
                "{}: {file}",
                page.display()
            );
        }
    }
}
