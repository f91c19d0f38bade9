//! The driver's end of a launcher, and the one `poll` loop that supervises its program.

use super::counters::Counters;
use super::daemons::{self, LeftBehind, TIME_TO_END};
use super::keeper::Keeper;
use super::streams::{Keep, Kept, MOST_OUTPUT, drain, extend_tail};
use super::wire::{Reply, Request, kind, sink};
use super::{DriverCpus, End, Error, Exit, GRACE, Setup, TICK, failed_to};
use crate::protocol::Lines;
use crate::record::{Figures, Metric, Output, Spawned};
use crate::sys::{signals, tree};
use bytemuck::Zeroable;
use itertools::Itertools;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// The time from the first signal until the driver gives up.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long a program with no timeout may stay stopped.
const LONGEST_STOP: Duration = Duration::from_secs(2);

pub struct Job<'a> {
    pub executable: &'a Path,
    pub argv: &'a [&'a [u8]],
    /// `NAME=value` entries, each ended by a NUL, in any number of pieces.
    pub env: &'a [&'a [u8]],
    pub directory: &'a Path,
    pub input: Option<&'a Path>,
    pub output: &'a Output,
    pub keep: Keep,
    /// Counts only the time spent in [`Launcher::next_event`], so not a kernel's wait for its turn.
    pub timeout: Option<Duration>,
    pub counters: &'a [Metric],
    /// Read the scheduler's figures if it lasts this long. They cost tens of microseconds.
    pub inspect_from: Duration,
    pub options: Options,
}

/// The ways in which a launch departs from the usual.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Standard error is not kept, so that writing to it costs what writing to standard output does.
    pub discard_errors: bool,
    /// The program has no controlling terminal.
    pub leave_terminal: bool,
    /// Daemons that the program detaches live as long as this launcher, which runs nothing more.
    pub spare_daemons: bool,
    /// The driver looks at each tick whether the program has several children at once.
    pub watch_children: bool,
}

pub enum Event {
    /// From the samples pipe, without its newline.
    Line(Vec<u8>),
    /// The program and all its descendants are gone.
    Ended(Box<Exit>),
}

/// One launch, from its request until its [`Event::Ended`].
#[derive(Default)]
struct Running {
    options: Options,
    lines: Lines,
    stderr: Vec<u8>,
    stderr_bytes: usize,
    had_concurrent_children: bool,
    daemons: u32,
    stdout: Kept,
    counters: Counters,
    time_left: Option<Duration>,
    stopped_since: Option<Instant>,
    /// When the driver began to end it.
    ending_since: Option<Instant>,
    /// Why, where that replaces the program's own status.
    verdict: Option<End>,
    last_reply: Option<Reply>,
}

pub struct Launcher {
    keeper: Keeper,
    pid: Pid,
    /// Why ASLR could not be switched off.
    pub layout_refusal: Option<Errno>,
    /// A program has killed the launcher, which must be replaced.
    pub dead: bool,
    /// Daemons live under the launcher, which must be kept but cannot be used again.
    pub keeps_daemons: bool,
    driver_cpus: Rc<DriverCpus>,
    /// Waking the driver for each write to standard error would slow the writer, so that pipe is
    /// drained on the tick, until a program writes enough to risk filling it.
    watch_stderr: bool,
    ordered: bool,
    buffer: Vec<u8>,
    running: Option<Running>,
}

impl Launcher {
    pub fn spawn(setup: Setup, driver_cpus: Rc<DriverCpus>) -> Result<Self, Error> {
        let (keeper, ready) = Keeper::start(setup).map_err(failed_to("start a launcher"))?;
        Ok(Self {
            keeper,
            pid: Pid::from_raw(ready.pid as i32),
            layout_refusal: (ready.errno != 0).then(|| Errno::from_raw(ready.errno as i32)),
            dead: false,
            keeps_daemons: false,
            driver_cpus,
            watch_stderr: false,
            ordered: false,
            buffer: vec![0; 1 << 16],
            running: None,
        })
    }

    /// Programs inherit this process's CPUs, priority and cgroup.
    pub fn pid(&self) -> Pid {
        self.pid
    }

    pub fn start(&mut self, job: &Job) -> Result<(), Error> {
        let none = Path::new("");
        let (sink, file) = match job.output {
            _ if job.keep != Keep::Nothing => (sink::PIPE, none),
            Output::Discard => (sink::ZERO, none),
            Output::Null => (sink::NULL, none),
            Output::File(path) => (sink::FILE, path.as_path()),
            Output::Pipe => (sink::PIPE, none),
            Output::Inherit => (sink::INHERIT, none),
        };
        let mut message = Vec::with_capacity(8192);
        message.resize(size_of::<Request>(), 0);
        let paths = [job.directory, job.input.unwrap_or(none), file, job.executable];
        for string in paths.iter().map(|path| path.as_os_str().as_bytes()).chain(job.argv.iter().copied()) {
            message.extend_from_slice(string);
            message.push(0);
        }
        job.env.iter().for_each(|piece| message.extend_from_slice(piece));
        let request = Request {
            bytes: (message.len() - size_of::<Request>()) as u64,
            arguments: job.argv.len() as u64,
            sink,
            discard_errors: job.options.discard_errors.into(),
            leave_terminal: job.options.leave_terminal.into(),
            inspect_from_nanoseconds: job.inspect_from.as_nanos().try_into().unwrap_or(u64::MAX),
        };
        message[..size_of::<Request>()].copy_from_slice(bytemuck::bytes_of(&request));
        self.running = Some(Running {
            counters: Counters::open(job.counters, self.pid)?,
            stdout: Kept { keep: job.keep, ..Kept::default() },
            time_left: job.timeout,
            options: job.options,
            ..Running::default()
        });
        self.keeper.requests.write_all(&message).map_err(failed_to("reach the launcher"))
    }

    /// Sends a kernel one order. One that does not read its orders never answers them either.
    pub fn order(&mut self, order: &str) {
        self.ordered = true;
        let _ = self.keeper.orders.write_all(format!("{order}\n").as_bytes());
    }

    /// The counters' totals for the program so far.
    pub fn counts(&mut self) -> Figures {
        Figures(self.running.as_mut().map(|running| running.counters.read()).unwrap_or_default())
    }

    /// Waits for the program's next line or its end. A signal to the driver is an error, and leaves
    /// the program running.
    pub fn next_event(&mut self) -> Result<Event, Error> {
        let mut running = self.running.take().expect("a program was started");
        let began = Instant::now();
        let line = self.next_line(&mut running, began);
        running.time_left = running.time_left.map(|left| left.saturating_sub(began.elapsed()));
        if matches!(line, Ok(None)) {
            return self.conclude(running).map(|exit| Event::Ended(Box::new(exit)));
        }
        self.running = Some(running);
        line.map(|line| Event::Line(line.expect("handled above")))
    }

    /// Ends the program, if one is running, with all its descendants.
    pub fn stop(&mut self) -> Result<Exit, Error> {
        let Some(mut running) = self.running.take() else { return Ok(Exit::default()) };
        self.begin_ending(&mut running, Some(End::Stopped));
        self.next_line(&mut running, Instant::now())?;
        self.conclude(running)
    }

    /// `None` once the program is gone and its lines are all read, or no longer wanted.
    fn next_line(&mut self, running: &mut Running, began: Instant) -> Result<Option<Vec<u8>>, Error> {
        loop {
            if running.verdict.is_some() {
                running.lines = Lines::default();
            }
            match running.lines.next_line(running.last_reply.is_some()) {
                Ok(Some(line)) => return Ok(Some(line)),
                Ok(None) if running.last_reply.is_some() => return Ok(None),
                Ok(None) => self.enforce_deadlines(running, began)?,
                Err(violation) => self.begin_ending(running, Some(End::Broken(violation.to_string()))),
            }
            if running.last_reply.is_none() {
                self.wait(running).map_err(failed_to("supervise a launch"))?;
            }
        }
    }

    fn enforce_deadlines(&mut self, running: &mut Running, began: Instant) -> Result<(), Error> {
        if let Some(since) = running.ending_since {
            if since.elapsed() > PATIENCE {
                return Err(Error::Unkillable);
            }
            if since.elapsed() > GRACE || running.verdict.is_none() {
                tree::signal_descendants(self.pid, Signal::SIGKILL);
            }
            if since.elapsed() > GRACE * 2 && tree::descendants(self.pid).is_empty() {
                // The launcher itself is stuck, opening a FIFO that has no other end.
                let _ = kill(self.pid, Signal::SIGKILL);
            }
        } else if let Some(signal) = signals::take_termination() {
            return Err(Error::Signal(signal));
        } else if signals::stop_asked() {
            return Err(Error::Paused);
        } else if let Some(left) = running.time_left {
            if began.elapsed() >= left {
                self.begin_ending(running, Some(End::TimedOut));
            }
        } else if running.stopped_since.is_some_and(|since| since.elapsed() > LONGEST_STOP) {
            let reason = "stopped itself";
            self.begin_ending(running, Some(End::Broken(reason.into())));
        }
        Ok(())
    }

    /// With no verdict, the program has ended by itself and only its strays are left.
    fn begin_ending(&self, running: &mut Running, verdict: Option<End>) {
        if running.ending_since.is_none() && running.last_reply.is_none() && verdict.is_some() {
            tree::signal_descendants(self.pid, Signal::SIGTERM);
            tree::signal_descendants(self.pid, Signal::SIGCONT);
        }
        running.ending_since.get_or_insert_with(Instant::now);
        running.verdict = running.verdict.take().or(verdict);
    }

    /// Sleeps for at most a tick, then takes in whatever has arrived.
    fn wait(&mut self, running: &mut Running) -> io::Result<()> {
        let pipes = [&self.keeper.replies, &self.keeper.samples, &self.keeper.stdout, &self.keeper.stderr];
        let mut fds = pipes.map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN));
        let watched = if self.watch_stderr { 4 } else { 3 };
        let tick = running.time_left.map_or(TICK, |left| left.clamp(Duration::from_millis(1), TICK));
        match poll(&mut fds[..watched], PollTimeout::try_from(tick).expect("a short time")) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
        let [replied, sampled, printed, _] = fds.map(|fd| fd.any().unwrap_or(true));
        if !(replied || sampled && self.ordered) {
            self.driver_cpus.leave_measured();
            if running.options.watch_children && !(printed || running.had_concurrent_children) {
                let family = tree::descendant_stats(self.pid);
                running.had_concurrent_children = !family.iter().map(|stat| stat.ppid).all_unique();
            }
        }
        if replied {
            self.read_reply(running);
        }
        // The reply follows the last write, so after it one more look at each pipe sees everything.
        let last = running.last_reply.is_some();
        if sampled || last {
            drain(&self.keeper.samples, &mut self.buffer, |chunk| running.lines.feed(chunk))?;
        }
        if printed || last {
            drain(&self.keeper.stdout, &mut self.buffer, |chunk| running.stdout.add(chunk))?;
        }
        let errors =
            drain(&self.keeper.stderr, &mut self.buffer, |chunk| extend_tail(&mut running.stderr, chunk))?;
        running.stderr_bytes += errors;
        self.watch_stderr |= errors >= self.buffer.len() / 2;
        Ok(())
    }

    fn read_reply(&mut self, running: &mut Running) {
        let mut reply = Reply::zeroed();
        if self.keeper.replies.read_exact(bytemuck::bytes_of_mut(&mut reply)).is_err() {
            self.dead = true;
            // It ends what the launcher left.
            self.keeper.wait();
            running.verdict.get_or_insert(End::Broken("killed the process that launched it".into()));
            running.last_reply = Some(reply);
            return;
        }
        match reply.kind {
            kind::STOPPED if [libc::SIGTTIN, libc::SIGTTOU].contains(&(reply.status as i32)) => {
                self.begin_ending(running, Some(End::WantedTerminal));
            }
            kind::STOPPED => running.stopped_since = Some(Instant::now()),
            kind::CONTINUED => running.stopped_since = None,
            kind::STRAYS => self.settle_strays(running, reply),
            _ => running.last_reply = Some(reply),
        }
    }

    /// Ends what an ended program left running, but for the daemons that are to be spared.
    fn settle_strays(&mut self, running: &mut Running, reply: Reply) {
        let program = Pid::from_raw(reply.pid as i32);
        if running.options.spare_daemons && running.verdict.is_none() {
            let LeftBehind { daemons, strays } = daemons::end_strays(self.pid, program);
            if daemons > 0 {
                (self.keeps_daemons, running.daemons) = (true, daemons);
                running.last_reply = Some(Reply { kind: kind::ENDED, strays: strays.into(), ..reply });
                return;
            }
        }
        let _ = killpg(program, Signal::SIGKILL);
        self.begin_ending(running, None);
    }

    /// Daemons may go on writing to the pipes that they inherited, and must not find them full.
    fn drain_for_daemons(&self) -> io::Result<()> {
        self.driver_cpus.leave_measured();
        for pipe in [&self.keeper.samples, &self.keeper.stdout, &self.keeper.stderr] {
            let mut pipe = pipe.try_clone()?;
            fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
            std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink()))?;
        }
        Ok(())
    }

    fn conclude(&mut self, mut running: Running) -> Result<Exit, Error> {
        if std::mem::take(&mut self.ordered) {
            let unread = &self.keeper.unread_orders;
            // The launcher makes it blocking again for the next program.
            fcntl(unread, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map_err(failed_to("clear old orders"))?;
            drain(unread, &mut self.buffer, |_| {}).map_err(failed_to("clear old orders"))?;
        }
        if self.keeps_daemons {
            self.drain_for_daemons().map_err(failed_to("read the output of a daemon"))?;
        }
        let reply = running.last_reply.expect("the program is gone");
        let overflow = (running.stdout.bytes.len() > MOST_OUTPUT)
            .then(|| End::Broken(format!("printed more than {} MiB", MOST_OUTPUT >> 20)));
        let mut figures = reply.figures();
        figures.0.extend(running.counters.read());
        Ok(Exit {
            end: running.verdict.or(overflow).unwrap_or_else(|| reply.end()),
            figures,
            disturbance: reply.disturbance(),
            strays: reply.strays as u32,
            daemons: running.daemons,
            spawned: reply
                .spawned()
                .max(running.had_concurrent_children.then_some(Spawned::ConcurrentChildren)),
            stderr_bytes: running.stderr_bytes,
            stderr: String::from_utf8_lossy(&running.stderr).into_owned(),
            output_digest: running.stdout.digest(),
            output: running.stdout.bytes,
        })
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        if self.keeps_daemons {
            tree::terminate(&tree::descendants(self.pid), TIME_TO_END);
        }
        // A program that still runs must be gone before a cleanup hook begins.
        self.keeper.is_awaited_later &= self.running.is_none() && !self.keeps_daemons;
    }
}
