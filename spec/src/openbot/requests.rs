//! What scripts send.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::field::{LengthLimit, NOT_BLANK, text_field};
use crate::limits::{ANSWER_VALUES, ANSWERED_QUESTIONS, KEY_CHARS, PAYLOAD_CHARS, WAIT_ID_CHARS};
use crate::requirements::openbot::{answer, approval, message, run, settings};
use crate::schema::wire;
use crate::words::words;
use crate::{NonBlank, Patch};

wire!(request RunRequest: run::FIELDS);
wire!(request MessageRequest: message::FIELDS);
wire!(request SettingsRequest: settings::FIELDS);
wire!(request AnswerRequest: answer::FIELDS);
wire!(request DecisionRequest: approval::FIELDS);

text_field! {
    /// The data of an event.
    Payload { "maxLength": PAYLOAD_CHARS, "x-limit": LengthLimit::refused_with(413, run::PAYLOAD_LIMIT) }
}

text_field! {
    /// The id of a wait.
    WaitId {
        "minLength": 1,
        "maxLength": WAIT_ID_CHARS,
        "pattern": NOT_BLANK,
        "x-limit": LengthLimit::refused_with(400, run::WAIT_ID),
    }
}

text_field! {
    /// The key that makes a retry of a message harmless.
    RetryKey {
        "minLength": 1,
        "maxLength": KEY_CHARS,
        "pattern": NOT_BLANK,
        "x-limit": LengthLimit::refused_with(400, message::KEY_LENGTH),
    }
}

text_field! {
    /// A provider account, or [`AccountId::DEFAULT`].
    AccountId { "pattern": "^(default|a[0-9a-f]{16})$" }
}

impl AccountId {
    /// The provider's own sign-in.
    pub const DEFAULT: &str = "default";
}

/// Starts a routine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRequest {
    /// Data for the agent, placed after the routine's instruction.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<Payload>,
    /// The one wait to wake. Without it, the run wakes each open wait that is bound to this routine or to none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "WaitId")]
    pub wait_id: Option<WaitId>,
}

/// A message to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MessageRequest {
    /// What to tell the agent.
    pub text: NonBlank,
    /// The retry key: the same for each try of one message, and new for new work.
    pub client_message_id: RetryKey,
}

/// A change of settings. What is left out stays, unless the new provider or model cannot keep it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(extend("minProperties" = 1))]
pub struct SettingsRequest {
    /// The provider. Alone, it brings its default model.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "NonBlank")]
    pub provider: Option<NonBlank>,
    /// The model. Alone, it brings the provider that lists it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "NonBlank")]
    pub model: Option<NonBlank>,
    /// How hard the model reasons.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Effort")]
    pub reasoning_effort: Option<Effort>,
    /// The account, or `default` or null for the provider's own sign-in.
    #[serde(default, skip_serializing_if = "Patch::is_absent")]
    pub provider_account_id: Patch<AccountId>,
}

words! {
    /// How hard a model reasons. A model may support only some of these.
    Effort { Low = "low", Medium = "medium", High = "high", ExtraHigh = "xhigh", Max = "max" }
}

/// The answers to a prompt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AnswerRequest {
    /// The chosen labels or free text, under the id of each question.
    #[schemars(extend(
        "maxProperties" = ANSWERED_QUESTIONS,
        "additionalProperties" = { "type": "array", "items": { "type": "string" }, "maxItems": ANSWER_VALUES },
    ))]
    pub answers: BTreeMap<String, Vec<String>>,
}

/// The response to an approval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DecisionRequest {
    /// Whether the agent may go ahead, this once.
    pub decision: Decision,
}

words! {
    /// A person's verdict on an approval.
    Decision { Accept = "accept", Decline = "decline" }
}
