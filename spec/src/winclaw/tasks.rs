//! Starting and cancelling a task.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::NonBlank;
use crate::field::whole_number;
use crate::requirements::winclaw::{cancel, request};
use crate::schema::wire;
use crate::words::words;

wire!(request TaskRequest: request::MALFORMED);
wire!(request CancelRequest: cancel::MALFORMED);
wire!(reply CancelReply: cancel::REPLY);

/// The `config_id` of a task that names none.
pub const DEFAULT_CONFIG: &str = "default";

/// A task. For each optional field, null is the same as leaving it out.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TaskRequest {
    /// What to do.
    pub prompt: NonBlank,
    /// What does it; `pc_manager` by default.
    pub engine: Option<Engine>,
    /// For `rag`, the id of a knowledge base. `pc_manager` takes any value. `default` by default.
    pub config_id: Option<String>,
    /// The topic that groups the conversation; a new one by default.
    pub topic_id: Option<String>,
    /// The conversation to continue; a new one by default.
    pub conversation_id: Option<String>,
    /// A readable title for the conversation.
    pub conversation_title: Option<String>,
    /// A model to use in place of the default.
    pub model_override: Option<String>,
    /// The id by which to cancel the task; a new UUID by default.
    pub request_id: Option<String>,
    /// Any keys and values, kept with the task.
    pub metadata: Option<Map<String, Value>>,
    /// Whether `rag` sees the conversation so far; true by default. Other engines ignore it.
    pub include_history: Option<bool>,
    /// The model's temperature.
    #[schemars(range(min = 0))]
    pub temperature: Option<f64>,
    /// The most tokens that the model may reply with.
    #[schemars(range(min = 1, max = u32::MAX))]
    #[serde(default, deserialize_with = "whole_number")]
    pub max_tokens: Option<u32>,
}

impl TaskRequest {
    /// A task with every default.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self {
            prompt: NonBlank(prompt.into()),
            engine: None,
            config_id: None,
            topic_id: None,
            conversation_id: None,
            conversation_title: None,
            model_override: None,
            request_id: None,
            metadata: None,
            include_history: None,
            temperature: None,
            max_tokens: None,
        }
    }
}

words! {
    /// `pc_manager` is an agent that works the computer; `rag` answers from a knowledge base.
    Engine { PcManager = "pc_manager", Rag = "rag" }
}

/// Names the task to cancel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelRequest {
    /// The id from its `task` event.
    pub request_id: NonBlank,
}

/// The reply to cancelling a running task. For any other id, hosts reply as they like.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CancelReply {
    /// True if the task was running and is now cancelled.
    pub success: bool,
    /// The id from the request.
    pub request_id: String,
    /// The same in words.
    pub message: Option<String>,
}
