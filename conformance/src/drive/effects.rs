//! Functions that pass a valid request with a body to `send`, and then verify that the request had its effect.

use agentwire_spec::openbot::Decision;
use agentwire_spec::openbot::routes::{AnswerPrompt, ReadDelivery, RunRoutine};
use agentwire_spec::script::Step;
use agentwire_spec::{Route, RouteInfo};
use serde_json::json;

use super::{Agent, ECHO_INPUT, Reply, approve, marker, question};
use crate::runner::{Checked, Cx, quote, skip};
use crate::wire::Request;

pub async fn change(cx: &Cx, agent: &Agent, send: &impl AsyncFn(Request) -> Checked<Reply>) -> Checked {
    // An agent may be busy for a moment after the last check's turn.
    let change = agent.change(json!({ "providerAccountId": null }));
    cx.send_change(change.clone()).await?;
    send(change).await.map(drop)
}

pub async fn work(
    cx: &Cx,
    agent: &Agent,
    route: &RouteInfo,
    send: &impl AsyncFn(Request) -> Checked<Reply>,
) -> Checked {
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
    cx.ensure(input.contains(&words), format!("the agent's input to contain {}", quote(&words)), input)
}

pub async fn response(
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
