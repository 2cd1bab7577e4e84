//! Sending a request, and assertions on its reply.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::openbot::{ErrorReply, routes::*};
use agentwire_spec::requirements::openbot::*;
use agentwire_spec::{Api, JSON, ReplyKind, Requirement, Route, RouteInfo, Schema, Wire};
use futures_util::future::join_all;
use serde_json::Value;

use crate::runner::{Checked, Cx, Stop, answers, quote, skip};
use crate::wire::{self, Endpoint, Exchange, Framing, Request, Response, StaleConnection};

/// The size limit of a JSON reply. Only a list of very many agents comes near it.
pub(super) const REPLY_BYTES: usize = 1 << 20;
const LIST_BYTES: usize = 8 << 20;
/// How long a host gets to print the cause of an error after it has replied.
const LOGGING: Duration = Duration::from_millis(50);

impl Cx {
    /// Where the check's API is served.
    pub fn endpoint(&self) -> Endpoint {
        self.run.host.endpoints().of(self.api()).expect("checks run only on APIs that the host serves").clone()
    }

    pub async fn send(&self, request: Request) -> Checked<Reply> {
        self.send_under(answers(self.api()), request).await
    }

    /// Like [`Self::send`], but a missing or incomplete reply is charged to `promise`.
    pub async fn send_under(&self, promise: Requirement, request: Request) -> Checked<Reply> {
        let _slot = self.run.in_flight.acquire().await;
        self.exchange(promise, request).await
    }

    /// Sends requests concurrently: the first half of every request is sent before any of them is completed.
    pub async fn race(&self, requests: impl IntoIterator<Item = Request>) -> Checked<Vec<Reply>> {
        let racers =
            requests.into_iter().map(|request| self.exchange(answers(self.api()), request.framed(Framing::Cut)));
        join_all(racers).await.into_iter().collect()
    }

    /// Sends an ordinary request, and expects it to succeed. A failure is charged to the route's `promise`.
    pub async fn call(&self, request: Request) -> Checked<Reply> {
        let cx = self.under(request.route.expect("an ordinary request has a route").promise);
        cx.send(request).await?.succeeds()
    }

    async fn exchange(&self, promise: Requirement, request: Request) -> Checked<Reply> {
        request.route.map_or(Ok(()), |route| self.needs(route))?;
        let limit = if request.route == Some(ListAgents::INFO) { LIST_BYTES } else { REPLY_BYTES };
        let (connection_pool, exchange) = (self.connection_pool().await, self.record(request));
        let whole = async {
            if let Some(connection_pool) = connection_pool.as_deref() {
                return connection_pool.fetch(exchange.clone(), limit).await;
            }
            let mut response = wire::send(exchange.clone()).await?;
            let body = response.body(limit).await?;
            Ok((response, body))
        };
        let (response, body) = self.under(promise).reach(&exchange, 1, "a whole reply", whole).await?;
        self.inspect_status(&exchange, &response).await?;
        let json = serde_json::from_slice(&body).ok();
        let text = String::from_utf8_lossy(&body).into_owned();
        let reply = Reply { cx: self.clone(), exchange, status: response.status.as_u16(), text, json };
        if self.api() == Api::OpenBot {
            reply.inspect(&response);
        }
        Ok(reply)
    }

    /// Handles two statuses that need more context. For a 500, it attaches the host's output. For the status of an
    /// unknown path, it skips the check if the route may not exist.
    pub(super) async fn inspect_status(&self, exchange: &Rc<Exchange>, response: &Response) -> Checked {
        if response.status == 500 && self.run.host.is_launched() {
            tokio::time::sleep(LOGGING).await;
            self.run.host.output_since(exchange.began).map(|output| exchange.host_output.set(output));
            self.point_at(exchange);
        }
        self.skip_if_route_may_be_missing(exchange.request.route, response.status.as_u16())
    }

    /// Waits for network `work` on `exchange`. Distinguishes a crashed host from one that is slow or closes the
    /// connection.
    pub async fn reach<T>(
        &self,
        exchange: &Rc<Exchange>,
        timeouts: u32,
        expected: &str,
        work: impl Future<Output = io::Result<T>>,
    ) -> Checked<T> {
        if let Some(outage) = self.run.outage(self.api()) {
            return Err(outage);
        }
        let on_its_route = |stop: Stop| stop.amend(|miss| miss.finding.route = exchange.route_name());
        let outcome = self.within(timeouts, expected, work).await.map_err(on_its_route)?;
        self.point_at(exchange);
        match outcome {
            Ok(value) => Ok(value),
            Err(error) => {
                self.ensure_alive().await?;
                if error.get_ref().is_some_and(|cause| cause.is::<StaleConnection>()) {
                    return Err(Stop::StaleConnection);
                }
                self.run.host.output_since(exchange.began).map(|output| exchange.host_output.set(output));
                Err(self.miss_in(exchange, expected, error.to_string()))
            }
        }
    }

    /// Records a miss if a document does not match its schema.
    pub(super) fn validate(&self, schema: &Schema, document: Option<&Value>) {
        let cause = match document.map(|json| schema.validator().validate(json)) {
            Some(Ok(())) => return,
            Some(Err(error)) if error.instance_path().as_str().is_empty() => {
                error.masked_with("the document").to_string()
            }
            Some(Err(error)) => error.masked_with(error.instance_path().as_str()).to_string(),
            None => "a body that is not JSON".to_owned(),
        };
        self.note(schema.requirement, format!("JSON that fits the schema {}", schema.name), cause);
    }

    /// Parses a document as `T`. If that fails, records the schema violation and stops the check.
    pub(super) fn parse<T: Wire>(&self, document: Option<&Value>) -> Checked<T> {
        T::deserialize(document.unwrap_or(&Value::Null)).map_err(|error| {
            self.validate(T::schema(), document);
            self.under(T::schema().requirement)
                .miss(format!("JSON that fits the schema {}", T::schema().name), error.to_string())
        })
    }
}

/// A complete reply. A failed assertion is charged to the requirement of the context that sent the request.
pub struct Reply {
    pub(super) cx: Cx,
    exchange: Rc<Exchange>,
    pub status: u16,
    pub text: String,
    pub json: Option<Value>,
}

impl Reply {
    /// Checks the rules that apply to every OpenBot reply, and records any miss.
    fn inspect(&self, response: &Response) {
        if !response.is_of_type(JSON) {
            self.cx.note(http::JSON_REPLIES, format!("Content-Type: {JSON}"), quote(&response.header("content-type")));
        }
        if response.is_compressed_unasked() {
            let found = format!("Content-Encoding: {}", response.header("content-encoding"));
            self.cx.note(http::COMPRESSION, "a plain body, since the request has no Accept-Encoding", found);
        }
        if !response.header("cache-control").to_ascii_lowercase().contains("no-store") {
            self.cx.note(http::NO_STORE, "Cache-Control: no-store", "no such header");
        }
        match self.exchange.request.route {
            _ if self.is_refusal() => self.cx.validate(ErrorReply::schema(), self.json.as_ref()),
            Some(RouteInfo { reply: ReplyKind::Json(schema), success, method, .. })
                if *success == self.status && *method == self.exchange.request.method =>
            {
                self.cx.validate(schema(), self.json.as_ref());
            }
            _ => {}
        }
    }

    /// The same reply, with misses charged to `requirement`.
    pub fn under(self, requirement: Requirement) -> Self {
        Self { cx: self.cx.under(requirement), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        (400..500).contains(&self.status)
    }

    pub fn is_success(&self) -> bool {
        self.exchange.request.route.is_some_and(|route| route.success == self.status)
    }

    pub fn parse<T: Wire>(&self) -> Checked<T> {
        self.cx.point_at(&self.exchange);
        self.cx.parse(self.json.as_ref())
    }

    /// Expects exactly this status.
    pub fn is(self, status: u16) -> Checked<Self> {
        if self.status == status { Ok(self) } else { Err(self.mismatch(&format!("status {status}"))) }
    }

    /// Expects the success status of the route.
    pub fn succeeds(self) -> Checked<Self> {
        let route = self.exchange.request.route.expect("only a route has a success");
        if self.status == 409 && route.spends_limit && !self.cx.run.options.disposable {
            return skip("needs an agent that can take work");
        }
        // A wrong 2xx status breaks the route's promise, not the rule under test, since the request was accepted.
        let is_accepted_otherwise = (200..300).contains(&self.status) && !self.is_success();
        if is_accepted_otherwise { self.under(route.promise) } else { self }.is(route.success.as_u16())
    }

    /// Expects a 4xx, and warns if it is not `usual`, the vendor's status.
    pub fn is_refused(&self, usual: u16) -> Checked {
        if !self.is_refusal() || self.status == 429 {
            return Err(self.mismatch(&format!("a 4xx such as {usual}")));
        }
        self.prefer(usual);
        Ok(())
    }

    /// Warns if the status is not `usual`, the vendor's status.
    fn prefer(&self, usual: u16) {
        let should = match usual {
            404 => status::NOT_FOUND,
            405 => status::METHOD,
            409 => status::CONFLICT,
            415 => status::MEDIA_TYPE,
            _ => status::BAD_REQUEST,
        };
        if self.status != usual {
            self.cx.point_at(&self.exchange);
            self.cx.note(should, format!("status {usual}"), format!("status {}", self.status));
        }
    }

    /// Stops the check with a miss in this reply unless `holds` is true.
    pub fn ensure(&self, holds: bool, expected: impl AsRef<str>) -> Checked {
        if holds { Ok(()) } else { Err(self.cx.miss_in(&self.exchange, expected, "the reply below")) }
    }

    /// The miss for a wrong status. An unexpected 429 is charged to the hourly limit, whichever rule was under test.
    pub fn mismatch(&self, expected: &str) -> Stop {
        let (cx, found) = (&self.cx, format!("status {}", self.status));
        if self.status != 429 || cx.api() != Api::OpenBot {
            return cx.miss_in(&self.exchange, expected, found);
        }
        let rule = match cx.check.requirement {
            _ if !cx.run.options.disposable => {
                return Stop::Skip("needs an agent that has not reached its hourly limit".into());
            }
            _ if !self.exchange.request.route.is_some_and(|route| route.spends_limit) => limit::FREE_ROUTES,
            own if own.section() == limit::HOURLY.section() => own,
            _ => limit::HOURLY,
        };
        cx.under(rule).miss_in(&self.exchange, format!("{expected}, not a refusal by the hourly limit"), found)
    }
}
