//! What happens to unfinished work when the host stops. After a kill, the next start produces the same result.

use agentwire_spec::openbot::DeliveryStatus;

use super::{Ending, Result, Rules};
use crate::store::{End, Kind, Thread};

pub const HOST_STOPPED: &str = "The host stopped before the work was done.";

/// The maximum number of attempts for one run, so that a run that crashes the host is not retried forever.
const RUN_ATTEMPTS: u32 = 3;

impl Rules<'_> {
    /// The first rule that a host applies. It restores the state that the previous host left in the store.
    pub fn recover(&mut self) -> Result {
        let offset = self.store.clock_offset()?;
        self.state.clock_offset = offset;
        self.now += offset;
        self.state.usage_limits = self.store.usage_limits()?.into_iter().collect();
        self.state.openbot_port = self.store.openbot_port()?;
        self.restore_settings()?;
        self.protect_real_work()?;
        self.settle_abandoned()?;
        for (thread, queued) in self.store.open_counts()? {
            match thread.agent().and_then(|id| self.world.agent_index(id)) {
                Some(agent) => self.agent_mut(agent).queued = queued,
                None => self.cancel_orphans(&thread, queued)?,
            }
        }
        self.reset_usage_limits()?;
        Ok(self.advance_all_queues()?)
    }

    /// Cancels the queued work of a removed agent. Otherwise that work would run unexpectedly if the id were used
    /// again.
    fn cancel_orphans(&self, thread: &Thread, count: u32) -> rusqlite::Result<()> {
        let error = Some("The agent was removed from the host before this work began.");
        while let Some(work) = self.store.oldest_open(thread)? {
            self.store.end(work.seq, &End { status: DeliveryStatus::Cancelled, error, answer: "", at: self.now })?;
        }
        tracing::warn!(
            agent = thread.agent(),
            count,
            "cancelled the queued work of an agent that is not in this world"
        );
        Ok(())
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

    /// The last rule that a host applies. Tasks end now, while their callers are still connected. Agents' turns are
    /// left for [`Self::recover`].
    pub fn shut_down(&mut self) -> Result {
        self.state.stopping = true;
        for request_id in self.state.tasks.clone().keys() {
            self.end_task(request_id, &Ending::Stopped)?;
        }
        for agent in 0..self.state.agents.len() {
            if let Some((job, record)) = self.take_turn(agent) {
                self.store.replace_draft(job.seq, &record.answer)?;
                self.store.save_activity(job.seq, &record.activity)?;
            }
        }
        Ok(())
    }
}
