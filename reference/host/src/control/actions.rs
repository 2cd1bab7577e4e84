//! Each [`Action`], as the library and the control API both perform it.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use agentwire_spec::Refusal;
use agentwire_spec::control::{Action, AgentHistory, ConversationHistory, Json};
use agentwire_spec::openbot::Acknowledgement;
use agentwire_spec::requirements::{openbot, winclaw};
use hyper::StatusCode;
use serde_json::{Value, json};

use super::Links;
use crate::core::Core;
use crate::error::unavailable;
use crate::http::{Interceptor, PlannedFault};
use crate::openbot::OpenBotEndpoint;
use crate::rules::{self, Rules, find_agent};
use crate::store::Thread;

pub struct Controls {
    pub core: Arc<Core>,
    pub endpoint: OpenBotEndpoint,
    pub interceptor: Arc<Interceptor>,
    pub console: Links,
}

type Reply = Result<Value, Refusal>;

impl Controls {
    /// The names of the actions that this host supports.
    pub fn offered(&self) -> impl Iterator<Item = &'static str> {
        Action::NAMES.iter().copied().filter(|name| !Action::needs_scripted_host(name) || self.core.world.is_scripted())
    }

    pub async fn perform(&self, action: Action) -> Reply {
        let name = action.name();
        if !self.offered().any(|offered| offered == name) {
            let message = format!("Only a scripted host offers `{name}`.");
            return Err(Refusal::new(StatusCode::CONFLICT, openbot::status::CONFLICT, message));
        }
        tracing::debug!(action = name, "control");
        match action {
            Action::Agents => Ok(json!(self.core.state().statuses(&self.core.world))),
            Action::LocalScripts { agent, enabled } => {
                self.on(&agent, move |rules, agent| rules.set_local_scripts(agent, enabled)).await?;
                self.follow_agents().await
            }
            Action::Hide { agent } => self.on(&agent, |rules, agent| rules.set_hidden(agent, true)).await,
            Action::Unhide { agent } => self.on(&agent, |rules, agent| rules.set_hidden(agent, false)).await,
            Action::SendMessage { agent, text } => {
                let agent = self.find(&agent)?;
                Ok(json!({ "deliveryId": self.core.write(move |rules| rules.send_in_app(agent, &text)).await? }))
            }
            Action::NewChat { agent } => self.on(&agent, |rules, agent| rules.new_chat(agent)).await,
            Action::Decide { agent, request, decision } => {
                self.on(&agent, move |rules, agent| rules.decide(agent, &request, decision)).await
            }
            Action::Answer { agent, request, answers: Json(answers) } => {
                self.on(&agent, move |rules, agent| rules.answer_in_app(agent, &request, answers)).await
            }
            Action::Finish { agent, request, answer } => {
                self.on(&agent, move |rules, agent| rules.finish(agent, &request, answer)).await
            }
            Action::StopTurn { agent } => self.on(&agent, |rules, agent| rules.stop_turn(agent)).await,
            Action::CancelDelivery { agent, delivery } => {
                self.on(&agent, move |rules, agent| rules.cancel_delivery(agent, &delivery)).await
            }
            Action::TaskApprovals => Ok(json!(self.core.operator.approvals())),
            Action::DecideTask { request, decision } => self.core.operator.decide(&request, decision).map(|()| done()),
            Action::CloseWait { agent, wait } => {
                self.on(&agent, move |rules, agent| rules.close_wait(agent, &wait)).await
            }
            Action::SetUsageLimit { agent, resets_in } => {
                self.on(&agent, move |rules, agent| Ok(rules.set_usage_limit(agent, resets_in.into())?)).await
            }
            Action::LiftUsageLimit { agent } => {
                self.on(&agent, |rules, agent| Ok(rules.set_usage_limit(agent, Duration::ZERO)?)).await
            }

            Action::AgentHistory { agent } => self.agent_history(agent).await,
            Action::Conversations => self.core.read(|store| Ok(json!(store.conversations()?))).await,
            Action::ConversationHistory { conversation } => self.conversation_history(conversation).await,
            Action::Prune { older_than } => {
                self.interceptor.journal.clear(older_than.into());
                self.core.erase(move |rules| rules.prune(older_than.into())).await.map(|()| done())
            }
            Action::Journal { last } => Ok(json!(self.interceptor.journal.latest(last.unwrap_or(usize::MAX)))),
            Action::ClearJournal => {
                self.interceptor.journal.clear(Duration::ZERO);
                Ok(done())
            }
            Action::Console => Ok(json!(self.console.issue(Instant::now()))),

            Action::AdvanceClock { by } => self.apply(move |rules| rules.advance_clock(by.into())).await,
            Action::NextTurn { agent, steps: Json(steps) } => {
                self.on(&agent, |rules, agent| rules.plan_turn(Some(agent), steps)).await
            }
            Action::NextTask { steps: Json(steps) } => self.apply(|rules| rules.plan_turn(None, steps)).await,
            Action::InjectFault { fault, method, path, times } => {
                let planned =
                    PlannedFault::new(fault, method, path.as_deref().unwrap_or("*"), times.unwrap_or(NonZeroU32::MIN))?;
                self.interceptor.faults.set(planned).map(|()| done())
            }
            Action::ClearFaults => {
                self.interceptor.faults.clear();
                Ok(done())
            }
            Action::Restart => self.restart().await,
            Action::Reset => self.reset().await,
        }
    }

    async fn restart(&self) -> Reply {
        let closed = self.endpoint.close().await.map_err(|error| unavailable(error.to_string()));
        let restarted = self.apply(|rules| rules.restart()).await;
        // Reopen the endpoint even if an earlier step failed.
        closed.and(restarted).and(self.follow_agents().await)
    }

    async fn reset(&self) -> Reply {
        self.core.erase(|rules| rules.reset()).await?;
        self.interceptor.faults.clear();
        self.interceptor.journal.clear(Duration::ZERO);
        self.follow_agents().await
    }

    async fn follow_agents(&self) -> Reply {
        self.endpoint.follow_agents().await.map(|()| done()).map_err(|error| unavailable(error.to_string()))
    }

    /// Finds an agent by id or name, ignoring case. An exact match of the id has priority.
    fn find(&self, wanted: &str) -> Result<usize, Refusal> {
        let (world, lower_case) = (&self.core.world, wanted.trim().to_lowercase());
        find_agent(world, wanted).or_else(|unknown| {
            let named =
                world.agents.iter().zip(0..).filter(|(agent, _)| {
                    agent.name.to_lowercase() == lower_case || agent.id.to_lowercase() == lower_case
                });
            match Vec::from_iter(named)[..] {
                [] => Err(unknown),
                [(_, index)] => Ok(index),
                [(first, _), (second, _), ..] => {
                    let message =
                        format!("Several agents have that name. Use an id, such as {} or {}.", first.id, second.id);
                    Err(Refusal::new(StatusCode::CONFLICT, openbot::status::CONFLICT, message))
                }
            }
        })
    }

    async fn apply(&self, rule: impl FnOnce(&mut Rules<'_>) -> rules::Result + Send + 'static) -> Reply {
        self.core.write(rule).await.map(|()| done())
    }

    async fn on(
        &self,
        agent: &str,
        rule: impl FnOnce(&mut Rules<'_>, usize) -> rules::Result + Send + 'static,
    ) -> Reply {
        let agent = self.find(agent)?;
        self.apply(move |rules| rule(rules, agent)).await
    }

    async fn agent_history(&self, agent: String) -> Reply {
        let agent = self.core.world.agents[self.find(&agent)?].id.clone();
        let thread = Thread::of_agent(&agent);
        let history = self.core.read(move |store| {
            let waits = store.waits(&agent)?.into_iter().map(|open| open.wait).collect();
            Ok(json!(AgentHistory { messages: store.messages(&thread)?, runs: store.runs(&thread)?, waits }))
        });
        history.await
    }

    async fn conversation_history(&self, id: String) -> Reply {
        let history = self.core.read(move |store| {
            let messages = store.messages(&Thread::of_conversation(&id))?;
            Ok(store.conversation(&id)?.map(|conversation| json!(ConversationHistory { conversation, messages })))
        });
        let unknown =
            || Refusal::new(StatusCode::NOT_FOUND, winclaw::history::MESSAGES, "There is no such conversation.");
        history.await?.ok_or_else(unknown)
    }
}

fn done() -> Value {
    json!(Acknowledgement::OK)
}
