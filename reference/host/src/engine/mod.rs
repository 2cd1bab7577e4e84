//! Engines perform turns. The host keeps the queues, the history and the APIs, and decides how a turn has ended.

#[cfg(feature = "engines")]
pub(crate) mod acp;
#[cfg(feature = "engines")]
mod chat;
mod choice;
mod context;
mod rag;
#[cfg(feature = "engines")]
mod relay;
pub(crate) mod runner;
mod scripted;

use std::time::Duration;

use agentwire_spec::Refusal;
pub use agentwire_spec::openbot::Proposal;
pub(crate) use choice::{Engines, HostFiles};
pub use context::Context;
pub use futures_util::future::BoxFuture;

pub use crate::turn::{Answers, Exchange, Origin, Output, SCRIPTED, TaskOptions, ToolCall, ToolResult, Turn};

/// An engine performs the turns of agents and tasks.
pub trait Engine: Send + Sync {
    /// Performs one turn. The turns of one [`Turn::thread`] never overlap.
    ///
    /// Once [`Context::cancelled`] fires, the result is ignored, and the future is dropped after a few seconds.
    fn perform<'a>(&'a self, turn: &'a Turn, context: &'a Context) -> BoxFuture<'a, Result<(), Halt>>;

    /// Releases resources that outlive a turn, such as child processes. This is not called if the host is dropped.
    fn shut_down(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {})
    }
}

/// Why a turn did not complete.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    /// The turn failed, for a reason that the user can act on.
    Failed(String),
    /// The account is at its usage limit. An agent's work goes back to its queue; a task fails.
    Held {
        /// How long until the limit resets.
        resets_in: Duration,
        /// The provider's error message.
        reason: String,
    },
    /// The turn was stopped.
    Cancelled,
}

impl From<Refusal> for Halt {
    fn from(refusal: Refusal) -> Self {
        Self::Failed(refusal.message)
    }
}
