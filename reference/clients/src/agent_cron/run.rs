//! One run of a job: its entry in the log, and how it is performed.

use std::fmt;
use std::time::Duration;

use agentwire_spec::winclaw::DoneEvent;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use super::job::Definition;
use crate::{Task, WinClaw};

/// How long to wait for the reply to a cancel. After that, only the closed connection tells the host to stop.
const CANCEL_TIMEOUT: Duration = Duration::from_secs(3);
/// How much of its error a run keeps when the disk has no room for its result.
const SHORT_ERROR_CHARS: usize = 200;

/// An entry of a job's log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    /// When it was due, or when `job run` asked for it.
    pub time: Timestamp,
    pub outcome: Outcome,
    /// Whether `job run` asked for it.
    pub manual: bool,
    pub request_id: Option<String>,
    pub conversation_id: Option<String>,
    /// The answer, or as much of it as had arrived.
    pub content: Option<String>,
    pub assistant_message_id: Option<String>,
    /// Why it did not succeed.
    pub error: Option<String>,
    pub ended: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Running,
    Succeeded,
    Failed,
    TimedOut,
    /// The process that ran it was stopped or killed, or the job was removed.
    Interrupted,
    /// No daemon was running at its time, or the machine was asleep.
    Missed,
    /// The run before it was still going.
    Skipped,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Our own id is known before the host says anything, so a task can be cancelled, and traced after a kill.
pub fn new_request_id() -> String {
    uuid::Uuid::new_v4().to_string()
}

impl Run {
    pub fn starting(time: Timestamp, manual: bool) -> Self {
        Self {
            time,
            outcome: Outcome::Running,
            manual,
            request_id: Some(new_request_id()),
            conversation_id: None,
            content: None,
            assistant_message_id: None,
            error: None,
            ended: None,
        }
    }

    /// A time at which nothing was sent.
    pub fn unsent(time: Timestamp, outcome: Outcome, cause: impl Into<String>) -> Self {
        Self { outcome, request_id: None, error: Some(cause.into()), ..Self::starting(time, false) }
    }

    /// What is logged in its place if it does not fit on the disk.
    pub fn without_result(&self, cause: impl fmt::Display) -> Self {
        let size: usize = [&self.content, &self.error].into_iter().flatten().map(String::len).sum();
        let own = self.error.iter().map(|error| error.chars().take(SHORT_ERROR_CHARS).collect());
        let errors: Vec<_> = own.chain([format!("its result of {size} bytes could not be stored: {cause}")]).collect();
        Self {
            outcome: if self.outcome == Outcome::Succeeded { Outcome::Failed } else { self.outcome },
            content: None,
            error: Some(errors.join("; ")),
            ..self.clone()
        }
    }
}

/// Sends the task, once, and writes what became of it into `run`. The job's timeout or `stop` cancels it.
pub async fn perform(host: &WinClaw, job: &Definition, run: &mut Run, stop: impl Future) {
    let mut request_id = run.request_id.take().unwrap_or_else(new_request_id);
    let request = job.request(&request_id);
    let limit = job.timeout().unwrap_or(Duration::MAX);
    let mut task: Option<Task> = None;
    let mut ending: Result<DoneEvent, (Outcome, String)> = tokio::select! {
        biased;
        done = async { task.insert(host.start(&request).await?).finish().await } => {
            done.map_err(|error| (Outcome::Failed, error.to_string()))
        }
        () = sleep(limit) => {
            Err((Outcome::TimedOut, format!("cancelled at its timeout of {}", humantime::format_duration(limit))))
        }
        _ = stop => Err((Outcome::Interrupted, "cancelled: agent_cron was stopped, or the job removed".into())),
    };
    if let Some(ids) = task.as_ref().and_then(Task::ids) {
        request_id.clone_from(&ids.request_id);
        run.conversation_id = Some(ids.conversation_id.clone());
    }
    if let Err((Outcome::TimedOut | Outcome::Interrupted, cause)) = &mut ending
        && !matches!(timeout(CANCEL_TIMEOUT, host.cancel(&request_id)).await, Ok(Ok(reply)) if reply.success)
    {
        cause.push_str("; the host did not confirm the cancel");
    }
    match ending {
        Ok(done) => {
            run.outcome = Outcome::Succeeded;
            run.content = Some(done.content);
            run.assistant_message_id = Some(done.assistant_message_id);
        }
        Err((outcome, cause)) => {
            run.outcome = outcome;
            run.content = task.map(|task| task.text().to_owned()).filter(|text| !text.is_empty());
            run.error = Some(cause);
        }
    }
    run.request_id = Some(request_id);
    // The token is masked at the end, since a host that repeats it may spread it over several events.
    let Run { request_id, conversation_id, content, assistant_message_id, error, .. } = run;
    for text in [request_id, conversation_id, content, assistant_message_id, error].into_iter().flatten() {
        *text = host.endpoint().mask(text);
    }
    run.ended = Some(Timestamp::now());
}
