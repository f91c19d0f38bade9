//! The block loop: a plan and the launches so far go in, and the rest of the launches go into the
//! evidence. It neither prints nor judges.

mod agenda;
mod block;
mod executable;
mod hooks;
mod pacing;
mod process;
mod reload;
mod rig;
mod sizing;
mod steps;
mod tally;
mod turns;
mod valgrind;

pub use agenda::{intact_launches, is_finished};
pub use executable::{changed_executables, resolve_executables};
pub use sizing::preview_schedule;

use crate::evidence::{self, Store};
use crate::host::{self, Guardian};
use crate::launch::{self, HookRunner};
use crate::record::{Ending, Evidence, KernelRun, Launch, Placement, Plan, Session, Topology};
use std::collections::BTreeMap;
use std::time::{Instant, SystemTime};

/// By case, what a launch's standard output says, or why that case failed.
pub type Printed = Vec<(String, Result<KernelRun, String>)>;
pub type ChooseCpus = fn(&Topology, usize, Placement, &BTreeMap<usize, f64>) -> Option<Vec<usize>>;

/// What the loop needs from the modules that plan, judge and print.
pub struct Advice<'a> {
    pub choose_cpus: ChooseCpus,
    pub digests_agree: fn(&Plan, &[Launch]) -> bool,
    pub widest_interval: fn(&Plan, &[Launch]) -> Option<f64>,
    pub read_output: fn(&[u8]) -> Result<Printed, String>,
    /// Called between launches, never during one.
    pub progress: &'a mut dyn FnMut(Progress),
}

pub struct Progress<'a> {
    /// Such as `warming up`.
    pub activity: &'static str,
    pub condition: &'a str,
    /// Measured launches. `planned` is 0 until the count is settled.
    pub done: u64,
    pub planned: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Launch(#[from] launch::Error),
    #[error(transparent)]
    Host(#[from] host::Error),
    #[error(transparent)]
    Evidence(#[from] evidence::Error),
    /// What was asked for cannot be done with these programs or on this machine.
    #[error("{0}")]
    Refused(String),
    /// A launch, hook or check failed, which the evidence records. [`run`] never returns this.
    #[error("a failure ended the campaign")]
    Failed,
}

struct Campaign<'a, 'b> {
    evidence: &'a mut Evidence,
    store: &'a mut Store,
    advice: Advice<'b>,
    rig: rig::Rig,
    hooks: Option<HookRunner>,
    reloads: Option<reload::Reloads>,
    tallies: Vec<tally::Tally>,
    /// What each condition's launches share, built on first use.
    recipes: Vec<Option<std::rc::Rc<process::Recipe>>>,
    /// Each condition's group, worked out on first use and whenever the plan has grown.
    peers: Vec<std::rc::Rc<[usize]>>,
    /// The config has changed since it was saved.
    unsaved: bool,
    began: Instant,
    done: u64,
    planned: u64,
}

/// Runs what is left of the campaign as a new session, whose ending says how far it got. The
/// machine is put back before this returns, and `evidence` holds every launch even after an error.
/// The caller has [caught](crate::sys::signals::catch) signals.
pub fn run(
    evidence: &mut Evidence,
    store: &mut Store,
    guardian: Option<Guardian>,
    advice: Advice,
) -> Result<(), Error> {
    let rig = rig::Rig::new(&evidence.config.plan, guardian)?;
    evidence.sessions.push(Session {
        started: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
        machine_fingerprint: host::machine_fingerprint(),
        counting: rig.counting(&evidence.config.plan),
        ..Session::default()
    });
    store.save_sessions(&evidence.sessions)?;
    let tallies = tally::recount(evidence);
    let done = tallies.iter().map(|tally| u64::from(tally.measured)).sum();
    let recipes = vec![None; tallies.len()];
    let mut campaign = Campaign {
        evidence,
        store,
        advice,
        rig,
        hooks: None,
        reloads: None,
        tallies,
        recipes,
        peers: Vec::new(),
        unsaved: false,
        began: Instant::now(),
        done,
        planned: 0,
    };
    let outcome = campaign.run_steps();
    campaign.close(outcome)
}

impl Campaign<'_, '_> {
    fn plan(&self) -> &Plan {
        &self.evidence.config.plan
    }

    fn session(&mut self) -> &mut Session {
        self.evidence.sessions.last_mut().expect("run began one")
    }

    fn announce(&mut self, activity: &'static str, condition: usize) {
        let condition = &self.evidence.config.plan.conditions[condition].name;
        (self.advice.progress)(Progress { activity, condition, done: self.done, planned: self.planned });
    }

    /// Appends a block's launches to the evidence.
    fn record(&mut self, mut launches: Vec<Launch>) -> Result<(), Error> {
        self.save_config()?;
        for launch in &mut launches {
            launch.session = self.evidence.sessions.len() - 1;
            self.tallies[launch.condition].count(launch, true);
            self.done += u64::from(launch.phase == crate::record::Phase::Measured);
        }
        self.store.append(&launches)?;
        let failed = launches.iter().any(|launch| launch.outcome != crate::record::Outcome::Ok);
        self.evidence.launches.append(&mut launches);
        if failed { self.fail() } else { Ok(()) }
    }

    fn fail(&self) -> Result<(), Error> {
        if self.plan().running.keep_going { Ok(()) } else { Err(Error::Failed) }
    }

    fn save_config(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.unsaved) {
            self.store.save_config(&self.evidence.config)?;
        }
        Ok(())
    }

    fn close(mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        let restored = self.rig.finish();
        let (ending, outcome) = match outcome {
            Ok(()) => (Ending::Complete, Ok(())),
            Err(Error::Launch(launch::Error::Signal(signal))) => (Ending::Signal(signal), Ok(())),
            Err(Error::Failed) => (Ending::Stopped, Ok(())),
            Err(error) => (Ending::Stopped, Err(error)),
        };
        let (controls, restoration) = (self.rig.reports(), self.rig.restoration.take());
        let session = self.session();
        (session.controls, session.restoration, session.ending) = (controls, restoration, Some(ending));
        let saved = self.save_config().and_then(|()| {
            self.store.save_sessions(&self.evidence.sessions)?;
            Ok(self.store.sync()?)
        });
        restored.and(outcome).and(saved)
    }
}
