//! Deadlines, such that a host that hangs costs one wait and not one for each check.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use agentwire_spec::Requirement;
use tokio::time::Instant;

/// A real agent gets this many timeouts for a turn.
pub const REAL_TURN: u32 = 4;
/// Once a wait has been in vain, the run ends this many timeouts after that wait began. That leaves room for a reply
/// of one API and a real turn of the other to be missed.
const GRACE: f64 = 5.2;
/// A host can also waste time and miss no deadline, with errors that are slow to come or streams that run away. Once
/// that and shrinking have taken this many timeouts, the run gets [`LAST_CALL`] more.
const WASTE: u32 = 3;
const LAST_CALL: u32 = 1;
/// The timeouts that a run spends on shrinking its failures.
const SHRINKING: u32 = 2;
/// Waits for something that the host is already known not to do are this many times shorter.
pub const AGAIN: u32 = 10;

pub struct Patience {
    timeout: Duration,
    missed: RefCell<Vec<Requirement>>,
    give_up_at: Cell<Option<Instant>>,
    wasted: Cell<Duration>,
    /// Up to when waste has been counted, since checks that run side by side waste the same time.
    counted_to: Cell<Instant>,
    shrinking: Cell<Duration>,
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
        Self {
            timeout,
            missed: RefCell::default(),
            give_up_at: Cell::default(),
            wasted: Cell::default(),
            counted_to: Cell::new(Instant::now()),
            shrinking: Cell::default(),
        }
    }

    /// Begins a wait of `timeouts` times the timeout.
    pub fn wait(&self, requirement: Requirement, timeouts: u32) -> Wait<'_> {
        Wait { patience: self, requirement, began: Instant::now(), span: self.timeout * timeouts }
    }

    /// Records that the time from `since` until now has brought only a failure.
    pub fn waste(&self, since: Instant) {
        let now = Instant::now();
        self.wasted.set(self.wasted.get() + (now - since.max(self.counted_to.replace(now))));
        if self.wasted.get() + self.shrinking.get() >= self.timeout * WASTE {
            self.give_up_by(now + self.timeout * LAST_CALL);
        }
    }

    /// Records time that was spent on shrinking, and tells whether there is any left.
    pub fn shrink_for(&self, took: Duration) -> bool {
        self.shrinking.set(self.shrinking.get() + took);
        self.shrinking.get() < self.timeout * SHRINKING && !self.is_over()
    }

    fn give_up_by(&self, end: Instant) {
        self.give_up_at.set(Some(self.give_up_at.get().map_or(end, |earlier| earlier.min(end))));
    }

    /// Whether the host has missed a deadline, or wasted as much time.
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
        self.patience.give_up_by(self.began + self.patience.timeout.mul_f64(GRACE));
        Late::Missed(self.span)
    }
}
