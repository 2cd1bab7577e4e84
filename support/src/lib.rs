//! What agentwire's programs share that is not part of a protocol. Nothing here knows OpenBot or WinClaw.

pub mod hidden;
#[cfg(feature = "http")]
pub mod http;
pub mod input;
pub mod json;
pub mod jsonrpc;
pub mod lines;
#[cfg(feature = "process")]
pub mod process;
pub mod secrets;
