//! What an engine can do with the host during a turn.

use std::sync::Arc;
use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::control::Wait;
use agentwire_spec::openbot::{Decision, Question};
use agentwire_spec::winclaw::Engine::PcManager;
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{Answers, Exchange, Halt, Output, Proposal};
use crate::core::{Core, Feed};
use crate::ids;
use crate::rules::{Ask, Job, Response, find_agent, redact_proposal};
use crate::turn::History;

/// A turn's interface to the host. Only OpenBot's agents can use questions, approvals, takeovers and new waits.
#[derive(Clone)]
pub struct Context {
    pub(super) core: Arc<Core>,
    pub(super) job: Arc<Job>,
    pub(super) feed: Arc<Feed>,
}

impl Context {
    /// A token that is cancelled when the turn has ended or must stop.
    pub fn cancelled(&self) -> CancellationToken {
        self.feed.stopped.child_token()
    }

    /// Emits output. For a task, this waits while the reader is too far behind.
    pub async fn emit(&self, output: Output) -> Result<(), Halt> {
        self.feed.put(output).await.then_some(()).ok_or(Halt::Cancelled)
    }

    /// Shows the user a note about the turn. The note is emitted as reasoning, so it is not part of the answer.
    pub async fn remark(&self, text: &str) -> Result<(), Halt> {
        self.emit(Output::Reasoning(format!("[agentwire] {text}\n"))).await
    }

    /// Like [`Self::remark`], for a problem. The warning is also logged, because OpenBot's API shows no reasoning.
    pub async fn warn(&self, text: &str) -> Result<(), Halt> {
        tracing::warn!(turn = self.job.turn.id, "{}", text.replace(char::is_control, " "));
        self.remark(text).await
    }

    /// Begins a new message. The answer of an OpenBot delivery is the turn's last message.
    pub fn begin_message(&self) {
        self.feed.begin_answer();
    }

    /// Asks a person. Dropping the future withdraws the questions.
    pub async fn ask(&self, questions: Vec<Question>, secret: bool) -> Result<Answers, Halt> {
        match self.request(Ask::Answers { questions, secret }).await? {
            Response::Answered(answers) => Ok(answers),
            _ => unreachable!("questions are settled by answers"),
        }
    }

    /// Asks a person for approval. Dropping the future withdraws the request.
    pub async fn approve(&self, proposal: Proposal) -> Result<Decision, Halt> {
        match self.request(Ask::Decision(proposal)).await? {
            Response::Decided(decision) => Ok(decision),
            _ => unreachable!("an approval is settled by a decision"),
        }
    }

    /// Asks the operator to approve a task's tool call. The call is declined if there is no decision `within` that
    /// time.
    pub async fn ask_operator(&self, mut proposal: Proposal, within: Duration) -> Result<Decision, Halt> {
        let id = ids::fresh();
        redact_proposal(&mut proposal);
        let approval = self.job.turn.approval(id.clone(), PcManager.as_str(), proposal);
        let response = self.core.operator.ask(approval);

        let span = humantime::format_duration(within);
        let notice = format!(
            "A tool call waits for approval, and is declined after {span}. `agentwire ctl task-approvals` shows it, \
             and `agentwire ctl decide-task {id} accept` lets it run."
        );
        tracing::info!("{notice}");
        self.remark(&notice).await?;
        match self.cancelled().run_until_cancelled(tokio::time::timeout(within, response)).await {
            Some(Ok(Ok(decision))) => Ok(decision),
            Some(_) => self.remark("No one decided, so it was declined.").await.map(|()| Decision::Decline),
            None => Err(Halt::Cancelled),
        }
    }

    /// Waits until a person has finished in the browser.
    pub async fn takeover(&self, reason: String) -> Result<(), Halt> {
        self.request(Ask::Takeover { reason }).await.map(drop)
    }

    async fn request(&self, ask: Ask) -> Result<Response, Halt> {
        let request = OpenRequest { context: self, id: ids::fresh() };
        let response = self.core.live.expect_response(request.id.clone());
        let (job, id, ask) = (Arc::clone(&self.job), request.id.clone(), ask.redacted());
        self.core.write(move |rules| rules.open_request(&job, id, ask)).await?;
        self.feed.stopped.run_until_cancelled(response).await.and_then(Result::ok).ok_or(Halt::Cancelled)
    }

    /// Opens a wait for this turn's agent, and returns its id.
    pub async fn open_wait(&self, note: String, routine_id: Option<String>) -> Result<String, Refusal> {
        let job = Arc::clone(&self.job);
        self.core.write(move |rules| rules.open_wait(&job, note, routine_id)).await
    }

    /// The open waits of any agent.
    pub async fn waits(&self, agent: &str) -> Result<Vec<Wait>, Refusal> {
        let agent = self.core.world.agents[find_agent(&self.core.world, agent)?].id.clone();
        let waits = self.core.read(move |store| store.waits(&agent)).await?;
        Ok(waits.into_iter().map(|open| open.wait).collect())
    }

    /// The agents that are not hidden: each with `id`, `name`, `routines` and, if it has any, its number of `openWaits`.
    pub async fn agents(&self) -> Result<Vec<Value>, Refusal> {
        let core = Arc::clone(&self.core);
        let listing = self.core.read(move |store| {
            let mut listed = Vec::new();
            for (agent, _) in core.world.agents.iter().zip(&core.state().agents).filter(|(_, state)| !state.hidden) {
                let routines = agent.routines.iter().map(|routine| json!({ "id": routine.id, "name": routine.name }));
                let mut entry = json!({ "id": agent.id, "name": agent.name, "routines": Vec::from_iter(routines) });
                if let waits @ 1.. = store.waits(&agent.id)?.len() {
                    entry["openWaits"] = waits.into();
                }
                listed.push(entry);
            }
            Ok(listed)
        });
        listing.await
    }

    /// Closes a wait of any agent.
    pub async fn close_wait(&self, agent: &str, wait: String) -> Result<(), Refusal> {
        let agent = find_agent(&self.core.world, agent)?;
        self.core.write(move |rules| rules.close_wait(agent, &wait)).await
    }

    /// The latest completed turns that this turn may see, oldest first, in at most `bytes` bytes. A very long turn is
    /// shortened.
    pub async fn history(&self, bytes: usize) -> Result<Vec<Exchange>, Refusal> {
        Ok(self.read_history(bytes).await?.exchanges.into())
    }

    pub(super) async fn read_history(&self, bytes: usize) -> Result<History, Refusal> {
        let thread = self.job.thread.clone();
        match self.job.turn.earlier_turns {
            0 => Ok(History::new(bytes)),
            _ => self.core.read(move |store| store.history(&thread, bytes)).await,
        }
    }

    /// Stores a handle that later turns of this thread get as [`Turn::session`](super::Turn::session).
    pub async fn save_session(&self, session: String) -> Result<(), Refusal> {
        let job = Arc::clone(&self.job);
        self.core.write(move |rules| rules.save_session(&job, &session)).await
    }
}

/// A request to a person. Dropping it withdraws the request, unless it has been settled.
struct OpenRequest<'a> {
    context: &'a Context,
    id: String,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let Context { core, job, .. } = self.context;
        if core.live.stop_expecting(&self.id) {
            let (job, id) = (Arc::clone(job), std::mem::take(&mut self.id));
            core.tell(move |rules| rules.withdraw_request(&job, &id));
        }
    }
}
