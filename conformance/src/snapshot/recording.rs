//! Records the exchanges that a scenario shows. Exchanges that are only setup are not recorded.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use agentwire_spec::openbot::Agent;
use http::{HeaderMap, StatusCode};
use serde_json::Value;

use crate::runner::{Check, Checked, Cx, answers, skip};
use crate::wire::{Exchange, Request, Response};

/// The size limit of a reply. Every scenario expects far less.
const REPLY_BYTES: usize = 1 << 20;

/// The recording of each scenario.
#[derive(Default)]
pub struct Recordings(RefCell<HashMap<String, Recording>>);

impl Recordings {
    pub(super) fn of(&self, scenario: &Check) -> Recording {
        self.0.borrow().get(&super::name(scenario)).cloned().unwrap_or_default()
    }
}

#[derive(Clone, Default)]
pub struct Recording {
    pub entries: Vec<Rc<Entry>>,
    /// The agents of the recorded host.
    pub agents: Vec<Agent>,
    /// The parent of the recorded host's automation folder.
    pub folder: Option<PathBuf>,
    pub token: Option<String>,
}

/// A request and its reply.
pub struct Entry {
    pub exchange: Rc<Exchange>,
    /// The request line and headers of an ordinary request to the same host.
    pub usual_head: Vec<String>,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: RefCell<Vec<u8>>,
}

/// A recorded exchange whose reply is still arriving.
pub struct PartialReply<'a> {
    cx: &'a Cx,
    entry: Rc<Entry>,
    response: Response,
}

impl Cx {
    /// Sends a request and records it. Returns the reply's JSON, or null.
    pub(super) async fn show(&self, request: Request) -> Checked<Value> {
        let body = self.begin_to_show(request).await?.read_to_end().await?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    pub(super) async fn begin_to_show(&self, request: Request) -> Checked<PartialReply<'_>> {
        let usual_head = self.endpoint().request(request.method.clone(), "").raw_json("").shown_head();
        let (exchange, response) = self.post(request, answers(super::api(self.check))).await?;
        if response.status == StatusCode::TOO_MANY_REQUESTS && !self.run.options.disposable {
            return skip("needs a host that has not reached its limit");
        }
        let (status, headers) = (response.status, response.headers.clone());
        let entry = Rc::new(Entry { exchange, usual_head, status, headers, body: RefCell::default() });

        let automation_dir = self.run.host.endpoints().ready.automation_dir.clone();
        let recordings = self.run.notes.get::<Recordings>();
        let mut recordings = recordings.0.borrow_mut();
        let recording = recordings.entry(super::name(self.check)).or_insert_with(|| Recording {
            entries: Vec::new(),
            token: self.endpoint().token,
            agents: self.run.pool().listed.clone(),
            folder: automation_dir.as_deref().and_then(Path::parent).map(Path::to_owned),
        });
        recording.entries.push(entry.clone());
        Ok(PartialReply { cx: self, entry, response })
    }
}

impl PartialReply<'_> {
    /// Reads until the body is as `wanted`, or has ended.
    pub async fn read_until(&mut self, expected: &str, wanted: impl Fn(&[u8]) -> bool) -> Checked {
        let Self { cx, entry, response } = self;
        let read = async {
            while !wanted(&entry.body.borrow()) {
                let Some(bytes) = response.chunk().await? else { break };
                if entry.body.borrow().len() + bytes.len() > REPLY_BYTES {
                    // Discard the body, because how much has arrived so far depends on how it was split.
                    entry.body.take();
                    return Err(std::io::Error::other(format!("more than {REPLY_BYTES} bytes")));
                }
                entry.body.borrow_mut().extend(bytes);
            }
            Ok(())
        };
        cx.reach(&entry.exchange, cx.run.turn_timeouts(), expected, read).await
    }

    pub async fn read_to_end(mut self) -> Checked<Vec<u8>> {
        self.read_until("a whole reply", |_| false).await?;
        Ok(self.entry.body.borrow().clone())
    }
}
