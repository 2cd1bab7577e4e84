//! The console: a page on which a person watches the host and does what only the app can.
//!
//! It has a port of its own, since the control API refuses every page, and a key of its own, since a link gets into
//! logs and browser histories.

mod files;
mod view;

use std::sync::Arc;

use agentwire_spec::control::Action;
use agentwire_spec::requirements::openbot::guard::{HOST, ORIGIN};
use agentwire_spec::{Api, Refusal};
use axum::Router;
use axum::extract::State;
use axum::http::request::Parts;
use axum::routing::any;
use hyper::StatusCode;
use serde_json::Value;

use crate::control::{Controls, answer};
use crate::http::{self, Face, guard};

pub struct Console {
    key: String,
    router: Router,
}

/// A browser sends a fragment to no server, and leaves it out of `Referer`.
pub fn link(url: &str, key: &str) -> String {
    format!("{url}/#key={key}")
}

impl Console {
    pub fn new(controls: Arc<Controls>, key: String) -> Self {
        let router = files::router()
            .route("/view", any(async |State(controls), call| answer(call, |query| view::view(controls, query)).await))
            .route("/act", any(async |State(controls), call| answer(call, |action| act(controls, action)).await))
            .fallback(async || http::refuse(http::no_such_path()));
        Self { key, router: router.with_state(controls) }
    }
}

impl Face for Console {
    const API: Api = Api::OpenBot;
    const IS_TAPPED: bool = false;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::loopback_host(head, HOST)?;
        guard::own_origin(head, ORIGIN)?;
        match files::has(head.uri.path()) {
            true => Ok(()),
            false => guard::bearer(head, &self.key),
        }
    }

    fn router(&self) -> &Router {
        &self.router
    }
}

/// The key opens only what the page offers.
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
