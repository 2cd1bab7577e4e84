//! Keeping a WinClaw task running for as long as a check needs, and cancelling it.

use std::pin::pin;

use agentwire_spec::requirements::winclaw::{cancel, stream};
use agentwire_spec::script::Step;
use agentwire_spec::winclaw::routes::CancelTask;
use agentwire_spec::winclaw::{CancelReply, TaskEvent};
use agentwire_spec::{Route, Wire};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{Refusal, Reply, Stream, say};
use crate::runner::{Checked, Cx, quote};
use crate::wire::Request;

impl Cx {
    /// Starts a task that runs until it is cancelled. If it continues after that, it says `too_late`.
    pub async fn hold_task(&self, too_late: &str, fields: Value) -> Checked<(Stream, TaskEvent)> {
        self.hold(self.long_task(&[], too_late, fields)?).await
    }

    /// A task that plays `steps` and runs until it is cancelled. If it continues after that, it says `too_late`.
    pub fn long_task(&self, steps: &[Step], too_late: &str, fields: Value) -> Checked<Request> {
        let for_ever = Step::Sleep(self.run.options.timeout.as_millis() as u64 * 12);
        self.scripted_task(&[steps, &[for_ever, say(too_late)]].concat(), fields)
    }

    /// Starts a task that will not end soon, and waits for its ids.
    pub async fn hold(&self, task: Request) -> Checked<(Stream, TaskEvent)> {
        let mut stream = self.open_under(task, stream::LIVE).await?;
        let ids = stream.ids().await?;
        Ok((stream, ids))
    }

    /// Whether the host runs one task at a time, which the vendor's page allows. While one task runs, such a host
    /// refuses a second, or starts it only after the first is cancelled. Errors are ignored here, since the checks
    /// report them.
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
        self.run.notes.once("tasks take turns", async || find_out().await.unwrap_or(false)).await
    }

    pub fn cancel_request(&self, body: Value) -> Request {
        self.endpoint().route(CancelTask::INFO, &[]).json(&body)
    }

    pub async fn send_cancel(&self, request_id: &str) -> Checked<Reply> {
        self.send(self.cancel_request(json!({ "request_id": request_id }))).await
    }

    /// Cancels a held task that the check no longer needs, if the host has the cancel route.
    pub async fn cancel_held(&self, ids: &TaskEvent) -> Checked {
        if self.has(CancelTask::INFO) { self.send_cancel(&ids.request_id).await.map(drop) } else { Ok(()) }
    }

    /// Cancels a task that is known to be running, and reads its stream to the end.
    pub async fn cancel(&self, stream: &mut Stream, request_id: &str) -> Checked {
        let cx = self.under(cancel::REPLY);
        cx.confirms_cancel(cx.send_cancel(request_id).await?, request_id)?;
        stream.ends_after_cancel().await
    }

    pub fn confirms_cancel(&self, reply: Reply, request_id: &str) -> Checked {
        reply.ensure((200..300).contains(&reply.status), "a status of success")?;
        self.validate(CancelReply::schema(), reply.json.as_ref());
        let said: CancelReply = reply.parse()?;
        reply.ensure(
            said.success && said.request_id == request_id,
            format!("`success: true` and the id {}", quote(&request_id)),
        )
    }
}

impl Stream {
    /// Reads the rest of a task that was cancelled, which may end in any way.
    pub async fn ends_after_cancel(&mut self) -> Checked {
        self.one_last_event = cancel::RACE;
        self.read_until(cancel::STOPS, "the stream of a cancelled task to end", |_| false).await
    }
}
