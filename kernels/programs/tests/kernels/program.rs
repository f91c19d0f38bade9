//! Source text to a kernel that can be run, and orders to its answers.

use serde_json::Value;
use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug)]
pub enum Language {
    Rust,
    C,
    Cpp,
    Python,
}

pub fn path(in_kernels: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(in_kernels)
}

pub fn read(in_kernels: &str) -> String {
    fs::read_to_string(path(in_kernels)).unwrap()
}

/// Fails if `from` is absent, so that a test cannot outlive the text that it breaks.
pub fn mutate(source: &str, from: &str, to: &str) -> String {
    assert!(source.contains(from), "no {from:?} to replace");
    source.replace(from, to)
}

pub struct Program {
    command: String,
    folder: TempDir,
}

impl Program {
    /// A shell command line.
    pub fn new(command: &str) -> Self {
        Self { command: command.into(), folder: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap() }
    }

    pub fn build(language: Language, source: &str) -> Self {
        Self::build_with(language, source, str::to_owned)
    }

    /// Optimised, with warnings as errors, against a copy of the library whose files pass through `edit`.
    pub fn build_with(language: Language, source: &str, edit: impl Fn(&str) -> String) -> Self {
        const STRICT: &str = "-O2 -Wall -Wextra -pedantic -Werror kernel.c -o kernel";
        const RUST: &str = "rustc --edition 2024 -O -D warnings";
        let (library, file, compile, run) = match language {
            Language::Rust => (
                "rust/src",
                "kernel.rs",
                format!(
                    "{RUST} --crate-type lib --crate-name benchdrive_kernel lib.rs && \
                     {RUST} --extern benchdrive_kernel=libbenchdrive_kernel.rlib kernel.rs"
                ),
                "./kernel",
            ),
            Language::C => ("c", "kernel.c", format!("cc -std=c99 {STRICT}"), "./kernel"),
            Language::Cpp => ("c", "kernel.c", format!("c++ -x c++ -std=c++11 {STRICT}"), "./kernel"),
            Language::Python => ("python", "kernel.py", "true".into(), "python3 kernel.py"),
        };
        let program = Self::new(run);
        for entry in fs::read_dir(path(library)).unwrap().map(Result::unwrap) {
            if let Ok(text) = fs::read_to_string(entry.path()) {
                fs::write(program.folder.path().join(entry.file_name()), edit(&text)).unwrap();
            }
        }
        fs::write(program.folder.path().join(file), source).unwrap();
        let output = program.shell(&compile).output().unwrap();
        assert!(output.status.success(), "{language:?}: {}", String::from_utf8_lossy(&output.stderr));
        program
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        command.args(["-c", script]).current_dir(self.folder.path());
        command
    }

    /// With no driver.
    pub fn alone(&self, arguments: &str) -> Output {
        self.shell(&format!("exec {} {arguments}", self.command)).output().unwrap()
    }

    /// The answers arrive as `stdout`; both of the kernel's own outputs as `stderr`.
    pub fn order(&self, arguments: &str, orders: &str) -> Output {
        let mut command = self.shell(&format!("exec {} {arguments} 8>&1 9<&0 >&2 </dev/null", self.command));
        command.envs([("BENCHDRIVE_FD", "8"), ("BENCHDRIVE_ORDERS_FD", "9")]);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        // A kernel that refuses to start may have gone already. Its status tells.
        let _ = child.stdin.take().unwrap().write_all(orders.as_bytes());
        child.wait_with_output().unwrap()
    }

    /// The greeting and every answer of a kernel that must succeed.
    pub fn answers(&self, arguments: &str, orders: &str) -> Vec<Value> {
        let output = self.order(arguments, orders);
        assert!(output.status.success(), "{}: {}", self.command, String::from_utf8_lossy(&output.stderr));
        let text = String::from_utf8(output.stdout).unwrap();
        text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    pub fn describe(&self, arguments: &str, case: &str) -> Value {
        self.answers(arguments, &format!("case {case}\nend\n")).swap_remove(1)
    }
}

#[track_caller]
pub fn assert_refused(output: &Output, cause: &str) {
    let error = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(2) && error.contains(cause), "{cause:?} is not in {output:?}");
}
