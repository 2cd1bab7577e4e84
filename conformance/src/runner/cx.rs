//! The context of a check: the run, the leased agents, the evidence, and the requirement under test.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use agentwire_spec::{Api, Level, Requirement};
use serde::Serialize;
use tokio::time::Instant;

use super::check::{Check, Checked, Kind, Miss, Stop};
use super::needs::{Needs, Phase, Spend, Suits};
use super::pool::Lease;
use super::recent_steps::RecentSteps;
use super::run::Run;
use crate::report::{Evidence, Finding, brief};
use crate::wire::{Exchange, Request};

/// How many characters of a value a finding quotes.
const QUOTED: usize = 300;

#[derive(Clone)]
pub struct Cx {
    pub run: Rc<Run>,
    pub check: &'static Check,
    /// The requirement that a miss is charged to.
    pub requirement: Requirement,
    pub(super) attempt: Rc<Attempt>,
}

/// The state of one attempt at a check.
#[derive(Default)]
pub(super) struct Attempt {
    leases: RefCell<Vec<Lease>>,
    pub recent_steps: RecentSteps,
    gave_work: Cell<bool>,
    /// Whether a turn may be left waiting for a person if the check ends early.
    may_block: Cell<bool>,
    /// Whether the check ended early and may have left its agents in an unknown state.
    is_disturbed: Cell<bool>,
    /// When the current request or wait began. If it ends in a miss, the time since then counts as lost.
    pub waiting_since: Cell<Option<Instant>>,
    /// Whether the host had to be killed when the check asked for a graceful stop.
    pub was_killed_instead: Cell<bool>,
}

/// Formats a value for a finding.
pub fn quote(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| error.to_string())
}

impl Cx {
    pub fn new(run: Rc<Run>, check: &'static Check) -> Self {
        Self { run, check, requirement: check.requirement, attempt: Rc::default() }
    }

    /// A context for the same check that charges misses to `requirement`.
    pub fn under(&self, requirement: Requirement) -> Self {
        Self { requirement, ..self.clone() }
    }

    /// The API that the check is about.
    pub fn api(&self) -> Api {
        self.check.requirement.api()
    }

    /// Runs `body` with its own agents and evidence. Only its last exchange is kept afterwards.
    pub async fn attempt(&self, body: impl AsyncFnOnce(&Cx) -> Checked) -> Checked {
        let cx = Self::new(self.run.clone(), self.check);
        let result = body(&cx).await.inspect_err(|stop| cx.account_for(stop));
        let leases = cx.attempt.leases.take();
        if cx.attempt.is_disturbed.get() {
            leases.iter().for_each(Lease::retire);
        }
        cx.attempt.recent_steps.last().inspect(|last| self.point_at(last));
        result.map_err(|stop| if cx.attempt.was_killed_instead.get() { cx.unless_lost_in_a_kill(stop) } else { stop })
    }

    /// Records the result of the check, or of one part of the check, in the ledger.
    pub fn close(&self, result: Checked<Option<Evidence>>) {
        let result = result.map_err(|stop| stop.amend(|miss| miss.requirement = self.charge(miss)));
        self.run.ledger.borrow_mut().close(self.check, result);
    }

    /// The requirement that a miss is charged to. A miss of a [prerequisite](Check::prerequisites) is charged to the
    /// check's own requirement, unless that is a should, which would turn the failure into a warning.
    pub(super) fn charge(&self, miss: &Miss) -> Requirement {
        let Check { requirement: own, prerequisites, .. } = *self.check;
        let is_of_a_prerequisite =
            matches!(miss.kind, Kind::Concluded | Kind::TimedOut) && prerequisites.contains(&miss.requirement);
        if is_of_a_prerequisite && own.level == Level::Must { own } else { miss.requirement }
    }

    /// Records the cost of a stop: lost time, and perhaps agents that can no longer be used.
    pub fn account_for(&self, stop: &Stop) {
        let Attempt { gave_work, may_block, is_disturbed, waiting_since, .. } = &*self.attempt;
        let lacks_a_route = matches!(stop, Stop::Miss(miss) if miss.kind == Kind::MissingRoute);
        is_disturbed.set(is_disturbed.get() || (gave_work.get() && (may_block.get() || !lacks_a_route)));
        let Stop::Miss(miss) = stop else { return };
        if self.check.needs.phase == Phase::Alone && (!lacks_a_route || self.attempt.recent_steps.last().is_some()) {
            self.run.state_is_unknown.set(true);
        }
        let requirement = self.charge(miss);
        if miss.kind == Kind::TimedOut {
            self.run.time_budget.miss(requirement);
        }
        if let (Level::Must, Some(since)) = (requirement.level, waiting_since.take()) {
            self.run.time_budget.lose(since);
        }
    }

    /// Records a miss that does not end a check. Other kinds of stop do not enter the ledger.
    pub fn note_stop(&self, stop: Stop) {
        self.account_for(&stop);
        if let Stop::Miss(miss) = stop {
            self.run.ledger.borrow_mut().note(self.check, *miss);
        }
    }

    /// Prevents later checks from using this attempt's agents.
    pub fn disturb(&self) {
        self.attempt.is_disturbed.set(true);
    }

    /// Declares that a turn of this attempt may wait for a person.
    pub fn may_block(&self) {
        self.attempt.may_block.set(true);
    }

    /// The last exchange, which the report shows as evidence of a pass.
    pub fn sample(&self) -> Option<Evidence> {
        self.attempt.recent_steps.last().map(|last| last.evidence(&self.run.host.secrets))
    }

    /// Leases the agents that `needs` asks for, until the attempt ends. An optional agent is leased only on a
    /// disposable host, and the check is not skipped if there is none.
    pub async fn lease_for(&self, needs: &Needs) -> Checked {
        if needs.agent_is_optional && !self.run.options.disposable {
            return Ok(());
        }
        match self.lease(needs.agents, needs.spend, needs.suits).await {
            Err(Stop::OutOfAgents(_)) if self.run.host.is_launched() && self.run.pool().size() > 0 => {
                Err(Stop::OutOfAgents(needs.agents))
            }
            Err(_) if needs.agent_is_optional => Ok(()),
            leased => leased,
        }
    }

    /// Leases `count` agents until the attempt ends.
    pub async fn lease(&self, count: usize, spend: Spend, suits: Option<Suits>) -> Checked {
        let requests = spend.at_least();
        if requests > self.run.allowance() {
            return Err(Stop::Skip(match requests > self.run.hourly_limit() {
                true => "needs a higher hourly limit".into(),
                false => "needs --disposable".into(),
            }));
        }
        let (pool, shares_restart) = (self.run.pool(), self.check.needs.phase.restart().is_some());
        let leases = pool.lease(count, spend, suits, &self.run.target(), shares_restart).await;
        self.attempt.leases.borrow_mut().extend(leases.ok_or(Stop::OutOfAgents(count))?);
        Ok(())
    }

    /// One of the agents that the attempt has leased.
    pub fn leased(&self, index: usize) -> Option<agentwire_spec::openbot::Agent> {
        self.attempt.leases.borrow().get(index).map(|lease| lease.agent().clone())
    }

    /// Starts recording a request.
    pub fn record(&self, request: Request) -> Rc<Exchange> {
        self.attempt.waiting_since.set(Some(Instant::now()));
        // A request without a route is a control action, unless it only reads.
        let is_work = request.route.map_or(!request.method.is_safe(), |route| route.spends_limit);
        self.attempt.gave_work.update(|gave| gave || is_work);
        let exchange = Rc::new(Exchange::new(request));
        self.point_at(&exchange);
        exchange
    }

    /// Makes `exchange` the last one that a finding shows.
    pub fn point_at(&self, exchange: &Rc<Exchange>) {
        self.attempt.recent_steps.end_with(exchange);
    }

    /// Creates a miss, with the exchanges so far as its evidence.
    pub fn miss(&self, expected: impl AsRef<str>, found: impl AsRef<str>) -> Stop {
        Stop::Miss(Box::new(self.describe(expected.as_ref(), found.as_ref())))
    }

    /// Creates a miss that was found in the reply of `exchange`, and names that route in it.
    pub fn miss_in(&self, exchange: &Rc<Exchange>, expected: impl AsRef<str>, found: impl AsRef<str>) -> Stop {
        self.point_at(exchange);
        self.miss(expected, found).amend(|miss| miss.finding.route = exchange.route_name())
    }

    fn describe(&self, expected: &str, found: &str) -> Miss {
        let secrets = &self.run.host.secrets;
        let quote = |text: &str| brief(&secrets.mask(&text[..text.floor_char_boundary(16 * QUOTED)]), QUOTED);
        let finding = Finding {
            check: self.check.title(),
            expected: quote(expected),
            found: quote(found),
            exchanges: self.attempt.recent_steps.evidence(secrets),
            detail: self.attempt.recent_steps.last().and_then(|last| last.host_output.get().cloned()),
            ..Finding::default()
        };
        Miss { requirement: self.requirement, kind: Kind::Concluded, finding }
    }

    /// Stops the check with a miss unless `holds` is true.
    pub fn ensure(&self, holds: bool, expected: impl AsRef<str>, found: impl Serialize) -> Checked {
        if holds { Ok(()) } else { Err(self.miss(expected, quote(&found))) }
    }

    /// Stops the check with a miss unless `found` equals `expected`. `what` names the value in the message.
    pub fn ensure_eq<T: PartialEq<U> + Serialize, U: Serialize>(&self, what: &str, found: T, expected: U) -> Checked {
        if found == expected {
            Ok(())
        } else {
            Err(self.miss(format!("{what} to be {}", quote(&expected)), quote(&found)))
        }
    }

    /// Records a miss of `requirement` that the last reply alone proves. The check continues.
    pub fn note(&self, requirement: Requirement, expected: impl AsRef<str>, found: impl AsRef<str>) {
        let route = self.attempt.recent_steps.last().and_then(|last| last.route_name());
        if self.run.ledger.borrow().find(self.check, requirement, Kind::Plain, route).is_none() {
            let mut miss = self.under(requirement).describe(expected.as_ref(), found.as_ref());
            (miss.kind, miss.finding.route) = (Kind::Plain, route);
            self.run.ledger.borrow_mut().note(self.check, miss);
        }
    }

    /// Records that a part of the check is skipped, and what that part needs.
    pub fn leave_untried(&self, needs: impl Into<String>) {
        self.close(Err(Stop::Skip(needs.into())));
    }
}
