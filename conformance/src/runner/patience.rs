//! Deadlines, such that a host that hangs costs one wait and not one for each check.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use agentwire_spec::Requirement;
use tokio::time::Instant;

/// A real agent gets this many timeouts for a turn.
pub const REAL_TURN: u32 = 4;
/// Once a wait has been in vain, the run ends this many timeouts after that wait began.
const GRACE: u32 = 5;
/// Waits for something that the host is already known not to do are this many times shorter.
const AGAIN: u32 = 10;

pub struct Patience {
    timeout: Duration,
    missed: RefCell<Vec<Requirement>>,
    give_up_at: Cell<Option<Instant>>,
}

/// A wait on behalf of one requirement.
pub struct Wait<'a> {
    patience: &'a Patience,
    requirement: Requirement,
    began: Instant,
    span: Duration,
}

/// What it means that a wait is over.
pub enum Late {
    /// The host has had all of this span.
    Missed(Duration),
    /// It has missed this deadline before.
    Again,
    /// The run has lost too much time already.
    GivenUp,
}

impl Patience {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, missed: RefCell::default(), give_up_at: Cell::default() }
    }

    /// Begins a wait of `timeouts` times the timeout.
    pub fn wait(&self, requirement: Requirement, timeouts: u32) -> Wait<'_> {
        Wait { patience: self, requirement, began: Instant::now(), span: self.timeout * timeouts }
    }

    /// Whether the host has missed a deadline.
    pub fn is_tried(&self) -> bool {
        self.give_up_at.get().is_some()
    }

    pub fn is_over(&self) -> bool {
        self.give_up_at.get().is_some_and(|end| Instant::now() >= end)
    }
}

impl Wait<'_> {
    fn is_repeat(&self) -> bool {
        self.patience.missed.borrow().contains(&self.requirement)
    }

    pub fn deadline(&self) -> Instant {
        let own = self.began + if self.is_repeat() { self.span / AGAIN } else { self.span };
        self.patience.give_up_at.get().map_or(own, |end| own.min(end))
    }

    /// Records that the deadline has passed.
    pub fn expire(self) -> Late {
        if self.is_repeat() {
            return Late::Again;
        }
        if self.deadline() < self.began + self.span {
            return Late::GivenUp;
        }
        self.patience.missed.borrow_mut().push(self.requirement);
        if !self.patience.is_tried() {
            self.patience.give_up_at.set(Some(self.began + self.patience.timeout * GRACE));
        }
        Late::Missed(self.span)
    }
}
