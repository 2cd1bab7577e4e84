//! The OpenBot and WinClaw local agent APIs as Rust types.
//!
//! Every limit, route, status, event and requirement is written here once. The reference host and the conformance
//! suite both read it from here, and [`generated`] turns it into files for other languages. This crate opens no
//! socket and has no async code.
//!
//! # The protocols
//!
//! - [`openbot`] and [`winclaw`] hold the routes, requests, replies and events of each API.
//! - [`limits`] and [`requirements`] say what a host and a client must do.
//! - [`Route`], [`Schema`], [`decode`] and the other items at the top level are used by both APIs.
//!
//! # For testing only
//!
//! These two modules are agentwire's own, and their code is in the folder `testing`. They are not part of either
//! protocol, and a host conforms without them.
//!
//! - [`control`] lets a test start a host and do what a person does in the app.
//! - [`script`] makes an agent ask, fail or stall.

mod api;
mod decode;
mod field;
pub mod generated;
pub mod limits;
pub mod openbot;
mod refusal;
pub mod requirements;
mod route;
mod schema;
mod testing;
pub mod winclaw;
mod words;

pub use api::{Api, Party};
pub use decode::{JSON, decode, refuse_oversized};
pub use field::{NonBlank, Patch, characters};
pub use refusal::Refusal;
pub use requirements::{Level, Requirement};
pub use route::{ReplyKind, Route, RouteInfo};
pub use schema::{Schema, Wire};
pub use testing::{control, script};
pub use words::UnknownWord;
