//! Holds the table of which module may import which. `docs/architecture.md` shows it.

use std::collections::BTreeSet;
use std::path::Path;
use walkdir::WalkDir;

const IMPORTS: [(&str, &[&str]); 13] = [
    ("record", &[]),
    ("stats", &[]),
    ("sys", &[]),
    ("protocol", &["record"]),
    ("plan", &["record"]),
    ("programs", &["record", "sys"]),
    ("host", &["record", "sys"]),
    ("launch", &["record", "sys", "protocol"]),
    ("evidence", &["record", "sys"]),
    ("campaign", &["record", "sys", "protocol", "host", "launch", "evidence"]),
    ("import", &["record"]),
    ("analysis", &["record", "stats"]),
    ("render", &["record", "analysis"]),
];

const PURE: [&str; 5] = ["record", "stats", "protocol", "plan", "analysis"];

/// Each file of a module, less its tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let files = WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module));
    let names = files.into_iter().map(|entry| entry.unwrap().path().display().to_string());
    let is_test =
        |name: &str| name.rsplit_once("/src/").unwrap().1.contains("tests") || name.ends_with("fixture.rs");
    let read = |name: String| {
        let text = std::fs::read_to_string(&name).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let lines: Vec<_> = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        (name, lines.join("\n"))
    };
    names.filter(|name| name.ends_with(".rs") && !is_test(name)).map(read).collect()
}

/// The modules that follow `crate::`, alone or in braces.
fn imported(code: &str) -> BTreeSet<&str> {
    let mut found = BTreeSet::new();
    for after in code.split("crate::").skip(1) {
        let braced = after.starts_with('{');
        let path = if braced { after.split(';').next().unwrap() } else { after };
        let words =
            path.split(|c: char| !c.is_alphanumeric() && c != '_').take(if braced { usize::MAX } else { 1 });
        found.extend(words.filter(|word| *word == "cli" || IMPORTS.iter().any(|(module, _)| module == word)));
    }
    found
}

#[test]
fn each_module_imports_only_what_the_table_allows() {
    assert_eq!(
        imported("use crate::{host, sys::tree}; crate::cli::main(plan)"),
        ["cli", "host", "sys"].into()
    );
    for (module, allowed) in IMPORTS {
        let files = sources(module);
        assert!(!files.is_empty());
        for (name, code) in &files {
            let stray: Vec<_> =
                imported(code).into_iter().filter(|it| *it != module && !allowed.contains(it)).collect();
            assert!(stray.is_empty(), "{name} imports {stray:?}");
        }
    }
}

#[test]
fn the_table_lists_every_module() {
    let folders = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap().flatten();
    let found: BTreeSet<_> =
        folders.filter(|it| it.path().is_dir()).map(|it| it.file_name().into_string().unwrap()).collect();
    assert_eq!(found, IMPORTS.iter().map(|(module, _)| *module).chain(["cli"]).map(String::from).collect());
}

#[test]
fn pure_modules_do_no_io() {
    for (name, code) in PURE.into_iter().flat_map(sources) {
        for effect in ["std::fs", "std::process", "std::env", "println!", "Instant", "std::time::SystemTime"]
        {
            assert!(!code.contains(effect), "{name} uses {effect}");
        }
    }
}
