//! The control API, which does what a person does in the vendors' apps. It has its own port and token.

mod actions;
mod links;

use std::sync::Arc;

pub use actions::Controls;
use agentwire_spec::Refusal;
use agentwire_spec::control::ACTIONS_PATH;
use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_spec::requirements::openbot::status;
use axum::Router;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::any;
use hyper::{Method, StatusCode};
pub use links::Links;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::task::spawn_blocking;

use crate::http::{self, Call, HttpApi, guard, to_json};

/// The largest body of an action.
pub const ACTION_BYTES: usize = 32 << 10;

pub struct ControlApi {
    token: String,
    router: Router,
}

impl ControlApi {
    pub fn new(controls: Arc<Controls>, token: String) -> Self {
        let router = Router::new().route(ACTIONS_PATH, any(act)).fallback(async || http::refuse(http::no_such_path()));
        Self { token, router: router.with_state(controls) }
    }
}

impl HttpApi for ControlApi {
    const BODY_BYTES: usize = ACTION_BYTES;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::loopback_host(head, HOST)?;
        guard::bearer(head, &self.token)
    }

    fn router(&self) -> &Router {
        &self.router
    }
}

/// Parses the JSON body of a POST, passes it to `handle`, and replies with the result.
pub async fn answer<T: DeserializeOwned, F: Future<Output = Result<Value, Refusal>>>(
    call: Call,
    handle: impl FnOnce(T) -> F,
) -> Response {
    let body = match http::check_method(&call.head, &Method::POST).and_then(|()| call.body()) {
        Ok(body) => body,
        Err(refusal) => return http::refuse(refusal),
    };
    match serde_json::from_slice(body).map(handle) {
        Ok(handling) => match handling.await {
            // Serialize on another thread, because a long history would block every other request.
            Ok(reply) => {
                http::json(StatusCode::OK, spawn_blocking(move || to_json(&reply)).await.expect("it does not panic"))
            }
            Err(refusal) => http::refuse(refusal),
        },
        Err(error) => {
            // The parser's error may quote a secret answer. So only the caller gets that error, and the logged refusal
            // does not include it.
            let refusal = Refusal::new(StatusCode::BAD_REQUEST, status::BAD_REQUEST, "The body is not an action");
            let reply = http::refuse(Refusal { message: format!("{refusal}: {error}."), ..refusal.clone() });
            http::caused_by(refusal, reply)
        }
    }
}

async fn act(State(controls): State<Arc<Controls>>, call: Call) -> Response {
    answer(call, |action| controls.perform(action)).await
}
