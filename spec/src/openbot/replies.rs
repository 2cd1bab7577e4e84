//! What hosts reply. Each type holds only what every host must send; more fields are allowed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::field::id;
use crate::requirements::openbot::{agents, delivery, http, message, run, settings};
use crate::schema::wire;
use crate::words::words;

wire!(reply AgentList: agents::LIST);
wire!(reply RunReceipt: run::RECEIPT);
wire!(reply MessageReceipt: message::RECEIPT);
wire!(reply Delivery: delivery::REPLY);
wire!(reply AgentSettings: settings::REPLY);
wire!(reply Acknowledgement: http::ACKNOWLEDGEMENT);
wire!(reply ErrorReply: http::ERROR_BODY);

/// The agents that allow local scripts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AgentList(pub Vec<Agent>);

/// An agent that allows local scripts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Agent {
    /// The `agentId` of the other routes.
    #[schemars(schema_with = "id")]
    pub id: String,
    /// What people call it. Two agents may share a name.
    pub name: String,
    /// Its routines.
    pub routines: Vec<Routine>,
}

/// A stored instruction that a script can start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Routine {
    /// The `routineId` of a run.
    #[schemars(schema_with = "id")]
    pub id: String,
    /// What people call it.
    pub name: String,
    /// False while its schedule is paused. A script can run it all the same.
    pub active: bool,
}

/// A run is in the queue. It may not have started yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunReceipt {
    /// The run in the routine's history.
    #[schemars(schema_with = "id")]
    pub run_id: String,
    /// The delivery to follow, or null if the routine skips runs at a usage limit and has dropped this one.
    pub delivery_id: Option<String>,
}

/// A message is in the queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageReceipt {
    /// The message in the conversation.
    #[schemars(schema_with = "id")]
    pub message_id: String,
    /// One entry for each recipient.
    #[schemars(length(min = 1))]
    pub deliveries: Vec<DeliveryReceipt>,
}

/// Where a message stands for one recipient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryReceipt {
    /// The `deliveryId` to follow.
    #[schemars(schema_with = "id")]
    pub id: String,
    /// The agent that gets the message.
    pub recipient_agent_id: String,
    /// The state of the delivery. In the reply to a retry it may be out of date.
    pub status: DeliveryStatus,
    /// Its place among the agent's queued deliveries, from 1, or null if it is not queued.
    pub position: Option<i64>,
}

/// A message or run on its way through an agent's queue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// The id from the receipt.
    #[schemars(schema_with = "id")]
    pub id: String,
    /// How far it has come.
    pub status: DeliveryStatus,
    /// The turn that took it, or null before one has.
    pub turn_id: Option<String>,
    /// Why it went wrong, or null.
    pub error: Option<String>,
    /// The last answer of its turn. Null until the delivery has ended, and if the agent gave none.
    pub answer: Option<String>,
}

words! {
    /// The state of a delivery.
    DeliveryStatus {
        Queued = "queued",
        Starting = "starting",
        Running = "running",
        Completed = "completed",
        Failed = "failed",
        Interrupted = "interrupted",
        Cancelled = "cancelled",
    }
}

impl DeliveryStatus {
    /// Whether the delivery has ended, with or without success.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Starting | Self::Running)
    }
}

/// An agent's settings after a change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSettings {
    /// The agent's id.
    #[schemars(schema_with = "id")]
    pub id: String,
    /// The agent's name.
    pub name: String,
    /// The provider of its model.
    pub provider: String,
    /// Its model.
    pub model: String,
    /// How hard the model reasons.
    pub reasoning_effort: String,
    /// Its account, or null for the provider's own sign-in.
    pub provider_account_id: Option<String>,
}

/// The request has been carried out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Acknowledgement {
    /// Always true.
    #[schemars(extend("const" = true))]
    pub ok: bool,
}

impl Acknowledgement {
    /// The only valid value.
    pub const OK: Self = Self { ok: true };
}

/// The body of a refusal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ErrorReply {
    /// The cause, for a person to read.
    pub error: String,
}
