//! The HTTP code that all the APIs share.

mod capacity;
mod connection;
mod exchange;
mod faults;
pub mod guard;
mod inject;
mod journal;
mod listener;

use agentwire_spec::openbot::ErrorReply;
use agentwire_spec::requirements::openbot::{http::METHOD, status::NOT_FOUND};
use agentwire_spec::{Api, Refusal, RouteInfo};
use axum::Router;
use axum::body::Body;
use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
pub use exchange::{Call, Interceptor};
pub use faults::PlannedFault;
use hyper::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HeaderValue};
use hyper::{Method, StatusCode};
pub use listener::{Listener, Port, Traffic};
use serde::Serialize;

/// One API on one port. For each request the guards run first, then the body is read, and then the router is called.
pub trait HttpApi: Send + Sync + 'static {
    /// Which vendor's API this is, if any. The journal and injected faults apply only to the vendors' APIs.
    const VENDOR_API: Option<Api> = None;

    const BODY_BYTES: usize;

    /// Whether a client that closes its sending side is treated as disconnected. If false, it still gets its reply.
    const ENDS_AT_EOF: bool = false;

    fn guard(&self, head: &Parts) -> Result<(), Refusal>;

    fn router(&self) -> &Router;

    /// Whether the reply to this request is a stream that lasts until the work ends.
    fn is_stream(&self, _head: &Parts) -> bool {
        false
    }

    /// Builds the response for a request that is refused before it reaches the router.
    fn refuse(&self, _head: &Parts, refusal: Refusal) -> Response {
        refuse(refusal)
    }
}

/// The client's socket address, stored in the request's extensions.
#[derive(Clone, Copy)]
pub struct Peer(pub std::net::SocketAddr);

pub fn to_json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("replies are plain JSON").into()
}

pub fn json(status: StatusCode, json: Bytes) -> Response {
    // Without the charset, Windows PowerShell reads a reply as Latin-1.
    reply(status, "application/json; charset=utf-8", "no-store", json.into())
}

pub fn reply(status: StatusCode, media_type: &'static str, caching: &'static str, body: Body) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static(caching));
    response
}

/// The reply `{"error": …}`.
pub fn refuse(refusal: Refusal) -> Response {
    let response = json(refusal.status, to_json(&ErrorReply { error: refusal.message.clone() }));
    caused_by(refusal, response)
}

/// Attaches a refusal to its response, so that the log and the journal can show the cause.
pub fn caused_by(refusal: Refusal, mut response: Response) -> Response {
    response.extensions_mut().insert(refusal);
    response
}

pub fn no_such_path() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, NOT_FOUND, "There is no such path.")
}

pub fn check_method(head: &Parts, allowed: &Method) -> Result<(), Refusal> {
    match head.method == allowed {
        true => Ok(()),
        false => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, METHOD, format!("This path takes {allowed} only."))),
    }
}

/// Adds the `Allow` header, which HTTP requires in a 405.
pub fn allowing(route: &'static RouteInfo, mut response: Response) -> Response {
    if response.status() == StatusCode::METHOD_NOT_ALLOWED {
        response.headers_mut().insert(ALLOW, HeaderValue::from_static(route.method.as_str()));
    }
    response
}
