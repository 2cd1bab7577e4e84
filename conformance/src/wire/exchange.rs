//! The record of one request and its reply, in bounded memory.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::time::Instant;

use super::{Framing, Request, Secrets};
use crate::report::Evidence;

/// The bytes kept from each end of a body.
const KEPT: usize = 4096;
/// The characters shown from each end of a long body.
const SHOWN: usize = 500;

pub struct Exchange {
    pub request: Request,
    pub began: Instant,
    /// What the host printed during the exchange, if it had an internal error.
    pub host_output: OnceCell<String>,
    head: RefCell<Vec<String>>,
    body: RefCell<Ends>,
}

impl Exchange {
    pub fn new(request: Request) -> Self {
        let (host_output, head, body) = Default::default();
        Self { request, began: Instant::now(), host_output, head, body }
    }

    pub fn route_name(&self) -> Option<&'static str> {
        self.request.route.map(|route| route.name)
    }

    pub(super) fn record_head(&self, head: &http::response::Parts) {
        let headers = head.headers.iter().map(|(name, value)| format!("{name}: {}", value.as_bytes().escape_ascii()));
        *self.head.borrow_mut() = [format!("{:?} {}", head.version, head.status)].into_iter().chain(headers).collect();
    }

    pub(super) fn record_body(&self, bytes: &[u8]) {
        self.body.borrow_mut().push(bytes);
    }

    /// The request and the reply as text, with secrets masked.
    pub fn evidence(&self, secrets: &Secrets) -> Evidence {
        let mut sent = Ends::default();
        sent.push(&self.request.body);
        let mut request = message(&self.request.shown_head(), &sent, secrets);
        match self.request.framing {
            Framing::Cut => request.push_str("\n(in several writes)"),
            Framing::Chunked(size) => request.push_str(&format!("\n(in chunks of {size} bytes)")),
            Framing::Whole | Framing::Bare => {}
        }
        Evidence::exchange(request, message(&self.head.borrow(), &self.body.borrow(), secrets))
    }
}

impl Secrets {
    /// A head and a body as evidence shows them.
    pub fn excerpt(&self, head: &[String], body: &[u8]) -> String {
        let mut ends = Ends::default();
        ends.push(body);
        message(head, &ends, self)
    }
}

fn message(head: &[String], body: &Ends, secrets: &Secrets) -> String {
    let head = shorten(&secrets.mask(&head.join("\n")), 4 * SHOWN, "…");
    let text = String::from_utf8_lossy(&body.start.iter().chain(&body.end).copied().collect::<Vec<_>>()).into_owned();
    let body = shorten(&secrets.mask(&text), SHOWN, &format!("… ({} bytes in all) …", body.length));
    format!("{head}\n\n{}", body.replace("\r\n", "\n")).trim_end().to_owned()
}

/// Keeps `ends` characters at each end of a long text.
fn shorten(text: &str, ends: usize, gap: &str) -> String {
    match (text.char_indices().nth(ends), text.char_indices().nth_back(ends)) {
        (Some((from, _)), Some((to, _))) if from < to => {
            format!("{}{gap}{}", text[..from].trim_end(), text[to..].trim_start())
        }
        _ => text.to_owned(),
    }
}

/// The start and the end of a body.
#[derive(Default)]
struct Ends {
    start: Vec<u8>,
    end: VecDeque<u8>,
    length: usize,
}

impl Ends {
    fn push(&mut self, bytes: &[u8]) {
        self.length += bytes.len();
        let (start, rest) = bytes.split_at(bytes.len().min(KEPT - self.start.len()));
        self.start.extend(start);
        self.end.extend(&rest[rest.len().saturating_sub(KEPT)..]);
        self.end.drain(..self.end.len().saturating_sub(KEPT));
    }
}
