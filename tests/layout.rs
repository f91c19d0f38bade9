//! Holds the table of which module may import which. `docs/architecture.md` shows it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use walkdir::WalkDir;

const IMPORTS: [(&str, &[&str]); 14] = [
    ("record", &[]),
    ("stats", &[]),
    ("sys", &[]),
    ("protocol", &["record"]),
    ("plan", &["record"]),
    ("programs", &["record", "sys"]),
    ("host", &["record", "sys"]),
    ("launch", &["record", "sys", "protocol"]),
    ("evidence", &["record", "sys"]),
    ("campaign", &["record", "sys", "protocol", "programs", "host", "launch"]),
    ("import", &["record"]),
    ("analysis", &["record", "stats"]),
    ("schedule", &["record", "stats", "analysis"]),
    ("render", &["record", "analysis"]),
];

const PURE: [&str; 6] = ["record", "stats", "protocol", "plan", "analysis", "schedule"];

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

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The names that follow `prefix`: the next one, or all of those in braces.
fn names_after<'a>(code: &'a str, prefix: &str) -> Vec<&'a str> {
    let names = |after: &'a str| match after.starts_with('{') {
        true => words(after.split(';').next().unwrap()).collect(),
        false => words(after).take(1).collect::<Vec<_>>(),
    };
    code.split(prefix).skip(1).flat_map(names).collect()
}

/// For each file or folder directly in `folder`, the siblings that it imports, by their own names or
/// through what `mod.rs` takes from them.
fn sibling_imports(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let files = sources(folder);
    let within = |name: &str| name.rsplit_once(&format!("/src/{folder}/")).unwrap().1.to_owned();
    let sibling = |name: &str| words(&within(name)).next().unwrap().to_owned();
    let parent = &files.iter().find(|(name, _)| within(name) == "mod.rs").unwrap().1;
    let mut owners = BTreeMap::new();
    for (name, code) in files.iter().filter(|(name, _)| sibling(name) != "mod") {
        let mut exported = names_after(parent, &format!("use {}::", sibling(name)));
        if parent.contains(&format!("use {}::*", sibling(name))) {
            let kinds = ["struct", "enum", "fn", "const", "type"];
            exported = kinds.iter().flat_map(|kind| names_after(code, &format!("\npub {kind} "))).collect();
        }
        owners.extend(
            exported.into_iter().map(String::from).chain([sibling(name)]).map(|it| (it, sibling(name))),
        );
    }
    let mut imports: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (name, code) in files.iter().filter(|(name, _)| sibling(name) != "mod") {
        let depth = within(name).trim_end_matches("/mod.rs").split('/').count();
        let prefixes = ["super::".repeat(depth), format!("crate::{}::", folder.replace('/', "::"))];
        let used =
            prefixes.iter().flat_map(|prefix| names_after(code, prefix)).filter_map(|it| owners.get(it));
        imports.entry(sibling(name)).or_default().extend(used.filter(|it| **it != sibling(name)).cloned());
    }
    imports
}

/// What is left after taking away, again and again, whatever imports nothing that is left, or is
/// imported by nothing that is left.
fn in_circles(mut imports: BTreeMap<String, BTreeSet<String>>) -> BTreeMap<String, BTreeSet<String>> {
    loop {
        let before = imports.clone();
        imports.values_mut().for_each(|used| used.retain(|it| before.contains_key(it)));
        imports.retain(|name, used| !used.is_empty() && before.values().any(|others| others.contains(name)));
        if imports == before {
            return imports;
        }
    }
}

#[test]
fn no_sibling_files_import_each_other_in_a_circle() {
    let mut campaign = sibling_imports("campaign");
    assert!(
        campaign["executor"].contains("runner") && sibling_imports("record")["plan"].contains("condition")
    );
    campaign.get_mut("pool").unwrap().insert("executor".into());
    assert!(in_circles(campaign).contains_key("runner"));

    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let modules = WalkDir::new(&root).into_iter().flatten().filter(|entry| entry.file_name() == "mod.rs");
    let folders =
        modules.map(|it| it.path().parent().unwrap().strip_prefix(&root).unwrap().display().to_string());
    let circles: Vec<_> = folders
        .filter(|folder| !folder.contains("tests"))
        .map(|folder| (in_circles(sibling_imports(&folder)), folder))
        .filter(|(circles, _)| !circles.is_empty())
        .collect();
    assert!(circles.is_empty(), "{circles:?}");
}
