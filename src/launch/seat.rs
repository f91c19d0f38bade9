//! Where the driver itself runs.

use crate::sys::scheduling::{self, SELF};

/// The driver normally keeps off the measured CPUs. But waking a process on another, idle CPU takes
/// longer than a short launch does, and lets the measured CPU fall asleep between launches. So when
/// it has nothing to do but wait, it may sleep on the measured CPU, and step away if work turns up.
pub struct Seat {
    home: Vec<usize>,
    measured: Vec<usize>,
    place: Place,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Home,
    Away,
    Beside,
}

impl Seat {
    pub fn new() -> Self {
        Self {
            home: scheduling::affinity(SELF).unwrap_or_default(),
            measured: Vec::new(),
            place: Place::Home,
        }
    }

    /// The CPUs that the user gave the driver.
    pub fn home(&self) -> &[usize] {
        &self.home
    }

    /// Takes a place for a launch on `measured`, which is empty for an unpinned one.
    pub fn take(&mut self, measured: &[usize], beside: bool) {
        if self.measured != measured {
            self.go_home();
            self.measured = measured.to_vec();
        }
        self.go(match measured {
            [] => Place::Home,
            [_] if beside => Place::Beside,
            _ => Place::Away,
        });
    }

    pub fn step_away(&mut self) {
        if self.place == Place::Beside {
            self.go(Place::Away);
        }
    }

    /// Before starting anything that inherits the driver's CPUs.
    pub fn go_home(&mut self) {
        self.go(Place::Home);
    }

    fn go(&mut self, place: Place) {
        if std::mem::replace(&mut self.place, place) == place {
            return;
        }
        let cpus: Vec<usize> = match place {
            Place::Home => self.home.clone(),
            Place::Away => self.home.iter().copied().filter(|cpu| !self.measured.contains(cpu)).collect(),
            Place::Beside => self.measured.clone(),
        };
        // This fails where there is no other CPU, or a shield keeps the driver out. It stays put.
        let _ = scheduling::set_affinity(SELF, &cpus);
    }
}

impl Default for Seat {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.go_home();
    }
}
