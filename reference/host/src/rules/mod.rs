//! The host's business logic. The rules are synchronous, take the time as an argument, and use no sockets, channels or
//! threads. They change the store and the state, and return all other actions as [`Effect`]s.
//!
//! A rule does all of its checks before it changes anything, so a refusal needs no rollback.

mod clock;
mod hourly_count;
mod messages;
mod pending;
mod queue;
mod real_work;
mod redact;
mod restart;
mod runs;
mod settings;
mod state;
mod status;
mod tasks;
mod test_controls;
#[cfg(test)]
mod tests;
mod turns;
mod usage;

use std::sync::Arc;

use agentwire_spec::requirements::openbot::agents;
use agentwire_spec::{Refusal, Requirement};
use hyper::StatusCode;
pub use pending::{Ask, Response};
pub use queue::no_such_delivery;
#[cfg(feature = "engines")]
pub use redact::edit_strings;
pub use redact::redact_proposal;
pub use state::State;
pub use turns::{Ending, Job};

use self::state::AgentState;
use self::tasks::Task;
use self::turns::Owner;
use crate::store::{Store, Time};
use crate::turn::{Record, TaskEnd};
use crate::world::World;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// A storage error fails the whole transaction.
    #[error(transparent)]
    Storage(#[from] rusqlite::Error),
}

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Separates a storage error, which fails the transaction, from a refusal, which does not.
pub fn separate<T>(result: Result<T>) -> rusqlite::Result<Result<T, Refusal>> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Error::Refused(refusal)) => Ok(Err(refusal)),
        Err(Error::Storage(error)) => Err(error),
    }
}

/// An action to perform once the transaction is on disk. If the transaction fails, its effects are dropped.
pub enum Effect {
    /// Gives a turn to its engine.
    Start(Arc<Job>),
    /// Stops the engine of the turn with this id. For a task, also tells the reader how the task ended.
    End(String, Option<TaskEnd>),
    /// Gives a person's response to the engine that waits for the request with this id.
    Respond(String, Response),
}

/// Gives the rules access to a turn's output. The caller supplies it, as it supplies the time.
pub trait TurnOutputs {
    /// All the output of a turn. The output does not change again until the transaction is over.
    fn record(&self, turn_id: &str) -> Record;
}

/// One transaction in progress.
pub struct Rules<'a> {
    world: &'a World,
    store: &'a Store,
    outputs: &'a dyn TurnOutputs,
    /// A working copy, which replaces the host's state only if the store commits.
    state: State,
    now: Time,
    effects: Vec<Effect>,
}

impl Rules<'_> {
    /// Runs any scheduled work that is due, then runs `work`, and commits. After an error, `store` still matches
    /// `state`.
    pub fn transact<E: From<rusqlite::Error>>(
        world: &World,
        store: &Store,
        outputs: &dyn TurnOutputs,
        state: &State,
        wall_time: Time,
        work: impl FnOnce(&mut Rules<'_>) -> Result<(), E>,
    ) -> Result<(State, Vec<Effect>), E> {
        let now = wall_time + state.clock_offset;
        let mut rules = Rules { world, store, outputs, state: state.clone(), now, effects: Vec::new() };
        store.transaction(|| {
            rules.reset_usage_limits()?;
            work(&mut rules)
        })?;
        Ok((rules.state, rules.effects))
    }

    fn agent_mut(&mut self, agent: usize) -> &mut AgentState {
        &mut self.state.agents[agent]
    }

    /// Checks again what an HTTP handler has checked, since Local scripts may have been turned off meanwhile.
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

/// The index of an agent in the world, whether or not its Local scripts setting is on.
pub fn find_agent(world: &World, id: &str) -> Result<usize, Refusal> {
    world.agent_index(id).ok_or_else(|| not_found(agents::UNKNOWN, "There is no such agent."))
}
