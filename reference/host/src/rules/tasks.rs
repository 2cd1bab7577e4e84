//! WinClaw's tasks. The tasks of one conversation run one at a time.

use std::sync::Arc;

use agentwire_spec::openbot::DeliveryStatus;
use agentwire_spec::requirements::winclaw::{conversation, ids as id_rules, request};
use agentwire_spec::winclaw::{DEFAULT_CONFIG, Engine, TaskEvent, TaskRequest};

use super::{Effect, Ending, Owner, Result, Rules, conflict, not_found};
use crate::ids;
use crate::store::{End, Kind, NewDelivery, Thread};
use crate::turn::{Origin, Record, TaskEnd, TaskOptions};

pub struct Task {
    pub(super) seq: i64,
    pub(super) thread: Thread,
    options: TaskOptions,
    /// The id of the task's turn, which is chosen before the turn starts.
    pub(super) turn_id: String,
}

/// Treats a blank id as absent, because a template produces a blank when it has no value.
fn non_blank(id: &Option<String>) -> Option<&str> {
    id.as_deref().filter(|id| !id.trim().is_empty())
}

impl Rules<'_> {
    pub fn open_task(&mut self, request: &TaskRequest, turn_id: String) -> Result<TaskEvent> {
        let options = self.task_options(request)?;
        let request_id = non_blank(&request.request_id).map_or_else(ids::fresh, str::to_owned);
        if self.state.tasks.contains_key(request_id.as_str()) {
            return Err(conflict(id_rules::REQUEST, "A task with this `request_id` is still running."));
        }
        let conversation_id = non_blank(&request.conversation_id).map_or_else(ids::fresh, str::to_owned);
        let topic_id = match (self.store.conversation(&conversation_id)?, non_blank(&request.topic_id)) {
            (Some(known), Some(topic)) if known.topic_id != topic => {
                return Err(conflict(conversation::IDS, "The conversation belongs to another topic."));
            }
            (Some(known), _) => known.topic_id,
            (None, topic) => topic.map_or_else(ids::fresh, str::to_owned),
        };
        self.store.save_conversation(&conversation_id, &topic_id, non_blank(&request.conversation_title))?;

        let thread = Thread::of_conversation(&conversation_id);
        let delivery = NewDelivery {
            kind: Kind::Task,
            input: &request.prompt.0,
            request_id: Some(&request_id),
            metadata: request.metadata.as_ref(),
            ..NewDelivery::default()
        };
        let accepted = self.store.enqueue(&thread, &delivery)?;
        let task = Task { seq: accepted.seq, thread: thread.clone(), options, turn_id };
        self.state.tasks.insert_mut(request_id.as_str().into(), Arc::new(task));
        match self.state.stopping {
            true => self.end_task(&request_id, &Ending::Stopped)?,
            false => self.advance_conversation(&thread)?,
        }
        Ok(TaskEvent { topic_id, conversation_id, user_message_id: accepted.message_id, request_id })
    }

    fn task_options(&self, request: &TaskRequest) -> Result<TaskOptions> {
        let knowledge = match request.engine {
            Some(Engine::Rag) => Some(self.knowledge(non_blank(&request.config_id).unwrap_or(DEFAULT_CONFIG))?),
            Some(Engine::PcManager) | None => None,
        };
        Ok(TaskOptions {
            include_history: knowledge.is_none() || request.include_history.unwrap_or(true),
            knowledge,
            model: non_blank(&request.model_override).map(str::to_owned),
            temperature: request.temperature,
            max_tokens: request.max_tokens,
        })
    }

    fn knowledge(&self, config_id: &str) -> Result<String> {
        let known: Vec<&str> = self.world.knowledge.iter().map(|knowledge| knowledge.id.as_str()).collect();
        let found = known.iter().find(|&&id| id == config_id).or(known.first().filter(|_| config_id == DEFAULT_CONFIG));
        found.map(|&id| id.to_owned()).ok_or_else(|| {
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            not_found(request::UNKNOWN_KNOWLEDGE, format!("`config_id` names no knowledge base. Known: {known}."))
                .into()
        })
    }

    fn advance_conversation(&mut self, thread: &Thread) -> rusqlite::Result<()> {
        let next = self.store.oldest_open(thread)?.filter(|next| next.status == DeliveryStatus::Queued);
        let next = next.and_then(|next| self.state.tasks.get_key_value(next.request_id?.as_str()));
        let Some((request_id, task)) = next.filter(|_| !self.state.stopping) else { return Ok(()) };
        let (owner, origin) = (Owner::Task(Arc::clone(request_id)), Origin::Task(task.options.clone()));
        self.start_turn(task.seq, thread, owner, origin, task.turn_id.clone()).map(drop)
    }

    /// Returns false if there is no such task, or the task has ended.
    pub fn cancel_task(&mut self, request_id: &str) -> Result<bool> {
        let is_running = self.state.tasks.contains_key(request_id);
        self.end_task(request_id, &Ending::Stopped)?;
        Ok(is_running)
    }

    /// Cancels a task whose client has disconnected. It is found by turn id, because its request id may have been
    /// reused.
    pub fn abandon_task(&mut self, turn_id: &str) -> Result {
        let request_id = self.state.tasks.iter().find(|(_, task)| task.turn_id == turn_id).map(|(id, _)| id.clone());
        match request_id {
            Some(request_id) => self.end_task(&request_id, &Ending::Stopped)?,
            // The task was refused, and the client disconnected before the reply. Only the feed is left to remove.
            None => self.effects.push(Effect::End(turn_id.into(), None)),
        }
        Ok(())
    }

    pub(super) fn end_task(&mut self, request_id: &str, ending: &Ending) -> rusqlite::Result<()> {
        let Some(task) = self.state.tasks.get(request_id).cloned() else { return Ok(()) };
        self.state.tasks.remove_mut(request_id);
        let had_started = self.store.oldest_open(&task.thread)?.is_some_and(|oldest| oldest.seq == task.seq);
        let Record { answer, activity } = self.outputs.record(&task.turn_id);
        self.store.save_activity(task.seq, &activity)?;
        let (status, error) = match ending {
            Ending::Completed => (DeliveryStatus::Completed, None),
            Ending::Failed(reason) | Ending::Held { reason, .. } => (DeliveryStatus::Failed, Some(reason.as_str())),
            Ending::Stopped if self.state.stopping => (DeliveryStatus::Interrupted, Some(super::restart::HOST_STOPPED)),
            Ending::Stopped => (DeliveryStatus::Cancelled, Some("The task was cancelled.")),
        };
        let message_id = self.store.end(task.seq, &End { status, error, answer: &answer, at: self.now })?;
        if had_started {
            self.store.remember_turn(&task.thread)?;
        }
        let end = match error {
            None => TaskEnd::Done { message_id, answer },
            Some(message) => TaskEnd::Error { code: status.as_str(), message: message.into() },
        };
        self.effects.push(Effect::End(task.turn_id.clone(), Some(end)));
        self.advance_conversation(&task.thread)
    }
}
