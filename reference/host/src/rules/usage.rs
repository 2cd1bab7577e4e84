//! Usage limits. A limit belongs to a provider account, so it blocks every agent on that account.

use std::time::Duration;

use agentwire_spec::openbot::AccountId;

use super::clock::millis;
use super::state::AgentState;
use super::{Rules, State};
use crate::store::Time;

impl State {
    /// The time until the next scheduled work, which is the reset of a usage limit.
    pub fn next_due(&self, wall_time: Time) -> Option<Duration> {
        let due = self.usage_limits.values().min()?;
        Some(Duration::from_millis((due - self.clock_offset - wall_time).try_into().unwrap_or(0)))
    }
}

impl AgentState {
    pub(super) fn account(&self) -> String {
        format!("{}/{}", self.settings.provider, self.settings.account.as_deref().unwrap_or(AccountId::DEFAULT))
    }
}

impl Rules<'_> {
    pub(super) fn is_at_usage_limit(&self, agent: usize) -> bool {
        !self.state.usage_limits.is_empty() && self.state.usage_limits.contains_key(&self.state.agents[agent].account())
    }

    /// Sets a usage limit. Running turns continue. A `resets_in` of zero removes the limit.
    pub fn set_usage_limit(&mut self, agent: usize, resets_in: Duration) -> rusqlite::Result<()> {
        let (account, resets_at) = (self.state.agents[agent].account(), self.now + millis(resets_in));
        self.store.save_usage_limit(&account, resets_at)?;
        self.state.usage_limits.insert(account, resets_at);
        self.reset_usage_limits()?;
        self.advance_queue(agent)
    }

    pub(super) fn reset_usage_limits(&mut self) -> rusqlite::Result<()> {
        let now = self.now;
        let reset: Vec<_> = self.state.usage_limits.extract_if(.., |_, resets_at| *resets_at <= now).collect();
        if reset.is_empty() {
            return Ok(());
        }
        reset.iter().try_for_each(|(account, _)| self.store.drop_usage_limit(account))?;
        self.advance_all_queues()
    }

    pub(super) fn advance_all_queues(&mut self) -> rusqlite::Result<()> {
        (0..self.state.agents.len()).try_for_each(|agent| self.advance_queue(agent))
    }
}
