//! One request and its reply. Every request to every API passes through [`respond`].

use std::convert::Infallible;
use std::time::Duration;

use agentwire_spec::control::Fault;
use agentwire_spec::requirements::{openbot, winclaw};
use agentwire_spec::{Api, Refusal, Route, Wire};
use axum::body::Body;
use axum::extract::{FromRequest, Request};
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::StatusCode;
use hyper::body::{Body as _, Incoming};
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderValue};
use tower_service::Service;

use super::HttpApi;
use super::capacity::Slot;
use super::faults::Faults;
use super::inject::{self, Broken};
use super::journal::{Exchange, Journal};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A request whose body has been read.
pub struct Call {
    pub head: Parts,
    body: Result<Bytes, TooLarge>,
}

/// Marks a body that was over this limit and was discarded. The handler refuses it later, because some other errors
/// take priority.
#[derive(Clone, Copy)]
struct TooLarge(usize);

impl Call {
    pub fn body(&self) -> Result<&[u8], Refusal> {
        self.body.as_deref().map_err(|TooLarge(limit)| {
            let message = format!("The body is over the limit of {limit} bytes.");
            Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, openbot::body::SIZE, message)
        })
    }

    pub fn decode<R: Route<Request: Wire>>(&self) -> Result<R::Request, Refusal> {
        let content_type = self.head.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes);
        match &self.body {
            Ok(body) => agentwire_spec::decode::<R>(content_type, body),
            Err(TooLarge(_)) => Err(agentwire_spec::refuse_oversized(R::INFO.api, content_type)),
        }
    }
}

impl<S: Sync> FromRequest<S> for Call {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Infallible> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.expect("the body is in memory").to_bytes();
        Ok(Self { body: head.extensions.get().map_or(Ok(body), |&too_large: &TooLarge| Err(too_large)), head })
    }
}

/// Records clients' requests in the journal, and injects faults into them.
#[derive(Default)]
pub struct Interceptor {
    pub journal: Journal,
    pub faults: Faults,
}

pub async fn respond<F: HttpApi>(
    api: &F,
    interceptor: &Interceptor,
    slot: &Slot,
    request: Request<Incoming>,
) -> Result<Response, Broken> {
    let (mut head, body) = request.into_parts();
    let (method, uri, has_body) = (head.method.clone(), head.uri.clone(), !body.is_end_stream());
    let admitted = match api.guard(&head) {
        Ok(()) if has_body => read::<F>(body, slot).await,
        Ok(()) => Ok(Some(Bytes::new())),
        Err(refusal) => Err(refusal),
    };
    let admitted = admitted.and_then(|body| slot.answer(api.is_stream(&head)).map(|()| body));
    let whole = admitted.as_ref().ok().cloned().flatten();
    // Inject faults only into requests that passed the guards, so that a web page cannot use up a fault.
    let fault = if F::VENDOR_API.is_some() && admitted.is_ok() { interceptor.faults.take_for(&head) } else { None };
    let mut response = match (admitted, fault) {
        (Err(refusal), _) => api.refuse(&head, refusal),
        (Ok(_), Some(Fault::Status(status))) => {
            let mut response = api.refuse(&head, inject::refusal(status));
            // Remove the attached refusal, because no requirement caused it.
            response.extensions_mut().clear();
            response
        }
        (Ok(body), _) => {
            if body.is_none() {
                head.extensions.insert(TooLarge(F::BODY_BYTES));
            }
            let Ok(response) =
                api.router().clone().call(Request::from_parts(head, Body::from(body.unwrap_or_default()))).await;
            response
        }
    };
    if has_body && whole.is_none() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    let (status, refusal) = (response.status(), response.extensions().get::<Refusal>());
    if let Some(refusal) = refusal {
        tracing::debug!(status = status.as_u16(), requirement = refusal.requirement, "refused: {refusal}");
    }
    if let Some(api) = F::VENDOR_API {
        let (path, body) = (uri.path(), &whole.unwrap_or_default());
        interceptor.journal.record(&Exchange { api, method: &method, path, body, status, refusal, fault });
    }
    match fault {
        // Boxed, so that the timer does not make every request's future larger.
        Some(fault) => Box::pin(inject::reply(fault, response)).await,
        None => Ok(response),
    }
}

/// Reads the body. Returns `None` if it is over the limit.
async fn read<F: HttpApi>(mut body: Incoming, slot: &Slot) -> Result<Option<Bytes>, Refusal> {
    if body.size_hint().lower() > F::BODY_BYTES as u64 {
        return Ok(None);
    }
    let framing = if F::VENDOR_API == Some(Api::WinClaw) { winclaw::request::FRAMING } else { openbot::http::FRAMING };
    let broken = |_| Refusal::new(StatusCode::BAD_REQUEST, framing, "The body is cut short or badly chunked.");
    let reading = async {
        // Copy each chunk, because keeping a chunk would keep the connection's whole read buffer alive.
        let (mut whole, mut capacity) = (Vec::new(), slot.upload(0, 0)?);
        while let Some(frame) = body.frame().await {
            let piece = frame.map_err(broken)?.into_data().unwrap_or_default();
            let length = whole.len() + piece.len();
            if length > F::BODY_BYTES {
                return Ok(None);
            }
            capacity.merge(slot.upload(piece.len(), length)?);
            whole.extend_from_slice(&piece);
        }
        Ok(Some(whole.into()))
    };
    tokio::time::timeout(BODY_TIMEOUT, reading).await.unwrap_or_else(|_| {
        let message = format!("The body did not arrive within {} s.", BODY_TIMEOUT.as_secs());
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, framing, message))
    })
}
