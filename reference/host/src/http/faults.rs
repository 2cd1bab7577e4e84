//! The faults that are waiting to be injected into a matching request.

use std::num::NonZeroU32;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, MutexGuard};

use agentwire_spec::control::Fault;
use agentwire_spec::requirements::openbot::status::{BAD_REQUEST, CONFLICT};
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::{Refusal, Route};
use axum::http::request::Parts;
use hyper::StatusCode;
use wildmatch::WildMatch;

const MAX_WAITING: usize = 100;

pub struct PlannedFault {
    fault: Fault,
    method: Option<String>,
    path: WildMatch,
    times: u32,
}

#[derive(Default)]
pub struct Faults {
    /// Lets requests skip the lock while no fault is planned.
    is_armed: AtomicBool,
    waiting: Mutex<Vec<PlannedFault>>,
}

impl PlannedFault {
    pub fn new(fault: Fault, method: Option<String>, path: &str, times: NonZeroU32) -> Result<Self, Refusal> {
        let planned = Self { fault, method, path: WildMatch::new(path), times: times.get() };
        let problem = match fault {
            Fault::Status(status) if !(400..600).contains(&status) => "The status must be from 400 to 599.",
            _ if !path.starts_with(['/', '*']) => "The path must begin with `/` or `*`.",
            Fault::Cut(_) if !planned.matches(StreamTask::INFO.method.as_str(), StreamTask::INFO.path) => {
                "Only a task's stream has events. Cut another reply with `cut-bytes`."
            }
            _ => return Ok(planned),
        };
        Err(Refusal::new(StatusCode::BAD_REQUEST, BAD_REQUEST, problem))
    }

    fn matches(&self, method: &str, path: &str) -> bool {
        self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.path.matches(path)
            && (!matches!(self.fault, Fault::Cut(_)) || path == StreamTask::INFO.path)
    }
}

impl Faults {
    fn waiting(&self) -> MutexGuard<'_, Vec<PlannedFault>> {
        self.waiting.lock().expect("nothing panics under this lock")
    }

    pub fn set(&self, planned: PlannedFault) -> Result<(), Refusal> {
        let mut waiting = self.waiting();
        if waiting.len() >= MAX_WAITING {
            let message = format!("{MAX_WAITING} faults are waiting already.");
            return Err(Refusal::new(StatusCode::CONFLICT, CONFLICT, message));
        }
        waiting.push(planned);
        self.is_armed.store(true, SeqCst);
        Ok(())
    }

    pub fn clear(&self) {
        self.waiting().clear();
    }

    /// Takes the oldest planned fault that matches this request.
    pub fn take_for(&self, head: &Parts) -> Option<Fault> {
        if !self.is_armed.load(SeqCst) {
            return None;
        }
        let mut waiting = self.waiting();
        let fault =
            waiting.iter_mut().find(|planned| planned.matches(head.method.as_str(), head.uri.path())).map(|planned| {
                planned.times -= 1;
                planned.fault
            });
        waiting.retain(|planned| planned.times > 0);
        self.is_armed.store(!waiting.is_empty(), SeqCst);
        fault
    }
}
