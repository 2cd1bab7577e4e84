//! The input and output types of a turn, which the other modules share.

mod activity;
mod history;

use std::collections::BTreeMap;

pub use activity::Activity;
use agentwire_spec::openbot::{Approval, Effort, Proposal};
pub use history::History;
use serde_json::Value;

/// The name of the built-in engine that plays `#script` lines.
pub const SCRIPTED: &str = "scripted";

/// One piece of work.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Turn {
    /// The `turnId` of the turn's delivery.
    pub id: String,
    /// Identifies the agent or conversation. It is the same for all of their turns.
    pub thread: String,
    /// The API that the turn came through, and its settings.
    pub origin: Origin,
    /// The full input for the agent.
    pub input: String,
    pub(crate) request_length: usize,
    /// How many earlier turns the agent remembers.
    pub earlier_turns: u64,
    /// The value that this engine last passed to [`save_session`](crate::engine::Context::save_session). A new chat clears it.
    pub session: Option<String>,
}

impl Turn {
    /// The input without the reminders that a run appends for the waits that it wakes.
    pub fn request(&self) -> &str {
        &self.input[..self.request_length]
    }

    /// Builds the pending approval that clients see for a request of this turn.
    pub(crate) fn approval(&self, request_id: String, agent: &str, proposal: Proposal) -> Approval {
        Approval {
            request_id,
            agent_id: agent.into(),
            thread_id: self.thread.clone(),
            turn_id: self.id.clone(),
            proposal,
        }
    }
}

/// The API that a turn came through.
#[derive(Clone, Debug)]
pub enum Origin {
    /// An OpenBot message or run.
    Agent {
        /// The agent's id.
        id: String,
        /// The agent's settings at the start of the turn.
        settings: Settings,
    },
    /// A WinClaw task.
    Task(TaskOptions),
}

impl Origin {
    /// The model that the turn asks for.
    pub fn model(&self) -> Option<&str> {
        match self {
            Origin::Agent { settings, .. } => Some(&settings.model),
            Origin::Task(options) => options.model.as_deref(),
        }
    }

    pub(crate) fn sees_history(&self) -> bool {
        !matches!(self, Origin::Task(TaskOptions { include_history: false, .. }))
    }
}

/// An agent's model settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// How much reasoning the model does.
    pub effort: Effort,
    /// The account, or `None` for the provider's own sign-in.
    pub account: Option<String>,
}

/// The options of a WinClaw task.
#[derive(Clone, Debug)]
pub struct TaskOptions {
    /// The knowledge base of a `rag` task; `None` for `pc_manager`.
    pub knowledge: Option<String>,
    /// The task's `model_override`.
    pub model: Option<String>,
    /// The task's `temperature`.
    pub temperature: Option<f64>,
    /// The task's `max_tokens`.
    pub max_tokens: Option<u32>,
    /// False only for a `rag` task that asks for no history.
    pub include_history: bool,
}

/// A piece of a turn's output. Each variant corresponds to the WinClaw event of the same name.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Output {
    Content(String),
    Reasoning(String),
    ToolCall(Box<ToolCall>),
    ToolResult(Box<ToolResult>),
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ToolCall {
    /// The id that links the call to its result.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// The arguments of the call.
    pub arguments: Value,
}

/// What a tool returned.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ToolResult {
    /// The id of the call.
    pub id: String,
    /// The name of the tool.
    pub name: String,
    /// The tool's output.
    pub output: String,
    /// Whether the call failed.
    pub is_error: bool,
}

impl Output {
    /// The approximate size in bytes when sent as an event.
    pub(crate) fn weight(&self) -> usize {
        const FRAME: usize = 48;
        FRAME
            + match self {
                Output::Content(text) | Output::Reasoning(text) => text.len(),
                Output::ToolCall(call) => call.id.len() + call.name.len() + call.arguments.to_string().len(),
                Output::ToolResult(result) => result.id.len() + result.name.len() + result.output.len(),
            }
    }
}

/// The answers to each question, by question id. A question may be left out.
pub type Answers = BTreeMap<String, Vec<String>>;

/// An earlier turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// The input to the agent.
    pub input: String,
    /// The agent's answer.
    pub answer: String,
}

/// A turn's complete output, as it is stored.
#[derive(Default)]
pub struct Record {
    pub answer: String,
    pub activity: Activity,
}

/// How a task has ended. It becomes the last event of the task's stream.
#[derive(Debug, PartialEq)]
pub enum TaskEnd {
    Done { message_id: String, answer: String },
    Error { code: &'static str, message: String },
}
