//! The reference host of OpenBot's Local scripts API and WinClaw's task API.
//!
//! ```
//! use agentwire::spec::control::Action;
//! use agentwire::spec::openbot::Discovery;
//! use agentwire::{Host, Options};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let folder = tempfile::tempdir()?;
//! let host = Host::start(Options::new(folder.path())).await?;
//! let openbot = Discovery::read(&host.ready().automation_dir.unwrap())?;
//! assert!(openbot.url.starts_with("http://127.0.0.1:"));
//! host.perform(Action::Hide { agent: "agent-2".into() }).await?;
//! host.stop().await;
//! # Ok(()) }
//! ```
//!
//! Inside, `openbot`, `winclaw`, `control` and `console` each translate one HTTP API into commands. The `core` applies
//! the `rules` to the `store` on one thread. The rules start turns, and an [`engine`] performs each turn.

#[cfg(feature = "cli")]
pub mod cli;
mod console;
mod control;
mod core;
mod data_dir;
pub mod engine;
mod error;
mod excerpt;
mod host;
mod http;
mod ids;
mod openbot;
mod platform;
mod rules;
mod store;
mod turn;
mod winclaw;
mod world;

pub use agentwire_spec as spec;
pub use error::StartError;
pub use host::{Host, Options};
pub use turn::Settings;
pub use world::{ChatUrl, CommandLine, ConfigError, Shorthand, World};
