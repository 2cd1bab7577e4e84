//! How a test drives a host from outside the vendors' APIs. None of this is the vendors'.
//!
//! A host that is started by a program prints a [`ReadyLine`]. It may offer a control API there, through which the
//! program does what a person does in the app: it posts an [`Action`] to [`ACTIONS_PATH`] with the control token as
//! bearer, and gets 200 with the action's reply, or a 4xx with `{"error": …}`.

mod action;
mod fault;
mod history;
mod journal;
mod ready;
mod status;

pub use action::{Action, Json, Millis};
pub use fault::Fault;
pub use history::*;
pub use journal::*;
pub use ready::*;
pub use status::*;

/// The one route of the control API, under [`Control::url`].
pub const ACTIONS_PATH: &str = "/actions";

/// The environment variable that names a host's data folder.
pub const DATA_DIR_VARIABLE: &str = "AGENTWIRE_DATA_DIR";

/// What stands for the data folder in a command that starts a host.
pub const DATA_DIR_PLACEHOLDER: &str = "{dir}";
