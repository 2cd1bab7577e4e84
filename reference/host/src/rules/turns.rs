//! What the turns of both APIs have in common.

use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::requirements::openbot::delivery;
use agentwire_spec::requirements::winclaw::event;
use agentwire_spec::script::Step;

use super::{Effect, Result, Rules, conflict};
use crate::engine::{self, Origin, Turn};
use crate::feed::Feed;
use crate::ids;
use crate::store::Thread;

/// A turn, with what the host needs to follow it.
pub struct Job {
    pub turn: Turn,
    pub engine: String,
    pub thread: Thread,
    pub feed: Arc<Feed>,
    pub owner: Owner,
    /// The steps that a test has set for it.
    pub plan: Option<Arc<[Step]>>,
    pub(super) seq: i64,
}

pub enum Owner {
    /// By its place in the world.
    Agent(usize),
    /// By its request id.
    Task(Arc<str>),
}

#[derive(Clone, Debug)]
pub enum Ending {
    Completed,
    Failed(String),
    Held { resets_in: Duration, reason: String },
    Stopped,
}

impl Rules<'_> {
    pub(super) fn start_turn(
        &mut self,
        seq: i64,
        thread: &Thread,
        owner: Owner,
        origin: Origin,
        feed: Arc<Feed>,
    ) -> rusqlite::Result<Arc<Job>> {
        let id = ids::fresh();
        let engine = engine::choose(self.world, &origin).to_owned();
        let (request, reminders) = self.store.start(seq, &id)?;
        let memory = self.store.memory(thread, &engine)?;
        let turn = Turn {
            id,
            thread: thread.as_str().into(),
            request_length: request.len(),
            input: request + &reminders,
            earlier_turns: if origin.sees_history() { memory.turns.into() } else { 0 },
            session: memory.session,
            origin,
        };
        let plan = self.take_plan(&owner);
        let job = Arc::new(Job { turn, engine, thread: thread.clone(), feed, owner, plan, seq });
        self.effects.push(Effect::Start(Arc::clone(&job)));
        Ok(job)
    }

    /// False once the turn has ended. An engine may be slow to notice, and what it does then counts for nothing.
    fn is_live(&self, job: &Job) -> bool {
        let feed = match &job.owner {
            Owner::Agent(agent) => self.state.agents[*agent].turn.as_ref().map(|turn| &turn.feed),
            Owner::Task(request_id) => self.state.tasks.get(request_id).map(|task| &task.feed),
        };
        feed.is_some_and(|feed| Arc::ptr_eq(feed, &job.feed))
    }

    fn check_live(&self, job: &Job) -> Result {
        self.is_live(job).then_some(()).ok_or_else(|| conflict(delivery::LIFE_CYCLE, "The turn has ended."))
    }

    pub(super) fn agent_at_work(&self, job: &Job) -> Result<usize> {
        self.check_live(job)?;
        match job.owner {
            Owner::Agent(agent) => Ok(agent),
            Owner::Task(_) => Err(conflict(
                event::ERROR,
                "Questions, approvals, takeovers and waits are OpenBot's; a WinClaw task can have none.",
            )),
        }
    }

    pub fn mark_running(&mut self, job: &Job) -> Result {
        self.check_live(job)?;
        Ok(self.store.mark_running(job.seq)?)
    }

    pub fn extend_draft(&mut self, job: &Job, text: &str) -> Result {
        self.check_live(job)?;
        Ok(self.store.extend_draft(job.seq, text)?)
    }

    pub fn save_session(&mut self, job: &Job, session: &str) -> Result {
        self.check_live(job)?;
        Ok(self.store.remember_session(&job.thread, &job.engine, session)?)
    }

    /// The first ending counts, so a turn ends once however a stop and its own end race.
    pub fn end_turn(&mut self, job: &Job, ending: &Ending) -> Result {
        if self.is_live(job) {
            match &job.owner {
                Owner::Agent(agent) => self.end_agent_turn(*agent, ending)?,
                Owner::Task(request_id) => self.end_task(request_id, ending)?,
            }
        }
        Ok(())
    }
}
