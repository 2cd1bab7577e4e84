//! The state, as a person in the app sees it.

use agentwire_spec::control::{AgentStatus, Attention, Occupation};
use serde::Serialize;
use serde_json::{Value, json};

use super::pending::OpenRequest;
use super::{Need, State};
use crate::World;
use crate::activity::Activity;
use crate::store::Thread;

/// What a delivery that has not ended has put out so far.
#[derive(Serialize)]
pub struct Progress {
    seq: i64,
    answer: String,
    activity: Activity,
}

impl State {
    pub fn progress(&self, thread: &Thread, answer_bytes: usize) -> Vec<Progress> {
        let turns = self.agents.iter().flat_map(|agent| &agent.turn).map(|job| (&job.thread, job.seq, &job.feed));
        let tasks = self.tasks.values().map(|task| (&task.thread, task.seq, &task.feed));
        let own = turns.chain(tasks).filter(|(owner, ..)| *owner == thread);
        own.map(|(_, seq, feed)| Progress { seq, answer: feed.excerpt(answer_bytes), activity: feed.activity() })
            .collect()
    }

    pub fn statuses(&self, world: &World) -> Vec<AgentStatus> {
        let status = |agent: usize| {
            let (profile, state) = (&world.agents[agent], &self.agents[agent]);
            let requests: Vec<_> = state.open_requests().map(|request| request.attention()).collect();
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
        match &self.need {
            Need::Answers { questions, secret } => {
                Attention::Question { id, secret: *secret, questions: questions.clone() }
            }
            Need::Decision(proposal) => {
                let Value::Object(mut details) = json!(proposal) else { unreachable!("a struct is an object") };
                details.retain(|_, value| !value.is_null());
                Attention::Approval { id, details }
            }
            Need::Takeover { reason } => Attention::Takeover { id, reason: reason.clone() },
        }
    }
}
