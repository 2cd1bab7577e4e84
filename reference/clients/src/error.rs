use agentwire_spec::Api;
use reqwest::StatusCode;

/// Why a call has no result. No variant holds a token.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Nothing was sent, since there is no host to send it to.
    #[error("{api} is not running: {cause}")]
    NotRunning {
        /// The API.
        api: Api,
        /// How the client found out.
        cause: String,
    },
    /// Nothing was sent, since the address or the token cannot be used, or this machine cannot make a connection.
    #[error("{0}")]
    Setup(String),
    /// Nothing was sent, since no host would take it.
    #[error("the request has {size} bytes; the limit is {limit}")]
    TooLarge {
        /// The size of its body.
        size: usize,
        /// The largest body.
        limit: usize,
    },
    /// The request may have been carried out, but its reply did not arrive.
    #[error("the host's reply did not arrive: {0}")]
    NoReply(String),
    /// The host refused the request.
    #[error("the host replied {status}: {reason}")]
    Refused {
        /// The status of its reply.
        status: StatusCode,
        /// The cause in the host's words.
        reason: String,
    },
    /// The reply is not what the route gives.
    #[error("the host's reply cannot be read: {0}")]
    Malformed(String),
    /// A task's stream ended before `done` or `error`.
    #[error("the stream ended before the task did: {0}")]
    Cut(String),
    /// A task ended with an `error` event.
    #[error("the task failed: {0}")]
    TaskFailed(String),
}

impl Error {
    /// The status, if this is a refusal.
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Error::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }
}

/// The innermost cause, which is the one that says "connection refused" and not "error sending request".
pub(crate) fn root_cause<'a>(error: &'a (dyn std::error::Error + 'static)) -> &'a (dyn std::error::Error + 'static) {
    error.source().map_or(error, root_cause)
}
