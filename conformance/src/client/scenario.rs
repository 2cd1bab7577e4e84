//! A scenario, and the ways in which it can end without passing.

use agentwire_spec::Level;
use futures_util::future::LocalBoxFuture;

use super::trial::Trial;
use crate::report::Verdict;

pub type Judged<T = ()> = Result<T, Miss>;

/// One statement about a client, and the function that tests it.
pub struct Scenario {
    pub id: &'static str,
    /// A `must` follows from the vendor's page. A `should` comes from problems that are known in practice.
    pub level: Level,
    pub sentence: &'static str,
    /// The name of the function that plays the scenario.
    pub name: &'static str,
    pub play: for<'a> fn(&'a Trial<'a>) -> LocalBoxFuture<'a, Judged>,
}

impl Scenario {
    /// The scenario's name with spaces, as reports show it.
    pub fn title(&self) -> String {
        self.name.replace('_', " ")
    }

    pub fn untried(&self) -> Verdict {
        Verdict::skipped(self.id, self.level, self.sentence.to_owned())
    }
}

/// Declares `SCENARIOS`, in the order of the report.
macro_rules! scenarios {
    ($($level:ident $id:literal $play:ident, $sentence:literal;)*) => {
        pub const SCENARIOS: &[$crate::client::scenario::Scenario] = &[$($crate::client::scenario::Scenario {
            id: $id,
            level: agentwire_spec::Level::$level,
            sentence: $sentence,
            name: stringify!($play),
            play: |trial| Box::pin($play(trial)),
        }),*];
    };
}
pub(super) use scenarios;

pub enum Miss {
    /// The client broke the statement.
    Broken { expected: String, found: String },
    /// The client did nothing wrong, but never did the thing under test. The text is the skip reason.
    Untried(&'static str),
    /// The mock host or the command could not be started.
    Unusable(anyhow::Error),
}

impl<E: Into<anyhow::Error>> From<E> for Miss {
    fn from(error: E) -> Self {
        Miss::Unusable(error.into())
    }
}

pub fn expect(holds: bool, expected: impl Into<String>, found: impl Into<String>) -> Judged {
    if holds { Ok(()) } else { Err(Miss::Broken { expected: expected.into(), found: found.into() }) }
}
