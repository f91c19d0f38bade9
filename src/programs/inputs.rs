//! What a plan's commands read, looked at before anything is launched.
//!
//! A pipe gives its content only once. So an `--input` that is a pipe is copied to a file, and a
//! pipe that a command names itself is refused.

use super::{Error, cannot, named};
use crate::record::{Condition, OsText, Plan};
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, TempPath};

/// A pipe that gives more than this may never end.
const MOST_PIPED_BYTES: u64 = 1 << 30;
/// A named pipe that has no writer after this long is one that a hook will feed.
const WRITER_PATIENCE_MILLISECONDS: u16 = 1000;

fn metadata(plan: &Plan, path: &OsText) -> io::Result<Metadata> {
    named::as_command(|| plan.directory.as_path().join(path.as_path()).metadata())
}

fn identity(file: &Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// A mistyped path should not wait for a campaign's first launch, and a pipe would feed only that one.
pub fn check_files(plan: &Plan) -> Result<(), Error> {
    let unhooked = plan.conditions.iter().filter(|condition| !condition.hook_may_build());
    let inputs = unhooked.filter_map(|condition| condition.input.as_ref()).map(|path| ("--input", path));
    for (flag, path) in inputs.chain(plan.sources.iter().map(|path| ("--sources", path))) {
        metadata(plan, path).map_err(cannot(format!("read {flag} {path}")))?;
    }
    for condition in &plan.conditions {
        if let Some(pipe) = named_pipe(plan, condition) {
            return Err(Error::Refused(format!(
                "`{}` names {}, a pipe that only its first launch could read. Save the data in a file and \
                 name that, or give the pipe to --input, as in --input <(...)",
                condition.command,
                pipe.display()
            )));
        }
    }
    Ok(())
}

/// The first word of a command that names a pipe which the user's shell opened, as `<(...)` does.
fn named_pipe(plan: &Plan, condition: &Condition) -> Option<PathBuf> {
    let is_inherited_pipe = |path: &PathBuf| {
        let facts = || {
            let number = descriptor(path).filter(|&number| number > 2)?;
            let facts = std::fs::read_to_string(format!("/proc/self/fdinfo/{number}")).ok()?;
            let flags = facts.lines().find_map(|line| line.strip_prefix("flags:"))?;
            Some(OFlag::from_bits_retain(i32::from_str_radix(flags.trim(), 8).ok()?))
        };
        facts().is_some_and(|flags| !flags.intersects(OFlag::O_CLOEXEC | OFlag::O_WRONLY | OFlag::O_RDWR))
            && path.metadata().is_ok_and(|file| file.file_type().is_fifo())
    };
    let mentions_one = condition.argv.iter().any(|word| word.to_string().contains("/fd/"));
    mentions_one.then(|| named::command_paths(plan, condition))?.into_iter().find(is_inherited_pipe)
}

/// The number in a path that means another file to each process, such as `/dev/fd/63`.
fn descriptor(path: &Path) -> Option<u32> {
    let mut numbers = ["/dev/fd", "/proc/self/fd"].iter().filter_map(|folder| path.strip_prefix(folder).ok());
    (path == Path::new("/dev/stdin")).then_some(0).or_else(|| numbers.next()?.to_str()?.parse().ok())
}

/// Copies of the inputs that could be read only once. They are removed when this is dropped.
#[derive(Default)]
pub struct Inputs(Vec<TempPath>);

impl Inputs {
    /// Sets the `input_copy` of each condition that needs one.
    pub fn copy(plan: &mut Plan) -> Result<Self, Error> {
        let (mut inputs, mut copies) = (Self::default(), HashMap::new());
        for at in 0..plan.conditions.len() {
            let condition = &plan.conditions[at];
            let Some(typed) = &condition.input else { continue };
            let path = plan.directory.as_path().join(typed.as_path());
            let failed = cannot(format!("read --input {typed}"));
            let file = match metadata(plan, typed) {
                Ok(file) if file.file_type().is_fifo() || descriptor(&path).is_some() => file,
                Err(error) if descriptor(&path).is_some() => return Err(failed(error)),
                _ => continue,
            };
            // Two names of one pipe share a copy, since the second would find it empty.
            let copy = match copies.get(&identity(&file)) {
                Some(copy) => Option::clone(copy),
                None => inputs.lasting_path(&path, &file, condition.hook_may_build()).map_err(failed)?,
            };
            copies.insert(identity(&file), copy.clone());
            plan.conditions[at].input_copy = copy;
        }
        Ok(inputs)
    }

    /// A path at which every launch finds the content, or `None` if hooks are to provide it.
    fn lasting_path(&mut self, path: &Path, file: &Metadata, has_hooks: bool) -> io::Result<Option<PathBuf>> {
        let is_same = |real: &PathBuf| real.metadata().is_ok_and(|real| identity(&real) == identity(file));
        let source = match descriptor(path) {
            // Standard input may be a socket, which cannot be opened by its path.
            Some(0) if !file.is_file() => File::from(io::stdin().as_fd().try_clone_to_owned()?),
            _ => named::as_command(|| File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path))?,
        };
        if source.is_terminal() {
            return Err(io::Error::other("it is a terminal; redirect a file or a pipe to it"));
        }
        if let Some(real) =
            path.canonicalize().ok().filter(|real| !file.file_type().is_fifo() && is_same(real))
        {
            return Ok(Some(real));
        }
        let may_be_fed = has_hooks && descriptor(path).is_none();
        let patience = if may_be_fed { WRITER_PATIENCE_MILLISECONDS.into() } else { PollTimeout::NONE };
        // A pipe whose writer has yet to open it would otherwise look finished.
        let is_silent = descriptor(path).is_none()
            && poll(&mut [PollFd::new(source.as_fd(), PollFlags::POLLIN)], patience)? == 0;
        fcntl(&source, FcntlArg::F_SETFL(OFlag::empty()))?;
        // It is read into memory first, so that Ctrl-C during a slow pipe leaves no file behind.
        let mut content = Vec::new();
        if source.take(MOST_PIPED_BYTES + 1).read_to_end(&mut content)? as u64 > MOST_PIPED_BYTES {
            return Err(io::Error::other("it gave over 1 GiB; save the data in a file, and name that"));
        }
        if is_silent && content.is_empty() {
            return Ok(None);
        }
        let mut copy = NamedTempFile::with_prefix("benchdrive-input-")?;
        copy.write_all(&content)?;
        self.0.push(copy.into_temp_path());
        Ok(self.0.last().map(|copy| copy.to_path_buf()))
    }
}
