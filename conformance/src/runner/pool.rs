//! Leases agents to checks.
//!
//! A lease reserves its declared requests as soon as it is requested, so timing does not affect which check gets which
//! agent.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use agentwire_spec::control::Target;
use agentwire_spec::openbot::Agent;
use futures_util::future::join_all;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::task::unconstrained;

use super::Agents;
use super::needs::{Needs, Spend, Suits};

/// The maximum number of agents that checks share at first. More would not speed up the run, and would leave no agent
/// unused.
const LANES: usize = 24;

#[derive(Default)]
pub struct Pool {
    /// The agents that the host lists.
    pub listed: Vec<Agent>,
    /// The agent that receives harmless requests. If there are enough agents, no check leases this one.
    pub bystander: Option<Agent>,
    slots: Vec<Rc<Slot>>,
}

struct Slot {
    agent: Agent,
    /// The requests that no check has reserved yet, or `None` if the agent can no longer be used.
    left: Cell<Option<usize>>,
    touched: Cell<bool>,
    /// Whether a check ended early and may have left a turn waiting.
    is_retired: Cell<bool>,
    turn: Arc<Mutex<()>>,
}

/// The exclusive use of one agent.
pub struct Lease {
    slot: Rc<Slot>,
    _turn: OwnedMutexGuard<()>,
}

impl Lease {
    pub fn agent(&self) -> &Agent {
        &self.slot.agent
    }

    /// Prevents later checks from using the agent.
    pub fn retire(&self) {
        self.slot.is_retired.set(true);
        self.slot.left.set(None);
    }
}

impl Pool {
    /// A pool in which each agent that is `permitted` may be sent `allowance` requests.
    pub fn new(Agents { listed, closed }: Agents, permitted: impl Fn(&Agent) -> bool, allowance: usize) -> Self {
        let permitted = |agent: &Agent| permitted(agent) && !closed.contains(&agent.id);
        let unfitness = |agent: &&Agent| (closed.contains(&agent.id), permitted(agent), agent.routines.len());
        let bystander = listed.iter().min_by_key(unfitness).cloned();
        let spared = bystander.as_ref().filter(|_| listed.iter().filter(|agent| permitted(agent)).count() > LANES);
        let mut agents: Vec<&Agent> =
            listed.iter().filter(|agent| permitted(agent) && Some(*agent) != spared).collect();
        let mut seen = std::collections::HashSet::new();
        agents.retain(|agent| seen.insert(&agent.id));
        let slot = |agent: &Agent| {
            Rc::new(Slot {
                agent: agent.clone(),
                left: Cell::new(Some(allowance)),
                touched: Cell::new(false),
                is_retired: Cell::new(false),
                turn: Arc::default(),
            })
        };
        Self { slots: agents.into_iter().map(slot).collect(), listed, bystander }
    }

    /// Whether any agent has been used, in which case a fresh host would have more to offer.
    pub fn is_used(&self) -> bool {
        self.slots.iter().any(|slot| slot.touched.get())
    }

    /// The number of agents, used or not.
    pub fn size(&self) -> usize {
        self.slots.len()
    }

    /// Reserves what a skipped check would have used.
    pub fn set_aside(&self, needs: &Needs) {
        self.promise(needs.agents, needs.spend, |_| true);
    }

    /// Waits for `count` agents. Returns `None` if there are too few, or if an earlier check has made one unusable.
    ///
    /// A check that `cannot_wait` takes only free agents, because the other checks are waiting for it.
    pub async fn lease(
        &self,
        count: usize,
        spend: Spend,
        suits: Option<Suits>,
        target: &Target,
        cannot_wait: bool,
    ) -> Option<Vec<Lease>> {
        let suited = |slot: &Slot| suits.is_none_or(|suits| suits(&slot.agent, target));
        let choosy = self.slots.iter().filter(|slot| suited(slot)).count() >= count;
        let will_do = |slot: &Slot| (!choosy || suited(slot)) && (!cannot_wait || slot.turn.try_lock().is_ok());
        // All locks are requested immediately, so that checks get an agent in the order in which they reserved it.
        let lock = async |slot: Rc<Slot>| Lease { _turn: unconstrained(slot.turn.clone().lock_owned()).await, slot };
        let leases = join_all(self.promise(count, spend, will_do)?.into_iter().map(lock)).await;
        leases.iter().all(|lease| !lease.slot.is_retired.get()).then_some(leases)
    }

    /// Reserves requests on the best slots, and returns those slots in the pool's order.
    fn promise(&self, count: usize, spend: Spend, suited: impl Fn(&Slot) -> bool) -> Option<Vec<Rc<Slot>>> {
        let affords = |slot: &Slot| match spend {
            Spend::Requests(requests) => slot.left.get().is_some_and(|left| left >= requests),
            Spend::Everything => !slot.touched.get(),
        };
        let lanes = self.slots.iter().filter(|slot| slot.touched.get() && slot.left.get().is_some()).count();
        let wants_new_lane = lanes < LANES.min(self.slots.len() / 4);
        let mut able: Vec<_> =
            self.slots.iter().enumerate().filter(|(_, slot)| affords(slot) && suited(slot)).collect();
        // Agents with routines go last, since they may be few.
        able.sort_by_key(|(_, slot)| {
            (slot.touched.get() == wants_new_lane, slot.agent.routines.len(), Reverse(slot.left.get()))
        });
        let mut chosen = able.get(..count)?.to_vec();
        chosen.sort_by_key(|&(index, _)| index);
        for (_, slot) in &chosen {
            slot.touched.set(true);
            slot.left.set(match spend {
                Spend::Requests(requests) => slot.left.get().map(|left| left - requests),
                Spend::Everything => None,
            });
        }
        Some(chosen.into_iter().map(|(_, slot)| slot.clone()).collect())
    }
}
