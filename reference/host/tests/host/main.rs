//! What is the reference's own, and so no business of the conformance suite.

#[cfg(all(feature = "cli", feature = "engines"))]
mod acp;
#[cfg(all(feature = "cli", feature = "engines"))]
mod chat;
#[cfg(feature = "cli")]
mod command;
mod config;
mod console;
mod engines;
#[cfg(all(feature = "cli", unix))]
mod exec;
mod faults;
mod folder;
mod format;
mod journal;
#[cfg(feature = "engines")]
mod open_port;
mod rag;
mod requests;
mod stored_work;
mod streams;
mod support;
mod test_controls;
