//! A mock WinClaw host, and the events that it sends.

use std::process::Command;

use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{
    BASE_URL_VARIABLE, CancelReply, ConnectionEvent, ContentEvent, DoneEvent, EVENT_STREAM, Event, TaskEvent,
    TaskRequest, ToolCallEvent, ToolResultEvent,
};
use http::StatusCode;
use serde_json::{Value, json};

use crate::client::played::Played;
use crate::client::scenario::Judged;
use crate::client::stage::{Reply, Stage, body_of, is};
use crate::client::trial::Trial;

/// Starts a mock host. For each valid task, `reply` receives the opening events and builds the reply.
pub async fn open(trial: &Trial<'_>, mut reply: impl FnMut(Events) -> Reply + Send + 'static) -> Judged<Stage> {
    let host = move |request: &_| {
        let replied = if is::<StreamTask>(request, &[]) {
            body_of::<StreamTask>(request).map(|task| reply(Events::opening(task)))
        } else if is::<CancelTask>(request, &[]) {
            body_of::<CancelTask>(request).map(|cancel| {
                Reply::json(
                    StatusCode::OK,
                    &CancelReply { success: false, request_id: cancel.request_id.0, message: None },
                )
            })
        } else {
            Ok(refusal(StatusCode::NOT_FOUND, "There is no such route."))
        };
        replied.unwrap_or_else(|refused| refusal(refused.status, &refused.message))
    };
    trial.stage(host).await
}

pub fn command(trial: &Trial<'_>, host: &Stage) -> Command {
    trial.command(BASE_URL_VARIABLE, host.url())
}

/// Runs the client on such a host.
pub async fn play(trial: &Trial<'_>, reply: impl FnMut(Events) -> Reply + Send + 'static) -> Judged<Played> {
    let host = open(trial, reply).await?;
    trial.run(command(trial, &host)).await
}

/// The vendor does not say which field of a refusal has the reason, so it is in every field that a client may read.
pub fn refusal(status: StatusCode, reason: &str) -> Reply {
    Reply::json(status, &json!({ "message": reason, "error": reason, "detail": reason }))
}

/// A stream, with the charset that the vendor's Python example needs.
pub fn stream(pieces: impl IntoIterator<Item = String>) -> Reply {
    pieces.into_iter().fold(Reply::new(StatusCode::OK, &format!("{EVENT_STREAM}; charset=utf-8")), Reply::piece)
}

/// The events of one task.
pub struct Events(pub Vec<Value>);

impl Events {
    fn opening(task: TaskRequest) -> Self {
        let id = |given: Option<String>| given.unwrap_or_else(|| uuid::Uuid::new_v4().to_string());
        Self(Vec::new())
            .and(Event::Task(TaskEvent {
                topic_id: id(task.topic_id),
                conversation_id: id(task.conversation_id),
                user_message_id: id(None),
                request_id: id(task.request_id),
            }))
            .and(Event::Connection(ConnectionEvent { status: "connected".into() }))
    }

    pub fn and(mut self, event: impl serde::Serialize) -> Self {
        self.0.push(json!(event));
        self
    }

    pub fn tool_call(self) -> Self {
        self.and(json!({ "type": ToolCallEvent::NAME, "id": "call-1", "name": "read_file", "arguments": {} }))
    }

    pub fn tool_result(self, output: &str) -> Self {
        self.and(json!({ "type": ToolResultEvent::NAME, "id": "call-1", "name": "read_file", "output": output }))
    }

    /// `text` as two deltas.
    pub fn say(self, text: &str) -> Self {
        let (first, second) = text.split_at(text.floor_char_boundary(text.len() / 2));
        [first, second]
            .into_iter()
            .fold(self, |events, delta| events.and(Event::Content(ContentEvent { content: delta.into() })))
    }

    pub fn done(self, answer: &str) -> Self {
        self.and(Event::Done(DoneEvent { content: answer.into(), assistant_message_id: "message-2".into() }))
    }

    pub fn answer(self, answer: &str) -> Self {
        self.say(answer).done(answer)
    }

    /// Each event as text. As on the vendor's page, the two that open the stream have a name.
    pub fn frames(&self) -> Vec<String> {
        let frame = |event: &Value| match event["type"].as_str() {
            Some(name @ (TaskEvent::NAME | ConnectionEvent::NAME)) => format!("event: {name}\ndata: {event}\n\n"),
            _ => format!("data: {event}\n\n"),
        };
        self.0.iter().map(frame).collect()
    }

    /// The simplest stream, with one write for each event.
    pub fn stream(&self) -> Reply {
        stream(self.frames())
    }

    /// Like [`Self::stream`], with `change` applied to the text of each event.
    pub fn stream_with(&self, change: impl FnMut(String) -> String) -> Reply {
        stream(self.frames().into_iter().map(change))
    }
}
