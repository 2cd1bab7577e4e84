//! The verbs that checks are written in. Connections, polling and evidence stay out of their sight.
//!
//! Each verb charges what goes wrong in it to the requirement that promises it. So a host that cannot take a message
//! fails `openbot.message.receipt`, and the checks that needed a message on the way are skipped.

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

/// What a 411 leaves untried: HTTP lets a server insist on a length.
const WANTS_LENGTH: &str = "needs a host that takes a body without `Content-Length`";
