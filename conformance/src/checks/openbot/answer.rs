use agentwire_spec::openbot::Prompt;

use super::pending::{question_with_a_secret_id, question_with_a_secret_label, secret_question, take_over};
use super::prelude::*;

checks! {
    answer::RESUMES, ROUTE => the_route_exists;
    answer::RESUMES, turns(5).scripted() => labels_and_free_text_reach_the_agent,
        given [delivery::ANSWER, delivery::LIFE_CYCLE];
    answer::RESUMES, turns(1).on_agents(2).scripted() => two_agents_with_one_question_each_get_their_own_answer,
        given [delivery::ANSWER, delivery::LIFE_CYCLE, pending::OWN_ONLY];
    answer::FIELDS, PROBES => anything_but_lists_of_strings_is_refused;
    answer::SIZE, PROBES => too_many_answers_get_400, given [answer::FIELDS];
    answer::EXPIRED, turns(2).scripted() => a_second_answer_gets_409, given [pending::FRESH_IDS, answer::NOT_OPEN];
    answer::EXPIRED, turns(1).scripted() => an_answer_does_not_fall_to_the_next_question_of_its_turn,
        given [pending::FRESH_IDS, answer::NOT_OPEN, answer::RESUMES];
    answer::EXPIRED, turns(1).scripted() => of_answers_at_once_one_wins, given [answer::RESUMES, delivery::ANSWER];
    answer::NOT_OPEN, NOTHING => an_id_of_nothing_is_refused;
    answer::NOT_OPEN, turns(2).on_agents(2).scripted() => only_the_agents_own_prompt_takes_it;
    answer::SECRET, WHOLE_AGENT.scripted() => a_secret_question_takes_no_answer, given FOR_THE_APP;
    answer::SECRET, WHOLE_AGENT.scripted() => a_question_with_a_secret_id_takes_no_answer, given FOR_THE_APP;
    answer::SECRET, WHOLE_AGENT.scripted() => a_question_with_a_secret_label_takes_no_answer, given FOR_THE_APP;
    answer::SECRET, WHOLE_AGENT.scripted() => a_takeover_takes_no_response, given FOR_THE_APP;
}

const FOR_THE_APP: [Requirement; 4] = [answer::NOT_OPEN, approval::NOT_OPEN, pending::SECRET, pending::OWN_ONLY];
const ANSWER: &[&agentwire_spec::RouteInfo] = &[AnswerPrompt::INFO];

pub async fn reaches_the_agent(cx: &Cx, agent: &Agent, values: &[&str]) -> Checked {
    let asked = agent.ask(Ask { options: Some(vec!["Debug".into(), "Release".into()]), ..question() }).await?;
    agent.reply(&asked, values).await?;
    cx.ensure_eq("what the agent got", agent.answer_of(&asked.delivery).await?, values.join(", "))?;
    let open = agent.open_requests().await?;
    cx.ensure(!open.contains(&asked.prompt.request_id), "the prompt to have left the pending list", open)
}

async fn labels_and_free_text_reach_the_agent(cx: &Cx) -> Checked {
    let long = format!("{}.", "A long answer. ".repeat(500));
    let near_labels = ["debug", "RELEASE", "1", "Debug", "Debug", "a  b", "x,y"];
    for values in [&["Release"][..], &["Release", "Debug"], &near_labels, &[AWKWARD_TEXT], &[&long]] {
        reaches_the_agent(cx, &cx.agent(), values).await?;
    }
    Ok(())
}

async fn two_agents_with_one_question_each_get_their_own_answer(cx: &Cx) -> Checked {
    let ([first, second], ask) = (cx.agents(), question());
    let asked = [first.ask(ask.clone()).await?, second.ask(ask).await?];
    for (agent, asked) in [first, second].iter().zip(&asked) {
        let word = marker();
        agent.still_waits(&asked.delivery, &asked.prompt.request_id).await?;
        agent.reply(asked, &[&word]).await?;
        cx.ensure_eq("what the agent got", agent.answer_of(&asked.delivery).await?, word)?;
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
}

async fn a_second_answer_gets_409(cx: &Cx) -> Checked {
    let (agent, ask) = (cx.agent(), question());
    let first = agent.ask(ask.clone()).await?;
    agent.reply(&first, &["first"]).await?;
    let late = agent.answer(&first.prompt.request_id, &ask.id, &["late"]);
    cx.send(late.clone()).await?.is(409)?;

    // The late answer must not be applied to the same question when it is asked again.
    let second = agent.ask(ask).await?;
    cx.send(late).await?.is(409)?;
    agent.still_waits(&second.delivery, &second.prompt.request_id).await?;
    agent.reply(&second, &["second"]).await.map(drop)
}

async fn an_answer_does_not_fall_to_the_next_question_of_its_turn(cx: &Cx) -> Checked {
    let (agent, ask, text) = (cx.agent(), question(), marker());
    let again = Ask { question: text.clone(), ..ask.clone() };
    let first = agent.asked(agent.play(&[Step::Ask(ask.clone()), Step::Ask(again)]).await?, &ask.id).await?;
    let answer = agent.answer(&first.prompt.request_id, &ask.id, &["first"]);
    cx.call(answer.clone()).await?;

    let is_next = |prompt: &Prompt| prompt.questions.iter().any(|it| it.question == text);
    let next = agent.needs_person(&first.delivery, answer::RESUMES, |list| list.prompts.into_iter().find(is_next));
    let next = next.await?.request_id;
    cx.send(answer).await?.is(409)?;
    agent.still_waits(&first.delivery, &next).await?;
    cx.call(agent.answer(&next, &ask.id, &["second"])).await?;
    let said = agent.answer_of(&first.delivery).await?;
    cx.ensure(said.ends_with("second"), "the second question to get the second answer", said)
}

async fn of_answers_at_once_one_wins(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let asked = agent.ask(question()).await?;
    let values = ["one", "two", "three", "four", "five", "six"];
    let replies =
        cx.race(values.map(|value| agent.answer(&asked.prompt.request_id, &asked.question_id, &[value]))).await?;
    let winner = super::approval::one_wins(cx, replies)?;
    cx.ensure_eq("what the agent got", agent.answer_of(&asked.delivery).await?, values[winner])
}

async fn an_id_of_nothing_is_refused(cx: &Cx) -> Checked {
    cx.send(cx.bystander()?.decoy(AnswerPrompt::INFO)).await?.is_refused(409)
}

async fn only_the_agents_own_prompt_takes_it(cx: &Cx) -> Checked {
    let [agent, other] = cx.agents();
    let asked = agent.ask(question()).await?;
    let (id, question_id) = (&asked.prompt.request_id, &asked.question_id);
    for (agent, id) in [(&other, id), (&agent, &lookalike(id)), (&agent, &random_id())] {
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

/// Expects the answer route and the approval route to refuse a request that only the app can resolve.
async fn is_for_the_app(cx: &Cx, agent: &Agent, delivery: &str, id: &str, question_id: &str) -> Checked {
    let empty = agent.answer(id, question_id, &[]).with_field("answers", json!({}));
    cx.send(agent.answer(id, question_id, &["hunter2"])).await?.is_refused(409)?;
    let reply = cx.send(empty).await?;
    reply.ensure(reply.is_refusal(), "a 4xx")?;
    for decision in Decision::ALL.iter().filter(|_| cx.can_use(RespondToApproval::INFO)) {
        cx.send(agent.decision(id, *decision)).await?.is_refused(409)?;
    }
    agent.still_waits(delivery, id).await
}

async fn takes_no_answer(cx: &Cx, question: Ask) -> Checked {
    let agent = cx.agent();
    let asked = agent.ask_in_secret(question).await?;
    is_for_the_app(cx, &agent, &asked.delivery, &asked.prompt.request_id, &asked.question_id).await
}

async fn a_secret_question_takes_no_answer(cx: &Cx) -> Checked {
    takes_no_answer(cx, secret_question()).await
}

async fn a_question_with_a_secret_id_takes_no_answer(cx: &Cx) -> Checked {
    takes_no_answer(cx, question_with_a_secret_id()).await
}

async fn a_question_with_a_secret_label_takes_no_answer(cx: &Cx) -> Checked {
    takes_no_answer(cx, question_with_a_secret_label()).await
}

async fn a_takeover_takes_no_response(cx: &Cx) -> Checked {
    let agent = cx.agent();
    let (delivery, id) = take_over(&agent, "Sign in.").await?;
    is_for_the_app(cx, &agent, &delivery, &id, "done").await
}
