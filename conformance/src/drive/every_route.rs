//! Tries an unusual but legal form of request on each route that reads a body, and proves that it had its effect.

use agentwire_spec::openbot::Decision;
use agentwire_spec::openbot::routes::{self, *};
use agentwire_spec::requirements::openbot::{answer, approval, message, run};
use agentwire_spec::script::Step;
use agentwire_spec::{Requirement, Route, RouteInfo};
use serde_json::json;

use super::{Agent, ECHO_INPUT, Reply, WANTS_LENGTH, approve, marker, question};
use crate::runner::{Checked, Cx, skip};
use crate::wire::Request;

pub const ALL_ROUTES: &[&RouteInfo] = routes::ALL;
pub const BODY_ROUTES: &[&RouteInfo] =
    &[RunRoutine::INFO, SendMessage::INFO, ChangeSettings::INFO, AnswerPrompt::INFO, RespondToApproval::INFO];

/// Sends a valid request to each body route, after `vary` has had it. Takes four of the agent's requests.
pub async fn every_route_takes(cx: &Cx, vary: impl Fn(Request) -> Request) -> Checked {
    let agent = cx.agent();
    let send = async |request: Request| {
        let varied = vary(request);
        let may_want_length = varied.framing.lacks_length();
        match cx.send(varied).await? {
            reply if reply.status == 411 && may_want_length => skip(WANTS_LENGTH),
            reply => reply.succeeds(),
        }
    };
    // An agent may be busy for a moment after the last check's turn.
    let change = agent.change(json!({ "providerAccountId": null }));
    cx.send_change(change.clone()).await?;
    send(change).await?;
    work(cx, &agent, &send).await?;

    if !cx.can_try(&[Step::Ask(question()), approve("")]) {
        return Ok(());
    }
    let asked = agent.ask(question()).await?;
    send(agent.answer(&asked.prompt.request_id, &asked.question_id, &["发布"])).await?;
    cx.rely_on(answer::RESUMES);
    cx.ensure_eq("the answer that the agent got", agent.answer_of(&asked.delivery).await?, "发布")?;

    let held = agent.hold().await?;
    send(agent.decision(&held.approval.request_id, Decision::Decline)).await?;
    cx.rely_on(approval::RESUMES);
    cx.ensure_eq("the decision that the agent got", agent.answer_of(&held.delivery).await?, Decision::Decline.as_str())
}

async fn work(cx: &Cx, agent: &Agent, send: &impl AsyncFn(Request) -> Checked<Reply>) -> Checked {
    let words = format!("构建完成 🙂 {}", marker());
    let echoes = cx.plays(&[ECHO_INPUT]);
    let text = format!("{words}\n{}", cx.script_or_harmless(&[ECHO_INPUT]));
    let arrives = async |delivery: String, promise: Requirement| {
        if !echoes {
            return agent.ended(&delivery).await.map(drop);
        }
        let input = agent.answer_of(&delivery).await?;
        cx.rely_on(promise);
        cx.ensure(input.contains(&words), format!("the agent's input to hold {words:?}"), input)
    };
    arrives(send(agent.message(&text)).await?.receipt()?.delivery.id, message::TEXT).await?;
    let Some(routine) = agent.routines.first() else {
        cx.leave_untried("needs an agent with a routine");
        return Ok(());
    };
    let receipt = send(agent.run(&routine.id, json!({ "payload": text }))).await?;
    arrives(agent.follow(receipt).await?, run::EVENT).await
}
