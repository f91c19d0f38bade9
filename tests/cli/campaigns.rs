//! What the tests of suites, evidence, resumes and shards share.

use crate::desk::{BENCHDRIVE, Desk, Ran};
use itertools::Itertools;
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

/// `./kernel MILLISECONDS [DIGEST]` says that it took so long, plus a microsecond for each launch
/// before it. It logs each launch, and fails in the one that a file `fail-N` names.
const KERNEL: &str = r#"n=$HYPERFINE_ITERATION
echo "$1 $n" >>log
if [ -e "fail-$n" ]; then exit 9; fi
case $n in *[!0-9]*) n=0;; esac
echo "{\"samples_seconds\":[$(($1 * 1000 + n))e-6],\"verified\":true,\"digest\":\"${2:-same}\"}" >&$BENCHDRIVE_FD"#;

pub const PAIR: &str = "'./kernel 100' './kernel 200'";

pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.script("kernel", KERNEL);
    fs::create_dir(desk.path("bin")).unwrap();
    symlink("/bin/sh", desk.path("bin/sh")).unwrap();
    symlink(BENCHDRIVE, desk.path("bin/benchdrive")).unwrap();
    desk
}

impl Desk {
    /// With no compiler on the PATH, since asking each for its version takes longer than a test.
    pub fn bare_command(&self, arguments: &str) -> Command {
        let mut command = self.command(arguments);
        command.env("PATH", self.path("bin"));
        command
    }

    pub fn bare(&self, arguments: &str) -> Ran {
        self.bare_command(arguments).output().unwrap().into()
    }

    pub fn edit(&self, name: &str, old: &str, new: &str) -> &Self {
        let text = self.read(name);
        assert!(text.contains(old), "no {old:?} in {name}:\n{text}");
        self.write(name, text.replacen(old, new, 1))
    }

    /// Each file of a folder, by name.
    pub fn files(&self, folder: &str) -> BTreeMap<String, String> {
        let names =
            fs::read_dir(self.path(folder)).unwrap().map(|it| it.unwrap().file_name().display().to_string());
        names.map(|name| (name.clone(), self.read(&format!("{folder}/{name}")))).collect()
    }

    pub fn copy(&self, folder: impl AsRef<std::ffi::OsStr>, to: &str) {
        assert!(self.program("cp").arg("-r").arg(folder).arg(to).status().unwrap().success());
    }

    /// The measured launches on a folder's whole lines.
    pub fn measured(&self, folder: &str) -> Vec<Value> {
        let raw = fs::read_to_string(self.path(folder).join("raw.jsonl")).unwrap_or_default();
        let lines = raw.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let records = lines.map(|line| serde_json::from_str::<Value>(line).unwrap());
        records.filter(|record| record["phase"] == "measured").collect()
    }

    /// That each of two conditions has each of its launches once, and that the folder is intact.
    #[track_caller]
    pub fn assert_whole(&self, folder: &str, launches: u64) {
        let records = self.measured(folder);
        let found = records.iter().map(|it| [&it["condition"], &it["index"]].map(|it| it.as_u64().unwrap()));
        let expected = (0..2).cartesian_product(0..launches).map(<[u64; 2]>::from);
        assert_eq!(found.sorted().collect_vec(), expected.collect_vec());
        assert!(records.iter().map(|record| record["id"].as_str().unwrap()).all_unique());
        self.bare(&format!("verify {folder}")).exits(0);
    }
}

/// The member that `pointer` names, of each item of a list.
pub fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[track_caller]
pub fn assert_near(found: &Value, expected: f64) {
    assert!(
        found.as_f64().is_some_and(|found| (found / expected - 1.0).abs() < 1e-3),
        "{found}, not {expected}"
    );
}
