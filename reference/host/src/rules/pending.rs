//! Pending requests: what a turn needs from a person. They are not stored, because a request ends with its turn and an
//! answer may be secret.

use std::sync::Arc;

use agentwire_spec::openbot::{BrowserTakeover, Decision, Pending, Prompt, Proposal, Question};
use agentwire_spec::requirements::openbot::{answer, approval};
use agentwire_spec::{Refusal, Requirement};
use hyper::StatusCode;

use super::redact::{has_secret, redact, redact_proposal};
use super::state::AgentState;
use super::{Effect, Job, Result, Rules, conflict};
use crate::turn::Answers;

pub enum Ask {
    Answers { questions: Vec<Question>, secret: bool },
    Decision(Proposal),
    Takeover { reason: String },
}

#[derive(Debug, PartialEq)]
pub enum Response {
    Answered(Answers),
    Decided(Decision),
    Finished,
}

pub struct OpenRequest {
    pub(super) id: String,
    pub(super) ask: Ask,
}

impl Ask {
    /// The request with its secrets redacted, so that clients may see it.
    pub fn redacted(mut self) -> Self {
        match &mut self {
            Ask::Answers { questions, secret } => {
                for Question { id, header, question, options } in questions {
                    // A client sends ids and labels back unchanged, so they cannot be redacted. Mark the prompt as
                    // secret instead.
                    *secret |= has_secret(id) || options.iter().flatten().any(|option| has_secret(&option.label));
                    let descriptions = options.iter_mut().flatten().map(|option| &mut option.description);
                    descriptions.chain([header, question]).for_each(redact);
                }
            }
            Ask::Decision(proposal) => redact_proposal(proposal),
            Ask::Takeover { reason } => redact(reason),
        }
        self
    }
}

impl AgentState {
    pub fn pending(&self) -> Pending {
        let mut pending = Pending::default();
        let Some(job) = &self.turn else { return pending };
        for request in &self.requests {
            let request_id = request.id.clone();
            match &request.ask {
                Ask::Answers { questions, secret } => pending.prompts.push(Prompt {
                    request_id,
                    requires_open_bot: *secret,
                    questions: if *secret { Vec::new() } else { questions.clone() },
                }),
                Ask::Decision(proposal) => {
                    let agent = self.thread.agent().unwrap_or_default();
                    pending.approvals.push(job.turn.approval(request_id, agent, proposal.clone()));
                }
                Ask::Takeover { .. } => {
                    pending.browser_takeovers.push(BrowserTakeover { request_id, requires_open_bot: true })
                }
            }
        }
        pending
    }
}

impl Rules<'_> {
    pub fn open_request(&mut self, job: &Job, id: String, ask: Ask) -> Result {
        let agent = self.working_agent(job)?;
        self.agent_mut(agent).requests.push(Arc::new(OpenRequest { id, ask }));
        // The runner may not have marked the turn as running yet. A client must not see a request from a turn that has
        // not started.
        self.mark_running(job)
    }

    /// Removes a request that the engine no longer waits for.
    pub fn withdraw_request(&mut self, job: &Job, id: &str) -> Result {
        let agent = self.working_agent(job)?;
        self.agent_mut(agent).requests.retain(|request| request.id != id);
        Ok(())
    }

    pub fn answer(&mut self, agent: usize, id: &str, answers: Answers) -> Result {
        self.answer_as(agent, id, answers, false)
    }

    pub fn answer_in_app(&mut self, agent: usize, id: &str, answers: Answers) -> Result {
        self.answer_as(agent, id, answers, true)
    }

    fn answer_as(&mut self, agent: usize, id: &str, answers: Answers, is_person: bool) -> Result {
        self.settle(agent, id, answer::NOT_OPEN, |ask| match ask {
            Ask::Answers { questions, secret } if is_person || !secret => {
                if !answers.keys().all(|key| questions.iter().any(|question| question.id == *key)) {
                    let message = "A key of `answers` is not the id of a question of this prompt.";
                    return Err(Refusal::new(StatusCode::BAD_REQUEST, answer::FIELDS, message).into());
                }
                Ok(Response::Answered(answers))
            }
            Ask::Takeover { .. } if is_person => Err(conflict(answer::NOT_OPEN, "This request is a takeover.")),
            Ask::Answers { .. } | Ask::Takeover { .. } => {
                Err(conflict(answer::SECRET, "Only the app can settle this request."))
            }
            Ask::Decision(_) => Err(conflict(answer::NOT_OPEN, "This request is an approval, not a prompt.")),
        })
    }

    pub fn decide(&mut self, agent: usize, id: &str, decision: Decision) -> Result {
        self.settle(agent, id, approval::NOT_OPEN, |ask| match ask {
            Ask::Decision(_) => Ok(Response::Decided(decision)),
            _ => Err(conflict(approval::NOT_OPEN, "This request is not an approval.")),
        })
    }

    /// Finishes a takeover or a question as a person in the app does. `values` answer the first question.
    pub fn finish(&mut self, agent: usize, id: &str, values: Vec<String>) -> Result {
        self.settle(agent, id, answer::NOT_OPEN, |ask| match ask {
            Ask::Answers { questions, .. } => {
                Ok(Response::Answered(questions.iter().map(|question| question.id.clone()).zip([values]).collect()))
            }
            Ask::Takeover { .. } => Ok(Response::Finished),
            Ask::Decision(_) => Err(conflict(answer::NOT_OPEN, "This request is an approval, which needs a decision.")),
        })
    }

    fn settle(
        &mut self,
        agent: usize,
        id: &str,
        not_open: Requirement,
        respond: impl FnOnce(&Ask) -> Result<Response>,
    ) -> Result {
        let Some(request) = self.state.agents[agent].requests.iter().find(|request| request.id == id) else {
            return Err(conflict(
                not_open,
                "The agent has no such open request. It may have expired: list them again.",
            ));
        };
        self.effects.push(Effect::Respond(id.into(), respond(&request.ask)?));
        self.agent_mut(agent).requests.retain(|request| request.id != id);
        Ok(())
    }
}
