//! Properties: what has to hold for any text, id, body or sequence.

mod model;
mod sequence;

use agentwire_spec::openbot::RunReceipt;
use agentwire_spec::{Requirement, RouteInfo, Wire};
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
    message::TEXT, SCRIPTED => any_text_arrives_whole;
    message::RECEIPT, SCRIPTED => any_valid_message_is_accepted;
    message::FIELDS, SCRIPTED => any_almost_valid_message_is_refused;
    retry::SAME_RECEIPT, SCRIPTED => any_key_returns_its_receipt;
    run::EVENT, RUNS => any_payload_arrives_whole;
    run::RECEIPT, RUNS => any_valid_run_is_accepted;
    run::FIELDS, SCRIPTED => any_almost_valid_run_is_refused;
    settings::FIELDS, SCRIPTED => any_almost_valid_change_is_refused;
    answer::RESUMES, SCRIPTED => any_values_reach_the_agent;
    answer::FIELDS, SCRIPTED => any_almost_valid_answer_is_refused;
    approval::FIELDS, SCRIPTED => any_almost_valid_decision_is_refused;
    generated::SEQUENCES, RUNS => any_sequence_is_lawful;
    generated::SEQUENCES, RUNS => any_sequence_across_restarts_and_hours_is_lawful;
}

/// Explores single values, each on an agent that it sends at most two requests.
async fn for_any<S>(cx: &Cx, value: S, holds: impl AsyncFn(&Cx, &Agent, &S::Value) -> Checked) -> Checked
where
    S: Strategy<Value: serde::Serialize + serde::de::DeserializeOwned>,
{
    explore(cx, Exploration { share: 0.5, ..Exploration::SINGLE_STEPS }, value, async |cx, values| {
        cx.lease(1, Spend::Requests(2 * values.len())).await?;
        for value in values {
            holds(cx, &cx.agent(), value).await?;
        }
        Ok(())
    })
    .await
}

async fn any_id_of_nothing_is_refused(cx: &Cx) -> Checked {
    let routes = super::agents::AGENT_ROUTES;
    let step = (0..routes.len(), text::id(), any::<bool>());
    explore(cx, Exploration { share: 2.0, ..Exploration::SINGLE_STEPS }, step, async |cx, steps| {
        for (route, id, is_agents) in steps {
            let (route, id) = (routes[route % routes.len()], format!("{id}{}", marker()));
            let (agent, rule) = match route.parameters().nth(1) {
                Some(_) if !is_agents => (cx.bystander()?, rule_for_unknown_id(route)),
                _ => (cx.stranger(&id), agents::UNKNOWN),
            };
            let request = agent.decoy(route).at(agent.request(route, &id).path);
            let reply = cx.under(rule).send(request).await?;
            // Some routers decode a path first, and redirect one with `//` or `/..` in it.
            let is_tidied = id.contains('/') && (300..400).contains(&reply.status);
            reply.ensure(reply.is_refusal() || is_tidied, "a 4xx")?;
        }
        Ok(())
    })
    .await
}

fn rule_for_unknown_id(route: &RouteInfo) -> Requirement {
    match route {
        _ if route == RunRoutine::INFO => run::UNKNOWN_ROUTINE,
        _ if route == ReadDelivery::INFO => delivery::UNKNOWN,
        _ if route == AnswerPrompt::INFO => answer::NOT_OPEN,
        _ => approval::NOT_OPEN,
    }
}

async fn any_text_arrives_whole(cx: &Cx) -> Checked {
    for_any(cx, text::prose(), async |cx, agent, text| super::message::arrives_whole(cx, agent, text).await).await
}

async fn any_payload_arrives_whole(cx: &Cx) -> Checked {
    for_any(cx, text::prose(), async |cx, agent, text| {
        let run = agent.run(agent.routine()?, json!({ "payload": format!("{}\n{text}", cx.script(&[ECHO_INPUT])?) }));
        let input =
            agent.answer_of(&agent.follow(cx.send(run).await?).await?).await.blaming(run::EVENT, delivery::ANSWER)?;
        cx.ensure(input.contains(text), format!("the agent's input to hold {text:?}"), input)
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
        // The same key, though not the same bytes.
        let again = cx.send(message.respelled()).await?.receipt().given(&[body::JSON])?;
        agent.ended(&first.delivery.id).await?;
        cx.ensure_eq("the ids of a retry", again.ids(), first.ids())
    })
    .await
}

async fn any_valid_message_is_accepted(cx: &Cx) -> Checked {
    for_any(cx, valid(<SendMessage as Route>::Request::schema()), async |cx, agent, body| {
        let reply = cx.send(agent.request(SendMessage::INFO, "").json(body)).await?;
        agent.ended(&reply.receipt().blaming(message::KEY_LENGTH, message::RECEIPT)?.delivery.id).await.map(drop)
    })
    .await
}

async fn any_valid_run_is_accepted(cx: &Cx) -> Checked {
    for_any(cx, valid(<RunRoutine as Route>::Request::schema()), async |cx, agent, body| {
        let reply = cx.send(agent.run(agent.routine()?, body.clone())).await?;
        // What counts as an id is the host's affair.
        if reply.status == 400 && body.get("waitId").is_some() {
            return Ok(());
        }
        let cause = match reply.status {
            413 => run::PAYLOAD_LIMIT,
            _ if body.get("waitId").is_some() => wait::UNKNOWN,
            _ => run::PAUSED,
        };
        let receipt: RunReceipt = reply.succeeds().blaming(cause, run::RECEIPT)?.parse()?;
        super::run::run_ends(cx, agent, &receipt).await
    })
    .await
}

async fn refuses_almost_valid<R: Route<Request: Wire>>(cx: &Cx) -> Checked {
    let how = Exploration { share: 0.1, steps: 10, ..Exploration::SINGLE_STEPS };
    explore(cx, how, almost_valid(R::Request::schema()), async |cx, steps| {
        every_route_refuses(cx, &[R::INFO], async |probe| {
            for AlmostValid { body, breaks } in steps {
                let rule = Requirement::find(breaks).unwrap_or(cx.requirement);
                let reply = probe.send_any(probe.request().json(body)).await?;
                reply.ensure(reply.is_refusal(), "a 4xx").blaming(rule, cx.requirement)?;
            }
            Ok(())
        })
        .await
    })
    .await
}

async fn any_almost_valid_message_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<SendMessage>(cx).await.given(&[message::KEY_LENGTH])
}

async fn any_almost_valid_run_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<RunRoutine>(cx).await.given(&[run::PAYLOAD_LIMIT, run::WAIT_ID])
}

async fn any_almost_valid_change_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<ChangeSettings>(cx).await.given(&[settings::UNLISTED])
}

async fn any_almost_valid_answer_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<AnswerPrompt>(cx).await
}

async fn any_almost_valid_decision_is_refused(cx: &Cx) -> Checked {
    refuses_almost_valid::<RespondToApproval>(cx).await
}
