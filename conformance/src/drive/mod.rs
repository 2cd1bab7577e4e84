//! The helpers that checks call. They hide connections, polling and the collection of evidence.
//!
//! Each helper charges a failure to the requirement that it breaks. So a host that cannot accept a message fails
//! `openbot.message.receipt`, and the other checks that needed to send a message are skipped.

mod agent;
mod cancel;
mod catalogue;
mod control;
mod effects;
mod every_route;
mod keep_alive;
mod per_route;
mod refusals;
mod reply;
mod routes;
mod script;
mod stream;
mod task;
mod task_refusal;
mod turns;

pub use agent::{Agent, Receipt, usable_agents};
pub use catalogue::Catalogue;
pub use every_route::{
    ALL_ROUTES, EVERY_ROUTE, TEXT_ARRIVES, agent_routes, body_routes, every_route_refuses, every_route_takes,
    routes_where,
};
pub use per_route::{Decoy, Plan};
pub use refusals::{PROBES, Probe};
pub use reply::Reply;
pub use routes::{survey_routes, the_route_exists};
pub use script::*;
pub use stream::Stream;
pub use task::{Transcript, continuing};
pub use task_refusal::Refusal;
pub use turns::{Asked, Held, asks_for};

/// The skip reason after a 411. HTTP allows a server to require a length.
const WANTS_LENGTH: &str = "needs a host that accepts a body without `Content-Length`";
