//! Finds out which routes a host has. A new host has only a few, and each missing route should be reported only once.
//!
//! A route exists if the host treats it differently from an unknown path. Until the suite has seen that difference, a
//! refusal on the route proves no rule.

use std::cell::RefCell;

use agentwire_spec::openbot::routes::{ListAgents, ListPending, SendMessage};
use agentwire_spec::winclaw::routes::StreamTask;
use agentwire_spec::{Api, Route, RouteInfo};
use anyhow::bail;
use http::Method;

use super::per_route::{Decoy, Permit, Plan};
use crate::runner::needs::Spend;
use crate::runner::{Checked, Cx, Kind, Stop, answers, skip};
use crate::wire::{self, Request};

const NOWHERE: &str = "nowhere";

/// The routes that are not known to exist.
#[derive(Default)]
struct Doubts(RefCell<Vec<(&'static RouteInfo, Doubt)>>);

#[derive(Clone)]
enum Doubt {
    Missing(Stop),
    /// Every request that the run is allowed to send to the route gets this status, and so does an unknown path.
    Unseen(u16),
}

/// The check that makes a missing route fail the requirement which promises it.
pub async fn the_route_exists(cx: &Cx) -> Checked {
    cx.api().routes().iter().filter(|route| route.promise == cx.requirement).try_for_each(|route| cx.needs(route))
}

/// Finds out which routes of the API the host has.
pub async fn survey_routes(cx: &Cx) -> anyhow::Result<()> {
    let (routes, doubts) = (cx.api().routes(), cx.run.notes.get::<Doubts>());
    for &route in routes.iter().filter(|&&route| route != ListAgents::INFO) {
        match Cx::new(cx.run.clone(), cx.check).look_for(route).await {
            Ok(doubt) => doubts.0.borrow_mut().extend(doubt.map(|doubt| (route, doubt))),
            // The checks will say what is wrong with a route that does not reply.
            Err(stop) => cx.note_stop(stop),
        }
    }
    match routes.iter().map(|route| cx.doubt(route)).collect::<Option<Vec<_>>>().as_deref() {
        Some([first, ..]) => {
            let hint = match first {
                Doubt::Unseen(_) if !cx.may_run_tasks() => "; if it is, --tasks lets the suite try a task",
                _ => "",
            };
            let (address, api) = (cx.endpoint().authority, cx.api());
            bail!("the server at {address} has no route of {api}'s API, so this is not that API{hint}")
        }
        _ => Ok(()),
    }
}

impl Cx {
    fn doubt(&self, route: &RouteInfo) -> Option<Doubt> {
        let doubts = self.run.notes.get::<Doubts>();
        doubts.0.borrow().iter().find(|(doubted, _)| *doubted == route).map(|(_, doubt)| doubt.clone())
    }

    /// Stops the check if the host lacks `route`.
    pub fn needs(&self, route: &RouteInfo) -> Checked {
        if let Some(Doubt::Missing(miss)) = self.doubt(route) { Err(miss) } else { Ok(()) }
    }

    pub fn has(&self, route: &RouteInfo) -> bool {
        self.needs(route).is_ok()
    }

    /// A route of an agent that takes no second id, and that even an incomplete host is likely to have.
    pub fn plain_route(&self) -> &'static RouteInfo {
        if self.has(ListPending::INFO) { ListPending::INFO } else { SendMessage::INFO }
    }

    /// Whether the host has `route`. If not, records that a part of the check is skipped.
    pub fn can_use(&self, route: &RouteInfo) -> bool {
        self.needs(route).inspect_err(|stop| self.leave_untried(stop.needs())).is_ok()
    }

    /// Those of `routes` that the host has. If it has none, that stops the check.
    pub fn existing(&self, routes: &[&'static RouteInfo]) -> Checked<Vec<&'static RouteInfo>> {
        match routes.iter().copied().filter(|route| self.can_use(route)).collect::<Vec<_>>() {
            none if none.is_empty() => self.needs(routes[0]).map(|()| none),
            existing => Ok(existing),
        }
    }

    /// Runs `part` on each of `routes` that the host has.
    pub async fn on_each(
        &self,
        routes: &[&'static RouteInfo],
        part: impl AsyncFnMut(&'static RouteInfo) -> Checked,
    ) -> Checked {
        self.for_each(self.existing(routes)?, part).await
    }

    /// Skips the check if this status might just mean that the route does not exist.
    pub(super) fn skip_if_route_may_be_missing(&self, route: Option<&RouteInfo>, status: u16) -> Checked {
        match route.and_then(|route| Some((route.name, self.doubt(route)?))) {
            Some((name, Doubt::Unseen(usual))) if usual == status => {
                let flag = if self.run.options.disposable { "a host that plays scripts" } else { "--disposable" };
                skip(format!("needs {flag}, to see that the route {name} exists"))
            }
            _ => Ok(()),
        }
    }

    async fn look_for(&self, route: &'static RouteInfo) -> Checked<Option<Doubt>> {
        let decoy = match route.api {
            Api::OpenBot => self.bystander()?.decoy(route),
            Api::WinClaw => self.winclaw_decoy(route),
        };
        let (status, words) = self.status_and_words(decoy.clone()).await?;
        // Other decoys have an id that does not exist, so their 404 says nothing of the route.
        let has_real_ids = route.api == Api::OpenBot
            && route.parameters().count() == 1
            && !matches!(Plan::of(route).decoy, Decoy::UnknownAgent);
        if matches!(status, 405 | 501) || (status == 404 && has_real_ids) {
            return Ok(Some(self.missing(route, status)));
        }
        // WinClaw's API has no token, so a server that asks for one is not WinClaw.
        let is_locked = route.api == Api::WinClaw && matches!(status, 401 | 403);
        if !is_locked && self.differs_from_unknown_path(decoy.clone(), (status, words)).await? {
            return Ok(None);
        }

        let mut doubt = Some(Doubt::Unseen(status));
        let settled = self.attempt(async |cx| {
            let normal_status = cx.use_normally(route).await?;
            doubt = (normal_status == status && normal_status != route.success).then(|| cx.missing(route, status));
            Ok(())
        });
        Ok(match settled.await {
            // No client could use this route, because the route that provides its ids is missing too.
            Err(Stop::Miss(miss)) if miss.kind == Kind::MissingRoute => {
                Some(self.missing(route, self.status_of(decoy).await?))
            }
            Err(stop) => {
                self.note_stop(stop);
                doubt
            }
            Ok(()) => doubt,
        })
    }

    /// Whether the host treats a decoy, or an invalid variant of it, differently from the same request to an unknown
    /// path.
    async fn differs_from_unknown_path(&self, decoy: Request, reply: (u16, Vec<String>)) -> Checked<bool> {
        let route = decoy.route.expect("a decoy has a route");
        let word = route.path.rsplit('/').find(|segment| !segment.starts_with('{')).expect("a path has words");
        let (before, after) = decoy.path.rsplit_once(&format!("/{word}")).expect("the decoy has that path");
        let nowhere = format!("{before}/{NOWHERE}{after}");
        let differs = async |request: Request, (status, words): (u16, Vec<String>)| {
            let (its_status, its_words) = self.status_and_words(request.at(nowhere.clone())).await?;
            // A refusal may quote the path.
            let renamed = its_words.iter().map(|it| if it == NOWHERE { word } else { it });
            Checked::Ok(its_status != status || !renamed.eq(&words))
        };
        if differs(decoy.clone(), reply).await? {
            return Ok(true);
        }
        let malformed = route.request.map(|_| decoy.clone().raw_json("{"));
        for request in [decoy.method(Method::OPTIONS)].into_iter().chain(malformed) {
            if differs(request.clone(), self.status_and_words(request).await?).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The status of a reply that is not part of the API, and so is not checked against the API's rules.
    pub async fn status_of(&self, request: Request) -> Checked<u16> {
        Ok(self.status_and_words(request).await?.0)
    }

    /// The status of a reply and, for an error, the words of its body. Words that may be a time or an id are left out.
    async fn status_and_words(&self, request: Request) -> Checked<(u16, Vec<String>)> {
        let timeouts = if request.route == Some(StreamTask::INFO) { self.run.turn_timeouts() } else { 1 };
        let (cx, exchange) = (self.under(answers(self.api())), self.record(request));
        let mut response = cx.reach(&exchange, timeouts, "a reply", wire::send(exchange.clone())).await?;
        let body = if response.status.is_success() { Vec::new() } else { self.read_refusal(&mut response).await };
        let text = String::from_utf8_lossy(&body);
        let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
        let words = words.filter(|word| word.chars().all(char::is_alphabetic) && !word.is_empty());
        Ok((response.status.as_u16(), words.map(String::from).collect()))
    }

    /// The status of a request that has to succeed, if the run may send one.
    async fn use_normally(&self, route: &'static RouteInfo) -> Checked<u16> {
        if route.api == Api::WinClaw {
            if !self.may_run_tasks() {
                return skip("needs --tasks");
            }
            let (request, _held) = self.ordinary_winclaw_request(route).await?;
            return self.status_of(request).await;
        }
        let lease = async |prerequisite: &RouteInfo| {
            self.needs(prerequisite)?;
            self.lease(1, Spend::Requests(1), Some(|agent, _| !agent.routines.is_empty())).await?;
            Checked::Ok(self.agent())
        };
        let permit = Plan::of(route).permit;
        let agent = match permit {
            Permit::Read => self.bystander()?,
            Permit::Turn => lease(SendMessage::INFO).await?,
            Permit::Response => lease(ListPending::INFO).await?,
            Permit::Disposable if self.run.options.disposable => lease(route).await?,
            Permit::Disposable => return skip("needs --disposable"),
        };
        let status = self.status_of(agent.ordinary_request(route).await?).await?;
        if permit == Permit::Response && status != route.success {
            // The turn is still waiting for a response, so later checks cannot use the agent.
            self.disturb();
        }
        Ok(status)
    }

    fn missing(&self, route: &'static RouteInfo, status: u16) -> Doubt {
        let expected = format!("the route {} {}", route.method, route.path);
        let miss = self.under(route.promise).miss(expected, format!("no such route (status {status})"));
        let miss = miss.amend(|miss| miss.finding.route = Some(route.name));
        Doubt::Missing(miss.for_whole_host(Kind::MissingRoute, "the route exists"))
    }
}
