//! The state in memory: settings and unfinished work. A clone is cheap, because it shares all unchanged data.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use agentwire_spec::Refusal;
use agentwire_spec::openbot::{Agent, AgentList, Routine};
use agentwire_spec::requirements::openbot::guard;
use bytes::Bytes;
use hyper::StatusCode;
use rpds::{RedBlackTreeMapSync, VectorSync};

use super::hourly_count::HourlyCount;
use super::pending::OpenRequest;
use super::test_controls::Plans;
use super::{Job, Task, find_agent};
use crate::store::{Thread, Time};
use crate::turn::Settings;
use crate::world;
use crate::world::World;

#[derive(Clone, Default)]
pub struct State {
    pub clock_offset: i64,
    /// In the order of the world's agents.
    pub agents: VectorSync<AgentState>,
    /// When each account that is at its usage limit resets.
    pub usage_limits: BTreeMap<String, Time>,
    /// The tasks that have not ended, by request id.
    pub(super) tasks: RedBlackTreeMapSync<Arc<str>, Arc<Task>>,
    pub plans: Plans,
    pub stopping: bool,
    /// The current or most recent port of OpenBot's API. The next listener picks a different one.
    pub openbot_port: u16,
    /// The cached JSON of [`Self::agent_list`]. The cache is cleared when an agent joins or leaves the list.
    pub agent_list_json: Arc<OnceLock<Bytes>>,
}

#[derive(Clone)]
pub struct AgentState {
    pub thread: Thread,
    pub local_scripts: bool,
    pub hidden: bool,
    pub settings: Settings,
    pub hourly_count: HourlyCount,
    /// How many deliveries are queued in the store.
    pub queued: u32,
    pub turn: Option<Arc<Job>>,
    pub requests: Vec<Arc<OpenRequest>>,
}

impl State {
    /// The state of a host that has stored nothing.
    pub fn new(world: &World) -> Self {
        let agent = |agent: &world::Agent| AgentState {
            thread: Thread::of_agent(&agent.id),
            local_scripts: agent.local_scripts,
            hidden: false,
            settings: agent.settings.clone(),
            hourly_count: HourlyCount::default(),
            queued: 0,
            turn: None,
            requests: Vec::new(),
        };
        Self { agents: world.agents.iter().map(agent).collect(), ..Self::default() }
    }

    /// The index of an agent that clients may use, because its Local scripts setting is on.
    pub fn drivable_agent(&self, world: &World, id: &str) -> Result<usize, Refusal> {
        let agent = find_agent(world, id)?;
        if !self.agents[agent].local_scripts {
            let message = "Local scripts is off for this agent.";
            return Err(Refusal::new(StatusCode::FORBIDDEN, guard::LOCAL_SCRIPTS, message));
        }
        Ok(agent)
    }

    pub fn agent_list(&self, world: &World) -> AgentList {
        let listed = world.agents.iter().zip(&self.agents).filter(|(_, state)| state.local_scripts && !state.hidden);
        let routine = |routine: &world::Routine| Routine {
            id: routine.id.clone(),
            name: routine.name.clone(),
            active: routine.active,
        };
        let entry = |(agent, _): (&world::Agent, _)| Agent {
            id: agent.id.clone(),
            name: agent.name.clone(),
            routines: agent.routines.iter().map(routine).collect(),
        };
        AgentList(listed.map(entry).collect())
    }
}
