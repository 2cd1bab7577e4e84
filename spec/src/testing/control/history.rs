//! What the apps show of the past. Lists are oldest first, and a host may add fields.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::openbot::DeliveryStatus;
use crate::words::words;

/// All that an OpenBot agent has done and awaits.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentHistory {
    /// Its conversation, across new chats.
    pub messages: Vec<Message>,
    /// The runs of its routines.
    pub runs: Vec<Run>,
    /// Its open waits.
    pub waits: Vec<Wait>,
}

/// An entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// The id that the API gave for it, if it gave one.
    pub id: String,
    /// Who speaks.
    pub role: Role,
    /// The text.
    pub content: String,
    /// A task's `metadata` on its user message, and `"status": "error"` on the message of a task that failed.
    #[serde(default)]
    pub metadata: Map<String, Value>,
}

words! {
    /// Who speaks. A `divider` marks a new chat.
    Role { User = "user", Assistant = "assistant", Divider = "divider" }
}

/// A run of a routine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    /// The `runId` of its receipt.
    pub id: String,
    /// Its routine.
    pub routine_id: String,
    /// The state of its delivery, or `cancelled` if it was dropped at a usage limit.
    pub status: DeliveryStatus,
    /// Its payload.
    pub payload: Option<String>,
}

/// An open wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Wait {
    /// The `waitId` that wakes it.
    pub id: String,
    /// The agent's note.
    pub note: String,
    /// The routine that it is bound to.
    pub routine_id: Option<String>,
}

/// A WinClaw conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    /// Its `conversation_id`.
    pub id: String,
    /// Its `topic_id`.
    pub topic_id: String,
    /// Its `conversation_title`.
    pub title: Option<String>,
}

/// A WinClaw conversation with its messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConversationHistory {
    /// Which one.
    #[serde(flatten)]
    pub conversation: Conversation,
    /// What was said.
    pub messages: Vec<Message>,
}
