//! What happens when. The rules are synchronous, are handed the time, and know nothing of sockets or threads.
//!
//! A rule checks all that could refuse it before it changes anything, so a refusal needs no undoing.

mod allowance;
mod clock;
mod messages;
mod pending;
mod queue;
mod redact;
mod restart;
mod runs;
mod settings;
mod state;
mod tasks;
mod turns;
mod usage;

use std::sync::Arc;

use agentwire_spec::{Refusal, Requirement};
use hyper::StatusCode;
pub use pending::{Need, Response};
pub use state::State;
pub use tasks::Task;
use tokio::sync::mpsc;
pub use turns::{Ending, Job, Owner};

use self::state::AgentState;
use crate::World;
use crate::feed::{Feed, LastWord};
use crate::store::{Store, Time};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// It fails the whole transaction.
    #[error(transparent)]
    Storage(#[from] rusqlite::Error),
}

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// What the outside may learn only once the transaction is on disk.
pub enum Effect {
    Start(Arc<Job>),
    Respond(mpsc::Sender<Response>, Response),
    Close(Arc<Feed>, LastWord),
}

/// One transaction in progress.
pub struct Rules<'a> {
    world: &'a World,
    pub store: &'a Store,
    /// A draft, which becomes the state only if the store commits.
    state: State,
    now: Time,
    effects: Vec<Effect>,
}

impl Rules<'_> {
    /// Does what has come due and then `work`, and commits. After an error, `store` still agrees with `state`.
    pub fn transact(
        world: &World,
        store: &Store,
        state: &State,
        wall_time: Time,
        work: impl FnOnce(&mut Rules<'_>) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<(State, Vec<Effect>)> {
        let now = wall_time + state.clock_offset;
        let mut rules = Rules { world, store, state: state.clone(), now, effects: Vec::new() };
        store.transaction(|| rules.reset_usage_limits().and_then(|()| work(&mut rules)))?;
        Ok((rules.state, rules.effects))
    }

    fn agent_mut(&mut self, agent: usize) -> &mut AgentState {
        Arc::make_mut(&mut self.state.agents[agent])
    }

    /// Checks again what a face has checked, since Local scripts may have been turned off meanwhile.
    pub fn scripted_agent(&self, id: &str) -> Result<usize, Refusal> {
        self.state.scripted_agent(self.world, id)
    }
}

fn conflict(requirement: Requirement, message: impl Into<String>) -> Error {
    Refusal::new(StatusCode::CONFLICT, requirement, message).into()
}

fn not_found(requirement: Requirement, message: impl Into<String>) -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, requirement, message)
}

/// The place of an agent in the world, whether or not scripts may drive it.
pub fn find_agent(world: &World, id: &str) -> Result<usize, Refusal> {
    use agentwire_spec::requirements::openbot::agents::UNKNOWN;
    world.agent_index(id).ok_or_else(|| not_found(UNKNOWN, "There is no such agent."))
}

pub use queue::no_such_delivery;
