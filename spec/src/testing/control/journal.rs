//! What scripts have asked of a host.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Fault;
use crate::Api;

/// A request to one of the vendors' APIs. It holds no header, query, reply, token or secret answer.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct JournalEntry {
    /// Its place among all the entries that the host has made, from 1.
    pub number: u64,
    /// When it was last answered, in milliseconds since 1970.
    pub at: u64,
    /// How often it came. Reads that repeat with the same outcome, and no other request between, share an entry.
    pub times: u64,
    /// `openbot` or `winclaw`.
    #[schemars(with = "String")]
    pub api: Api,
    /// Its method.
    pub method: String,
    /// Its path.
    pub path: String,
    /// Its body, unless that is empty, was not read, or may be a secret answer. A long one is cut and ends in `…`.
    pub body: Option<String>,
    /// The status of its reply.
    pub status: u16,
    /// Why it was refused.
    pub refusal: Option<Refused>,
    /// What was injected into it.
    pub fault: Option<Fault>,
}

/// Why a request was refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Refused {
    /// What the client was told.
    pub message: String,
    /// The id of the requirement behind it.
    pub requirement: String,
    /// What that requirement says.
    pub sentence: String,
}
