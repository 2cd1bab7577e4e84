//! The definition of a check, and the ways in which a check can end.

use agentwire_spec::requirements::{openbot, winclaw};
use agentwire_spec::{Api, Requirement};
use futures_util::future::LocalBoxFuture;

use super::needs::Phase;
use super::{Cx, Needs};
use crate::report::Finding;

/// One test of a requirement.
pub struct Check {
    pub requirement: Requirement,
    pub needs: Needs,
    /// The name of the check's function, which reads as a sentence.
    pub name: &'static str,
    /// The musts that this check depends on.
    ///
    /// If one of them fails, this check's result proves nothing, and its requirement is skipped. If they all pass their
    /// own checks but one is broken here, the bug is specific to this check's situation, so this check's must fails.
    pub prerequisites: &'static [Requirement],
    pub run: for<'a> fn(&'a Cx) -> LocalBoxFuture<'a, Checked>,
}

impl Check {
    pub fn is(&self, other: &Check) -> bool {
        (self.requirement, self.name, self.needs.phase) == (other.requirement, other.name, other.needs.phase)
    }

    /// The check's name with spaces, as reports show it.
    pub fn title(&self) -> String {
        let restart = match self.needs.phase {
            Phase::Stop => " (stop)",
            Phase::Kill => " (kill)",
            _ => "",
        };
        self.name.replace('_', " ") + restart
    }
}

/// Declares the `CHECKS` of a section, a row each: `REQUIREMENT, needs => function, given [PREREQUISITE, …];`.
macro_rules! checks {
    (@prerequisites) => { &[] };
    (@prerequisites $prerequisites:expr) => { &$prerequisites };
    ($($requirement:expr, $needs:expr => $function:ident $(, given $prerequisites:expr)?;)*) => {
        pub const CHECKS: &[$crate::runner::Check] = &[$($crate::runner::Check {
            requirement: $requirement,
            needs: $needs,
            name: stringify!($function),
            prerequisites: $crate::runner::checks!(@prerequisites $($prerequisites)?),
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

/// Why a check ended early.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The host broke a requirement: either the check's own, or one that the check relied on.
    ///
    /// A check can only stop for a broken requirement by returning the miss, so the ledger always receives it.
    Miss(Box<Miss>),
    /// The check cannot run here. The text says what it needs.
    Skip(String),
    /// Too few agents have requests left. The check needs this many, which a fresh host could provide.
    OutOfAgents(usize),
    /// A request got no reply on a shared connection. The retry uses a new connection for each request.
    StaleConnection,
}

impl Stop {
    /// Applies `amend` if this is a miss.
    pub fn amend(mut self, amend: impl FnOnce(&mut Miss)) -> Self {
        if let Stop::Miss(miss) = &mut self {
            amend(miss);
        }
        self
    }

    /// The skip reason: what the check needs in order to continue.
    pub fn needs(&self) -> String {
        match self {
            Stop::Miss(miss) => miss.needs(),
            Stop::Skip(needs) => needs.clone(),
            Stop::OutOfAgents(1) => "needs 1 more agent with requests left".into(),
            Stop::OutOfAgents(count) => format!("needs {count} more agents with requests left"),
            Stop::StaleConnection => "needs a host that does not close its connections".into(),
        }
    }

    /// Marks a miss as a problem of the whole host, so that it has the same title whichever check finds it.
    pub fn for_whole_host(self, kind: Kind, title: &str) -> Self {
        self.amend(|miss| (miss.kind, miss.finding.check) = (kind, title.into()))
    }
}

/// One observed violation of a requirement.
#[derive(Clone, Debug)]
pub struct Miss {
    pub requirement: Requirement,
    pub kind: Kind,
    pub finding: Finding,
}

impl Miss {
    /// The skip reason for a check that this miss has stopped.
    pub fn needs(&self) -> String {
        match (self.kind, self.finding.route) {
            (Kind::MissingRoute, Some(route)) => format!("needs the route {route}"),
            _ => needs_passing(self.requirement),
        }
    }
}

pub fn needs_passing(requirement: Requirement) -> String {
    format!("needs a host that passes {}", requirement.id)
}

/// How a miss was found. This decides whether another failure can explain the miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// The host lacks a route. That stops the checks which need the route, and explains nothing else.
    MissingRoute,
    /// The host is down or cannot be used at all.
    Outage,
    /// A single reply proves the miss, whatever else is wrong. For example, the reply does not match its schema.
    Plain,
    /// A check inferred the miss from what it observed.
    Concluded,
    /// A wait timed out.
    TimedOut,
    /// A wait timed out, and its timeout was shortened because the same requirement had timed out before.
    TimedOutAgain,
}

impl Kind {
    /// Whether another failure may be the cause of such a miss.
    pub fn can_be_explained(self) -> bool {
        self >= Kind::Concluded
    }
}

/// Ends a check that cannot run here.
pub fn skip<T>(needs: impl Into<String>) -> Checked<T> {
    Err(Stop::Skip(needs.into()))
}
