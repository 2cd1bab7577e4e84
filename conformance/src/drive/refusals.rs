//! Tries a rule that refuses on one route after another, and proves that what it refused had no effect.
//!
//! On a disposable host each probe starts from a request that would succeed, so the rule under test is all that can
//! stop it. Elsewhere it starts from a decoy, which has a fault of its own. A host may report either of two faults,
//! and if it reports the decoy's, the rule is not shown on that route.

use std::cell::{Cell, RefCell};

use agentwire_spec::openbot::routes::*;
use agentwire_spec::openbot::{Decision, Effort};
use agentwire_spec::script::Step;
use agentwire_spec::{Route, RouteInfo};
use serde_json::json;

use super::{Agent, ECHO_TURNS, Reply, WANTS_LENGTH, approve, marker, question};
use crate::runner::needs::Spend;
use crate::runner::{Checked, Cx, Stop, skip};
use crate::wire::Request;

/// A delivery to read, two turns to count before and one after, a question and an approval.
const TURNS: usize = 6;
const DECOY_FAULTS: &[u16] = &[400, 404, 409, 422];

/// One route's part in [`every_route_refuses`].
pub struct Probe<'a> {
    cx: &'a Cx,
    pub agent: &'a Agent,
    pub route: &'static RouteInfo,
    request: Request,
    /// The statuses of what else may be wrong with the request.
    other_faults: &'static [u16],
    is_shown: &'a Cell<bool>,
}

impl Probe<'_> {
    /// The request to spoil.
    pub fn request(&self) -> Request {
        self.request.clone()
    }

    /// Whether anything may be sent, since the host is disposable and the request no decoy.
    pub fn is_live(&self) -> bool {
        self.other_faults != DECOY_FAULTS
    }

    /// Records that the rest cannot be shown with this request.
    pub fn leave_untried(&self) {
        self.cx.leave_untried(needs(self.cx));
    }

    /// Expects this very status.
    pub async fn gets(&self, status: u16, spoiled: Request) -> Checked {
        self.send(status, spoiled).await?.map_or(Ok(()), |reply| reply.is(status).map(drop))
    }

    /// Expects a 4xx, and warns of any but the vendor's.
    pub async fn is_refused(&self, usual: u16, spoiled: Request) -> Checked {
        self.send(usual, spoiled).await?.map_or(Ok(()), |reply| reply.is_refused(usual))
    }

    /// Expects a status of the vendor's table, which binds the run route alone.
    pub async fn gets_tabled(&self, status: u16, spoiled: Request) -> Checked {
        if self.route == RunRoutine::INFO {
            self.gets(status, spoiled).await
        } else {
            self.is_refused(status, spoiled).await
        }
    }

    /// The reply, whichever fault it is about.
    pub async fn send_any(&self, spoiled: Request) -> Checked<Reply> {
        self.is_shown.set(true);
        self.cx.send(spoiled).await
    }

    /// The reply, unless it is about something else than the rule that would give `status`.
    pub async fn send(&self, status: u16, spoiled: Request) -> Checked<Option<Reply>> {
        let may_want_length = spoiled.framing.lacks_length();
        let reply = self.cx.send(spoiled).await?;
        if may_want_length && reply.status == 411 {
            self.cx.leave_untried(WANTS_LENGTH);
            return Ok(None);
        }
        if reply.status != status && self.other_faults.contains(&reply.status) {
            self.leave_untried();
            return Ok(None);
        }
        self.is_shown.set(true);
        Ok(Some(reply))
    }
}

/// What it would take to probe with a request that has no second fault.
fn needs(cx: &Cx) -> String {
    match cx.script(&[Step::Ask(question()), approve("")]) {
        _ if !cx.run.options.disposable => "needs --disposable".into(),
        _ if cx.run.hourly_limit() < TURNS => "needs a higher hourly limit".into(),
        Err(Stop::Skip(needs)) => needs,
        _ => "needs more agents, routines or efforts".into(),
    }
}

/// Lets `spoil` probe each of `routes`.
pub async fn every_route_refuses(
    cx: &Cx,
    routes: &[&'static RouteInfo],
    spoil: impl AsyncFn(&Probe<'_>) -> Checked,
) -> Checked {
    let is_live = cx.run.options.disposable
        && match cx.lease_suited(1, Spend::Requests(TURNS), Some(|agent, _| !agent.routines.is_empty())).await {
            Err(Stop::Skip(_)) => false,
            Err(Stop::Starved(_)) if !cx.run.host.is_launched() => false,
            leased => leased.map(|()| true)?,
        };
    let agent = if is_live { cx.agent() } else { cx.bystander()? };
    let stage = Stage { cx, agent: &agent, untried: routes.to_vec().into(), spoil, is_shown: Cell::new(false) };
    if is_live {
        stage.live().await?;
    }
    for route in routes {
        // These take neither a body nor a second id, so their decoys have no fault.
        let is_faultless = [ListAgents::INFO, ListPending::INFO].contains(route);
        stage.probe(agent.decoy(route), if is_faultless { &[] } else { DECOY_FAULTS }).await?;
    }
    if stage.is_shown.get() { Ok(()) } else { skip(needs(cx)) }
}

struct Stage<'a, F> {
    cx: &'a Cx,
    agent: &'a Agent,
    untried: RefCell<Vec<&'static RouteInfo>>,
    spoil: F,
    is_shown: Cell<bool>,
}

impl<F: AsyncFn(&Probe<'_>) -> Checked> Stage<'_, F> {
    fn wants<R: Route>(&self) -> bool {
        self.untried.borrow().contains(&R::INFO)
    }

    /// Probes the request's route, if that is still to be done.
    async fn probe(&self, request: Request, other_faults: &'static [u16]) -> Checked {
        let Self { cx, agent, untried, spoil, is_shown } = self;
        let route = request.route.expect("a probe has a route");
        if !untried.borrow().contains(&route) {
            return Ok(());
        }
        untried.borrow_mut().retain(|&other| other != route);
        spoil(&Probe { cx, agent, route, request, other_faults, is_shown }).await
    }

    /// Probes each route for which a request that would succeed can be made.
    async fn live(&self) -> Checked {
        self.work().await?;
        if self.wants::<ChangeSettings>() {
            self.settings().await?;
        }
        if self.wants::<AnswerPrompt>() && self.cx.plays(&[Step::Ask(question())]) {
            let asked = self.agent.ask(question()).await?;
            self.probe(self.agent.answer(&asked.prompt.request_id, &asked.question_id, &["refused"]), &[]).await?;
            self.agent.still_waits(&asked.delivery, &asked.prompt.request_id).await?;
            self.agent.reply(&asked, &["accepted"]).await?;
        }
        if self.wants::<RespondToApproval>() && self.cx.plays(&[approve("")]) {
            let held = self.agent.hold().await?;
            self.probe(self.agent.decision(&held.approval.request_id, Decision::Accept), &[]).await?;
            self.agent.still_waits(&held.delivery, &held.approval.request_id).await?;
            self.agent.release(&held).await?;
        }
        Ok(())
    }

    /// The routes whose effect is a turn more, or all turns forgotten.
    async fn work(&self) -> Checked {
        let Self { cx, agent, .. } = self;
        if self.wants::<ReadDelivery>() {
            let delivery = agent.ended(&agent.tell(&cx.harmless()).await?).await?;
            self.probe(agent.request(ReadDelivery::INFO, &delivery.id), &[]).await?;
        }
        if !(self.wants::<SendMessage>() || self.wants::<RunRoutine>() || self.wants::<ClearContext>()) {
            return Ok(());
        }
        let count = if cx.can_try(&[ECHO_TURNS]) { Some(agent.count_turns().await?) } else { None };
        let key = marker();
        self.probe(agent.request(ClearContext::INFO, ""), &[]).await?;
        self.probe(agent.keyed_message(&cx.harmless(), &key), &[]).await?;
        if let Some(routine) = agent.routines.first() {
            self.probe(agent.run(&routine.id, json!({ "payload": cx.harmless() })), &[]).await?;
        }
        let Some(count) = count else { return Ok(()) };
        // Under the refused message's key, which has to be unused still.
        let later = agent.tell_under_key(&cx.script(&[ECHO_TURNS])?, &key).await?;
        let remembered = agent.answer_of(&later.delivery.id).await?;
        let expected =
            format!("the refused requests to have had no effect, and so a later turn to remember {count} turns");
        cx.ensure(remembered.trim() == count.to_string(), expected, remembered)
    }

    async fn settings(&self) -> Checked {
        let before = self.agent.settings().await?;
        let effort =
            [Effort::Low, Effort::Medium].into_iter().find(|effort| effort.as_str() != before.reasoning_effort);
        // The model may not support that effort.
        self.probe(self.agent.change(json!({ "reasoningEffort": effort })), &[409]).await?;
        self.cx.ensure_eq("the settings after refused changes", self.agent.settings().await?, before)
    }
}
