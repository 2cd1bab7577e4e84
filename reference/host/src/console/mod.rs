//! The console: a web page on which a person watches the host and does what is otherwise done in the vendor's app.
//!
//! The console has its own port, because the control API refuses requests from web pages. It also has its own key,
//! which allows only the actions that the page offers.

mod files;
mod view;

use std::sync::Arc;
use std::time::Instant;

use agentwire_spec::Refusal;
use agentwire_spec::control::Action;
use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use axum::Router;
use axum::extract::State;
use axum::http::request::Parts;
use axum::routing::any;
use hyper::StatusCode;
use serde::Deserialize;
use serde_json::Value;

use crate::control::{ACTION_BYTES, Controls, answer};
use crate::http::{self, HttpApi, guard};

const ENTRANCE: &str = "/enter";

pub struct Console {
    key: String,
    router: Router,
}

impl Console {
    pub fn new(controls: Arc<Controls>) -> Self {
        let router = files::router()
            .route(ENTRANCE, any(async |State(controls), call| answer(call, |entry| enter(controls, entry)).await))
            .route("/view", any(async |State(controls), call| answer(call, |query| view::view(controls, query)).await))
            .route("/act", any(async |State(controls), call| answer(call, |action| act(controls, action)).await))
            .fallback(async || http::refuse(http::no_such_path()));
        Self { key: controls.console.key.clone(), router: router.with_state(controls) }
    }
}

impl HttpApi for Console {
    const BODY_BYTES: usize = ACTION_BYTES;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::loopback_host(head, HOST)?;
        guard::own_origin(head, ORIGIN)?;
        match head.uri.path() == ENTRANCE || files::has(head.uri.path()) {
            true => Ok(()),
            false => guard::bearer(head, &self.key),
        }
    }

    fn router(&self) -> &Router {
        &self.router
    }
}

#[derive(Deserialize)]
struct Entry {
    ticket: String,
}

async fn enter(controls: Arc<Controls>, Entry { ticket }: Entry) -> Result<Value, Refusal> {
    controls.console.redeem(&ticket, Instant::now()).map(Value::from)
}

async fn act(controls: Arc<Controls>, action: Action) -> Result<Value, Refusal> {
    match action {
        Action::LocalScripts { .. }
        | Action::SendMessage { .. }
        | Action::NewChat { .. }
        | Action::StopTurn { .. }
        | Action::CancelDelivery { .. }
        | Action::Answer { .. }
        | Action::Decide { .. }
        | Action::Finish { .. }
        | Action::ClearJournal => controls.perform(action).await,
        _ => Err(Refusal::new(StatusCode::FORBIDDEN, ORIGIN, "Only the control API offers this action.")),
    }
}
