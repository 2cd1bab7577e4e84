//! A handler for each route. Refusals come in the vendor's order: path, agent, method, body, state, limit.

use std::sync::Arc;

use agentwire_spec::limits::REQUEST_ID_CHARS;
use agentwire_spec::openbot::Acknowledgement;
use agentwire_spec::openbot::routes::*;
use agentwire_spec::requirements::openbot::status;
use agentwire_spec::{Refusal, Route, characters, each_openbot_route};
use axum::Router;
use axum::extract::RawPathParams;
use axum::extract::rejection::RawPathParamsRejection;
use axum::routing::any;
use bytes::Bytes;
use hyper::StatusCode;
use serde::Serialize;

use crate::core::Core;
use crate::http::{self, Call, to_json};
use crate::rules::{self, Rules};

/// The JSON of a route's reply.
type Reply = Result<Bytes, Refusal>;

trait Handle: Route + 'static {
    fn handle(request: Request) -> impl Future<Output = Reply> + Send;
}

pub fn router(core: &Arc<Core>) -> Router {
    let routes = each_openbot_route!(route);
    let router = routes.into_iter().fold(Router::new(), |router, route| route(router, Arc::clone(core)));
    // `with_state` makes axum build each handler once, instead of for each request.
    router.fallback(async || http::refuse(http::no_such_path())).with_state(())
}

fn route<R: Handle>(router: Router, core: Arc<Core>) -> Router {
    let handler = move |ids: Result<RawPathParams, RawPathParamsRejection>, call: Call| async move {
        let reply = async {
            // An id that is not valid UTF-8 cannot match anything.
            let request = Request { core, ids: ids.map_err(|_| http::no_such_path())?, call };
            if request.call.head.method != R::INFO.method && R::INFO.parameters().next().is_some() {
                request.agent()?;
            }
            http::check_method(&request.call.head, &R::INFO.method)?;
            R::handle(request).await
        };
        http::allowing(R::INFO, reply.await.map_or_else(http::refuse, |json| http::json(R::INFO.success, json)))
    };
    router.route(R::INFO.path, any(handler))
}

struct Request {
    core: Arc<Core>,
    ids: RawPathParams,
    call: Call,
}

impl Request {
    fn id(&self, index: usize) -> &str {
        self.ids.iter().nth(index).expect("the route has this parameter").1
    }

    fn agent(&self) -> Result<usize, Refusal> {
        self.core.state().drivable_agent(&self.core.world, self.id(0))
    }

    fn body<R: Route<Request: agentwire_spec::Wire>>(&self) -> Result<R::Request, Refusal> {
        self.agent()?;
        self.call.decode::<R>()
    }

    fn request_id(&self) -> Result<String, Refusal> {
        if characters(self.id(1)) > REQUEST_ID_CHARS {
            let message = format!("A request id has {REQUEST_ID_CHARS} characters at most.");
            return Err(Refusal::new(StatusCode::BAD_REQUEST, status::BAD_REQUEST, message));
        }
        Ok(self.id(1).into())
    }

    /// Applies a rule to the agent in the path.
    async fn write<T: Serialize + Send + 'static>(
        &self,
        rule: impl FnOnce(&mut Rules<'_>, usize) -> rules::Result<T> + Send + 'static,
    ) -> Reply {
        let id = self.id(0).to_owned();
        let reply = self.core.write(move |rules| rules.drivable_agent(&id).map(|agent| rule(rules, agent))?);
        Ok(to_json(&reply.await?))
    }
}

impl Handle for ListAgents {
    async fn handle(Request { core, .. }: Request) -> Reply {
        let state = core.state();
        Ok(state.agent_list_json.get_or_init(|| to_json(&state.agent_list(&core.world))).clone())
    }
}

impl Handle for RunRoutine {
    async fn handle(request: Request) -> Reply {
        // Only this route validates its body before it looks up the agent.
        let (body, routine) = (request.call.decode::<Self>()?, request.id(1).to_owned());
        let receipt = request.write(move |rules, agent| rules.run_routine(agent, &routine, &body)).await?;
        tracing::info!(agent = request.id(0), routine = request.id(1), "run accepted");
        Ok(receipt)
    }
}

impl Handle for SendMessage {
    async fn handle(request: Request) -> Reply {
        let body = request.body::<Self>()?;
        request.write(move |rules, agent| rules.send_message(agent, &body)).await
    }
}

impl Handle for ReadDelivery {
    async fn handle(request: Request) -> Reply {
        let agent = request.agent()?;
        request.core.delivery_json(&request.core.state().agents[agent].thread, request.id(1))
    }
}

impl Handle for ChangeSettings {
    async fn handle(request: Request) -> Reply {
        let body = request.body::<Self>()?;
        request.write(move |rules, agent| rules.change_settings(agent, &body)).await
    }
}

impl Handle for ClearContext {
    async fn handle(request: Request) -> Reply {
        request.write(|rules, agent| rules.new_chat(agent).map(acknowledge)).await
    }
}

impl Handle for ListPending {
    async fn handle(request: Request) -> Reply {
        let agent = request.agent()?;
        Ok(to_json(&request.core.state().agents[agent].pending()))
    }
}

impl Handle for AnswerPrompt {
    async fn handle(request: Request) -> Reply {
        let (body, id) = (request.body::<Self>()?, request.request_id()?);
        request.write(move |rules, agent| rules.answer(agent, &id, body.answers).map(acknowledge)).await
    }
}

impl Handle for RespondToApproval {
    async fn handle(request: Request) -> Reply {
        let (body, id) = (request.body::<Self>()?, request.request_id()?);
        request.write(move |rules, agent| rules.decide(agent, &id, body.decision).map(acknowledge)).await
    }
}

fn acknowledge((): ()) -> Acknowledgement {
    Acknowledgement::OK
}
