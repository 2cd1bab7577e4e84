//! A check with several parts, each of which runs even if another has stopped. So a host that lacks one route, or has a
//! bug in it, is still tested on the other routes.

use std::cell::RefCell;

use super::{Checked, Cx, Stop};

/// How the parts of a check have ended so far.
pub struct Parts<'a> {
    cx: &'a Cx,
    results: RefCell<Vec<Checked>>,
}

impl<'a> Parts<'a> {
    pub fn of(cx: &'a Cx) -> Self {
        Self { cx, results: RefCell::default() }
    }

    pub fn add(&self, result: Checked) {
        self.results.borrow_mut().push(result.inspect_err(|stop| self.cx.account_for(stop)));
    }

    /// The result of the check: its first miss, or else a pass if any part passed. The results of the other parts are
    /// recorded in the ledger.
    pub fn sum_up(self) -> Checked {
        let (cx, mut results) = (self.cx, self.results.into_inner());
        let weight = |result: &Checked| match result {
            Err(Stop::StaleConnection) => 0,
            Err(Stop::Miss(miss)) if cx.charge(miss) == cx.check.requirement => 1,
            Ok(()) => 2,
            Err(Stop::Miss(_)) => 3,
            Err(_) => 4,
        };
        let Some(decisive) = (0..results.len()).min_by_key(|&place| weight(&results[place])) else { return Ok(()) };
        let result = results.remove(decisive);
        results.into_iter().filter_map(Result::err).for_each(|stop| cx.close(Err(stop)));
        result
    }
}

impl Cx {
    /// Runs `part` on each item.
    pub async fn for_each<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        mut part: impl AsyncFnMut(T) -> Checked,
    ) -> Checked {
        let parts = Parts::of(self);
        for item in items {
            parts.add(part(item).await);
        }
        parts.sum_up()
    }
}
