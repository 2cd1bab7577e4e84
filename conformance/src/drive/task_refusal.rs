//! WinClaw's page gives a refusal no form, so whether a task was refused has to be read from what comes back.

use std::fmt;

use agentwire_spec::JSON;
use agentwire_spec::requirements::winclaw::{host, stream};
use agentwire_spec::winclaw::Event;

use super::Stream;
use crate::runner::{Checked, Cx};
use crate::wire::Request;

/// What became of a request that a host should refuse.
#[derive(PartialEq)]
pub enum Refusal {
    Status(u16),
    ErrorEvent,
    /// Nothing ran, but the reply is neither a 4xx nor an `error` event.
    Unclear(u16),
    Ran,
}

impl fmt::Debug for Refusal {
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
    /// Sends a request that is to be refused, and tells whether it was.
    pub async fn refusal(&self, request: Request) -> Checked<Refusal> {
        let (exchange, mut response) = self.post(request, host::ANSWERS).await?;
        let status = response.status;
        if !status.is_success() || response.is_of_type(JSON) {
            self.keep_as_evidence(&mut response).await;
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
