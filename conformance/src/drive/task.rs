//! WinClaw's tasks: starting one, following it to its end, and cancelling it.

use std::cell::Cell;
use std::pin::pin;
use std::rc::Rc;

use agentwire_spec::requirements::winclaw::{cancel, conversation, event, host, request, stream};
use agentwire_spec::script::Step;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{CancelReply, DoneEvent, EVENT_STREAM, Event, TaskEvent};
use agentwire_spec::{JSON, Requirement, Route, Wire};
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::{ECHO_TURNS, Reply, Stream, say};
use crate::runner::{A_FEW, Checked, Cx, Given, skip};
use crate::wire::{self, Exchange, Request, Response};

/// What the checks of a run share about tasks.
#[derive(Default)]
pub struct Tasks {
    started: Cell<usize>,
    plain: OnceCell<Checked<Rc<Transcript>>>,
    take_turns: OnceCell<bool>,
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

/// What became of a request that a host should refuse.
#[derive(PartialEq)]
pub enum Refusal {
    Status(u16),
    ErrorEvent,
    /// Nothing ran, but the reply is neither a 4xx nor an `error` event.
    Unclear(u16),
    Ran,
}

impl std::fmt::Debug for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Refusal::Status(status) => write!(f, "status {status}"),
            Refusal::ErrorEvent => write!(f, "an `error` event"),
            Refusal::Unclear(status) => write!(f, "status {status} and no `error` event"),
            Refusal::Ran => write!(f, "that the task ran"),
        }
    }
}

impl Refusal {
    pub fn is_clear(&self) -> bool {
        matches!(self, Refusal::Status(_) | Refusal::ErrorEvent)
    }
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

    pub fn cancel_request(&self, body: Value) -> Request {
        self.endpoint().route(CancelTask::INFO, &[]).json(&body)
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
    async fn keep_as_evidence(&self, response: &mut Response) {
        let _ = timeout(self.run.options.timeout / 20, response.body(1 << 16)).await;
    }

    /// Starts a task. If the host refuses it, that is charged to the requirement under test.
    pub async fn open(&self, request: Request) -> Checked<Stream> {
        self.open_under(request, host::ANSWERS).await
    }

    async fn open_under(&self, request: Request, promise: Requirement) -> Checked<Stream> {
        self.spend_task()?;
        let may_want_length = request.framing.lacks_length();
        let (exchange, mut response) = self.post(request, promise).await?;
        let status = response.status;
        if status != StreamTask::INFO.success && !status.is_success() {
            self.keep_as_evidence(&mut response).await;
            return match status.as_u16() {
                411 if may_want_length => skip("needs a host that takes a body without `Content-Length`"),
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
                let found = if let Some(Event::Error(error)) = other {
                    format!("`error`: {}", error.text())
                } else {
                    "no end".into()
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

    /// Starts a task that works until it is cancelled, after which it would say `too_late`.
    pub async fn hold_task(&self, too_late: &str, fields: Value) -> Checked<(Stream, TaskEvent)> {
        self.hold_task_after(&[], too_late, fields).await
    }

    /// The same for a task that plays `steps` first.
    pub async fn hold_task_after(&self, steps: &[Step], too_late: &str, fields: Value) -> Checked<(Stream, TaskEvent)> {
        let for_ever = Step::Sleep(self.run.options.timeout.as_millis() as u64 * 12);
        let task = self.scripted_task(&[steps, &[for_ever, say(too_late)]].concat(), fields)?;
        let mut stream = self.open_under(task, stream::LIVE).await.given(&[host::ANSWERS])?;
        let ids = stream.ids().await?;
        Ok((stream, ids))
    }

    /// Whether the host runs one task at a time, which the page leaves open: while one is held it refuses another, or
    /// starts it only once the first is cancelled. Whatever goes wrong here is for the checks to find.
    pub async fn tasks_take_turns(&self) -> bool {
        let a_while = self.run.options.timeout / 3;
        let find_out = async || {
            let (_held, ids) = timeout(a_while, self.hold_task("", json!({}))).await.ok()?.ok()?;
            let mut second = pin!(self.refusal(self.harmless_task(json!({}))));
            let meanwhile = timeout(a_while, &mut second).await;
            let _ = timeout(a_while, self.send_cancel(&ids.request_id)).await;
            Some(match meanwhile {
                Ok(outcome) => {
                    matches!(outcome.ok()?, Refusal::Status(_) | Refusal::Unclear(503) | Refusal::ErrorEvent)
                }
                Err(_) => timeout(a_while, second).await.ok()?.ok()? == Refusal::Ran,
            })
        };
        *self.run.tasks.take_turns.get_or_init(async || find_out().await.unwrap_or(false)).await
    }

    pub async fn send_cancel(&self, request_id: &str) -> Checked<Reply> {
        self.send(self.cancel_request(json!({ "request_id": request_id }))).await
    }

    /// Cancels a task that is known to be running, and reads its stream to the end.
    pub async fn cancel(&self, stream: &mut Stream, request_id: &str) -> Checked {
        let cx = self.under(cancel::REPLY);
        cx.confirms_cancel(cx.send_cancel(request_id).await?, request_id)?;
        stream.read_until(cancel::STOPS, "the stream of a cancelled task to end", |_| false).await
    }

    pub fn confirms_cancel(&self, reply: Reply, request_id: &str) -> Checked {
        reply.ensure((200..300).contains(&reply.status), "a status of success")?;
        self.validate(CancelReply::schema(), reply.json.as_ref());
        let said: CancelReply = reply.parse()?;
        reply
            .ensure(said.success && said.request_id == request_id, format!("`success: true` and the id {request_id:?}"))
    }

    /// Sends a request that is to be refused, and tells whether it was.
    pub async fn refusal(&self, request: Request) -> Checked<Refusal> {
        let (exchange, mut response) = self.post(request, host::ANSWERS).await?;
        let status = response.status;
        if !status.is_success() || response.is_of_type(JSON) {
            self.keep_as_evidence(&mut response).await;
            return Ok(if status.is_client_error() {
                Refusal::Status(status.as_u16())
            } else {
                Refusal::Unclear(status.as_u16())
            });
        }
        let works = |event: &Event| !matches!(event, Event::Task(_) | Event::Connection(_) | Event::Error(_));
        let mut stream = Stream::new(self, exchange, response);
        stream.read_until(stream::ENDING, "the stream to end", |events| events.iter().any(works)).await?;
        Ok(match stream.last() {
            _ if stream.events.iter().any(works) => Refusal::Ran,
            Some(_) => Refusal::ErrorEvent,
            None => Refusal::Unclear(status.as_u16()),
        })
    }
}
