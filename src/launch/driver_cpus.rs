//! The CPUs on which the driver itself runs.

use crate::sys::scheduling::{self, SELF};
use std::cell::{Cell, RefCell};

/// The driver normally keeps off the measured CPUs. But waking a process on another, idle CPU takes
/// longer than a short launch does, and lets the measured CPU fall asleep between launches. So when
/// it has nothing to do but wait, it may sleep on the measured CPU, and leave it if work turns up.
pub struct DriverCpus {
    original: Vec<usize>,
    measured: RefCell<Vec<usize>>,
    place: Cell<Place>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Anywhere,
    OffMeasured,
    OnMeasured,
}

impl DriverCpus {
    pub fn read() -> Self {
        let original = scheduling::affinity(SELF).unwrap_or_default();
        Self { original, measured: RefCell::default(), place: Cell::new(Place::Anywhere) }
    }

    /// The CPUs that the user gave the driver.
    pub fn original(&self) -> &[usize] {
        &self.original
    }

    /// Moves the driver for a launch on `measured`, which is empty for an unpinned one.
    pub fn make_way(&self, measured: &[usize], is_short: bool) {
        if *self.measured.borrow() != measured {
            self.restore();
            self.measured.replace(measured.to_vec());
        }
        self.go(match measured {
            [] => Place::Anywhere,
            [_] if is_short => Place::OnMeasured,
            _ => Place::OffMeasured,
        });
    }

    pub fn leave_measured(&self) {
        if self.place.get() == Place::OnMeasured {
            self.go(Place::OffMeasured);
        }
    }

    /// Call this before starting anything that inherits the driver's CPUs.
    pub fn restore(&self) {
        self.go(Place::Anywhere);
    }

    fn go(&self, place: Place) {
        if self.place.replace(place) == place {
            return;
        }
        let measured = self.measured.borrow();
        let cpus: Vec<usize> = match place {
            Place::Anywhere => self.original.clone(),
            Place::OffMeasured => {
                self.original.iter().copied().filter(|cpu| !measured.contains(cpu)).collect()
            }
            Place::OnMeasured => measured.clone(),
        };
        // This fails where there is no other CPU, or a shield keeps the driver out. It then stays put.
        let _ = scheduling::set_affinity(SELF, &cpus);
    }
}

impl Drop for DriverCpus {
    fn drop(&mut self) {
        self.restore();
    }
}
