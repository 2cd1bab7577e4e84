//! Known failures, so that CI can be green on the way to conformance and still notice each change.

use std::collections::BTreeMap;
use std::str::FromStr;

use super::{Outcome, Report};

/// The requirements that are known to fail or to be skipped. All others are expected to be kept.
///
/// As text, it has a line `fail ID` or `skip ID` for each, and `#` begins a comment.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<String, Outcome>);

/// A line of a baseline that cannot be read.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: expected `fail ID` or `skip ID`, found `{text}`")]
pub struct BaselineError {
    line: usize,
    text: String,
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut entries = BTreeMap::new();
        for (line, text) in (1..).zip(text.lines()) {
            let words: Vec<&str> = text.split('#').next().unwrap_or_default().split_whitespace().collect();
            match words[..] {
                [] => continue,
                ["fail", id] => entries.insert(id.to_owned(), Outcome::Fail),
                ["skip", id] => entries.insert(id.to_owned(), Outcome::Skip),
                _ => return Err(BaselineError { line, text: text.trim().to_owned() }),
            };
        }
        Ok(Self(entries))
    }
}

impl Baseline {
    /// The ids that it lists.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

impl Report {
    /// Excuses what `baseline` foresees, and objects to whatever makes it out of date.
    pub fn compare_with(&mut self, baseline: &Baseline) {
        for verdict in &mut self.results {
            let objection = match (baseline.0.get(&verdict.requirement), verdict.outcome) {
                (Some(Outcome::Fail), Outcome::Fail | Outcome::Warn) | (Some(Outcome::Skip), Outcome::Skip) => {
                    verdict.known = true;
                    continue;
                }
                (Some(_), Outcome::Pass) => "It passes now: take it out of the baseline.".to_owned(),
                (_, Outcome::Skip) => format!("It is no longer tried: it {}.", verdict.untried.join(", and ")),
                _ => continue,
            };
            verdict.objection = Some(objection);
        }
    }

    /// The text of the baseline that foresees this report.
    pub fn baseline(&self) -> String {
        let lines =
            |outcome: Outcome| self.with_outcome(outcome).into_iter().map(move |id| format!("{outcome} {id}\n"));
        let entries: String = lines(Outcome::Fail).chain(lines(Outcome::Skip)).collect();
        format!("# Known failures and skips against {}. Anything else has to pass.\n{entries}", self.title())
    }
}
