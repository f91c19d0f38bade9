//! Starting a program with the least possible work between the clock and `execve`, and reaping it.

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{ForkResult, Pid};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering::SeqCst};

/// Nanoseconds on the monotonic clock.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live timespec.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub struct Program<'a> {
    pub path: &'a CStr,
    pub argv: &'a [&'a CStr],
    pub env: &'a [&'a CStr],
    /// Standard input, output and error. `None` is inherited.
    pub streams: [Option<BorrowedFd<'a>>; 3],
    /// Whether it leads a session, which has no terminal, and not only a process group.
    pub own_session: bool,
}

/// A child that has ended and is not yet reaped, so its folder in `/proc` is still there.
pub struct Ended {
    pub pid: Pid,
    /// From just before `execve` until this process learned of the exit.
    pub nanoseconds: u64,
    /// From before the child existed until that interval began.
    pub nanoseconds_before: u64,
    pub exec_error: Option<Errno>,
}

/// What the child reads and writes while it still shares this process's memory.
struct Shared {
    path: *const c_char,
    argv: *const *const c_char,
    env: *const *const c_char,
    streams: [c_int; 3],
    own_session: bool,
    started: AtomicU64,
    errno: AtomicI32,
}

/// The child's side. It runs beside its parent in one address space, so it must not allocate,
/// lock or unwind.
extern "C" fn become_program(shared: *mut c_void) -> c_int {
    // SAFETY: `run` keeps `Shared` and all that it points to alive until this process has exited.
    // Each call is a plain system call. One that fails sets the `errno` that the parent shares,
    // but the parent makes no call that can fail while it has a child.
    unsafe {
        let shared = &*shared.cast::<Shared>();
        if shared.own_session {
            libc::setsid();
        } else {
            libc::setpgid(0, 0);
        }
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        for (target, source) in (0..).zip(shared.streams) {
            if source >= 0 {
                libc::dup2(source, target);
            }
        }
        shared.started.store(now(), SeqCst);
        libc::execve(shared.path, shared.argv, shared.env);
        shared.errno.store(Errno::last_raw(), SeqCst);
        libc::_exit(127)
    }
}

/// What happened while [`run`] waited.
pub enum Meanwhile {
    /// This process is about to sleep.
    Waiting,
    /// An orphaned descendant ended, and was reaped.
    Reaped(libc::rusage),
    Stopped(Signal),
    Continued,
}

/// Ends the process if a panic unwinds past it.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}

/// Runs a program in its own process group until it ends.
///
/// This is `vfork` without the suspension: `vfork` wakes the parent at `execve`, which costs the
/// child two context switches inside its timed interval.
pub fn run(_: &Forked, program: &Program, mut meanwhile: impl FnMut(Meanwhile)) -> nix::Result<Ended> {
    let pointers = |strings: &[&CStr]| -> Vec<_> {
        strings.iter().map(|string| string.as_ptr()).chain([std::ptr::null()]).collect()
    };
    let (argv, env) = (pointers(program.argv), pointers(program.env));
    let cloned = now();
    let shared = Shared {
        path: program.path.as_ptr(),
        argv: argv.as_ptr(),
        env: env.as_ptr(),
        streams: program.streams.map(|stream| stream.map_or(-1, |fd| fd.as_raw_fd())),
        own_session: program.own_session,
        started: AtomicU64::new(cloned),
        errno: AtomicI32::new(0),
    };
    let mut stack = MaybeUninit::<[u128; 1024]>::uninit();
    // Unwinding would free the stack under a child that still runs on it.
    let _guard = AbortOnUnwind;
    // SAFETY: the stack's top is aligned and the child needs far less than its 16 KiB. The stack
    // and `shared` outlive the child: this function returns only once the child has exited, or
    // once the kernel says that there is no child.
    let pid = Pid::from_raw(Errno::result(unsafe {
        let top = stack.as_mut_ptr().add(1).cast();
        libc::clone(
            become_program,
            top,
            libc::CLONE_VM | libc::SIGCHLD,
            (&raw const shared).cast_mut().cast(),
        )
    })?);
    let changes = WaitPidFlag::WSTOPPED | WaitPidFlag::WCONTINUED;
    loop {
        meanwhile(Meanwhile::Waiting);
        let (changed, code) = next_change()?;
        let ended = now();
        if [libc::CLD_STOPPED, libc::CLD_CONTINUED].contains(&code) {
            match waitid(Id::Pid(changed), changes | WaitPidFlag::WNOHANG) {
                Ok(WaitStatus::Stopped(_, signal)) if changed == pid => meanwhile(Meanwhile::Stopped(signal)),
                Ok(WaitStatus::Continued(..)) if changed == pid => meanwhile(Meanwhile::Continued),
                _ => {}
            }
        } else if changed == pid {
            let errno = shared.errno.load(SeqCst);
            let started = shared.started.load(SeqCst);
            return Ok(Ended {
                pid,
                nanoseconds: ended - started,
                nanoseconds_before: started - cloned,
                exec_error: (errno != 0).then(|| Errno::from_raw(errno)),
            });
        } else if let Ok(Some((_, usage))) = reap(Some(changed), true) {
            meanwhile(Meanwhile::Reaped(usage));
        }
    }
}

/// The next child to exit, stop or continue, left unreaped, with its `si_code`.
/// nix's own `waitid` fails on a death by a real-time signal.
fn next_change() -> nix::Result<(Pid, c_int)> {
    let flags = libc::WEXITED | libc::WSTOPPED | libc::WCONTINUED | libc::WNOWAIT;
    loop {
        // SAFETY: a zeroed siginfo_t is valid, and a successful waitid has filled in its pid.
        unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            match Errno::result(libc::waitid(libc::P_ALL, 0, &mut info, flags)) {
                Ok(_) => return Ok((Pid::from_raw(info.si_pid()), info.si_code)),
                Err(Errno::ECHILD) => return Err(Errno::ECHILD),
                Err(_) => {}
            }
        }
    }
}

/// `wait4` for one child or any: its raw status and usage, or `None` if it is still running.
/// `ECHILD` says that none is left.
pub fn reap(pid: Option<Pid>, block: bool) -> nix::Result<Option<(c_int, libc::rusage)>> {
    let flags = libc::__WALL | if block { 0 } else { libc::WNOHANG };
    let mut status = 0;
    // SAFETY: a zeroed rusage is valid, and both pointers are to live values.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        let reaped = Errno::result(libc::wait4(pid.map_or(-1, Pid::as_raw), &mut status, flags, &mut usage))?;
        Ok((reaped != 0).then_some((status, usage)))
    }
}

/// Proof that this thread came out of [`fork`]: it started as its process's only one, with no signal
/// handler that a child could run in the memory that they share.
pub struct Forked(PhantomData<*const ()>);

pub enum Fork {
    Parent { child: Pid },
    Child(Forked),
}

/// Forks, and resets the child's signal handlers. It fails where this process has other threads,
/// whose locks the child would inherit.
pub fn fork() -> std::io::Result<Fork> {
    if std::fs::read_dir("/proc/self/task")?.count() != 1 {
        return Err(std::io::Error::other("cannot fork a process that has threads"));
    }
    // SAFETY: this thread is the only one, and it starts none between the count and the fork.
    Ok(match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Fork::Parent { child },
        ForkResult::Child => {
            super::signals::remove_handlers();
            Fork::Child(Forked(PhantomData))
        }
    })
}
