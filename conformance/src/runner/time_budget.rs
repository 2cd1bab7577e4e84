//! The time budget of a run, which keeps a host that hangs from costing a full timeout in every check.
//!
//! Only time that is lost to a broken must counts against the budget. So a slow host or a busy machine never ends a run
//! early, and a run that ends early always reports a failure.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use agentwire_spec::Requirement;
use tokio::time::Instant;

use crate::host::REPEAT_DIVISOR;

/// A real agent gets this many timeouts for a turn.
pub const REAL_TURN: u32 = 4;
/// How many timeouts a run may lose. This is enough for one reply on one API and one real turn on the other to time
/// out.
const MOST_LOST: f64 = 5.2;
/// How many timeouts a run may spend on shrinking its failures.
const SHRINKING: u32 = 2;

pub struct TimeBudget {
    timeout: Duration,
    /// The requirements for which a wait has timed out.
    missed: RefCell<Vec<Requirement>>,
    lost: Cell<Duration>,
    /// Lost time has been counted up to this instant. Concurrent checks lose the same time, which must count only once.
    counted_to: Cell<Instant>,
    shrinking: Cell<Duration>,
}

/// A wait for something that one requirement promises.
pub struct Wait {
    pub began: Instant,
    pub span: Duration,
    pub limit: Limit,
}

/// What sets the length of a wait.
pub enum Limit {
    Timeout,
    /// A wait for the same requirement has timed out before.
    Again,
    /// The run has lost too much time already.
    Run,
}

impl TimeBudget {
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
            true => (self.timeout * timeouts / REPEAT_DIVISOR, Limit::Again),
            false => (self.timeout * timeouts, Limit::Timeout),
        };
        let (span, limit) = if span <= self.left() { (span, limit) } else { (self.left(), Limit::Run) };
        Wait { began: Instant::now(), span, limit }
    }

    fn left(&self) -> Duration {
        let lost = self.lost.get();
        self.timeout.mul_f64(MOST_LOST).saturating_sub(if lost.is_zero() { lost } else { lost + self.shrinking.get() })
    }

    /// Records a timeout, so that later waits for the same requirement are shorter.
    pub fn miss(&self, requirement: Requirement) {
        self.missed.borrow_mut().push(requirement);
    }

    /// Counts the time from `since` until now as lost to a failure.
    pub fn lose(&self, since: Instant) {
        let now = Instant::now();
        self.lost.set(self.lost.get() + (now - since.max(self.counted_to.replace(now))));
    }

    /// Records time spent on shrinking, and returns whether any is left.
    pub fn shrink_for(&self, took: Duration) -> bool {
        self.shrinking.set(self.shrinking.get() + took);
        self.shrinking.get() < self.timeout * SHRINKING && !self.is_exhausted()
    }

    pub fn has_missed_a_deadline(&self) -> bool {
        !self.missed.borrow().is_empty()
    }

    pub fn is_exhausted(&self) -> bool {
        self.left() < self.timeout / REPEAT_DIVISOR
    }
}
