//! Noticing that a file which a command names has changed, so that two versions are never pooled.
//!
//! A command's first launch and its hooks are free to write files: those are its outputs. Every other
//! file must stay as the first launch found it, which one `stat` of each shows after every launch.
//! The versions go into the evidence, so that a resume can compare them by content.

use super::stamp::{Stamp, wait_past};
use super::versions::{self, Hashes, hook_paths, launch_paths, stored_name};
use super::{Error, named};
use crate::record::{Config, Evidence, Executable, FileVersion, Order, Phase, Plan};
use itertools::Itertools;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Hashing this much takes too little time to notice.
const SMALL_BYTES: u64 = 128 << 10;

/// One watched path. There may be no file at it.
#[derive(Default)]
struct File {
    stamp: Option<Stamp>,
    state: State,
    /// The conditions that have been launched with it.
    users: BTreeSet<usize>,
    /// What has written it in this session. A launch outranks a hook.
    writer: Option<Writer>,
}

#[derive(Default)]
enum State {
    /// It must not change.
    #[default]
    Fixed,
    /// A first launch or its hooks wrote it. If it is a program or an input, and each of these
    /// conditions is launched again without changing it, then it was made once, and becomes fixed.
    JustWritten(BTreeSet<usize>),
    /// Launches or their hooks keep writing it.
    Output,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Writer {
    Hook,
    Launch,
}

/// What is known of one condition.
#[derive(Default)]
struct Subject {
    /// The phase of its latest launch, or `Measured` from its first measured one on.
    phase: Option<Phase>,
    /// The launch that is under way counts as its first.
    is_first: bool,
    /// Its files, as the first launch after its latest setup found them.
    files: Vec<(PathBuf, FileVersion)>,
    is_listed: bool,
    executable: Option<Executable>,
    /// The versions that an earlier session measured, until they have been compared.
    earlier: Vec<FileVersion>,
    /// The programs that its setup left, where other setups run before its first launch.
    set_up: Vec<FileVersion>,
    /// Two of its setups have built the same programs.
    builds_repeat: bool,
}

pub struct Watch {
    files: BTreeMap<PathBuf, File>,
    subjects: BTreeMap<usize, Subject>,
    hashes: Hashes,
    /// Large files are worth hashing only for evidence that is kept.
    is_kept: bool,
    /// A fixed file that has changed.
    changed: Option<PathBuf>,
    has_news: bool,
}

impl Watch {
    /// Takes stock, before any hook or command of a session has run.
    pub fn new(evidence: &Evidence) -> Self {
        let plan = &evidence.config.plan;
        let paths = plan.conditions.iter().flat_map(|it| [launch_paths(plan, it), hook_paths(plan, it)]);
        let file = |path: PathBuf| (path.clone(), File { stamp: Stamp::of(&path), ..File::default() });
        // Each first launch looks at every path, so a long sweep's numbers and options are left out.
        let may_be_made = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.contains(char::is_alphabetic) && !name.starts_with('-')
        };
        let files = paths.flatten().unique().map(file);
        let mut watch = Self {
            files: files.filter(|(path, file)| file.stamp.is_some() || may_be_made(path)).collect(),
            subjects: BTreeMap::new(),
            hashes: Hashes::default(),
            is_kept: evidence.environment.is_some(),
            changed: None,
            has_news: true,
        };
        let measured = evidence.launches.iter().filter(|launch| launch.phase == Phase::Measured);
        for at in measured.map(|launch| launch.condition).unique() {
            watch.subject(at).earlier = versions::on_record(&evidence.config, at);
        }
        for (at, condition) in plan.conditions.iter().enumerate().filter(|(_, it)| !it.hook_may_build()) {
            let path = condition.executable.as_ref().map(|executable| executable.path.as_path());
            watch.subject(at).executable = path.map(|path| watch.describe(path));
        }
        watch
    }

    /// Runs a setup or a cleanup hook of a condition.
    pub fn around_hook<T>(&mut self, at: usize, hook: impl FnOnce() -> T) -> T {
        self.look_at_all();
        let outcome = hook();
        self.accept_writes(Writer::Hook, None);
        self.subject(at).is_listed = false;
        outcome
    }

    /// In interleaved order all setups come first, so a later one may overwrite this one's program.
    pub fn after_setup(&mut self, plan: &Plan, at: usize) {
        let condition = &plan.conditions[at];
        let mut setups = plan.conditions.iter().map(|it| (&it.hooks.setup, &it.directory, &it.env));
        if plan.order == Order::Interleaved
            && condition.hooks.setup.is_some()
            && condition.hooks.prepare.is_none()
            && !setups.all_equal()
        {
            let programs = launch_paths(plan, condition).into_iter().filter(|path| named::is_program(path));
            let version = |path: PathBuf| {
                let sha256 = Some(self.hashes.read(&path, Stamp::of(&path)?)?);
                Some(FileVersion {
                    path: stored_name(plan, condition, &path),
                    sha256,
                    ..FileVersion::default()
                })
            };
            self.subject(at).set_up = programs.filter_map(version).collect();
        }
    }

    /// A condition's warm-ups count as its first launch. Without any, its first measured one does.
    pub fn before_prepare(&mut self, at: usize, phase: Phase) {
        let subject = self.subject(at);
        subject.is_first = match subject.phase {
            None | Some(Phase::Check) => true,
            Some(Phase::Warmup) => phase != Phase::Measured,
            Some(Phase::Measured) => false,
        };
        if subject.is_first {
            self.look_at_all();
        }
    }

    /// It refuses if the hooks have built another program than the one that was measured before.
    pub fn after_prepare(&mut self, plan: &Plan, at: usize) -> Result<(), Error> {
        if self.subject(at).is_first && plan.conditions[at].hooks.prepare.is_some() {
            self.accept_writes(Writer::Hook, Some(at));
        }
        if !std::mem::replace(&mut self.subject(at).is_listed, true) {
            self.compare_builds(plan, at)?;
            self.list(plan, at);
        }
        Ok(())
    }

    /// Call this after a launch and its conclude hook. After an error the launch must not be kept.
    pub fn after_launch(&mut self, plan: &Plan, at: usize, phase: Phase) -> Result<(), Error> {
        let (condition, subject) = (&plan.conditions[at], self.subject(at));
        subject.phase = subject.phase.filter(|&known| known == Phase::Measured).or(Some(phase));
        if !subject.is_first {
            self.look_at_own(plan, at);
        } else {
            // A launch that counts may write any file but the one that it runs.
            let counts = phase == Phase::Measured && condition.hooks.conclude.is_none();
            if let Some(executable) = subject.executable.clone().filter(|_| counts) {
                self.look(executable.path.as_path());
            }
            self.accept_writes(Writer::Launch, Some(at));
        }
        self.changed.as_ref().map_or(Ok(()), |path| {
            Err(Error::Refused(format!(
                "{} changed while it was being measured, so the launches from then on are left out. Measure \
                 again; if the command itself writes that file, have --prepare put it back",
                stored_name(plan, condition, path)
            )))
        })
    }

    /// Puts the executables and the versions into a config, and says whether that changed it.
    pub fn update(&mut self, config: &mut Config) -> bool {
        if !std::mem::take(&mut self.has_news) {
            return false;
        }
        let (mut files, mut is_changed) = (config.files.clone(), false);
        files.retain(|version| self.subjects.get(&version.condition).is_none_or(|it| it.files.is_empty()));
        for (&at, subject) in &self.subjects {
            let condition = &mut config.plan.conditions[at];
            if subject.executable.is_some() && condition.executable != subject.executable {
                (condition.executable, is_changed) = (subject.executable.clone(), true);
            }
            // A file may have been written since it was listed. It then stays on record only as a
            // program that hooks build.
            for (path, version) in &subject.files {
                let writer = self.files[path].writer;
                let is_program = version.built || named::is_program(path);
                let built = writer == Some(Writer::Hook) && condition.hook_may_build() && is_program;
                files.extend((built || writer.is_none()).then(|| FileVersion { built, ..version.clone() }));
            }
        }
        files.sort_by_key(|version| version.condition);
        is_changed |= config.files != files;
        config.files = files;
        is_changed
    }

    fn subject(&mut self, at: usize) -> &mut Subject {
        self.subjects.entry(at).or_default()
    }

    fn describe(&mut self, path: &Path) -> Executable {
        // The analysis needs to know where two commands run copies of one file.
        let may_be_copy = |stamp: Stamp| {
            self.files
                .iter()
                .any(|(other, file)| other != path && file.stamp.is_some_and(|it| it.bytes == stamp.bytes))
        };
        let stamp = Stamp::of(path).filter(|&stamp| self.is_worth_hashing(stamp) || may_be_copy(stamp));
        Executable { path: path.into(), sha256: stamp.and_then(|stamp| self.hashes.read(path, stamp)) }
    }

    fn is_worth_hashing(&self, stamp: Stamp) -> bool {
        self.is_kept || stamp.bytes <= SMALL_BYTES
    }

    /// Looks at one file, and says whether it was written since the last look.
    fn look(&mut self, path: &Path) -> bool {
        let Some(file) = self.files.get_mut(path) else { return false };
        let now = Stamp::of(path);
        let then = std::mem::replace(&mut file.stamp, now);
        if then != now
            && matches!(file.state, State::Fixed)
            && !file.users.is_empty()
            && !then.zip(now).is_some_and(|(then, now)| self.hashes.is_only_touched(path, then, now))
        {
            self.changed.get_or_insert_with(|| path.into());
        }
        then != now
    }

    fn look_at_all(&mut self) {
        for path in self.files.keys().cloned().collect_vec() {
            self.look(&path);
        }
        self.wait_past_stamps();
    }

    fn look_at_own(&mut self, plan: &Plan, at: usize) {
        let files = std::mem::take(&mut self.subject(at).files);
        for (path, _) in &files {
            let was_written = self.look(path);
            let state = &mut self.files.get_mut(path).expect("it was listed").state;
            if let State::JustWritten(waiting) = state {
                waiting.remove(&at);
                let is_input = versions::input_path(plan, &plan.conditions[at]).as_ref() == Some(path);
                if was_written || !is_input && !named::is_program(path) {
                    *state = State::Output;
                } else if waiting.is_empty() {
                    *state = State::Fixed;
                }
            }
        }
        self.subject(at).files = files;
    }

    /// Takes whatever has changed for the work of `writer`, in the first launch of `condition` if any.
    fn accept_writes(&mut self, writer: Writer, condition: Option<usize>) {
        for (path, file) in &mut self.files {
            let now = Stamp::of(path);
            if std::mem::replace(&mut file.stamp, now) == now {
                continue;
            }
            // A program that is removed after each launch is still one that hooks build.
            file.writer = file.writer.max(Some(if now.is_some() { writer } else { Writer::Hook }));
            if let Some(at) = condition.filter(|_| !matches!(file.state, State::Output)) {
                file.state = State::JustWritten(file.users.iter().copied().chain([at]).collect());
            }
            self.has_news = true;
        }
        self.wait_past_stamps();
    }

    /// Makes sure that the next write to any file shows in its stamp.
    fn wait_past_stamps(&self) {
        let latest = self.files.values().filter_map(|file| Some(file.stamp?.changed_at)).max();
        latest.into_iter().for_each(wait_past);
    }

    /// Finds the files that a condition is about to be launched with.
    fn list(&mut self, plan: &Plan, at: usize) {
        let condition = &plan.conditions[at];
        let mut paths = launch_paths(plan, condition);
        paths.retain(|path| Stamp::of(path).is_some());
        for path in &paths {
            // It has been made since the start, if only now a word leads to it.
            self.files.entry(path.clone()).or_insert_with(|| File {
                stamp: Stamp::of(path),
                state: State::JustWritten([at].into()),
                writer: Some(Writer::Hook),
                ..File::default()
            });
        }
        let is_built =
            |path: &&PathBuf| self.files[*path].writer == Some(Writer::Hook) && named::is_program(path);
        let built = paths.iter().filter(is_built).cloned().collect_vec();
        // What hooks only read is a source of the program or of its data.
        let is_source = |file: &File| file.writer.is_none() || !built.is_empty();
        paths.extend(
            hook_paths(plan, condition).into_iter().filter(|it| self.files.get(it).is_some_and(is_source)),
        );
        let has_rounds = matches!(plan.order, Order::Grouped { rounds: 2.. });
        let mut files = Vec::new();
        for (stamp, path) in paths.into_iter().unique().filter_map(|path| Some((Stamp::of(&path)?, path))) {
            let built = built.contains(&path);
            let is_output = !built && self.files[&path].writer.is_some();
            let is_hashed = !is_output && self.is_worth_hashing(stamp) || built && has_rounds;
            let sha256 = is_hashed.then(|| self.hashes.read(&path, stamp)).flatten();
            let changed_nanoseconds = sha256.is_none().then(|| stamp.nanoseconds());
            let name = stored_name(plan, condition, &path);
            self.files.get_mut(&path).expect("it was added").users.insert(at);
            files.push((path, FileVersion { condition: at, path: name, sha256, changed_nanoseconds, built }));
        }
        let executable = named::find_executable(plan, condition).ok().map(|path| self.describe(&path));
        let subject = self.subject(at);
        (subject.files, subject.executable) = (files, executable);
        self.has_news = true;
    }

    /// Holds what a condition's hooks have just built against what its earlier launches ran.
    fn compare_builds(&mut self, plan: &Plan, at: usize) -> Result<(), Error> {
        let (condition, subject) = (&plan.conditions[at], self.subjects.entry(at).or_default());
        if let [name, ..] =
            &self.hashes.changed(plan, condition, std::mem::take(&mut subject.set_up).iter())[..]
        {
            return Err(Error::Refused(format!(
                "one command's setup overwrote {name}, which another runs, so one version would be compared \
                 with itself. Build each under a name of its own, or use --order grouped"
            )));
        }
        let mut changed = Vec::new();
        if subject.phase == Some(Phase::Measured) {
            let built = subject.files.iter().map(|(_, version)| version).filter(|version| version.built);
            changed = self.hashes.changed(plan, condition, built);
            // A build that differs every time, as one that holds its date does, shows nothing by that.
            subject.builds_repeat |= changed.is_empty();
            changed.retain(|_| subject.builds_repeat);
        } else if !subject.earlier.is_empty() {
            changed = self.hashes.changed(plan, condition, std::mem::take(&mut subject.earlier).iter());
        }
        changed.first().map_or(Ok(()), |name| {
            Err(Error::Refused(format!(
                "the hooks built a different executable or input than the earlier launches had: {name}. Put \
                 its sources back, or measure again"
            )))
        })
    }
}
