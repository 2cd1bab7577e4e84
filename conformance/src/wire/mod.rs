//! HTTP as the suite needs it: each byte of a request under control, and a record of what went each way.
//!
//! A general client would put right the very things that checks get wrong on purpose, and would lose a refusal that
//! arrives while the body is still being sent.

mod coding;
mod connection;
mod exchange;
mod request;
mod response;
mod secrets;
mod spares;

pub use connection::connect;
pub use exchange::Exchange;
pub use request::{Endpoint, Framing, Request};
pub use response::{Response, send};
pub use secrets::Secrets;
pub use spares::{Lapsed, Spares};
