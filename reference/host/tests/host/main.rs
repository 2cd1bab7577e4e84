//! What is the reference's own, and so no business of the conformance suite.

#[cfg(feature = "cli")]
mod command;
mod config;
mod console;
mod engines;
#[cfg(all(feature = "cli", unix))]
mod exec;
mod faults;
mod folder;
mod journal;
mod rehearsal;
mod requests;
mod streams;
mod support;
