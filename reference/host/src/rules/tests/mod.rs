//! The rules on in-memory SQLite, with a clock that the test moves.

mod limits;
mod pending;
mod queue;
mod restart;
mod runs;
mod tasks;

use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::openbot::{Delivery, DeliveryStatus, MessageReceipt, RunReceipt};
use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::clock::HOUR;
use super::*;
use crate::core::{Feed, LiveTurns};
use crate::turn::Output;

const ADA: usize = 0;
const GRACE: usize = 1;
const WAKE: &str = "routine-1";
const SKIPPING: &str = "routine-3";
const MINUTE: Duration = Duration::from_secs(60);

/// A host without threads or engines. The test acts as the engine.
struct Rig {
    world: World,
    store: Store,
    state: State,
    wall_time: Time,
    live: LiveTurns,
    started: Vec<(Arc<Job>, Arc<Feed>)>,
}

fn typed<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

fn status<T>(result: Result<T>) -> u16 {
    match result {
        Ok(_) => 200,
        Err(Error::Refused(refusal)) => refusal.status.as_u16(),
        Err(Error::Storage(_)) => 503,
    }
}

impl Rig {
    fn new() -> Self {
        Self::of(World::demo())
    }

    fn of(world: World) -> Self {
        Self {
            state: State::new(&world),
            world,
            store: Store::in_memory(),
            wall_time: 1000 * HOUR,
            live: LiveTurns::default(),
            started: Vec::new(),
        }
    }

    fn apply<T>(&mut self, rule: impl FnOnce(&mut Rules<'_>) -> Result<T>) -> Result<T> {
        let (mut result, live) = (None, self.live.begin_transaction());
        let (state, effects) =
            Rules::transact(&self.world, &self.store, &live, &self.state, self.wall_time, |rules| {
                separate(rule(rules)).map(|outcome| result = Some(outcome))
            })?;
        self.state = state;
        self.started.extend(live.apply(effects));
        Ok(result.unwrap()?)
    }

    /// Loses all that is in memory, as a kill does.
    fn restart(&mut self) {
        self.state = State::new(&self.world);
        self.apply(|rules| rules.recover()).unwrap();
    }

    fn try_send(&mut self, agent: usize, text: &str, key: &str) -> Result<MessageReceipt> {
        self.apply(|rules| rules.send_message(agent, &typed(json!({ "text": text, "clientMessageId": key }))))
    }

    /// Returns the id of the delivery.
    fn send(&mut self, text: &str) -> String {
        self.try_send(ADA, text, &crate::ids::fresh()).unwrap().deliveries.remove(0).id
    }

    fn run(&mut self, routine: &str, body: Value) -> RunReceipt {
        self.apply(|rules| rules.run_routine(ADA, routine, &typed(body))).unwrap()
    }

    fn delivery(&self, id: &str) -> Delivery {
        self.store.delivery(&self.state.agents[ADA].thread, id).unwrap().unwrap().1
    }

    fn status_of(&self, id: &str) -> DeliveryStatus {
        self.delivery(id).status
    }

    fn latest(&self) -> Arc<Job> {
        Arc::clone(&self.started.last().unwrap().0)
    }

    /// Returns false if the turn has been stopped.
    fn say(&self, job: &Job, text: &str) -> bool {
        let (_, feed) = self.started.iter().find(|(started, _)| started.turn.id == job.turn.id).unwrap();
        feed.put(Output::Content(text.into())).now_or_never().unwrap()
    }

    fn end(&mut self, ending: Ending) {
        let job = self.latest();
        self.apply(|rules| rules.end_turn(&job, &ending)).unwrap();
    }

    fn limit_usage(&mut self) {
        self.apply(|rules| Ok(rules.set_usage_limit(ADA, MINUTE)?)).unwrap();
    }

    fn change(&mut self, settings: Value) -> Result<agentwire_spec::openbot::AgentSettings> {
        self.apply(|rules| rules.change_settings(ADA, &typed(settings)))
    }
}
