//! One prompt, from its sending to the agent's last word.

use std::path::Path;
use std::time::Duration;

use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES as AGENT, CLIENT_METHOD_NAMES as CLIENT, ContentChunk, MessageId, PermissionOptionKind,
    RequestPermissionRequest, SessionNotification, SessionUpdate,
};
use agentwire_spec::openbot::Decision;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::agent::{Agent, Message, unanswered};
use super::calls::{self, Calls};
use super::forms;
use crate::engine::voice::Voice;
use crate::engine::{BoxFuture, Context, Halt, Origin, Output, Turn};
use crate::world::AcpConfig;

/// Agents send text just after they have said that they are done. It is over once they have been quiet this long.
const QUIET: Duration = Duration::from_millis(200);

/// The longest that such an aftermath may last.
pub const AFTERMATH: Duration = Duration::from_secs(5);

/// How long an agent has to heed a cancel before its process is ended. It leaves the runner time for that.
const WIND_DOWN: Duration = Duration::from_millis(1800);

pub struct Prompt<'a> {
    session: &'a str,
    turn: &'a Turn,
    context: &'a Context,
    config: &'a AcpConfig,
    workspace: &'a Path,
    voice: Voice<'a>,
    calls: Calls,
    /// The message in progress, and its id if it has one. A tool call ends it.
    message: Option<Option<MessageId>>,
    /// The agent's requests that wait for a person, by id.
    open: Vec<(Value, String)>,
    answers: FuturesUnordered<BoxFuture<'a, (Value, Result<Value, Halt>)>>,
    has_asked: bool,
}

impl<'a> Prompt<'a> {
    pub fn new(
        session: &'a str,
        turn: &'a Turn,
        context: &'a Context,
        config: &'a AcpConfig,
        workspace: &'a Path,
    ) -> Self {
        let (calls, open, answers) = Default::default();
        let voice = Voice::new(context);
        Self { session, turn, context, config, workspace, voice, calls, message: None, open, answers, has_asked: false }
    }

    pub async fn run(mut self, agent: &mut Agent) -> Result<(), Halt> {
        let text = json!({ "type": "text", "text": self.turn.input });
        agent.request(AGENT.session_prompt, json!({ "sessionId": self.session, "prompt": [text] }));
        let cancelled = self.context.cancelled();
        let response = cancelled.run_until_cancelled(self.follow(agent)).await.unwrap_or(Err(Halt::Cancelled));
        if response.is_err() {
            agent.notify(AGENT.session_cancel, json!({ "sessionId": self.session }));
        }
        self.answers.clear();
        self.open.drain(..).for_each(|(id, method)| agent.respond(id, unanswered(&method)));
        match response {
            Ok(response) => {
                timeout(AFTERMATH, self.hear_out(agent)).await.unwrap_or(Ok(()))?;
                self.judge(agent, response)
            }
            // Whatever the agent then gives as its reason, the turn has ended for the host's.
            Err(halt) => {
                let _ = timeout(WIND_DOWN, wind_down(agent)).await;
                Err(halt)
            }
        }
    }

    async fn follow(&mut self, agent: &mut Agent) -> Result<Message, Halt> {
        loop {
            tokio::select! {
                message = agent.receive() => match message? {
                    response if response.method.is_none() => return Ok(response),
                    request if request.id.is_some() => self.take_request(agent, request).await?,
                    notification => self.take_notification(notification).await?,
                },
                Some((id, answer)) = self.answers.next() => {
                    self.open.retain(|(open, _)| *open != id);
                    agent.respond(id, Ok(answer?));
                }
                () = sleep(self.config.timeout), if self.open.is_empty() => {
                    let span = humantime::format_duration(self.config.timeout);
                    return Err(agent.breakdown(&format!("was silent for {span}, which is its engine's `timeout`")));
                }
            }
        }
    }

    async fn hear_out(&mut self, agent: &mut Agent) -> Result<(), Halt> {
        while let Ok(Ok(message)) = timeout(QUIET, agent.receive()).await {
            match message.id {
                Some(_) => agent.dismiss(message),
                None => self.take_notification(message).await?,
            }
        }
        Ok(())
    }

    fn judge(&self, agent: &Agent, response: Message) -> Result<(), Halt> {
        Err(agent.failure(match agent.outcome(response)?["stopReason"].as_str() {
            Some("refusal") => "refused to go on.",
            Some("max_tokens") => "reached its limit of tokens. Ask for less, or start a new chat.",
            Some("max_turn_requests") => "reached its limit of steps for one turn. Tell it to go on.",
            // That is how some agents take a no.
            Some("cancelled") if !self.has_asked => "gave up the turn without being told to.",
            _ => return Ok(()),
        }))
    }

    async fn take_notification(&mut self, message: Message) -> Result<(), Halt> {
        // Kinds of update come and go, so one that cannot be read is passed over.
        let notification = serde_json::from_value::<SessionNotification>(message.params).ok();
        let Some(notification) = notification.filter(|it| *it.session_id.0 == *self.session) else { return Ok(()) };
        let outputs = match notification.update {
            SessionUpdate::AgentMessageChunk(ContentChunk { content, message_id, .. }) => {
                let text = calls::text_of(content);
                if !text.trim().is_empty() && self.message.replace(message_id.clone()) != Some(message_id) {
                    self.context.begin_message();
                }
                vec![Output::Content(text)]
            }
            SessionUpdate::AgentThoughtChunk(chunk) => vec![Output::Reasoning(calls::text_of(chunk.content))],
            SessionUpdate::ToolCall(call) => {
                self.message = None;
                self.calls.update(call.into())
            }
            SessionUpdate::ToolCallUpdate(update) => self.calls.update(update),
            _ => Vec::new(),
        };
        self.emit(outputs).await
    }

    async fn emit(&mut self, outputs: Vec<Output>) -> Result<(), Halt> {
        for output in outputs {
            self.voice.emit(output).await?;
        }
        Ok(())
    }

    async fn take_request(&mut self, agent: &Agent, request: Message) -> Result<(), Halt> {
        let (id, method) = (request.id.unwrap_or_default(), request.method.unwrap_or_default());
        let answer: BoxFuture<'a, _> = if method == CLIENT.session_request_permission
            && let Ok(request) = serde::Deserialize::deserialize(&request.params)
        {
            self.seek_permission(request).await?
        } else if method == CLIENT.elicitation_create && matches!(self.turn.origin, Origin::Agent { .. }) {
            Box::pin(forms::elicit(request.params, self.context))
        } else {
            agent.respond(id, unanswered(&method));
            return Ok(());
        };
        self.has_asked = true;
        self.open.push((id.clone(), method));
        self.answers.push(Box::pin(async { (id, answer.await) }));
        Ok(())
    }

    async fn seek_permission(
        &mut self,
        request: RequestPermissionRequest,
    ) -> Result<BoxFuture<'a, Result<Value, Halt>>, Halt> {
        let (call, outputs) = self.calls.propose(request.tool_call);
        self.emit(outputs).await?;
        let (context, origin, rules) = (self.context, &self.turn.origin, &self.config.tasks);
        let is_allowed = serde_json::from_value(json!(call.kind)).is_ok_and(|kind| rules.allow.contains(&kind));
        let proposal = calls::proposal(call, self.workspace);
        Ok(Box::pin(async move {
            let decision = match origin {
                Origin::Agent { .. } => context.approve(proposal).await?,
                Origin::Task(_) if is_allowed => Decision::Accept,
                Origin::Task(_) => context.ask_operator(proposal, rules.decline_after).await?,
            };
            // One decision is about one call, so it is never an "always".
            let once = match decision {
                Decision::Accept => PermissionOptionKind::AllowOnce,
                Decision::Decline => PermissionOptionKind::RejectOnce,
            };
            Ok(json!({ "outcome": match request.options.iter().find(|option| option.kind == once) {
                Some(option) => json!({ "outcome": "selected", "optionId": option.option_id }),
                None => json!({ "outcome": "cancelled" }),
            }}))
        }))
    }
}

/// Passes over all that the agent still says of what is over, so that none of it reaches the next turn.
pub async fn wind_down(agent: &mut Agent) {
    loop {
        let patience = if agent.is_fit() { QUIET } else { WIND_DOWN };
        match timeout(patience, agent.receive()).await {
            Ok(Ok(message)) => agent.dismiss(message),
            _ => return,
        }
    }
}
