//! What the app shows of an agent now.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::openbot::Question;
use crate::words::words;

/// An agent, whether or not scripts may see it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    /// Its id.
    pub id: String,
    /// Its name.
    pub name: String,
    /// Its model.
    pub model: String,
    /// What it is doing.
    pub state: Occupation,
    /// Whether scripts may drive it.
    pub local_scripts: bool,
    /// Whether it is hidden.
    pub hidden: bool,
    /// How many deliveries wait for a turn.
    pub queued: u32,
    /// What it needs a person for, oldest first.
    pub requests: Vec<Attention>,
}

words! {
    /// What an agent is doing. It is `held` between turns while its account is at a usage limit.
    Occupation { Idle = "idle", Working = "working", NeedsPerson = "needs-person", Held = "held" }
}

/// An open request, as a person sees it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Attention {
    /// Questions that are answered together.
    Question {
        /// Its `requestId`.
        id: String,
        /// Whether scripts may neither see nor answer it.
        secret: bool,
        /// What is asked.
        questions: Vec<Question>,
    },
    /// An action that needs consent.
    Approval {
        /// Its `requestId`.
        id: String,
        /// Those of its `kind`, `command`, `cwd`, `reason`, `grantRoot` and `permissions` that are not null.
        details: Map<String, Value>,
    },
    /// A request to take over the browser.
    Takeover {
        /// Its `requestId`.
        id: String,
        /// Why.
        reason: String,
    },
}
