//! OpenBot's Local scripts API.

mod files;
mod pending;
mod replies;
mod requests;
pub mod routes;

pub use files::{Discovery, DiscoveryFile};
pub use pending::*;
pub use replies::*;
pub use requests::*;

/// The line of a run's input under which its payload stands.
pub const EVENT_HEADING: &str = "--- event from a local script ---";

/// The environment variable through which clients learn of another automation folder.
pub const AUTOMATION_DIR_VARIABLE: &str = "OPENBOT_AUTOMATION_DIR";
