//! WinClaw's tasks: starting one, and following it to its end.

use std::cell::Cell;
use std::rc::Rc;

use agentwire_spec::requirements::winclaw::{host, request, stream};
use agentwire_spec::script::Step;
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::winclaw::{DEFAULT_CONFIG, DoneEvent, EVENT_STREAM, Engine, Event, TaskEvent};
use agentwire_spec::{Requirement, Route};
use futures_util::stream::{StreamExt, TryStreamExt, iter};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{ECHO_TURNS, Refusal, Stream, WANTS_LENGTH, marker, say};
use crate::runner::{A_FEW, Checked, Cx, Parts, quote, skip};
use crate::wire::{self, Exchange, Request, Response};

/// How many tasks the run has started.
#[derive(Default)]
struct Started(Cell<usize>);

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

/// The fields that continue the conversation of an earlier task.
pub fn continuing(earlier: &TaskEvent) -> Value {
    json!({ "topic_id": earlier.topic_id, "conversation_id": earlier.conversation_id })
}

impl Cx {
    pub fn task(&self, body: Value) -> Request {
        self.endpoint().route(StreamTask::INFO, &[]).json(&body)
    }

    /// A task that plays `steps`, with these `fields` in addition to its prompt.
    pub fn scripted_task(&self, steps: &[Step], mut fields: Value) -> Checked<Request> {
        fields["prompt"] = self.script(steps)?.into();
        Ok(self.task(fields))
    }

    /// A task that any agent finishes quickly, with these `fields` in addition to its prompt.
    pub fn harmless_task(&self, mut fields: Value) -> Request {
        fields["prompt"] = self.harmless().into();
        self.task(fields)
    }

    pub fn may_run_tasks(&self) -> bool {
        self.run.options.tasks || self.run.options.disposable
    }

    /// Counts a request that may start a task against what the run permits.
    pub fn spend_task(&self) -> Checked {
        let Started(started) = &*self.run.notes.get();
        started.set(started.get() + 1);
        if self.run.options.disposable || started.get() <= A_FEW {
            Ok(())
        } else {
            skip("needs --disposable, for more than a few tasks")
        }
    }

    /// Sends a request and waits for the status and headers. If they do not arrive, that is charged to `promise`.
    pub async fn post(&self, request: Request, promise: Requirement) -> Checked<(Rc<Exchange>, Response)> {
        request.route.map_or(Ok(()), |route| self.needs(route))?;
        let post = async || {
            let exchange = self.record(request.clone());
            let head = wire::send(exchange.clone());
            let response =
                self.under(promise).reach(&exchange, self.run.turn_timeouts(), "the head of a reply", head).await?;
            self.inspect_status(&exchange, &response).await?;
            Ok((exchange, response))
        };
        // A host that runs one task at a time may still be finishing the previous one.
        self.when_ready(post, |(_, response)| matches!(response.status.as_u16(), 429 | 503)).await
    }

    /// Reads the body of a refusal so that a report can show it. The body may have any form.
    pub(super) async fn read_refusal(&self, response: &mut Response) -> Vec<u8> {
        timeout(self.run.options.timeout / 20, response.body(1 << 16))
            .await
            .ok()
            .and_then(Result::ok)
            .unwrap_or_default()
    }

    /// Starts a task. If the host refuses it, that is charged to the requirement under test.
    pub async fn open(&self, request: Request) -> Checked<Stream> {
        self.open_under(request, host::ANSWERS).await
    }

    /// Like [`Self::open`], but a missing reply is charged to `promise`.
    pub async fn open_under(&self, request: Request, promise: Requirement) -> Checked<Stream> {
        self.spend_task()?;
        let (exchange, response) = self.post(request, promise).await?;
        self.accepted(exchange, response).await
    }

    /// Expects the status and headers of a reply to be those of a stream.
    pub(super) async fn accepted(&self, exchange: Rc<Exchange>, mut response: Response) -> Checked<Stream> {
        let (status, may_want_length) = (response.status, exchange.request.framing.lacks_length());
        if !status.is_success() {
            self.read_refusal(&mut response).await;
            return match status.as_u16() {
                411 if may_want_length => skip(WANTS_LENGTH),
                429 if !self.run.options.disposable => skip("needs a host that has not reached its task limit"),
                _ => Err(self.miss("the task to be accepted", format!("status {}", status.as_u16()))),
            };
        }
        if status != StreamTask::INFO.success || !response.is_of_type(EVENT_STREAM) {
            let found = format!("{} and {}", status.as_u16(), quote(&response.header("content-type")));
            self.note(stream::REPLY, format!("200 and {EVENT_STREAM}"), found);
        }
        if response.is_compressed_unasked() {
            let found =
                format!("Content-Encoding: {}, which curl prints as it is", response.header("content-encoding"));
            self.note(stream::COMPRESSION, "a plain stream, since the request has no Accept-Encoding", found);
        }
        Ok(Stream::new(self, exchange, response))
    }

    /// Runs a task until it ends with `done` or `error`.
    pub async fn run_task(&self, request: Request) -> Checked<Stream> {
        let mut stream = self.open(request).await?;
        self.finish(&mut stream).await?;
        Ok(stream)
    }

    /// Reads the rest of a task that was not cancelled.
    pub async fn finish(&self, stream: &mut Stream) -> Checked {
        stream.read_until(stream::ENDING, "`done` or `error`, and then the end of the reply", |_| false).await?;
        let fault = match (stream.last(), &stream.end) {
            (None, _) => "that the reply ended with neither".to_owned(),
            (_, Some(Err(error))) => format!("a broken connection: {error}"),
            _ => return Ok(()),
        };
        Err(self.under(stream::ENDING).miss("`done` or `error`, and then the end of the reply", fault))
    }

    /// Runs a task that has to succeed.
    pub async fn complete(&self, request: Request) -> Checked<Transcript> {
        self.completed(self.run_task(request).await?).await
    }

    /// Expects a finished stream to have ended with `done`.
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
                return Err(self.miss("the task to end with `done`", found));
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

    /// A task with only a prompt, which is run once and shared. Many requirements can be checked on it, and real tasks
    /// cost money.
    pub async fn plain_task(&self) -> Checked<Rc<Transcript>> {
        let cx = self.under(request::DEFAULTS);
        let run = async || cx.complete(self.harmless_task(json!({}))).await.map(Rc::new);
        let transcript = self.run.host_notes.once("plain task", run).await?;
        self.point_at(&transcript.exchange);
        Ok(transcript)
    }

    /// The ids of a new conversation that has had one turn.
    pub async fn plain_conversation(&self) -> Checked<TaskEvent> {
        Ok(self.under(request::DEFAULTS).complete(self.harmless_task(json!({}))).await?.ids)
    }

    /// Runs more tasks than a typical cache holds, each in its own conversation.
    pub async fn many_tasks(&self) -> Checked {
        let at_once = if self.tasks_take_turns().await { 1 } else { 6 };
        let task = async |_| Cx::new(self.run.clone(), self.check).plain_conversation().await.map(drop);
        iter(0..(5 * self.run.options.cases.get()).min(1200)).map(task).buffered(at_once).try_collect().await
    }

    /// Starts a conversation, and then runs a slow task and a quick task in it at the same time. The host may run them
    /// concurrently or in order, or refuse one. Returns the conversation's ids, and the tasks that reached `done`.
    pub async fn overlapping_tasks(&self) -> Checked<(TaskEvent, Vec<Transcript>)> {
        let ids = self.plain_conversation().await?;
        let task = |steps: &[Step]| self.scripted_task(steps, continuing(&ids));
        let (mut slow, _) = self.hold(task(&[Step::Sleep(60), say(marker())])?).await?;
        let mut done = Vec::from_iter(self.unless_refused(task(&[say(marker())])?).await?);
        self.finish(&mut slow).await?;
        if matches!(slow.last(), Some(Event::Done(_))) {
            done.push(self.completed(slow).await?);
        }
        Ok((ids, done))
    }

    /// The target's knowledge base. If it has none, tries some common names.
    pub async fn knowledge_base(&self) -> Checked<String> {
        if let Some(id) = &self.run.target().knowledge_base {
            return Ok(id.clone());
        }
        let runs = async |id: &str| {
            let task = self.harmless_task(json!({ "engine": Engine::Rag, "config_id": id }));
            Checked::Ok(self.refusal(task).await? == Refusal::Ran)
        };
        // Guessing is useless on a host that accepts any name.
        if self.run.options.disposable && !runs(&super::random_id()).await? {
            for id in ["handbook", DEFAULT_CONFIG] {
                if runs(id).await? {
                    return Ok(id.into());
                }
            }
        }
        skip("needs `knowledgeBase` in the target")
    }

    /// Runs a `part` of a check with the fields that send a task to `rag`, if the host has a knowledge base.
    pub async fn on_rag(&self, part: impl AsyncFnOnce(Value) -> Checked) -> Checked {
        let rag = async {
            let fields = json!({ "engine": Engine::Rag, "config_id": self.knowledge_base().await? });
            self.under(request::RAG).complete(self.harmless_task(fields.clone())).await?;
            part(fields).await
        };
        let parts = Parts::of(self);
        // The check has passed so far, and still passes on a host that has no knowledge base.
        parts.add(Ok(()));
        parts.add(rag.await);
        parts.sum_up()
    }

    /// The answer of a task that plays `steps`.
    pub async fn task_says(&self, steps: &[Step], fields: Value) -> Checked<Transcript> {
        self.complete(self.scripted_task(steps, fields)?).await
    }

    /// Expects a task with these `fields` to remember this many earlier turns.
    pub async fn remembers(&self, fields: Value, turns: u64) -> Checked<TaskEvent> {
        let transcript = self.task_says(&[ECHO_TURNS], fields).await?;
        self.ensure_eq("the number of turns remembered", transcript.done.content.trim(), turns.to_string())?;
        Ok(transcript.ids)
    }
}
