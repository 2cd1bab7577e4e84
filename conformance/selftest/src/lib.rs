//! The tests that need two agentwire crates at once, and the hosts that prove the suite.

mod reference;

pub use reference::Reference;
