//! Child processes that do not outlive this one, and the signals that end it.

mod group;
mod output;
mod signals;
mod watchdog;

pub use group::Group;
pub use output::Output;
#[cfg(unix)]
pub use signals::ignores_hangup;
pub use signals::stop_requested;
pub use watchdog::Watchdog;
