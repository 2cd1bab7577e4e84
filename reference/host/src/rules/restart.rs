//! What becomes of open work when the host stops. A kill ends the same way, at the next start.

use agentwire_spec::openbot::DeliveryStatus;

use super::{Ending, Result, Rules};
use crate::store::{End, Kind};

pub const HOST_STOPPED: &str = "The host stopped before the work was done.";

/// The turns that one run may have, so that a run that brings the host down cannot do so for ever.
const RUN_ATTEMPTS: u32 = 3;

impl Rules<'_> {
    /// The first rule of a host: it takes up where the last one on this store left off.
    pub fn recover(&mut self) -> rusqlite::Result<()> {
        let offset = self.store.clock_offset()?;
        self.state.clock_offset = offset;
        self.now += offset;
        self.state.usage_limits = self.store.usage_limits()?.into_iter().collect();
        self.state.openbot_port = self.store.openbot_port()?;
        self.restore_settings()?;
        self.settle_abandoned()?;
        for (thread, queued) in self.store.open_counts()? {
            // The work of an agent that this config lacks stays queued, in case the agent comes back.
            if let Some(agent) = thread.agent().and_then(|id| self.world.agent_index(id)) {
                self.agent_mut(agent).queued = queued;
            }
        }
        self.reset_usage_limits()?;
        self.advance_all_queues()
    }

    fn settle_abandoned(&mut self) -> rusqlite::Result<()> {
        for work in self.store.abandoned()? {
            if work.kind == Kind::Run && work.attempts + 1 < RUN_ATTEMPTS {
                self.store.count_attempt(work.seq)?;
                self.store.requeue(work.seq, None)?;
                continue;
            }
            let answer = &work.draft.unwrap_or_default();
            let status = DeliveryStatus::Interrupted;
            self.store.end(work.seq, &End { status, error: Some(HOST_STOPPED), answer, at: self.now })?;
            if work.had_started {
                self.store.remember_turn(&work.thread)?;
            }
        }
        Ok(())
    }

    pub fn note_openbot_port(&mut self, port: u16) -> Result {
        self.state.openbot_port = port;
        Ok(self.store.save_openbot_port(port)?)
    }

    /// The last rule of a host. Tasks end now, while their callers listen; agents' turns are left to [`Self::recover`].
    pub fn shut_down(&mut self) -> Result {
        self.state.stopping = true;
        for request_id in self.state.tasks.clone().keys() {
            self.end_task(request_id, &Ending::Stopped)?;
        }
        for agent in 0..self.state.agents.len() {
            let state = self.agent_mut(agent);
            state.requests.clear();
            if let Some(job) = state.turn.take() {
                self.store.replace_draft(job.seq, &job.feed.stop())?;
                self.store.save_activity(job.seq, &job.feed.activity())?;
            }
        }
        Ok(())
    }
}
