//! An agent's requests for permission or for answers, while they wait for a person.

use agentwire_spec::openbot::Decision;
use agentwire_support::secrets::KnownSecrets;
use futures_util::StreamExt;
use futures_util::stream::{AbortHandle, Abortable, FuturesUnordered};
use serde::Deserialize;
use serde_json::{Value, json};

use super::agent::Agent;
use super::pipes::unanswered;
use super::session::Session;
use super::{calls, forms, known, tools};
use crate::engine::relay::mask_json;
use crate::engine::{BoxFuture, Context, Halt, Origin, Turn};
use crate::world::{AcpConfig, ToolKind};

const MAX_OPEN: usize = 100;

pub struct Answer {
    pub reply: Value,
    pub is_declined: bool,
}

/// The id of a request, and its answer.
type Settled = Result<(Value, Answer), Halt>;

type Answering<'a> = BoxFuture<'a, Result<Answer, Halt>>;

/// Passes the requests of one turn to whoever can answer them.
#[derive(Clone, Copy)]
pub struct Asker<'a> {
    pub turn: &'a Turn,
    pub context: &'a Context,
    pub config: &'a AcpConfig,
    pub session: &'a Session,
}

impl<'a> Asker<'a> {
    pub fn ask_permission(self, call: Value, options: Value, secrets: KnownSecrets) -> Answering<'a> {
        Box::pin(async move {
            let decision = self.decide(call, &secrets).await?;
            // A decision applies to one call, so never choose an "always" option.
            let once = match decision {
                Decision::Accept => "allow_once",
                Decision::Decline => "reject_once",
            };
            let option = options.as_array().into_iter().flatten().find(|option| option["kind"] == once);
            if option.is_none() && decision == Decision::Accept {
                self.context
                    .warn("The agent offers no way to allow just this one call, so it was not allowed.")
                    .await?;
            }
            let outcome = option.map_or(
                json!({ "outcome": "cancelled" }),
                |option| json!({ "outcome": "selected", "optionId": option["optionId"] }),
            );
            Ok(Answer {
                reply: json!({ "outcome": outcome }),
                is_declined: option.is_none() || decision == Decision::Decline,
            })
        })
    }

    async fn decide(self, mut call: Value, secrets: &KnownSecrets) -> Result<Decision, Halt> {
        let (kind, rules) = (ToolKind::deserialize(&call["kind"]).unwrap_or(ToolKind::Other), &self.config.tasks);
        let is_own =
            kind != ToolKind::Execute && known::own_tool(self.session.agent_name(), &call).is_some_and(tools::has);
        let is_allowed = rules.allow.iter().any(|allowed| allowed.0 == kind);
        mask_json(&mut call, secrets);
        let proposal = calls::proposal(&call, &self.session.workspace);
        match self.turn.origin {
            Origin::Agent { .. } if is_own => Ok(Decision::Accept),
            Origin::Agent { .. } => self.context.approve(proposal).await,
            Origin::Task(_) if is_allowed => Ok(Decision::Accept),
            Origin::Task(_) => self.context.ask_operator(proposal, rules.decline_after).await,
        }
    }

    pub fn elicit(self, mut form: Value, secrets: KnownSecrets) -> Answering<'a> {
        Box::pin(async move {
            mask_json(&mut form, &secrets);
            let reply = forms::elicit(form, self.context, &secrets).await?;
            Ok(Answer { is_declined: reply["action"] != "accept", reply })
        })
    }
}

/// The agent's requests that have not been answered yet.
#[derive(Default)]
pub struct OpenRequests<'a> {
    /// The id, method and abort handle of each request.
    open: Vec<(Value, String, AbortHandle)>,
    answers: FuturesUnordered<Abortable<BoxFuture<'a, Settled>>>,
}

impl<'a> OpenRequests<'a> {
    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn open(&mut self, id: Value, method: String, answer: Answering<'a>) {
        let (abort, registration) = AbortHandle::new_pair();
        self.open.push((id.clone(), method, abort));
        self.answers.push(Abortable::new(Box::pin(async { Ok((id, answer.await?)) }), registration));
    }

    pub fn check_count(&self, agent: &Agent) -> Result<(), Halt> {
        match self.open.len() > MAX_OPEN {
            true => Err(agent.failure(&format!("has more than {MAX_OPEN} requests waiting for a person."))),
            false => Ok(()),
        }
    }

    /// Waits for the next answered request, and returns its id and answer. After an error the request is still open.
    pub async fn settle_next(&mut self) -> Option<Settled> {
        loop {
            if let Ok(settled) = self.answers.next().await? {
                self.open.retain(|(id, ..)| !settled.as_ref().is_ok_and(|(settled, _)| settled == id));
                return Some(settled);
            }
        }
    }

    /// Withdraws the matching requests, and tells the agent that they are cancelled. Returns false if none matched.
    pub fn withdraw(&mut self, agent: &Agent, is_withdrawn: impl Fn(&Value) -> bool) -> bool {
        let before = self.open.len();
        for (id, method, abort) in self.open.extract_if(.., |(id, ..)| is_withdrawn(id)) {
            abort.abort();
            agent.respond(id, unanswered(&method));
        }
        if self.open.is_empty() {
            self.answers.clear();
        }
        self.open.len() < before
    }
}
