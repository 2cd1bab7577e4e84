//! A baseline lists known failures, so that CI can pass while a host is incomplete and still detect every change.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use super::{Finding, Outcome, Report, Verdict};

/// Replaces the name of the check if a finding is [incidental](Finding::incidental).
const ANY_CHECK: &str = "any-check";

/// The requirements that are known to fail, or to be skipped fully or in part. All others are expected to pass.
///
/// The text format has a line for each: `fail ID [CHECK [ROUTE]]`, `skip ID` or `part ID`. `#` begins a comment.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<String, Known>);

#[derive(Clone, Debug)]
enum Known {
    /// The requirement fails in these ways. `None` matches any failure.
    Fail(Vec<Option<Case>>),
    Skip,
    /// The requirement passes, but some of its checks cannot run.
    Part,
}

/// Which check failed on which route.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Case {
    check: String,
    route: Option<String>,
}

/// A line of a baseline that cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum BaselineError {
    #[error("line {line}: expected `fail ID [CHECK [ROUTE]]`, `skip ID` or `part ID`, found `{text}`")]
    Malformed { line: usize, text: String },
    #[error("line {line}: `{id}` is listed with two different outcomes")]
    Contradiction { line: usize, id: String },
}

impl FromStr for Baseline {
    type Err = BaselineError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut entries = BTreeMap::new();
        for (line, text) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let words = text.split('#').next().unwrap_or_default().to_lowercase();
            let case = |check: &str, route: Option<&str>| Case { check: check.into(), route: route.map(Into::into) };
            let (id, known) = match words.split_whitespace().collect::<Vec<_>>()[..] {
                [] => continue,
                ["fail", id] => (id, Known::Fail(vec![None])),
                ["fail", id, check] => (id, Known::Fail(vec![Some(case(check, None))])),
                ["fail", id, check, route] => (id, Known::Fail(vec![Some(case(check, Some(route)))])),
                ["skip", id] => (id, Known::Skip),
                ["part", id] => (id, Known::Part),
                _ => return Err(BaselineError::Malformed { line, text: text.trim().chars().take(100).collect() }),
            };
            match (entries.get_mut(id), known) {
                (None, known) => drop(entries.insert(id.to_owned(), known)),
                (Some(Known::Fail(cases)), Known::Fail(more)) => cases.extend(more),
                (Some(Known::Skip), Known::Skip) | (Some(Known::Part), Known::Part) => {}
                _ => return Err(BaselineError::Contradiction { line, id: id.to_owned() }),
            }
        }
        Ok(Self(entries))
    }
}

impl Baseline {
    /// The ids that the baseline lists.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

/// A check's title as one word.
fn word(title: &str) -> String {
    title.replace(['(', ')'], "").replace(' ', "-").to_lowercase()
}

impl Case {
    fn of(finding: &Finding) -> Self {
        let check = if finding.incidental { ANY_CHECK.into() } else { word(&finding.check) };
        Self { check, route: finding.route.map(Into::into) }
    }

    fn is(&self, finding: &Finding) -> bool {
        self.to_string().eq_ignore_ascii_case(&Self::of(finding).to_string())
    }

    /// Whether the run tested this case, and it no longer fails.
    fn is_fixed(&self, verdict: &Verdict) -> bool {
        let fails_elsewhere = verdict.findings.iter().any(|it| Self::of(it).check == self.check && it.route.is_some());
        let has_run = verdict.passed.iter().any(|title| word(title) == self.check)
            || (fails_elsewhere && self.route.is_some() && self.check != ANY_CHECK);
        has_run && !verdict.findings.iter().any(|finding| self.is(finding))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.check)?;
        self.route.iter().try_for_each(|route| write!(f, " {route}"))
    }
}

impl Verdict {
    /// Excuses the findings that `cases` list. Returns an objection if there is a new failure, or a listed case is
    /// fixed.
    fn compare_failures(&mut self, cases: &[Option<Case>]) -> Option<String> {
        let is_known = |finding: &Finding| cases.iter().any(|case| case.as_ref().is_none_or(|case| case.is(finding)));
        self.findings.sort_by_key(is_known);
        self.known = self.findings.iter().all(is_known);
        if !self.known {
            let new = Case::of(&self.findings[0]);
            return (self.outcome == Outcome::Fail).then(|| format!("It fails in a new way: {new}."));
        }
        let fixed = cases.iter().flatten().find(|case| case.is_fixed(self))?;
        Some(format!("It passes `{fixed}` now: remove that line from the baseline."))
    }
}

impl Report {
    /// Excuses the results that `baseline` lists, and adds an objection wherever the baseline is out of date.
    pub fn compare_with(&mut self, baseline: &Baseline) {
        for verdict in &mut self.results {
            let known = baseline.0.get(&verdict.requirement);
            verdict.objection = match (known, verdict.outcome) {
                (Some(Known::Fail(cases)), Outcome::Fail | Outcome::Warn) => verdict.compare_failures(cases),
                (Some(Known::Skip), Outcome::Skip) | (Some(Known::Part), Outcome::Pass) if verdict.is_incomplete() => {
                    verdict.known = true;
                    None
                }
                (Some(Known::Part), Outcome::Pass) => {
                    Some("It passes in full now: remove it from the baseline.".into())
                }
                (Some(_), Outcome::Pass) => Some("It passes now: remove it from the baseline.".into()),
                (_, Outcome::Skip) => Some(format!("The baseline has no such skip, and it {}.", verdict.needs())),
                _ => None,
            };
        }
    }

    /// The text of a baseline that matches this report.
    pub fn baseline(&self) -> String {
        let with = |outcome| self.results.iter().filter(move |verdict: &&Verdict| verdict.outcome == outcome);
        let failures = with(Outcome::Fail).flat_map(|verdict| {
            let mut cases: Vec<_> = verdict.findings.iter().map(Case::of).collect();
            cases.sort();
            cases.into_iter().map(|case| format!("fail {} {case}\n", verdict.requirement))
        });
        let skips = with(Outcome::Skip).map(|verdict| format!("skip {}\n", verdict.requirement));
        let parts = with(Outcome::Pass).filter(|it| it.is_incomplete()).map(|it| format!("part {}\n", it.requirement));
        let entries: String = failures.chain(skips).chain(parts).collect();
        format!("# Known failures and skips against {}. Anything else has to pass.\n{entries}", self.title())
    }
}
