//! The tests that need two agentwire crates at once, and the hosts that are used to test the suite.

#![cfg(feature = "testing")]

pub mod front;
mod reference;

pub use reference::Reference;
