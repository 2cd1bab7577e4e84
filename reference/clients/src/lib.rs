//! Clients of the OpenBot and WinClaw local agent APIs, typed by the routes of [`agentwire_spec`].
//!
//! ```no_run
//! use agentwire_clients::{OpenBot, WinClaw};
//! use agentwire_spec::{openbot::routes::ListPending, winclaw::TaskRequest};
//!
//! # async fn example() -> Result<(), agentwire_clients::Error> {
//! let pending = OpenBot::from_env()?.call::<ListPending>(&["agent-1"], &()).await?;
//! println!("{} approvals wait", pending.approvals.len());
//!
//! let mut task = WinClaw::from_env()?.start(&TaskRequest::new("List this folder")).await?;
//! println!("{}", task.finish().await?.content);
//! # Ok(())
//! # }
//! ```
//!
//! The default feature `cli` adds the programs `openbot-cli` and `agent_cron`.

#[cfg(feature = "cli")]
pub mod agent_cron;
mod error;
mod http;
mod openbot;
#[cfg(feature = "cli")]
pub mod openbot_cli;
#[cfg(feature = "cli")]
mod terminal;
mod winclaw;

pub use error::Error;
pub use http::Reply;
pub use openbot::{OpenBot, Waited};
pub use winclaw::{Task, WinClaw};
