//! Converts an agent's session updates into the output of a turn.

use agentwire_support::secrets::KnownSecrets;
use serde_json::Value;

use super::agent::Agent;
use super::calls::{Calls, is_call, text_of};
use super::ending::Events;
use super::known;
use crate::engine::relay::Relay;
use crate::engine::{Context, Halt, Output};

/// The kinds of update that describe the session or are meant for a UI. They are not part of the answer.
const NOT_OUTPUT: [&str; 11] = [
    "available_commands_update",
    "compaction_summary_chunk",
    "compaction_update",
    "config_option_update",
    "current_mode_update",
    "plan",
    "plan_removed",
    "plan_update",
    "session_info_update",
    "usage_update",
    "user_message_chunk",
];

/// Much more than a failure message quotes, so that truncation cannot split a secret before it is masked.
const LAST_MESSAGE_BYTES: usize = 16 << 10;

pub struct Updates<'a> {
    context: &'a Context,
    pub relay: Relay<'a>,
    pub calls: Calls,
    pub events: Events,
    /// The id of the message in progress, which may be null. A tool call ends the message.
    message: Option<Value>,
    uses_message_ids: bool,
}

impl<'a> Updates<'a> {
    pub fn new(context: &'a Context, secrets: &'a KnownSecrets, agent_name: &str) -> Self {
        let uses_message_ids = !known::continues_under_new_id(agent_name);
        let (calls, events) = Default::default();
        Self { context, relay: Relay::new(context, secrets), calls, events, message: None, uses_message_ids }
    }

    /// Returns whether the turn has made progress.
    pub async fn take(&mut self, update: Value, agent: &Agent) -> Result<bool, Halt> {
        self.events.has_failed |= known::is_failure_sign(&update);
        self.events.has_started_over |= self.message.is_some() && known::is_retry_sign(&update);
        let kind = update["sessionUpdate"].as_str().unwrap_or_default();
        match kind {
            "agent_message_chunk" => {
                let text = text_of(&update["content"]);
                let text = text.ok_or_else(|| agent.failure("sent a part of its answer that cannot be read."))?;
                self.say(text, if self.uses_message_ids { &update["messageId"] } else { &Value::Null }).await
            }
            "agent_thought_chunk" if let Some(text) = text_of(&update["content"]) => {
                let is_progress = !text.is_empty();
                self.relay.emit(Output::Reasoning(text)).await.map(|()| is_progress)
            }
            "notice" => {
                let [title, description] = ["title", "description"].map(|key| update[key].as_str().unwrap_or_default());
                self.relay.warn(format!("The agent notes: {title} {description}").trim()).await.map(|()| false)
            }
            "tool_call" | "tool_call_update" if is_call(&update) => {
                self.message.take_if(|_| kind == "tool_call");
                let outputs = self.calls.update(&update, known::output_piece(&update).unwrap_or_default());
                self.emit(outputs).await.map(|()| true)
            }
            _ if NOT_OUTPUT.contains(&kind) => Ok(false),
            _ => {
                let warning =
                    format!("The agent sent an update `{kind}` that agentwire does not understand. It is left out.");
                self.relay.warn(&warning).await.map(|()| false)
            }
        }
    }

    /// Emits the outputs that [`Self::calls`] has returned.
    pub async fn emit(&mut self, outputs: Vec<Output>) -> Result<(), Halt> {
        self.relay.count(self.calls.take_growth())?;
        for output in outputs {
            self.relay.emit(output).await?;
        }
        Ok(())
    }

    async fn say(&mut self, text: String, message_id: &Value) -> Result<bool, Halt> {
        if !text.trim().is_empty() && self.message.as_ref() != Some(message_id) {
            self.relay.flush().await?;
            self.context.begin_message();
            (self.message, self.events.last_message) = (Some(message_id.clone()), String::new());
        }
        let free = LAST_MESSAGE_BYTES.saturating_sub(self.events.last_message.len());
        self.events.last_message.push_str(&text[..text.floor_char_boundary(free)]);
        let is_progress = !text.is_empty();
        self.relay.emit(Output::Content(text)).await.map(|()| is_progress)
    }
}
