//! The faults that wait for a request.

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

const MOST_WAITING: usize = 100;

pub struct Trap {
    fault: Fault,
    method: Option<String>,
    path: WildMatch,
    times: u32,
}

#[derive(Default)]
pub struct Faults {
    /// Spares requests the lock while no trap is set.
    is_armed: AtomicBool,
    traps: Mutex<Vec<Trap>>,
}

impl Trap {
    pub fn new(fault: Fault, method: Option<String>, path: &str, times: NonZeroU32) -> Result<Self, Refusal> {
        let trap = Self { fault, method, path: WildMatch::new(path), times: times.get() };
        let flaw = match fault {
            Fault::Status(status) if !(400..600).contains(&status) => "The status must be from 400 to 599.",
            _ if !path.starts_with(['/', '*']) => "The path must begin with `/` or `*`.",
            Fault::Cut(_) if !trap.catches(StreamTask::INFO.method.as_str(), StreamTask::INFO.path) => {
                "Only a task's stream has events. Cut another reply with `cut-bytes`."
            }
            _ => return Ok(trap),
        };
        Err(Refusal::new(StatusCode::BAD_REQUEST, BAD_REQUEST, flaw))
    }

    fn catches(&self, method: &str, path: &str) -> bool {
        self.method.as_ref().is_none_or(|wanted| wanted.eq_ignore_ascii_case(method))
            && self.path.matches(path)
            && (!matches!(self.fault, Fault::Cut(_)) || path == StreamTask::INFO.path)
    }
}

impl Faults {
    fn traps(&self) -> MutexGuard<'_, Vec<Trap>> {
        self.traps.lock().expect("nothing panics under this lock")
    }

    pub fn set(&self, trap: Trap) -> Result<(), Refusal> {
        let mut traps = self.traps();
        if traps.len() >= MOST_WAITING {
            let message = format!("{MOST_WAITING} faults are waiting already.");
            return Err(Refusal::new(StatusCode::CONFLICT, CONFLICT, message));
        }
        traps.push(trap);
        self.is_armed.store(true, SeqCst);
        Ok(())
    }

    pub fn clear(&self) {
        self.traps().clear();
    }

    /// The fault of the oldest trap that catches this request.
    pub fn spring(&self, head: &Parts) -> Option<Fault> {
        if !self.is_armed.load(SeqCst) {
            return None;
        }
        let mut traps = self.traps();
        let fault = traps.iter_mut().find(|trap| trap.catches(head.method.as_str(), head.uri.path())).map(|trap| {
            trap.times -= 1;
            trap.fault
        });
        traps.retain(|trap| trap.times > 0);
        self.is_armed.store(!traps.is_empty(), SeqCst);
        fault
    }
}
