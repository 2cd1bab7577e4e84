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
//! Inside, `openbot`, `winclaw`, `control` and `console` are faces that only translate `http`. They hand commands to
//! the `core`, which applies the `rules` to the `store` on one thread. The rules start turns, and an [`engine`]
//! performs each.

mod activity;
#[cfg(feature = "cli")]
pub mod cli;
mod console;
mod control;
mod core;
mod data_dir;
pub mod engine;
mod error;
mod excerpt;
mod feed;
mod host;
mod http;
mod ids;
mod openbot;
mod platform;
mod rules;
mod store;
mod winclaw;
mod world;

pub use agentwire_spec as spec;
pub use error::StartError;
pub use host::{Host, Options};
pub use world::{ChatUrl, CommandLine, ConfigError, Settings, Shorthand, World};
