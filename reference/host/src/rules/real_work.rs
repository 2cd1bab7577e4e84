//! A data folder records which work belongs to real engines, so that the scripted engine never answers in their place
//! by mistake.

use agentwire_spec::requirements::openbot::settings::BUSY;
use agentwire_spec::requirements::openbot::status::CONFLICT;

use super::{Result, Rules, conflict};
use crate::store::{RealWork, Thread};
use crate::turn::SCRIPTED;
use crate::turn::Settings;

impl Rules<'_> {
    /// Refuses a world that would give real work to the scripted engine, and records what is real in this world.
    pub(super) fn protect_real_work(&mut self) -> Result {
        let refusal = |what: &str| Err(conflict(CONFLICT, format!("it holds the work of real engines, and {what}")));
        let was_real = self.store.real_work()?;
        if self.world.is_scripted() {
            return if was_real.is_empty() { Ok(()) } else { refusal("this host has none") };
        }
        // If the config names the scripted engine, the change is deliberate. Otherwise the user has forgotten a flag.
        let is_deliberate = self.world.named_engines.iter().any(|(name, _)| name == SCRIPTED);
        let is_task_real = self.world.task_engine() != SCRIPTED;
        if was_real.contains(&RealWork::Tasks) && !is_task_real && !is_deliberate {
            return refusal("`pc_manager` would now be scripted");
        }
        self.store.mark_real(&RealWork::Host, true)?;
        self.store.mark_real(&RealWork::Tasks, is_task_real)?;
        for (agent, state) in self.world.agents.iter().zip(&self.state.agents) {
            let (work, is_real) = (RealWork::Agent(state.thread.clone()), self.is_real(&state.settings));
            if was_real.contains(&work) && !is_real && (!is_deliberate || self.has_open_work(&state.thread)?) {
                return refusal(&format!("the agent `{}` would now be scripted", agent.id));
            }
            self.store.mark_real(&work, is_real)?;
        }
        Ok(())
    }

    /// Like [`Self::protect_real_work`], for a change of an agent's settings in a world with both kinds of engine.
    pub(super) fn protect_real_queue(&self, agent: usize, new: &Settings) -> Result {
        let state = &self.state.agents[agent];
        match (self.is_real(&state.settings), self.is_real(new)) {
            (true, false) if self.has_open_work(&state.thread)? => {
                Err(conflict(BUSY, "The agent has work for a real engine. Make it scripted when it is idle."))
            }
            (was_real, is_real) if was_real == is_real => Ok(()),
            (_, is_real) => Ok(self.store.mark_real(&RealWork::Agent(state.thread.clone()), is_real)?),
        }
    }

    fn is_real(&self, settings: &Settings) -> bool {
        self.world.agent_engine(settings) != SCRIPTED
    }

    fn has_open_work(&self, thread: &Thread) -> rusqlite::Result<bool> {
        Ok(self.store.oldest_open(thread)?.is_some())
    }
}
