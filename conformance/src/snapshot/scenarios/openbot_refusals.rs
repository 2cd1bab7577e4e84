//! OpenBot's refusals: a scenario for each cause, on every route that has it.

use agentwire_spec::control::Action;
use agentwire_spec::limits::{BODY_BYTES, KEY_CHARS, PAYLOAD_CHARS};
use agentwire_spec::openbot::routes::*;
use agentwire_spec::requirements::openbot::host::ANSWERS;
use agentwire_spec::{Route, RouteInfo};
use http::Method;
use serde_json::json;

use super::{FOREIGN_HOST, ORIGIN, greeting};
use crate::drive::{Agent, Plan, agent_routes, body_routes, marker, random_id, routes_where};
use crate::runner::needs::{NOTHING, WHOLE_AGENT, turns};
use crate::runner::{Checked, Cx, checks, skip};
use crate::wire::Request;

checks! {
    ANSWERS, NOTHING => no_token;
    ANSWERS, NOTHING => web_page;
    ANSWERS, NOTHING.disposable() => local_scripts_off;
    ANSWERS, NOTHING => unknown_agent;
    ANSWERS, NOTHING => unknown_ids;
    ANSWERS, NOTHING => unknown_route;
    ANSWERS, NOTHING => not_json;
    ANSWERS, NOTHING => wrong_fields;
    ANSWERS, NOTHING => wrong_media_type;
    ANSWERS, NOTHING => long_body;
    ANSWERS, NOTHING => long_payload;
    ANSWERS, turns(1) => long_key;
    ANSWERS, turns(1).scripted().changing() => busy_agent;
    ANSWERS, turns(2).routines().control(&["hide", "unhide"]) => hidden_agent;
    ANSWERS, WHOLE_AGENT.routines() => hourly_limit;
}

async fn no_token(cx: &Cx) -> Checked {
    show_decoys(cx, |_| true, |request| request.without("Authorization")).await
}

async fn web_page(cx: &Cx) -> Checked {
    cx.show(cx.list_request().header("Host", FOREIGN_HOST)).await?;
    show_decoys(cx, |_| true, |request| request.header("Origin", ORIGIN)).await
}

async fn local_scripts_off(cx: &Cx) -> Checked {
    let Some(id) = &cx.run.target().off_agent else { return skip("needs `offAgent` in the target") };
    show_routes_of(cx, &cx.agent_with_id(id)).await
}

async fn unknown_agent(cx: &Cx) -> Checked {
    show_routes_of(cx, &cx.agent_with_id(&random_id())).await
}

async fn unknown_ids(cx: &Cx) -> Checked {
    show_decoys(cx, |route| route.parameters().count() > 1, |request| request).await
}

async fn unknown_route(cx: &Cx) -> Checked {
    cx.show(cx.endpoint().request(Method::GET, "/no-such-path")).await?;
    cx.show(cx.bystander()?.request(SendMessage::INFO, "").method(Method::GET)).await.map(drop)
}

async fn not_json(cx: &Cx) -> Checked {
    show_decoys(cx, reads_body, |request| request.raw_json("{")).await
}

async fn wrong_fields(cx: &Cx) -> Checked {
    let agent = cx.bystander()?;
    for route in body_routes() {
        let body = Plan::of(route).wrong_body.expect("a route that reads a body has a wrong one");
        cx.show(agent.decoy(route).json(&body)).await?;
    }
    Ok(())
}

async fn wrong_media_type(cx: &Cx) -> Checked {
    show_decoys(cx, reads_body, |request| request.header("Content-Type", "text/plain")).await
}

async fn long_body(cx: &Cx) -> Checked {
    show_decoys(cx, reads_body, |request| request.padded_to(BODY_BYTES + 1)).await
}

async fn long_payload(cx: &Cx) -> Checked {
    cx.show(cx.bystander()?.run(&random_id(), json!({ "payload": "x".repeat(PAYLOAD_CHARS + 1) }))).await.map(drop)
}

async fn long_key(cx: &Cx) -> Checked {
    cx.show(cx.agent().keyed_message(&greeting(), &"k".repeat(KEY_CHARS + 1))).await.map(drop)
}

async fn busy_agent(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    cx.show(agent.request(ClearContext::INFO, "")).await?;
    agent.release(&held).await.map(drop)
}

async fn hidden_agent(cx: &Cx) -> Checked {
    let agent = cx.agent();
    cx.act(Action::Hide { agent: agent.id.clone() }).await?;
    show_work(cx, &agent).await?;
    cx.act(Action::Unhide { agent: agent.id.clone() }).await
}

async fn hourly_limit(cx: &Cx) -> Checked {
    let (agent, key) = (cx.agent(), marker());
    for _ in 0..cx.limit()? {
        cx.send(agent.keyed_message(&greeting(), &key)).await?;
    }
    show_work(cx, &agent).await
}

fn reads_body(route: &RouteInfo) -> bool {
    route.request.is_some()
}

/// Shows a decoy for each `wanted` route, changed by `break_rule`. It has no effect even if the host does not enforce
/// the rule.
async fn show_decoys(cx: &Cx, wanted: fn(&RouteInfo) -> bool, break_rule: fn(Request) -> Request) -> Checked {
    let agent = cx.bystander()?;
    for route in routes_where(wanted) {
        cx.show(break_rule(agent.decoy(route))).await?;
    }
    Ok(())
}

async fn show_routes_of(cx: &Cx, agent: &Agent) -> Checked {
    for route in agent_routes() {
        cx.show(if reads_body(route) { agent.decoy(route) } else { agent.request(route, &random_id()) }).await?;
    }
    Ok(())
}

async fn show_work(cx: &Cx, agent: &Agent) -> Checked {
    cx.show(agent.message("Hello.")).await?;
    cx.show(agent.run(agent.routine()?, json!({}))).await.map(drop)
}
