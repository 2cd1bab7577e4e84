//! WinClaw's API has no way to approve, so a task's requests go to whoever holds the control API.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use agentwire_spec::Refusal;
use agentwire_spec::openbot::{Approval, Decision};
use agentwire_spec::requirements::openbot::approval::NOT_OPEN;
use hyper::StatusCode;
use tokio::sync::oneshot;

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

    /// Lists a request until its receiver is dropped.
    pub fn ask(&self, approval: Approval) -> oneshot::Receiver<Decision> {
        let (respond, response) = oneshot::channel();
        self.open().insert(approval.request_id.clone(), (approval, respond));
        response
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
