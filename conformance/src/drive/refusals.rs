//! Sends a route requests that break a rule, and verifies that they are refused and have no effect.
//!
//! On a disposable host, each probe starts from a request that would succeed, so only the rule under test can stop it.
//! On other hosts it starts from a decoy, which is already invalid for another reason. A host may report either
//! problem. If it reports the decoy's problem, the rule counts as untested on that route.

use std::cell::{Cell, RefCell};

use agentwire_spec::openbot::routes::*;
use agentwire_spec::openbot::{Decision, Effort};
use agentwire_spec::script::Step;
use agentwire_spec::{Route, RouteInfo};
use serde_json::json;

use super::{Agent, ECHO_TURNS, Reply, WANTS_LENGTH, approve, marker, question};
use crate::runner::needs::turns;
use crate::runner::{Checked, Cx, Needs, Parts, skip};
use crate::wire::Request;

/// What [`every_route_refuses`](super::every_route_refuses) needs: a delivery to read, a run, a question, an approval,
/// and three turns that count the earlier turns (two before the probes and one after).
pub const PROBES: Needs = turns(7).routines().if_disposable();
pub(super) const DECOY_FAULTS: &[u16] = &[400, 404, 409, 422];

/// The probe of one route in [`every_route_refuses`](super::every_route_refuses).
pub struct Probe<'a> {
    cx: &'a Cx,
    pub agent: &'a Agent,
    pub route: &'static RouteInfo,
    request: Request,
    /// The statuses that the request may get for reasons other than the rule under test.
    other_faults: &'static [u16],
    /// The status with which the host refuses the request even when nothing is wrong with it.
    refused_anyway: Option<u16>,
    is_shown: Cell<bool>,
}

impl Probe<'_> {
    /// The original request, which the check modifies to break the rule.
    pub fn request(&self) -> Request {
        self.request.clone()
    }

    /// Whether the check may send anything, because the host is disposable and the request is not a decoy.
    pub fn is_live(&self) -> bool {
        self.other_faults != DECOY_FAULTS
    }

    /// Records that the rest of the check cannot be tested with this request.
    pub fn leave_untried(&self) {
        self.cx.leave_untried(needs(self.cx));
    }

    /// Expects exactly this status.
    pub async fn gets(&self, status: u16, invalid: Request) -> Checked {
        self.send(status, invalid).await?.map_or(Ok(()), |reply| reply.is(status).map(drop))
    }

    /// Expects a 4xx, and warns if it is not `usual`, the vendor's status.
    pub async fn is_refused(&self, usual: u16, invalid: Request) -> Checked {
        self.send(usual, invalid).await?.map_or(Ok(()), |reply| reply.is_refused(usual))
    }

    /// Expects a status from the vendor's table. Only the run route must use it; other routes may use any 4xx.
    pub async fn gets_documented(&self, status: u16, invalid: Request) -> Checked {
        if self.route == RunRoutine::INFO {
            self.gets(status, invalid).await
        } else {
            self.is_refused(status, invalid).await
        }
    }

    /// Returns the reply, whichever problem it reports.
    pub async fn send_any(&self, invalid: Request) -> Checked<Reply> {
        let reply = self.cx.send(invalid).await?;
        self.is_shown.update(|is_shown| is_shown || Some(reply.status) != self.refused_anyway);
        Ok(reply)
    }

    /// Returns the reply, or `None` if it reports a problem other than the rule under test, whose status is `status`.
    pub async fn send(&self, status: u16, invalid: Request) -> Checked<Option<Reply>> {
        let may_want_length = invalid.framing.lacks_length();
        let reply = self.cx.send(invalid).await?;
        if may_want_length && reply.status == 411 {
            self.cx.leave_untried(WANTS_LENGTH);
            return Ok(None);
        }
        let is_another_fault = reply.status != status && self.other_faults.contains(&reply.status);
        if is_another_fault || Some(reply.status) == self.refused_anyway {
            self.leave_untried();
            return Ok(None);
        }
        self.is_shown.set(true);
        Ok(Some(reply))
    }
}

/// The skip reason: what the suite needs in order to probe with an otherwise valid request.
fn needs(cx: &Cx) -> String {
    match cx.script(&[Step::Ask(question()), approve("")]) {
        _ if !cx.run.options.disposable => "needs --disposable".into(),
        _ if cx.run.hourly_limit() < PROBES.cost() => "needs a higher hourly limit".into(),
        Err(stop) => stop.needs(),
        Ok(_) => "needs more agents, routines or efforts".into(),
    }
}

/// Calls `break_rule` once for each route, with a probe of that route.
pub(super) struct Prober<'a, F> {
    pub cx: &'a Cx,
    pub agent: &'a Agent,
    untried: RefCell<Vec<&'static RouteInfo>>,
    break_rule: F,
    pub parts: Parts<'a>,
}

impl<'a, F: AsyncFn(&Probe<'_>) -> Checked> Prober<'a, F> {
    pub fn new(cx: &'a Cx, agent: &'a Agent, routes: Vec<&'static RouteInfo>, break_rule: F) -> Self {
        Self { cx, agent, untried: routes.into(), break_rule, parts: Parts::of(cx) }
    }

    /// The routes that are still to be probed.
    pub fn untried(&self) -> Vec<&'static RouteInfo> {
        self.untried.borrow().clone()
    }

    fn wants<R: Route>(&self) -> bool {
        self.untried.borrow().contains(&R::INFO)
    }

    /// Probes the request's route, unless that is already done. Returns whether the host refused everything that it had
    /// to. If it did not, the failure is already recorded, and the caller need not look for effects.
    pub async fn probe(&self, request: Request, other_faults: &'static [u16], refused_anyway: Option<u16>) -> bool {
        let Self { cx, agent, untried, break_rule, .. } = self;
        let route = request.route.expect("a probe has a route");
        if !untried.borrow().contains(&route) {
            return true;
        }
        untried.borrow_mut().retain(|&other| other != route);
        let probe = Probe { cx, agent, route, request, other_faults, refused_anyway, is_shown: Cell::new(false) };
        let result = break_rule(&probe).await;
        let has_refused = result.is_ok();
        self.parts.add(result.and_then(|()| if probe.is_shown.get() { Ok(()) } else { skip(needs(cx)) }));
        has_refused
    }

    /// Probes with a message, which uses no request of the hourly limit if it is refused. The limit may already be
    /// reached.
    pub async fn message_alone(&self) {
        if self.wants::<SendMessage>() {
            self.cx.leave_untried(needs(self.cx));
            self.probe(self.agent.message(&self.cx.harmless()), &[429], None).await;
        }
    }

    /// Probes the routes that add a turn, or that make the agent forget all turns.
    pub async fn work(&self) -> Checked {
        let Self { cx, agent, .. } = self;
        if self.wants::<ReadDelivery>() && cx.has(SendMessage::INFO) {
            let delivery = agent.ended(&agent.tell(&cx.harmless()).await?).await?;
            self.probe(agent.request(ReadDelivery::INFO, &delivery.id), &[], None).await;
        }
        if !(self.wants::<SendMessage>() || self.wants::<RunRoutine>() || self.wants::<ClearContext>()) {
            return Ok(());
        }
        let routine = agent.routines.first().filter(|_| self.wants::<RunRoutine>());
        let run = routine.map(|routine| agent.run(&routine.id, json!({ "payload": cx.harmless() })));
        let refused_anyway = match &run {
            Some(run) => self.status_if_refused(run.clone()).await?,
            None => None,
        };

        let count = if cx.can_try(&[ECHO_TURNS]) { Some(agent.count_turns().await?) } else { None };
        let key = marker();
        let mut has_refused = self.probe(agent.request(ClearContext::INFO, ""), &[], None).await;
        has_refused &= self.probe(agent.keyed_message(&cx.harmless(), &key), &[], None).await;
        if let Some(run) = run {
            has_refused &= self.probe(run, &[], refused_anyway).await;
        }
        let Some(count) = count.filter(|_| has_refused) else { return Ok(()) };
        // This reuses the key of the refused message, which must still be unused.
        let later = agent.tell_under_key(&cx.script(&[ECHO_TURNS])?, &key).await?;
        let remembered = agent.answer_of(&later.delivery.id).await?;
        let expected = format!("a later turn to remember {count} turns, since refused requests must have no effect");
        cx.ensure(remembered.trim() == count.to_string(), expected, remembered)
    }

    /// Sends a valid run, and returns the status if it is refused. A refusal that every run gets proves no rule.
    async fn status_if_refused(&self, run: Request) -> Checked<Option<u16>> {
        let reply = self.cx.under(RunRoutine::INFO.promise).send(run).await?;
        if !reply.is_refusal() {
            return self.agent.let_run_end(&reply).await.map(|()| None);
        }
        let status = reply.status;
        self.parts.add(reply.succeeds().map(drop));
        Ok(Some(status))
    }

    pub async fn settings(&self) -> Checked {
        let before = self.agent.settings().await?;
        let effort =
            [Effort::Low, Effort::Medium].into_iter().find(|effort| effort.as_str() != before.reasoning_effort);
        // The model may not support that effort.
        if self.probe(self.agent.change(json!({ "reasoningEffort": effort })), &[409], None).await {
            self.cx.ensure_eq("the settings after refused changes", self.agent.settings().await?, before)?;
        }
        Ok(())
    }

    pub async fn answer(&self) -> Checked {
        if !self.cx.can_try(&[Step::Ask(question())]) {
            return Ok(());
        }
        let asked = self.agent.ask(question()).await?;
        let id = &asked.prompt.request_id;
        self.response(self.agent.answer(id, &asked.question_id, &["refused"]), &asked.delivery, id).await
    }

    pub async fn decision(&self) -> Checked {
        if !self.cx.can_try(&[approve("")]) {
            return Ok(());
        }
        let held = self.agent.hold().await?;
        let id = &held.approval.request_id;
        self.response(self.agent.decision(id, Decision::Accept), &held.delivery, id).await
    }

    /// Probes with the `response` to a pending request, and then resolves that request.
    async fn response(&self, response: Request, delivery: &str, request_id: &str) -> Checked {
        let promise = response.route.expect("a response has a route").promise;
        if self.probe(response.clone(), &[], None).await {
            self.agent.still_waits(delivery, request_id).await?;
            self.cx.call(response).await?;
        } else {
            self.cx.send(response).await?;
        }
        self.agent.ended_under(promise, delivery).await.map(drop)
    }
}
