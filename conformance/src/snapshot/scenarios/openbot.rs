//! Scenarios for the normal use of OpenBot's routes.

use std::time::Duration;

use agentwire_spec::Route;
use agentwire_spec::control::Action;
use agentwire_spec::openbot::routes::*;
use agentwire_spec::openbot::{AccountId, Decision, Effort, Pending};
use agentwire_spec::requirements::openbot::host::ANSWERS;
use agentwire_spec::script::{Ask, Await, Step};
use serde_json::{Value, json};

use super::greeting;
use crate::drive::{Agent, Catalogue, ECHO_INPUT, approve, fail, marker, say};
use crate::runner::needs::{NOTHING, WHOLE_AGENT, turns};
use crate::runner::{Checked, Cx, checks, skip};

checks! {
    ANSWERS, NOTHING => agent_list;
    ANSWERS, turns(2) => message;
    ANSWERS, turns(2).scripted() => queue;
    ANSWERS, turns(1).scripted() => failed_turn;
    ANSWERS, turns(2).scripted().control(&["cancel-delivery", "stop-turn"]) => stopped_work;
    ANSWERS, turns(1).scripted().routines() => run;
    ANSWERS, WHOLE_AGENT.scripted().routines() => woken_wait;
    ANSWERS, turns(1).suited(|agent, target| agent.routines.iter().any(|it| target.skipping_routines.contains(&it.id)))
        .control(&["set-usage-limit", "lift-usage-limit"]) => dropped_run;
    ANSWERS, turns(1).scripted() => question;
    ANSWERS, turns(1).scripted() => approval;
    ANSWERS, WHOLE_AGENT.scripted() => secret_question;
    ANSWERS, WHOLE_AGENT.scripted() => browser_takeover;
    ANSWERS, WHOLE_AGENT.changing() => settings;
    ANSWERS, WHOLE_AGENT.changing() => new_chat;
}

async fn agent_list(cx: &Cx) -> Checked {
    cx.show(cx.list_request()).await.map(drop)
}

async fn message(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let message = agent.keyed_message(&greeting(), &marker());
    let receipt = cx.show(message.clone()).await?;
    show_ending(cx, &agent, id(cx, &receipt, "/deliveries/0/id")?).await?;
    cx.show(message).await.map(drop)
}

async fn queue(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let held = agent.hold().await?;
    let receipt = cx.show(agent.message(&greeting())).await?;
    let queued = id(cx, &receipt, "/deliveries/0/id")?;
    for delivery in [queued, &held.delivery] {
        cx.show(agent.request(ReadDelivery::INFO, delivery)).await?;
    }
    agent.release(&held).await?;
    agent.ended(queued).await.map(drop)
}

async fn failed_turn(cx: &Cx) -> Checked {
    let agent = cx.agent();
    show_ending(cx, &agent, &agent.play(&[say("So far so good."), fail("The disk is full.")]).await?).await
}

async fn stopped_work(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (held, queued) = (agent.hold().await?, agent.tell(&greeting()).await?);
    cx.act(Action::CancelDelivery { agent: agent.id.clone(), delivery: queued.clone() }).await?;
    cx.act(Action::StopTurn { agent: agent.id.clone() }).await?;
    show_ending(cx, &agent, &queued).await?;
    show_ending(cx, &agent, &held.delivery).await
}

async fn run(cx: &Cx) -> Checked {
    show_run(cx, &cx.agent(), json!({})).await
}

async fn woken_wait(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let wait = agent.says(&[Step::Await(Await { note: "Report on the build.".into(), routine_id: None })]).await?;
    show_run(cx, &agent, json!({ "waitId": wait.trim() })).await
}

async fn dropped_run(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let Some(routine) = agent.routines.iter().find(|it| cx.run.target().skipping_routines.contains(&it.id)) else {
        return skip("needs `skippingRoutines` in the target");
    };
    agent.reach_usage_limit(Duration::from_secs(3600)).await?;
    cx.show(agent.run(&routine.id, json!({}))).await?;
    agent.lift_usage_limit().await
}

async fn question(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let ask = Ask { options: Some(vec!["Debug".into(), "Release".into()]), ..which_build() };
    let delivery = agent.play(&[Step::Ask(ask)]).await?;
    let is_ours =
        |pending: Pending| pending.prompts.into_iter().find(|it| it.questions.iter().any(|it| it.id == QUESTION));
    let prompt = show_pending(cx, &agent, &delivery, is_ours).await?;
    let answer = agent.answer(&prompt.request_id, QUESTION, &["Debug"]);
    cx.show(answer.clone()).await?;
    agent.ended(&delivery).await?;
    cx.show(answer).await?;
    cx.show(agent.request(ListPending::INFO, "")).await.map(drop)
}

async fn approval(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let command = "deploy --header 'Authorization: Bearer 0123456789abcdefghijklmnopqrstuvwxyz'";
    let delivery = agent.play(&[approve(command)]).await?;
    let is_ours = |pending: Pending| {
        pending
            .approvals
            .into_iter()
            .find(|it| it.proposal.command.as_ref().is_some_and(|it| it.starts_with("deploy --header")))
    };
    let approval = show_pending(cx, &agent, &delivery, is_ours).await?;
    cx.show(agent.decision(&approval.request_id, Decision::Decline)).await?;
    agent.ended(&delivery).await?;
    cx.show(agent.decision(&approval.request_id, Decision::Decline)).await.map(drop)
}

async fn secret_question(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let delivery = agent.play(&[Step::Ask(Ask { secret: true, ..which_build() })]).await?;
    let prompt = show_pending(cx, &agent, &delivery, |mut pending| pending.prompts.pop()).await?;
    cx.show(agent.answer(&prompt.request_id, QUESTION, &["Debug"])).await.map(drop)
}

async fn browser_takeover(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let delivery = agent.play(&[Step::Takeover("Please sign in.".into())]).await?;
    show_pending(cx, &agent, &delivery, |mut pending| pending.browser_takeovers.pop()).await.map(drop)
}

async fn settings(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let valid = json!({ "reasoningEffort": Effort::High, "providerAccountId": AccountId::DEFAULT });
    cx.show(agent.change(valid)).await?;
    cx.show(agent.change(json!({ "model": Catalogue::UNLISTED }))).await.map(drop)
}

async fn new_chat(cx: &Cx) -> Checked {
    cx.show(cx.agent().request(ClearContext::INFO, "")).await.map(drop)
}

const QUESTION: &str = "agentwire-build";

fn which_build() -> Ask {
    Ask { id: QUESTION.into(), question: "Which build?".into(), options: None, secret: false }
}

fn id<'a>(cx: &Cx, reply: &'a Value, pointer: &str) -> Checked<&'a str> {
    reply.pointer(pointer).and_then(Value::as_str).ok_or_else(|| cx.miss(format!("an id at {pointer}"), "none"))
}

/// Shows a run, whose answer echoes the agent's input.
async fn show_run(cx: &Cx, agent: &Agent, mut body: Value) -> Checked {
    body["payload"] = cx.script(&[ECHO_INPUT])?.into();
    let receipt = cx.show(agent.run(agent.routine()?, body)).await?;
    show_ending(cx, agent, id(cx, &receipt, "/deliveryId")?).await
}

/// Shows a delivery after it has ended. The reply is shown even if it cannot be parsed.
async fn show_ending(cx: &Cx, agent: &Agent, delivery: &str) -> Checked {
    let ended = agent.ended(delivery).await;
    cx.show(agent.request(ReadDelivery::INFO, delivery)).await?;
    ended.map(drop)
}

/// Shows the pending list after `pick` has found the delivery's request in it, or has failed to.
async fn show_pending<T>(cx: &Cx, agent: &Agent, delivery: &str, pick: impl Fn(Pending) -> Option<T>) -> Checked<T> {
    let found = agent.needs_person(delivery, ANSWERS, pick).await;
    cx.show(agent.request(ListPending::INFO, "")).await?;
    found
}
