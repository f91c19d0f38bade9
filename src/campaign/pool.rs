//! The launchers that are not in use, and the controls under which they run.

use super::Error;
use crate::host::{Guardian, InForce};
use crate::launch::{DriverCpus, Launcher, Setup};
use crate::record::{Control, Plan, Schedule};
use std::collections::BTreeSet;
use std::rc::Rc;

/// A launcher, and what has been done to it.
pub struct Lease {
    pub launcher: Launcher,
    /// The CPUs that it is pinned to, or none. It is `None` where they have yet to be set.
    cpus: Option<Vec<usize>>,
    is_admitted: bool,
}

pub struct Pool {
    idle: Vec<Lease>,
    /// The launchers under which daemons live.
    with_daemons: Vec<Launcher>,
    pub driver: Rc<DriverCpus>,
    pub controls: InForce,
    as_root: bool,
    /// The pinned CPU is a guess, and other programs may be running on the rest.
    pin_is_guess: bool,
}

impl Pool {
    pub fn new(plan: &Plan, guardian: Option<Guardian>) -> Self {
        Self {
            idle: Vec::new(),
            with_daemons: Vec::new(),
            driver: Rc::new(DriverCpus::read()),
            controls: InForce::new(plan, guardian),
            as_root: plan.running.as_root,
            pin_is_guess: false,
        }
    }

    /// Applies the controls for the schedule's CPUs, in place of any that are in force.
    pub fn apply(&mut self, schedule: &Schedule) -> Result<(), Error> {
        self.driver.restore();
        self.pin_is_guess = schedule.pin_is_guess;
        if self.controls.has_changed_machine() {
            self.idle.clear();
        }
        self.controls.apply(schedule)?;
        if self.controls.has_changed_machine() {
            // A shield has taken CPUs from the driver too, and each launcher holds the old ones.
            self.idle.clear();
            self.driver = Rc::new(DriverCpus::read());
        }
        // The controls that act on a launcher are read back from the first one.
        let lease = self.take(&schedule.all_cpus())?;
        self.give_back(lease);
        Ok(())
    }

    /// An idle launcher whose programs run on `cpus`, or with none on the user's own.
    fn take(&mut self, cpus: &[usize]) -> Result<Lease, Error> {
        let mut lease = self.idle.pop().map_or_else(|| self.spawn(), Ok)?;
        if self.controls.is_applied() && !std::mem::replace(&mut lease.is_admitted, true) {
            self.controls.admit(lease.launcher.pid())?;
            lease.cpus = None;
        }
        self.pin(&mut lease, cpus)?;
        Ok(lease)
    }

    /// A launcher that is ready for a launch, which the driver has made way for.
    pub fn take_for_launch(&mut self, cpus: &[usize], is_short: bool) -> Result<Lease, Error> {
        let mut lease = self.take(cpus)?;
        if self.controls.before_launch(lease.launcher.pid())? {
            lease.cpus = None;
            self.pin(&mut lease, cpus)?;
        }
        self.make_way(cpus, is_short);
        Ok(lease)
    }

    /// Moves the driver for work on `cpus`. It never enters a shield.
    pub fn make_way(&self, cpus: &[usize], is_short: bool) {
        let is_shielded = self.controls.has(Control::Shield);
        // A driver that had to queue on a busy CPU would leave the measured one idle between launches,
        // and Linux would move a neighbour there. Left free, it takes an idle CPU where there is one.
        let stays_free = self.pin_is_guess && !is_shielded && !is_short;
        self.driver.make_way(if stays_free { &[] } else { cpus }, is_short && !is_shielded);
    }

    fn pin(&self, lease: &mut Lease, cpus: &[usize]) -> Result<(), Error> {
        if lease.cpus.as_deref() != Some(cpus) || !InForce::is_pinned(lease.launcher.pid(), cpus) {
            self.controls.pin(lease.launcher.pid(), cpus, self.driver.original())?;
            lease.cpus = Some(cpus.to_vec());
        }
        Ok(())
    }

    fn spawn(&mut self) -> Result<Lease, Error> {
        let setup = Setup {
            freeze_layout: self.controls.wants(Control::Aslr),
            own_session: self.controls.needs_session(),
            as_root: self.as_root,
        };
        let launcher = Launcher::spawn(setup, self.driver.clone())?;
        self.controls.report_aslr(launcher.layout_refusal);
        Ok(Lease { launcher, cpus: None, is_admitted: false })
    }

    /// The controls that were out of force during the launch that has just ended under this lease.
    pub fn lapsed(&mut self, lease: &Lease) -> Result<BTreeSet<Control>, Error> {
        let cpus = lease.cpus.as_deref().unwrap_or_default();
        let lost_pin = !lease.launcher.dead && !InForce::is_pinned(lease.launcher.pid(), cpus);
        Ok(self.controls.lapsed()?.into_iter().chain(lost_pin.then_some(Control::Pin)).collect())
    }

    pub fn give_back(&mut self, lease: Lease) {
        if lease.launcher.keeps_daemons {
            self.with_daemons.push(lease.launcher);
        } else if !lease.launcher.dead {
            self.idle.push(lease);
        }
    }

    pub fn end_daemons(&mut self) {
        self.with_daemons.clear();
    }

    /// Ends the launchers with their daemons, and puts the machine back.
    pub fn finish(&mut self) -> Result<(), Error> {
        self.idle.clear();
        self.end_daemons();
        self.driver.restore();
        Ok(self.controls.finish()?)
    }
}
