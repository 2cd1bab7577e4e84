//! What can be made to go wrong with a request.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Millis;

/// What goes wrong. On a command line it is `status=503`, `delay=2s`, `lose-reply`, `cut=3`, `cut-bytes=90` or `trickle`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// The request is refused with this status, and nothing is done.
    Status(#[schemars(range(min = 400, max = 599))] u16),
    /// The work is done, and the reply is held back for this long.
    Delay(Millis),
    /// The work is accepted, and the connection closes with no reply.
    LoseReply,
    /// A task's stream breaks off after this many events, and before its last one in any case.
    Cut(usize),
    /// The reply's body breaks off after this many bytes, or at its end if it is shorter.
    CutBytes(usize),
    /// The reply's body is sent a byte at a time.
    Trickle,
}

impl FromStr for Fault {
    type Err = Box<dyn std::error::Error + Send + Sync>;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.split_once('=').unwrap_or((text, "")) {
            ("status", status) => Self::Status(status.parse()?),
            ("delay", span) => Self::Delay(span.parse()?),
            ("lose-reply", "") => Self::LoseReply,
            ("cut", events) => Self::Cut(events.parse()?),
            ("cut-bytes", bytes) => Self::CutBytes(bytes.parse()?),
            ("trickle", "") => Self::Trickle,
            _ => return Err("expected status=N, delay=SPAN, lose-reply, cut=EVENTS, cut-bytes=N or trickle".into()),
        })
    }
}
