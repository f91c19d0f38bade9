//! The keeper and the launcher: requests in, programs run, replies out.
//!
//! A program's peak memory starts from the peak of the address space that executed it. So the
//! launcher is a fork of the keeper, which leaves behind every page of code that start-up touched,
//! and it touches little itself.

use super::accounts::{Accounts, inspect, own_preemptions};
use super::wire::{Reply, Request, kind, sink, spawned};
use super::{ORDERS_FD, SAMPLES_FD, Setup};
use crate::sys::child::{self, Fork, Forked, Meanwhile, Program};
use crate::sys::{descriptor, footprint, scheduling, signals, tree};
use bytemuck::Zeroable;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl, open};
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal, kill};
use nix::sys::stat::Mode;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, chdir, getpid, getppid};
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};

/// The first argument that makes the executable a keeper.
pub const HELPER_ARGUMENT: &str = "__launcher";

/// The ends that programs write to and read from. They serve one launch after another, since a
/// launcher is not used again once a process has outlived its launch.
struct Pipes {
    samples: OwnedFd,
    orders: OwnedFd,
    stdout: OwnedFd,
    stderr: OwnedFd,
    null: OwnedFd,
    zero: OwnedFd,
}

/// Becomes a keeper. `arguments` are the driver's id, whether to switch ASLR off, whether to start a
/// session, and six descriptors.
pub fn serve(arguments: impl Iterator<Item = String>) -> u8 {
    let numbers: Vec<i32> = arguments.filter_map(|argument| argument.parse().ok()).collect();
    let served = || {
        let (&[driver, freeze, own_session], fds) = numbers.split_first_chunk().ok_or(Errno::EINVAL)?;
        let fds: Vec<_> = fds.iter().copied().map(descriptor::inherit).collect::<Result<_, _>>()?;
        let setup = Setup { freeze_layout: freeze == 1, own_session: own_session == 1, ..Setup::default() };
        keep(Pid::from_raw(driver), setup, fds.try_into().map_err(|_| Errno::EINVAL)?)
    };
    exit_code(served())
}

/// The number of the error, which the driver then reports.
pub fn exit_code(served: io::Result<()>) -> u8 {
    served.map_or_else(|error| error.raw_os_error().unwrap_or(libc::EINVAL) as u8, |()| 0)
}

/// Runs as a keeper and its launcher until the driver is done or dead.
pub fn keep(driver: Pid, setup: Setup, fds: [OwnedFd; 6]) -> io::Result<()> {
    let [requests, replies, samples, orders, stdout, stderr] = fds.map(descriptor::move_up);
    let device =
        |path| Ok::<_, io::Error>(descriptor::move_up(File::options().write(true).open(path)?.into())?);
    let (null, zero) = (device("/dev/null")?, device("/dev/zero")?);
    let pipes = Pipes { samples: samples?, orders: orders?, stdout: stdout?, stderr: stderr?, null, zero };
    let (requests, mut replies) = (File::from(requests?), File::from(replies?));

    // So that `killall -9 benchdrive` leaves it to do its work.
    prctl::set_name(c"bench-keeper")?;
    signals::reset(Signal::SIGCHLD);
    let awaited = SigSet::from_iter([Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT, Signal::SIGCHLD]);
    awaited.thread_block()?;
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGTERM)?;
    if getppid() != driver {
        return Ok(());
    }
    let code = footprint::stripe_data();
    let forked = match child::fork()? {
        Fork::Child(forked) => forked,
        Fork::Parent { child } => {
            drop((requests, replies, pipes));
            return end_all_after(child, &awaited);
        }
    };

    code.stripe();
    SigSet::empty().thread_set_mask()?;
    signals::reset(Signal::SIGPIPE);
    prctl::set_child_subreaper(true)?;
    prctl::set_pdeathsig(Signal::SIGKILL)?;
    if setup.own_session {
        nix::unistd::setsid()?;
    }
    descriptor::offer(&pipes.samples, SAMPLES_FD)?;
    descriptor::offer(&pipes.orders, ORDERS_FD)?;
    let refusal = setup.freeze_layout.then(scheduling::freeze_layout).and_then(Result::err);
    let errno = refusal.map_or(0, |errno| errno as i64);
    let ready = Reply { kind: kind::READY, pid: getpid().as_raw().into(), errno, ..Reply::default() };
    replies.write_all(bytemuck::bytes_of(&ready))?;
    launch_on_request(&forked, requests, replies, &pipes)
}

/// Waits for the driver's or the launcher's death, then ends everything below.
fn end_all_after(launcher: Pid, awaited: &SigSet) -> io::Result<()> {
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

fn launch_on_request(forked: &Forked, requests: File, mut replies: File, pipes: &Pipes) -> io::Result<()> {
    let mut requests = BufReader::new(requests);
    let mut request = Request::zeroed();
    let (mut body, accounts) = (Vec::new(), Accounts::open());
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
        let mut tell = |reply: Reply| drop(replies.write_all(bytemuck::bytes_of(&reply)));
        let reply = launch(forked, &request, &strings, pipes, &accounts, &mut tell)
            .unwrap_or_else(|(kind, errno)| Reply { kind, errno: errno as i64, ..Reply::default() });
        replies.write_all(bytemuck::bytes_of(&reply))?;
    }
    Ok(())
}

fn launch(
    forked: &Forked,
    request: &Request,
    strings: &[&CStr],
    pipes: &Pipes,
    accounts: &Accounts,
    tell: &mut impl FnMut(Reply),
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
    let stdout = match request.sink {
        sink::NULL => &pipes.null,
        sink::ZERO => &pipes.zero,
        _ => file.as_ref().unwrap_or(&pipes.stdout),
    };
    let stderr = if request.discard_errors == 1 { &pipes.zero } else { &pipes.stderr };
    let shown = request.sink == sink::INHERIT;
    // The launcher's own standard input is empty.
    let streams = [input.as_ref(), (!shown).then_some(stdout), (!shown).then_some(stderr)];
    let streams = streams.map(|stream| stream.map(AsFd::as_fd));
    let program = Program { path, argv, env, streams, own_session: request.leave_terminal == 1 };

    let mut reply = Reply { kind: kind::ENDED, ..Reply::default() };
    let (mut waited, mut preempted) = (0, 0);
    let ended = child::run(forked, &program, |event| match event {
        Meanwhile::Waiting if request.inspect_from_nanoseconds == u64::MAX => {}
        Meanwhile::Waiting => (preempted, waited) = (own_preemptions(), accounts.own_waits()),
        Meanwhile::Reaped(usage) => {
            reply.usage.add(&usage);
            reply.spawned = spawned::CHILDREN;
        }
        Meanwhile::Stopped(signal) => {
            tell(Reply { kind: kind::STOPPED, status: signal as i64, ..Reply::default() })
        }
        Meanwhile::Continued => tell(Reply { kind: kind::CONTINUED, ..Reply::default() }),
    })
    .map_err(|errno| (kind::NO_EXEC, errno))?;
    (reply.pid, reply.nanoseconds) = (ended.pid.as_raw().into(), ended.nanoseconds);
    if ended.nanoseconds >= request.inspect_from_nanoseconds {
        inspect(&ended, accounts.own_waits().saturating_sub(waited), &mut reply);
    }
    reply.spawned = reply.spawned.max(accounts.spawned_by(&ended));
    let was_preempted = reply.nanoseconds < ended.nanoseconds && own_preemptions() > preempted;
    if let Ok(Some((status, usage))) = child::reap(Some(ended.pid), true) {
        reply.status = status.into();
        reply.usage.add(&usage);
        // The launcher's wait may have fallen within the program's own sleep, and then it made nothing late.
        if was_preempted && usage.ru_nvcsw > 1 {
            reply.nanoseconds = ended.nanoseconds;
        }
    }
    reap_descendants(&mut reply, tell);
    ended.exec_error.map_or(Ok(reply), |errno| Err((kind::NO_EXEC, errno)))
}

/// Reaps every descendant. It tells the driver of those that are still running, and
/// waits for them for as long as the driver lets them live.
fn reap_descendants(reply: &mut Reply, tell: &mut impl FnMut(Reply)) {
    let mut strays = false;
    while let Ok(reaped) = child::reap(None, strays) {
        reply.spawned = reply.spawned.max(spawned::CHILDREN);
        if let Some((_, usage)) = reaped {
            reply.usage.add(&usage);
            reply.strays += u64::from(strays);
        } else {
            strays = true;
            tell(Reply { kind: kind::STRAYS, ..*reply });
        }
    }
}
