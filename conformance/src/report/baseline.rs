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
#[allow(missing_docs)]
pub enum BaselineError {
    #[error("line {line}: expected `fail ID` or `skip ID`, found `{text}`")]
    Malformed { line: usize, text: String },
    #[error("line {line}: `{id}` is listed both as a failure and as a skip")]
    Contradiction { line: usize, id: String },
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut entries = BTreeMap::new();
        for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let words: Vec<&str> = text.split('#').next().unwrap_or_default().split_whitespace().collect();
            let (id, outcome) = match words[..] {
                [] => continue,
                ["fail", id] => (id, Outcome::Fail),
                ["skip", id] => (id, Outcome::Skip),
                _ => return Err(BaselineError::Malformed { line, text: text.trim().chars().take(100).collect() }),
            };
            if entries.insert(id.to_owned(), outcome).is_some_and(|earlier| earlier != outcome) {
                return Err(BaselineError::Contradiction { line, id: id.to_owned() });
            }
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
                (_, Outcome::Skip) => {
                    format!("The baseline has no such skip, and it {}.", verdict.untried.join(", and "))
                }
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
