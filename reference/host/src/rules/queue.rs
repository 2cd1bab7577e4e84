//! The queue that an agent's messages and runs share.

use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::openbot::DeliveryStatus;
use agentwire_spec::requirements::openbot::{agents, delivery, limit};
use hyper::StatusCode;

use super::{Ending, Owner, Result, Rules, conflict, not_found};
use crate::ids;
use crate::store::{Accepted, End, NewDelivery};
use crate::turn::{Origin, Record};

/// The minimum delay before a retry, even if the provider's reset time has already passed.
const SHORTEST_HOLD: Duration = Duration::from_secs(1);

pub fn no_such_delivery() -> Refusal {
    not_found(delivery::UNKNOWN, "The agent has no such delivery.")
}

impl Rules<'_> {
    /// The final checks of a message or run. A request that passes them counts against the hourly limit.
    pub(super) fn admit(&mut self, agent: usize) -> Result {
        self.check_available(agent)?;
        let (now, most) = (self.now, self.world.hourly_limit);
        if !self.agent_mut(agent).hourly_count.try_add(now, most) {
            let message =
                format!("The agent has accepted {most} messages and runs in the last hour, which is its limit.");
            return Err(Refusal::new(StatusCode::TOO_MANY_REQUESTS, limit::HOURLY, message).into());
        }
        Ok(())
    }

    pub(super) fn check_available(&self, agent: usize) -> Result {
        match self.state.agents[agent].hidden {
            true => Err(conflict(agents::UNAVAILABLE, "The agent is hidden and takes no new work.")),
            false => Ok(()),
        }
    }

    pub(super) fn enqueue(&mut self, agent: usize, delivery: &NewDelivery<'_>) -> rusqlite::Result<Accepted> {
        let accepted = self.store.enqueue(&self.state.agents[agent].thread, delivery)?;
        self.agent_mut(agent).queued += 1;
        if !self.is_at_usage_limit(agent) {
            self.advance_queue(agent)?;
        }
        Ok(accepted)
    }

    /// Starts the next turn of an idle agent. At a usage limit, it instead cancels the runs whose routine is set to
    /// skip.
    pub(super) fn advance_queue(&mut self, agent: usize) -> rusqlite::Result<()> {
        let state = &self.state.agents[agent];
        if state.turn.is_some() || state.queued == 0 || self.state.stopping {
            return Ok(());
        }
        if self.is_at_usage_limit(agent) {
            return self.store.skipping(&state.thread)?.into_iter().try_for_each(|seq| self.skip(agent, seq));
        }
        let Some(next) = self.store.oldest_open(&state.thread)? else { return Ok(()) };
        let id = self.world.agents[agent].id.clone();
        tracing::debug!(agent = id, delivery = next.id, "turn started");
        let (origin, thread) = (Origin::Agent { id, settings: state.settings.clone() }, state.thread.clone());
        let job = self.start_turn(next.seq, &thread, Owner::Agent(agent), origin, ids::fresh())?;
        let state = self.agent_mut(agent);
        state.queued -= 1;
        state.turn = Some(job);
        Ok(())
    }

    pub(super) fn skip(&mut self, agent: usize, seq: i64) -> rusqlite::Result<()> {
        self.unqueue(agent, seq, Some("The account is at its usage limit, and the routine is set to skip."))
    }

    fn unqueue(&mut self, agent: usize, seq: i64, error: Option<&str>) -> rusqlite::Result<()> {
        self.store.end(seq, &End { status: DeliveryStatus::Cancelled, error, answer: "", at: self.now })?;
        self.agent_mut(agent).queued -= 1;
        Ok(())
    }

    pub fn cancel_delivery(&mut self, agent: usize, id: &str) -> Result {
        let (seq, found) = self.store.delivery(&self.state.agents[agent].thread, id)?.ok_or_else(no_such_delivery)?;
        if found.status != DeliveryStatus::Queued {
            return Err(conflict(delivery::CANCELLED, format!("The delivery is {}, not queued.", found.status)));
        }
        Ok(self.unqueue(agent, seq, None)?)
    }

    pub fn stop_turn(&mut self, agent: usize) -> Result {
        let job = self.state.agents[agent].turn.clone();
        let job = job.ok_or_else(|| conflict(delivery::INTERRUPTED, "The agent is not working."))?;
        self.end_turn(&job, &Ending::Stopped)
    }

    pub(super) fn end_agent_turn(&mut self, agent: usize, ending: &Ending) -> rusqlite::Result<()> {
        let Some((job, Record { answer, activity })) = self.take_turn(agent) else { return Ok(()) };
        let (status, error) = match ending {
            Ending::Completed => (DeliveryStatus::Completed, None),
            Ending::Failed(reason) => (DeliveryStatus::Failed, Some(reason.as_str())),
            Ending::Stopped => (DeliveryStatus::Interrupted, Some("The turn was stopped.")),
            Ending::Held { resets_in, reason } => {
                self.agent_mut(agent).queued += 1;
                self.store.requeue(job.seq, Some(reason))?;
                return self.set_usage_limit(agent, SHORTEST_HOLD.max(*resets_in));
            }
        };
        self.store.save_activity(job.seq, &activity)?;
        self.store.end(job.seq, &End { status, error, answer: &answer, at: self.now })?;
        self.store.remember_turn(&job.thread)?;
        self.advance_queue(agent)
    }
}
