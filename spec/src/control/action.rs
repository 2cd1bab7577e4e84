//! What a person does in the vendors' apps.

use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a person does in the app. It is done, and all that follows at once has followed, when the reply comes.
///
/// The reply is `{"ok": true}` unless the action says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr, strum::VariantNames)]
#[cfg_attr(feature = "clap", derive(clap::Subcommand))]
#[serde(tag = "action", rename_all = "kebab-case", rename_all_fields = "camelCase", deny_unknown_fields)]
#[strum(serialize_all = "kebab-case")]
pub enum Action {
    /// Turns Local scripts on or off for an agent. The listener and its files follow.
    LocalScripts {
        /// The agent's id.
        agent: String,
        /// Whether scripts may drive it.
        #[cfg_attr(feature = "clap", arg(value_name = "on|off", action = clap::ArgAction::Set))]
        #[cfg_attr(feature = "clap", arg(value_parser = clap::builder::BoolishValueParser::new()))]
        enabled: bool,
    },
    /// Hides an agent: it leaves the list and takes no new work.
    Hide {
        /// The agent's id.
        agent: String,
    },
    /// Brings back a hidden agent.
    Unhide {
        /// The agent's id.
        agent: String,
    },
    /// Finishes a secret question or a browser takeover.
    Finish {
        /// The agent's id.
        agent: String,
        /// The `requestId` from its pending list.
        request: String,
        /// The values that answer a question.
        #[serde(default)]
        answer: Vec<String>,
    },
    /// Stops an agent's turn. Its delivery ends `interrupted`.
    StopTurn {
        /// The agent's id.
        agent: String,
    },
    /// Takes a delivery out of the queue. It ends `cancelled`.
    CancelDelivery {
        /// The agent's id.
        agent: String,
        /// The delivery's id.
        delivery: String,
    },
    /// Closes an open wait, as the agent does once it is done with it.
    CloseWait {
        /// The agent's id.
        agent: String,
        /// The wait's id.
        wait: String,
    },
    /// Puts an agent's provider account at its usage limit, for every agent that uses it.
    SetUsageLimit {
        /// The agent's id.
        agent: String,
        /// How long until the limit resets.
        resets_in: Millis,
    },
    /// Lifts the usage limit of an agent's provider account.
    LiftUsageLimit {
        /// The agent's id.
        agent: String,
    },
    /// Moves the host's clock forward.
    AdvanceClock {
        /// How far.
        by: Millis,
    },
    /// Shows an agent's messages, routine runs and open waits. The reply is an `AgentHistory`.
    AgentHistory {
        /// The agent's id.
        agent: String,
    },
    /// Lists WinClaw's conversations, newest first. The reply is an array of `Conversation`.
    Conversations,
    /// Shows the messages of a WinClaw conversation. The reply is a `ConversationHistory`.
    ConversationHistory {
        /// The conversation's id.
        conversation: String,
    },
    /// Deletes finished history. Open work and live retry keys stay.
    Prune {
        /// The age past which it goes.
        older_than: Millis,
    },
}

impl Action {
    /// The name of every action.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The value of `action`, as [`Control::actions`](super::Control::actions) lists it.
    pub fn name(&self) -> &'static str {
        self.into()
    }
}

/// A span of time: milliseconds in JSON, and `90s`, `5m` or `2h` on a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Millis(pub u64);

impl From<Duration> for Millis {
    fn from(span: Duration) -> Self {
        Self(span.as_millis().try_into().unwrap_or(u64::MAX))
    }
}

impl From<Millis> for Duration {
    fn from(span: Millis) -> Self {
        Duration::from_millis(span.0)
    }
}

impl FromStr for Millis {
    type Err = humantime::DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        humantime::parse_duration(text).map(Self::from)
    }
}
