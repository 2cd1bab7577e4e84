//! OpenBot's checks.

mod agents;
mod answer;
mod approval;
mod body;
mod clear;
mod delivery;
mod files;
mod generated;
mod guard;
mod host;
mod http;
mod limit;
mod message;
mod pending;
mod queue;
mod restart;
mod retry;
mod run;
mod settings;
mod status;
mod usage_limit;
mod wait;

/// The basic sections come first, because a run with only a few turns on one agent cannot do more than those.
pub const SECTIONS: &[&[crate::runner::Check]] = &[
    agents::CHECKS,
    delivery::CHECKS,
    message::CHECKS,
    retry::CHECKS,
    host::CHECKS,
    files::CHECKS,
    guard::CHECKS,
    http::CHECKS,
    status::CHECKS,
    body::CHECKS,
    run::CHECKS,
    usage_limit::CHECKS,
    queue::CHECKS,
    approval::CHECKS,
    answer::CHECKS,
    pending::CHECKS,
    wait::CHECKS,
    limit::CHECKS,
    settings::CHECKS,
    clear::CHECKS,
    restart::CHECKS,
    generated::CHECKS,
];

/// The imports that nearly every section uses.
mod prelude {
    pub use std::time::Duration;

    pub use agentwire_spec::control::Action;
    pub use agentwire_spec::limits::*;
    pub use agentwire_spec::openbot::routes::*;
    pub use agentwire_spec::openbot::{Decision, Delivery, DeliveryStatus};
    pub use agentwire_spec::requirements::openbot::*;
    pub use agentwire_spec::script::{Ask, Step};
    pub use agentwire_spec::{Requirement, Route};
    pub use serde_json::{Value, json};

    pub use crate::drive::*;
    pub(crate) use crate::runner::checks;
    pub use crate::runner::needs::{NOTHING, ROUTE, WHOLE_AGENT, turns};
    pub use crate::runner::{Checked, Cx, quote, skip};
    pub use crate::wire::{Framing, Request};

    pub const MINUTE: Duration = Duration::from_secs(60);
    pub const HOUR: Duration = Duration::from_secs(3600);
}
