//! What a check is, and how one ends.

use agentwire_spec::requirements::{openbot, winclaw};
use agentwire_spec::{Api, Requirement};
use futures_util::future::LocalBoxFuture;

use super::needs::Phase;
use super::{Cx, Needs};
use crate::report::Finding;

/// One way of trying a requirement.
pub struct Check {
    pub requirement: Requirement,
    pub needs: Needs,
    /// The name of its function, which reads as a sentence.
    pub name: &'static str,
    /// The musts that it rests on.
    ///
    /// If one of them fails, what this check finds proves nothing, and its requirement is skipped. If they all pass
    /// their own checks and one is missed here, the cause lies in this check's situation, and a must of its own fails.
    pub premises: &'static [Requirement],
    pub run: for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, Checked>,
}

impl Check {
    pub fn is(&self, other: &Check) -> bool {
        (self.requirement, self.name, self.needs.phase) == (other.requirement, other.name, other.needs.phase)
    }

    /// Its name as words.
    pub fn title(&self) -> String {
        let restart = match self.needs.phase {
            Phase::Stop => " (stop)",
            Phase::Kill => " (kill)",
            _ => "",
        };
        self.name.replace('_', " ") + restart
    }
}

/// Declares the `CHECKS` of a section, a row each: `REQUIREMENT, needs => function, given [PREMISE, …];`.
macro_rules! checks {
    (@premises) => { &[] };
    (@premises $premises:expr) => { &$premises };
    ($($requirement:expr, $needs:expr => $function:ident $(, given $premises:expr)?;)*) => {
        pub const CHECKS: &[$crate::runner::Check] = &[$($crate::runner::Check {
            requirement: $requirement,
            needs: $needs,
            name: stringify!($function),
            premises: $crate::runner::checks!(@premises $($premises)?),
            run: |cx| Box::pin($function(cx)),
        }),*];
    };
}
pub(crate) use checks;

/// The requirement that an API answers at all.
pub fn answers(api: Api) -> Requirement {
    match api {
        Api::OpenBot => openbot::host::ANSWERS,
        Api::WinClaw => winclaw::host::ANSWERS,
    }
}

pub type Checked<T = ()> = Result<T, Stop>;

/// Why a check did not get to its end.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The host broke a requirement: the check's own, or one that it needed on the way.
    ///
    /// There is no way to stop for a broken requirement but with the miss itself, so the ledger always learns of it.
    Miss(Box<Miss>),
    /// It cannot be tried here. The text says what it would take.
    Skip(String),
    /// Too few agents have requests left for it. A fresh host would have this many.
    Starved(usize),
    /// A request got no reply on a connection that it shared. Another go has connections of its own.
    Lapsed,
}

impl Stop {
    /// Adds to it, if it is a miss.
    pub fn amend(mut self, amend: impl FnOnce(&mut Miss)) -> Self {
        if let Stop::Miss(miss) = &mut self {
            amend(miss);
        }
        self
    }

    /// What it would take to get past it.
    pub fn needs(&self) -> String {
        match self {
            Stop::Miss(miss) => miss.needs(),
            Stop::Skip(needs) => needs.clone(),
            Stop::Starved(1) => "needs 1 more agent with requests left".into(),
            Stop::Starved(count) => format!("needs {count} more agents with requests left"),
            Stop::Lapsed => "needs a host that keeps its connections open".into(),
        }
    }

    /// Makes a fact about the whole host of it, which reads the same whichever check comes upon it.
    pub fn of_the_host(self, kind: Kind, title: &str) -> Self {
        self.amend(|miss| (miss.kind, miss.finding.check) = (kind, title.into()))
    }
}

/// One time that a requirement was broken.
#[derive(Clone, Debug)]
pub struct Miss {
    pub requirement: Requirement,
    pub kind: Kind,
    pub finding: Finding,
}

impl Miss {
    /// What a check needs that it has stopped.
    pub fn needs(&self) -> String {
        match (self.kind, self.finding.route) {
            (Kind::MissingRoute, Some(route)) => format!("needs the route {route}"),
            _ => needs_kept(self.requirement),
        }
    }
}

pub fn needs_kept(requirement: Requirement) -> String {
    format!("needs a host that keeps {}", requirement.id)
}

/// How a miss was found, which decides whether another can explain it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The host lacks a route. That stops the checks which need the route, and explains nothing else.
    MissingRoute,
    /// The host is down or cannot be used at all.
    Outage,
    /// One reply shows it, whatever else is wrong: it does not fit its schema, say.
    Plain,
    /// A check concluded it.
    Concluded,
    /// A deadline passed.
    Late,
    /// A deadline passed that was short, since the host had missed the same one before.
    LateAgain,
}

impl Kind {
    /// Whether another failure may be its cause.
    pub fn can_be_explained(self) -> bool {
        self >= Kind::Concluded
    }
}

/// Ends a check that cannot be tried here.
pub fn skip<T>(needs: impl Into<String>) -> Checked<T> {
    Err(Stop::Skip(needs.into()))
}
