//! Facts about the system, the tools, the executables, the sources and the listed variables.

use super::privacy::Privacy;
use super::{known, meanwhile};
use crate::host::Error;
use crate::host::machine::{Machine, field};
use crate::record::{Facts, Git};
use crate::sys::{file_sha256, identity};
use itertools::Itertools;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use walkdir::WalkDir;

const TOOLS: &[&str] =
    &["cc", "c++", "clang", "ld", "rustc", "cargo", "go", "make", "cmake", "ninja", "python3"];

/// The variables that change how programs are built, loaded or threaded. No other is read.
#[rustfmt::skip]
const VARIABLES: &[&str] = &[
    "CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "FFLAGS", "LDFLAGS", "CMAKE_BUILD_TYPE", "RUSTFLAGS",
    "CARGO_ENCODED_RUSTFLAGS", "GOFLAGS", "GOAMD64", "LD_LIBRARY_PATH", "LD_PRELOAD", "GLIBC_TUNABLES",
    "MALLOC_ARENA_MAX", "MALLOC_CONF", "OMP_NUM_THREADS", "OMP_PROC_BIND", "OMP_PLACES", "OMP_SCHEDULE",
    "OMP_DYNAMIC", "OMP_WAIT_POLICY", "GOMP_CPU_AFFINITY", "KMP_AFFINITY", "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS", "NUMEXPR_NUM_THREADS", "RAYON_NUM_THREADS", "GOMAXPROCS",
    "GOGC", "JULIA_NUM_THREADS", "PYTHONHASHSEED", "PYTHONOPTIMIZE",
];

/// A probe that hangs must not hang the run.
const PROBE_LIMIT: Duration = Duration::from_secs(20);

pub fn system(machine: &Machine) -> Facts {
    let release = machine.text("/proc/sys/kernel/osrelease");
    let distribution =
        field(&machine.text("/etc/os-release"), "PRETTY_NAME").map(|name| name.trim_matches('"').to_owned());
    let markers =
        [("/.dockerenv", "docker"), ("/run/.containerenv", "podman"), ("/.singularity.d", "apptainer")];
    let container = markers.iter().find(|(path, _)| machine.has(path)).map(|(_, name)| (*name).to_owned());
    known([
        ("wsl", if release.to_lowercase().contains("microsoft") { "yes" } else { "" }.to_owned()),
        ("kernel", release),
        ("distribution", distribution.unwrap_or_default()),
        ("container", container.unwrap_or_else(|| machine.text("/run/systemd/container"))),
    ])
}

pub fn variables() -> Facts {
    let fact =
        |name| Some((format!("variable {name}"), std::env::var_os(name)?.to_string_lossy().into_owned()));
    VARIABLES.iter().filter_map(fact).collect()
}

/// A tool that is itself measured is not asked: its hash stands for its version.
pub fn tools(directory: &Path, executables: &[PathBuf]) -> Facts {
    let measured = executables.iter().filter_map(|path| path.canonicalize().ok()).collect_vec();
    let version = |&tool: &&str| {
        let path = which::which(tool)
            .ok()
            .filter(|path| path.canonicalize().is_ok_and(|real| !measured.contains(&real)))?;
        let answer = output(directory, &path, [if tool == "go" { "version" } else { "--version" }])?;
        Some((format!("tool {tool}"), answer.lines().next()?.to_owned()))
    };
    std::thread::scope(|threads| {
        let probes = TOOLS.iter().map(|tool| meanwhile(threads, move || version(tool))).collect_vec();
        probes.into_iter().filter_map(|probe| probe()).collect()
    })
}

/// The hash of each executable, and of each library that the loader would give it.
pub fn executables(executables: &[PathBuf], privacy: &Privacy) -> Facts {
    let executables = executables.iter().unique().collect_vec();
    // ldd has the system's loader list them, and runs none of the program's code.
    let listings = executables.iter().filter_map(|path| output(&privacy.directory, "ldd", [path]));
    let listed = |line: &str| {
        let path = line.rsplit_once(" (0x")?.0.rsplit(" => ").next()?.trim();
        path.contains('/').then(|| privacy.directory.join(path))
    };
    let libraries =
        listings.flat_map(|listing| listing.lines().filter_map(listed).collect_vec()).unique().collect_vec();
    let files = executables
        .into_iter()
        .map(|path| ("executable", path))
        .chain(libraries.iter().map(|path| ("library", path)));
    let fact = |(kind, path): (&str, &PathBuf)| {
        let hash = file_sha256(path).unwrap_or_else(|error| format!("unreadable: {}", error.kind()));
        (format!("{kind} {}", privacy.path(path)), hash)
    };
    files.map(fact).collect()
}

/// The hash of each file, so that a refusal to resume can name the one that changed.
pub fn sources(sources: &[PathBuf], privacy: &Privacy) -> Result<Facts, Error> {
    let mut facts = Facts::new();
    for source in sources {
        let failed = |path: &Path, cause| Error::Source { path: path.to_owned(), cause };
        let walk = WalkDir::new(source).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_generated(entry.path())) {
            let path = entry.map_err(|error| failed(source, error.into()))?.into_path();
            if path.is_file() || path == *source && !path.is_dir() {
                let hash = file_sha256(&path).map_err(|cause| failed(&path, cause))?;
                facts.insert(format!("source {}", privacy.path(&path)), hash);
            }
        }
    }
    Ok(facts)
}

/// A repository's store, a build cache or an evidence folder: each changes while sources do not.
fn is_generated(folder: &Path) -> bool {
    [".git", "__pycache__"].iter().any(|name| folder.ends_with(name) && folder.is_dir())
        || ["CACHEDIR.TAG", "run_config.json"].iter().any(|marker| folder.join(marker).exists())
}

/// Untracked files, such as the evidence itself, do not make the tree dirty.
pub fn git(directory: &Path) -> Option<Git> {
    let head = output(directory, "git", ["log", "-1", "--no-show-signature", "--format=%H %cI"])?;
    let (commit, date) = head.trim().split_once(' ')?;
    let status =
        output(directory, "git", ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no"])?;
    Some(Git { commit: commit.to_owned(), date: date.to_owned(), dirty: !status.is_empty() })
}

/// What a probe printed, if it succeeded in time.
fn output(
    directory: &Path,
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Option<String> {
    let mut printed =
        File::from(nix::sys::memfd::memfd_create("probe", nix::sys::memfd::MFdFlags::MFD_CLOEXEC).ok()?);
    let mut probe = identity::without_root(program)
        .args(arguments)
        .current_dir(directory)
        // Asking for a version must not download a toolchain.
        .envs([("LC_ALL", "C"), ("RUSTUP_AUTO_INSTALL", "0"), ("GOTOOLCHAIN", "local")])
        .stdin(Stdio::null())
        .stdout(printed.try_clone().ok()?)
        .stderr(Stdio::null())
        .spawn()
        .ok()?;
    let deadline = Instant::now() + PROBE_LIMIT;
    while probe.try_wait().ok()?.is_none() {
        if Instant::now() > deadline {
            let _ = probe.kill();
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut bytes = Vec::new();
    printed.rewind().and_then(|()| printed.read_to_end(&mut bytes)).ok()?;
    probe.wait().ok()?.success().then(|| String::from_utf8_lossy(&bytes).into_owned())
}
