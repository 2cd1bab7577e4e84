//! The suite's HTTP client. It controls every byte of a request, and records what was sent and received.
//!
//! An ordinary client would correct the mistakes that checks make on purpose, and would lose a refusal that arrives
//! while the body is still being sent.

mod coding;
mod connection;
mod connection_pool;
mod exchange;
mod request;
mod response;
mod secrets;

pub use connection::connect;
pub use connection_pool::{ConnectionPool, StaleConnection};
pub use exchange::Exchange;
pub use request::{Endpoint, Framing, Request};
pub use response::{Response, send};
pub use secrets::Secrets;
