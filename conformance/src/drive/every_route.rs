//! Tries an unusual but legal form of request on each route that reads a body, and proves that it had its effect.

use agentwire_spec::openbot::Decision;
use agentwire_spec::openbot::routes::{self, *};
use agentwire_spec::requirements::openbot::{answer, approval, delivery, message, run};
use agentwire_spec::script::Step;
use agentwire_spec::{Requirement, Route, RouteInfo};
use serde_json::json;

use super::{Agent, ECHO_INPUT, Reply, WANTS_LENGTH, approve, marker, question};
use crate::runner::needs::turns;
use crate::runner::{Checked, Cx, Needs, quote, skip};
use crate::wire::Request;

pub const ALL_ROUTES: &[&RouteInfo] = routes::ALL;
pub const BODY_ROUTES: &[&RouteInfo] =
    &[RunRoutine::INFO, SendMessage::INFO, ChangeSettings::INFO, AnswerPrompt::INFO, RespondToApproval::INFO];

/// What [`every_route_takes`] needs: a turn for each route but that of the settings.
pub const EVERY_ROUTE: Needs = turns(4).routines();
/// What it rests on, to see that text has reached the agent.
pub const TEXT_ARRIVES: [Requirement; 5] =
    [delivery::ANSWER, message::TEXT, run::EVENT, answer::RESUMES, approval::RESUMES];

/// Sends a valid request to each body route, after `vary` has had it.
pub async fn every_route_takes(cx: &Cx, vary: impl Fn(Request) -> Request) -> Checked {
    let agent = cx.agent();
    let send = async |request: Request| {
        let varied = vary(request.clone());
        let may_want_length = varied.framing.lacks_length();
        let reply = cx.send(varied).await?;
        if reply.is_success() {
            return Ok(reply);
        }
        // The form is to blame only if the host takes the request in its usual form, which also lets a turn go on.
        cx.call(request).await?;
        if reply.status == 411 && may_want_length { skip(WANTS_LENGTH) } else { reply.succeeds() }
    };
    let routes =
        [ChangeSettings::INFO, SendMessage::INFO, RunRoutine::INFO, AnswerPrompt::INFO, RespondToApproval::INFO];
    cx.on_each(&routes, async |route| match route {
        _ if route == ChangeSettings::INFO => change(cx, &agent, &send).await,
        _ if route.spends_limit => work(cx, &agent, route, &send).await,
        _ => response(cx, &agent, route, &send).await,
    })
    .await
}

async fn change(cx: &Cx, agent: &Agent, send: &impl AsyncFn(Request) -> Checked<Reply>) -> Checked {
    // An agent may be busy for a moment after the last check's turn.
    let change = agent.change(json!({ "providerAccountId": null }));
    cx.send_change(change.clone()).await?;
    send(change).await.map(drop)
}

async fn work(cx: &Cx, agent: &Agent, route: &RouteInfo, send: &impl AsyncFn(Request) -> Checked<Reply>) -> Checked {
    let words = format!("构建完成 🙂 {}", marker());
    let text = format!("{words}\n{}", cx.script_or_harmless(&[ECHO_INPUT]));
    let is_run = route == RunRoutine::INFO;
    let reply =
        send(if is_run { agent.run(agent.routine()?, json!({ "payload": text })) } else { agent.message(&text) });
    let reply = reply.await?;
    if !cx.has(ReadDelivery::INFO) {
        return Ok(());
    }
    let delivery = if is_run { agent.follow(reply).await? } else { reply.receipt()?.delivery.id };
    if !cx.plays(&[ECHO_INPUT]) {
        return agent.let_end(&delivery).await;
    }
    let input = agent.answer_of(&delivery).await?;
    cx.ensure(input.contains(&words), format!("the agent's input to hold {}", quote(&words)), input)
}

async fn response(
    cx: &Cx,
    agent: &Agent,
    route: &RouteInfo,
    send: &impl AsyncFn(Request) -> Checked<Reply>,
) -> Checked {
    let is_answer = route == AnswerPrompt::INFO;
    if let Err(stop) = cx.script(&[if is_answer { Step::Ask(question()) } else { approve("") }]) {
        return skip(stop.needs());
    }
    let (response, delivery, said) = if is_answer {
        let asked = agent.ask(question()).await?;
        (agent.answer(&asked.prompt.request_id, &asked.question_id, &["发布"]), asked.delivery, "发布")
    } else {
        let held = agent.hold().await?;
        (agent.decision(&held.approval.request_id, Decision::Decline), held.delivery, Decision::Decline.as_str())
    };
    send(response).await?;
    cx.ensure_eq("the response that the agent got", agent.answer_of(&delivery).await?, said)
}
