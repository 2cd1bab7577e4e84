//! What happens when. The rules are synchronous, are handed the time, and know nothing of sockets or threads.
//!
//! A rule checks all that could refuse it before it changes anything, so a refusal needs no undoing.

mod allowance;
mod clock;
mod messages;
mod pending;
mod queue;
mod real_work;
mod redact;
mod rehearsal;
mod restart;
mod runs;
mod settings;
mod state;
mod status;
mod tasks;
#[cfg(test)]
mod tests;
mod turns;
mod usage;

use std::sync::Arc;

use agentwire_spec::requirements::openbot::agents;
use agentwire_spec::{Refusal, Requirement};
use hyper::StatusCode;
pub use pending::{Need, Response};
pub use queue::no_such_delivery;
#[cfg(feature = "engines")]
pub use redact::edit_strings;
pub use redact::redact_proposal;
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

/// Parts the error that fails a transaction from the refusal that does not.
pub fn separate<T>(result: Result<T>) -> rusqlite::Result<Result<T, Refusal>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Refused(refusal)) => Ok(Err(refusal)),
        Err(Error::Storage(error)) => Err(error),
    }
}

/// What the outside may learn only once the transaction is on disk.
pub enum Effect {
    Start(Arc<Job>),
    Respond(mpsc::Sender<Response>, Response),
    Close(Arc<Feed>, LastWord),
}

impl Effect {
    /// Passes on the news, or returns the turn to start.
    pub fn release(self) -> Option<Arc<Job>> {
        match self {
            Effect::Start(job) => return Some(job),
            // An engine that no longer listens has withdrawn its request.
            Effect::Respond(engine, response) => drop(engine.try_send(response)),
            Effect::Close(feed, last_word) => feed.close(last_word),
        }
        None
    }
}

/// One transaction in progress.
pub struct Rules<'a> {
    world: &'a World,
    store: &'a Store,
    /// A draft, which becomes the state only if the store commits.
    state: State,
    now: Time,
    effects: Vec<Effect>,
}

impl Rules<'_> {
    /// Does what has come due and then `work`, and commits. After an error, `store` still agrees with `state`.
    pub fn transact<E: From<rusqlite::Error>>(
        world: &World,
        store: &Store,
        state: &State,
        wall_time: Time,
        work: impl FnOnce(&mut Rules<'_>) -> Result<(), E>,
    ) -> Result<(State, Vec<Effect>), E> {
        let now = wall_time + state.clock_offset;
        let mut rules = Rules { world, store, state: state.clone(), now, effects: Vec::new() };
        store.transaction(|| {
            rules.reset_usage_limits()?;
            work(&mut rules)
        })?;
        Ok((rules.state, rules.effects))
    }

    fn agent_mut(&mut self, agent: usize) -> &mut AgentState {
        &mut self.state.agents[agent]
    }

    /// Checks again what a face has checked, since Local scripts may have been turned off meanwhile.
    pub fn drivable_agent(&self, id: &str) -> Result<usize, Refusal> {
        self.state.drivable_agent(self.world, id)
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
    world.agent_index(id).ok_or_else(|| not_found(agents::UNKNOWN, "There is no such agent."))
}
