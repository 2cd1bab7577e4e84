//! Collects what the checks found, and turns it into one verdict for each requirement.
//!
//! Misses are judged in order, and a miss can only be excused by a failure that is already in the report. So a missed
//! must always produces at least one `fail`, whatever prerequisites the checks declare.

#[cfg(test)]
mod tests;

use agentwire_spec::{Level, Requirement};

use super::check::{Check, Checked, Kind, Miss, Stop, needs_passing};
use crate::report::{Evidence, Finding, Outcome, Verdict};

#[derive(Default)]
pub struct Ledger {
    misses: Vec<Entry>,
    endings: Vec<(&'static Check, Ending)>,
}

struct Entry {
    check: &'static Check,
    miss: Miss,
}

/// How a check, or a part of one, ended.
enum Ending {
    Passed(Option<Evidence>),
    /// Skipped, for this reason.
    Untried(String),
    /// Stopped by the miss at this index.
    StoppedBy(usize),
}

/// What prevented a check from finishing.
pub enum Obstacle {
    /// The check was skipped, and needs this.
    Needs(String),
    Miss(Box<Finding>),
}

impl Entry {
    /// Whether the miss was found by a check of the same requirement, rather than by a check of something else.
    fn is_own(&self) -> bool {
        self.check.requirement == self.miss.requirement
    }

    /// Whether the order of the checks decides which of them finds this miss.
    fn is_incidental(&self) -> bool {
        match self.miss.kind {
            Kind::MissingRoute | Kind::Outage => false,
            Kind::Plain => true,
            _ => !self.is_own(),
        }
    }
}

impl Ledger {
    /// Records a miss that does not have to stop the check, and returns its index.
    pub fn note(&mut self, check: &'static Check, miss: Miss) -> usize {
        self.find(check, miss.requirement, miss.kind, miss.finding.route).unwrap_or_else(|| {
            self.misses.push(Entry { check, miss });
            self.misses.len() - 1
        })
    }

    /// The index of an equivalent miss, if one is already recorded.
    pub fn find(&self, check: &Check, requirement: Requirement, kind: Kind, route: Option<&str>) -> Option<usize> {
        self.misses.iter().position(|entry| {
            (entry.miss.requirement, entry.miss.kind, entry.miss.finding.route) == (requirement, kind, route)
                && match kind.can_be_explained() {
                    true => entry.check.is(check),
                    false => entry.is_own() == (check.requirement == requirement),
                }
        })
    }

    /// Records how a check ended, or that a part of it was stopped.
    pub fn close(&mut self, check: &'static Check, result: Checked<Option<Evidence>>) {
        let ending = match result {
            Ok(sample) => Ending::Passed(sample),
            Err(Stop::Miss(miss)) => Ending::StoppedBy(self.note(check, *miss)),
            Err(other) => Ending::Untried(other.needs()),
        };
        self.endings.push((check, ending));
    }

    pub fn obstacle(&self, check: &Check) -> Option<Obstacle> {
        match &self.endings.iter().rfind(|(ended, _)| ended.is(check))?.1 {
            Ending::Passed(_) => None,
            Ending::Untried(needs) => Some(Obstacle::Needs(needs.clone())),
            Ending::StoppedBy(place) => Some(match &self.misses[*place].miss {
                miss if miss.kind == Kind::Outage => Obstacle::Needs(miss.needs()),
                miss => Obstacle::Miss(Box::new(miss.finding.clone())),
            }),
        }
    }

    /// Whether generated steps have been found that break `requirement`.
    pub fn has_steps(&self, requirement: Requirement) -> bool {
        self.misses.iter().any(|entry| entry.miss.requirement == requirement && entry.miss.finding.steps.is_some())
    }

    /// The requirements whose failure would explain one of the misses so far.
    pub fn prerequisites(&self) -> Vec<Requirement> {
        let open = self.misses.iter().filter(|entry| entry.miss.kind.can_be_explained());
        open.flat_map(|entry| entry.check.prerequisites).copied().collect()
    }

    /// The verdicts on the requirements of the `wanted` checks. The result also includes each other must that failed,
    /// and each should that stopped a check. `all` lists every check, with the basic ones first.
    pub fn verdicts(&self, all: &[&'static Check], wanted: &[&'static Check], strict: bool) -> Vec<Verdict> {
        let mut order: Vec<usize> = (0..self.misses.len()).collect();
        // A requirement's own checks show a fault most clearly, and saved steps make it reproducible, so these go
        // first.
        order.sort_by_cached_key(|&place| {
            let entry @ Entry { check, miss } = &self.misses[place];
            let (row, Finding { steps, route, .. }) = (all.iter().position(|other| other.is(check)), &miss.finding);
            (miss.kind > Kind::Outage, !entry.is_own(), steps.is_none(), row, miss.requirement.id, *route)
        });
        let excuses = self.excuses(all, &order);

        let has_stopped = |requirement| {
            self.endings.iter().any(|(_, ending)| {
                matches!(ending, Ending::StoppedBy(place) if self.misses[*place].miss.requirement == requirement)
            })
        };
        let verdict = |requirement: Requirement| {
            let verdict = self.verdict(requirement, &order, &excuses, strict);
            let is_wanted = wanted.iter().any(|check| check.requirement == requirement);
            let matters = requirement.level == Level::Must || has_stopped(requirement);
            (is_wanted || (matters && !verdict.findings.is_empty())).then_some(verdict)
        };
        Requirement::all().filter_map(verdict).collect()
    }

    /// For each miss, the failed must that explains it, if there is one.
    fn excuses(&self, all: &[&'static Check], order: &[usize]) -> Vec<Option<Requirement>> {
        let mut excuses = vec![None; self.misses.len()];
        // Each must that is known to be broken, with the failure that represents it in the report.
        let mut broken: Vec<(Requirement, Requirement)> = Vec::new();
        let cause = |broken: &[(Requirement, Requirement)], explains: &dyn Fn(Requirement) -> bool| {
            broken.iter().find(|(must, _)| explains(*must)).map(|&(_, failure)| failure)
        };

        let (mut open, incidental): (Vec<usize>, Vec<usize>) = order.iter().partition(|&&place| {
            let entry = &self.misses[place];
            entry.is_own() || !entry.miss.kind.can_be_explained()
        });
        let prerequisites = |place: usize| match &self.misses[place] {
            Entry { check, miss } if miss.kind.can_be_explained() => check.prerequisites,
            _ => &[],
        };
        while !open.is_empty() {
            let waits =
                |place| open.iter().any(|&other| prerequisites(place).contains(&self.misses[other].miss.requirement));
            let place = open.remove(open.iter().position(|&place| !waits(place)).unwrap_or(0));
            let miss = &self.misses[place].miss;
            excuses[place] = cause(&broken, &|must| prerequisites(place).contains(&must));
            if miss.requirement.level == Level::Must && miss.kind != Kind::MissingRoute {
                broken.push((miss.requirement, excuses[place].unwrap_or(miss.requirement)));
            }
        }

        // No check was looking for these misses, so any related failure is assumed to be their cause.
        for place in incidental {
            let Entry { check, miss: Miss { requirement, .. } } = &self.misses[place];
            let related = all.iter().filter(|other| other.requirement == *requirement).chain([check]);
            let prerequisites: Vec<_> = related.flat_map(|check| check.prerequisites).collect();
            let is_close =
                |must: Requirement| prerequisites.contains(&&must) || must.section() == requirement.section();
            let is_shown_anyway = broken.contains(&(*requirement, *requirement));
            excuses[place] = cause(&broken, &is_close).filter(|_| !is_shown_anyway);
        }
        excuses
    }

    fn verdict(
        &self,
        requirement: Requirement,
        order: &[usize],
        excuses: &[Option<Requirement>],
        strict: bool,
    ) -> Verdict {
        let mut verdict = Verdict::skipped(requirement.id, requirement.level, requirement.sentence());
        let mut missed_by = Vec::new();
        for &place in order.iter().filter(|&&place| self.misses[place].miss.requirement == requirement) {
            let entry = &self.misses[place];
            missed_by.extend(entry.is_own().then_some(entry.check));
            match excuses[place] {
                None if is_new(&verdict.findings, entry) => verdict.findings.push(finding(entry)),
                Some(failure) if entry.is_own() => verdict.untried.push(needs_passing(failure)),
                _ => {}
            }
        }
        for (check, ending) in self.endings.iter().filter(|(check, _)| check.requirement == requirement) {
            match ending {
                Ending::Passed(_) if check.needs.can_only_fail || missed_by.iter().any(|it| it.is(check)) => {}
                Ending::Passed(sample) => {
                    verdict.passed.push(check.title());
                    verdict.sample = verdict.sample.take().or(sample.clone());
                }
                Ending::Untried(_) if check.needs.can_only_fail => {}
                Ending::Untried(reason) => verdict.untried.push(reason.clone()),
                Ending::StoppedBy(place) => match &self.misses[*place].miss {
                    miss if miss.requirement == requirement => {}
                    miss => verdict.untried.push(excuses[*place].map_or_else(|| miss.needs(), needs_passing)),
                },
            }
        }
        verdict.passed.sort();
        verdict.untried.sort();
        verdict.untried.dedup();
        verdict.outcome = match verdict.findings.is_empty() {
            false if strict || requirement.level == Level::Must => Outcome::Fail,
            false => Outcome::Warn,
            // An excused miss does not prove a fault, but it does not allow a pass either.
            true if verdict.passed.is_empty() || !missed_by.is_empty() => Outcome::Skip,
            true => Outcome::Pass,
        };
        verdict
    }
}

fn finding(entry @ Entry { check, miss }: &Entry) -> Finding {
    let mut only = vec![check.requirement.id.to_owned(), miss.requirement.id.to_owned()];
    only.dedup();
    Finding { only, incidental: entry.is_incidental(), ..miss.finding.clone() }
}

/// Whether a miss adds to the `known` findings: it comes from another of the requirement's checks, or another route.
fn is_new(known: &[Finding], entry: &Entry) -> bool {
    let Finding { check, route, .. } = &entry.miss.finding;
    match entry.is_incidental() {
        true => !known.iter().any(|other| route.is_none() || other.route == *route),
        false => !known.iter().any(|other| (&other.check, &other.route) == (check, route)),
    }
}
