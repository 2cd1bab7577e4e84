//! What a check is, and how one ends.

use agentwire_spec::Requirement;
use futures_util::future::LocalBoxFuture;

use super::{Cx, Needs};
use crate::report::Finding;

/// One way of trying a requirement.
pub struct Check {
    pub requirement: Requirement,
    pub needs: Needs,
    /// The name of its function, which reads as a sentence.
    pub name: &'static str,
    pub run: for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, Checked>,
}

impl Check {
    pub fn is(&self, other: &Check) -> bool {
        (self.requirement, self.name) == (other.requirement, other.name)
    }

    /// Its name as words.
    pub fn title(&self) -> String {
        self.name.replace('_', " ")
    }
}

/// Declares the `CHECKS` of a section, a line each: `REQUIREMENT, needs => function;`.
macro_rules! checks {
    ($($requirement:expr, $needs:expr => $function:ident;)*) => {
        pub const CHECKS: &[$crate::runner::Check] = &[$($crate::runner::Check {
            requirement: $requirement,
            needs: $needs,
            name: stringify!($function),
            run: |cx| Box::pin($function(cx)),
        }),*];
    };
}
pub(crate) use checks;

pub type Checked<T = ()> = Result<T, Stop>;

/// Why a check did not get to its end.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The host broke a requirement: the check's own, or one that it needed on the way.
    Miss(Box<Miss>),
    /// It needs a requirement that is already known to be broken.
    Blocked(Requirement),
    /// It cannot be tried here. The text says what it would take.
    Skip(String),
    /// Too few agents have requests left for it. A fresh host would have this many.
    Starved(usize),
    /// A request got no reply on a connection that it shared. Another go has connections of its own.
    Lapsed,
}

impl Stop {
    /// The broken requirement that is behind it, if one is.
    pub fn cause(&self) -> Option<Requirement> {
        match self {
            Stop::Miss(miss) => Some(miss.requirement),
            Stop::Blocked(requirement) => Some(*requirement),
            Stop::Skip(_) | Stop::Starved(_) | Stop::Lapsed => None,
        }
    }

    /// Adds to it, if it is a miss.
    pub fn amend(mut self, amend: impl FnOnce(&mut Miss)) -> Self {
        if let Stop::Miss(miss) = &mut self {
            amend(miss);
        }
        self
    }
}

#[derive(Clone, Debug)]
pub struct Miss {
    pub requirement: Requirement,
    pub finding: Finding,
    /// The requirements through which the check looked. If one of them is broken, this miss proves nothing.
    pub witnesses: Vec<Requirement>,
}

/// Keeps one fault from being reported under many names.
pub trait Given {
    /// Declares that a miss here proves nothing if any of `witnesses` is broken, since that would explain it.
    fn given(self, witnesses: &[Requirement]) -> Self;

    /// Charges to `instead` what would be charged to `usual`.
    fn blaming(self, instead: Requirement, usual: Requirement) -> Self;
}

impl<T> Given for Checked<T> {
    fn given(self, witnesses: &[Requirement]) -> Self {
        self.map_err(|stop| stop.amend(|miss| miss.witnesses.extend(witnesses)))
    }

    fn blaming(self, instead: Requirement, usual: Requirement) -> Self {
        let charge = |miss: &mut Miss| {
            if miss.requirement == usual {
                miss.requirement = instead;
                miss.witnesses.push(usual);
            }
        };
        self.map_err(|stop| stop.amend(charge))
    }
}

/// Ends a check that cannot be tried here.
pub fn skip<T>(needs: impl Into<String>) -> Checked<T> {
    Err(Stop::Skip(needs.into()))
}
