//! The OpenBot and WinClaw local agent APIs as Rust types.
//!
//! Every limit, route, status, event and requirement is written here once. The reference host and the conformance
//! suite both read it from here, and [`generated`] turns it into files for other languages. This crate opens no
//! socket and has no async code.

mod api;
pub mod control;
mod decode;
mod field;
pub mod generated;
pub mod limits;
pub mod openbot;
mod refusal;
pub mod requirements;
mod route;
mod schema;
pub mod script;
mod surrogates;
mod values;
pub mod winclaw;
mod words;

pub use api::{Api, Party};
pub use decode::{JSON, decode, refuse_oversized};
pub use field::{NonBlank, Patch, characters};
pub use refusal::Refusal;
pub use requirements::{Level, Requirement};
pub use route::{ReplyKind, Route, RouteInfo};
pub use schema::{Schema, Wire};
pub use values::has_more_values;
pub use words::UnknownWord;
