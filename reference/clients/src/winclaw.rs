//! A client of WinClaw's task API.

use std::{env, fmt};

use agentwire_spec::NonBlank;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{
    BASE_URL_VARIABLE, CancelReply, CancelRequest, DEFAULT_PORT, DoneEvent, Event, EventReader, TOKEN_VARIABLE,
    TaskEvent, TaskRequest,
};
use agentwire_support::input::with_scheme;
use reqwest::{Client, Response, Url};

use crate::error::root_cause;
use crate::http::{self, Endpoint, REPLY_BYTES};
use crate::{Error, Reply};

/// A WinClaw host.
#[derive(Clone)]
pub struct WinClaw {
    client: Client,
    base_url: String,
    token: Option<String>,
}

impl fmt::Debug for WinClaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WinClaw").field("base_url", &self.base_url).finish_non_exhaustive()
    }
}

impl WinClaw {
    /// The host at `base_url`. With a port, as in `localhost:9199`, it may leave out `http://`.
    pub fn new(base_url: &str) -> Result<Self, Error> {
        let typed = base_url.trim().trim_end_matches('/');
        let base_url = with_scheme(typed);
        if !Url::parse(&base_url).is_ok_and(|url| url.scheme() == "http") {
            let shown = http::without_password(typed);
            return Err(Error::Setup(format!("`{shown}` is not an address like {}", default_url())));
        }
        Ok(Self { client: http::client()?, base_url, token: None })
    }

    /// Sends a bearer token, for a host that wants one.
    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.trim().to_owned()).filter(|token| !token.is_empty()), ..self }
    }

    /// The host that `WINCLAW_LOCAL_BASE_URL` names, else the one on the default port, with any `WINCLAW_LOCAL_TOKEN`.
    pub fn from_env() -> Result<Self, Error> {
        let host = match env::var_os(BASE_URL_VARIABLE).filter(|url| !url.is_empty()) {
            Some(url) => {
                Self::new(&url.to_string_lossy()).map_err(|error| Error::Setup(format!("{BASE_URL_VARIABLE}: {error}")))
            }
            None => Self::new(&default_url()),
        };
        Ok(host?.with_token(&env::var(TOKEN_VARIABLE).unwrap_or_default()))
    }

    /// Where the host is.
    pub fn base_url(&self) -> &str {
        &self.base_url
    }

    /// Starts a task. It is posted once, whatever happens, and no timeout cuts it.
    pub async fn start(&self, request: &TaskRequest) -> Result<Task, Error> {
        let response = self.endpoint().open::<StreamTask>(request).await?;
        Ok(Task { response, reader: EventReader::default(), ids: None, text: String::new(), ended: false })
    }

    /// Cancels a running task.
    pub async fn cancel(&self, request_id: &str) -> Result<Reply<CancelReply>, Error> {
        self.endpoint().call::<CancelTask>(&[], &CancelRequest { request_id: NonBlank(request_id.to_owned()) }).await
    }

    pub(crate) fn endpoint(&self) -> Endpoint<'_> {
        Endpoint { client: &self.client, base_url: &self.base_url, token: self.token.as_deref() }
    }
}

fn default_url() -> String {
    format!("http://127.0.0.1:{DEFAULT_PORT}")
}

/// A task that has started. What it has received stays readable after an error. Dropping it closes the connection.
#[derive(Debug)]
pub struct Task {
    response: Response,
    reader: EventReader,
    ids: Option<TaskEvent>,
    text: String,
    ended: bool,
}

impl Task {
    /// The ids, once the `task` event has been read.
    pub fn ids(&self) -> Option<&TaskEvent> {
        self.ids.as_ref()
    }

    /// The `content` events so far, joined.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The next event, or `None` after `done` or `error`. It is cancel safe.
    pub async fn next_event(&mut self) -> Result<Option<Event>, Error> {
        if self.ended {
            return Ok(None);
        }
        let event = self.read().await?;
        match &event {
            Event::Task(ids) => self.ids = Some(ids.clone()),
            Event::Content(delta) if self.text.len() + delta.content.len() > REPLY_BYTES => {
                return Err(Error::Malformed(format!("the answer is over the limit of {REPLY_BYTES} bytes")));
            }
            Event::Content(delta) => self.text.push_str(&delta.content),
            _ => self.ended = event.is_terminal(),
        }
        Ok(Some(event))
    }

    /// Reads to the end. Only a `done` event is a success. It is cancel safe.
    pub async fn finish(&mut self) -> Result<DoneEvent, Error> {
        while let Some(event) = self.next_event().await? {
            match event {
                Event::Done(done) => return Ok(done),
                Event::Error(error) => return Err(Error::TaskFailed(error.text().to_owned())),
                _ => {}
            }
        }
        Err(Error::Cut("its last event has been read already".into()))
    }

    async fn read(&mut self) -> Result<Event, Error> {
        let cause = loop {
            if let Some(event) = self.reader.next_event().map_err(|error| Error::Malformed(error.to_string()))? {
                return Ok(event);
            }
            match self.response.chunk().await {
                Ok(Some(bytes)) => self.reader.push(&bytes),
                Ok(None) => break "the host sent neither `done` nor `error`".to_owned(),
                Err(error) => break root_cause(&error).to_string(),
            }
        };
        // What is left is a last line with no ending, or a piece of one.
        self.reader.finish();
        self.reader.next_event().ok().flatten().ok_or(Error::Cut(cause))
    }
}
