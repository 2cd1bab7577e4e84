//! Tests one rule on each route.

use agentwire_spec::openbot::routes::{self, ChangeSettings, SendMessage};
use agentwire_spec::requirements::openbot::{answer, approval, delivery, message, run};
use agentwire_spec::{Requirement, Route, RouteInfo};

use super::WANTS_LENGTH;
use super::per_route::{Decoy, Plan, has_its_effect, probe_live};
use super::refusals::{DECOY_FAULTS, Probe, Prober};
use crate::runner::needs::{Spend, turns};
use crate::runner::{Checked, Cx, Needs, skip};
use crate::wire::Request;

pub const ALL_ROUTES: &[&RouteInfo] = routes::ALL;

/// The routes of OpenBot that are `wanted`, in the order of the table.
pub fn routes_where(wanted: impl Fn(&RouteInfo) -> bool) -> Vec<&'static RouteInfo> {
    ALL_ROUTES.iter().copied().filter(|route| wanted(route)).collect()
}

/// The routes that read a body.
pub fn body_routes() -> Vec<&'static RouteInfo> {
    routes_where(|route| route.request.is_some())
}

/// The routes that name an agent.
pub fn agent_routes() -> Vec<&'static RouteInfo> {
    routes_where(|route| route.parameters().next().is_some())
}

/// What [`every_route_takes`] needs: a turn for each route except the settings route.
pub const EVERY_ROUTE: Needs = turns(4).routines();
/// The prerequisites of [`every_route_takes`], which has to see that text has reached the agent.
pub const TEXT_ARRIVES: [Requirement; 5] =
    [delivery::ANSWER, message::TEXT, run::EVENT, answer::RESUMES, approval::RESUMES];

/// Sends a valid request to each body route in the unusual but legal form that `vary` gives it.
pub async fn every_route_takes(cx: &Cx, vary: impl Fn(Request) -> Request) -> Checked {
    let agent = cx.agent();
    let send = async |request: Request| {
        let varied = vary(request.clone());
        let may_want_length = varied.framing.lacks_length();
        let reply = cx.send(varied).await?;
        if reply.is_success() {
            return Ok(reply);
        }
        // The variation is the cause only if the host accepts the usual form. Sending that also lets a waiting turn
        // continue.
        cx.call(request).await?;
        if reply.status == 411 && may_want_length { skip(WANTS_LENGTH) } else { reply.succeeds() }
    };
    let mut routes = body_routes();
    // A change comes first, while the agent is idle. A message comes next, since it is the simplest kind of work.
    routes.sort_by_key(|&route| (route != ChangeSettings::INFO, route != SendMessage::INFO));
    cx.on_each(&routes, async |route| has_its_effect(cx, &agent, route, &send).await).await
}

/// Calls `break_rule` with a probe for each of `routes` that the host has. A miss on one route does not skip the
/// others.
pub async fn every_route_refuses(
    cx: &Cx,
    routes: &[&'static RouteInfo],
    break_rule: impl AsyncFn(&Probe<'_>) -> Checked,
) -> Checked {
    let (routes, access) = (cx.existing(routes)?, Access::take(cx).await);
    let agent = if access == Access::None { cx.bystander()? } else { cx.agent() };
    let prober = Prober::new(cx, &agent, routes, break_rule);
    match access {
        Access::Full => probe_live(&prober).await.unwrap_or_else(|stop| prober.parts.add(Err(stop))),
        Access::NoTurns => prober.message_alone().await,
        Access::None => {}
    }
    for route in prober.untried() {
        let other_faults = if matches!(Plan::of(route).decoy, Decoy::Read) { &[] } else { DECOY_FAULTS };
        prober.probe(agent.decoy(route), other_faults, None).await;
    }
    prober.parts.sum_up()
}

/// How much the probes may do to an agent. A route that needs more access is probed with a decoy.
#[derive(PartialEq)]
enum Access {
    /// The check has leased an agent with enough requests left for each route.
    Full,
    /// The host is disposable, but no agent has enough requests left.
    NoTurns,
    None,
}

impl Access {
    async fn take(cx: &Cx) -> Self {
        match cx.leased(0) {
            Some(_) => Self::Full,
            None if cx.run.options.disposable && cx.lease(1, Spend::Requests(0), None).await.is_ok() => Self::NoTurns,
            None => Self::None,
        }
    }
}
