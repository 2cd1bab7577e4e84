//! Collects what the checks found, and turns it into one verdict for each requirement.

use agentwire_spec::{Level, Requirement};

use super::check::{Check, Checked, Miss, Stop};
use crate::drive::answers;
use crate::report::{Evidence, Finding, Outcome, Verdict};

/// More findings than this about one requirement say nothing new.
const FINDINGS: usize = 3;

#[derive(Default)]
pub struct Ledger {
    misses: Vec<Entry>,
    endings: Vec<(&'static Check, Ending)>,
}

struct Entry {
    check: &'static Check,
    miss: Miss,
    /// Whether it stopped the check.
    fatal: bool,
}

enum Ending {
    Passed(Option<Evidence>),
    /// A part was not tried, for this reason.
    Untried(String),
    StoppedBy(Requirement),
}

/// What kept a check from its end.
pub enum Obstacle {
    /// What it would take to try it.
    Needs(String),
    Miss(Box<Finding>),
}

fn blocked(by: Requirement) -> String {
    format!("needs a host that keeps {}", by.id)
}

impl Ledger {
    /// Records a miss that the check could go on from. A check's first one for each requirement is enough.
    pub fn note(&mut self, check: &'static Check, miss: Miss) {
        if !self.has_noted(check, miss.requirement) {
            self.misses.push(Entry { check, miss, fatal: false });
        }
    }

    pub fn has_noted(&self, check: &'static Check, requirement: Requirement) -> bool {
        self.misses.iter().any(|entry| entry.check.is(check) && entry.miss.requirement == requirement)
    }

    /// Records that a part of a check was not tried.
    pub fn leave_untried(&mut self, check: &'static Check, reason: String) {
        self.endings.push((check, Ending::Untried(reason)));
    }

    pub fn close(&mut self, check: &'static Check, result: Checked<Option<Evidence>>) {
        let ending = match result {
            Ok(sample) => Ending::Passed(sample),
            Err(Stop::Skip(reason)) => Ending::Untried(reason),
            Err(Stop::Starved(1)) => Ending::Untried("needs 1 more agent with requests left".into()),
            Err(Stop::Starved(count)) => Ending::Untried(format!("needs {count} more agents with requests left")),
            Err(Stop::Lapsed) => Ending::Untried("needs a host that keeps its connections open".into()),
            Err(Stop::Blocked(requirement)) => Ending::StoppedBy(requirement),
            Err(Stop::Miss(miss)) => {
                let requirement = miss.requirement;
                self.misses.push(Entry { check, miss: *miss, fatal: true });
                Ending::StoppedBy(requirement)
            }
        };
        self.endings.push((check, ending));
    }

    pub fn obstacle(&self, check: &Check) -> Option<Obstacle> {
        if let Some(entry) = self.misses.iter().find(|entry| entry.fatal && entry.check.is(check)) {
            return Some(Obstacle::Miss(Box::new(entry.miss.finding.clone())));
        }
        match &self.endings.iter().rfind(|(ended, _)| ended.is(check))?.1 {
            Ending::Passed(_) => None,
            Ending::Untried(needs) => Some(Obstacle::Needs(needs.clone())),
            Ending::StoppedBy(requirement) => Some(Obstacle::Needs(blocked(*requirement))),
        }
    }

    pub fn is_missed(&self, requirement: Requirement) -> bool {
        self.misses.iter().any(|entry| entry.miss.requirement == requirement)
    }

    /// Whether generated steps have been found that break `requirement`.
    pub fn has_steps(&self, requirement: Requirement) -> bool {
        self.misses.iter().any(|entry| entry.miss.requirement == requirement && entry.miss.finding.steps.is_some())
    }

    /// Whether a miss of `requirement` has stopped some check.
    pub fn is_in_the_way(&self, requirement: Requirement) -> bool {
        self.misses.iter().any(|entry| entry.fatal && entry.miss.requirement == requirement)
    }

    /// Whether one of the requirement's own checks found it broken. That a host answers is every check's business.
    fn is_broken(&self, requirement: Requirement) -> bool {
        let is_judge = |check: &Check| check.requirement == requirement || requirement == answers(requirement.api());
        self.misses.iter().any(|entry| entry.miss.requirement == requirement && is_judge(entry.check))
    }

    /// The requirements on whose word the misses so far rest.
    pub fn witnesses(&self) -> Vec<Requirement> {
        self.misses.iter().flat_map(|entry| entry.miss.witnesses.iter().copied()).collect()
    }

    /// The broken requirement, if any, that makes a miss worthless as evidence.
    fn discredit(&self, miss: &Miss) -> Option<Requirement> {
        miss.witnesses.iter().copied().find(|&witness| witness != miss.requirement && self.is_broken(witness))
    }

    pub fn verdict(&self, requirement: Requirement, strict: bool) -> Verdict {
        let mut verdict = Verdict::skipped(requirement.id, requirement.level, requirement.sentence());
        let mut misses: Vec<&Entry> =
            self.misses.iter().filter(|entry| entry.miss.requirement == requirement).collect();
        // Its own checks show a fault most plainly, and saved steps let it be repeated. The basic checks come first.
        misses.sort_by_cached_key(|Entry { check, miss: Miss { finding, .. }, .. }| {
            let place = crate::checks::all().position(|other| other.is(check));
            (check.requirement != requirement, finding.steps.is_none(), finding.exchanges.len(), place)
        });
        for Entry { check, miss, .. } in misses {
            match self.discredit(miss) {
                Some(witness) => verdict.untried.push(blocked(witness)),
                None if is_news(&verdict.findings, &miss.finding, check.requirement == requirement) => {
                    let mut only = vec![check.requirement.id.to_owned(), requirement.id.to_owned()];
                    only.dedup();
                    verdict.findings.push(Finding { only, ..miss.finding.clone() });
                }
                None => {}
            }
        }
        for (check, ending) in self.endings.iter().filter(|(check, _)| check.requirement == requirement) {
            match ending {
                Ending::Passed(sample) => {
                    verdict.passed.push(check.title());
                    verdict.sample = verdict.sample.take().or(sample.clone());
                }
                Ending::Untried(reason) => verdict.untried.push(reason.clone()),
                Ending::StoppedBy(other) if *other != requirement => verdict.untried.push(blocked(*other)),
                Ending::StoppedBy(_) => {}
            }
        }
        verdict.passed.sort();
        verdict.untried.sort();
        verdict.untried.dedup();
        verdict.outcome = match (verdict.findings.is_empty(), verdict.passed.is_empty()) {
            (false, _) if strict || requirement.level == Level::Must => Outcome::Fail,
            (false, _) => Outcome::Warn,
            (true, false) => Outcome::Pass,
            (true, true) => Outcome::Skip,
        };
        verdict
    }
}

fn is_news(known: &[Finding], finding: &Finding, from_own_check: bool) -> bool {
    let is_fresh = known.len() < FINDINGS && known.iter().all(|other| other.expected != finding.expected);
    known.is_empty() || finding.steps.is_some() || (from_own_check && is_fresh)
}
