//! What the suite needs to know about each route, in addition to the route's declaration.
//!
//! No `match` here may have a default arm. A default could send a live request to a real agent, or leave a route
//! untested.

use agentwire_spec::RouteInfo;
use agentwire_spec::openbot::Decision;
use agentwire_spec::openbot::routes::OpenBotRoute::{self, *};
use agentwire_spec::winclaw::routes::WinClawRoute::{self, *};
use serde_json::{Value, json};

use super::refusals::{Probe, Prober};
use super::{Agent, Reply, Stream, effects, question, random_id};
use crate::runner::{Checked, Cx};
use crate::wire::Request;

/// How the suite may use a route of OpenBot.
pub struct Plan {
    pub decoy: Decoy,
    pub permit: Permit,
    /// A body that does not match the schema, if the route reads a body. A snapshot shows how the host refuses it.
    pub wrong_body: Option<Value>,
}

/// A decoy is a request that has no effect, even if it gets past every guard of the host. Each variant is a reason why.
pub enum Decoy {
    /// The route only reads, so the decoy is an ordinary request.
    Read,
    /// The second id in the path does not exist. The value is the body, if the route reads one.
    UnknownId(Option<Value>),
    /// The body is `{}`, which asks for nothing.
    EmptyBody,
    /// The agent does not exist, since any request to a real agent could have an effect.
    UnknownAgent,
}

/// What the run must be allowed to do before it sends an [ordinary request](Agent::ordinary_request).
#[derive(Clone, Copy, PartialEq)]
pub enum Permit {
    /// To read, which every run is allowed to do.
    Read,
    /// To send a harmless message.
    Turn,
    /// To start a turn that waits for a person, and to respond to it.
    Response,
    /// Anything, since the request runs a routine or changes the agent.
    Disposable,
}

impl Plan {
    pub fn of(route: &RouteInfo) -> Self {
        let unknown_id = |body| Decoy::UnknownId(Some(body));
        let (decoy, permit, wrong_body) = match OpenBotRoute::of(route) {
            ListAgents | ListPending => (Decoy::Read, Permit::Read, None),
            RunRoutine => (unknown_id(json!({})), Permit::Disposable, Some(json!({ "payload": 1 }))),
            SendMessage => (Decoy::EmptyBody, Permit::Turn, Some(json!({}))),
            ReadDelivery => (Decoy::UnknownId(None), Permit::Turn, None),
            ChangeSettings => (Decoy::EmptyBody, Permit::Disposable, Some(json!({ "noSuchSetting": true }))),
            ClearContext => (Decoy::UnknownAgent, Permit::Disposable, None),
            AnswerPrompt => {
                let decoy = unknown_id(json!({ "answers": { "build": ["Debug"] } }));
                (decoy, Permit::Response, Some(json!({ "answers": [] })))
            }
            RespondToApproval => {
                let decoy = unknown_id(json!({ "decision": Decision::Decline }));
                (decoy, Permit::Response, Some(json!({ "decision": "maybe" })))
            }
        };
        Self { decoy, permit, wrong_body }
    }
}

impl Agent {
    /// A request to `route` that does nothing, and so needs no permission.
    pub fn decoy(&self, route: &'static RouteInfo) -> Request {
        match Plan::of(route).decoy {
            Decoy::Read | Decoy::UnknownId(None) => self.request(route, &random_id()),
            Decoy::UnknownId(Some(body)) => self.request(route, &random_id()).json(&body),
            Decoy::EmptyBody => self.request(route, "").json(&json!({})),
            Decoy::UnknownAgent if route.request.is_some() => {
                self.cx.agent_with_id(&random_id()).request(route, "").json(&json!({}))
            }
            Decoy::UnknownAgent => self.cx.agent_with_id(&random_id()).request(route, ""),
        }
    }

    /// A request to `route` that has to succeed. To get its second id, this may start a turn.
    pub async fn ordinary_request(&self, route: &'static RouteInfo) -> Checked<Request> {
        Ok(match OpenBotRoute::of(route) {
            ListAgents | ListPending | ClearContext => self.request(route, ""),
            RunRoutine => self.run(self.routine()?, json!({ "payload": self.cx.harmless() })),
            SendMessage => self.message(&self.cx.harmless()),
            ReadDelivery => self.request(route, &self.tell(&self.cx.harmless()).await?),
            ChangeSettings => self.change(json!({ "providerAccountId": null })),
            AnswerPrompt => {
                let asked = self.ask(question()).await?;
                self.answer(&asked.prompt.request_id, &asked.question_id, &["Debug"])
            }
            RespondToApproval => self.decision(&self.hold().await?.approval.request_id, Decision::Accept),
        })
    }
}

/// Probes each route with a request that would otherwise succeed, and verifies that the refused requests had no effect.
/// The turns that this uses are counted in [`PROBES`](super::PROBES).
pub(super) async fn probe_live(prober: &Prober<'_, impl AsyncFn(&Probe<'_>) -> Checked>) -> Checked {
    prober.work().await?;
    for route in prober.untried() {
        match OpenBotRoute::of(route) {
            // The decoys of these routes are already requests that would succeed.
            ListAgents | ListPending => {}
            // `work` probes these routes together, so that it only has to count the turns once.
            RunRoutine | SendMessage | ReadDelivery | ClearContext => {}
            ChangeSettings => prober.settings().await?,
            AnswerPrompt => prober.answer().await?,
            RespondToApproval => prober.decision().await?,
        }
    }
    Ok(())
}

/// Passes a valid request for `route` to `send`, and verifies that the request had its effect. The turns that this uses
/// are counted in [`EVERY_ROUTE`](super::EVERY_ROUTE).
pub(super) async fn has_its_effect(
    cx: &Cx,
    agent: &Agent,
    route: &'static RouteInfo,
    send: &impl AsyncFn(Request) -> Checked<Reply>,
) -> Checked {
    match OpenBotRoute::of(route) {
        ListAgents | ReadDelivery | ClearContext | ListPending => unreachable!("{} reads no body", route.name),
        RunRoutine | SendMessage => effects::work(cx, agent, route, send).await,
        ChangeSettings => effects::change(cx, agent, send).await,
        AnswerPrompt | RespondToApproval => effects::response(cx, agent, route, send).await,
    }
}

impl Cx {
    /// A request to a route of WinClaw that does nothing, and so needs no permission.
    pub(super) fn winclaw_decoy(&self, route: &RouteInfo) -> Request {
        match WinClawRoute::of(route) {
            StreamTask => self.task(json!({})),
            CancelTask => self.cancel_request(json!({ "request_id": random_id() })),
        }
    }

    /// A request to a route of WinClaw that has to succeed, with the stream that must stay open until it is sent.
    pub(super) async fn ordinary_winclaw_request(&self, route: &RouteInfo) -> Checked<(Request, Option<Stream>)> {
        match WinClawRoute::of(route) {
            StreamTask => self.spend_task().map(|()| (self.harmless_task(json!({})), None)),
            CancelTask => {
                let (stream, ids) = self.hold_task("", json!({})).await?;
                Ok((self.cancel_request(json!({ "request_id": ids.request_id })), Some(stream)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use agentwire_spec::Api;

    use super::*;

    fn takes(route: &RouteInfo, body: &Value) -> Option<bool> {
        route.request.map(|schema| schema().validator().is_valid(body))
    }

    #[test]
    fn no_plan_can_have_an_effect_without_permission() {
        for route in Api::OpenBot.routes() {
            let (Plan { decoy, permit, wrong_body }, name) = (Plan::of(route), route.name);
            let (ids, reads_body) = (route.parameters().count(), route.request.is_some());
            let is_harmless = match decoy {
                Decoy::Read => route.method.is_safe() && ids < 2,
                Decoy::UnknownId(body) => ids == 2 && body.is_some() == reads_body,
                Decoy::EmptyBody => ids < 2 && takes(route, &json!({})) == Some(false),
                Decoy::UnknownAgent => ids == 1,
            };
            assert!(is_harmless, "{name} cannot have this kind of decoy");
            assert!(permit != Permit::Read || route.method.is_safe(), "{name} does more than read");
            let is_taken = wrong_body.map(|body| takes(route, &body));
            assert_eq!(is_taken, reads_body.then_some(Some(false)), "{name} needs a body that its schema refuses");
        }
    }
}
