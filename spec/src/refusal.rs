use http::StatusCode;

use crate::Requirement;

/// Why a request is refused. It names the cause and never quotes what the client sent, so it is safe to log.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// The status of the reply.
    pub status: StatusCode,
    /// The cause, for a person to read.
    pub message: String,
    /// The id of the requirement behind it.
    pub requirement: &'static str,
}

impl Refusal {
    /// A refusal under `requirement`.
    pub fn new(status: StatusCode, requirement: Requirement, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), requirement: requirement.id }
    }
}
