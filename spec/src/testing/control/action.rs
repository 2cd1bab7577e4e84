//! What a person does in the vendors' apps.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::openbot::Decision;
use crate::script::Step;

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
    /// Lists the tool calls of WinClaw tasks that wait for a decision. The reply is an array of `Approval`.
    TaskApprovals,
    /// Accepts or declines a tool call of a WinClaw task.
    DecideTask {
        /// The `requestId` from `task-approvals`.
        request: String,
        /// `accept` or `decline`.
        decision: Decision,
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
    /// Shows every agent's state and what it needs a person for. The reply is an array of `AgentStatus`.
    Agents,
    /// Types a message to an agent. It spends no hourly limit. The reply holds its `deliveryId`.
    SendMessage {
        /// The agent's id.
        agent: String,
        /// What to say.
        #[cfg_attr(feature = "clap", arg(allow_hyphen_values = true))]
        text: String,
    },
    /// Starts a new chat with an idle agent.
    NewChat {
        /// The agent's id.
        agent: String,
    },
    /// Answers the questions of a request, secret or not, each by its id.
    Answer {
        /// The agent's id.
        agent: String,
        /// The request's id.
        request: String,
        /// The values under the id of each question, such as `{"build": ["Debug"]}`.
        answers: Json<BTreeMap<String, Vec<String>>>,
    },
    /// Settles an approval.
    Decide {
        /// The agent's id.
        agent: String,
        /// The request's id.
        request: String,
        /// `accept` or `decline`.
        decision: Decision,
    },
    /// Shows the latest requests to the two APIs, oldest first. The reply is an array of `JournalEntry`.
    Journal {
        /// How many entries at most.
        #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
        last: Option<usize>,
    },
    /// Gives the link to the console. The reply is a string.
    Console,
    /// Empties the journal.
    ClearJournal,
    /// Sets the steps of an agent's next turn that has none set, whatever its input says.
    NextTurn {
        /// The agent's id.
        agent: String,
        /// The steps of a script, such as `[{"approve": "make"}]`.
        steps: Json<Vec<Step>>,
    },
    /// Sets the steps of the next WinClaw task that has none set, whatever its prompt says.
    NextTask {
        /// The steps of a script, such as `[{"fail": "No disk"}]`.
        steps: Json<Vec<Step>>,
    },
    /// Makes the next requests that match go wrong.
    InjectFault {
        /// `status=503`, `delay=2s`, `lose-reply`, `cut=EVENTS`, `cut-bytes=N` or `trickle`.
        fault: Fault,
        /// Only requests with this method.
        #[cfg_attr(feature = "clap", arg(long))]
        method: Option<String>,
        /// Only requests to this path, in which `*` stands for any text.
        #[cfg_attr(feature = "clap", arg(long, value_name = "PATTERN"))]
        path: Option<String>,
        /// How many requests; one by default.
        #[cfg_attr(feature = "clap", arg(long, value_name = "N"))]
        times: Option<NonZeroU32>,
    },
    /// Withdraws the faults that still wait for a request.
    ClearFaults,
    /// Ends live work as a stop and a start do. Only OpenBot's port and token change.
    Restart,
    /// Deletes all history and puts the world back as it was declared. Ports and tokens stay.
    Reset,
}

impl Action {
    /// The name of every action.
    pub const NAMES: &[&str] = <Self as strum::VariantNames>::VARIANTS;

    /// The value of `action`, as [`Control::actions`](super::Control::actions) lists it.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// Whether the action of this name would mislead or harm a real agent, so that only a scripted host offers it.
    pub fn needs_scripted_host(name: &str) -> bool {
        ["advance-clock", "next-turn", "next-task", "inject-fault", "clear-faults", "restart", "reset"].contains(&name)
    }
}

/// A value that is written as JSON on a command line too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromStr for Json<T> {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(text).map(Self)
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
