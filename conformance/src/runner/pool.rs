//! Leases agents to checks.
//!
//! A lease is charged what it declares when it is asked for, so who gets which agent does not depend on timing.

use std::cell::Cell;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

use agentwire_spec::control::Target;
use agentwire_spec::openbot::Agent;
use tokio::sync::{Mutex, OwnedMutexGuard};

use super::needs::{Spend, Suits};

/// The most agents that checks share at first. More would make the run no faster, and leave none untouched.
const LANES: usize = 24;

#[derive(Default)]
pub struct Pool {
    /// The agents that the host lists.
    pub listed: Vec<Agent>,
    /// The agent to which harmless requests go. If there are enough, it is leased to no one.
    pub bystander: Option<Agent>,
    slots: Vec<Rc<Slot>>,
}

struct Slot {
    agent: Agent,
    /// The requests that are not yet promised to a check, or `None` if the agent is of no further use.
    left: Cell<Option<usize>>,
    touched: Cell<bool>,
    /// Whether a check broke off and may have left a turn waiting.
    spoiled: Cell<bool>,
    turn: Arc<Mutex<()>>,
}

/// An agent that no other check uses meanwhile.
pub struct Lease {
    slot: Rc<Slot>,
    _turn: OwnedMutexGuard<()>,
}

impl Lease {
    pub fn agent(&self) -> &Agent {
        &self.slot.agent
    }

    /// Keeps the agent from later checks.
    pub fn spoil(&self) {
        self.slot.spoiled.set(true);
        self.slot.left.set(None);
    }
}

impl Pool {
    /// A pool in which each agent that is `permitted` may be sent `allowance` requests.
    pub fn new(listed: Vec<Agent>, permitted: impl Fn(&Agent) -> bool, allowance: usize) -> Self {
        let bystander = listed.iter().min_by_key(|agent| (permitted(agent), agent.routines.len())).cloned();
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
                spoiled: Cell::new(false),
                turn: Arc::default(),
            })
        };
        Self { slots: agents.into_iter().map(slot).collect(), listed, bystander }
    }

    /// Whether a host on which nothing has run yet would do any better than this one.
    pub fn is_used(&self) -> bool {
        self.slots.iter().any(|slot| slot.touched.get())
    }

    /// Waits for `count` agents, or gives `None` if there are too few.
    pub async fn lease(&self, count: usize, spend: Spend, suits: Option<Suits>, target: &Target) -> Option<Vec<Lease>> {
        let suited = |slot: &Slot| suits.is_none_or(|suits| suits(&slot.agent, target));
        let choosy = self.slots.iter().filter(|slot| suited(slot)).count() >= count;
        loop {
            let mut leases = Vec::new();
            for slot in self.promise(count, spend, |slot| !choosy || suited(slot))? {
                leases.push(Lease { _turn: slot.turn.clone().lock_owned().await, slot });
            }
            if !leases.iter().any(|lease| lease.slot.spoiled.get()) {
                return Some(leases);
            }
        }
    }

    /// Charges the best slots, and gives them in the pool's order, in which locking them cannot deadlock.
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
