//! The control actions that only a scripted host allows, for tests.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use agentwire_spec::requirements::openbot::status::CONFLICT;
use agentwire_spec::script::Step;

use super::{Owner, Result, Rules, State, conflict};

const MAX_PLANS: usize = 100;

/// The steps that tests have set for future turns, by agent index. The key `None` is for WinClaw's tasks.
pub type Plans = Arc<BTreeMap<Option<usize>, VecDeque<Arc<[Step]>>>>;

impl Rules<'_> {
    pub fn plan_turn(&mut self, agent: Option<usize>, steps: Vec<Step>) -> Result {
        let plans = Arc::make_mut(&mut self.state.plans).entry(agent).or_default();
        if plans.len() >= MAX_PLANS {
            return Err(conflict(CONFLICT, format!("The steps of {MAX_PLANS} turns are waiting already.")));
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

    /// Simulates a stop and a start. The plans are kept, because they belong to the test.
    pub fn restart(&mut self) -> Result {
        let plans = Arc::clone(&self.state.plans);
        self.clear_state()?;
        self.state.plans = plans;
        self.recover()
    }

    pub fn reset(&mut self) -> Result {
        self.clear_state()?;
        self.store.wipe()?;
        self.recover()
    }

    fn clear_state(&mut self) -> Result {
        if self.state.stopping {
            return Err(conflict(CONFLICT, "The host is stopping."));
        }
        self.shut_down()?;
        self.now -= self.state.clock_offset;
        self.state = State::new(self.world);
        Ok(())
    }
}
