//! One request and its reply. Every request to every face passes through [`respond`].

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

use super::Face;
use super::faults::Faults;
use super::journal::{Journal, Passage};
use super::room::Seat;
use super::spoil::{self, Broken};

const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A request whose body has been read. One that was over the limit is a byte longer than the limit.
pub struct Call {
    pub head: Parts,
    pub body: Bytes,
}

impl Call {
    pub fn decode<R: Route<Request: Wire>>(&self) -> Result<R::Request, Refusal> {
        agentwire_spec::decode::<R>(self.head.headers.get(CONTENT_TYPE).map(HeaderValue::as_bytes), &self.body)
    }
}

impl<S: Sync> FromRequest<S> for Call {
    type Rejection = Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Infallible> {
        let (head, body) = request.into_parts();
        Ok(Self { head, body: body.collect().await.expect("the body is in memory").to_bytes() })
    }
}

/// Where a host watches the requests of scripts, and meddles with them.
#[derive(Default)]
pub struct Tap {
    pub journal: Journal,
    pub faults: Faults,
}

pub async fn respond<F: Face>(
    face: &F,
    tap: &Tap,
    seat: &Seat,
    request: Request<Incoming>,
) -> Result<Response, Broken> {
    let (head, body) = request.into_parts();
    let (method, uri, has_body) = (head.method.clone(), head.uri.clone(), !body.is_end_stream());
    let admitted = match face.guard(&head) {
        Ok(()) if has_body => read(F::API, body, seat).await,
        Ok(()) => Ok(Bytes::new()),
        Err(refusal) => Err(refusal),
    };
    let admitted = admitted.and_then(|body| seat.answer(face.is_stream(&head)).map(|()| body));
    let whole = admitted.as_ref().ok().filter(|body| body.len() <= F::API.body_limit()).cloned();
    // Only what has passed the guards, so that no web page can use up a fault.
    let fault = if F::IS_TAPPED && admitted.is_ok() { tap.faults.spring(&head) } else { None };
    let mut response = match (admitted, fault) {
        (Err(refusal), _) => face.refuse(&head, refusal),
        (Ok(_), Some(Fault::Status(status))) => {
            let mut response = face.refuse(&head, spoil::refusal(status));
            // No requirement stands behind it.
            response.extensions_mut().clear();
            response
        }
        (Ok(body), _) => {
            let Ok(response) = face.router().clone().call(Request::from_parts(head, Body::from(body))).await;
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
    if F::IS_TAPPED {
        let (path, body) = (uri.path(), &whole.unwrap_or_default());
        tap.journal.record(&Passage { api: F::API, method: &method, path, body, status, refusal, fault });
    }
    match fault {
        // Boxed, so that other requests do not carry its timer.
        Some(fault) => Box::pin(spoil::reply(fault, response)).await,
        None => Ok(response),
    }
}

async fn read(api: Api, mut body: Incoming, seat: &Seat) -> Result<Bytes, Refusal> {
    // It is refused in its turn, after the faults that come before size, and for its length alone.
    let over_limit = || Ok(vec![0; api.body_limit() + 1].into());
    if body.size_hint().lower() > api.body_limit() as u64 {
        return over_limit();
    }
    let framing = match api {
        Api::OpenBot => openbot::http::FRAMING,
        Api::WinClaw => winclaw::request::FRAMING,
    };
    let broken = |_| Refusal::new(StatusCode::BAD_REQUEST, framing, "The body is cut short or badly chunked.");
    let reading = async {
        // Pieces are copied, since each one that was kept would hold on to a whole buffer of the connection.
        let (mut whole, mut room) = (Vec::new(), seat.upload(0, 0)?);
        while let Some(frame) = body.frame().await {
            let piece = frame.map_err(broken)?.into_data().unwrap_or_default();
            let length = whole.len() + piece.len();
            if length > api.body_limit() {
                return over_limit();
            }
            room.merge(seat.upload(piece.len(), length)?);
            whole.extend_from_slice(&piece);
        }
        Ok(whole.into())
    };
    tokio::time::timeout(BODY_TIMEOUT, reading).await.unwrap_or_else(|_| {
        let message = format!("The body did not arrive within {} s.", BODY_TIMEOUT.as_secs());
        Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, framing, message))
    })
}
