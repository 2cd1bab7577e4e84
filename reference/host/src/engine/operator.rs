//! WinClaw's API has no way to approve, so a task's requests go to whoever holds the control API.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use agentwire_spec::Refusal;
use agentwire_spec::openbot::{Approval, Decision};
use agentwire_spec::requirements::openbot::approval::NOT_OPEN;
use agentwire_spec::winclaw::Engine::PcManager;
use hyper::StatusCode;
use tokio::sync::oneshot;

use super::{Context, Halt, Proposal};
use crate::ids;
use crate::rules::redact_proposal;

type Requests = BTreeMap<String, (Approval, oneshot::Sender<Decision>)>;

#[derive(Default)]
pub struct Operator(Mutex<Requests>);

impl Operator {
    /// A turn withdraws a request by no longer waiting for it.
    fn open(&self) -> MutexGuard<'_, Requests> {
        let mut requests = self.0.lock().expect("nothing panics under this lock");
        requests.retain(|_, (_, turn)| !turn.is_closed());
        requests
    }

    /// Oldest first.
    pub fn approvals(&self) -> Vec<Approval> {
        self.open().values().map(|(approval, _)| approval.clone()).collect()
    }

    pub fn decide(&self, request: &str, decision: Decision) -> Result<(), Refusal> {
        let told = self.open().remove(request).and_then(|(_, turn)| turn.send(decision).ok());
        told.ok_or_else(|| Refusal::new(StatusCode::CONFLICT, NOT_OPEN, "No task waits for this approval."))
    }
}

impl Context {
    /// Asks the operator for consent to what a task would do. With no decision `within` that time, it is declined.
    pub async fn ask_operator(&self, mut proposal: Proposal, within: Duration) -> Result<Decision, Halt> {
        let (id, (respond, response)) = (ids::fresh(), oneshot::channel());
        redact_proposal(&mut proposal);
        let approval = self.job.turn.approval(id.clone(), PcManager.as_str(), proposal);
        self.core.operator.open().insert(id.clone(), (approval, respond));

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
}
