//! Property tests: what must hold for any text, id, body or sequence.

mod model;
mod sequence;

use agentwire_spec::Wire;
use proptest::prelude::{Strategy, any};

use self::sequence::{any_sequence_across_restarts_and_hours_is_lawful, any_sequence_is_lawful};
use super::prelude::*;
use crate::generate::schema::{AlmostValid, almost_valid, valid};
use crate::generate::{Exploration, explore, text};
use crate::runner::Needs;
use crate::runner::needs::Spend;

const SCRIPTED: Needs = NOTHING.disposable().scripted().generated();
const RUNS: Needs = SCRIPTED.routines();

checks! {
    agents::UNKNOWN, NOTHING.generated() => any_id_of_nothing_is_refused;
    message::TEXT, SCRIPTED => any_text_arrives_whole, given [delivery::ANSWER, message::RECEIPT];
    message::RECEIPT, SCRIPTED => any_valid_message_is_accepted;
    message::FIELDS, SCRIPTED => any_almost_valid_message_is_refused, given [message::KEY_LENGTH];
    retry::SAME_RECEIPT, SCRIPTED => any_key_returns_its_receipt, given [body::JSON];
    run::EVENT, RUNS => any_payload_arrives_whole, given [delivery::ANSWER];
    run::RECEIPT, RUNS => any_valid_run_is_accepted;
    run::FIELDS, SCRIPTED => any_almost_valid_run_is_refused, given [run::PAYLOAD_LIMIT];
    settings::FIELDS, SCRIPTED => any_almost_valid_change_is_refused, given [settings::UNLISTED];
    pending::QUESTION, SCRIPTED => any_names_are_shown_and_can_be_answered, given [delivery::LIFE_CYCLE];
    answer::RESUMES, SCRIPTED => any_values_reach_the_agent, given [delivery::ANSWER, delivery::LIFE_CYCLE];
    answer::FIELDS, SCRIPTED => any_almost_valid_answer_is_refused;
    approval::FIELDS, SCRIPTED => any_almost_valid_decision_is_refused;
    generated::SEQUENCES, RUNS => any_sequence_is_lawful, given model::RULES;
    generated::SEQUENCES, RUNS => any_sequence_across_restarts_and_hours_is_lawful, given model::RULES;
}

/// Tests single generated values. Each is tested on an agent, with at most two requests.
async fn for_any<S>(cx: &Cx, value: S, holds: impl AsyncFn(&Cx, &Agent, &S::Value) -> Checked) -> Checked
where
    S: Strategy<Value: serde::Serialize + serde::de::DeserializeOwned>,
{
    explore(cx, Exploration { share: 0.5, ..Exploration::SINGLE_STEPS }, value, async |cx, values| {
        cx.lease(1, Spend::Requests(2 * values.len()), cx.check.needs.suits).await?;
        for value in values {
            holds(cx, &cx.agent(), value).await?;
        }
        Ok(())
    })
    .await
}

async fn any_id_of_nothing_is_refused(cx: &Cx) -> Checked {
    let routes = agent_routes();
    let step = (0..routes.len(), text::id(), any::<bool>());
    explore(cx, Exploration { share: 2.0, ..Exploration::SINGLE_STEPS }, step, async |cx, steps| {
        for (route, id, is_agents) in steps {
            let (route, id) = (routes[route % routes.len()], format!("{id}{}", marker()));
            if !cx.can_use(route) {
                continue;
            }
            let (agent, rule) = match route.unknown_id {
                Some(rule) if !is_agents => (cx.bystander()?, rule),
                _ => (cx.agent_with_id(&id), agents::UNKNOWN),
            };
            let request = agent.decoy(route).at(agent.request(route, &id).path);
            let reply = cx.under(rule).send(request).await?;
            // Some routers decode a path first, and redirect one with `//` or `/..` in it.
            let is_redirected = id.contains('/') && (300..400).contains(&reply.status);
            reply.ensure(reply.is_refusal() || is_redirected, "a 4xx")?;
        }
        Ok(())
    })
    .await
}

async fn any_text_arrives_whole(cx: &Cx) -> Checked {
    for_any(cx, text::prose(), async |cx, agent, text| super::message::arrives_whole(cx, agent, text).await).await
}

async fn any_payload_arrives_whole(cx: &Cx) -> Checked {
    for_any(cx, text::prose(), async |cx, agent, text| {
        let run = agent.run(agent.routine()?, json!({ "payload": format!("{}\n{text}", cx.script(&[ECHO_INPUT])?) }));
        let input = agent.answer_of(&agent.follow(cx.send(run).await?).await?).await?;
        cx.ensure(input.contains(text), format!("the agent's input to contain {}", quote(text)), input)
    })
    .await
}

async fn any_names_are_shown_and_can_be_answered(cx: &Cx) -> Checked {
    let labels = proptest::collection::btree_set(text::name(), 2..5);
    for_any(cx, (text::name(), labels), async |cx, agent, (id, labels)| {
        let labels = Vec::from_iter(labels.iter().cloned());
        let ask = Ask { id: id.clone(), options: Some(labels.clone()), ..question() };
        let asked = super::pending::is_shown_as_asked(cx, agent, ask).await?;
        agent.reply(&asked, &[&labels[0]]).await?;
        cx.under(answer::RESUMES).ensure_eq("what the agent got", &agent.answer_of(&asked.delivery).await?, &labels[0])
    })
    .await
}

async fn any_values_reach_the_agent(cx: &Cx) -> Checked {
    for_any(cx, proptest::collection::vec(text::prose(), 1..4), async |cx, agent, values| {
        super::answer::reaches_the_agent(cx, agent, &values.iter().map(String::as_str).collect::<Vec<_>>()).await
    })
    .await
}

async fn any_key_returns_its_receipt(cx: &Cx) -> Checked {
    for_any(cx, text::id(), async |cx, agent, key| {
        let message = agent.keyed_message(&cx.harmless(), &format!("{key}{}", marker()));
        let first = cx.under(message::KEY_LENGTH).send(message.clone()).await?.receipt()?;
        // The same key, with different JSON escapes.
        let again = cx.send(message.respelled()).await?.receipt()?;
        agent.let_end(&first.delivery.id).await?;
        cx.ensure_eq("the ids of a retry", again.ids(), first.ids())
    })
    .await
}

async fn any_valid_message_is_accepted(cx: &Cx) -> Checked {
    for_any(cx, valid(<SendMessage as Route>::Request::schema()), async |cx, agent, body| {
        // Other checks show that a plain message is accepted, so a refusal here is charged to the rule for keys.
        let reply = cx.under(message::KEY_LENGTH).send(agent.request(SendMessage::INFO, "").json(body)).await?;
        agent.let_end(&reply.receipt()?.delivery.id).await
    })
    .await
}

async fn any_valid_run_is_accepted(cx: &Cx) -> Checked {
    for_any(cx, valid(<RunRoutine as Route>::Request::schema()), async |cx, agent, body| {
        let reply = cx.send(agent.run(agent.routine()?, body.clone())).await?;
        // The host decides what a valid wait id looks like.
        if reply.status == 400 && body.get("waitId").is_some() {
            return Ok(());
        }
        let cause = match reply.status {
            413 => run::PAYLOAD_LIMIT,
            _ if body.get("waitId").is_some() => wait::UNKNOWN,
            _ => run::PAUSED,
        };
        agent.let_run_end(&reply.under(cause).succeeds()?).await
    })
    .await
}

pub(super) async fn refuses_almost_valid<R: Route<Request: Wire>>(cx: &Cx) -> Checked {
    let how = Exploration { share: 0.1, steps: 10, ..Exploration::SINGLE_STEPS };
    explore(cx, how, almost_valid(R::Request::schema()), async |cx, steps| {
        cx.lease_for(&PROBES).await?;
        every_route_refuses(cx, &[R::INFO], async |probe| {
            for AlmostValid { body, breaks } in steps {
                let rule = Requirement::find(breaks).unwrap_or(cx.requirement);
                let reply = probe.send_any(probe.request().json(body)).await?.under(rule);
                reply.ensure(reply.is_refusal(), "a 4xx")?;
            }
            Ok(())
        })
        .await
    })
    .await
}

async fn any_almost_valid_message_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<SendMessage>(cx).await
}

async fn any_almost_valid_run_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<RunRoutine>(cx).await
}

async fn any_almost_valid_change_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<ChangeSettings>(cx).await
}

async fn any_almost_valid_answer_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<AnswerPrompt>(cx).await
}

async fn any_almost_valid_decision_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<RespondToApproval>(cx).await
}
