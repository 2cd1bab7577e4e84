//! What the turns of both APIs have in common.

use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::requirements::openbot::delivery;
use agentwire_spec::requirements::winclaw::event;
use agentwire_spec::script::Step;

use super::{Effect, Result, Rules, conflict};
use crate::store::Thread;
use crate::turn::{Origin, Record, Turn};

/// A turn, with the data that the host needs to track it.
pub struct Job {
    pub turn: Turn,
    pub engine: String,
    pub thread: Thread,
    pub(super) owner: Owner,
    /// The steps that a test has set for this turn.
    pub plan: Option<Arc<[Step]>>,
    pub(super) seq: i64,
}

pub enum Owner {
    /// An agent, by its index in the world.
    Agent(usize),
    /// A task, by its request id.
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
        id: String,
    ) -> rusqlite::Result<Arc<Job>> {
        let engine = self.world.engine_for(&origin).to_owned();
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
        let job = Arc::new(Job { turn, engine, thread: thread.clone(), owner, plan, seq });
        self.effects.push(Effect::Start(Arc::clone(&job)));
        Ok(job)
    }

    /// Returns false once the turn has ended. An engine may notice that late, and its later calls have no effect.
    fn is_live(&self, job: &Job) -> bool {
        let turn_id = match &job.owner {
            Owner::Agent(agent) => self.state.agents[*agent].turn.as_ref().map(|live| &live.turn.id),
            Owner::Task(request_id) => self.state.tasks.get(request_id).map(|task| &task.turn_id),
        };
        turn_id == Some(&job.turn.id)
    }

    fn check_live(&self, job: &Job) -> Result {
        self.is_live(job).then_some(()).ok_or_else(|| conflict(delivery::LIFE_CYCLE, "The turn has ended."))
    }

    /// Removes an agent's current turn, and returns the turn with its output.
    pub(super) fn take_turn(&mut self, agent: usize) -> Option<(Arc<Job>, Record)> {
        let job = self.state.agents[agent].turn.clone()?;
        let state = self.agent_mut(agent);
        state.turn = None;
        state.requests.clear();
        self.effects.push(Effect::End(job.turn.id.clone(), None));
        let record = self.outputs.record(&job.turn.id);
        Some((job, record))
    }

    pub(super) fn working_agent(&self, job: &Job) -> Result<usize> {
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

    /// Adds to the reasoning of a turn that has ended.
    #[cfg(feature = "engines")]
    pub fn add_late_text(&mut self, job: &Job, text: &str) -> Result {
        Ok(self.store.append_reasoning(job.seq, &job.turn.id, text)?)
    }

    pub fn save_session(&mut self, job: &Job, session: &str) -> Result {
        self.check_live(job)?;
        Ok(self.store.remember_session(&job.thread, &job.engine, session)?)
    }

    /// Only the first ending is applied, so a turn ends exactly once even if a stop races with its completion.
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
