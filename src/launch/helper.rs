//! The keeper and the launcher: requests in, programs run, replies out.
//!
//! A program's peak memory starts from the peak of the address space that executed it. So the
//! launcher is a fork of the keeper, which leaves behind every page of code that start-up touched,
//! and it touches little itself.

use super::schedule::{OwnWaits, inspect};
use super::wire::{Reply, Request, kind, sink};
use super::{ORDERS_FD, SAMPLES_FD};
use crate::sys::child::{self, Meanwhile, Program};
use crate::sys::{descriptor, footprint, scheduling, signals, tree};
use bytemuck::Zeroable;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::stat::Mode;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, chdir, getpid, getppid};
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};

/// The first argument that makes the executable a keeper.
pub const HELPER_ARGUMENT: &str = "__launcher";

/// The ends that programs write to and read from. They serve one launch after another, since no
/// process outlives its launch.
struct Pipes {
    samples: OwnedFd,
    orders: OwnedFd,
    stdout: OwnedFd,
    stderr: OwnedFd,
    null: OwnedFd,
}

/// Runs until the driver is done or dead. `arguments` are the driver's id, whether to switch ASLR
/// off, and six descriptors.
pub fn serve(arguments: impl Iterator<Item = String>) -> io::Result<()> {
    let numbers: Vec<i32> = arguments.filter_map(|argument| argument.parse().ok()).collect();
    let &[driver, freeze, requests, replies, samples, orders, stdout, stderr] = numbers.as_slice() else {
        return Err(io::ErrorKind::InvalidInput.into());
    };
    let [requests, replies, samples, orders, stdout, stderr] =
        [requests, replies, samples, orders, stdout, stderr].map(descriptor::inherit);
    let null = File::create("/dev/null")?.into();
    let pipes = Pipes { samples: samples?, orders: orders?, stdout: stdout?, stderr: stderr?, null };
    let (requests, mut replies) = (File::from(requests?), File::from(replies?));

    signals::reset(Signal::SIGCHLD);
    let awaited = SigSet::from_iter([Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT, Signal::SIGCHLD]);
    awaited.thread_block()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    if getppid().as_raw() != driver {
        return Ok(());
    }
    footprint::stripe_file_mappings();
    if let Some(launcher) = child::fork()? {
        drop((requests, replies, pipes));
        return keep(launcher, &awaited);
    }

    SigSet::empty().thread_set_mask()?;
    signals::reset(Signal::SIGPIPE);
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    descriptor::offer(&pipes.samples, SAMPLES_FD)?;
    descriptor::offer(&pipes.orders, ORDERS_FD)?;
    let refusal = (freeze == 1).then(scheduling::freeze_layout).and_then(Result::err);
    let errno = refusal.map_or(0, |errno| errno as i64);
    let ready = Reply { kind: kind::READY, value: getpid().as_raw().into(), errno, ..Reply::default() };
    replies.write_all(bytemuck::bytes_of(&ready))?;
    launch_on_request(requests, replies, &pipes)
}

/// Waits for the driver's or the launcher's death, then ends everything below.
fn keep(launcher: Pid, awaited: &SigSet) -> io::Result<()> {
    let changes = WaitPidFlag::WEXITED | WaitPidFlag::WSTOPPED | WaitPidFlag::WNOHANG | WaitPidFlag::WNOWAIT;
    while awaited.wait()? == Signal::SIGCHLD {
        match waitid(Id::Pid(launcher), changes) {
            Ok(WaitStatus::StillAlive) => {}
            // A program has stopped its parent.
            Ok(WaitStatus::Stopped(..)) => kill(launcher, Signal::SIGCONT)?,
            _ => break,
        }
    }
    kill(launcher, Signal::SIGKILL)?;
    child::reap(Some(launcher), true)?;
    // Bounded, since another user's process cannot be killed.
    for _ in 0..1000 {
        loop {
            match child::reap(None, false) {
                Ok(Some(_)) => {}
                Ok(None) => break,
                Err(_) => return Ok(()),
            }
        }
        tree::signal_descendants(getpid(), Signal::SIGKILL);
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Ok(())
}

fn launch_on_request(requests: File, mut replies: File, pipes: &Pipes) -> io::Result<()> {
    let mut requests = BufReader::new(requests);
    let mut request = Request::zeroed();
    let (mut body, waits) = (Vec::new(), OwnWaits::open());
    while requests.read_exact(bytemuck::bytes_of_mut(&mut request)).is_ok() {
        body.resize(request.bytes as usize, 0);
        requests.read_exact(&mut body)?;
        let mut strings = Vec::with_capacity(128);
        let mut rest = body.as_slice();
        while let Ok(string) = CStr::from_bytes_until_nul(rest) {
            rest = &rest[string.count_bytes() + 1..];
            strings.push(string);
        }
        // A failed write means that the driver is dead, and the keeper is about to end us.
        let mut tell =
            |kind| drop(replies.write_all(bytemuck::bytes_of(&Reply { kind, ..Reply::default() })));
        let reply = launch(&request, &strings, pipes, &waits, &mut tell)
            .unwrap_or_else(|(kind, errno)| Reply { kind, errno: errno as i64, ..Reply::default() });
        replies.write_all(bytemuck::bytes_of(&reply))?;
    }
    Ok(())
}

fn launch(
    request: &Request,
    strings: &[&CStr],
    pipes: &Pipes,
    waits: &OwnWaits,
    tell: &mut impl FnMut(u64),
) -> Result<Reply, (u64, Errno)> {
    let (&[directory, input, output, path], rest) =
        strings.split_first_chunk().expect("the driver sends four");
    let (argv, env) = rest.split_at(request.arguments as usize);
    chdir(directory).map_err(|errno| (kind::NO_DIRECTORY, errno))?;
    let open = |path, flags| open(path, flags | OFlag::O_CLOEXEC, Mode::from_bits_truncate(0o666));
    let input = (!input.is_empty()).then(|| open(input, OFlag::O_RDONLY));
    let input = input.transpose().map_err(|errno| (kind::NO_INPUT, errno))?;
    let file = (request.sink == sink::FILE)
        .then(|| open(output, OFlag::O_WRONLY | OFlag::O_CREAT | OFlag::O_TRUNC))
        .transpose()
        .map_err(|errno| (kind::NO_OUTPUT, errno))?;
    for pipe in [&pipes.samples, &pipes.orders, &pipes.stdout, &pipes.stderr] {
        // An earlier program may have left it non-blocking.
        let _ = fcntl(pipe, FcntlArg::F_SETFL(OFlag::empty()));
    }
    let shown = request.sink == sink::INHERIT;
    let stdout =
        file.as_ref().unwrap_or(if request.sink == sink::NULL { &pipes.null } else { &pipes.stdout });
    // The launcher's own standard input is empty.
    let streams = [input.as_ref(), (!shown).then_some(stdout), (!shown).then_some(&pipes.stderr)];

    let mut reply = Reply { kind: kind::ENDED, ..Reply::default() };
    let program = Program { path, argv, env, streams: streams.map(|stream| stream.map(AsFd::as_fd)) };
    let mut waited = 0;
    let ended = child::run(&program, |event| match event {
        Meanwhile::Waiting if request.inspect_from_nanoseconds == u64::MAX => {}
        Meanwhile::Waiting => waited = waits.nanoseconds(),
        Meanwhile::Reaped(usage) => reply.usage.add(&usage),
        Meanwhile::Stopped => tell(kind::STOPPED),
        Meanwhile::Continued => tell(kind::CONTINUED),
    })
    .map_err(|errno| (kind::NO_EXEC, errno))?;
    reply.nanoseconds = ended.nanoseconds;
    if ended.nanoseconds >= request.inspect_from_nanoseconds {
        inspect(&ended, waits.nanoseconds().saturating_sub(waited), &mut reply);
    }
    sweep(ended.pid, &mut reply, tell);
    ended.exec_error.map_or(Ok(reply), |errno| Err((kind::NO_EXEC, errno)))
}

/// Reaps the program and every descendant. Those that left its group are the driver's to end.
fn sweep(program: Pid, reply: &mut Reply, tell: &mut impl FnMut(u64)) {
    if let Ok(Some((status, usage))) = child::reap(Some(program), true) {
        reply.value = status.into();
        reply.usage.add(&usage);
    }
    let mut strays = false;
    while let Ok(reaped) = child::reap(None, strays) {
        if let Some((_, usage)) = reaped {
            reply.usage.add(&usage);
            reply.strays += u64::from(strays);
        } else {
            strays = true;
            let _ = killpg(program, Signal::SIGKILL);
            tell(kind::STRAYS);
        }
    }
}
