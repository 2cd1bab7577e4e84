//! One HTTP exchange with a local host, for any route.

use std::io;
use std::ops::Deref;
use std::time::Duration;

use agentwire_spec::limits::EVENT_LINE_BYTES;
use agentwire_spec::{Api, JSON, Route};
use agentwire_support::http::loopback_client;
use agentwire_support::json::Mender;
use agentwire_support::lines::data_of;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Error;
use crate::error::root_cause;

/// How long a host may take to accept a connection, or to send a reply that is not a stream.
const TIMEOUT: Duration = Duration::from_secs(30);
/// The largest reply or answer that is kept: as much as a `done` event can hold.
pub(crate) const REPLY_BYTES: usize = EVENT_LINE_BYTES;
/// How much of a refusal is quoted, which may be a whole web page.
const REASON_CHARS: usize = 1000;
/// A token shorter than this is a placeholder, and masking it would change ordinary words.
const SHORTEST_SECRET: usize = 8;
/// The system's codes for "too many open files", which have no `ErrorKind`.
const OUT_OF_FILES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };

/// A successful reply. It derefs to the typed value.
#[derive(Clone, Debug)]
pub struct Reply<T> {
    /// What every host sends.
    pub value: T,
    /// The document as this host gave it, with any further fields.
    pub json: Value,
}

impl<T> Deref for Reply<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// A client that opens a new connection for each request.
pub(crate) fn client() -> Result<Client, Error> {
    loopback_client()
        .connect_timeout(TIMEOUT)
        // A kept connection that the host has just closed would lose a request that must not be sent twice.
        .pool_max_idle_per_host(0)
        .build()
        .map_err(|error| Error::Setup(format!("cannot make an HTTP client: {}", root_cause(&error))))
}

/// A host at one address.
pub(crate) struct Endpoint<'a> {
    pub client: &'a Client,
    pub base_url: &'a str,
    pub token: Option<&'a str>,
}

impl Endpoint<'_> {
    /// Calls a route that replies with one JSON document.
    pub async fn call<R>(&self, ids: &[&str], request: &R::Request) -> Result<Reply<R::Reply>, Error>
    where
        R: Route<Request: Serialize, Reply: DeserializeOwned>,
    {
        let response = self.send::<R>(self.request::<R>(ids, request)?.timeout(TIMEOUT)).await?;
        let malformed = |error: serde_json::Error| Error::Malformed(error.to_string());
        let json = parse(&self.text(response).await?).map_err(malformed)?;
        Ok(Reply { value: serde::Deserialize::deserialize(&json).map_err(malformed)?, json })
    }

    /// Calls a route with no timeout for its reply.
    pub async fn open<R: Route<Request: Serialize>>(&self, request: &R::Request) -> Result<Response, Error> {
        self.send::<R>(self.request::<R>(&[], request)?).await
    }

    fn request<R: Route<Request: Serialize>>(&self, ids: &[&str], body: &R::Request) -> Result<RequestBuilder, Error> {
        let url = format!("{}{}", self.base_url.trim_end_matches('/'), R::INFO.path_to(ids));
        let mut request = self.client.request(R::INFO.method.clone(), url);
        if let Some(token) = self.token {
            request = request.bearer_auth(token);
        }
        Ok(match R::INFO.request {
            Some(_) => request.header(CONTENT_TYPE, JSON).body(encode::<R>(body)?),
            None => request,
        })
    }

    async fn send<R: Route>(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await.map_err(|error| self.failure(R::INFO.api, &error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = tokio::time::timeout(TIMEOUT, self.text(response)).await;
        Err(Error::Refused { status, reason: self.reason(&body.ok().and_then(Result::ok).unwrap_or_default()) })
    }

    /// Why a request got no reply. Some causes, such as too many open files, do not mean that the host is down.
    fn failure(&self, api: Api, error: &reqwest::Error) -> Error {
        let (address, cause) = (without_password(self.base_url), root_cause(error));
        let code = cause.downcast_ref().and_then(io::Error::raw_os_error);
        let is_down = error.is_timeout() || code.is_some_and(|code| !OUT_OF_FILES.contains(&code));
        if error.is_connect() && !error.is_dns() && is_down {
            Error::NotRunning { api, cause: format!("cannot connect to {address}: {cause}") }
        } else if error.is_connect() || error.is_builder() {
            Error::Setup(format!("cannot make a request to {address}: {cause}"))
        } else {
            Error::NoReply(cause.to_string())
        }
    }

    /// The whole body. The token is masked if the host repeats it.
    async fn text(&self, mut response: Response) -> Result<String, Error> {
        let mut body = Vec::new();
        while let Some(chunk) =
            response.chunk().await.map_err(|error| Error::NoReply(root_cause(&error).to_string()))?
        {
            body.extend_from_slice(&chunk);
            if body.len() > REPLY_BYTES {
                return Err(Error::Malformed(format!("it is over the limit of {REPLY_BYTES} bytes")));
            }
        }
        Ok(self.mask(&String::from_utf8_lossy(&body)))
    }

    /// The message in the body of a refusal, which may be JSON, an `error` event or a web page.
    fn reason(&self, body: &str) -> String {
        let json = parse(body.lines().find_map(data_of).unwrap_or(body)).unwrap_or_default();
        let said = ["message", "error", "detail"].iter().find_map(|field| json[field].as_str().map(str::to_owned));
        // Masked again, since an escape such as `\/` may have hidden the token.
        let text = self.mask(&said.unwrap_or_else(|| if json.is_null() { body.to_owned() } else { json.to_string() }));
        let start: String = text.trim().chars().take(REASON_CHARS).collect();
        if start.is_empty() {
            "no reason given".to_owned()
        } else {
            start.split_whitespace().collect::<Vec<_>>().join(" ")
        }
    }

    /// `text` with a mark in place of the token.
    pub fn mask(&self, text: &str) -> String {
        match self.token.filter(|token| token.len() >= SHORTEST_SECRET) {
            Some(token) => text.replace(token, "[token]"),
            None => text.to_owned(),
        }
    }
}

/// An address that is safe to show.
pub(crate) fn without_password(address: &str) -> String {
    let Some(mut url) = Url::parse(address).ok().filter(|url| url.password().is_some()) else { return address.into() };
    let _ = url.set_password(None);
    url.into()
}

/// The body of a request, unless it is over its API's limit.
pub(crate) fn encode<R: Route<Request: Serialize>>(request: &R::Request) -> Result<Vec<u8>, Error> {
    let body = serde_json::to_vec(request).expect("requests are plain JSON");
    match R::INFO.api.body_limit() {
        limit if body.len() > limit => Err(Error::TooLarge { size: body.len(), limit }),
        _ => Ok(body),
    }
}

/// A host that counts in UTF-16 may have cut a text in the middle of an emoji, which is no reason to lose the rest.
fn parse(json: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&Mender::default().mend(json))
}
