//! Deadlines, such that a host that hangs costs one wait and not one for each check.
//!
//! Only time that was lost to a broken must counts against a run. So a slow host or a busy machine never cuts a run
//! short, and a run that is cut short always has a failure to show.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use agentwire_spec::Requirement;
use tokio::time::Instant;

use crate::host::AGAIN;

/// A real agent gets this many timeouts for a turn.
pub const REAL_TURN: u32 = 4;
/// The timeouts that a run may lose: enough for a reply of one API and a real turn of the other to be missed.
const MOST_LOST: f64 = 5.2;
/// The timeouts that a run spends on shrinking its failures.
const SHRINKING: u32 = 2;

pub struct Patience {
    timeout: Duration,
    /// The requirements whose deadline the host has missed.
    missed: RefCell<Vec<Requirement>>,
    lost: Cell<Duration>,
    /// Up to when lost time has been counted, since checks that run side by side lose the same time.
    counted_to: Cell<Instant>,
    shrinking: Cell<Duration>,
}

/// A wait on behalf of one requirement.
pub struct Wait {
    pub began: Instant,
    pub span: Duration,
    pub limit: Limit,
}

/// What sets the length of a wait.
pub enum Limit {
    Timeout,
    /// The host has missed this deadline before.
    Again,
    /// The run has lost too much time already.
    Run,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self {
            timeout,
            missed: RefCell::default(),
            lost: Cell::default(),
            counted_to: Cell::new(Instant::now()),
            shrinking: Cell::default(),
        }
    }

    /// Begins a wait of `timeouts` times the timeout.
    pub fn wait(&self, requirement: Requirement, timeouts: u32) -> Wait {
        let (span, limit) = match self.missed.borrow().contains(&requirement) {
            true => (self.timeout * timeouts / AGAIN, Limit::Again),
            false => (self.timeout * timeouts, Limit::Timeout),
        };
        let (span, limit) = if span <= self.left() { (span, limit) } else { (self.left(), Limit::Run) };
        Wait { began: Instant::now(), span, limit }
    }

    fn left(&self) -> Duration {
        let lost = self.lost.get();
        self.timeout.mul_f64(MOST_LOST).saturating_sub(if lost.is_zero() { lost } else { lost + self.shrinking.get() })
    }

    /// Records a missed deadline, so that later waits for the same are short.
    pub fn miss(&self, requirement: Requirement) {
        self.missed.borrow_mut().push(requirement);
    }

    /// Records that the time from `since` until now has brought only a failure.
    pub fn lose(&self, since: Instant) {
        let now = Instant::now();
        self.lost.set(self.lost.get() + (now - since.max(self.counted_to.replace(now))));
    }

    /// Records time that was spent on shrinking, and tells whether there is any left.
    pub fn shrink_for(&self, took: Duration) -> bool {
        self.shrinking.set(self.shrinking.get() + took);
        self.shrinking.get() < self.timeout * SHRINKING && !self.is_over()
    }

    pub fn has_missed_a_deadline(&self) -> bool {
        !self.missed.borrow().is_empty()
    }

    pub fn is_over(&self) -> bool {
        self.left() < self.timeout / AGAIN
    }
}
