//! What a turn is: what an engine is given, and what it gives back. The other modules all use these types.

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
    /// The `turnId` of its delivery.
    pub id: String,
    /// Names its agent or conversation: the same for all their turns.
    pub thread: String,
    /// Who wants it, and on what terms.
    pub origin: Origin,
    /// All that the agent is told.
    pub input: String,
    pub(crate) request_length: usize,
    /// How many earlier turns the agent remembers.
    pub earlier_turns: u64,
    /// What this engine last gave to [`save_session`](super::Context::save_session), unless a new chat came since.
    pub session: Option<String>,
}

impl Turn {
    /// The input without the earlier requests that a run repeats for the waits that it wakes.
    pub fn request(&self) -> &str {
        &self.input[..self.request_length]
    }

    /// How a request of this turn for consent is listed.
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
        /// Its settings as the turn began.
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

/// What an agent runs on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The provider's id.
    pub provider: String,
    /// The model's id.
    pub model: String,
    /// How hard it reasons.
    pub effort: Effort,
    /// The account, or `None` for the provider's own sign-in.
    pub account: Option<String>,
}

/// What a WinClaw task asks of its engine.
#[derive(Clone, Debug)]
pub struct TaskOptions {
    /// The knowledge base of a `rag` task; `None` for `pc_manager`.
    pub knowledge: Option<String>,
    /// Its `model_override`.
    pub model: Option<String>,
    /// Its `temperature`.
    pub temperature: Option<f64>,
    /// Its `max_tokens`.
    pub max_tokens: Option<u32>,
    /// False only for a `rag` task that asks for no history.
    pub include_history: bool,
}

/// What a turn puts out as it goes. Each is the WinClaw event of that name.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Output {
    Content(String),
    Reasoning(String),
    ToolCall(Box<ToolCall>),
    ToolResult(Box<ToolResult>),
}

/// A use of a tool.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ToolCall {
    /// Pairs it with its result.
    pub id: String,
    /// The tool.
    pub name: String,
    /// What it is called with.
    pub arguments: Value,
}

/// What a tool returned.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct ToolResult {
    /// The id of the call.
    pub id: String,
    /// The tool.
    pub name: String,
    /// Its output.
    pub output: String,
    /// Whether it failed.
    pub is_error: bool,
}

impl Output {
    /// About as many bytes as it takes on the wire.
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

/// The values that answer each question, by its id. A question may be left out.
pub type Answers = BTreeMap<String, Vec<String>>;

/// An earlier turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Exchange {
    /// What the agent was told.
    pub input: String,
    /// What it answered.
    pub answer: String,
}

/// All that a turn has put out, as it is stored.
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
