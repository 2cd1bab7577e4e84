//! What an agent needs a person for.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::field::id;
use crate::requirements::openbot::pending;
use crate::schema::wire;

wire!(reply Pending: pending::REPLY);

/// An agent's open requests, with secrets redacted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pending {
    /// Questions that wait for answers.
    pub prompts: Vec<Prompt>,
    /// Actions that wait for a decision.
    pub approvals: Vec<Approval>,
    /// Requests that a person take over the browser.
    pub browser_takeovers: Vec<BrowserTakeover>,
}

impl Pending {
    /// Whether no one is needed.
    pub fn is_empty(&self) -> bool {
        self.prompts.is_empty() && self.approvals.is_empty() && self.browser_takeovers.is_empty()
    }
}

/// Questions that are answered together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Prompt {
    /// Opaque. It expires when the request ends or the host restarts.
    #[schemars(schema_with = "id")]
    pub request_id: String,
    /// True if it is secret, so that only the app can answer it.
    pub requires_open_bot: bool,
    /// The questions; none if it is secret.
    pub questions: Vec<Question>,
}

/// One question of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    /// Its key in `answers`.
    pub id: String,
    /// A short title.
    pub header: String,
    /// What is asked.
    pub question: String,
    /// Suggested answers, or null for free text. An answer outside them reaches the agent too.
    pub options: Option<Vec<QuestionOption>>,
}

/// A suggested answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct QuestionOption {
    /// The text to send back.
    pub label: String,
    /// What it means.
    pub description: String,
}

/// An action that needs consent. Show a person all of it before accepting.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    /// Opaque. It expires when the request ends or the host restarts.
    #[schemars(schema_with = "id")]
    pub request_id: String,
    /// The agent that asks.
    pub agent_id: String,
    /// Its conversation.
    pub thread_id: String,
    /// The turn that waits.
    pub turn_id: String,
    /// What it would do.
    #[serde(flatten)]
    pub proposal: Proposal,
}

/// What an agent would do, if it may.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposal {
    /// At the vendor, `command`, `file-change` or `permissions`.
    pub kind: String,
    /// The command that would run.
    pub command: Option<String>,
    /// The folder that it would run in.
    pub cwd: Option<String>,
    /// Why the agent asks.
    pub reason: Option<String>,
    /// The folder that the agent wants to write under.
    pub grant_root: Option<String>,
    /// The access that it wants, or null. At the vendor, `{"fileSystem": {"read": [], "write": []}, "network": false}`.
    pub permissions: Value,
}

/// A request that a person take over the browser. Only the app can finish it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BrowserTakeover {
    /// Opaque.
    #[schemars(schema_with = "id")]
    pub request_id: String,
    /// Always true.
    #[schemars(extend("const" = true))]
    pub requires_open_bot: bool,
}
