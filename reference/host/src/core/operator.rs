//! The pending approvals of WinClaw tasks. That API has no way to approve, so they are decided through the control API.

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
    /// Returns the requests that are still open. A turn withdraws a request by dropping its receiver.
    fn open(&self) -> MutexGuard<'_, Requests> {
        let mut requests = self.0.lock().expect("nothing panics under this lock");
        requests.retain(|_, (_, turn)| !turn.is_closed());
        requests
    }

    /// Adds a request, which stays open until it is decided or the returned receiver is dropped.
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
