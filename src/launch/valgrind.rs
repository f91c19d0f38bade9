//! Counting the instructions of a tree of processes with Valgrind's Callgrind.
//!
//! Left alone, a forked child reports its parent's instructions again, and a process that executes
//! another program reports none of its own. So Callgrind is told to report and reset its count just
//! before each of those calls. It finds them by their names, which a program may lack. Then the
//! reports do not add up to the processes seen, and the count is refused.
//!
//! All reports go to one named pipe. Files would not do: they are named by process id, so a program
//! would overwrite the reports of the one that executed it.

use super::{Error, failed_to};
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::stat::Mode;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::thread::JoinHandle;
use tempfile::TempDir;

/// The C library's functions that start a process. A name may be followed by `@` and a version.
const FORKS: [&str; 9] = [
    "fork",
    "__libc_fork",
    "vfork",
    "__vfork",
    "posix_spawn",
    "posix_spawnp",
    "pidfd_spawn",
    "pidfd_spawnp",
    "__posix_spawn",
];
/// Its functions that replace a process's program. The others of that family call these.
const EXECS: [&str; 4] = ["execve", "__execve", "execveat", "fexecve"];

const OPTIONS: [&str; 5] =
    ["--tool=callgrind", "--trace-children=yes", "--vgdb=no", "--combine-dumps=yes", "--dump-line=no"];

/// The line with which the driver tells its own reader to stop.
const END: &[u8] = b"benchdrive: end\n";

/// The count of one launch.
pub struct Counting {
    wrapper: Vec<OsString>,
    pipe: File,
    reader: Option<JoinHandle<io::Result<Reports>>>,
    _folder: TempDir,
}

impl Counting {
    pub fn new() -> Result<Self, Error> {
        let missing = |_| io::Error::other("it is not on the PATH; install it");
        let start = || {
            let valgrind = which::which("valgrind").map_err(missing)?;
            let private = std::fs::Permissions::from_mode(0o700);
            let folder = tempfile::Builder::new().prefix("benchdrive-").permissions(private).tempdir()?;
            let path = std::path::absolute(folder.path().join("reports"))?;
            nix::unistd::mkfifo(&path, Mode::S_IRUSR | Mode::S_IWUSR)?;
            // It is open for writing too, so that it does not end between two reports.
            let pipe = File::options().read(true).write(true).open(&path)?;
            // A write is split only when the pipe is full.
            let _ = fcntl(&pipe, FcntlArg::F_SETPIPE_SZ(super::streams::PIPE_BYTES as i32));
            let reports = BufReader::with_capacity(1 << 16, pipe.try_clone()?);
            let reader = Some(std::thread::Builder::new().spawn(|| Reports::read(reports))?);

            let pattern = path.display().to_string().replace('%', "%%");
            let outputs = ["--callgrind-out-file", "--log-file"].map(|option| format!("{option}={pattern}"));
            let names = FORKS.iter().chain(&EXECS);
            let triggers =
                names.flat_map(|name| ["", "@*"].map(|version| format!("--dump-before={name}{version}")));
            let options = OPTIONS.map(String::from).into_iter().chain(outputs).chain(triggers);
            let wrapper = [valgrind.into()].into_iter().chain(options.map(OsString::from)).collect();
            io::Result::Ok(Self { wrapper, pipe, reader, _folder: folder })
        };
        start().map_err(failed_to("count with Valgrind"))
    }

    /// The program and arguments to put before the command's own.
    pub fn wrapper(&self) -> Vec<&OsStr> {
        self.wrapper.iter().map(OsString::as_os_str).collect()
    }

    /// The total, once the launch has ended. The error is a clause that follows the command's name.
    pub fn instructions(mut self) -> Result<u64, String> {
        self.stop().map_err(|error| format!("left Valgrind with no count: {error}"))?.total()
    }

    fn stop(&mut self) -> io::Result<Reports> {
        let Some(reader) = self.reader.take() else { return Ok(Reports::default()) };
        self.pipe.write_all(&[b"\n", END].concat())?;
        reader.join().expect("the reader does not panic")
    }
}

impl Drop for Counting {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}

/// What the processes of one launch reported.
#[derive(Default)]
struct Reports {
    instructions: u64,
    /// Reports begun, less those whose count was read.
    unread: i64,
    /// Programs that Valgrind started: the first, and one for each exec.
    programs: u64,
    exits: u64,
    forks: u64,
    execs: u64,
    /// Valgrind's last complaint.
    complaint: Option<String>,
}

impl Reports {
    fn read(mut pipe: impl BufRead) -> io::Result<Self> {
        let (mut reports, mut line) = (Self::default(), Vec::new());
        while pipe.read_until(b'\n', &mut line)? > 0 && line != END {
            reports.add(String::from_utf8_lossy(&line).trim_end());
            line.clear();
        }
        Ok(reports)
    }

    /// A line may begin with the end of another process's unfinished one. The head of a report is
    /// written at once, so its lines are whole.
    fn add(&mut self, line: &str) {
        if let Some(trigger) = line.strip_prefix("desc: Trigger: ") {
            self.unread += 1;
            match trigger.strip_prefix("--dump-before=").and_then(|name| name.split(['@', '\'']).next()) {
                Some(name) if EXECS.contains(&name) => self.execs += 1,
                Some(_) => self.forks += 1,
                None => self.exits += u64::from(trigger == "Program termination"),
            }
        } else if let Some(count) = line.strip_prefix("summary: ").and_then(|count| count.parse::<u64>().ok())
        {
            self.unread -= 1;
            self.instructions += count;
        } else if line.contains("== Callgrind, a call-graph") {
            self.programs += 1;
        } else if line.contains("valgrind: ") {
            self.complaint = line.split_once("valgrind: ").map(|(_, complaint)| complaint.trim().into());
        }
    }

    fn total(self) -> Result<u64, String> {
        let unseen = |call| {
            format!(
                "{call} without the C library, or without its symbols, so Valgrind cannot count each \
                 instruction once. Keep the symbols of a static program, or use --metrics instructions"
            )
        };
        if self.exits == 0 || self.unread != 0 {
            let complaint = self.complaint.map(|complaint| format!(": {complaint}")).unwrap_or_default();
            Err(format!("left Valgrind with no count{complaint}"))
        } else if self.exits > self.forks + 1 {
            Err(unseen("starts a process"))
        } else if self.programs > self.execs + 1 {
            Err(unseen("executes another program"))
        } else {
            Ok(self.instructions)
        }
    }
}
