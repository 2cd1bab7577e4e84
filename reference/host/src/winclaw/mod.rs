//! WinClaw's task API.

mod access;
mod events;
mod stream;

use std::sync::Arc;

use agentwire_spec::requirements::winclaw::guard::{HOST, ORIGIN};
use agentwire_spec::requirements::winclaw::host;
use agentwire_spec::winclaw::routes::{CancelTask, StreamTask};
use agentwire_spec::winclaw::{CancelReply, EVENT_STREAM};
use agentwire_spec::{Api, JSON, Refusal, Route, each_winclaw_route};
use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::response::Response;
use axum::routing::any;
use hyper::StatusCode;
use hyper::header::ACCEPT;

pub use self::access::Access;
use self::stream::Stream;
use crate::core::Core;
use crate::http::{self, Call, HttpApi, guard, to_json};

pub struct WinClaw {
    access: Access,
    router: Router,
}

impl WinClaw {
    pub fn new(core: Arc<Core>, access: Access) -> Self {
        let router = each_winclaw_route!(route).into_iter().fold(Router::new(), |router, route| route(router));
        let router = router.fallback(async |call: Call| refuse(&call.head, http::no_such_path()));
        Self { access, router: router.with_state(core) }
    }
}

impl HttpApi for WinClaw {
    const VENDOR_API: Option<Api> = Some(Api::WinClaw);
    const BODY_BYTES: usize = Api::WinClaw.body_limit();
    const ENDS_AT_EOF: bool = true;

    fn guard(&self, head: &Parts) -> Result<(), Refusal> {
        guard::no_origin(head, ORIGIN)?;
        guard::loopback_host(head, HOST)?;
        self.access.check(head)
    }

    fn router(&self) -> &Router {
        &self.router
    }

    fn is_stream(&self, head: &Parts) -> bool {
        head.uri.path() == StreamTask::INFO.path
    }

    fn refuse(&self, head: &Parts, refusal: Refusal) -> Response {
        refuse(head, refusal)
    }
}

trait Handle: Route + 'static {
    fn handle(core: Arc<Core>, call: &Call) -> impl Future<Output = Result<Response, Refusal>> + Send;
}

fn route<R: Handle>(router: Router<Arc<Core>>) -> Router<Arc<Core>> {
    let handler = |State(core), call: Call| async move {
        let reply = async {
            http::check_method(&call.head, &R::INFO.method)?;
            R::handle(core, &call).await
        };
        http::allowing(R::INFO, reply.await.unwrap_or_else(|refusal| refuse(&call.head, refusal)))
    };
    router.route(R::INFO.path, any(handler))
}

impl Handle for StreamTask {
    async fn handle(core: Arc<Core>, call: &Call) -> Result<Response, Refusal> {
        let stream = Stream::open(core, call.decode::<Self>()?).await?;
        Ok(event_stream(Self::INFO.success, stream))
    }
}

impl Handle for CancelTask {
    async fn handle(core: Arc<Core>, call: &Call) -> Result<Response, Refusal> {
        let request_id = call.decode::<Self>()?.request_id.0;
        let reply = core.write(move |rules| {
            let success = rules.cancel_task(&request_id)?;
            let message = if success { "Task cancelled" } else { "No running task has this request_id" };
            Ok(CancelReply { success, request_id, message: Some(message.into()) })
        });
        Ok(http::json(Self::INFO.success, to_json(&reply.await?)))
    }
}

fn event_stream(status: StatusCode, body: Body) -> Response {
    http::reply(status, "text/event-stream; charset=utf-8", "no-cache", body)
}

/// A refused task gets an `error` event, because the vendor's examples read events and never check the status.
fn refuse(head: &Parts, mut refusal: Refusal) -> Response {
    if !refusal.requirement.starts_with(Api::WinClaw.slug()) {
        // The shared HTTP code cites OpenBot's requirements, which are more detailed but do not apply to WinClaw.
        refusal.requirement = host::ANSWERS.id;
    }
    let accepts = |media_type| {
        let mut values = head.headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
        values.any(|value| value.to_ascii_lowercase().contains(media_type))
    };
    let wants_event = head.uri.path() == StreamTask::INFO.path && (accepts(EVENT_STREAM) || !accepts(JSON));
    let code = refusal.status.canonical_reason().unwrap_or_default().to_ascii_lowercase().replace(' ', "_");
    let error = events::error(&code, &refusal.message);
    let response = match wants_event {
        true => event_stream(refusal.status, events::frame(&error).into()),
        false => http::json(refusal.status, to_json(&error)),
    };
    http::caused_by(refusal, response)
}
