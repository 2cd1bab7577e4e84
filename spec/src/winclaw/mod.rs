//! WinClaw's task API.

mod events;
mod reader;
pub mod routes;
mod tasks;

pub use events::*;
pub use reader::{EventReader, ReadError};
pub use tasks::*;

/// The port of 127.0.0.1 that a host listens on unless told otherwise.
pub const DEFAULT_PORT: u16 = 9199;

/// The environment variable through which clients learn of another address.
pub const BASE_URL_VARIABLE: &str = "WINCLAW_LOCAL_BASE_URL";

/// The environment variable that holds the bearer token of a host that wants one. The vendor's host does not.
pub const TOKEN_VARIABLE: &str = "WINCLAW_LOCAL_TOKEN";

/// The media type of a task's reply.
pub const EVENT_STREAM: &str = "text/event-stream";

/// Characters that JSON may hold raw, but at which Python's `iter_lines` breaks a line. A host escapes them.
pub const LINE_SEPARATORS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];
