//! One prompt, from the request until the agent's last message.

use agentwire_support::jsonrpc::{Error, Message};
use agentwire_support::secrets::KnownSecrets;
use serde_json::{Value, json};
use tokio::sync::SemaphorePermit;
use tokio::time::{Instant, sleep, timeout};

use super::agent::{Agent, CANCEL_TIMEOUT, LATE_OUTPUT, QUIET};
use super::environment::Environment;
use super::pipes::{unanswered, update_kind};
use super::requests::{Asker, OpenRequests};
use super::updates::Updates;
use super::{calls, ending};
use crate::engine::{Halt, Origin};

pub struct Prompt<'a> {
    session: &'a str,
    asker: Asker<'a>,
    updates: Updates<'a>,
    requests: OpenRequests<'a>,
    /// The permit that counts this turn against the engine's concurrency limit.
    slot: Option<SemaphorePermit<'a>>,
}

impl<'a> Prompt<'a> {
    pub fn new(session: &'a str, asker: Asker<'a>, secrets: &'a KnownSecrets, slot: SemaphorePermit<'a>) -> Self {
        let updates = Updates::new(asker.context, secrets, asker.session.agent_name());
        Self { session, asker, updates, requests: OpenRequests::default(), slot: Some(slot) }
    }

    pub async fn run(mut self, agent: &mut Agent, environment: &Environment) -> Result<(), Halt> {
        let text = json!({ "type": "text", "text": self.asker.turn.input });
        agent.request("session/prompt", json!({ "sessionId": self.session, "prompt": [text] }));
        let cancelled = self.asker.context.cancelled();
        let response = cancelled.run_until_cancelled(self.follow(agent)).await.unwrap_or(Err(Halt::Cancelled));
        if response.is_err() {
            agent.notify("session/cancel", json!({ "sessionId": self.session }));
        }
        self.requests.withdraw(agent, |_| true);
        let response = match response {
            Ok(response) => response,
            // The host has ended the turn, so ignore the stop reason that the agent sends afterwards.
            Err(halt) => {
                let _ = self.updates.relay.flush().await;
                let _ = timeout(CANCEL_TIMEOUT, agent.drain()).await;
                return Err(halt);
            }
        };
        self.read_late_output(agent).await?;
        self.updates.relay.flush().await?;
        self.updates.events.has_acted |= self.updates.relay.has_answered;
        match ending::judge(response, &self.updates.events, agent, environment)? {
            Some(warning) => self.updates.relay.warn(warning).await,
            None => Ok(()),
        }
    }

    async fn follow(&mut self, agent: &mut Agent) -> Result<Result<Value, Error>, Halt> {
        let span = self.asker.config.timeout;
        let mut last_progress = Instant::now();
        loop {
            let is_progress = tokio::select! {
                message = agent.receive() => match message? {
                    Message::Response { result, .. } => return Ok(result),
                    Message::Request { id, method, params } => self.take_request(agent, id, method, params).await?,
                    Message::Notification { method, params } => self.take_notification(agent, &method, params).await?,
                },
                Some(settled) = self.requests.settle_next() => {
                    let (id, answer) = settled?;
                    self.updates.events.was_declined |= answer.is_declined;
                    agent.respond(id, Ok(answer.reply));
                    true
                }
                () = sleep(span.saturating_sub(last_progress.elapsed())), if self.requests.is_empty() => false,
            };
            if is_progress {
                last_progress = Instant::now();
            } else if self.requests.is_empty() && last_progress.elapsed() >= span {
                let span = humantime::format_duration(span);
                return Err(
                    agent.failure_with_output(&format!("was silent for {span}, which is its engine's `timeout`"))
                );
            }
        }
    }

    async fn read_late_output(&mut self, agent: &mut Agent) -> Result<(), Halt> {
        let deadline = Instant::now() + LATE_OUTPUT;
        let mut last_text = None::<Instant>;
        while let Ok(Ok(message)) = timeout(QUIET, agent.receive()).await {
            if update_kind(&message) == Some("agent_message_chunk") {
                last_text = Some(Instant::now());
            }
            match message {
                Message::Notification { method, params } => drop(self.take_notification(agent, &method, params).await?),
                other => agent.dismiss(other),
            }
            if Instant::now() > deadline {
                self.updates.events.was_cut_off = last_text.is_some_and(|time| time + QUIET > deadline);
                break;
            }
        }
        Ok(())
    }

    /// Returns whether the turn has made progress. An agent that is stuck may still send messages.
    async fn take_notification(&mut self, agent: &Agent, method: &str, mut params: Value) -> Result<bool, Halt> {
        if method == "$/cancel_request" {
            return Ok(self.requests.withdraw(agent, |id| *id == params["requestId"]));
        }
        if method != "session/update" {
            tracing::debug!("ignored the agent's notification {:.80}", method.escape_debug().to_string());
            return Ok(false);
        }
        if params["sessionId"] != self.session {
            return self
                .updates
                .relay
                .warn("The agent sent updates of another session, which are left out.")
                .await
                .map(|()| false);
        }
        if let Some((method, request)) = self.asker.session.undo_mode_change(&params["update"], self.asker.config) {
            self.updates.relay.count(request.to_string().len())?;
            agent.request_without_waiting(method, request);
            self.updates.relay.warn("The agent left the mode in which it asks, and was told to go back.").await?;
        }
        self.updates.take(params["update"].take(), agent).await
    }

    async fn take_request(&mut self, agent: &Agent, id: Value, method: String, params: Value) -> Result<bool, Halt> {
        let is_for_person = matches!(self.asker.turn.origin, Origin::Agent { .. });
        let is_permission = method == "session/request_permission" && calls::is_call(&params["toolCall"]);
        let is_form = method == "elicitation/create" && is_for_person;
        if !is_permission && !is_form {
            let refusal = unanswered(&method);
            self.updates.events.was_declined |= refusal.is_ok();
            agent.respond(id, refusal);
            let warning = format!("The agent's request `{method}` was declined, because no one can answer it.");
            return self.updates.relay.warn(&warning).await.map(|()| false);
        }
        let (bytes, secrets) = (params.to_string().len() + id.to_string().len(), agent.secrets().clone());
        let announced = match is_permission {
            true => {
                let (call, announced) = self.updates.calls.propose(&params["toolCall"]);
                self.requests.open(id, method, self.asker.ask_permission(call, params["options"].clone(), secrets));
                announced
            }
            false => {
                self.requests.open(id, method, self.asker.elicit(params, secrets));
                Vec::new()
            }
        };
        self.updates.events.has_acted = true;
        // Release the slot while waiting for a person, who may take days, so that other agents can run.
        self.slot.take_if(|_| is_for_person);
        self.requests.check_count(agent)?;
        self.updates.relay.count(bytes)?;
        self.updates.emit(announced).await.map(|()| true)
    }
}
