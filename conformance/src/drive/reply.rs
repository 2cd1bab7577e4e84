//! Sending a request, and what can be said of its reply.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use agentwire_spec::openbot::{ErrorReply, routes::*};
use agentwire_spec::requirements::openbot::*;
use agentwire_spec::requirements::winclaw;
use agentwire_spec::{Api, JSON, ReplyKind, Requirement, Route, RouteInfo, Schema, Wire};
use futures_util::future::join_all;
use serde_json::Value;

use crate::runner::{Checked, Cx, Given, Stop, skip};
use crate::wire::{self, Endpoint, Exchange, Framing, Lapsed, Request, Response};

/// No reply that is one JSON document comes near this, but for the list of very many agents.
pub(super) const REPLY_BYTES: usize = 1 << 20;
const LIST_BYTES: usize = 8 << 20;
/// How long a host that has just died gets to be reaped, so that the report can say how it ended.
const DYING: Duration = Duration::from_millis(100);

/// The requirement that an API answers at all.
pub fn answers(api: Api) -> Requirement {
    match api {
        Api::OpenBot => host::ANSWERS,
        Api::WinClaw => winclaw::host::ANSWERS,
    }
}

/// The requirement that an ordinary request to `route` succeeds.
pub fn promise(route: &RouteInfo) -> Requirement {
    let promises = [
        (ListAgents::INFO, agents::LIST),
        (RunRoutine::INFO, run::RECEIPT),
        (SendMessage::INFO, message::RECEIPT),
        (ReadDelivery::INFO, delivery::REPLY),
        (ChangeSettings::INFO, settings::REPLY),
        (ClearContext::INFO, clear::ACCEPTED),
        (ListPending::INFO, pending::REPLY),
        (AnswerPrompt::INFO, answer::RESUMES),
        (RespondToApproval::INFO, approval::RESUMES),
    ];
    promises.iter().find(|(known, _)| *known == route).map_or(answers(route.api), |&(_, promise)| promise)
}

impl Cx {
    /// Where the check's API is served.
    pub fn endpoint(&self) -> Endpoint {
        self.run.host.endpoints().of(self.api()).expect("checks run only on APIs that the host serves").clone()
    }

    fn api(&self) -> Api {
        self.check.requirement.api()
    }

    pub async fn send(&self, request: Request) -> Checked<Reply> {
        let _slot = self.run.in_flight.acquire().await;
        self.exchange(request).await
    }

    /// Sends requests so that all are half there before any is whole.
    pub async fn race(&self, requests: impl IntoIterator<Item = Request>) -> Checked<Vec<Reply>> {
        let racers = requests.into_iter().map(|request| self.exchange(request.framed(Framing::Cut)));
        join_all(racers).await.into_iter().collect()
    }

    /// Sends an ordinary request, which its route promises to take.
    pub async fn call(&self, request: Request) -> Checked<Reply> {
        let cx = self.under(promise(request.route.expect("an ordinary request has a route")));
        cx.send(request).await?.succeeds()
    }

    async fn exchange(&self, request: Request) -> Checked<Reply> {
        let is_list = request.route == Some(ListAgents::INFO);
        let (limit, spares) = (if is_list { LIST_BYTES } else { REPLY_BYTES }, self.spares().await);
        let exchange = self.record(request);
        let whole = async {
            if let Some(spares) = spares {
                return spares.fetch(exchange.clone(), limit).await;
            }
            let mut response = wire::send(exchange.clone()).await?;
            let body = response.body(limit).await?;
            Ok((response, body))
        };
        let (response, body) = self.under(answers(self.api())).reach(&exchange, 1, "a whole reply", whole).await?;
        let json = serde_json::from_slice(&body).ok();
        let text = String::from_utf8_lossy(&body).into_owned();
        let reply = Reply { cx: self.clone(), exchange, status: response.status.as_u16(), text, json };
        if self.api() == Api::OpenBot {
            reply.inspect(&response);
        }
        Ok(reply)
    }

    /// Awaits the network for `exchange`, and tells a host that is dead from one that is slow or rude.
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
        let outcome = self.within(timeouts, expected, work).await?;
        self.point_at(exchange);
        match outcome {
            Ok(value) => Ok(value),
            Err(error) => {
                self.ensure_alive().await?;
                if error.get_ref().is_some_and(|cause| cause.is::<Lapsed>()) {
                    return Err(Stop::Lapsed);
                }
                self.point_at(exchange);
                Err(self.miss(expected, error.to_string()))
            }
        }
    }

    /// Reports a host that has died, once, and spares all other checks the attempt.
    pub(super) async fn ensure_alive(&self) -> Checked {
        tokio::time::sleep(DYING).await;
        let mut down = Vec::new();
        for api in Api::ALL {
            let Some(address) = self.run.host.endpoints().of(api).map(|endpoint| endpoint.address) else { continue };
            if let Ok(Err(_)) = tokio::time::timeout(self.run.options.timeout / 4, wire::connect(address)).await {
                down.push(api);
            }
        }
        if let Some(outage) = self.run.outage(self.api()) {
            return Err(outage);
        }
        if !down.contains(&self.api()) {
            return Ok(());
        }
        let requirement = answers(self.api());
        down.into_iter().for_each(|api| self.run.declare_outage(api, Stop::Blocked(requirement)));
        let death = self.under(requirement).miss("the host to stay up", "nothing listens on its port any more");
        Err(death.amend(|miss| miss.finding.detail = self.run.host.last_words()))
    }

    /// Notes a document that does not fit its schema.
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

    /// A document as its type. One that is too far from its schema for that has been noted, and stops the check.
    pub(super) fn parse<T: Wire>(&self, document: Option<&Value>) -> Checked<T> {
        T::deserialize(document.unwrap_or(&Value::Null)).map_err(|error| {
            self.validate(T::schema(), document);
            self.under(T::schema().requirement)
                .miss(format!("JSON that fits the schema {}", T::schema().name), error.to_string())
        })
    }
}

/// A whole reply, to be judged under the requirement of the context that sent it.
pub struct Reply {
    cx: Cx,
    exchange: Rc<Exchange>,
    pub status: u16,
    pub text: String,
    pub json: Option<Value>,
}

impl Reply {
    /// Notes what any reply of OpenBot's may get wrong.
    fn inspect(&self, response: &Response) {
        if !response.is_of_type(JSON) {
            self.cx.note(
                http::JSON_REPLIES,
                format!("Content-Type: {JSON}"),
                format!("{:?}", response.header("content-type")),
            );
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

    /// Expects this very status.
    pub fn is(self, status: u16) -> Checked<Self> {
        if self.status == status { Ok(self) } else { Err(self.mismatch(&format!("status {status}"))) }
    }

    /// Expects the success of its route, which proves nothing where even ordinary requests fail.
    pub fn succeeds(self) -> Checked<Self> {
        let route = self.exchange.request.route.expect("only a route has a success");
        if self.status == 409 && route.spends_limit && !self.cx.run.options.disposable {
            return skip("needs an agent that can take work");
        }
        self.is(route.success.as_u16()).given(&[promise(route)])
    }

    /// Expects a 4xx, and warns of any but the vendor's.
    pub fn is_refused(&self, usual: u16) -> Checked {
        if !self.is_refusal() || self.status == 429 {
            return Err(self.mismatch(&format!("a 4xx such as {usual}")));
        }
        self.prefer(usual);
        Ok(())
    }

    /// Warns of any status but the vendor's.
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

    /// Expects of the reply what `holds` says.
    pub fn ensure(&self, holds: bool, expected: impl AsRef<str>) -> Checked {
        self.cx.point_at(&self.exchange);
        if holds { Ok(()) } else { Err(self.cx.miss(expected, "the reply below")) }
    }

    /// The miss of a wrong status. A 429 out of place is the limit's fault, whatever was being tried.
    pub fn mismatch(&self, expected: &str) -> Stop {
        let (cx, found) = (&self.cx, format!("status {}", self.status));
        cx.point_at(&self.exchange);
        let blame = |requirement, witnesses: &[Requirement]| {
            let miss = cx.under(requirement).miss(format!("{expected}, from an agent with requests left"), &found);
            miss.amend(|miss| miss.witnesses.extend(witnesses))
        };
        let spends = self.exchange.request.route.is_some_and(|route| route.spends_limit);
        match cx.check.requirement {
            // The list may have led the check to an agent that is off.
            _ if self.status == 403 => cx.miss(expected, found).amend(|miss| miss.witnesses.push(agents::ALLOWED_ONLY)),
            _ if self.status != 429 || cx.api() != Api::OpenBot => cx.miss(expected, found),
            _ if !cx.run.options.disposable => Stop::Skip("needs an agent whose hourly limit is not spent".into()),
            _ if !spends => cx.under(limit::FREE_ROUTES).miss(expected, found),
            own if own == limit::PER_AGENT => blame(own, &[]),
            own if own.section() == limit::HOURLY.section() => blame(own, &[limit::HOURLY, limit::PER_AGENT]),
            _ => blame(limit::HOURLY, &[limit::PER_AGENT, limit::REFUSALS, limit::FREE_ROUTES]),
        }
    }
}
