//! What a check holds in its hand: the run, its agents, its evidence, and the requirement that it is judging.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use agentwire_spec::{Api, Level, Requirement};
use serde::Serialize;
use tokio::time::Instant;

use super::check::{Check, Checked, Kind, Miss, Stop};
use super::needs::{Needs, Phase, Spend, Suits};
use super::pool::Lease;
use super::run::Run;
use super::trail::Trail;
use crate::report::{Evidence, Finding, brief};
use crate::wire::{Exchange, Request};

/// How many characters of a value a finding quotes.
const QUOTED: usize = 300;

#[derive(Clone)]
pub struct Cx {
    pub run: Rc<Run>,
    pub check: &'static Check,
    /// What a miss is charged to.
    pub requirement: Requirement,
    pub(super) attempt: Rc<Attempt>,
}

/// What lasts for one go at a check.
#[derive(Default)]
pub(super) struct Attempt {
    leases: RefCell<Vec<Lease>>,
    pub trail: Trail,
    gave_work: Cell<bool>,
    /// Whether a turn may be left waiting for a person if the check breaks off.
    may_block: Cell<bool>,
    /// Whether a stop may have left its agents in any state.
    is_disturbed: Cell<bool>,
    /// When the request or wait began that a miss would make a loss of.
    pub waiting_since: Cell<Option<Instant>>,
    /// Whether the host had to be killed where the check asked for a stop.
    pub was_killed_instead: Cell<bool>,
}

/// A value as a finding quotes it.
pub fn quote(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_else(|error| error.to_string())
}

impl Cx {
    pub fn new(run: Rc<Run>, check: &'static Check) -> Self {
        Self { run, check, requirement: check.requirement, attempt: Rc::default() }
    }

    /// The same check, judging another requirement.
    pub fn under(&self, requirement: Requirement) -> Self {
        Self { requirement, ..self.clone() }
    }

    /// The API that the check is about.
    pub fn api(&self) -> Api {
        self.check.requirement.api()
    }

    /// Runs `body` with agents and evidence of its own. Only its last exchange stays.
    pub async fn attempt(&self, body: impl AsyncFnOnce(&Cx) -> Checked) -> Checked {
        let cx = Self::new(self.run.clone(), self.check);
        let result = body(&cx).await.inspect_err(|stop| cx.account_for(stop));
        let leases = cx.attempt.leases.take();
        if cx.attempt.is_disturbed.get() {
            leases.iter().for_each(Lease::spoil);
        }
        cx.attempt.trail.last().inspect(|last| self.point_at(last));
        result.map_err(|stop| if cx.attempt.was_killed_instead.get() { cx.unless_lost_in_a_kill(stop) } else { stop })
    }

    /// Enters the result of the check, or of a part of it, in the ledger.
    pub fn close(&self, result: Checked<Option<Evidence>>) {
        let result = result.map_err(|stop| stop.amend(|miss| miss.requirement = self.charge(miss)));
        self.run.ledger.borrow_mut().close(self.check, result);
    }

    /// The requirement that answers for a miss: the check's own in place of any of its [premises](Check::premises),
    /// unless that would make a mere warning of it.
    pub(super) fn charge(&self, miss: &Miss) -> Requirement {
        let Check { requirement: own, premises, .. } = *self.check;
        let is_of_a_premise = matches!(miss.kind, Kind::Concluded | Kind::Late) && premises.contains(&miss.requirement);
        if is_of_a_premise && own.level == Level::Must { own } else { miss.requirement }
    }

    /// Records what a stop has cost: time, and perhaps the agents.
    pub fn account_for(&self, stop: &Stop) {
        let Attempt { gave_work, may_block, is_disturbed, waiting_since, .. } = &*self.attempt;
        let lacks_a_route = matches!(stop, Stop::Miss(miss) if miss.kind == Kind::MissingRoute);
        is_disturbed.set(is_disturbed.get() || (gave_work.get() && (may_block.get() || !lacks_a_route)));
        let Stop::Miss(miss) = stop else { return };
        if self.check.needs.phase == Phase::Alone && (!lacks_a_route || self.attempt.trail.last().is_some()) {
            self.run.unsettled.set(true);
        }
        let requirement = self.charge(miss);
        if miss.kind == Kind::Late {
            self.run.patience.miss(requirement);
        }
        if let (Level::Must, Some(since)) = (requirement.level, waiting_since.take()) {
            self.run.patience.lose(since);
        }
    }

    /// Records a stop that ends no check, if it is a miss.
    pub fn note_stop(&self, stop: Stop) {
        self.account_for(&stop);
        if let Stop::Miss(miss) = stop {
            self.run.ledger.borrow_mut().note(self.check, *miss);
        }
    }

    /// Keeps the attempt's agents from later checks.
    pub fn disturb(&self) {
        self.attempt.is_disturbed.set(true);
    }

    /// Declares that a turn of this attempt may wait for a person.
    pub fn may_block(&self) {
        self.attempt.may_block.set(true);
    }

    /// The last exchange, to show how a check passed.
    pub fn sample(&self) -> Option<Evidence> {
        self.attempt.trail.last().map(|last| last.evidence(&self.run.host.secrets))
    }

    /// Takes the agents that `needs` names until the attempt ends. One that is optional is taken only if the run may
    /// do anything to it, and it is not worth a skip.
    pub async fn lease_for(&self, needs: &Needs) -> Checked {
        if needs.agent_is_optional && !self.run.options.disposable {
            return Ok(());
        }
        match self.lease(needs.agents, needs.spend, needs.suits).await {
            Err(Stop::Starved(_)) if self.run.host.is_launched() && self.run.pool().size() > 0 => {
                Err(Stop::Starved(needs.agents))
            }
            Err(_) if needs.agent_is_optional => Ok(()),
            leased => leased,
        }
    }

    /// Takes `count` agents until the attempt ends.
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
        self.attempt.leases.borrow_mut().extend(leases.ok_or(Stop::Starved(count))?);
        Ok(())
    }

    /// One of the agents that the attempt has taken.
    pub fn leased(&self, index: usize) -> Option<agentwire_spec::openbot::Agent> {
        self.attempt.leases.borrow().get(index).map(|lease| lease.agent().clone())
    }

    /// Opens the record of a request.
    pub fn record(&self, request: Request) -> Rc<Exchange> {
        self.attempt.waiting_since.set(Some(Instant::now()));
        // A request that has no route and is no read is a control action.
        let is_work = request.route.map_or(!request.method.is_safe(), |route| route.spends_limit);
        self.attempt.gave_work.update(|gave| gave || is_work);
        let exchange = Rc::new(Exchange::new(request));
        self.point_at(&exchange);
        exchange
    }

    /// Makes `exchange` the one that a finding ends with.
    pub fn point_at(&self, exchange: &Rc<Exchange>) {
        self.attempt.trail.end_with(exchange);
    }

    /// A miss that the exchanges so far show.
    pub fn miss(&self, expected: impl AsRef<str>, found: impl AsRef<str>) -> Stop {
        Stop::Miss(Box::new(self.describe(expected.as_ref(), found.as_ref())))
    }

    /// A miss that lies in the reply of `exchange`, and so on its route.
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
            exchanges: self.attempt.trail.evidence(secrets),
            detail: self.attempt.trail.last().and_then(|last| last.host_output.get().cloned()),
            ..Finding::default()
        };
        Miss { requirement: self.requirement, kind: Kind::Concluded, finding }
    }

    /// Stops the check unless `holds`.
    pub fn ensure(&self, holds: bool, expected: impl AsRef<str>, found: impl Serialize) -> Checked {
        if holds { Ok(()) } else { Err(self.miss(expected, quote(&found))) }
    }

    /// Stops the check unless `what` is as `expected`.
    pub fn ensure_eq<T: PartialEq<U> + Serialize, U: Serialize>(&self, what: &str, found: T, expected: U) -> Checked {
        if found == expected {
            Ok(())
        } else {
            Err(self.miss(format!("{what} to be {}", quote(&expected)), quote(&found)))
        }
    }

    /// Records a miss of `requirement` that the last reply shows by itself. The check goes on.
    pub fn note(&self, requirement: Requirement, expected: impl AsRef<str>, found: impl AsRef<str>) {
        let route = self.attempt.trail.last().and_then(|last| last.route_name());
        if self.run.ledger.borrow().find(self.check, requirement, Kind::Plain, route).is_none() {
            let mut miss = self.under(requirement).describe(expected.as_ref(), found.as_ref());
            (miss.kind, miss.finding.route) = (Kind::Plain, route);
            self.run.ledger.borrow_mut().note(self.check, miss);
        }
    }

    /// Records that a part of the check cannot be tried here, and what it would take.
    pub fn leave_untried(&self, needs: impl Into<String>) {
        self.close(Err(Stop::Skip(needs.into())));
    }
}
