//! The events of a task. Each type holds only what every host must send; more fields and kinds are allowed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::field::id;
use crate::requirements::winclaw::event;
use crate::schema::wire;
use crate::{Schema, Wire};

/// A row of the event table.
pub struct EventInfo {
    /// The value of `type`.
    pub name: &'static str,
    /// The schema of an event of that type.
    pub schema: fn() -> &'static Schema,
}

macro_rules! events {
    ($($variant:ident($type:ident) = $name:literal, $requirement:expr;)*) => {
        /// One `data` line of a stream.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "type")]
        pub enum Event {
            $(#[doc = concat!("`", $name, "`")] #[serde(rename = $name)] $variant($type),)*
            /// A kind that this version does not know. Readers pass over it.
            #[serde(other, skip_serializing)]
            Unknown,
        }

        /// The event table.
        pub const EVENTS: &[EventInfo] = &[$(EventInfo { name: $name, schema: $type::schema }),*];

        $(
            wire!(event($name) $type: $requirement);

            impl $type {
                /// The value of `type`.
                pub const NAME: &str = $name;
            }
        )*
    };
}

events! {
    Task(TaskEvent) = "task", event::TASK;
    Connection(ConnectionEvent) = "connection", event::CONNECTION;
    Content(ContentEvent) = "content", event::CONTENT;
    Reasoning(ReasoningEvent) = "reasoning", event::REASONING;
    ToolCall(ToolCallEvent) = "tool_call", event::TOOL;
    ToolResult(ToolResultEvent) = "tool_result", event::TOOL;
    Done(DoneEvent) = "done", event::DONE;
    Error(ErrorEvent) = "error", event::ERROR;
}

impl Event {
    /// Whether it ends its stream.
    pub fn is_terminal(&self) -> bool {
        matches!(self, Event::Done(_) | Event::Error(_))
    }
}

/// The first event: the ids of the task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskEvent {
    /// The topic of the conversation.
    #[schemars(schema_with = "id")]
    pub topic_id: String,
    /// Send it with a later task to continue the conversation.
    #[schemars(schema_with = "id")]
    pub conversation_id: String,
    /// The prompt in the history.
    #[schemars(schema_with = "id")]
    pub user_message_id: String,
    /// Send it to cancel the task.
    #[schemars(schema_with = "id")]
    pub request_id: String,
}

/// The second event: the connection stands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConnectionEvent {
    /// `connected` at the vendor.
    pub status: String,
}

/// The next piece of the answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContentEvent {
    /// The new text alone.
    pub content: String,
}

/// The next piece of the model's reasoning. It is no part of the answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReasoningEvent {
    /// The new text alone.
    pub content: String,
}

/// The agent calls a tool. The fields are the host's; the reference sends `id`, `name` and `arguments`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCallEvent {
    /// Every field but `type`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// A tool has returned. The fields are the host's; the reference sends `id`, `name`, `output` and `is_error`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolResultEvent {
    /// Every field but `type`.
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

/// The last event of a task that succeeded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DoneEvent {
    /// The whole answer.
    pub content: String,
    /// The answer in the history.
    #[schemars(schema_with = "id")]
    pub assistant_message_id: String,
}

/// The last event of a task that failed. The vendor's table names `message` and its example reads `error`: send both.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
// Without the `allOf`, generators of TypeScript take each alternative for a whole event, which has no `type`.
#[schemars(extend("allOf" = [{ "anyOf": [
    { "required": ["message"], "properties": { "message": { "type": "string" } } },
    { "required": ["error"], "properties": { "error": { "type": "string" } } },
] }]))]
pub struct ErrorEvent {
    /// What went wrong, as a string.
    pub message: Option<Value>,
    /// The same string. A host that has the text in one of the two may use the other for anything.
    pub error: Option<Value>,
}

impl ErrorEvent {
    /// An event that has `text` in both fields.
    pub fn new(text: &str) -> Self {
        Self { message: Some(text.into()), error: Some(text.into()) }
    }

    /// What went wrong, from whichever field says so.
    pub fn text(&self) -> &str {
        [&self.message, &self.error].into_iter().find_map(|field| field.as_ref()?.as_str()).unwrap_or_default()
    }
}
