//! WinClaw's tasks: starting one, and following it to its end.

use std::cell::Cell;
use std::rc::Rc;

use agentwire_spec::requirements::winclaw::{conversation, event, host, request, stream};
use agentwire_spec::script::Step;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::winclaw::{DoneEvent, EVENT_STREAM, Event, TaskEvent};
use agentwire_spec::{Requirement, Route};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::{ECHO_TURNS, Stream, WANTS_LENGTH};
use crate::runner::{A_FEW, Checked, Cx, Given, skip};
use crate::wire::{self, Exchange, Request, Response};

/// What the checks of a run share about tasks.
#[derive(Default)]
pub struct Tasks {
    started: Cell<usize>,
    plain: OnceCell<Checked<Rc<Transcript>>>,
    pub(super) take_turns: OnceCell<bool>,
}

/// A task that has run to `done`.
pub struct Transcript {
    pub ids: TaskEvent,
    /// Every event of a known kind, in order.
    pub events: Vec<Event>,
    /// The `content` events, joined.
    pub content: String,
    pub done: DoneEvent,
    exchange: Rc<Exchange>,
}

impl Cx {
    pub fn task(&self, body: Value) -> Request {
        self.endpoint().route(StreamTask::INFO, &[]).json(&body)
    }

    /// A task that plays `steps`, with these `fields` besides its prompt.
    pub fn scripted_task(&self, steps: &[Step], mut fields: Value) -> Checked<Request> {
        fields["prompt"] = self.script(steps)?.into();
        Ok(self.task(fields))
    }

    /// A task that any agent is soon done with, with these `fields` besides its prompt.
    pub fn harmless_task(&self, mut fields: Value) -> Request {
        fields["prompt"] = self.harmless().into();
        self.task(fields)
    }

    /// Counts a request that may start a task against what the run permits.
    pub fn spend_task(&self) -> Checked {
        let started = &self.run.tasks.started;
        started.set(started.get() + 1);
        if self.run.options.disposable || started.get() <= A_FEW {
            Ok(())
        } else {
            skip("needs --disposable, for more than a few tasks")
        }
    }

    /// Sends a request and waits for the head of its reply, which `promise` says will come.
    pub async fn post(&self, request: Request, promise: Requirement) -> Checked<(Rc<Exchange>, Response)> {
        let post = async || {
            let exchange = self.record(request.clone());
            let head = wire::send(exchange.clone());
            let response =
                self.under(promise).reach(&exchange, self.run.turn_timeouts(), "the head of a reply", head).await?;
            Ok((exchange, response))
        };
        // A host that runs one task at a time may still be winding up the last.
        self.when_ready(post, |(_, response)| matches!(response.status.as_u16(), 429 | 503)).await
    }

    /// Reads the body of a refusal, which is free, so that a report can show it.
    pub(super) async fn keep_as_evidence(&self, response: &mut Response) {
        let _ = timeout(self.run.options.timeout / 20, response.body(1 << 16)).await;
    }

    /// Starts a task. If the host refuses it, that is charged to the requirement under test.
    pub async fn open(&self, request: Request) -> Checked<Stream> {
        self.open_under(request, host::ANSWERS).await
    }

    pub(super) async fn open_under(&self, request: Request, promise: Requirement) -> Checked<Stream> {
        self.spend_task()?;
        let may_want_length = request.framing.lacks_length();
        let (exchange, mut response) = self.post(request, promise).await?;
        let status = response.status;
        if !status.is_success() {
            self.keep_as_evidence(&mut response).await;
            return match status.as_u16() {
                411 if may_want_length => skip(WANTS_LENGTH),
                429 if !self.run.options.disposable => skip("needs a host that has tasks to spare"),
                _ => Err(self.miss("the task to be accepted", format!("status {}", status.as_u16())))
                    .given(&[request::DEFAULTS]),
            };
        }
        if status != StreamTask::INFO.success || !response.is_of_type(EVENT_STREAM) {
            let found = format!("{} and {:?}", status.as_u16(), response.header("content-type"));
            self.note(stream::REPLY, format!("200 and {EVENT_STREAM}"), found);
        }
        Ok(Stream::new(self, exchange, response))
    }

    /// Runs a task to its end, good or bad.
    pub async fn run_task(&self, request: Request) -> Checked<Stream> {
        let mut stream = self.open(request).await?;
        self.finish(&mut stream).await?;
        Ok(stream)
    }

    /// Reads the rest of a task that was not cancelled.
    pub async fn finish(&self, stream: &mut Stream) -> Checked {
        stream.read_until(stream::ENDING, "`done` or `error`, and then the end of the reply", |_| false).await?;
        let fault = match (stream.last(), &stream.end) {
            (None, _) => "an end with neither".to_owned(),
            (_, Some(Err(error))) => format!("a connection that breaks off: {error}"),
            _ => return Ok(()),
        };
        let miss = self.under(stream::ENDING).miss("`done` or `error`, and then the end of the reply", fault);
        Err(miss).given(&[stream::REPLY, stream::DATA_LINES])
    }

    /// Runs a task that has to succeed.
    pub async fn complete(&self, request: Request) -> Checked<Transcript> {
        self.completed(self.run_task(request).await?).await
    }

    /// Expects a stream that has ended to have ended well.
    pub async fn completed(&self, mut stream: Stream) -> Checked<Transcript> {
        let done = match stream.last() {
            Some(Event::Done(done)) => done.clone(),
            _ if !self.run.options.scripted => {
                return skip("needs an engine that answers; this one ended with `error`");
            }
            other => {
                let found = match other {
                    Some(Event::Error(error)) => format!("`error`: {}", error.text()),
                    _ => "no end".into(),
                };
                return Err(self.miss("the task to end with `done`", found)).given(&[request::DEFAULTS]);
            }
        };
        Ok(Transcript {
            ids: stream.ids().await?,
            content: stream.content(),
            done,
            events: stream.events,
            exchange: stream.exchange,
        })
    }

    /// The run's one task that has nothing but a prompt. Many requirements hold of it, and real tasks cost money.
    pub async fn plain_task(&self) -> Checked<Rc<Transcript>> {
        let cx = self.under(request::DEFAULTS);
        let run = async || cx.complete(self.harmless_task(json!({}))).await.map(Rc::new);
        let transcript = self.run.tasks.plain.get_or_init(run).await.clone()?;
        self.point_at(&transcript.exchange);
        Ok(transcript)
    }

    /// The ids of a new conversation that has had one turn.
    pub async fn plain_conversation(&self) -> Checked<TaskEvent> {
        Ok(self.under(request::DEFAULTS).complete(self.harmless_task(json!({}))).await?.ids)
    }

    /// The answer of a task that plays `steps`.
    pub async fn task_says(&self, steps: &[Step], fields: Value) -> Checked<Transcript> {
        let transcript = self.complete(self.scripted_task(steps, fields)?).await?;
        self.rely_on(event::DONE);
        Ok(transcript)
    }

    /// Expects a task with these `fields` to remember this many earlier turns.
    pub async fn remembers(&self, fields: Value, turns: u64) -> Checked<TaskEvent> {
        let transcript = self.task_says(&[ECHO_TURNS], fields).await?;
        self.rely_on(conversation::IDS);
        self.ensure_eq("the number of turns remembered", transcript.done.content.trim(), turns.to_string())?;
        Ok(transcript.ids)
    }
}
