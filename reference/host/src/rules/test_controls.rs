//! The liberties that a test may take with a scripted host.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use agentwire_spec::requirements::openbot::status::CONFLICT;
use agentwire_spec::script::Step;

use super::{Owner, Result, Rules, State, conflict};

const MOST_PLANS: usize = 100;

/// The steps of coming turns, by agent. `None` stands for WinClaw's tasks.
pub type Plans = Arc<BTreeMap<Option<usize>, VecDeque<Arc<[Step]>>>>;

impl Rules<'_> {
    pub fn plan_turn(&mut self, agent: Option<usize>, steps: Vec<Step>) -> Result {
        let plans = Arc::make_mut(&mut self.state.plans).entry(agent).or_default();
        if plans.len() >= MOST_PLANS {
            return Err(conflict(CONFLICT, format!("The steps of {MOST_PLANS} turns are waiting already.")));
        }
        plans.push_back(steps.into());
        Ok(())
    }

    pub(super) fn take_plan(&mut self, owner: &Owner) -> Option<Arc<[Step]>> {
        let agent = match owner {
            Owner::Agent(agent) => Some(*agent),
            Owner::Task(_) => None,
        };
        Arc::make_mut(&mut self.state.plans).get_mut(&agent)?.pop_front()
    }

    /// A stop and a start in one. The plans are the test's, so they outlast it.
    pub fn restart(&mut self) -> Result {
        let plans = Arc::clone(&self.state.plans);
        self.lose_memory()?;
        self.state.plans = plans;
        self.recover()
    }

    pub fn reset(&mut self) -> Result {
        self.lose_memory()?;
        self.store.wipe()?;
        self.recover()
    }

    fn lose_memory(&mut self) -> Result {
        if self.state.stopping {
            return Err(conflict(CONFLICT, "The host is stopping."));
        }
        self.shut_down()?;
        self.now -= self.state.clock_offset;
        self.state = State::new(self.world);
        Ok(())
    }
}
