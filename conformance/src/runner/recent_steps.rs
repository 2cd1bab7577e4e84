//! The most recent exchanges and restarts of a check, which a finding shows as evidence.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use crate::report::Evidence;
use crate::wire::{Exchange, Secrets};

/// How many exchanges a finding shows.
const LENGTH: usize = 8;

#[derive(Default)]
pub struct RecentSteps(RefCell<VecDeque<Step>>);

enum Step {
    Exchange(Rc<Exchange>),
    /// A restart, with the text that says how the host was ended.
    Restart(&'static str),
}

impl RecentSteps {
    /// Makes `exchange` the last step. It replaces any identical polls since the last restart.
    pub fn end_with(&self, exchange: &Rc<Exchange>) {
        let mut steps = self.0.borrow_mut();
        let start = steps.iter().rposition(|step| matches!(step, Step::Restart(_))).map_or(0, |place| place + 1);
        let is_poll = exchange.request.method.is_safe();
        let mut recent = steps.split_off(start);
        recent.retain(|step| match step {
            Step::Exchange(other) => {
                !(Rc::ptr_eq(other, exchange) || is_poll && other.request.repeats(&exchange.request))
            }
            Step::Restart(_) => true,
        });
        recent.push_back(Step::Exchange(exchange.clone()));
        // The steps before a restart are needed to judge it, so later steps never push them out.
        steps.extend(recent.drain(recent.len().saturating_sub(LENGTH)..));
    }

    pub fn add_restart(&self, how: &'static str) {
        let mut steps = self.0.borrow_mut();
        let excess = steps.len().saturating_sub(2 * LENGTH);
        steps.drain(..excess);
        steps.push_back(Step::Restart(how));
    }

    pub fn last(&self) -> Option<Rc<Exchange>> {
        match self.0.borrow().back()? {
            Step::Exchange(exchange) => Some(exchange.clone()),
            Step::Restart(_) => None,
        }
    }

    pub fn evidence(&self, secrets: &Secrets) -> Vec<Evidence> {
        let show = |step: &Step| match step {
            Step::Exchange(exchange) => exchange.evidence(secrets),
            Step::Restart(how) => Evidence::restart(how),
        };
        self.0.borrow().iter().map(show).collect()
    }
}
