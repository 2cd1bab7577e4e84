//! A scenario, and the ways in which it can end short of a pass.

use agentwire_spec::Level;
use futures_util::future::LocalBoxFuture;

use super::trial::Trial;
use crate::report::Verdict;

pub type Judged<T = ()> = Result<T, Miss>;

/// One statement about a client, and how to put it to the test.
pub struct Scenario {
    pub id: &'static str,
    /// A `must` follows from the vendor's page. A `should` is known from the field.
    pub level: Level,
    pub sentence: &'static str,
    /// The name of the function that plays it.
    pub name: &'static str,
    pub play: for<'a> fn(&'a Trial<'a>) -> LocalBoxFuture<'a, Judged>,
}

impl Scenario {
    /// Its name as words.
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
    /// The client did nothing wrong, and nothing that shows the statement. This is what it would need.
    Untried(&'static str),
    /// The scenario could not be staged, or the command not started.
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
