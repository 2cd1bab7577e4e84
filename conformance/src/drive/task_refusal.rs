//! Detects whether a task was refused. WinClaw's page does not define a refusal, so it has to be inferred from the
//! reply.

use std::fmt;

use agentwire_spec::JSON;
use agentwire_spec::requirements::winclaw::{host, stream};
use agentwire_spec::winclaw::Event;

use super::{Stream, Transcript};
use crate::runner::{Checked, Cx};
use crate::wire::Request;

/// What happened to a request that a host should refuse.
#[derive(PartialEq)]
pub enum Refusal {
    Status(u16),
    ErrorEvent,
    /// Nothing ran, but the reply is neither a 4xx nor an `error` event.
    Unclear(u16),
    Ran,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::Status(status) => write!(f, "status {status}"),
            Refusal::ErrorEvent => write!(f, "an `error` event"),
            Refusal::Unclear(status) => write!(f, "status {status} and no `error` event"),
            Refusal::Ran => write!(f, "that the task ran"),
        }
    }
}

impl Refusal {
    pub fn is_clear(&self) -> bool {
        matches!(self, Refusal::Status(_) | Refusal::ErrorEvent)
    }
}

impl Cx {
    /// Expects a request to be refused in a way that a client can tell from a success.
    pub async fn refuses(&self, request: Request) -> Checked {
        let refusal = self.refusal(request).await?;
        if refusal.is_clear() { Ok(()) } else { Err(self.miss("a 4xx or an `error` event", refusal.to_string())) }
    }

    /// Runs a task that the host is allowed to refuse. Returns its transcript if it reached `done`.
    pub async fn unless_refused(&self, request: Request) -> Checked<Option<Transcript>> {
        let (exchange, response) = self.post(request, host::ANSWERS).await?;
        if response.status.is_client_error() || response.status == 503 || response.is_of_type(JSON) {
            return Ok(None);
        }
        let mut stream = self.accepted(exchange, response).await?;
        self.finish(&mut stream).await?;
        let has_run = matches!(stream.last(), Some(Event::Done(_)));
        if has_run { self.completed(stream).await.map(Some) } else { Ok(None) }
    }

    /// Sends a request that should be refused, and returns what happened.
    pub async fn refusal(&self, request: Request) -> Checked<Refusal> {
        let (exchange, mut response) = self.post(request, host::ANSWERS).await?;
        let status = response.status;
        if !status.is_success() || response.is_of_type(JSON) {
            self.read_refusal(&mut response).await;
            return Ok(if status.is_client_error() {
                Refusal::Status(status.as_u16())
            } else {
                Refusal::Unclear(status.as_u16())
            });
        }
        let works = |event: &Event| !matches!(event, Event::Task(_) | Event::Connection(_) | Event::Error(_));
        let mut stream = Stream::new(self, exchange, response);
        stream.read_until(stream::ENDING, "the stream to end", |events| events.iter().any(works)).await?;
        Ok(match stream.last() {
            _ if stream.events.iter().any(works) => Refusal::Ran,
            Some(_) => Refusal::ErrorEvent,
            None => Refusal::Unclear(status.as_u16()),
        })
    }
}
