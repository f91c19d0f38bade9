//! A folder to work in, and what a run of `benchdrive` there came to.

use serde_json::Value;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const BENCHDRIVE: &str = env!("CARGO_BIN_EXE_benchdrive");

/// A file of the project.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Waits for something that must happen, for far longer than it takes on a loaded machine.
pub fn wait_until(what: &str, mut happened: impl FnMut() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        let desk = Self(TempDir::new().unwrap());
        fs::create_dir(desk.path("tmp")).unwrap();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    /// An executable `sh` script. A child writes it: a file that this process held open while
    /// another test forked could not be executed.
    pub fn script(&self, name: &str, body: &str) -> &Self {
        let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\"";
        assert!(self.program("sh").args(["-c", write, name, body]).status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// Any program, started in this folder with `benchdrive` on its PATH.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let folder = Path::new(BENCHDRIVE).parent().unwrap().display();
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null()).env("TMPDIR", self.path("tmp"));
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        for variable in ["SUDO_UID", "SUDO_GID", "SUDO_USER", "GIT_DIR", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        command
    }

    /// `benchdrive` with these arguments, split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(BENCHDRIVE);
        command.args(shell_words::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn shell(&self, script: &str) -> Ran {
        self.program("bash").args(["-euo", "pipefail", "-c", script]).output().unwrap().into()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}\n{}", self.out, self.err);
        self
    }

    /// On either stream, wherever its lines were wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.mentions(words), "no {words:?} in:\n{}\n{}", self.out, self.err);
        self
    }

    pub fn mentions(&self, words: &str) -> bool {
        let unwrapped: Vec<_> = self.out.split_whitespace().chain(self.err.split_whitespace()).collect();
        unwrapped.join(" ").contains(words)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.out, self.err))
    }
}
