//! The state, as a person in the app sees it.

use agentwire_spec::control::{AgentStatus, Attention, Occupation};
use serde_json::{Value, json};

use super::pending::OpenRequest;
use super::{Ask, State};
use crate::store::Thread;
use crate::world::World;

impl State {
    /// The turns of a thread that have not ended, each as its `seq` in the store and its id.
    pub fn live_turns<'a>(&'a self, thread: &'a Thread) -> impl Iterator<Item = (i64, &'a String)> {
        let turns = self.agents.iter().flat_map(|agent| &agent.turn).map(|job| (&job.thread, job.seq, &job.turn.id));
        let tasks = self.tasks.values().map(|task| (&task.thread, task.seq, &task.turn_id));
        turns.chain(tasks).filter(move |(owner, ..)| *owner == thread).map(|(_, seq, id)| (seq, id))
    }

    pub fn statuses(&self, world: &World) -> Vec<AgentStatus> {
        let status = |agent: usize| {
            let (profile, state) = (&world.agents[agent], &self.agents[agent]);
            let requests: Vec<_> = state.requests.iter().map(|request| request.attention()).collect();
            AgentStatus {
                id: profile.id.clone(),
                name: profile.name.clone(),
                model: state.settings.model.clone(),
                state: match state.turn {
                    Some(_) if requests.is_empty() => Occupation::Working,
                    Some(_) => Occupation::NeedsPerson,
                    None if self.usage_limits.contains_key(&state.account()) => Occupation::Held,
                    None => Occupation::Idle,
                },
                local_scripts: state.local_scripts,
                hidden: state.hidden,
                queued: state.queued,
                requests,
            }
        };
        (0..self.agents.len()).map(status).collect()
    }
}

impl OpenRequest {
    fn attention(&self) -> Attention {
        let id = self.id.clone();
        match &self.ask {
            Ask::Answers { questions, secret } => {
                Attention::Question { id, secret: *secret, questions: questions.clone() }
            }
            Ask::Decision(proposal) => {
                let Value::Object(mut details) = json!(proposal) else { unreachable!("a struct is an object") };
                details.retain(|_, value| !value.is_null());
                Attention::Approval { id, details }
            }
            Ask::Takeover { reason } => Attention::Takeover { id, reason: reason.clone() },
        }
    }
}
