use super::pending::{secret_questions, take_over};
use super::prelude::*;

checks! {
    answer::RESUMES, turns(3).scripted() => labels_and_free_text_reach_the_agent;
    answer::FIELDS, NOTHING => anything_but_lists_of_strings_is_refused;
    answer::SIZE, NOTHING => too_many_answers_get_400;
    answer::EXPIRED, turns(2).scripted() => a_second_answer_gets_409;
    answer::EXPIRED, turns(1).scripted() => of_answers_at_once_one_wins;
    answer::NOT_OPEN, NOTHING => an_id_of_nothing_is_refused;
    answer::NOT_OPEN, turns(2).on_agents(2).scripted() => only_the_agents_own_prompt_takes_it;
    answer::SECRET, WHOLE_AGENT.on_agents(2).scripted() => a_secret_question_takes_no_answer;
    answer::SECRET, WHOLE_AGENT.scripted() => a_takeover_takes_no_response;
}

const ANSWER: &[&agentwire_spec::RouteInfo] = &[AnswerPrompt::INFO];

pub async fn reaches_the_agent(cx: &Cx, agent: &Agent, values: &[&str]) -> Checked {
    let asked = agent.ask(Ask { options: Some(vec!["Debug".into(), "Release".into()]), ..question() }).await?;
    agent.reply(&asked, values).await?;
    let cx = cx.under(answer::RESUMES);
    cx.ensure_eq("what the agent got", agent.answer_of(&asked.delivery).await?, values.join(", "))?;
    let open = agent.open_requests().await?;
    cx.ensure(!open.contains(&asked.prompt.request_id), "the prompt to have left the pending list", open)
}

async fn labels_and_free_text_reach_the_agent(cx: &Cx) -> Checked {
    for values in [&["Release"][..], &["Release", "Debug"], &[AWKWARD_TEXT]] {
        reaches_the_agent(cx, &cx.agent(), values).await?;
    }
    Ok(())
}

/// The probe's request, with `value` in place of the answer to its question.
fn answering(probe: &Probe<'_>, value: Value) -> Request {
    let mut body = probe.request().document();
    body["answers"].as_object_mut().into_iter().flatten().for_each(|(_, answer)| *answer = value.clone());
    probe.request().json(&body)
}

async fn anything_but_lists_of_strings_is_refused(cx: &Cx) -> Checked {
    every_route_refuses(cx, ANSWER, async |probe| {
        probe.is_refused(400, probe.request().without_field("answers")).await?;
        for answers in [Value::Null, json!("Debug"), json!(["Debug"]), json!([["Debug"]])] {
            probe.is_refused(400, probe.request().with_field("answers", answers)).await?;
        }
        for value in [Value::Null, json!("Debug"), json!([7]), json!(["Debug", null]), json!({ "0": "Debug" })] {
            probe.is_refused(400, answering(probe, value)).await?;
        }
        Ok(())
    })
    .await
}

async fn too_many_answers_get_400(cx: &Cx) -> Checked {
    every_route_refuses(cx, ANSWER, async |probe| {
        probe.gets(400, answering(probe, json!(vec!["Debug"; ANSWER_VALUES + 1]))).await?;
        let answers: serde_json::Map<_, _> =
            (0..=ANSWERED_QUESTIONS).map(|number| (format!("q{number}"), json!(["Debug"]))).collect();
        probe.gets(400, probe.request().with_field("answers", answers)).await
    })
    .await
    .given(&[answer::FIELDS])
}

async fn a_second_answer_gets_409(cx: &Cx) -> Checked {
    let (agent, ask) = (cx.agent(), question());
    let first = agent.ask(ask.clone()).await?;
    agent.reply(&first, &["first"]).await?;
    let late = agent.answer(&first.prompt.request_id, &ask.id, &["late"]);
    cx.send(late.clone()).await?.is(409)?;

    // Nor does it fall to the same question when that is asked again.
    let second = agent.ask(ask).await?;
    cx.send(late).await?.is(409).given(&[pending::FRESH_IDS, answer::NOT_OPEN])?;
    agent.still_waits(&second.delivery, &second.prompt.request_id).await?;
    agent.reply(&second, &["second"]).await.map(drop)
}

async fn of_answers_at_once_one_wins(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let asked = agent.ask(question()).await?;
    let values = ["one", "two", "three", "four", "five", "six"];
    let replies =
        cx.race(values.map(|value| agent.answer(&asked.prompt.request_id, &asked.question_id, &[value]))).await?;
    let winner = super::approval::one_wins(cx, replies).given(&[answer::RESUMES])?;
    cx.rely_on(answer::RESUMES);
    cx.ensure_eq(
        "what the agent got",
        agent.answer_of(&asked.delivery).await.given(&[answer::RESUMES])?,
        values[winner],
    )
}

async fn an_id_of_nothing_is_refused(cx: &Cx) -> Checked {
    cx.send(cx.bystander()?.decoy(AnswerPrompt::INFO)).await?.is_refused(409)
}

async fn only_the_agents_own_prompt_takes_it(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let asked = agent.ask(question()).await?;
    let (id, question_id) = (&asked.prompt.request_id, &asked.question_id);
    for (agent, id) in [(&other, id), (&agent, &lookalike(id)), (&agent, &ghost())] {
        cx.send(agent.answer(id, question_id, &["Debug"])).await?.is_refused(409)?;
    }
    cx.send(agent.answer(&"r".repeat(REQUEST_ID_CHARS + 1), question_id, &["Debug"])).await?.is_refused(400)?;
    agent.still_waits(&asked.delivery, id).await?;
    agent.reply(&asked, &["Debug"]).await?;

    let held = agent.hold().await?;
    let reply = cx.send(agent.answer(&held.approval.request_id, question_id, &["accept"])).await?;
    reply.ensure(reply.is_refusal(), "a 4xx for an answer to an approval")?;
    agent.still_waits(&held.delivery, &held.approval.request_id).await?;
    agent.release(&held).await.map(drop)
}

/// Expects both routes to refuse a request that only the app can settle.
async fn is_for_the_app(cx: &Cx, agent: &Agent, delivery: &str, id: &str, question_id: &str) -> Checked {
    let empty = agent.answer(id, question_id, &[]).with_field("answers", json!({}));
    cx.send(agent.answer(id, question_id, &["hunter2"])).await?.is_refused(409).given(&[answer::NOT_OPEN])?;
    let reply = cx.send(empty).await?;
    reply.ensure(reply.is_refusal(), "a 4xx").given(&[answer::NOT_OPEN])?;
    for decision in Decision::ALL {
        cx.send(agent.decision(id, *decision)).await?.is_refused(409).given(&[approval::NOT_OPEN])?;
    }
    agent.still_waits(delivery, id).await.given(&[answer::NOT_OPEN, approval::NOT_OPEN])
}

async fn a_secret_question_takes_no_answer(cx: &Cx) -> Checked {
    let [secret, _, labelled] = secret_questions();
    for (agent, question) in cx.agents::<2>().into_iter().zip([secret, labelled]) {
        let asked = agent.ask_in_secret(question).await?;
        is_for_the_app(cx, &agent, &asked.delivery, &asked.prompt.request_id, &asked.question_id)
            .await
            .given(&[pending::SECRET])?;
    }
    Ok(())
}

async fn a_takeover_takes_no_response(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (delivery, id) = take_over(&agent, "Sign in.").await?;
    is_for_the_app(cx, &agent, &delivery, &id, "done").await.given(&[pending::OWN_ONLY])
}
