//! The conformance suite for hosts of OpenBot's Local scripts API and WinClaw's task API.
//!
//! The suite tests a host only from outside. A host that is written in Rust can run the suite from a test:
//!
//! ```no_run
//! use agentwire_conformance::{Options, Spawn, Subject, run};
//!
//! # async fn conforms() -> Result<(), Box<dyn std::error::Error>> {
//! let host = Subject::launched(Spawn::new(["target/debug/my-host", "--data", "{dir}"]));
//! let report = run(host, Options { scripted: true, ..Options::default() }).await?;
//! assert!(report.is_success(), "{report}");
//! # Ok(()) }
//! ```

mod checks;
pub mod cli;
pub mod client;
mod drive;
mod generate;
mod host;
mod pattern;
mod puppet;
pub mod report;
mod runner;
mod snapshot;
mod suite;
mod wire;

pub use host::{Ending, Launcher, Running, Spawn, Subject};
pub use report::Report;
pub use runner::{Options, Replay, RunError};
pub use snapshot::{Snapshots, snapshot};
pub use suite::run;
