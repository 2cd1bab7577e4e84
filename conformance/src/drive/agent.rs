//! An OpenBot agent: a request for each of its routes, and the ordinary use of each.

use std::rc::Rc;

use agentwire_spec::openbot::routes::*;
use agentwire_spec::openbot::{
    self, AgentList, AgentSettings, Decision, Delivery, DeliveryReceipt, MessageReceipt, Pending, RunReceipt,
};
use agentwire_spec::requirements::openbot::{agents, clear, delivery, files, message, run, settings};
use agentwire_spec::script::Step;
use agentwire_spec::{Requirement, Route, RouteInfo};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Reply, marker};
use crate::host::REPEAT_DIVISOR;
use crate::runner::{Agents, Checked, Cx, quote, skip};
use crate::wire::{self, Exchange, Request};

#[derive(Clone)]
pub struct Agent {
    pub(super) cx: Cx,
    pub id: String,
    pub name: String,
    /// The routines that can be run. The list is empty if the host lacks the run route.
    pub routines: Vec<openbot::Routine>,
}

/// The maximum number of agents that are probed individually.
const MOST_AGENTS: usize = 500;

/// Lists the agents, and finds those that checks cannot use because they are listed but refuse local scripts.
pub async fn usable_agents(cx: &Cx) -> Checked<Agents> {
    let listed = cx.list_agents().await?;
    let route = cx.plain_route();
    let is_closed = async |agent: &openbot::Agent| {
        let _slot = cx.run.in_flight.acquire().await;
        let reply = wire::send(Rc::new(Exchange::new(cx.agent_with_id(&agent.id).decoy(route))));
        let reply = timeout(cx.run.options.timeout / REPEAT_DIVISOR, reply).await;
        reply.is_ok_and(|reply| reply.is_ok_and(|reply| reply.status == 403)).then(|| agent.id.clone())
    };
    let closed: Vec<_> = join_all(listed.iter().take(MOST_AGENTS).map(is_closed)).await.into_iter().flatten().collect();
    // If all agents refuse, the bug is in the route.
    Ok(Agents { closed: if closed.len() < listed.len() { closed } else { Vec::new() }, listed })
}

/// The receipt of a message, for the one agent that it went to.
#[derive(Clone, Debug)]
pub struct Receipt {
    pub message_id: String,
    pub delivery: DeliveryReceipt,
}

impl Receipt {
    /// What a retry has to return.
    pub fn ids(&self) -> (&str, &str) {
        (&self.message_id, &self.delivery.id)
    }
}

impl Reply {
    /// Expects a message to be accepted.
    pub fn receipt(self) -> Checked<Receipt> {
        let reply = self.succeeds()?;
        let MessageReceipt { message_id, deliveries } = reply.parse()?;
        let no_delivery = || reply.cx.under(message::RECEIPT).miss("a receipt with a delivery", "none");
        let delivery = deliveries.into_iter().next().ok_or_else(no_delivery)?;
        Ok(Receipt { message_id, delivery })
    }
}

impl Cx {
    pub fn list_request(&self) -> Request {
        self.endpoint().route(ListAgents::INFO, &[])
    }

    pub async fn list_agents(&self) -> Checked<Vec<openbot::Agent>> {
        let reply = self.under(agents::LIST).send(self.list_request()).await?;
        if reply.status == 401 {
            return Err(self.under(files::TOKEN).miss("a file `token` whose text the host accepts", "status 401"));
        }
        Ok(reply.succeeds()?.parse::<AgentList>()?.0)
    }

    /// Sends a change of settings. The agent's last delivery has ended, but it may be busy for a moment, so a 409 is
    /// retried.
    pub async fn send_change(&self, change: Request) -> Checked<Reply> {
        self.when_ready(async || self.send(change.clone()).await, |reply| reply.status == 409).await
    }

    /// The hourly limit, if it is high enough to test and low enough to reach quickly.
    pub fn limit(&self) -> Checked<usize> {
        let limit = self.run.hourly_limit();
        if (4..=1000).contains(&limit) { Ok(limit) } else { skip("needs an hourly limit between 4 and 1000") }
    }

    fn handle(&self, agent: openbot::Agent) -> Agent {
        let routines = if self.has(RunRoutine::INFO) { agent.routines } else { Vec::new() };
        Agent { cx: self.clone(), id: agent.id, name: agent.name, routines }
    }

    /// The agent that the check has leased.
    pub fn agent(&self) -> Agent {
        self.nth_agent(0)
    }

    /// The agents that the check has leased.
    pub fn agents<const N: usize>(&self) -> [Agent; N] {
        std::array::from_fn(|index| self.nth_agent(index))
    }

    pub fn nth_agent(&self, index: usize) -> Agent {
        self.handle(self.leased(index).expect("the check's row asks for so many agents"))
    }

    /// A listed agent, for requests that do nothing.
    pub fn bystander(&self) -> Checked<Agent> {
        let agent = self.run.pool().bystander.clone();
        agent.map_or_else(|| skip("needs an agent with Local scripts on"), |agent| Ok(self.handle(agent)))
    }

    /// A handle for the agent with this id, which need not be listed or even exist.
    pub fn agent_with_id(&self, id: &str) -> Agent {
        self.handle(openbot::Agent { id: id.into(), name: String::new(), routines: Vec::new() })
    }
}

/// Valid requests, which a check can send as they are or make invalid first.
impl Agent {
    /// The same agent, with misses charged to `requirement`.
    pub fn under(&self, requirement: Requirement) -> Self {
        Self { cx: self.cx.under(requirement), ..self.clone() }
    }

    /// A request to `route`, with `id` as the parameter after the agent's.
    pub fn request(&self, route: &'static RouteInfo, id: &str) -> Request {
        self.cx.endpoint().route(route, &[&self.id, id])
    }

    pub fn message(&self, text: &str) -> Request {
        self.keyed_message(text, &marker())
    }

    pub fn keyed_message(&self, text: &str, key: &str) -> Request {
        self.request(SendMessage::INFO, "").json(&json!({ "text": text, "clientMessageId": key }))
    }

    /// The id of the agent's first routine.
    pub fn routine(&self) -> Checked<&str> {
        self.cx.needs(RunRoutine::INFO)?;
        self.routines.first().map_or_else(|| skip("needs an agent with a routine"), |routine| Ok(routine.id.as_str()))
    }

    pub fn run(&self, routine: &str, body: Value) -> Request {
        self.request(RunRoutine::INFO, routine).json(&body)
    }

    /// A run of the agent's first routine that plays `steps`.
    pub fn scripted_run(&self, steps: &[Step]) -> Checked<Request> {
        Ok(self.run(self.routine()?, json!({ "payload": self.cx.script(steps)? })))
    }

    pub fn change(&self, settings: Value) -> Request {
        self.request(ChangeSettings::INFO, "").json(&settings)
    }

    pub fn answer(&self, request_id: &str, question_id: &str, values: &[&str]) -> Request {
        self.request(AnswerPrompt::INFO, request_id).json(&json!({ "answers": { question_id: values } }))
    }

    pub fn decision(&self, request_id: &str, decision: Decision) -> Request {
        self.request(RespondToApproval::INFO, request_id).json(&json!({ "decision": decision }))
    }
}

/// The ordinary use of each route.
impl Agent {
    /// Sends a message and returns its delivery id.
    pub async fn tell(&self, text: &str) -> Checked<String> {
        Ok(self.tell_under_key(text, &marker()).await?.delivery.id)
    }

    pub async fn tell_under_key(&self, text: &str, key: &str) -> Checked<Receipt> {
        self.cx.call(self.keyed_message(text, key)).await?.receipt()
    }

    /// Sends a message that plays `steps`, and returns its delivery id.
    pub async fn play(&self, steps: &[Step]) -> Checked<String> {
        self.tell(&self.cx.script(steps)?).await
    }

    /// Starts a run and returns its delivery id.
    pub async fn start(&self, run: Request) -> Checked<String> {
        self.follow(self.cx.call(run).await?).await
    }

    /// Expects a run to be accepted, and returns its delivery id.
    pub async fn follow(&self, reply: Reply) -> Checked<String> {
        let cx = self.cx.under(run::DELIVERY);
        let receipt: RunReceipt = reply.succeeds()?.parse()?;
        let id = receipt.delivery_id.ok_or_else(|| cx.miss("a `deliveryId`", "null"))?;
        cx.send(self.request(ReadDelivery::INFO, &id)).await?.succeeds()?;
        Ok(id)
    }

    pub async fn read(&self, id: &str) -> Checked<Delivery> {
        let read: Delivery = self.cx.call(self.request(ReadDelivery::INFO, id)).await?.parse()?;
        if read.id != id {
            self.cx.note(delivery::REPLY, format!("the id {}", quote(&id)), quote(&read.id));
        }
        if !read.status.has_ended() && read.answer.is_some() {
            self.cx.note(delivery::NO_ANSWER, format!("no answer while the delivery is {}", read.status), "an answer");
        }
        Ok(read)
    }

    pub async fn pending(&self) -> Checked<Pending> {
        self.cx.call(self.request(ListPending::INFO, "")).await?.parse()
    }

    /// Reads the settings. No route only reads them, so this selects the provider's own sign-in and uses the reply.
    pub async fn settings(&self) -> Checked<AgentSettings> {
        self.set(json!({ "providerAccountId": null })).await
    }

    pub async fn set(&self, settings: Value) -> Checked<AgentSettings> {
        self.cx.under(settings::REPLY).send_change(self.change(settings)).await?.succeeds()?.parse()
    }

    /// Starts a new chat. An agent may be busy for a moment after its last delivery has ended.
    pub async fn clear(&self) -> Checked {
        let cx = self.cx.under(clear::ACCEPTED);
        let idle =
            async || Ok(Some(cx.send(self.request(ClearContext::INFO, "")).await?).filter(|reply| reply.status != 409));
        cx.until("an agent with no work to accept a new chat", idle).await?.succeeds().map(drop)
    }
}
